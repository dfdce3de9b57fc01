//! `allotter stress`.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::value_parser;
use rayon::prelude::*;

use super::expect_no_violations;
use crate::output;
use crate::stress::{self, Length, Mode, Report, Settings};

const OPERATIONS: u64 = 100_000;

#[derive(Debug, clap::Args)]
pub(super) struct Arguments {
    /// Decides the queues, the workload and the faults
    #[arg(long, default_value = "1")]
    seed: u64,

    /// How many seeds to run, from that one up
    #[arg(long, default_value = "1", value_parser = value_parser!(u64).range(1..=1_000_000))]
    seeds: u64,

    /// From 1 to 64 [default: the seed chooses up to 8]
    #[arg(long, value_parser = value_parser!(u8).range(1..=64))]
    shards: Option<u8>,

    /// From 1 to 1,000,000 [default: the seed chooses up to 255]
    #[arg(long, value_parser = value_parser!(u32).range(1..=1_000_000))]
    nodes: Option<u32>,

    /// How long each seed's faults go on
    #[arg(long, value_parser = seconds, conflicts_with = "operations")]
    seconds: Option<Duration>,

    /// Or for how many accepted commands [default: 100,000]
    #[arg(long)]
    operations: Option<u64>,

    /// How many seeds run at once
    #[arg(long, default_value = "1", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: u16,

    /// Turn on every feature that the seed's kind of queues has
    #[arg(long)]
    every_feature: bool,

    /// Run only the phase with gangs
    #[arg(long, conflicts_with_all = ["nodes", "seconds", "operations", "every_feature", "soak"])]
    only_gangs: bool,

    /// Interleave the shards and callers by the seed. It needs the build of harness/simulate
    #[arg(long)]
    simulate: bool,

    /// Give users, dynamic queues and racks ever new names, and fail if memory grows
    #[arg(long, conflicts_with = "seeds")]
    soak: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.filter(|span| !span.is_zero()).ok_or("it must be a number above 0")
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let operations = Length::Operations(self.operations.unwrap_or(OPERATIONS));
        let settings = Settings {
            mode: self.mode()?,
            shards: self.shards.map(usize::from),
            nodes: self.nodes.map(|nodes| nodes as usize),
            length: self.seconds.map_or(operations, Length::Time),
            is_soak: self.soak,
            has_every_feature: self.every_feature,
        };
        let run = |offset| {
            let seed = self.seed.wrapping_add(offset);
            let run = if self.only_gangs { stress::run_gangs } else { stress::run };
            let report = run(seed, &settings).with_context(|| format!("seed {seed}"))?;
            if let Some((command, first)) =
                report.repeat.as_ref().zip(report.violations.examples().first())
            {
                output::tell(format_args!("seed {seed} failed: {first}\nto repeat it: {command}"));
            }
            Ok(report)
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.into()).build()?;
        let reports: anyhow::Result<Vec<Report>> =
            pool.install(|| (0..self.seeds).into_par_iter().map(run).collect());
        let mut reports = reports?.into_iter();
        let mut report = reports.next().context("no seed was run")?;
        reports.for_each(|other| report.merge(other));

        if self.json {
            output::print_json(&report)?
        } else {
            output::print(report.table())?
        }
        expect_no_violations(&report.violations)?;
        let Some(memory) = report.memory else { return Ok(()) };
        let is_flat = memory.is_flat().context("a soak needs 4 seconds or more, and Linux")?;
        ensure!(is_flat, "memory grew by more than 5% from the second quarter to the last");
        Ok(())
    }

    fn mode(&self) -> anyhow::Result<Mode> {
        #[cfg(allotter_hooks)]
        if self.simulate {
            return Ok(Mode::Simulated);
        }
        ensure!(!self.simulate, "--simulate needs a test build: run harness/simulate instead");
        Ok(Mode::Threads)
    }
}
