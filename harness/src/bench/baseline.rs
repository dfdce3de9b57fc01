//! Comparing a run with saved ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Report, Scheduler, Workload};
use crate::input;
use crate::output::FORMAT_VERSION;

/// What decides whether two runs can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
struct Setup {
    workload: Workload,
    scheduler: Scheduler,
    shards: usize,
    nodes: usize,
    rate: Option<f64>,
    spin_micros: Option<u64>,
    metrics_read: Option<bool>,
}

#[derive(Debug, Deserialize)]
struct Saved {
    format_version: u32,
    #[serde(flatten)]
    setup: Setup,
    sweeps: Option<u64>,
    allocations_per_second: f64,
    latency_ns: SavedLatency,
    digest: Option<String>,
}

#[derive(Debug, Deserialize)]
struct SavedLatency {
    p99: u64,
}

/// The output of one or more runs of `allotter bench --json`.
#[derive(Debug)]
pub struct Baseline {
    file: PathBuf,
    runs: Vec<Saved>,
}

/// A run against the saved ones of the same setup.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub runs: usize,
    /// Their median.
    pub allocations_per_second: f64,
    pub ratio: f64,
    /// Only for `latency`, whose rate is the one that it was given.
    pub p99_ratio: Option<f64>,
    /// Known only for as many sweeps on one shard.
    pub same_decisions: Option<bool>,
}

impl Baseline {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let text = input::read_text(file)?;
        let runs = serde_json::Deserializer::from_str(&text).into_iter::<Saved>();
        let runs: Vec<_> = runs.collect::<Result<_, _>>().with_context(|| {
            format!("{} is not the output of `allotter bench --json`", file.display())
        })?;
        for (number, run) in (1..).zip(&runs) {
            let (file, version) = (file.display(), run.format_version);
            ensure!(
                version <= FORMAT_VERSION,
                "{file}, run {number}: format version {version} is from a later release"
            );
            ensure!(
                run.allocations_per_second > 0.0,
                "{file}, run {number}: its rate is not above 0"
            );
        }
        Ok(Self { file: file.into(), runs })
    }

    /// So that a run is not made in vain.
    pub fn check_has(&self, workload: Workload) -> anyhow::Result<()> {
        let has_it = self.runs.iter().any(|run| run.setup.workload == workload);
        ensure!(has_it, "{} has no run of {}", self.file.display(), workload.name());
        Ok(())
    }

    pub fn compare(&self, report: &Report) -> anyhow::Result<Change> {
        let &Report { workload, scheduler, shards, nodes, rate, spin_micros, metrics_read, .. } =
            report;
        let setup = Setup { workload, scheduler, shards, nodes, rate, spin_micros, metrics_read };
        let alike: Vec<_> = self.runs.iter().filter(|run| run.setup == setup).collect();
        let Some(saved_rate) = median(alike.iter().map(|run| run.allocations_per_second)) else {
            bail!(
                "{} has no run of {} with these shards, nodes and options",
                self.file.display(),
                workload.name()
            );
        };
        let saved_p99 = median(alike.iter().map(|run| run.latency_ns.p99 as f64))
            .filter(|&p99| workload == Workload::Latency && p99 > 0.0);
        let as_long = alike.iter().filter(|run| shards == 1 && run.sweeps == report.sweeps);
        let digest = as_long.filter_map(|run| run.digest.as_ref()).next();
        Ok(Change {
            runs: alike.len(),
            allocations_per_second: saved_rate,
            ratio: report.allocations_per_second / saved_rate,
            p99_ratio: saved_p99.map(|saved| report.latency_ns.p99 as f64 / saved),
            same_decisions: digest.zip(report.digest.as_ref()).map(|(saved, new)| saved == new),
        })
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}
