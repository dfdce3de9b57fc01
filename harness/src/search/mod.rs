//! `allotter search`: the least change of the nodes or the queues that meets some targets.

mod range;
mod report;
mod space;
mod target;

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Context, anyhow, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;

pub use self::range::Vary;
pub use self::report::{Report, Trial};
pub use self::space::{Load, Space};
pub use self::target::{Reading, Target};
use crate::input::Trace;
use crate::replay::{self, Detail, Replay, Scenario};

const MAX_CANDIDATES: usize = 10_000;
/// If all the replays together have no more containers than this, every candidate is tried.
const CHEAP_CONTAINERS: u64 = 3_000_000;

/// A trial whose figures are within so many times their bounds has nearly met them.
const NEAR_MISS: f64 = 1.5;

pub struct Search<'a> {
    pub trace: &'a Trace,
    pub space: &'a Space<'a>,
    pub targets: &'a [Target],
    pub is_exhaustive: bool,
    pub progress: &'a ProgressBar,
}

impl Search<'_> {
    pub fn run(&self) -> anyhow::Result<Report> {
        let candidates = self.space.candidates();

        let is_cheap = self.trace.containers() * candidates.len() as u64 <= CHEAP_CONTAINERS;
        let tries_all = self.is_exhaustive || is_cheap;
        let bisects = !tries_all && self.space.varied.iter().all(Vary::is_nodes);
        self.progress.set_length(candidates.len() as u64);

        let baseline = self.replay(&[])?.context("the replay with nothing changed")?;
        let trials = RefCell::new(BTreeMap::new());
        let try_all = |chosen: &[usize]| {
            let chosen: Vec<_> =
                chosen.iter().copied().filter(|it| !trials.borrow().contains_key(it)).collect();
            let run = |&at: &usize| Ok((at, self.trial(&candidates[at], &baseline)?));
            let done = chosen.par_iter().map(run).collect::<anyhow::Result<Vec<_>>>()?;
            let first_met = done.iter().find(|it| it.1.is_met).map(|it| it.0);
            trials.borrow_mut().extend(done);
            anyhow::Ok(first_met)
        };
        if bisects {
            // Two at a time, so that the answer does not depend on the machine.
            let mut open = 0..candidates.len();
            while !open.is_empty() {
                let mut chosen = vec![open.start + open.len() / 3, open.start + open.len() * 2 / 3];
                chosen.dedup();
                let end = try_all(&chosen)?.unwrap_or(open.end);
                open = chosen.iter().rfind(|&&it| it < end).map_or(open.start, |it| it + 1)..end;
            }
            // More nodes can do a little worse, so no count is passed over beside one that nearly meets the targets.
            let mut chosen = vec![0];
            while !chosen.is_empty() {
                try_all(&chosen)?;
                chosen = beside_near_misses(&trials.borrow());
            }
        } else {
            let all: Vec<_> = (0..candidates.len()).collect();
            for chosen in
                all.chunks(if tries_all { all.len() } else { rayon::current_num_threads() })
            {
                if try_all(chosen)?.is_some() {
                    break;
                }
            }
        }
        let trials: Vec<_> = trials.into_inner().into_values().collect();
        ensure!(
            trials.iter().any(|it| it.error.is_none()),
            "{}",
            trials[0].error.as_deref().unwrap_or_default()
        );
        let report = Report::new(self.space, self.targets, trials, candidates.len(), bisects);
        let holds = |it: &Target| {
            it.read(self.targets, &self.trace.jobs, &baseline, &baseline).is_ok_and(|it| it.is_met)
        };
        let is_met_today =
            !self.space.varied.iter().any(Vary::is_nodes) && self.targets.iter().all(holds);
        Ok(if is_met_today { report.with_no_need_of_change() } else { report })
    }

    /// The inner error is that of values which make no valid configuration.
    fn replay(&self, values: &[f64]) -> anyhow::Result<anyhow::Result<Replay>> {
        let (config, cluster) = match self.space.scenario(values) {
            Ok(scenario) => scenario,
            Err(error) => return Ok(Err(error)),
        };
        let replay = replay::run_with(
            self.trace,
            &Scenario { name: String::new(), config, cluster: &cluster },
            Detail::Exact,
            &|_| {},
        )?;
        for run in [&replay].into_iter().chain(replay.widest.as_deref()) {
            run.report
                .violations
                .examples()
                .first()
                .map_or(Ok(()), |it| Err(anyhow!("the auditor found a violation: {it}")))?;
        }
        Ok(Ok(replay))
    }

    fn trial(&self, values: &[f64], baseline: &Replay) -> anyhow::Result<Trial> {
        let replay = self.replay(values)?;
        self.progress.inc(1);
        let mut trial = Trial::of(self.space.varied, values);
        match replay {
            Err(error) => trial.error = Some(format!("{error:#}")),
            Ok(replay) => {
                let read = |it: &Target| {
                    it.read(self.targets, &self.trace.jobs, &replay, baseline)
                        .map_err(anyhow::Error::msg)
                };
                trial.targets = self.targets.iter().map(read).collect::<Result<_, _>>()?;
                trial.is_met = trial.targets.iter().all(|it| it.is_met);
                trial.jobs_unfinished =
                    replay.report.figures.jobs_submitted - replay.report.figures.jobs_finished;
                trial.failure = replay
                    .report
                    .refused
                    .iter()
                    .chain(&replay.report.stuck)
                    .next()
                    .map(ToString::to_string);
            }
        }
        Ok(trial)
    }
}

/// The middle of each gap before the first trial that meets the targets, if a trial at either end nearly does.
fn beside_near_misses(trials: &BTreeMap<usize, Trial>) -> Vec<usize> {
    let gaps = trials.iter().zip(trials.iter().skip(1)).take_while(|(low, _)| !low.1.is_met);
    let is_near = |it: &Trial| it.excess() < NEAR_MISS;
    gaps.filter(|(low, high)| high.0 - low.0 > 1 && (is_near(low.1) || is_near(high.1)))
        .map(|(low, high)| low.0.midpoint(*high.0))
        .collect()
}
