//! A trace, and the configurations and clusters that it is to be replayed under.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::answer::Answer;
use super::configs::NamedConfig;
use crate::cluster::Cluster;
use crate::input::{Format, Trace};
use crate::output::{OutputFile, units};
use crate::queue_file::QueueFile;
use crate::replay::{self, Detail, Replay, Scenario};

const DISCLAIMER: &str = "This is Allotter's schedule under these rules, and not YARN's own. docs/yarn.md has the table of differences.";

pub(in crate::cli) struct Question {
    pub(super) trace_name: String,
    pub(in crate::cli) trace: Trace,
    pub(in crate::cli) configs: Vec<NamedConfig>,
    pub(in crate::cli) runs: Vec<Run>,
    /// Of the files.
    pub(super) warnings: Vec<String>,
    pub(super) inputs: Vec<PathBuf>,
    pub(in crate::cli) page: Option<OutputFile>,
}

pub(in crate::cli) struct Run {
    pub(super) name: String,
    /// Among the question's.
    pub(super) config: usize,
    pub(in crate::cli) cluster: Arc<Cluster>,
}

impl Question {
    /// A file to write to, which is none of the inputs and not the page.
    pub(in crate::cli) fn output(&self, path: Option<&Path>) -> anyhow::Result<Option<OutputFile>> {
        let file = path
            .map(|it| OutputFile::new(it, self.inputs.iter().map(PathBuf::as_path)))
            .transpose()?;
        anyhow::ensure!(
            file.is_none() || file != self.page,
            "--report names the same file as another option"
        );
        Ok(file)
    }

    pub(in crate::cli) fn title(&self) -> String {
        format!("{}, {}", self.trace_name, self.trace.format)
    }

    pub(in crate::cli) fn assumptions(&self, config: &NamedConfig) -> Vec<String> {
        [DISCLAIMER.into()]
            .into_iter()
            .chain(config.note.clone())
            .chain(self.trace.notes.clone())
            .collect()
    }

    /// Each run, in parallel. The answer writes the jobs' rows to `jobs_out`.
    pub(in crate::cli) fn replay(self, jobs_out: Option<&Path>) -> anyhow::Result<Answer> {
        let jobs_out = self.output(jobs_out)?;

        // It draws on standard error, and only if that is a terminal.
        let style = ProgressStyle::with_template(
            "{wide_bar} {human_pos} of {human_len} containers, {eta} left",
        )?;
        let bar =
            ProgressBar::new(self.trace.containers() * self.runs.len() as u64).with_style(style);
        let detail = if self.page.is_some() { Detail::Nodes } else { Detail::Sampled };
        let replays = self.runs.par_iter().map(|run| {
            let named = &self.configs[run.config];
            let scenario = Scenario {
                name: run.name.clone(),
                config: named.config.clone(),
                cluster: &run.cluster,
            };
            let replay = replay::run_with(&self.trace, &scenario, detail, &|done| bar.inc(done));
            let mut replay = replay.with_context(|| format!("the replay with {}", run.name))?;
            let assumed =
                self.assumptions(named).into_iter().chain(note_of_moves(&self.trace, &replay));
            replay.report.notes.splice(..0, assumed);
            // Without a queue file, a setting is named by its kind alone.
            if let Some(file) = named.loaded.as_ref().and_then(|it| QueueFile::of(it).ok()) {
                file.locate(&mut replay.report);
            }
            Ok(replay)
        });
        let replays: anyhow::Result<Vec<Replay>> = replays.collect();
        bar.finish_and_clear();
        Ok(Answer { question: self, replays: replays?, jobs_out })
    }
}

/// Tells of the jobs that the rules put in another queue than they named.
fn note_of_moves(trace: &Trace, replay: &Replay) -> Option<String> {
    let moves = trace.jobs.iter().zip(&replay.outcomes).filter_map(|(job, outcome)| {
        let (named, placed) = (job.queue.as_deref()?, outcome.queue.as_deref()?);
        // To ask for `default` is to leave it to the rules, but a list of apps says where they ran.
        let is_open = named == "default" && trace.format != Format::Apps;
        let is_there =
            placed.strip_suffix(named).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        (!is_open && !is_there).then_some((named, placed))
    });
    let (named, placed) = moves.clone().next()?;
    Some(format!(
        "With {}, the placement rules move {} to another queue, the first from {named} to \
        {placed}. --keep-queues turns them off.",
        replay.report.name,
        units::counted(moves.count() as u64, "job"),
    ))
}
