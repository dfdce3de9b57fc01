//! The traces and the nodes files of YARN's simulator.

use allotter_harness::input::{Size, read_nodes};
use allotter_harness::replay::{Length, Locality};

use crate::scene::{allotter, assert_refused, file, json, read, replay, warnings};

pub const TRACE: &str = r#"{"job.id": "j", "job.start.ms": "1000", "job.queue.name": "q", "am.memory-mb": 2048,
 "job.tasks": [
  {"container.type": "reduce", "container.start.ms": 7000, "container.end.ms": 9000},
  {"container.host": "/r1/a", "container.duration.ms": 5000, "count": 2},
  {"container.host": "/r1/a", "duration.ms": 3000},
  {"container.host": "/r2/c", "duration.ms": 3000, "container.vcores": 2, "container.yarn.io/gpu": 1}]}
{"job.count": 2, "job.start.ms": 60000, "job.user": "u", "job.tasks": [{"duration.ms": 1}]}
"#;

const NODES: &str = r#"{"rack": "r1", "nodes": [{"node": "a", "memory-mb": 1024}, {"node": "b"}]}
{"nodes": [{"node": "d", "vcores": "8", "yarn.io/gpu": 2, "labels": "x(exclusive=false), y"}, {}],
 "rack": "/r3"}"#;

#[test]
fn maps_come_before_reduces_and_alike_tasks_share_an_ask() {
    let trace = read(TRACE).unwrap();
    let names: Vec<_> = trace.jobs.iter().map(|job| (&*job.name, &*job.user)).collect();
    assert_eq!(names, [("j", "default"), ("1", "u"), ("2", "u")]);
    let [maps, reduces] = &*trace.jobs[0].stages else { panic!() };
    assert_eq!(maps[0].lengths, [Length { count: 2, ms: 5000 }, Length { count: 1, ms: 3000 }]);
    assert_eq!(maps[1].size, Size::new(1024, 2).with("yarn.io/gpu", 1));
    assert_eq!((&*trace.hosts[maps[1].host.unwrap()].rack, reduces[0].lengths[0].ms), ("r2", 2000));
    assert_eq!(trace.jobs[0].master, Some(Size::new(2048, 1)));
}

#[test]
fn a_nodes_file_gives_sizes_racks_and_labels() {
    let cluster = read_nodes(file(NODES).path(), &Size::new(4096, 4), &Default::default()).unwrap();
    let sizes: Vec<_> = cluster.nodes.iter().map(|node| node.size.clone()).collect();
    let with_gpus = Size::new(4096, 8).with("yarn.io/gpu", 2);
    assert_eq!(sizes, [Size::new(1024, 4), Size::new(4096, 4), with_gpus, Size::new(4096, 4)]);
    assert_eq!((&*cluster.nodes[2].label, &*cluster.nodes[2].host.rack), ("x", "r3"));
    assert_eq!(cluster.warnings.len(), 2);

    let problem =
        read_nodes(file(NODES.replace("-mb", "")).path(), &Size::SLOT, &Default::default())
            .unwrap_err();
    assert!(problem.cause.contains("use memory-mb"), "{problem}");
}

#[test]
fn locality_is_counted_against_the_hosts_that_tasks_name() {
    let cluster = read_nodes(file(NODES).path(), &Size::new(4096, 4), &Default::default()).unwrap();
    let report = replay(&read(TRACE).unwrap(), &cluster).report;
    // Host a holds one task, its neighbour the other two, and the cluster has no rack r2.
    assert_eq!(report.figures.locality, Locality { host: 1, rack: 2, elsewhere: 1 });
    assert!(report.notes.concat().contains("lacks 1 of the trace's 2 hosts"));
}

#[test]
fn with_no_nodes_given_the_traces_own_are_the_cluster() {
    let made = r#"{"num.nodes": 3, "num.racks": 2}
        {"job.tasks": [{"duration.ms": 9, "container.host": "/rack1/node1"}]}"#;
    for (options, nodes) in [("", 3), ("--nodes 7", 7)] {
        let report =
            json(&allotter(&format!("replay {{}} --json {options}"), &[file(made).path()]));
        assert_eq!((&report["nodes"], &report["locality"]["host"]), (&nodes.into(), &1.into()));
    }
}

#[test]
fn a_dag_job_asks_for_each_task_after_its_delay() {
    let dag = r#"{"am.type": "dag", "job.tasks": [{"duration.ms": 9000},
        {"duration.ms": 9000, "container.type": "reduce", "container.request.delay": 500}]}"#;
    assert_eq!(json(&allotter("replay {} --json", &[file(dag).path()]))["simulated_ms"], 9500);
}

#[test]
fn a_bad_job_is_refused_and_an_unknown_key_is_named() {
    assert_refused(TRACE.replace("9000", "7000"), Some(3), "a container.end.ms after its");
    assert_refused(TRACE.replace("reduce", "sort"), Some(3), "\"sort\" is not map or reduce");
    assert_refused(format!("{TRACE}{{\"job.id\": 1}}"), Some(8), "no job.tasks");
    let trace = read(TRACE.replace("job.queue.name", "job.queue")).unwrap();
    assert!(warnings(&trace).starts_with("Some(1) \"job.queue\" is ignored"));
}
