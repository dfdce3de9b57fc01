//! `allotter monitor`, as a user runs it, on the stand-in for NVML.

#![cfg(unix)]

#[path = "../../engine/tests/utilization/stand_in/mod.rs"]
mod stand_in;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use stand_in::StandIn;

/// Its standard output and its standard error.
fn monitor(library: &Path, options: &str) -> [String; 2] {
    let mut command = Command::new(env!("CARGO_BIN_EXE_allotter"));
    command.args(["monitor", "--interval-ms", "0", "--nvml-lib"]).arg(library);
    let output = command.args(options.split_whitespace()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{err}");
    [out, err]
}

fn gpu_figures(out: &str) -> Value {
    let report: Value = serde_json::from_str(out).unwrap();
    let each = report["gpus"].as_array().unwrap().iter().map(|gpu| gpu.get("utilization").unwrap());
    let [total, average] = ["gpu_total", "gpu_average"].map(|name| report.get(name).unwrap());
    json!([Vec::from_iter(each), total, average, report["utilization"]["custom"]])
}

#[test]
fn the_json_is_one_object_with_what_the_engine_holds() {
    let [out, err] = monitor(&StandIn::build("Healthy", &[]).path(), "--samples 2 --json");
    assert_eq!(gpu_figures(&out), json!([[0.4, 0.6], 1.0, 0.5, { "yarn.io/gpu": 1.0 }]));
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(report["reports_kept"], 2);
    assert_eq!(
        report["gpus"][1]["processes"],
        json!([{ "pid": 200, "utilization": 0.6, "memory_mb": 3072 }])
    );
    assert_eq!(err, "");
}

#[test]
fn a_lost_device_is_null_or_unknown_and_is_told_once() {
    let library = StandIn::build("Lost", &[]);
    let [out, err] = monitor(&library.path(), "--samples 2 --json");
    assert_eq!(gpu_figures(&out), json!([[0.4, null], null, null, {}]));
    assert_eq!(err.matches("warning: GPU 1").count(), 1, "{err}");

    let [out, _] = monitor(&library.path(), "--samples 1");
    let words = out.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in ["GPU total unknown 2", "0 Stand-in GPU 40.0% 3,072 MiB", "process 100 30.0%"] {
        assert!(words.contains(row), "no {row} in:\n{out}");
    }
}

#[test]
fn no_driver_is_a_warning_and_an_empty_list() {
    let folder = tempfile::tempdir().unwrap();
    let [out, err] = monitor(&folder.path().join("absent.so"), "--samples 1 --json");
    assert_eq!(gpu_figures(&out), json!([[], 0.0, 0.0, { "yarn.io/gpu": 0.0 }]));
    assert!(err.starts_with("warning: no NVIDIA driver") && err.contains("absent.so"), "{err}");
}
