//! A benchmark's result, for JSON and for people.

use std::time::Duration;

use allotter::Latency;
use serde::Serialize;

use super::{Change, Hurdles, Length, Measurement, Scale, Scheduler, Settings, Workload};
use crate::audit::Findings;
use crate::output::{Table, units};
use crate::timeline::Timeline;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub workload: Workload,
    pub scheduler: Scheduler,
    pub shards: usize,
    pub nodes: usize,
    /// Set if another thread read the metrics meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics_read: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweeps: Option<u64>,
    /// The asks a second that `latency` offered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Set if `latency` did not leave the spin to the runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spin_micros: Option<u64>,
    pub seconds: f64,
    pub allocations: u64,
    pub allocations_per_second: f64,
    pub latency_ns: LatencyNanos,
    pub live_containers: u64,
    pub peak_rss_bytes: Option<u64>,
    pub violations: Option<Findings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_error: Option<f64>,
    #[serde(skip)]
    pub latency: Latency,
    #[serde(skip)]
    pub timeline: Option<Timeline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Change>,
    #[serde(flatten)]
    pub hurdles: Option<Hurdles>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LatencyNanos {
    pub samples: u64,
    pub p50: u64,
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
}

impl From<&Latency> for LatencyNanos {
    fn from(latency: &Latency) -> Self {
        let at = |fraction| latency.quantile(fraction).as_nanos() as u64;
        let max = latency.max().as_nanos() as u64;
        Self { samples: latency.count(), p50: at(0.5), p99: at(0.99), p999: at(0.999), max }
    }
}

impl Report {
    pub(super) fn new(
        workload: Workload,
        scale: Scale,
        settings: &Settings,
        measured: &Measurement,
    ) -> Self {
        let seconds = measured.elapsed.as_secs_f64();
        Self {
            workload,
            scheduler: settings.scheduler,
            shards: settings.shards,
            nodes: scale.nodes,
            metrics_read: settings.watch.then_some(true),
            baseline: None,
            sweeps: match settings.length {
                Length::Sweeps(count) => Some(count),
                Length::Time(_) => None,
            },
            rate: (workload == Workload::Latency).then_some(settings.rate),
            spin_micros: settings.spin.map(|spin| spin.as_micros() as u64),
            seconds,
            allocations: measured.allocations,
            allocations_per_second: measured.allocations as f64 / seconds,
            latency_ns: (&measured.latency).into(),
            live_containers: measured.live_containers,
            peak_rss_bytes: measured.peak_rss_bytes,
            violations: measured.findings.clone(),
            digest: None,
            share_error: None,
            latency: measured.latency.clone(),
            timeline: measured.timeline.clone(),
            hurdles: measured.hurdles,
        }
    }

    /// Only `latency` shows its latency. In the others it is the backlog's, not the engine's.
    fn shown_latency(&self, pick: fn(&LatencyNanos) -> u64) -> Option<String> {
        let span = Duration::from_nanos(pick(&self.latency_ns));
        (self.workload == Workload::Latency).then(|| units::duration(span))
    }
}

/// Shows runs of one workload side by side. A row that no run has is left out.
pub fn table(reports: &[Report]) -> Table {
    let Some(first) = reports.first() else { return Table::new("", [""; 0]) };
    let shards = reports.iter().map(|report| units::counted(report.shards as u64, "shard"));
    let mut table = Table::new(&first.workload.name(), shards);
    let mut row = |label: &str, cell: &dyn Fn(&Report) -> Option<String>| {
        if reports.iter().any(|report| cell(report).is_some()) {
            table.row(label, reports.iter().map(|report| cell(report).unwrap_or_default()));
        }
    };
    row("Asks a second", &|it| it.rate.map(|rate| units::count(rate.round() as u64)));
    row("Allocations a second", &|it| Some(units::count(it.allocations_per_second.round() as u64)));
    row("Speed-up", &|it| {
        let ratio = it.allocations_per_second / first.allocations_per_second;
        (reports.len() > 1).then(|| format!("{ratio:.2}x"))
    });
    row("Against the baseline", &|it| it.baseline.as_ref().map(|it| format!("{:.2}x", it.ratio)));
    row("p99 against the baseline", &|it| {
        Some(format!("{:.2}x", it.baseline.as_ref()?.p99_ratio?))
    });
    row("Same decisions", &|it| {
        Some(if it.baseline.as_ref()?.same_decisions? { "yes" } else { "no" }.into())
    });
    row("Allocations", &|it| Some(units::count(it.allocations)));
    row("Timed for", &|it| Some(units::duration(Duration::from_secs_f64(it.seconds))));
    row("Latency p50", &|it| it.shown_latency(|latency| latency.p50));
    row("Latency p99", &|it| it.shown_latency(|latency| latency.p99));
    row("Latency p99.9", &|it| it.shown_latency(|latency| latency.p999));
    row("Latency max", &|it| it.shown_latency(|latency| latency.max));
    row("Limit refusals", &|it| it.hurdles.map(|it| units::count(it.limit_refusals)));
    row("Locality waits", &|it| it.hurdles.map(|it| units::count(it.locality_waits)));
    row("Preemptions", &|it| it.hurdles.map(|it| units::count(it.preemptions)));
    row("Live containers", &|it| Some(units::count(it.live_containers)));
    row("Process peak memory", &|it| it.peak_rss_bytes.map(units::mebibytes));
    row("Digest", &|it| it.digest.clone());
    row("Share error", &|it| it.share_error.map(|error| format!("{error:.4}")));
    row("Violations", &|it| {
        Some(
            it.violations
                .as_ref()
                .map_or("not audited".into(), |found| units::count(found.count())),
        )
    });
    table
}
