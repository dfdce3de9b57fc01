//! Saving all that a host must keep for a restart, and starting from it. It needs the feature `save`.

mod format;
mod restoring;
mod saving;

use std::collections::HashMap;

pub use restoring::restore;

use crate::config::ConfigError;
use crate::model::{AppId, AskId, ContainerId, Error, NodeId, Time};

/// Why a saved state was not restored. No engine has started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes are not those that were saved.
    #[error("the saved state is damaged: {0}")]
    Damaged(String),
    /// A later release has saved it, in this version of the format.
    #[error("the saved state has version {0}, and this release reads up to {max}", max = format::VERSION)]
    Newer(u32),
    /// The configuration is unusable.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The configuration must declare the saved resource types, which are these, first and in their order.
    #[error("the configuration must start with the resource types of the saved state: {}", .0.join(", "))]
    OtherTypes(Vec<String>),
    /// The configuration has no place for this node, app, ask or container.
    #[error("{0} of the saved state does not fit the configuration: {1}")]
    Misfit(String, Box<Error>),
    /// The system refused a thread.
    #[error("cannot start a shard's thread: {0}")]
    Thread(#[from] std::io::Error),
}

/// The new id of each thing that was saved. Old ids mean nothing to the new engine.
#[derive(Clone, Debug, Default)]
pub struct Restored {
    time: Time,
    apps: HashMap<AppId, AppId>,
    asks: HashMap<AskId, AskId>,
    nodes: HashMap<NodeId, NodeId>,
    containers: HashMap<ContainerId, ContainerId>,
}

impl Restored {
    /// The time of the save. Give the engine no earlier one: see [`Clock::starting_at`](crate::Clock::starting_at).
    pub fn time(&self) -> Time {
        self.time
    }

    /// By their old ids.
    pub fn apps(&self) -> &HashMap<AppId, AppId> {
        &self.apps
    }

    /// By their old ids.
    pub fn asks(&self) -> &HashMap<AskId, AskId> {
        &self.asks
    }

    /// By their old ids.
    pub fn nodes(&self) -> &HashMap<NodeId, NodeId> {
        &self.nodes
    }

    /// By their old ids. An opportunistic container that had not started is missing: it has gone back to its ask.
    pub fn containers(&self) -> &HashMap<ContainerId, ContainerId> {
        &self.containers
    }
}
