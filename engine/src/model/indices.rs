//! The indices that threads share. Unlike an id, an index is used again once its thing is gone.

use std::ops::{Index, IndexMut};

indices! {
    /// The index in an app's id.
    AppSlot;
    /// The index in an ask's id.
    AskSlot;
    /// The index in a node's id.
    NodeSlot;
    /// The index in a container's id.
    ContainerIndex;
    /// A queue, or one user of a capacity leaf.
    QueueSlot;
    /// An app in one partition.
    AppIndex;
    /// A queue in one partition.
    QueueIndex;
}

impl QueueSlot {
    /// For the end of a range.
    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The nodes that have one label. Each partition has an order, usage and limits of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Partition(pub(crate) u8);

impl Partition {
    /// The nodes that have no label.
    pub(crate) const DEFAULT: Self = Self(0);

    /// The first `count` partitions.
    #[inline]
    pub(crate) fn first(count: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..count as u8).map(Self)
    }

    /// Its root queue.
    #[inline]
    pub(crate) fn root(self) -> QueueIndex {
        QueueIndex(self.0.into())
    }
}

impl<T> Index<Partition> for [T] {
    type Output = T;

    #[inline(always)]
    fn index(&self, partition: Partition) -> &T {
        &self[usize::from(partition.0)]
    }
}

impl<T> IndexMut<Partition> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, partition: Partition) -> &mut T {
        &mut self[usize::from(partition.0)]
    }
}

/// An engine's partitions, which take up the low bits of an app's or a queue's index.
#[derive(Clone, Copy)]
pub(crate) struct Partitions {
    count: usize,
    bits: u32,
}

impl Partitions {
    /// The indices that shards tell each other, since one may know of more labels than another.
    pub(crate) const WIDEST: Self = Self::new(super::MAX_PARTITIONS);

    pub(crate) const fn new(count: usize) -> Self {
        Self { count, bits: count.next_power_of_two().ilog2() }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.count
    }

    pub(crate) fn has(self, partition: Partition) -> bool {
        usize::from(partition.0) < self.count
    }

    /// The same partitions, with the indices that they have among `more`.
    pub(crate) fn spaced_as(self, more: Self) -> Self {
        Self { count: self.count, ..more }
    }

    #[inline]
    pub(crate) fn all(self) -> impl DoubleEndedIterator<Item = Partition> + Clone {
        Partition::first(self.count)
    }

    /// All of them, round from `first`.
    #[inline]
    pub(crate) fn starting_at(
        self,
        Partition(first): Partition,
    ) -> impl Iterator<Item = Partition> {
        let count = self.count as u8;
        (first..first + count).map(move |at| Partition(at.checked_sub(count).unwrap_or(at)))
    }

    #[inline]
    pub(crate) fn app(self, app: AppSlot, partition: Partition) -> AppIndex {
        AppIndex(app.0 << self.bits | u32::from(partition.0))
    }

    #[inline]
    pub(crate) fn queue(self, queue: QueueSlot, partition: Partition) -> QueueIndex {
        QueueIndex(queue.0 << self.bits | u32::from(partition.0))
    }

    /// The app in each partition.
    pub(crate) fn apps(self, app: AppSlot) -> impl Iterator<Item = AppIndex> {
        self.all().map(move |partition| self.app(app, partition))
    }

    /// The queue in each partition.
    pub(crate) fn queues(self, queue: QueueSlot) -> impl Iterator<Item = QueueIndex> {
        self.all().map(move |partition| self.queue(queue, partition))
    }

    #[inline]
    pub(crate) fn of_app(self, app: AppIndex) -> Partition {
        Partition((app.0 & ((1 << self.bits) - 1)) as u8)
    }

    #[inline]
    pub(crate) fn of_queue(self, queue: QueueIndex) -> Partition {
        self.of_app(AppIndex(queue.0))
    }

    #[inline]
    pub(crate) fn app_slot(self, app: AppIndex) -> AppSlot {
        AppSlot(app.0 >> self.bits)
    }

    pub(crate) fn queue_slot(self, queue: QueueIndex) -> QueueSlot {
        QueueSlot(queue.0 >> self.bits)
    }

    /// The index that the app has among other partitions.
    pub(crate) fn app_among(self, other: Self, app: AppIndex) -> AppIndex {
        other.app(self.app_slot(app), self.of_app(app))
    }

    /// As `app_among`. `NONE` stays as it is.
    pub(crate) fn queue_among(self, other: Self, queue: QueueIndex) -> QueueIndex {
        match queue {
            QueueIndex::NONE => queue,
            _ => other.queue(self.queue_slot(queue), self.of_queue(queue)),
        }
    }
}
