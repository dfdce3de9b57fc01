//! Real clusters: files of nodes, and nodes that come and go.

use allotter_harness::cluster::{Change, Cluster};
use allotter_harness::input::{GPU, Problem, Size, read_nodes};
use allotter_harness::replay::Report;
use proptest::prelude::*;

use crate::scene::{file, read, replay};

fn nodes(text: &str) -> Result<Cluster, Problem> {
    read_nodes(file(text).path(), &Size::new(1024, 1), &Default::default())
}

fn run(jobs: &str, of_nodes: &str) -> Report {
    replay(&read(jobs).unwrap(), &nodes(of_nodes).unwrap()).report
}

#[test]
fn a_table_and_an_sls_file_give_the_same_nodes() {
    let table = nodes("Name;Count;Memory;Cores;GPUs;Rack;Label;down_at;up_at\nbig;2;256GB;64;8;/r1;gpu;2h;3:00:00\n").unwrap();
    let sls = nodes(r#"{"rack": "r1", "nodes": [{"node": "big", "count": 2, "memory-mb": 262144, "vcores": 64, "gpus": 8, "labels": "gpu", "down.ms": 7200000, "up.ms": 10800000}]}"#).unwrap();
    assert_eq!((&table.nodes, &table.warnings, &sls.warnings), (&sls.nodes, &vec![], &vec![]));
    let second = &table.nodes[1];
    assert_eq!(
        (&*second.host.name, &second.size),
        ("big-2", &Size::new(262_144, 64).with(GPU, 8000))
    );
    assert_eq!(second.changes, [(7_200_000, Change::Down), (10_800_000, Change::Up)]);
}

#[test]
fn the_resource_managers_nodes_are_read_in_both_of_its_forms() {
    let cluster = nodes(r#"{"nodes": {"node": [
        {"rack": "/r1", "state": "RUNNING", "nodeHostName": "a", "nodeLabels": ["gpu"], "totalResource": {"memory": 8192, "vCores": 8,
            "resourceInformations": {"resourceInformation": [{"name": "memory-mb", "value": 8192}, {"name": "yarn.io/gpu", "value": 2}]}}},
        {"rack": "/r2", "state": "DECOMMISSIONING", "nodeHostName": "b", "availMemoryMB": 1024, "usedMemoryMB": 3072, "availableVirtualCores": -1, "usedVirtualCores": 5},
        {"rack": "/r2", "state": "LOST", "nodeHostName": "c"}]}}"#).unwrap();
    let read: Vec<_> =
        cluster.nodes.iter().map(|it| (&*it.label, it.size.clone(), it.changes.clone())).collect();
    assert_eq!(
        read,
        [
            ("gpu", Size::new(8192, 8).with("yarn.io/gpu", 2), vec![]),
            ("", Size::new(4096, 4), vec![(0, Change::Drain)])
        ]
    );
    assert_eq!(
        (cluster.warnings[0].line, &*cluster.warnings[0].cause),
        (Some(5), "a node that is LOST is left out")
    );
}

#[test]
fn no_field_is_dropped_in_silence() {
    for text in [
        "node,owner\na,me\n",
        r#"{"rack": "r", "nodes": [{"node": "a", "owner": "me"}]}"#,
        r#"{"rack": "r", "nodes": [{"node": "a", "owner": 3}]}"#,
    ] {
        assert!(nodes(text).unwrap().warnings[0].cause.contains("\"owner\""), "{text}");
    }
    assert!(
        nodes("node,gpus,yarn.io/gpu\na,2,4\n").unwrap().warnings[0]
            .cause
            .contains("two columns of GPUs")
    );
    for (text, cause) in [
        ("node,cont\na,3\n", "looks like count"),
        ("node,count\na,4\n(1 row)\n", "is no node"),
        ("node,down_at\na,45352.34\n", "count of days"),
        ("node,down_at,up_at\na,100,1000\na,200,300\n", "overlaps"),
        ("node,memory,down_at\na,1GB,\na,2GB,5\n", "another size"),
        ("node,state\na,ASLEEP\n", "no state of a node"),
        ("node,down_at,up_at\na,5,4\n", "has not gone down"),
        ("node,count\na,900000\nb,900000\n", "passes the limit"),
    ] {
        assert!(nodes(text).unwrap_err().cause.contains(cause), "{text}");
    }
}

#[test]
fn a_further_outage_is_that_of_all_the_nodes_of_its_name() {
    let cluster = nodes("name,count,size,down_at\na,4,32GB,\na,,,2h\n").unwrap();
    let read: Vec<_> =
        cluster.nodes.iter().map(|it| (it.size.memory_mb, &it.changes[..])).collect();
    assert_eq!(read, [(32_768, &[(7_200_000, Change::Down)][..]); 4]);
}

const TASK: &str = "submit,duration,master_memory_mb\n0,100,0\n";

#[test]
fn a_task_starts_again_when_its_node_is_back() {
    let report = run(TASK, "node,down_at,up_at\na,40,100\na,150,200\n");
    assert_eq!(
        (report.simulated_ms, report.figures.node_losses, report.figures.lost_container_ms),
        (300_000, 2, 90_000)
    );
    assert!(
        (report.figures.utilization["memory-mb"] - 1.0).abs() < 0.01,
        "a node that is down offers nothing"
    );
}

#[test]
fn a_drained_node_finishes_its_tasks_and_a_job_waits_for_a_node_that_fits() {
    let report = run(&format!("{TASK}10,100,0\n"), "node,drain_at,join_at\na,5,\nb,,500\n");
    assert_eq!((report.simulated_ms, report.figures.node_losses), (600_000, 0));
    let report = run(
        "submit,duration,memory_mb\n0,10,8192\n",
        "node,memory_mb,join_at\na,1024,\nb,8192,1h\n",
    );
    assert_eq!((report.simulated_ms, report.figures.jobs_finished), (3_610_000, 1));
}

#[test]
fn a_gang_that_loses_a_member_starts_over() {
    let report =
        run("submit,duration,tasks,gang\n0,100,2,yes\n", "node,down_at,up_at\na,,\nb,60,70\n");
    assert_eq!((report.simulated_ms, report.figures.lost_container_ms), (170_000, 120_000));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn every_job_ends_and_the_audit_holds_however_nodes_come_and_go(
        jobs in prop::collection::vec((0..30u64, 1..20u64, 1..4u64, 0..4usize), 1..6),
        outages in prop::collection::vec((0..40u64, 1..20u64, 0..3usize), 1..6),
    ) {
        let kinds = ["no,no,1024", "yes,no,0", "yes,no,1024", "no,yes,0"];
        let rows: String = jobs.iter().map(|it| format!("{},{},{},{}\n", it.0, it.1, it.2, kinds[it.3])).collect();
        let outage = |(at, &(from, length, kind)): (usize, &(u64, u64, usize))| match kind {
            0 => format!("n{at},2048,2,,,{from},{}\n", from + length),
            1 => format!("n{at},2048,2,,{from},,{}\n", from + length),
            _ => format!("n{at},2048,2,{from},,,\n"),
        };
        let of_nodes: String = outages.iter().enumerate().map(outage).collect();
        let report = run(&format!("submit,duration,tasks,gang,opportunistic,master_memory_mb\n{rows}"), &format!("node,memory_mb,vcores,join_at,drain_at,down_at,up_at\n{of_nodes}big,16384,16,20,,,\n"));
        prop_assert_eq!(report.figures.jobs_finished, jobs.len() as u64);
    }
}
