//! `allotter bench`.

use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use clap::value_parser;

use super::expect_no_violations;
use crate::bench::cliffs::{self, Variant};
use crate::bench::{self, Baseline, Length, Report, Scale, Scheduler, Settings, Workload};
use crate::output::{self, OutputFile, units};
use crate::page;

const MAX_SHARDS: u8 = 64;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Without --workload, --shards or --json, it runs churn on one shard and then \
                        on all cores."
)]
pub(super) struct Arguments {
    /// What to run [default: churn]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    workload: Option<Workload>,

    /// Print what each feature costs instead: all variants, or these. Combine two with +
    #[arg(long, value_name = "VARIANT", num_args = 0.., value_delimiter = ',')]
    #[arg(conflicts_with_all = ["workload", "scheduler", "sweeps", "rate", "spin", "no_audit"])]
    #[arg(conflicts_with_all = ["read_metrics", "baseline", "report"])]
    cliffs: Option<Vec<Variant>>,

    /// How many shards, each on its own thread [default: 1]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = value_parser!(u8).range(1..=i64::from(MAX_SHARDS)))]
    shards: Option<u8>,

    /// How many nodes, in place of the workload's own number
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(100..=1_000_000))]
    nodes: Option<u32>,

    /// What decides
    #[arg(long, value_enum, default_value_t = Scheduler::Engine)]
    scheduler: Scheduler,

    /// How long to time it for, or each variant of --cliffs
    #[arg(long, value_name = "S", default_value_t = 3.0, value_parser = within(0.001..=86_400.0))]
    seconds: f64,

    /// Time this many sweeps instead, and report a digest and, on several shards, the share error
    #[arg(long, value_name = "N", conflicts_with = "seconds")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    sweeps: Option<u32>,

    /// Asks a second, for the latency workload [default: 100000]
    #[arg(long, value_name = "R", value_parser = within(1.0..=1e9))]
    rate: Option<f64>,

    /// Microseconds that the runtime's threads spin before they park, for the latency workload
    #[arg(long, value_name = "MICROS")]
    spin: Option<u32>,

    /// Leave the auditor out, to measure memory
    #[arg(long)]
    no_audit: bool,

    /// Read the metrics ten times a second, from another thread
    #[arg(long)]
    read_metrics: bool,

    /// Compare with the runs that --json printed into this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Also write a page with charts, which works offline. Recording them slows the run
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        if cfg!(debug_assertions) {
            output::tell("warning: this is a debug build; measure with --release");
        }
        if let Some(variants) = &self.cliffs {
            return self.run_cliffs(variants);
        }
        let workload = self.workload.unwrap_or(Workload::Churn);
        anyhow::ensure!(
            workload == Workload::Latency || (self.rate.is_none() && self.spin.is_none()),
            "--rate and --spin apply only to --workload latency"
        );
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        baseline.iter().try_for_each(|it| it.check_has(workload))?;
        let file = self
            .report
            .as_deref()
            .map(|path| OutputFile::new(path, self.baseline.as_deref()))
            .transpose()?;
        let mut reports: Vec<Report> = (self.shard_counts().into_iter())
            .map(|shards| self.measure(workload, shards))
            .collect::<Result<_, _>>()?;
        for (report, baseline) in reports.iter_mut().zip(baseline.iter().cycle()) {
            report.baseline = baseline
                .compare(report)
                .inspect_err(|it| output::tell(format_args!("warning: {it}")))
                .ok();
        }

        if self.json {
            reports.iter().try_for_each(output::print_json)?;
        } else {
            output::print(bench::table(&reports))?;
        }
        if let Some(file) = file {
            file.replace(&page::of_benches(workload, &reports).to_html()?)?;
        }
        reports.iter().flat_map(|report| &report.violations).try_for_each(expect_no_violations)
    }

    fn run_cliffs(&self, chosen: &[Variant]) -> anyhow::Result<()> {
        let settings = cliffs::Settings {
            nodes: self.nodes.map_or(cliffs::NODES, |nodes| nodes as usize),
            shards: self.shards.map_or(1, usize::from),
            length: Duration::from_secs_f64(self.seconds),
        };
        let variants = if chosen.is_empty() { &Variant::published() } else { chosen };
        let report = cliffs::run(variants, settings, |variant| {
            if io::stderr().is_terminal() {
                output::tell(format_args!("Running {}", variant.name));
            }
        })?;
        if self.json { output::print_json(&report) } else { output::print(report.table()) }
    }

    fn shard_counts(&self) -> Vec<usize> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        match self.shards {
            Some(shards) => vec![shards.into()],
            None if self.workload.is_some()
                || self.scheduler != Scheduler::Engine
                || self.json
                || cores == 1 =>
            {
                vec![1]
            }
            None => vec![1, cores.min(MAX_SHARDS.into())],
        }
    }

    fn measure(&self, workload: Workload, shards: usize) -> anyhow::Result<Report> {
        if io::stderr().is_terminal() {
            let shards = units::counted(shards as u64, "shard");
            output::tell(format_args!("Running {} on {shards}", workload.name()));
        }
        let settings = Settings {
            scheduler: self.scheduler,
            shards,
            length: match self.sweeps {
                Some(count) => Length::Sweeps(count.into()),
                None => Length::Time(Duration::from_secs_f64(self.seconds)),
            },
            audit: !self.no_audit,
            rate: self.rate.unwrap_or(Settings::DEFAULT_RATE),
            watch: self.report.is_some() || self.read_metrics,
            spin: self.spin.map(|micros| Duration::from_micros(micros.into())),
        };
        let scale = workload.full_scale();
        let nodes = self.nodes.map_or(scale.nodes, |nodes| nodes as usize);
        bench::run(workload, Scale { nodes, ..scale }, &settings)
    }
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}
