//! `allotter compare`: what a change does to the same jobs, queue by queue and user by user.

mod answer;
mod tables;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::tables::{queues, users};
use crate::output::printable;
use crate::replay::{Job, Outcome, Percentiles, Replay};

/// A mean that moves by no more than this part of itself, or than this time, has not changed.
const NOTICEABLE_PART: f64 = 0.02;
const NOTICEABLE_MS: u64 = 1000;

/// One replay against the baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub baseline: String,
    pub name: String,
    /// In a sentence or two.
    pub answer: String,
    /// From the greatest gain to the greatest loss. A job counts for the queue that it had in the
    /// baseline, so the lists hold the same jobs even if queues were renamed or rules changed.
    pub queues: Vec<Change>,
    pub users: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub name: String,
    pub verdict: Verdict,
    pub jobs: u64,
    pub jobs_finished: BeforeAndAfter<u64>,
    /// These five are over the jobs that finished in both.
    pub wait_ms: Option<BeforeAndAfter<Percentiles>>,
    pub task_wait_ms: Option<BeforeAndAfter<Percentiles>>,
    pub completion_ms: Option<BeforeAndAfter<Percentiles>>,
    pub jobs_sooner: u64,
    pub jobs_later: u64,
    /// The same for the widest jobs, if the trace leaves their shapes open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub widest: Option<Box<Change>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BeforeAndAfter<T> {
    pub before: T,
    pub after: T,
}

/// By the number of jobs that finish and, if that is the same, by their mean completion time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Gains,
    Same,
    /// The narrowest jobs and the widest disagree.
    Unclear,
    Loses,
}

type Pair<'a> = (&'a Outcome, &'a Outcome);

impl Comparison {
    /// Both must be replays of `jobs`.
    pub fn new(jobs: &[Job], baseline: &Replay, other: &Replay) -> Self {
        let (mut queues, mut users) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (job, pair) in jobs.iter().zip(baseline.outcomes.iter().zip(&other.outcomes)) {
            if let Some(queue) = pair.0.queue.as_ref().or(pair.1.queue.as_ref()) {
                queues.entry(queue).or_default().push(pair);
            }
            users.entry(&job.user).or_default().push(pair);
        }
        let [queues, users] = [queues, users].map(|groups| {
            let mut changes: Vec<_> =
                groups.iter().map(|(name, it)| Change::new(name, it)).collect();
            changes.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(a.ratio().total_cmp(&b.ratio())));
            changes
        });
        let names = [baseline, other].map(|replay| replay.report.name.clone());
        let mut comparison = Self {
            baseline: names[0].clone(),
            name: names[1].clone(),
            answer: String::new(),
            queues,
            users,
        };
        if let Some((baseline, other)) = baseline.widest.as_ref().zip(other.widest.as_ref()) {
            let widest = Self::new(jobs, baseline, other);
            add_widest(&mut comparison.queues, widest.queues);
            add_widest(&mut comparison.users, widest.users);
        }
        let figures = &baseline.report.figures;
        comparison.answer = match baseline
            .report
            .refused
            .first()
            .filter(|_| figures.jobs_refused == figures.jobs_submitted)
        {
            Some(refusal) => {
                (comparison.queues, comparison.users) = Default::default();
                printable(&format!(
                    "{} refuses every job, so there is nothing to compare with: {}.",
                    names[0], refusal.explanation
                ))
            }
            None => printable(&answer::sentences(&comparison)),
        };
        comparison
    }

    pub fn heading(&self) -> String {
        printable(&format!("Who gains and who loses with {}, against {}", self.name, self.baseline))
    }
}

fn add_widest(changes: &mut [Change], widest: Vec<Change>) {
    let mut widest: BTreeMap<_, _> =
        widest.into_iter().map(|it| (it.name.clone(), Box::new(it))).collect();
    for change in &mut *changes {
        change.widest = widest.remove(&change.name);
        if change.widest.as_ref().is_some_and(|it| it.verdict != change.verdict) {
            change.verdict = Verdict::Unclear;
        }
    }
    changes.sort_by_key(|it| it.verdict);
}

impl Change {
    fn new(name: &str, pairs: &[Pair<'_>]) -> Self {
        let count = |test: fn(&&Pair<'_>) -> bool| pairs.iter().filter(test).count() as u64;
        let jobs_finished = BeforeAndAfter {
            before: count(|it| it.0.completion_ms.is_some()),
            after: count(|it| it.1.completion_ms.is_some()),
        };
        let finished =
            pairs.iter().filter(|it| it.0.completion_ms.and(it.1.completion_ms).is_some());
        let times = |time: fn(&Outcome) -> Option<u64>| {
            let (before, after) =
                finished.clone().filter_map(|it| time(it.0).zip(time(it.1))).unzip();
            Some(BeforeAndAfter {
                before: Percentiles::of(before)?,
                after: Percentiles::of(after)?,
            })
        };
        let completion_ms = times(|it| it.completion_ms);
        let (before, after) = completion_ms.map_or((0, 0), |it| (it.before.mean, it.after.mean));
        let margin = NOTICEABLE_MS.max((before as f64 * NOTICEABLE_PART) as u64);
        let verdict = match jobs_finished {
            it if it.after > it.before => Verdict::Gains,
            it if it.after < it.before => Verdict::Loses,
            _ if after + margin < before => Verdict::Gains,
            _ if after > before + margin => Verdict::Loses,
            _ => Verdict::Same,
        };
        Self {
            name: name.into(),
            verdict,
            jobs: pairs.len() as u64,
            jobs_finished,
            wait_ms: times(|it| it.wait_ms),
            task_wait_ms: times(|it| it.task_wait_ms),
            widest: None,
            completion_ms,
            jobs_sooner: finished
                .clone()
                .filter(|it| it.1.completion_ms < it.0.completion_ms)
                .count() as u64,
            jobs_later: finished.filter(|it| it.1.completion_ms > it.0.completion_ms).count()
                as u64,
        }
    }

    /// The mean completion time, as a multiple of the baseline's.
    fn ratio(&self) -> f64 {
        self.completion_ms
            .map_or(1.0, |it| it.after.mean.max(1) as f64 / it.before.mean.max(1) as f64)
    }
}
