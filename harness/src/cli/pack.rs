//! `allotter pack`.

use std::path::PathBuf;

use allotter::Placement;
use anyhow::{Context, ensure};
use clap::{ValueEnum, value_parser};
use rayon::prelude::*;

use crate::input;
use crate::output::{self, units};
use crate::pack::{self, DEVICE, Report, Trial};

#[derive(Debug, clap::Args)]
pub(super) struct Arguments {
    /// An openb pod list: cpu_milli, memory_mib, num_gpu, gpu_milli and perhaps gpu_spec
    pods: PathBuf,

    /// An openb node list: cpu_milli, memory_mib, gpu and perhaps model
    #[arg(long, value_name = "FILE")]
    nodes: PathBuf,

    /// The GPU that the pods ask for, as a multiple of the cluster's
    #[arg(long, default_value = "1.3", value_parser = load)]
    load: f64,

    /// How many shuffles to average over
    #[arg(long, default_value = "10", value_parser = value_parser!(u64).range(1..=10_000))]
    seeds: u64,

    /// How a pod's node and devices are chosen
    #[arg(long, value_enum, default_value_t = Policy::LeastFragmentation)]
    placement: Policy,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Policy {
    BestFit,
    LeastFragmentation,
}

fn load(text: &str) -> Result<f64, &'static str> {
    let load = text.parse().ok().filter(|&load: &f64| load > 0.0 && load <= 100.0);
    load.ok_or("it must be a number above 0 and at most 100")
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let (pods, nodes) = (input::read_pods(&self.pods)?, input::read_gpu_nodes(&self.nodes)?);
        let (placement, name) = match self.placement {
            Policy::BestFit => (Placement::BestFit, "best-fit"),
            Policy::LeastFragmentation => (Placement::LeastFragmentation, "least-fragmentation"),
        };
        let trials = (0..self.seeds)
            .into_par_iter()
            .map(|seed| pack::run(&pods, &nodes, placement, self.load, seed));
        let trials: Vec<Trial> = trials
            .collect::<Result<_, _>>()
            .with_context(|| format!("{} on {}", self.pods.display(), self.nodes.display()))?;
        let scores: f64 = trials.iter().map(|trial| trial.gpu_allocated_percent).sum();
        let report = Report {
            placement: name.into(),
            load: self.load,
            nodes: nodes.len(),
            gpus: pack::gpu_capacity(&nodes) / DEVICE,
            gpu_allocated_percent: scores / trials.len() as f64,
            violations: trials.iter().map(|trial| trial.violations).sum(),
            trials,
        };
        if self.json {
            output::print_json(&report)?
        } else {
            output::print(pack::table(&report))?
        }
        ensure!(
            report.violations == 0,
            "the check found {}",
            units::counted(report.violations, "violation")
        );
        Ok(())
    }
}
