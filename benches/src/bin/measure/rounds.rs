//! What is run, and in which order. The sides alternate, so that noise falls on all of them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::round_trip::{self, Waiting};
use crate::samples::Samples;

pub const WORKLOADS: [&str; 9] =
    ["blocked", "huge", "flat", "one-leaf", "capacity", "gpus", "tasks", "short-apps", "gangs"];
pub const NODES: [u32; 3] = [1000, 10_000, 100_000];
/// As parts of the churn rate.
pub const LOADS: [f64; 5] = [0.01, 0.03, 0.1, 0.2, 0.4];
/// A ratio of `--cliffs` is named by this, its variant and its pace.
pub const CLIFF: &str = "cliff ";
pub const PACES: [&str; 2] = ["bulk", "drip"];
const SECONDS: &str = "2";
/// Its whole period, with the lost node and the reload, which a timed run may not reach.
const MIXED: &str = "--workload mixed --sweeps 10";
/// In each round. What reading the metrics costs is less than one run's noise.
const METRICS_PAIRS: usize = 5;

/// 1, 2, 4 and so on, up to the cores at hand, but at most 16.
pub fn shard_counts() -> impl Iterator<Item = usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (0..5).map(|power| 1 << power).filter(move |&shards| shards <= cores.max(2))
}

pub struct Bench {
    programs: PathBuf,
    pub samples: Samples,
    /// The machine, the compiler and the commit.
    about: String,
    /// A line for each run of `allotter bench`: what it printed, with `about` and its arguments.
    pub runs: String,
}

impl Bench {
    pub fn new(programs: PathBuf, about: String) -> Self {
        Self { programs, about, samples: Samples::default(), runs: String::new() }
    }

    pub fn round(&mut self) -> anyhow::Result<()> {
        let floor = self.output_of("floor", "1 local")?;
        self.samples.push("floor", floor.trim().parse()?);
        let churn = self.rate("churn 1", "--shards 1")?;
        for shards in shard_counts().skip(1) {
            self.rate(&format!("churn {shards}"), &format!("--shards {shards}"))?;
            self.rate(
                &format!("one-mutex {shards}"),
                &format!("--shards {shards} --scheduler one-mutex"),
            )?;
        }
        for shards in shard_counts() {
            let run = self.run(&format!("{MIXED} --shards {shards} --no-audit"))?;
            self.samples.push(format!("mixed {shards}"), figure(&run["allocations_per_second"])?);
        }
        for workload in WORKLOADS {
            let run = self.timed(&format!("--workload {workload} --no-audit"))?;
            self.samples.push(format!("{workload} 1"), figure(&run["allocations_per_second"])?);
            if let (Some(bytes), "huge") = (run["peak_rss_bytes"].as_f64(), workload) {
                self.samples.push("bytes a container", bytes / figure(&run["live_containers"])?);
            }
        }
        self.rate("uncached one-leaf", "--workload one-leaf --scheduler uncached")?;
        for nodes in NODES {
            self.rate(&format!("churn on {nodes} nodes"), &format!("--nodes {nodes} --no-audit"))?;
        }
        self.cliffs()?;
        for _ in 0..METRICS_PAIRS {
            self.rate("churn 1, metrics read", "--no-audit --read-metrics")?;
            self.rate("churn 1, metrics unread", "--no-audit")?;
        }
        LOADS.into_iter().try_for_each(|load| self.latency(load, churn))?;
        for waiting in [Waiting::Spin, Waiting::Park] {
            let trips = round_trip::measure(waiting);
            self.samples.push(
                format!("round trip {waiting:?} p50"),
                trips.quantile(0.5).as_secs_f64() * 1e6,
            );
            self.samples.push(
                format!("round trip {waiting:?} p99"),
                trips.quantile(0.99).as_secs_f64() * 1e6,
            );
        }
        Ok(())
    }

    /// The figures that hardly vary, and the audit of the workloads that the rounds run without.
    pub fn once(&mut self) -> anyhow::Result<()> {
        for workload in ["churn", "skew"] {
            let run = self.run(&format!("--workload {workload} --shards 2 --sweeps 40"))?;
            self.samples.push(format!("share_error {workload}"), figure(&run["share_error"])?);
        }
        // For its digest, which `--baseline` compares.
        self.run("--workload churn --shards 1 --sweeps 40")?;
        WORKLOADS
            .iter()
            .try_for_each(|it| self.run(&format!("--workload {it} --sweeps 1")).map(drop))?;
        let mixed = self.run(&format!("{MIXED} --shards 2"))?;
        for hurdle in ["limit_refusals", "locality_waits", "preemptions"] {
            ensure!(figure(&mixed[hurdle])? > 0.0, "mixed had no {hurdle}");
        }
        crate::idle::cpu_part()?.inspect(|&part| self.samples.push("idle CPU", 100.0 * part));
        Ok(())
    }

    fn cliffs(&mut self) -> anyhow::Result<()> {
        let run: Value = serde_json::from_str(
            &self.output_of("allotter", "bench --json --cliffs --seconds 1")?,
        )?;
        for row in run["cliffs"].as_array().context("the cliffs have no rows")? {
            let variant = row["variant"].as_str().context("a row has no name")?;
            for pace in PACES {
                self.samples.push(format!("{CLIFF}{variant} {pace}"), figure(&row[pace]["ratio"])?);
            }
        }
        Ok(())
    }

    /// A rate that the runtime cannot keep up with has an infinite latency.
    fn latency(&mut self, load: f64, churn: f64) -> anyhow::Result<()> {
        let arguments =
            format!("--workload latency --no-audit --spin 0 --rate {:.0}", load * churn);
        let run = match self.timed(&arguments) {
            Err(error) if error.to_string().contains("lower --rate") => None,
            run => Some(run?),
        };
        for quantile in ["p50", "p99"] {
            let nanos = run.as_ref().map(|run| figure(&run["latency_ns"][quantile])).transpose()?;
            let micros = nanos.map_or(f64::INFINITY, |nanos| nanos / 1e3);
            self.samples.push(format!("latency {load} {quantile}"), micros);
        }
        Ok(())
    }

    fn rate(&mut self, name: &str, arguments: &str) -> anyhow::Result<f64> {
        let rate = figure(&self.timed(arguments)?["allocations_per_second"])?;
        self.samples.push(name, rate);
        Ok(rate)
    }

    fn timed(&mut self, arguments: &str) -> anyhow::Result<Value> {
        self.run(&format!("--seconds {SECONDS} {arguments}"))
    }

    /// A violation fails the run, and so the measurement.
    fn run(&mut self, arguments: &str) -> anyhow::Result<Value> {
        let line = self.output_of("allotter", &format!("bench --json {arguments}"))?;
        let mut run: Value = serde_json::from_str(&line)?;
        run["about"] = self.about.as_str().into();
        run["arguments"] = arguments.into();
        self.runs.push_str(&format!("{run}\n"));
        Ok(run)
    }

    fn output_of(&self, program: &str, arguments: &str) -> anyhow::Result<String> {
        let mut command = Command::new(self.programs.join(program));
        let output = command.args(arguments.split(' ')).output();
        let output = output.with_context(|| format!("cannot run {program}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} {arguments} failed: {complaint}");
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn figure(value: &Value) -> anyhow::Result<f64> {
    value.as_f64().context("a run lacks a figure")
}
