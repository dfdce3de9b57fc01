//! The jobs that were refused or can never finish, and why.

use std::collections::BTreeMap;
use std::fmt;

use allotter::Error;
use serde::Serialize;

use super::Cause;
use crate::output::units;

const NAMES_SHOWN: usize = 3;

/// The jobs that did not finish for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unfinished {
    pub reason: Cause,
    pub jobs: u64,
    pub names: Vec<String>,
    /// What the engine says of the first.
    pub explanation: String,
    /// The option that may help.
    #[serde(skip)]
    advice: Option<&'static str>,
}

/// Why one job did not finish.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) cause: Cause,
    explanation: String,
    advice: Option<&'static str>,
}

impl Failure {
    pub(super) fn stuck(cause: Cause, explanation: impl ToString) -> Self {
        let advice = match cause {
            Cause::LargerThanANode => Some("give larger nodes with --nodes or --node-size"),
            Cause::MastersFillTheCluster | Cause::GangTooLarge => Some("raise --nodes"),
            Cause::MastersAtTheirLimit => Some("raise --nodes or that limit"),
            _ => None,
        };
        Self { cause, explanation: explanation.to_string(), advice }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let advice = match error {
            Error::UnknownQueue(_) | Error::NotALeaf(_) => Some("--queues sends jobs elsewhere"),
            Error::AccessDenied { .. } | Error::NotPlaced { .. } => {
                Some("--groups gives users their groups, and --keep-queues skips ACLs and rules")
            }
            Error::AboveMaximum { .. } => {
                Some("the maximum allocation is in yarn-site.xml, which --site reads")
            }
            _ => None,
        };
        Self { cause: Cause::Refused, explanation: error.to_string(), advice }
    }
}

/// Groups refusals by their message, and other failures by their cause and their queue.
#[derive(Default)]
pub(super) struct Failures(BTreeMap<(Cause, String), Unfinished>);

impl Failures {
    pub(super) fn add(&mut self, job: &str, queue: &str, failure: Failure) {
        let Failure { cause, explanation, advice } = failure;
        let key = if cause == Cause::Refused { explanation.clone() } else { queue.into() };
        let blank = Unfinished { reason: cause, jobs: 0, names: Vec::new(), explanation, advice };
        let group = self.0.entry((cause, key)).or_insert(blank);
        group.jobs += 1;
        group.names.push(job.into());
    }

    /// The refused, and the others. The largest groups come first.
    pub(super) fn into_lists(self) -> (Vec<Unfinished>, Vec<Unfinished>) {
        let mut groups: Vec<_> = self.0.into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.jobs));
        groups.into_iter().partition(|group| group.reason == Cause::Refused)
    }
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = match (self.reason, self.jobs) {
            (Cause::Refused, 1) => "was refused",
            (Cause::Refused, _) => "were refused",
            _ => "can never finish",
        };
        let names = self.names[..self.names.len().min(NAMES_SHOWN)].join(", ");
        let more = if self.names.len() > NAMES_SHOWN { ", ..." } else { "" };
        let jobs = units::counted(self.jobs, "job");
        write!(f, "{jobs} {fate} ({names}{more}): {}", self.explanation)?;
        self.advice.map_or(Ok(()), |advice| write!(f, "; {advice}"))
    }
}
