//! `allotter replay`.

use std::borrow::Cow;
use std::path::PathBuf;

use clap::{Args, FromArgMatches};

use super::what_if::{Answer, WhatIfArgs};
use crate::output;
use crate::replay::{job_rows, tables};

#[derive(Debug, clap::Args)]
#[command(after_help = "Give --nodes more than once to replay on several clusters in parallel.")]
pub(super) struct Arguments {
    /// A queue file or a Hadoop conf folder [default: equal drf queues, made as jobs name them]
    #[arg(long, value_name = "CONFIG")]
    config: Option<PathBuf>,

    #[command(flatten)]
    what_if: WhatIfArgs,
}

/// Replays one cluster with the arguments of `allotter replay`, and prints nothing. The JSON has the `summary`,
/// a row for each of the `jobs`, and the `warnings`.
pub fn replay_as_json(arguments: Vec<String>) -> anyhow::Result<String> {
    let command = Arguments::augment_args(clap::Command::new("replay").no_binary_name(true));
    let (arguments, mut warnings) =
        (Arguments::from_arg_matches(&command.try_get_matches_from(arguments)?)?, Vec::new());
    let answer = arguments.answer(&mut |it| warnings.push(it))?;
    let [replay] = &answer.replays[..] else {
        anyhow::bail!("give one count of nodes, or one file")
    };
    answer.write_files(&[])?;
    let mut summary = serde_json::to_value(&replay.report)?;
    summary["format_version"] = output::FORMAT_VERSION.into();
    let jobs: Vec<_> = job_rows::rows(&answer.question.trace.jobs, replay, Cow::Borrowed).collect();
    Ok(serde_json::json!({"summary": summary, "jobs": jobs, "warnings": warnings}).to_string())
}

impl Arguments {
    fn answer(&self, warn: &mut dyn FnMut(String)) -> anyhow::Result<Answer> {
        self.what_if
            .inputs
            .prepare(self.config.as_slice(), warn)?
            .replay(self.what_if.jobs_out.as_deref())
    }

    pub(super) fn run(self) -> anyhow::Result<()> {
        let answer = self.answer(&mut super::warn)?;
        if self.what_if.inputs.json {
            answer.reports().into_iter().try_for_each(output::print_json)?;
        } else {
            answer.print_summary()?;
            for report in answer.reports() {
                if answer.replays.len() > 1 {
                    output::print(format_args!("\n{}:", output::printable(&report.name)))?;
                }
                output::print_tables([tables::queues(report), tables::users(report)])?;
            }
            answer.print_holders()?;
        }
        answer.conclude(&[], self.what_if.inputs.json)
    }
}
