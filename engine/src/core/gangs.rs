//! What one shard holds for gangs, and the news that their planner has yet to take.
//!
//! A container of a `Part` is counted everywhere, but has no event until its attempt has won.

use std::collections::{BTreeMap, BTreeSet};

use super::indices::{AskIndex, NodeIndex, widen};
use crate::collections::Marks;
use crate::model::{AskId, Container, ContainerId, Partition, Partitions, Resources, Time};
use crate::shared::{Attempt, Gang};
use crate::sync::Arc;

/// This shard's part of an attempt.
pub(super) struct Part {
    pub(super) attempt: Arc<Attempt>,
    /// The closed asks that its containers belong to, one for each kind.
    pub(super) asks: Vec<AskIndex>,
    pub(super) containers: Vec<Container>,
    pub(super) has_events: bool,
}

#[derive(Default)]
pub(crate) struct News {
    /// Those whose state may have changed.
    pub(crate) changed: Vec<Arc<Gang>>,
    /// Those whose members of one kind have all ended normally here.
    pub(crate) ended: Vec<Arc<Gang>>,
    /// The plain asks that are owed room, for which preemption has found no victim.
    pub(crate) starved: Vec<AskId>,
}

#[derive(Default)]
pub(crate) struct Gangs {
    /// By partition, the nodes that have changed. Empty until the first gang comes.
    changed_nodes: Box<[Marks<NodeIndex>]>,
    pub(super) news: News,
    /// The asks of gangs that are open or have containers here.
    pub(super) asks: BTreeSet<AskIndex>,
    /// One that other shards have a say in, and for a moment another that they have not.
    pub(super) parts: Vec<Part>,
    /// The undecided attempt across shards, and when this shard gives it up.
    pub(super) awaited: Option<(Arc<Attempt>, Time)>,
    /// What each booked node counts as used for its booked gang. It may be nothing yet.
    pub(super) kept: BTreeMap<NodeIndex, Resources>,
    /// The containers that are to be preempted for a gang, and when.
    pub(super) warned: BTreeMap<ContainerId, Time>,
}

impl Gangs {
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        !self.changed_nodes.is_empty()
    }

    /// Also after a reload has added labels.
    pub(super) fn turn_on(&mut self, partitions: Partitions) {
        widen(&mut self.changed_nodes, partitions, |_| Marks::default());
    }

    /// Whether any gang is open or has members here.
    pub(crate) fn has_any(&self) -> bool {
        !self.asks.is_empty()
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.awaited.as_ref().map(|it| it.1)
    }

    #[inline]
    pub(crate) fn kept_on(&self, node: NodeIndex) -> Option<&Resources> {
        self.kept.get(&node)
    }

    #[inline]
    pub(super) fn note_node(&mut self, node: NodeIndex) {
        if self.is_on() {
            self.changed_nodes[node.partition()].mark(node);
        }
    }

    pub(crate) fn has_changed_nodes(&self) -> bool {
        self.changed_nodes.iter().any(|it| !it.is_empty())
    }

    pub(super) fn take_nodes(&mut self, nodes: &mut Vec<NodeIndex>) {
        for (partition, marks) in
            Partition::first(self.changed_nodes.len()).zip(&mut self.changed_nodes)
        {
            nodes.extend(marks.drain().map(|it| NodeIndex::at(partition, it.0)));
        }
    }
}
