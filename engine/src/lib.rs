//! A sharded, lock-free cluster scheduling engine that follows Hadoop YARN's rules.
//!
//! Describe the queues in a [`Config`]. Add nodes, submit apps and ask for containers through a
//! [`Handle`], from any thread. The [`Shard`]s, which own the nodes, decide who gets what and
//! report it as [`Event`]s. There are two ways to run them:
//!
//! - [`start`] hands you the shards, and you call [`Shard::pass`] from your own threads with
//!   your own clock.
//! - [`Runtime::start`] runs each shard on a thread of its own.
//!
//! ```
//! use allotter::{AppSpec, AskSpec, Config, Event, NodeSpec, Resources, Time};
//!
//! let (handle, mut shards) = allotter::start(Config::new())?;
//! handle.add_node(&NodeSpec::new(Resources::new(4096, 4)))?;
//! let app = handle.submit(&AppSpec::new(), Time::ZERO)?;
//! handle.ask(app, &AskSpec::new(Resources::new(1024, 1)).count(9), Time::ZERO)?;
//!
//! shards[0].pass(Time::ZERO);
//! let granted = shards[0].events().filter(|event| matches!(event, Event::Granted(_)));
//! assert_eq!(granted.count(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs, missing_debug_implementations)]
#![cfg_attr(any(loom, allotter_hooks), allow(missing_docs, missing_debug_implementations))]

#[macro_use]
mod collections;
#[macro_use]
mod model;

mod accounting;
mod config;
mod core;
mod explain;
#[cfg(feature = "files")]
pub mod files;
mod handle;
mod histogram;
mod lockfree;
mod metrics;
#[cfg(feature = "monitor")]
mod monitor;
mod planners;
mod registry;
mod rules;
mod runtime;
mod shard;
mod shared;
#[cfg(feature = "save")]
mod state;
mod sync;
mod utilization;

pub use config::{
    Access, Acl, AppOrder, Backfill, Borrowing, Calculator, Capacity, Config, ConfigError,
    ConfigWarning, Fallback, HeartbeatScaling, Limit, LocalityDelay, Opportunistic, Placement,
    PlacementRule, Policy, Preemption, QueueConfig, QueueMapping, QueueOrder, Reservations,
    WithinQueueOrder,
};
pub use explain::{Reason, Shortfall};
pub use handle::{AppStatus, AskStatus, Handle, QueueStatus, Retired, start};
pub use histogram::{Latency, LatencyReader, LatencyRecorder};
pub use metrics::{
    AppCounts, GangMetrics, GpuQuotaMetrics, LabelMetrics, Metrics, NodeStatus,
    OpportunisticMetrics, QueueMetrics, QueueUserMetrics, UserMetrics, WaitMetrics,
};
pub use model::{
    AppId, AppSpec, AskId, AskSpec, Blacklist, Clock, Command, Constraint, Container, ContainerId,
    Error, Event, GangSpec, GpuSet, NodeId, NodeSpec, OnLoss, ParseSizeError, ReleaseReason,
    ResourceType, Resources, RunningContainer, ShardId, Time, Workers,
};
#[cfg(feature = "monitor")]
pub use monitor::Monitor;
pub use registry::RecentUsage;
pub use runtime::{Events, Runtime, RuntimeBuilder, StartError};
pub use shard::{Pass, Shard};
pub use shared::ContainerStatus;
#[cfg(feature = "save")]
pub use state::{RestoreError, Restored, restore};
#[cfg(feature = "protobuf")]
pub use utilization::ProtobufError;
pub use utilization::{
    ClusterUtilization, GpuMemory, GpuProcess, GpuReading, NodeReport, NodeUtilization, Utilization,
};

/// The protocols, for the models and the freeze tests. No shipped build has this module.
#[cfg(any(loom, allotter_hooks))]
pub mod internals {
    pub use crate::accounting::Quota;
    pub use crate::lockfree::*;
    pub use crate::runtime::{Outlet, Sleeper};
    pub use crate::shared::{Demand, OpportunisticBoard, OpportunisticRecorder, Pacing, Pause};
    #[cfg(not(loom))]
    pub use crate::sync::set_hook;
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
