//! The Grafana dashboard and the alert rules in `monitoring/`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

const DASHBOARD: &str = include_str!("../../../monitoring/dashboard.json");
const ALERTS: &str = include_str!("../../../monitoring/alerts.yml");

/// The series that `text` names and the engine does not write.
fn unknown_series(text: &str) -> Vec<&str> {
    let written = crate::prometheus::fair_text();
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let is_written =
        |name: &str| written.lines().any(|it| it.split(['{', ' ']).next() == Some(name));
    words.filter(|it| it.starts_with("allotter_") && !is_written(it)).collect()
}

#[test]
fn they_name_only_series_that_the_engine_writes() {
    assert_eq!([unknown_series(DASHBOARD), unknown_series(ALERTS)], [[""; 0]; 2]);
    assert_eq!(unknown_series("sum(allotter_node) / allotter_nodes"), ["allotter_node"]);
}

fn promtool(verb: &str, file: &Path) -> bool {
    Command::new("promtool").args([verb, "rules"]).arg(file).status().unwrap().success()
}

/// As recording rules, since `promtool` has no other way to parse a query.
fn promtool_accepts_queries_of(dashboard: &str) -> bool {
    let dashboard: Value = serde_json::from_str(dashboard).unwrap();
    let targets = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["targets"].as_array().unwrap());
    let rules: Vec<_> = targets
        .enumerate()
        .map(|(at, it)| json!({"record": format!("query{at}"), "expr": it["expr"]}))
        .collect();
    assert!(rules.len() > 10);
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &json!({"groups": [{"name": "dashboard", "rules": rules}]}))
        .unwrap();
    promtool("check", file.path())
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_queries_and_sees_each_alert_fire() {
    assert!(promtool_accepts_queries_of(DASHBOARD));
    assert!(!promtool_accepts_queries_of(&DASHBOARD.replace("[5m]", "")));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../monitoring");
    assert!(
        promtool("check", &folder.join("alerts.yml"))
            && promtool("test", &folder.join("alerts-test.yml"))
    );

    let broken = tempfile::tempdir().unwrap();
    std::fs::write(broken.path().join("alerts.yml"), ALERTS.replace("> 1800", "> 18000")).unwrap();
    std::fs::copy(folder.join("alerts-test.yml"), broken.path().join("test.yml")).unwrap();
    assert!(!promtool("test", &broken.path().join("test.yml")));
}
