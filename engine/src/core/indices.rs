//! The indices of one shard's own tables.

use std::ops::{Index, IndexMut};

use crate::collections::{Dense, bits};
use crate::model::{AppIndex, Partition, Partitions, QueueIndex};

const NODE_BITS: u32 = 24;

indices! {
    /// An ask that is open, or has containers on this shard.
    AskIndex;
    /// Room that is held on a node.
    HoldIndex;
    /// One limit of one queue.
    LimitIndex;
    /// A node: its partition, over its position among this shard's nodes there.
    NodeIndex & (1 << NODE_BITS) - 1;
}

impl NodeIndex {
    #[inline]
    pub(crate) fn at(partition: Partition, position: u32) -> Self {
        Self(u32::from(partition.0) << NODE_BITS | position)
    }

    #[inline]
    pub(crate) fn partition(self) -> Partition {
        Partition((self.0 >> NODE_BITS) as u8)
    }
}

/// A group of asks of one size, or of similar sizes. A set of classes is a `u64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Class(pub(crate) u8);

impl Class {
    #[inline]
    pub(crate) fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }

    #[inline]
    pub(crate) fn is_in(self, classes: u64) -> bool {
        classes & self.bit() != 0
    }

    #[inline]
    pub(crate) fn each_of(classes: u64) -> impl Iterator<Item = Self> + Clone {
        bits(classes).map(|at| Self(at as u8))
    }
}

/// Adds a value for each partition that has none yet.
pub(crate) fn widen<T>(
    values: &mut Box<[T]>,
    partitions: Partitions,
    make: impl Fn(Partition) -> T,
) {
    let old = std::mem::take(values).into_vec();
    let new = partitions.all().skip(old.len()).map(make);
    *values = old.into_iter().chain(new).collect();
}

/// How the indices of apps and queues change when a reload adds labels.
#[derive(Clone, Copy)]
pub(crate) struct Reindex {
    pub(crate) old: Partitions,
    pub(crate) new: Partitions,
}

impl Reindex {
    pub(crate) fn app(self, app: AppIndex) -> AppIndex {
        self.old.app_among(self.new, app)
    }

    pub(crate) fn queue(self, queue: QueueIndex) -> QueueIndex {
        self.old.queue_among(self.new, queue)
    }

    pub(crate) fn limit(self, limit: LimitIndex) -> LimitIndex {
        match limit {
            LimitIndex::NONE => limit,
            LimitIndex(at) => LimitIndex(2 * self.queue(QueueIndex(at / 2)).0 + at % 2),
        }
    }
}

/// A value for each node of any partition.
pub(crate) struct ByNode<T>(Box<[Dense<NodeIndex, T>]>);

impl<T: Default> ByNode<T> {
    pub(crate) fn new(partitions: Partitions) -> Self {
        Self(partitions.all().map(|_| Dense::default()).collect())
    }

    /// After a reload has added labels.
    pub(crate) fn widen(&mut self, partitions: Partitions) {
        widen(&mut self.0, partitions, |_| Dense::default());
    }

    /// For a node that has a new label.
    pub(crate) fn relocate(&mut self, from: NodeIndex, to: NodeIndex) {
        *self.0[to.partition()].at(to) = std::mem::take(&mut self[from]);
    }

    /// Gives a node that has joined its first value.
    pub(crate) fn reset(&mut self, node: NodeIndex) {
        *self.0[node.partition()].at(node) = T::default();
    }

    #[inline]
    pub(crate) fn prefetch(&self, node: NodeIndex) {
        self.0[node.partition()].prefetch(node);
    }

    /// With the values of nodes that are gone.
    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flat_map(Dense::entries).map(|(_, value)| value)
    }
}

impl<T> Index<NodeIndex> for ByNode<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, node: NodeIndex) -> &T {
        &self.0[node.partition()][node]
    }
}

impl<T> IndexMut<NodeIndex> for ByNode<T> {
    #[inline(always)]
    fn index_mut(&mut self, node: NodeIndex) -> &mut T {
        &mut self.0[node.partition()][node]
    }
}
