//! The `allotter` command, as a user runs it.

use std::process::{Command, Output};

use serde_json::Value;
use tempfile::NamedTempFile;

const TRACE: &str = "a\t5\t5\t268435456\t0\t0\nb\t5\t0\t0\t0\t0\n";

fn allotter(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_allotter"));
    command.args(arguments.split_whitespace());
    command
}

fn trace_file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn replay(trace: &str, options: &str) -> Output {
    allotter(&format!("replay {options}")).arg(trace_file(trace).path()).output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn json(output: &Output) -> Value {
    assert!(output.status.success(), "{}", text(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["format_version"], 1);
    report
}

#[test]
fn bench_prints_one_json_object() {
    let report =
        json(&allotter("bench --workload one-leaf --shards 2 --sweeps 1 --json").output().unwrap());
    assert_eq!((&report["workload"], &report["shards"]), (&"one-leaf".into(), &2.into()));
    assert_eq!(report["violations"], 0);
    assert!(report["digest"].is_string());
    for field in ["allocations", "allocations_per_second", "live_containers", "share_error"] {
        assert!(report[field].is_number(), "{field}");
    }
    assert!(["p50", "p99", "p999", "max"].iter().all(|rank| report["latency_ns"][rank].is_u64()));
    assert_eq!(report["peak_rss_bytes"].is_u64(), cfg!(target_os = "linux"));
}

#[test]
fn bench_gives_a_row_for_each_variant_that_is_named() {
    let command = "bench --cliffs gpus,users-7+tasks --nodes 100 --seconds 0.01 --json";
    let report = json(&allotter(command).output().unwrap());
    let names: Vec<_> =
        report["cliffs"].as_array().unwrap().iter().map(|it| &it["variant"]).collect();
    assert_eq!(names, ["gpus", "users-7+tasks"]);
    assert_eq!((&report["format_version"], &report["nodes"]), (&1.into(), &100.into()));
}

#[test]
fn bench_does_not_claim_zero_violations_without_an_audit() {
    let output = allotter("bench --workload one-leaf --seconds 0.01 --no-audit").output().unwrap();
    assert!(text(&output.stdout).contains("not audited"), "{output:?}");
}

#[test]
fn senseless_options_are_refused_by_name() {
    for (arguments, named) in [
        ("bench --shards 0", "--shards"),
        ("bench --seconds NaN", "--seconds"),
        ("bench --seconds 1 --sweeps 1", "--sweeps"),
        ("bench --rate 5", "--rate"),
        ("bench --cliffs gpu", "gpus-least-fragmentation"),
        ("bench --cliffs labels-64", "1 to 63"),
        ("bench --cliffs tasks+short-apps", "one kind"),
        ("bench --cliffs --workload fill", "--workload"),
        ("bench --workload none", "churn"),
        ("replay trace --nodes 0", "--nodes"),
        ("replay trace --node-size memory=1,vcores=1", "memory-mb"),
        ("replay no-such-trace", "no-such-trace"),
    ] {
        let output = allotter(arguments).output().unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments}");
        assert!(text(&output.stderr).contains(named), "{arguments}: {}", text(&output.stderr));
    }
}

#[test]
fn replay_prints_its_result_and_no_progress_bar_into_a_pipe() {
    let output = replay(TRACE, "--json");
    let report = json(&output);
    let fields = ["jobs_submitted", "jobs_finished", "containers", "simulated_ms", "violations"];
    assert_eq!(fields.map(|field| report[field].as_u64().unwrap()), [2, 2, 5, 47_000, 0]);
    assert_eq!(text(&output.stderr), "");
}

#[test]
fn replay_shows_cluster_sizes_side_by_side_and_says_which_is_too_small() {
    let output = replay(TRACE, "--nodes 1 --nodes 5 --node-size memory-mb=1024,vcores=1");
    let row = text(&output.stdout).lines().find(|row| row.contains("Jobs finished")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>(), ["Jobs", "finished", "0", "2"]);
    assert!(text(&output.stdout).contains("With 1 node, 2 jobs can never finish (a, b)"));
}

#[test]
fn a_bad_row_names_file_line_and_cause() {
    let file = trace_file(&format!("{TRACE}c\t6\t1\tmany\t0\t0\n"));
    let output = allotter("replay").arg(file.path()).output().unwrap();
    let start = format!("error: {}, line 3: input bytes: \"many\"", file.path().display());
    assert!(text(&output.stderr).starts_with(&start), "{output:?}");
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), ""));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let file = trace_file(TRACE);
    let output = allotter("replay").arg(file.path()).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
}
