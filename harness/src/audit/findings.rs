//! What the auditor found.

use allotter::{AppId, AskId, ContainerId, NodeId};

use super::Counters;

/// One fault can repeat millions of times, so only the first few are kept.
const EXAMPLES_KEPT: usize = 10;

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("{node} was granted {held} {resource} and has {size}")]
    Overcommit { node: NodeId, resource: String, held: i128, size: i128 },
    #[error("{node} gave a container {cause}")]
    WrongDevices { node: NodeId, cause: &'static str },
    #[error("{container} is on {cause}")]
    Misplaced { container: ContainerId, cause: &'static str },
    #[error("the opportunistic containers on {node} have more of {resource} than is left")]
    TooManyOpportunistic { node: NodeId, resource: String },
    #[error("{0} was started twice, or is of a kind that nobody asked for")]
    ChangedUnasked(ContainerId),
    #[error("{0} got a container while it was draining or not in the cluster")]
    NodeClosed(NodeId),
    #[error("{0} was reported drained or removed while it still ran containers")]
    NodeNotEmpty(NodeId),
    #[error("an event names {0}, which was never added or is gone")]
    UnknownNode(NodeId),
    #[error("queue {queue} was granted {held} {resource} and has a maximum of {maximum}")]
    AboveMaximum { queue: String, resource: String, held: i128, maximum: i128 },
    #[error("user {user} got a container in queue {queue} while above their limit")]
    AboveUserLimit { queue: String, user: String },
    #[error("a master took the masters{} in queue {queue} past their limit", of_user(.user))]
    AboveMasterLimit { queue: String, user: Option<String> },
    #[error(
        "queue {queue} was granted {held} thousandths of {model} GPUs and has a quota of {quota}"
    )]
    AboveGpuQuota { queue: String, model: String, held: i128, quota: u64 },
    #[error("{0} has a size that nobody asked for")]
    ResizedUnasked(ContainerId),
    #[error("{0} was given a label that nobody asked for")]
    LabelledUnasked(NodeId),
    #[error("{0} expired with no lifetime")]
    ExpiredUnasked(AppId),
    #[error("{0} was granted twice")]
    GrantedTwice(ContainerId),
    #[error("{0} got more containers than it asked for")]
    Overgranted(AskId),
    #[error("{0} matches nothing that was asked for")]
    Unasked(ContainerId),
    #[error("{0} was released twice, or was never granted")]
    ReleasedTwice(ContainerId),
    #[error("{0} was released although no command ended it")]
    ReleasedUnasked(ContainerId),
    #[error("{0} was warned of preemption twice, or when it did not run")]
    WarnedInVain(ContainerId),
    #[error("{0} was preempted or spared with no warning in force")]
    NotWarned(ContainerId),
    #[error("{0} was told to end and was never reported released")]
    NeverReleased(ContainerId),
    #[error("{ask} has {missing} containers that were neither withdrawn nor reported granted")]
    GrantsLost { ask: AskId, missing: i64 },
    #[error("the engine counts {engine:?} and should count {expected:?}")]
    WrongCounters { engine: Box<Counters>, expected: Box<Counters> },
    #[error("the engine gives the {figure} as {engine:?} and should give {expected:?}")]
    WrongFigure { figure: String, engine: Vec<i128>, expected: Vec<i128> },
    #[error("{who} waits although {node} could take it. The engine says: {excuse}")]
    WaitsForNothing { who: String, node: NodeId, excuse: String },
    #[error("the gang of {gang} {cause}")]
    PartialGang { gang: AskId, cause: &'static str },
    #[error("the gang of {gang} waits for nothing. The engine says: {excuse}")]
    GangWaitsForNothing { gang: AskId, excuse: String },
    #[error("{who} was owed room and got none for {seconds} s")]
    Starved { who: String, seconds: u64 },
    #[error("{whose} container was preempted after {seconds} s of steady demand")]
    KillsGoOn { whose: String, seconds: u64 },
    #[error("the shards never come to rest: {0}")]
    Restless(&'static str),
    #[error("{displaced} MB are in other leaves than with one shard, and {allowed} may be")]
    Unfair { displaced: i128, allowed: i128 },
    #[error("the engine accepted {0}")]
    Accepted(&'static str),
    #[error("the release of {0} was refused although it runs")]
    RefusedInVain(ContainerId),
    #[error("shard {shard} was given {commands} more commands than its events answer")]
    Unanswered { shard: usize, commands: i64 },
    #[error("a panic: {0}")]
    Panicked(String),
}

fn of_user(user: &Option<String>) -> String {
    user.as_ref().map(|user| format!(" of user {user}")).unwrap_or_default()
}

/// How many violations there were, and the first few.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    count: u64,
    examples: Vec<Violation>,
    pub(super) event_digest: Option<u64>,
}

impl Findings {
    #[cold]
    pub(super) fn note(&mut self, violation: Violation) {
        self.count += 1;
        if self.examples.len() < EXAMPLES_KEPT {
            self.examples.push(violation);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.examples.extend_from_slice(&other.examples);
        self.examples.truncate(EXAMPLES_KEPT);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn examples(&self) -> &[Violation] {
        &self.examples
    }

    /// A hash of every event that the auditor saw, in order, if it
    /// [kept one](super::Auditor::with_digest). It does not depend on how ids are handed out.
    pub fn event_digest(&self) -> Option<u64> {
        self.event_digest
    }
}

/// A report's `violations` is the count.
impl serde::Serialize for Findings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.count)
    }
}
