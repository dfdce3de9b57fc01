//! `allotter bench`: synthetic workloads, timed through the engine's public API.
//!
//! A [`Workload`] names a [`Plan`], which is the cluster and its apps as plain data, and a driver,
//! which runs the plan and returns a [`Measurement`]. [`run`] turns that into a [`Report`].

mod baseline;
pub mod cliffs;
pub mod drivers;
mod lockstep;
mod measurement;
pub(crate) mod memory;
mod plan;
mod report;
mod setup;
mod tally;
mod watch;
mod workload;

use std::time::Duration;

pub use baseline::{Baseline, Change};
pub use measurement::{Hurdles, Measurement};
pub use plan::{AppPlan, Plan, QueuePlan, Queues, Role, Scale};
pub use report::{LatencyNanos, Report, table};
pub use tally::Holdings;
pub use workload::Workload;

/// How long the timed stretch lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// At least this long: the last sweep is completed.
    Time(Duration),
    Sweeps(u64),
}

impl Length {
    fn is_over(self, sweeps_done: u64, elapsed: Duration) -> bool {
        match self {
            Self::Time(length) => elapsed >= length,
            Self::Sweeps(count) => sweeps_done >= count,
        }
    }
}

/// What decides. The engine is measured against the other two.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Scheduler {
    /// The engine, with a thread for each shard
    Engine,
    /// One shard behind one mutex, which --shards threads take for each step
    OneMutex,
    /// A plain scheduler that works every share out in every comparison
    Uncached,
}

/// How a plan is run.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub scheduler: Scheduler,
    pub shards: usize,
    pub length: Length,
    pub audit: bool,
    /// Asks a second, for `latency`.
    pub rate: f64,
    /// How long the runtime's threads spin before they park, for `latency`, if not the default.
    pub spin: Option<Duration>,
    /// Whether to record a timeline, which slows the run.
    pub watch: bool,
}

impl Settings {
    pub const DEFAULT_RATE: f64 = 100_000.0;

    pub fn new(shards: usize, length: Length) -> Self {
        Self {
            scheduler: Scheduler::Engine,
            shards,
            length,
            audit: true,
            rate: Self::DEFAULT_RATE,
            spin: None,
            watch: false,
        }
    }
}

/// Runs a workload. It is the published one at [`Workload::full_scale`].
pub fn run(workload: Workload, scale: Scale, settings: &Settings) -> anyhow::Result<Report> {
    let plan = workload.plan(scale);
    let measurement = workload.drive(&plan, settings)?;
    let mut report = Report::new(workload, scale, settings, &measurement);

    if let (Length::Sweeps(_), Some(tally)) = (settings.length, &measurement.tally) {
        report.digest = Some(format!("{:016x}", tally.digest()));
        if settings.shards > 1 {
            // Afterwards, so that it takes no time, cache or memory from the measured run.
            let alone =
                workload.drive(&plan, &Settings { shards: 1, audit: false, ..*settings })?;
            let error = |alone| tally.holdings().share_error(alone, plan.total_memory_mb());
            report.share_error = alone.holdings().map(error);
        }
    }
    Ok(report)
}
