//! A trace, and the configurations and clusters that it is to be replayed under.

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::answer::Answer;
use super::configs::NamedConfig;
use super::short_names;
use crate::cluster::Cluster;
use crate::input::{Format, Trace};
use crate::output::{OutputFile, units};
use crate::replay::{self, Job, Replay, Scenario};

const DISCLAIMER: &str = "This is Allotter's schedule under these rules, and not YARN's own. \
    docs/yarn.md has the table of differences.";

pub(in crate::cli) struct Question {
    pub(super) trace_name: String,
    pub(super) trace: Trace,
    pub(super) configs: Vec<NamedConfig>,
    pub(super) clusters: Vec<Cluster>,
    pub(super) page: Option<OutputFile>,
}

impl Question {
    pub(in crate::cli) fn runs(&self) -> usize {
        self.configs.len() * self.clusters.len()
    }

    /// Each configuration on each cluster, in parallel.
    pub(in crate::cli) fn replay(self) -> anyhow::Result<Answer> {
        let containers: u64 = self.trace.jobs.iter().map(Job::containers).sum();
        // It draws on standard error, and only if that is a terminal.
        let bar = ProgressBar::new(containers * self.runs() as u64).with_style(
            ProgressStyle::with_template(
                "{wide_bar} {human_pos} of {human_len} containers, {eta} left",
            )?,
        );
        let replays = self.scenarios().into_par_iter().map(|(scenario, config)| {
            let replay = replay::run(&self.trace, &scenario, |done| bar.inc(done));
            let mut replay =
                replay.with_context(|| format!("the replay with {}", scenario.name))?;
            let assumed = [DISCLAIMER.into()].into_iter().chain(config.note.clone());
            let assumed =
                assumed.chain(self.trace.notes.clone()).chain(note_of_moves(&self.trace, &replay));
            replay.report.notes.splice(..0, assumed);
            Ok(replay)
        });
        let replays: anyhow::Result<Vec<Replay>> = replays.collect();
        bar.finish_and_clear();
        let title = format!("{}, {}", self.trace_name, self.trace.format);
        Ok(Answer { title, replays: replays?, trace: self.trace, page: self.page })
    }

    /// Each is named by what tells it from the others.
    fn scenarios(&self) -> Vec<(Scenario<'_>, &NamedConfig)> {
        let files: Vec<_> = self.clusters.iter().flat_map(|it| it.file.as_deref()).collect();
        let mut file_names = short_names(&files).into_iter();
        let mut scenarios = Vec::new();
        for cluster in &self.clusters {
            let file_name = cluster.file.as_ref().and_then(|_| file_names.next());
            let nodes = file_name.unwrap_or(units::counted(cluster.nodes.len() as u64, "node"));
            for config in &self.configs {
                let name = match (&config.name, self.configs.len(), self.clusters.len()) {
                    (Some(config), _, 1) => config.clone(),
                    (Some(config), 2.., _) => format!("{config} on {nodes}"),
                    _ => nodes.clone(),
                };
                scenarios.push((Scenario { name, config: config.config.clone(), cluster }, config));
            }
        }
        scenarios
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
