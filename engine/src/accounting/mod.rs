//! What each queue and app holds, in counters that all shards write without a lock.

mod apps;
mod counters;
mod in_flight;
mod partitions;
mod queues;
mod quota;
mod tally;

pub(crate) use apps::AppState;
pub(crate) use in_flight::{Flow, HoldCounts, InFlight};
pub(crate) use partitions::ByPartition;
pub(crate) use queues::{PartitionState, QueueState, Report};
pub use quota::Quota;
pub(crate) use tally::{SharedTally, Tally};
