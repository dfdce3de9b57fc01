//! What a search must reach: `root.etl:wait-p95<=300`, or `others:completion-mean<=+10%`.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde::Serialize;

use crate::input::typed_length;
use crate::queue_path::full_path;
use crate::replay::{Job, Outcome, Percentiles, Replay};

/// The time of a job that never finishes.
const NEVER: u64 = u64::MAX;
const STATISTICS: [&str; 6] = ["mean", "p50", "p90", "p95", "p99", "max"];

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// As it was typed.
    pub text: String,
    subject: Subject,
    is_wait: bool,
    /// In [`STATISTICS`].
    statistic: usize,
    bound: Bound,
    is_strict: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    /// With those beneath it.
    Queue(String),
    User(String),
    /// Each leaf that no other target covers.
    Others,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bound {
    Ms(u64),
    /// Above the figure with nothing changed.
    MoreMs(u64),
    Times(f64),
}

/// How one run stands against one target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading {
    /// The queue or the user. Of `others`, the one that does worst.
    pub name: String,
    /// `None` if it is the time of a job that never finishes.
    pub ms: Option<u64>,
    pub bound_ms: u64,
    pub is_met: bool,
}

impl Reading {
    /// By how many times it passes its bound.
    pub(super) fn excess(&self) -> f64 {
        let padded = |ms: Option<u64>| ms.unwrap_or(NEVER) as f64 + 1000.0;
        padded(self.ms) / padded(Some(self.bound_ms))
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write it in quotes, as 'root.etl:wait-p95<=300'";
        let (left, bound) = text.split_once('<').ok_or(FORM)?;
        let (subject, figure) = left.rsplit_once(':').unwrap_or(("root", left));
        let subject = match subject.trim() {
            "others" => Subject::Others,
            name if name.starts_with("user=") => Subject::User(name["user=".len()..].into()),
            name => Subject::Queue(full_path(name)),
        };
        let unknown = || {
            format!("{figure:?} is not wait- or completion- and one of {}", STATISTICS.join(", "))
        };
        let (time, statistic) = figure
            .trim()
            .split_once('-')
            .filter(|it| ["wait", "completion"].contains(&it.0))
            .ok_or_else(unknown)?;
        let statistic = STATISTICS.iter().position(|&it| it == statistic).ok_or_else(unknown)?;
        let (is_strict, bound) = (!bound.starts_with('='), bound.trim_start_matches('=').trim());
        let length =
            |text| typed_length(text).map_err(|cause| format!("the bound {bound:?} {cause}"));
        let bound = match (bound.strip_prefix('+'), bound.strip_suffix('%').map(str::parse::<f64>))
        {
            (_, Some(Ok(percent))) if bound.starts_with(['+', '-']) && percent.is_finite() => {
                Bound::Times(1.0 + percent / 100.0)
            }
            (_, Some(_)) => {
                return Err(format!("write the bound {bound:?} as a change, such as +10% or -50%"));
            }
            (Some(more), None) => Bound::MoreMs(length(more)?),
            (None, None) => Bound::Ms(length(bound)?),
        };
        Ok(Self {
            text: text.into(),
            subject,
            is_wait: time == "wait",
            statistic,
            bound,
            is_strict,
        })
    }
}

fn is_within(queue: &str, path: &str) -> bool {
    queue.strip_prefix(path).is_some_and(|it| it.is_empty() || it.starts_with('.'))
}

/// That of a job that was refused is the one that it named.
fn queue_of(job: &Job, outcome: &Outcome) -> String {
    outcome.queue.clone().unwrap_or_else(|| full_path(job.queue.as_deref().unwrap_or("default")))
}

impl Target {
    pub fn is_relative(&self) -> bool {
        !matches!(self.bound, Bound::Ms(_))
    }

    pub(super) fn figure_name(&self) -> String {
        format!(
            "the {} {}",
            STATISTICS[self.statistic],
            if self.is_wait { "wait" } else { "time to completion" }
        )
    }

