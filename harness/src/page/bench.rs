//! The page of one or more runs of a benchmark.

use super::chart::{Chart, Samples};
use super::timelines::Timelines;
use super::{Page, Section};
use crate::bench::{self, Report, Workload};
use crate::output::units;

pub fn of_benches(workload: Workload, reports: &[Report]) -> Page {
    let names: Vec<_> =
        reports.iter().map(|it| units::counted(it.shards as u64, "shard")).collect();
    let runs = || names.iter().map(String::as_str).zip(reports);
    let latencies: Vec<_> =
        runs().map(|(name, it)| (name, Samples::Histogram(&it.latency))).collect();
    let backlog =
        "This workload has a backlog, so its latency is the backlog's and not the engine's.";
    let mut sections = vec![
        Section { tables: vec![bench::table(reports)], ..Section::new("Summary") },
        Section {
            notes: (workload != Workload::Latency).then(|| backlog.into()).into_iter().collect(),
            charts: vec![Chart::distribution("From ask to grant", &latencies)],
            ..Section::new("Latency")
        },
    ];
    let mut notes = Vec::new();
    let timelines: Vec<_> =
        runs().filter_map(|(name, it)| Some((name, it.timeline.as_ref()?))).collect();
    if !timelines.is_empty() {
        let seconds = reports.iter().map(|report| report.seconds).fold(0.0, f64::max);
        let timelines = Timelines::new(timelines, (seconds * 1000.0) as u64);
        sections.extend([timelines.of_cluster(), timelines.of_queues()]);
        notes.push("A thread read the metrics for these charts. Measure without --report.".into());
    }
    Page {
        title: format!("allotter bench: {}", workload.name()),
        answers: Vec::new(),
        notes,
        sections,
    }
}
