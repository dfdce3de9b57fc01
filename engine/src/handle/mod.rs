//! The calls that any thread can make.

mod apps;
mod asks;
mod nodes;
mod retire;

use std::fmt;

pub use retire::Retired;

use crate::shared::Shared;
use crate::sync::Arc;
use crate::{Metrics, ShardId};

/// Gives commands to an engine. Clone it for as many threads as you like.
///
/// Every call is lock-free. Calls on apps and asks take effect before they return, and a pass
/// that starts afterwards sees them. Calls on nodes and containers go to the inbox of the shard
/// that owns them, take effect in its next pass, and are answered by an [`Event`](crate::Event).
#[derive(Clone)]
pub struct Handle {
    shared: Arc<Shared>,
}

impl Handle {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared }
    }

    /// The ids of the engine's shards, dead or alive.
    pub fn shards(&self) -> impl Iterator<Item = ShardId> + use<> {
        self.shared.shard_ids()
    }

    /// Reads the engine's figures. It stalls no writer, and takes time in the number of asks.
    pub fn metrics(&self) -> Metrics {
        Metrics::read(&self.shared)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("shards", &self.shared.links.len()).finish_non_exhaustive()
    }
}
