//! A replay's result, for JSON and for people.

use std::time::Duration;

use serde::Serialize;

use super::{Percentiles, Stuck};
use crate::audit::Findings;
use crate::output::{Table, units};

/// The same jobs and cluster always give the same report, but for `wall_ms`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub nodes: u32,
    pub jobs_submitted: u64,
    pub jobs_finished: u64,
    /// Those granted, masters included.
    pub containers: u64,
    /// From time 0 to the last job's end, or to the last thing that happened if some are stuck.
    pub simulated_ms: u64,
    pub utilization: Utilization,
    /// From submission to the master's grant, over the jobs that got one.
    pub wait_ms: Option<Percentiles>,
    /// From submission to the end, over the jobs that finished.
    pub completion_ms: Option<Percentiles>,
    pub stuck: Vec<Stuck>,
    pub violations: Findings,
    pub wall_ms: u64,
}

/// The part of the cluster that containers held, from 0 to 1, as a mean over the simulated time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Utilization {
    #[serde(rename = "memory-mb")]
    pub memory: f64,
    pub vcores: f64,
}

/// Shows replays of one trace side by side.
pub fn table(reports: &[Report]) -> String {
    let nodes = reports.iter().map(|report| units::counted(report.nodes.into(), "node"));
    let mut table = Table::new("replay", nodes);
    let mut row = |label: &str, cell: &dyn Fn(&Report) -> String| {
        table.row(label, reports.iter().map(cell));
    };
    row("Jobs submitted", &|it| units::count(it.jobs_submitted));
    row("Jobs finished", &|it| units::count(it.jobs_finished));
    if reports.iter().any(|report| !report.stuck.is_empty()) {
        row("Jobs that can never finish", &|it| units::count(it.jobs_submitted - it.jobs_finished));
    }
    row("Containers", &|it| units::count(it.containers));
    percentile_rows(&mut row, "Job wait", |it| it.wait_ms);
    percentile_rows(&mut row, "Job completion", |it| it.completion_ms);
    row("Memory utilization", &|it| units::percent(it.utilization.memory));
    row("CPU utilization", &|it| units::percent(it.utilization.vcores));
    row("Simulated time", &|it| millis(it.simulated_ms));
    row("Wall time", &|it| millis(it.wall_ms));
    row("Violations", &|it| units::count(it.violations.count()));
    table.to_string()
}

fn percentile_rows(
    row: &mut impl FnMut(&str, &dyn Fn(&Report) -> String),
    subject: &str,
    times: fn(&Report) -> Option<Percentiles>,
) {
    for (at, rank) in ["p50", "p90", "p99", "max"].into_iter().enumerate() {
        row(&format!("{subject} {rank}"), &|report| {
            times(report).map_or("-".into(), |it| millis([it.p50, it.p90, it.p99, it.max][at]))
        });
    }
}

fn millis(ms: u64) -> String {
    units::duration(Duration::from_millis(ms))
}
