//! `allotter convert`, and `check --against`.

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::scene::{allotter, file, json, text};

const FAIR: &str = "<allocations><defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
    <queue name='prod'><weight>3</weight><queue name='etl'><minResources>98304 mb, 96 vcores</minResources></queue><queue name='ml'/></queue>
    <queue name='default'><maxResources>32768 mb, 32 vcores</maxResources><maxRunningApps>4</maxRunningApps></queue></allocations>";

fn convert(from: &NamedTempFile, to: &str) -> (NamedTempFile, String) {
    let output = allotter(&format!("convert {{}} --to {to} --nodes 10"), &[from.path()]);
    assert!(output.status.success(), "{}", text(&output.stderr));
    (file(&output.stdout), text(&output.stderr).into())
}

fn memory(config: &NamedTempFile) -> Vec<(String, f64, f64)> {
    let report = json(&allotter("check {} --nodes 10 --strict --json", &[config.path()]));
    let mb = |it: &Value| (it["memory-mb"].as_f64().unwrap_or(163_840.0) / 1024.0).round();
    report["queues"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["path"].to_string(), mb(&it["guarantee"]), mb(&it["max"])))
        .collect()
}

#[test]
fn each_form_keeps_every_guarantee_and_maximum_there_and_back() {
    let fair = file(FAIR);
    for path in [&["toml", "capacity", "toml", "fair"][..], &["fair"], &["capacity", "capacity"]] {
        path.iter().fold(file(FAIR), |from, to| {
            let (converted, losses) = convert(&from, to);
            assert_eq!(memory(&converted), memory(&fair), "{path:?} {to}");
            assert!(!losses.contains("goes from"), "{losses}");
            converted
        });
    }
}

#[test]
fn what_cannot_be_carried_over_is_named() {
    let timeout = file(
        "<allocations><queue name='a'><fairSharePreemptionTimeout>5</fairSharePreemptionTimeout></queue></allocations>",
    );
    let (_, losses) = convert(&timeout, "capacity");
    assert!(
        losses.lines().any(|it| it.starts_with("not carried over") && it.contains("root.a")),
        "{losses}"
    );
}

#[test]
fn the_check_of_amounts_sees_a_queue_that_moved() {
    use allotter_harness::{check, cluster::Cluster, input::Size};
    let metrics = |text: &str| {
        check::measure(
            &allotter::files::from_text("f", text).unwrap(),
            &Cluster::uniform(10, &Size::new(16_384, 16)),
        )
        .unwrap()
    };
    assert_eq!(check::moved_amounts(&metrics(FAIR), &metrics(FAIR)), [""; 0]);
    let moved = check::moved_amounts(&metrics(FAIR), &metrics(&FAIR.replace("32768", "32000")));
    assert!(
        moved.contains(&"root.default's maximum of memory-mb goes from 32768 to 32000".into()),
        "{moved:?}"
    );
}

#[test]
fn check_shows_what_differs() {
    let [first, second] = [FAIR, &FAIR.replace(">4<", ">6<")].map(file);
    let report = json(&allotter("check {} --against {} --json", &[first.path(), second.path()]));
    assert_eq!(
        report["differences"],
        json!([{"queue": "root.default", "setting": "max-running-apps", "values": ["4", "6"]}])
    );
}
