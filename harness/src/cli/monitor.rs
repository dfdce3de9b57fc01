//! `allotter monitor`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use allotter::{Clock, Config, Monitor, NodeSpec, Utilization};
use anyhow::Context;
use clap::value_parser;

use crate::monitor::Report;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Arguments {
    /// How many samples to take
    #[arg(long, value_name = "N", default_value = "3", value_parser = value_parser!(u32).range(1..))]
    samples: u32,

    /// The pause between samples, in milliseconds
    #[arg(long, value_name = "MS", default_value = "500")]
    interval_ms: u64,

    /// NVIDIA's management library, if it is not where the driver installs it
    #[arg(long, value_name = "PATH")]
    nvml_lib: Option<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut monitor = self.nvml_lib.map_or_else(Monitor::new, Monitor::with_nvml_library);
        let (mut config, clock) = (Config::new(), Clock::new());
        let gpu = config.resource_type(Utilization::GPU);
        let size = monitor.size().with(gpu, monitor.gpu_count().into());
        let (handle, mut shards) = allotter::start(config)?;
        let node = handle.add_node(&NodeSpec::new(size)).context("cannot add this machine")?;
        shards[0].pass(clock.now());

        let mut told = HashSet::new();
        for taken in 0..self.samples {
            if taken > 0 {
                thread::sleep(Duration::from_millis(self.interval_ms));
            }
            handle.report_utilization(node, monitor.sample(&clock))?;
            for problem in monitor.problems().filter(|&it| told.insert(it.to_owned())) {
                output::tell(format_args!("warning: {problem}"));
            }
        }

        let held = handle.node_utilization(node, clock.now())?;
        let report = Report::new(self.samples, handle.metrics().total(), &held, monitor.problems())
            .context("the engine holds no report")?;
        if self.json { output::print_json(&report) } else { output::print(report) }
    }
}
