//! `allotter compare`.

use std::path::PathBuf;

use anyhow::ensure;
use serde::Serialize;

use super::what_if::WhatIfArgs;
use crate::compare::{self, Comparison};
use crate::output;
use crate::replay::Report;

#[derive(Debug, clap::Args)]
#[command(after_help = "Each --config runs on each --nodes. The first of both is the baseline.")]
pub(super) struct Arguments {
    /// A queue file or a Hadoop conf folder. Give it once for each that is to be compared
    #[arg(long, value_name = "CONFIG")]
    config: Vec<PathBuf>,

    #[command(flatten)]
    what_if: WhatIfArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    runs: Vec<&'a Report>,
    comparisons: &'a [Comparison],
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let question = self.what_if.inputs.prepare(&self.config, &mut super::warn)?;
        ensure!(
            question.runs.len() > 1,
            "nothing to compare: give --config or --nodes more than once"
        );
        let answer = question.replay(self.what_if.jobs_out.as_deref())?;
        let (jobs, baseline) = (&answer.question.trace.jobs, &answer.replays[0]);
        let comparisons: Vec<_> =
            answer.replays[1..].iter().map(|it| Comparison::new(jobs, baseline, it)).collect();

        if self.what_if.inputs.json {
            output::print_json(&Json { runs: answer.reports(), comparisons: &comparisons })?;
        } else {
            answer.print_summary()?;
            answer.print_holders()?;
            for comparison in &comparisons {
                output::print(format_args!("\n{}\n{}", comparison.heading(), comparison.answer))?;
                output::print_tables([compare::queues(comparison), compare::users(comparison)])?;
            }
        }
        answer.conclude(&comparisons, self.what_if.inputs.json)
    }
}
