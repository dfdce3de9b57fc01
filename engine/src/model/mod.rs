//! The vocabulary: ids, amounts, times, what callers ask for, and what they get back.

#[macro_use]
mod figures;

mod conditions;
mod constraints;
mod error;
mod event;
mod gang;
mod gpus;
mod ids;
mod indices;
mod resources;
mod rounding;
mod size;
mod spec;
mod time;
mod topology;

pub(crate) use conditions::Constraints;
pub use constraints::Constraint;
pub(crate) use constraints::ConstraintSpec;
pub use error::Error;
pub(crate) use error::running_apps;
pub(crate) use event::NO_ASK;
pub use event::{Command, Container, Event, ReleaseReason};
pub use gang::{GangSpec, OnLoss};
pub(crate) use gang::{Member, least_of, total_of};
pub use gpus::GpuSet;
pub(crate) use gpus::{MAX_DEVICES, Spare, WHOLE, find_gpu};
pub use ids::{AppId, AskId, ContainerId, NodeId, ShardId};
pub(crate) use ids::{
    ByName, MAX_APPS, MAX_ASKS, MAX_CONTAINERS_PER_SHARD, MAX_NODES, MAX_PARTITIONS, MAX_PER_CALL,
    MAX_QUEUES, MAX_SHARDS, NameKey,
};
pub(crate) use indices::{
    AppIndex, AppSlot, AskSlot, ContainerIndex, NodeSlot, Partition, Partitions, QueueIndex,
    QueueSlot,
};
pub(crate) use resources::MAX_TYPES;
pub(crate) use resources::TypeSet;
pub use resources::{ParseSizeError, ResourceType, Resources};
pub(crate) use rounding::{ceil, floor};
pub(crate) use size::{PackedSize, Size};
pub use spec::{AppSpec, AskSpec, Blacklist, NodeSpec, RunningContainer, Workers};
pub use time::{Clock, Time};
pub(crate) use topology::{Level, Site, Traits};
