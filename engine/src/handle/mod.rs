//! The calls that any thread can make.

mod apps;
mod asks;
mod describe;
mod gangs;
mod history;
mod lists;
mod nodes;
mod queues;
mod retire;
mod status;
mod utilization;

use std::fmt;

pub use lists::AskStatus;
pub use queues::QueueStatus;
pub use retire::Retired;
pub use status::AppStatus;

use crate::config::{Config, ConfigError};
use crate::explain;
use crate::metrics::Metrics;
use crate::model::{Clock, ShardId, Time};
use crate::registry::Registry;
use crate::shard::Shard;
use crate::shared::{PauseRequest, Shared, signal};
use crate::sync::Arc;

/// Gives commands to an engine. Clone it for as many threads as you like.
///
/// Every call is lock-free. Calls on apps and asks take effect before they return, and a pass
/// that starts afterwards sees them. Calls on nodes and containers go to the inbox of the shard
/// that owns them, take effect in its next pass, and are answered by an [`Event`](crate::Event).
#[derive(Clone)]
pub struct Handle {
    pub(crate) shared: Arc<Shared>,
    /// That of a runtime, by which the metrics tell how long work has waited while the shards sleep.
    pub(crate) clock: Option<Clock>,
}

impl Handle {
    /// The ids of the engine's shards, dead or alive.
    pub fn shards(&self) -> impl Iterator<Item = ShardId> + use<> {
        self.shared.shard_ids()
    }

    /// Replaces the configuration, whole or not at all. It may add labels, and resource types after those
    /// that there are. The shards, the kind of queues, the placement and the capacities of inboxes and
    /// events are fixed.
    ///
    /// A lower limit kills nothing, and a higher one lets in what waits. A fair queue that is
    /// removed keeps its apps, with default settings, until it is empty. A capacity queue that
    /// has apps cannot be removed. Each shard applies the new settings from its next pass.
    pub fn reload(&self, config: Config) -> Result<(), ConfigError> {
        config.check()?;
        let config = Arc::new(config);
        self.shared.update_registry(&config, |it, shared, config| {
            it.reload(config, |it| shared.size_of(it))
        })
    }

    /// Whether [`reload`](Self::reload) would take the configuration now. It changes nothing.
    pub fn check_reload(&self, config: &Config) -> Result<(), ConfigError> {
        config.check()?;
        Registry::clone(&self.shared.registry.load()).reload(config, |it| self.shared.size_of(it))
    }

    /// Reads the engine's figures. It stalls no writer, and takes time in the number of asks,
    /// apps, queues and nodes.
    pub fn metrics(&self) -> Metrics {
        self.brief_metrics().with_nodes_and_reasons(&self.shared, explain::by_reason(&self.shared))
    }

    /// As [`metrics`](Self::metrics), with `by_node`, `by_label` and `by_reason` empty. Those take most of the time, so
    /// this suits a caller that looks often.
    pub fn brief_metrics(&self) -> Metrics {
        Metrics::read(&self.shared, self.clock.map_or(Time::ZERO, |it| it.now()))
    }

    /// From their next passes on, the shards carry out calls, but grant, reserve and preempt nothing.
    /// [`Runtime::pause`](crate::Runtime::pause) also waits for that.
    pub fn pause(&self) {
        self.request_pause(true);
    }

    /// Ends a [pause](Self::pause).
    pub fn resume(&self) {
        self.request_pause(false);
    }

    /// Gives each shard's request.
    pub(crate) fn request_pause(&self, is_paused: bool) -> Vec<PauseRequest> {
        let requests = self.shared.links.iter().map(|link| link.pause.request(is_paused)).collect();
        self.shared.ring(self.shared.all_shards(), signal::PAUSE);
        requests
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("shards", &self.shared.links.len()).finish_non_exhaustive()
    }
}

/// Builds an engine whose shards the host drives, and returns them in the order of their ids.
///
/// It starts no thread. Keep every shard: one that is dropped is dead.
pub fn start(config: Config) -> Result<(Handle, Vec<Shard>), ConfigError> {
    let shared = Arc::new(Shared::new(&config)?);
    let shards = shared.shard_ids().map(|id| Shard::new(id, shared.clone())).collect();
    Ok((Handle { shared, clock: None }, shards))
}
