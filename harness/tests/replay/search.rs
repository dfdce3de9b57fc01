//! `allotter search`, against plain replays of every candidate.

use std::fs;

use serde_json::{Value, json};

use crate::scene::{allotter, file, json, text};

const DAY: &str = "examples/jobs.csv --config examples/fair-scheduler.xml";
const TWO_TEAMS: &str =
    "submit,queue,user,tasks,duration,master_memory_mb\n0,a,ann,64,100,0\n0,b,bob,64,100,0\n";

fn etl_wait(report: &Value) -> Option<u64> {
    let etl = report["queues"].as_array()?.iter().find(|it| it["path"] == "root.etl")?;
    etl["task_wait_ms"]["p95"].as_u64().filter(|_| etl["jobs_finished"] == etl["jobs_submitted"])
}

#[test]
fn the_answer_is_the_fewest_nodes_that_a_replay_confirms() {
    let result = json(&allotter(
        &format!("search {DAY} --vary nodes=10..40:3 --target root.etl:wait-p95<=1m --json"),
        &[],
    ));
    let meets = |nodes: &u64| {
        etl_wait(&json(&allotter(&format!("replay {DAY} --nodes {nodes} --json"), &[])))
            .is_some_and(|it| it <= 60_000)
    };
    let fewest = (10..=40).step_by(3).find(meets).unwrap();
    assert!(fewest > 10);
    assert_eq!((&result["answer"], &result["nearest"]), (&json!({"nodes": fewest}), &Value::Null));
}

#[test]
fn bisection_finds_each_answer_in_few_replays() {
    let trace = file("submit,tasks,duration,master_memory_mb\n0,4000,10,0\n");
    for (seconds, nodes) in
        [(2500, Some(1)), (1250, Some(2)), (30, Some(84)), (10, Some(250)), (5, None)]
    {
        let result = json(&allotter(
            &format!("search {{}} --vary nodes=1..1000 --target completion-max<={seconds} --json"),
            &[trace.path()],
        ));
        assert_eq!(
            (result["answer"]["nodes"].as_u64(), &result["is_bisected"]),
            (nodes, &true.into())
        );
        assert!(
            result["trials"].as_array().unwrap().len() <= 60
                && result["nearest"].is_null() == nodes.is_some()
        );
    }
}

#[test]
fn bisection_does_not_pass_over_a_count_that_does_better_than_its_neighbours() {
    let search = |more| {
        json(&allotter(
            &format!(
                "search {DAY} --vary nodes=5..800 --target research:completion-mean<=52.1m --json {more}"
            ),
            &[],
        ))
    };
    let (bisected, exhaustive) = (search(""), search("--exhaustive"));
    assert_eq!(
        (&bisected["is_bisected"], &bisected["answer"]),
        (&true.into(), &exhaustive["answer"])
    );
}

#[test]
fn each_form_of_a_queue_file_is_changed_in_place() {
    let key = |rest| format!("yarn.scheduler.capacity.root.{rest}");
    let pairs = [
        ("queues", "a,b"),
        ("a.capacity", "50"),
        ("b.capacity", "50"),
        ("a.user-limit-factor", "9"),
        ("b.user-limit-factor", "9"),
    ];
    let lines: String = pairs.iter().map(|it| format!("{}={}\n", key(it.0), it.1)).collect();
    let xml: String = pairs
        .iter()
        .map(|it| format!("<property><name>{}</name><value>{}</value></property>", key(it.0), it.1))
        .collect();
    let reply =
        json!({"property": pairs.map(|it| json!({"name": key(it.0), "value": it.1}))}).to_string();
    let percents = |text: &str| text.replacen("50", "75", 1).replacen("50", "25", 1);
    let fair = |a: &str| {
        format!("<allocations><!-- kept -->\n<queue name='b'/>\n<queue name='a'{a}\n</allocations>")
    };
    let toml =
        |more| format!("version = 1\n[[queue]]\npath = 'a' # kept{more}\n[[queue]]\npath = 'b'\n");
    let xml = format!("<configuration><!-- kept -->{xml}</configuration>");
    for (before, vary, after) in [
        (
            fair("><weight> 1.0 </weight></queue>"),
            "root.a.weight=1..12",
            fair("><weight> 2 </weight></queue>"),
        ),
        (fair("/>"), "a.weight=1..12", fair("><weight>2</weight></queue>")),
        (
            fair("><minResources>0 mb,1 vcores</minResources></queue>"),
            "a.minResources.memory-mb=0..16384:4096",
            fair("><minResources>12288 mb,1 vcores</minResources></queue>"),
        ),
        (
            fair("/>"),
            "a.minResources.memory-mb=4GB..16GB:4GB",
            fair("><minResources>12288 mb, 0 vcores</minResources></queue>"),
        ),
        (toml(""), "a.min.memory-mb=8192,12288", toml("\nmin.memory-mb = 12288")),
        (toml(""), "root.a.weight=1,2,3,4", toml("\nweight = 2")),
        (lines.clone(), "root.a.capacity=50..90:25", percents(&lines)),
        (xml.clone(), "root.a.capacity=25..100:25", percents(&xml)),
        (reply.clone(), "root.a.capacity=25..100:25", percents(&reply)),
    ] {
        let [trace, config, written] = [TWO_TEAMS, &before, ""].map(file);
        let command = format!(
            "search {{}} --config {{}} --write {{}} --nodes 1 --vary {vary} --target a:completion-max<=600 --json"
        );
        json(&allotter(&command, &[trace.path(), config.path(), written.path()]));
        assert_eq!(fs::read_to_string(&written).unwrap(), after, "{vary}");
    }
}

