use std::io::Write;
use std::process::{Command, Stdio};

use allotter::*;

use crate::fixture::*;

const ODD_NAME: &str = "a \"b\" \\n\\\n{é},\r=c";
const ESCAPED: &str = "a \\\"b\\\" \\\\n\\\\\\n{é},\r=c";

/// One app of the odd user in the odd queue, with a master and two of its three workers running.
fn text_of(config: Config, leaf: QueueConfig) -> String {
    let mut config = config.queue(leaf.max_running_apps(7)).default_user_max_running_apps(5);
    let gpu = config.resource_type("yarn.io/gpu");
    let mut cluster = Cluster::with_nodes(config, 1, gb(8).with(gpu, 2));
    let spec = AppSpec::new().queue(ODD_NAME).user(ODD_NAME).master(gb(1));
    let app = cluster.submit(&spec, cluster.now).unwrap();
    cluster.want(app, 3, gb(1).with(ResourceType::CPU, 2000).with(gpu, 1));
    cluster.now = Time::from_millis(20);
    cluster.settle();
    cluster.metrics().to_prometheus()
}

pub fn fair_text() -> String {
    let max = Limit::unlimited().with(ResourceType::CPU, 7050);
    text_of(Config::new(), queue(ODD_NAME).max(max))
}

pub fn capacity_text() -> String {
    let config = Config::capacity(Calculator::Dominant).label(ODD_NAME);
    text_of(config, queue(ODD_NAME).capacity(Capacity::percent(100.0)))
}

#[track_caller]
fn assert_has(text: &str, lines: &str) {
    for line in lines.lines().map(|line| line.trim().replace("ODD", ESCAPED)) {
        assert!(text.split('\n').any(|it| it == line), "no {line} in:\n{text}");
    }
}

#[test]
fn figures_have_base_units_and_escaped_labels() {
    assert_has(
        &fair_text(),
        r#"allotter_containers_granted_total 3
        allotter_cluster_size{resource="memory",unit="bytes"} 8589934592
        allotter_used{resource="cpu",unit="cores"} 5
        allotter_queue_pending{queue="root.ODD",label="",resource="yarn.io/gpu",unit="units"} 1
        allotter_queue_max{queue="root.ODD",label="",resource="cpu",unit="cores"} 7.05
        allotter_queue_am_limit{queue="root.ODD",label="",resource="memory",unit="bytes"} 4294967296
        allotter_queue_max_running_apps{queue="root.ODD"} 7
        allotter_user_max_running_apps{user="ODD"} 5
        allotter_user_apps_submitted_total{user="ODD"} 1"#,
    );
}

#[test]
fn a_limit_that_is_not_set_has_no_sample() {
    let text = fair_text();
    let samples = |name| text.split('\n').filter(|line| line.starts_with(name)).count();
    assert_eq!(samples("allotter_queue_max{"), 1);
    assert_eq!(samples("allotter_queue_max_running_apps{"), 1);
    assert_eq!(samples("allotter_queue_max_apps"), 0);
}

#[test]
fn a_histogram_is_cumulative_and_in_seconds() {
    assert_has(
        &fair_text(),
        r#"allotter_grant_latency_seconds_bucket{le="0.01"} 0
        allotter_grant_latency_seconds_bucket{le="0.03"} 3
        allotter_grant_latency_seconds_bucket{le="30000"} 3
        allotter_grant_latency_seconds_bucket{le="+Inf"} 3
        allotter_grant_latency_seconds_sum 0.06
        allotter_queue_grant_latency_seconds_count{queue="root"} 3
        allotter_user_grant_latency_seconds_bucket{user="ODD",le="0.03"} 3"#,
    );
}

#[test]
fn no_series_comes_twice_and_each_family_is_documented() {
    let docs = include_str!("../../../docs/metrics.md");
    for text in [fair_text(), capacity_text()] {
        let mut seen = std::collections::HashSet::new();
        for line in text.split_terminator('\n') {
            let (series, _) = line.rsplit_once(' ').unwrap();
            assert!(seen.insert(series), "{series} comes twice");
            let Some(name) = series.strip_prefix("# TYPE allotter_") else { continue };
            let name = name.trim_start_matches("opportunistic_").trim_start_matches("gangs_");
            let name = ["node_", "label_", "waiting_"]
                .iter()
                .fold(name, |name, it| name.trim_start_matches(it));
            let name = name.trim_start_matches("queue_").trim_start_matches("user_");
            assert!(docs.contains(&format!("`{name}`")), "{name} is not in docs/metrics.md");
        }
    }
}

fn promtool_accepts(text: &str) -> bool {
    let mut command = Command::new("promtool");
    let mut promtool = command.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    // Ignored: it may stop reading at the first error, and its status tells.
    let _ = promtool.stdin.take().unwrap().write_all(text.as_bytes());
    promtool.wait().unwrap().success()
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_text_and_refuses_it_when_it_is_broken() {
    for text in [fair_text(), capacity_text()] {
        assert!(promtool_accepts(&text));
        for (sound, broken) in
            [("\\\"", "\""), ("\\n{", "\n{"), ("_total", ""), ("_seconds", "_ms")]
        {
            assert!(!promtool_accepts(&text.replace(sound, broken)), "{sound} as {broken:?}");
        }
    }
}
