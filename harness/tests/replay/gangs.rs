//! The columns of a table of jobs that make gangs.

use serde_json::Value;

use crate::scene::{allotter, assert_refused, file, json};

fn replay(table: &str, nodes: usize) -> Value {
    let size = "memory-mb=524288,vcores=64,gpu-milli=8000";
    let arguments = format!("replay {{}} --json --nodes {nodes} --node-size {size}");
    let report = json(&allotter(&arguments, &[file(table).path()]));
    assert_eq!(report["violations"], 0);
    report
}

#[test]
fn a_gang_waits_until_all_of_it_fits() {
    let report = replay("submit,tasks,gpus,duration,gang\n0,1,8,1000,yes\n5,3,8,200,yes\n", 3);
    assert_eq!([&report["wait_ms"]["max"], &report["simulated_ms"]], [995_000, 1_200_000]);
}

#[test]
fn a_gang_that_is_wider_than_the_cluster_is_stuck_and_holds_nobody_up() {
    let report = replay("submit,total_gpus,duration\n0,17,100\n0,16,100\n", 2);
    assert_eq!([&report["jobs_stuck"], &report["simulated_ms"]], [1, 100_000]);
    assert_eq!(report["stuck"][0]["reason"], "gang-too-large");
}

#[test]
fn total_gpus_makes_whole_nodes_and_a_remainder() {
    let report = replay("submit,total_gpus,duration\n0,20,100\n0,4,100\n", 3);
    assert_eq!([&report["containers"], &report["simulated_ms"]], [4, 100_000]);
}

#[test]
fn an_estimate_lets_a_short_job_pass() {
    let table = |estimate| {
        format!(
            "submit,total_gpus,duration,estimate\n0,8,100,100\n1,16,10,10\n4000,8,1,1\n2,8,50,{estimate}\n"
        )
    };
    let mean_wait = |estimate| replay(&table(estimate), 2)["wait_ms"]["mean"].clone();
    assert_eq!([mean_wait(50), mean_wait(500)], [99_000 / 4, (99_000 + 108_000) / 4]);
}

#[test]
fn domains_bound_a_job() {
    let end = |column, value| {
        let table = format!("submit,tasks,duration,master_memory_mb,{column}\n0,8,10,0,{value}\n");
        replay(&table, 2)["simulated_ms"].clone()
    };
    assert_eq!(
        [end("max_per_node", "2"), end("max_per_rack", "2"), end("within", "node")],
        [20_000, 40_000, 10_000]
    );
    let report = replay("submit,total_gpus,duration,within\n0,328,10,rack\n0,320,10,rack\n", 80);
    assert_eq!([&report["jobs_stuck"], &report["jobs_finished"]], [1, 1]);
}

#[test]
fn columns_that_contradict_each_other_are_refused() {
    for (columns, cells, cause) in [
        ("total_gpus,tasks", "8,2", "in place of tasks"),
        ("total_gpus", "2.5", "a share of one GPU"),
        ("total_gpus,max_per_rack", "12,1", "give tasks and gpus"),
        ("gang,within", "no,rack", "only for a gang"),
        ("within", "zone", "write node or rack"),
        ("gang,tasks,at_once", "yes,4,2", "all run at once"),
        ("gang,opportunistic", "yes,yes", "opportunistic tasks"),
        ("gang", "perhaps", "gang"),
    ] {
        assert_refused(format!("submit,duration,{columns}\n0,1,{cells}\n"), Some(2), cause);
    }
}

#[test]
fn a_master_that_waits_for_its_gang_counts_as_slowed_down() {
    let report = replay(
        "job,stage,submit,tasks,gpus,duration,gang\na,1,0,1,8,100,yes\nb,1,0,1,8,100,yes\n",
        1,
    );
    assert_eq!(report["bounded_slowdown"]["max"], 2.0);
}
