//! Priorities, labels, lifetimes and recent usage, from files as users write them.

use serde_json::Value;

use crate::scene::{allotter, file, json};

const NODES: &str = r#"{"rack": "r", "nodes": [
    {"node": "cpu", "memory-mb": 4096, "vcores": 4},
    {"node": "gpu", "memory-mb": 4096, "vcores": 4, "labels": "gpu"}]}"#;

fn replay(config: &str, nodes: &str, jobs: &str) -> Value {
    let config = format!("version = 1\n{}", config.replace("; ", "\n"));
    let files = [jobs, &config, nodes].map(file);
    let output =
        allotter("replay {} --config {} --nodes {} --json", &files.each_ref().map(|it| it.path()));
    let run = json(&output);
    assert_eq!(run["violations"], 0);
    run
}

fn seconds(run: &Value) -> u64 {
    run["simulated_ms"].as_u64().unwrap() / 1000
}

const LEAF: &str = r#"[[queue]]; path = "default""#;

#[test]
fn the_label_column_counts_where_fair_queues_declare_a_label() {
    let jobs = "submit,duration,tasks,master_memory_mb,label\n0,100,8,0,gpu\n";
    assert_eq!(seconds(&replay(&format!(r#"labels = ["gpu"]; {LEAF}"#), NODES, jobs)), 200);
    assert_eq!(seconds(&replay(LEAF, NODES, jobs)), 100);
}

#[test]
fn a_label_is_lent_if_either_file_says_so() {
    let jobs = "submit,duration,tasks,master_memory_mb\n0,100,8,0\n";
    let lent = NODES.replace(r#"s": "gpu""#, r#"s": "gpu(exclusive=false)""#);
    for (key, nodes, time) in
        [("labels", NODES, 200), ("labels", &lent, 100), ("non-exclusive-labels", NODES, 100)]
    {
        assert_eq!(seconds(&replay(&format!(r#"{key} = ["gpu"]; {LEAF}"#), nodes, jobs)), time);
    }
}

#[test]
fn the_priority_and_workflow_columns_displace_batch_work() {
    let config =
        format!("[preemption]; within-queues = true; {LEAF}; workflow-priority = {{ etl = 5 }}");
    for (priority, workflow, kills) in [("9", "", 2), ("", "etl", 2), ("", "", 0)] {
        let jobs = format!(
            "submit,duration,tasks,master_memory_mb,priority,workflow\n0,36000,8,0,,\n60,10,2,0,{priority},{workflow}\n"
        );
        assert_eq!(replay(&config, NODES, &jobs)["preemptions"], kills);
    }
}

#[test]
fn a_job_ends_with_its_lifetime() {
    let run = replay(
        LEAF,
        NODES,
        "job,submit,duration,tasks,lifetime\nlong,0,900,20,60\nshort,0,10,1,\n",
    );
    assert_eq!((seconds(&run), &run["jobs_finished"]), (60, &1.into()));
    assert_eq!(run["stuck"][0]["reason"], "expired");
}

#[test]
fn a_stuck_job_ends_the_replay_under_a_half_life_too() {
    let config = format!(
        "usage-half-life = 60; {LEAF}; max = {{ memory-mb = 1024, vcores = 8 }}; max-am-share = 1"
    );
    let run = replay(&config, NODES, "submit,duration\n0,10\n");
    assert_eq!(run["stuck"][0]["reason"], "queue-maximum");
}
