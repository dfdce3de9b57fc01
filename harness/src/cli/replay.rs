//! `allotter replay`.

use std::path::PathBuf;

use super::what_if::WhatIfArgs;
use crate::output;
use crate::replay::tables;

#[derive(Debug, clap::Args)]
#[command(after_help = "Give --nodes more than once to replay on several clusters in parallel.")]
pub(super) struct Arguments {
    /// A queue file or a Hadoop conf folder [default: equal drf queues, made as jobs name them]
    #[arg(long, value_name = "CONFIG")]
    config: Option<PathBuf>,

    #[command(flatten)]
    what_if: WhatIfArgs,
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let answer = self.what_if.prepare(self.config.as_slice())?.replay()?;
        if self.what_if.json {
            answer.reports().into_iter().try_for_each(output::print_json)?;
        } else {
            answer.print_summary()?;
            for report in answer.reports() {
                if answer.replays.len() > 1 {
                    output::print(format_args!("\n{}:", output::printable(&report.name)))?;
                }
                output::print_tables([tables::queues(report), tables::users(report)])?;
            }
        }
        answer.conclude(&[], self.what_if.json)
    }
}