#[test]
fn a_bound_on_the_others_can_leave_no_answer_or_ask_for_a_node() {
    let trace = file("submit,queue,tasks,duration,master_memory_mb\n0,a,640,10,0\n0,b,160,10,0\n");
    let config = file("<allocations><queue name='a'/><queue name='b'/></allocations>");
    let search = |more| {
        json(&allotter(
            &format!(
                "search {{}} --config {{}} --nodes 2 --vary a.weight=1..4 --target a:completion-max<=-10% --target others:completion-max<=+10% --json {more}"
            ),
            &[trace.path(), config.path()],
        ))
    };
    assert!(search("")["answer"].is_null() && search("")["nearest"].is_object());
    assert_eq!(search("--vary nodes=2..4")["answer"], json!({"a.weight": 1, "nodes": 3}));
}

#[test]
fn a_job_that_never_finishes_misses_its_target() {
    let trace = file("submit,tasks,duration,gang\n0,1,10,yes\n0,40,10,yes\n");
    assert_eq!(
        json(&allotter(
            "search {} --vary nodes=1..5 --target wait-max<=1h --json",
            &[trace.path()]
        ))["answer"]["nodes"],
        3
    );
}

#[test]
fn a_mistake_in_the_question_is_named() {
    for (options, cause) in [
        ("--vary root.etl.wieght=1..3 --target etl:wait-p95<=5", "changes nothing"),
        (
            "--vary root.elt.weight=1..3 --target etl:wait-p95<=5",
            "neither a queue nor a setting elt",
        ),
        ("--vary nodes=9..10 --target elt:wait-p95<=5", "there are jobs in root.adhoc"),
        ("--vary nodes=9..10 --target etl:wait-p96<=5", "one of mean"),
        ("--vary nodes=9..10 --target others:wait-p95<=+5%", "today's count"),
        ("--vary nodes=9..2 --target etl:wait-p95<=5", "goes upwards"),
        (
            "--vary root.etl.weight=1..2 --target etl:wait-p95<=5 --write examples/fair-scheduler.xml",
            "it is an input",
        ),
    ] {
        let output = allotter(&format!("search {DAY} {options}"), &[]);
        assert!(
            !output.status.success() && text(&output.stderr).contains(cause),
            "{options}: {}",
            text(&output.stderr)
        );
    }
}

#[test]
fn two_capacities_are_written_as_they_are_reported() {
    let lines = |[a, b, c]: [u32; 3]| {
        [
            "queues=a,b,c".into(),
            format!("a.capacity={a}"),
            format!("b.capacity={b}"),
            format!("c.capacity={c}"),
        ]
        .map(|it: String| format!("yarn.scheduler.capacity.root.{it}\n"))
        .concat()
    };
    let [trace, config, written] = [TWO_TEAMS, &lines([20, 20, 60]), ""].map(file);
    let command = "search {} --config {} --write {} --nodes 1 --vary a.capacity=20,50 --vary b.capacity=20,40 --target completion-max<=1000 --json";
    assert_eq!(
        json(&allotter(command, &[trace.path(), config.path(), written.path()]))["answer"],
        json!({"a.capacity": 50, "b.capacity": 40})
    );
    assert_eq!(fs::read_to_string(&written).unwrap(), lines([50, 40, 10]));
}

#[test]
fn a_stuck_job_neither_lifts_a_bound_nor_hides_behind_a_percentile() {
    let small = "0,b,1,10,0,1024\n".repeat(30);
    let trace = file(format!(
        "submit,queue,tasks,duration,master_memory_mb,memory_mb\n0,a,1,10,0,1024\n{small}100,b,1,10,0,8192\n0,b,1,10,0,99999\n"
    ));
    let config = file("version = 1\n[[queue]]\npath = 'a'\n[[queue]]\npath = 'b'");
    for figure in ["p50<=+900%", "max<=+10%"] {
        let command = format!(
            "search {{}} --config {{}} --nodes 1 --vary b.max.memory-mb=7168,16384 --target others:completion-{figure} --json"
        );
        let result = json(&allotter(&command, &[trace.path(), config.path()]));
        assert_eq!(
            [
                &result["trials"][0]["is_met"],
                &result["trials"][1]["is_met"],
                &result["is_met_today"]
            ],
            [false, true, true]
        );
    }
}
