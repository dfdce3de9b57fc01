//! The ResourceManager's list of apps, and the model that makes their tasks.

use allotter_harness::cluster::Cluster;
use allotter_harness::input::Size;
use allotter_harness::replay::Tasks;

use crate::scene::{assert_refused, read, replay, warnings};

/// It ran a master and ten containers of 2048 MB for 300 s. A key in `changes` replaces its own.
pub fn app(changes: &str) -> String {
    format!(
        r#"{{"id": "application_1_1", "user": "ann", "queue": "root.etl", "priority": 0,
        "applicationType": "MAPREDUCE", "startedTime": 1700000100000, "launchTime": 1700000160000,
        "finishedTime": 1700000460000, "allocatedMB": -1, "appNodeLabelExpression": "<Not set>",
        "memorySeconds": 6451200, "vcoreSeconds": 3300{changes}}}"#
    )
}

pub fn reply(apps: &[String]) -> String {
    format!(r#"{{"apps": {{"app": [{}]}}}}"#, apps.join(",\n"))
}

fn tasks(changes: &str) -> Tasks {
    read(app(changes)).unwrap().jobs[0].stages[0][0].clone()
}

#[test]
fn mapreduce_runs_short_tasks_and_spark_holds_its_containers() {
    let of = |count, ms| Tasks { at_once: Some(10), ..Tasks::new(count, Size::new(2048, 1), ms) };
    assert_eq!(tasks(""), of(50, 60_000));
    let spark = Tasks { checkpoint_ms: Some(60_000), ..of(10, 300_000) };
    assert_eq!(tasks(r#", "applicationType": "SPARK""#), spark);
    let preempted = r#", "memorySeconds": 7451200, "preemptedMemorySeconds": 1000000"#;
    assert_eq!(tasks(preempted), tasks(""));
}

#[test]
fn on_an_idle_cluster_an_app_does_its_work_in_its_time() {
    for memory_seconds in [1000, 307_200, 400_000, 6_451_200, 77_777_777] {
        for other in
            [r#""vcoreSeconds": 0"#, r#""vcoreSeconds": 9000"#, r#""applicationType": "X""#]
        {
            let trace = read(app(&format!(r#", "memorySeconds": {memory_seconds}, {other}"#)));
            let report =
                replay(&trace.unwrap(), &Cluster::uniform(50, &Size::new(32_768, 128))).report;
            let done = report.figures.utilization["memory-mb"] * 50.0 * 32_768.0 * 300.0;
            assert_eq!(report.simulated_ms, 300_000);
            assert!((done - memory_seconds as f64).abs() <= 150.0 + done * 1e-3, "{done} {other}");
        }
    }
}

#[test]
fn a_custom_type_is_read_from_either_form_of_the_map() {
    let entries = r#"{"entry": {"key": "yarn.io/gpu", "value": "600"}, "entry": {"key": "vcores", "value": "3300"}}"#;
    for map in [entries, r#"{"memory-mb": 6451200, "yarn.io/gpu": 600}"#] {
        let tasks = tasks(&format!(r#", "resourceSecondsMap": {map}"#));
        assert_eq!(
            (tasks.size, tasks.at_once),
            (Size::new(10_240, 5).with("yarn.io/gpu", 1), Some(2))
        );
    }
    let trace = read(app(r#", "resourceSecondsMap": {"fpga": 5}"#)).unwrap();
    assert!(warnings(&trace).contains("no node has \"fpga\""));
}

#[test]
fn the_wrapping_and_the_spelling_make_no_difference() {
    let apps = [app(""), app(r#", "id": "application_1_2", "startedTime": 1700000130000"#)];
    let clean = read(reply(&apps)).unwrap().jobs;
    assert_eq!((clean[0].submit_ms, clean[1].submit_ms, &clean[1].label), (0, 30_000, &None));
    for text in [
        format!("[{}]", apps.join(",")),
        apps.join("\n"),
        format!(
            "HTTP/1.1 307 Moved\r\n\r\nHTTP/1.1 200 OK\r\nPragma: no-cache\r\n\r\n{}",
            reply(&apps)
        ),
        reply(&apps).replace("6451200", "\"6451200\"").replace("\"user\"", "\" USER\""),
        reply(&apps).replace("1700000460000", "1.70000046E12"),
        format!("{}{{\"apps\":{{}}}}{}", reply(&[app(r#", "user": "old""#)]), reply(&apps)),
    ] {
        assert_eq!(read(&text).map(|it| it.jobs).as_ref(), Ok(&clean), "{text}");
    }
}

#[test]
fn an_app_that_never_ran_or_still_runs_draws_a_warning() {
    let running = app(r#", "finishedTime": 0, "elapsedTime": 360000"#);
    let trace = read(reply(&[running, app(r#", "id": "b", "memorySeconds": 0"#)])).unwrap();
    assert_eq!(trace.jobs, read(app("")).unwrap().jobs);
    assert!(
        warnings(&trace).contains("still runs")
            && warnings(&trace).contains("Some(5) an app that never")
    );
}

#[test]
fn a_bad_figure_is_refused_with_its_line() {
    for (changes, cause) in [
        (r#", "memorySeconds": "many""#, "memorySeconds \"many\" is not a whole number"),
        (r#", "finishedTime": 5"#, "is before startedTime"),
        (r#", "startedTime": 1700000100"#, "must be in milliseconds"),
        (r#", "user": ["ann"]"#, "is not a string"),
    ] {
        assert_refused(reply(&[app(changes)]), Some(4), cause);
    }
    assert_refused(app("").replace("memorySeconds", "memory"), Some(1), "has no memorySeconds");
}

#[test]
fn an_empty_element_may_be_spelled_in_three_ways() {
    for empty in ["null", "{}", r#""""#] {
        assert_eq!(tasks(&format!(r#", "resourceSecondsMap": {empty}"#)), tasks(""));
        assert_refused(format!(r#"{{"apps": {empty}}}"#), None, "the trace is empty");
    }
}
