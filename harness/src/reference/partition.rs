//! The nodes with one label. Their size, usage, demand and limits are apart from all the others'.

use std::ops::Deref;

use super::{AppKey, AskKey, QueueKey, Scheduler};

#[derive(Clone, Copy)]
pub(super) struct Partition<'a> {
    pub(super) scheduler: &'a Scheduler,
    pub(super) label: usize,
    /// Whether it is the turn of the asks that name no label.
    pub(super) is_for_borrowers: bool,
}

impl Deref for Partition<'_> {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        self.scheduler
    }
}

impl Scheduler {
    pub(super) fn partition(&self, label: usize) -> Partition<'_> {
        Partition { scheduler: self, label, is_for_borrowers: false }
    }

    /// The nodes with no label come first.
    pub(super) fn partitions(&self) -> impl Iterator<Item = Partition<'_>> {
        (0..=self.queues[0].rules.labels.len()).map(|label| self.partition(label))
    }

    pub(super) fn lent_partitions(&self) -> impl Iterator<Item = Partition<'_>> {
        self.lent.iter().map(|&label| Partition { is_for_borrowers: true, ..self.partition(label) })
    }

    /// Whether the app may ask for nodes with the label.
    pub fn may_use(&self, app: AppKey, label: usize) -> bool {
        !self.partition(label).is_barred(self.apps[app.0].queue)
    }
}

impl Partition<'_> {
    /// The sum of its nodes' sizes, draining ones included.
    pub(super) fn total(&self) -> Vec<u64> {
        let nodes = || self.nodes.iter().filter(|node| node.traits.label == self.label);
        (0..self.types).map(|kind| nodes().map(|node| node.size[kind]).sum()).collect()
    }

    pub(super) fn held(&self, app: AppKey, kind: usize) -> u64 {
        self.apps[app.0].used[self.label * self.types + kind]
    }

    pub(super) fn used(&self, queue: QueueKey, kind: usize) -> u64 {
        let queue = &self.queues[queue.0];
        let by_apps = queue.apps.iter().map(|&app| self.held(app, kind));
        by_apps.chain(queue.children.iter().map(|&child| self.used(child, kind))).sum()
    }

    /// Those that want a container here.
    pub(super) fn asks_of(&self, app: AppKey) -> impl Iterator<Item = AskKey> {
        let asks = self.apps[app.0].asks.iter().copied();
        let label = if self.is_for_borrowers { 0 } else { self.label };
        asks.filter(move |&ask| {
            self.pending(ask) > 0
                && self.asks[ask.0].needs.label == label
                && !(self.is_for_borrowers && self.asks[ask.0].grows.is_some())
        })
    }

    /// None on the nodes with no label, where a queue's own weight and maximum hold.
    pub(super) fn label_rules(&self, queue: QueueKey) -> Option<&LabelRules> {
        Some(&self.queues[queue.0].rules.labels[self.label.checked_sub(1)?])
    }

    /// A fair queue's, which is never below its minimum.
    pub(super) fn maximum(&self, queue: QueueKey, kind: usize) -> Option<u64> {
        match self.label_rules(queue) {
            // So its borrowers have no demand, and come last.
            Some(rules) if rules.is_barred && self.queues[queue.0].children.is_empty() => Some(0),
            Some(rules) => {
                Some(self.total()[kind] * rules.max_percent.filter(|_| !rules.is_barred)? / 100)
            }
            None => self.queues[queue.0].rules.maximum(kind),
        }
    }

    /// A fair queue's, in sixteenths of a thousandth.
    pub(super) fn weight(&self, queue: QueueKey) -> u64 {
        let own = &self.queues[queue.0];
        if let Some(rules) = self.label_rules(queue) {
            return 16 * if rules.is_barred { own.rules.weight } else { rules.weight };
        }
        let siblings = own
            .parent
            .iter()
            .flat_map(|it| &self.queues[it.0].children)
            .map(|it| &self.queues[it.0].rules);
        let most = siblings.filter(|it| it.weight > 0).map(|it| it.recent_usage).max().unwrap_or(0);
        (16 * own.rules.weight)
            >> (4 * own.rules.recent_usage).checked_div(most).unwrap_or(0).min(4)
    }

    pub(super) fn is_barred(&self, queue: QueueKey) -> bool {
        self.label_rules(queue).is_some_and(|rules| rules.is_barred)
    }
}

/// A queue's terms on the nodes with one label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelRules {
    /// In thousandths.
    pub weight: u64,
    /// As a percentage: of its parent's for a capacity queue, and else of the partition.
    pub max_percent: Option<u64>,
    /// If so its own apps may not ask for the label. A capacity queue then weighs nothing there, and a
    /// fair one has no terms of its own.
    pub is_barred: bool,
}
