//! The replays of one trace, and what is shown of them by both commands.

use super::Question;
use crate::cli::expect_no_violations;
use crate::compare::Comparison;
use crate::output::units;
use crate::output::{self, OutputFile, printable};
use crate::page;
use crate::replay::{Replay, Report, job_rows, tables};

/// For each run. The page and the JSON have them all.
const FAILURES_SHOWN: usize = 20;

pub(in crate::cli) struct Answer {
    pub(in crate::cli) question: Question,
    pub(in crate::cli) replays: Vec<Replay>,
    pub(super) jobs_out: Option<OutputFile>,
}

impl Answer {
    pub(in crate::cli) fn reports(&self) -> Vec<&Report> {
        self.replays.iter().map(|replay| &replay.report).collect()
    }

    /// Each once.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for note in self.replays.iter().flat_map(|it| &it.report.notes).map(|it| printable(it)) {
            notes.extend(Some(note).filter(|it| !notes.contains(it)));
        }
        notes
    }

    pub(in crate::cli) fn print_summary(&self) -> anyhow::Result<()> {
        output::print(format_args!(
            "{}\n{}",
            printable(&self.question.title()),
            self.notes().join("\n")
        ))?;
        output::print_tables([tables::summary(&self.reports())])
    }

    /// For each run, who or what kept its queues waiting.
    pub(in crate::cli) fn print_holders(&self) -> anyhow::Result<()> {
        for (report, table) in self
            .reports()
            .into_iter()
            .map(|it| (it, tables::holders(it)))
            .filter(|it| !it.1.is_empty())
        {
            output::print(format_args!(
                "\nWho held the room with {}\n\n{table}",
                printable(&report.name)
            ))?;
        }
        Ok(())
    }

    /// Lists the jobs that did not finish, and then does as [`write_files`](Self::write_files) does.
    pub(in crate::cli) fn conclude(
        self,
        comparisons: &[Comparison],
        is_json: bool,
    ) -> anyhow::Result<()> {
        let mut lines = Vec::new();
        for report in self.reports() {
            let failures = report.refused.iter().chain(&report.stuck).map(ToString::to_string);
            let others = (report.refused.len() + report.stuck.len()).saturating_sub(FAILURES_SHOWN);
            let others = (others > 0).then(|| format!("--json lists {others} more such reasons"));
            let shown = failures.take(FAILURES_SHOWN).chain(others);
            lines.extend(shown.map(|it| printable(&format!("With {}, {it}", report.name))));
        }
        match is_json {
            true => lines.iter().for_each(|line| output::tell(format_args!("warning: {line}"))),
            false if lines.is_empty() => {}
            false => output::print(format_args!("\n{}", lines.join("\n")))?,
        }
        self.write_files(comparisons)
    }

    /// Writes the page and the jobs' rows, and fails if there was a violation.
    pub(in crate::cli) fn write_files(&self, comparisons: &[Comparison]) -> anyhow::Result<()> {
        let jobs = &self.question.trace.jobs;
        if let Some(file) = &self.jobs_out {
            file.replace(&job_rows::csv(jobs, &self.replays)?)?;
        }
        if let Some(file) = &self.question.page {
            let (asked, answers) = self.in_words(comparisons);
            let background = self.question.background(asked, answers, self.notes())?;
            file.replace(
                &page::of_replays(background, jobs, &self.replays, comparisons).to_html()?,
            )?;
        }
        let mut all =
            self.reports().into_iter().flat_map(|it| [it].into_iter().chain(it.widest.as_deref()));
        all.try_for_each(|report| expect_no_violations(&report.violations))
    }

    /// The question, and the answers.
    fn in_words(&self, comparisons: &[Comparison]) -> (String, Vec<String>) {
        let jobs = format!(
            "the {} of {}",
            units::counted(self.question.trace.jobs.len() as u64, "job"),
            self.question.trace_name
        );
        let names: Vec<_> = self.reports().into_iter().map(|it| &*it.name).collect();
        match comparisons {
            [] => (
                format!("How do {jobs} fare with {}?", names.join(", or with ")),
                self.reports().into_iter().map(tables::sentence).collect(),
            ),
            all => (
                format!(
                    "Who gains and who loses if {jobs} run with {} in place of {}?",
                    names[1..].join(" or "),
                    names[0]
                ),
                all.iter().map(|it| it.answer.clone()).collect(),
            ),
        }
    }
}