    /// The worst reading, over the queues of `others` and over the narrowest and the widest jobs.
    pub(super) fn read(
        &self,
        all: &[Self],
        jobs: &[Job],
        replay: &Replay,
        baseline: &Replay,
    ) -> Result<Reading, String> {
        let queues: Vec<_> =
            jobs.iter().zip(&replay.outcomes).map(|(job, it)| queue_of(job, it)).collect();
        let has_jobs = |it: &&String| {
            !self.is_relative()
                || baseline
                    .outcomes
                    .iter()
                    .any(|job| job.completion_ms.is_some() && job.queue.as_ref() == Some(it))
        };
        let is_covered = |queue: &str| {
            all.iter()
                .any(|it| matches!(&it.subject, Subject::Queue(path) if is_within(queue, path)))
        };
        let mut groups = BTreeMap::<&str, Vec<usize>>::new();
        for (at, (job, queue)) in jobs.iter().zip(&queues).enumerate() {
            let name = match &self.subject {
                Subject::Queue(path) => Some(path).filter(|it| is_within(queue, it)),
                Subject::User(user) => Some(user).filter(|it| **it == job.user),
                Subject::Others => Some(queue).filter(|it| !is_covered(it)),
            };
            name.inspect(|name| groups.entry(name).or_default().push(at));
        }
        let widest = replay.widest.as_deref().zip(baseline.widest.as_deref());
        let runs = [(replay, baseline)].into_iter().chain(widest);
        let readings = runs.flat_map(|run| {
            groups.iter().filter_map(move |(name, members)| self.reading(name, members, run))
        });
        readings
            .max_by(|a, b| b.is_met.cmp(&a.is_met).then(a.excess().total_cmp(&b.excess())))
            .ok_or_else(|| {
                let known: Vec<_> = queues
                    .iter()
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .filter(has_jobs)
                    .take(10)
                    .map(String::as_str)
                    .collect();
                let known = if known.is_empty() { "no queue".into() } else { known.join(", ") };
                let jobs = if self.is_relative() { "jobs that finish today" } else { "jobs" };
                format!("no job counts for the target {:?}; there are {jobs} in {known}", self.text)
            })
    }

    /// A change is measured over the jobs that finish in the baseline, so it is `None` if there are none.
    fn reading(
        &self,
        name: &str,
        members: &[usize],
        (replay, baseline): (&Replay, &Replay),
    ) -> Option<Reading> {
        let finishes = |run: &Replay, at: usize| run.outcomes[at].completion_ms.is_some();
        let today: Vec<_> = members.iter().copied().filter(|&at| finishes(baseline, at)).collect();
        let bound_ms = match self.bound {
            Bound::Ms(ms) => ms,
            Bound::MoreMs(ms) => self.figure(&today, baseline)? + ms,
            Bound::Times(times) => (self.figure(&today, baseline)? as f64 * times).round() as u64,
        };
        // No percentile may hide a job that the change would leave unfinished.
        let ms = self
            .figure(if self.is_relative() { &today } else { members }, replay)
            .filter(|_| today.iter().all(|&at| finishes(replay, at)));
        let is_met = ms.is_some_and(|it| it < bound_ms || (it == bound_ms && !self.is_strict));
        Some(Reading { name: name.into(), ms, bound_ms, is_met })
    }

    fn figure(&self, members: &[usize], replay: &Replay) -> Option<u64> {
        let time = |it: &Outcome| {
            it.completion_ms.and_then(|end| if self.is_wait { it.task_wait_ms } else { Some(end) })
        };
        let it = Percentiles::of(
            members.iter().map(|&at| time(&replay.outcomes[at]).unwrap_or(NEVER)).collect(),
        )?;
        let mean = if it.max == NEVER { NEVER } else { it.mean };
        Some([mean, it.p50, it.p90, it.p95, it.p99, it.max][self.statistic])
            .filter(|&it| it != NEVER)
    }
}
