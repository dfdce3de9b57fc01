//! Operators' files, and what Hadoop 3.5.0 made of them on 100 nodes. They are not in the
//! repository: `ALLOTTER_CONFIGS` names a folder with `fair`, `capacity`, `site` and `expected`.
//! Run with `cargo test --test shared_configs -- --ignored`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

const CLUSTER: [&str; 4] = ["--nodes", "100", "--node-size", "memory-mb=65536,vcores=32"];
/// Each with its fault.
const UNREADABLE: [(&str, &str); 2] = [
    ("book-broken-declaration.xml", "line 1: the XML declaration is not well-formed"),
    ("core-label-fragment.xml", "yarn.scheduler.capacity.root.queues is not set"),
];

fn folder() -> PathBuf {
    let beside_the_repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    std::env::var_os("ALLOTTER_CONFIGS").map_or(beside_the_repository, PathBuf::from)
}

fn files_in(kind: &str) -> Vec<PathBuf> {
    let files: Vec<_> =
        fs::read_dir(folder().join(kind)).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!files.is_empty(), "{kind} has no files");
    files
}

fn check(file: &Path, option: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_allotter"));
    command.arg("check").arg(file).arg(option).args(CLUSTER).output().unwrap()
}

/// Each queue file, with YARN's answer.
fn answers() -> impl Iterator<Item = (PathBuf, Value)> {
    ["fair", "capacity"].into_iter().flat_map(|kind| {
        files_in(kind).into_iter().map(move |file| {
            let name = format!("expected/{kind}-{}.json", file.file_stem().unwrap().display());
            (file, serde_json::from_slice(&fs::read(folder().join(name)).unwrap()).unwrap())
        })
    })
}

/// Those beyond 0.1% and one minimum allocation.
fn differences(ours: &Value, yarns: &Value) -> Vec<String> {
    let (ours, yarns) = (ours["queues"].as_array().unwrap(), yarns["queues"].as_array().unwrap());
    let mut found = Vec::new();
    if ours.len() != yarns.len() {
        found.push(format!("{} queues, and YARN has {}", ours.len(), yarns.len()));
    }
    for theirs in yarns {
        let own = ours.iter().find(|it| it["path"] == theirs["path"]).unwrap_or(&Value::Null);
        for figure in ["guarantee", "max", "am_limit"] {
            for (name, minimum) in [("memory-mb", 1024.0), ("vcores", 1.0)] {
                let (a, b) = (own[figure][name].as_f64(), theirs[figure][name].as_f64());
                if !a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() <= b * 0.001 + minimum) {
                    found
                        .push(format!("{} {figure} {name}: {a:?}, and YARN {b:?}", theirs["path"]));
                }
            }
        }
    }
    found
}

#[test]
fn the_comparison_finds_each_kind_of_difference() {
    let report = |path: &str, memory: u64, vcores: u64, max: Value| json!({"queues": [{"path": path, "guarantee": {"memory-mb": memory, "vcores": vcores}, "max": max}]});
    let yarns = report("root", 1_000_000, 100, Value::Null);
    let count = |ours| differences(&ours, &yarns).len();
    assert_eq!(count(report("root", 1_002_024, 101, Value::Null)), 0);
    assert_eq!(count(report("root", 1_002_025, 100, Value::Null)), 1);
    assert_eq!(count(report("root", 1_000_000, 98, Value::Null)), 1);
    assert_eq!(count(report("root", 1_000_000, 100, json!({"memory-mb": 1}))), 1);
    assert_eq!(count(report("other", 1_000_000, 100, Value::Null)), 2);
    assert_eq!(count(json!({"queues": [yarns["queues"][0], {"path": "extra"}]})), 1);
}

#[test]
#[ignore = "needs the operators' files"]
fn every_file_loads_but_two_whose_faults_are_named() {
    for file in ["fair", "capacity", "site"].into_iter().flat_map(files_in) {
        let output = check(&file, "--json");
        let message = String::from_utf8_lossy(&output.stderr);
        match UNREADABLE.iter().find(|(name, _)| file.ends_with(name)) {
            Some((_, fault)) => {
                assert!(!output.status.success() && message.contains(fault), "{message}")
            }
            None => assert!(output.status.success(), "{message}"),
        }
    }
}

#[test]
#[ignore = "needs the operators' files"]
fn the_figures_are_yarns() {
    let mut found = Vec::new();
    for (file, yarns) in answers().filter(|(_, yarns)| yarns["refused"].is_null()) {
        let output = check(&file, "--json");
        let own = match serde_json::from_slice(&output.stdout) {
            Ok(ours) => differences(&ours, &yarns),
            Err(_) => vec![String::from_utf8_lossy(&output.stderr).into()],
        };
        found.extend(own.into_iter().map(|it| format!("{}: {it}", file.display())));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
#[ignore = "needs the operators' files"]
fn strict_fails_on_just_those_that_yarn_refuses() {
    let disagrees = |(file, yarns): &(PathBuf, Value)| {
        check(file, "--strict").status.success() != yarns["refused"].is_null()
    };
    let found: Vec<_> = answers()
        .filter(disagrees)
        .map(|(file, it)| format!("{}: {}", file.display(), it["refused"]))
        .collect();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
#[ignore = "needs the operators' files"]
fn only_heartbeat_pacing_and_advance_bookings_are_unsupported() {
    let mut messages = Vec::new();
    for file in ["fair", "capacity"].into_iter().flat_map(files_in) {
        let report: Value =
            serde_json::from_slice(&check(&file, "--json").stdout).unwrap_or_default();
        let warnings = report["warnings"].as_array().into_iter().flatten();
        messages.extend(
            warnings.filter(|it| it["kind"] == "unsupported").map(|it| it["message"].to_string()),
        );
    }
    assert!(!messages.is_empty());
    messages.retain(|it| !it.contains("per-node-heartbeat") && !it.contains("advance bookings"));
    assert_eq!(messages, [""; 0]);
}
