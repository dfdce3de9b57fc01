//! Figures that any thread can read without stalling a shard.

mod census;
mod gangs;
mod nodes;
mod opportunistic;
#[cfg(feature = "prometheus")]
mod prometheus;
mod queues;
mod snapshot;
mod users;

pub(crate) use census::Census;
pub use gangs::GangMetrics;
pub use nodes::{LabelMetrics, NodeStatus, WaitMetrics};
pub use opportunistic::OpportunisticMetrics;
pub use queues::{GpuQuotaMetrics, QueueMetrics, QueueUserMetrics};
pub use snapshot::Metrics;
pub use users::{AppCounts, UserMetrics};
