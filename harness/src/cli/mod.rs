//! The command line: one module for each subcommand.

mod bench;
mod borrow;
mod check;
pub mod cluster;
mod compare;
mod convert;
mod monitor;
mod pack;
mod replay;
mod search;
mod stress;
mod what_if;

pub use replay::replay_as_json;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::audit::Findings;
use crate::output::{self, units};

/// Benchmarks the Allotter scheduling engine and replays traces through it
#[derive(Debug, Parser)]
#[command(name = "allotter", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Measure the engine on a synthetic workload
    Bench(bench::Arguments),
    /// Show what each queue of a configuration gets, and what is wrong in its files
    Check(check::Arguments),
    /// Simulate a cluster running a trace of jobs, and report on each queue and user
    Replay(replay::Arguments),
    /// Replay one trace under several configurations or clusters, and show who gains and who loses
    Compare(compare::Arguments),
    /// Find the least change of the nodes or the queues that meets a target
    Search(search::Arguments),
    /// Write a configuration as capacity queues, as fair queues or in TOML
    Convert(convert::Arguments),
    /// Report this machine's CPU, memory and GPUs to an engine, and show what it holds
    Monitor(monitor::Arguments),
    /// Pack an openb pod list onto GPU nodes, and score the placement
    Pack(pack::Arguments),
    /// Simulate lending GPUs that are allocated but measured idle
    Borrow(borrow::Arguments),
    /// Check the engine's promises under random workloads and faults
    Stress(stress::Arguments),
}

impl Cli {
    pub fn run(self) -> ExitCode {
        let outcome = match self.command {
            Command::Bench(arguments) => arguments.run(),
            Command::Check(arguments) => arguments.run(),
            Command::Replay(arguments) => arguments.run(),
            Command::Compare(arguments) => arguments.run(),
            Command::Search(arguments) => arguments.run(),
            Command::Convert(arguments) => arguments.run(),
            Command::Monitor(arguments) => arguments.run(),
            Command::Pack(arguments) => arguments.run(),
            Command::Borrow(arguments) => arguments.run(),
            Command::Stress(arguments) => arguments.run(),
        };
        match outcome {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                output::tell(format_args!("error: {error:#}"));
                ExitCode::FAILURE
            }
        }
    }
}

/// A run in which the engine broke a promise prints its report, and then fails.
fn expect_no_violations(findings: &Findings) -> anyhow::Result<()> {
    for violation in findings.examples() {
        output::tell(format_args!("violation: {violation}"));
    }
    match findings.count() {
        0 => Ok(()),
        count => anyhow::bail!("the auditor found {}", units::counted(count, "violation")),
    }
}

fn warn(warning: String) {
    output::tell(format_args!("warning: {warning}"));
}
