//! The part of a queue that the shards write.

use std::time::Duration;

use super::{InFlight, Quota, SharedTally, Tally};
use crate::collections::bits;
use crate::config::Config;
use crate::histogram::Timings;
use crate::lockfree::Growing;
use crate::model::{Partition, Resources, ShardId};
use crate::sync::{Arc, AtomicU64, Relaxed};

/// One shard's usage of one queue in one partition, which that shard alone writes.
pub(crate) type Report = SharedTally;

pub(crate) struct PartitionState {
    /// By shard.
    reports: Box<[Report]>,
    /// Its usage, counted only while it has a maximum or is a user's queue.
    pub(crate) quota: Arc<Quota>,
    /// What a fair leaf's masters hold.
    pub(crate) masters: Arc<Quota>,
    pub(crate) in_flight: InFlight,
    /// The containers that it has lost to preemption. Relaxed: it guards no other memory.
    pub(crate) preempted: AtomicU64,
    /// Their sizes times the seconds that they had run.
    pub(crate) seconds_lost: Tally,
}

pub(crate) struct QueueState {
    partitions: Growing<PartitionState>,
    shards: usize,
    pub(crate) timings: Timings,
}

impl PartitionState {
    fn new(shards: usize) -> Self {
        Self {
            reports: (0..shards).map(|_| Report::default()).collect(),
            quota: Arc::default(),
            masters: Arc::default(),
            in_flight: InFlight::default(),
            preempted: AtomicU64::new(0),
            seconds_lost: Tally::default(),
        }
    }

    pub(crate) fn report(&self, shard: ShardId) -> Report {
        self.reports[shard.index()].clone()
    }

    /// What the shards with a bit in `shards` have reported.
    pub(crate) fn reported_by(&self, shards: u64) -> Resources {
        Tally::sum(bits(shards).map(|shard| &*self.reports[shard]))
    }

    /// Counts a container of `size` that is preempted after it `ran` for so long.
    pub(crate) fn count_preempted(&self, size: &Resources, ran: Duration) {
        let seconds = |kind| (u128::from(size.get(kind)) * ran.as_millis() + 500) / 1000;
        let lost =
            Resources::from_fn(size.width(), |it| seconds(it).try_into().unwrap_or(u64::MAX));
        self.preempted.fetch_add(1, Relaxed);
        self.seconds_lost.contribute(&mut Resources::ZERO.clone(), &lost);
    }
}

impl QueueState {
    pub(crate) fn new(config: &Config) -> Self {
        let shards = config.shards;
        let partitions = Growing::new(config.partitions().len(), || PartitionState::new(shards));
        Self { partitions, shards, timings: Timings::new(shards) }
    }

    #[inline]
    pub(crate) fn of(&self, partition: Partition) -> &PartitionState {
        self.partitions.at(partition.0.into(), || PartitionState::new(self.shards))
    }

    /// What the shards have reported.
    pub(crate) fn usage(&self, partition: Partition) -> Resources {
        Tally::sum(self.of(partition).reports.iter().map(|it| &**it))
    }
}
