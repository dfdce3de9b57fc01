//! What the auditor found.

use allotter::{AskId, ContainerId, NodeId};

use super::Counters;

/// One fault can repeat millions of times, so only the first few are kept.
const EXAMPLES_KEPT: usize = 10;

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("{node} was granted {held} {resource} and has {size}")]
    Overcommit { node: NodeId, resource: String, held: i128, size: i128 },
    #[error("{0} got a container while it was draining or not in the cluster")]
    NodeClosed(NodeId),
    #[error("{0} was reported drained or removed while it still ran containers")]
    NodeNotEmpty(NodeId),
    #[error("an event names {0}, which was never added or is gone")]
    UnknownNode(NodeId),
    #[error("queue {queue} was granted {held} {resource} and has a maximum of {maximum}")]
    AboveMaximum { queue: String, resource: String, held: i128, maximum: i128 },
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
}

/// How many violations there were, and the first few.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    count: u64,
    examples: Vec<Violation>,
}

impl Findings {
    #[cold]
    pub(super) fn note(&mut self, violation: Violation) {
        self.count += 1;
        if self.examples.len() < EXAMPLES_KEPT {
            self.examples.push(violation);
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn examples(&self) -> &[Violation] {
        &self.examples
    }
}

/// A report's `violations` is the count.
impl serde::Serialize for Findings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.count)
    }
}
