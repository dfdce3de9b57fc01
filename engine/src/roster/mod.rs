//! The roster: the queues and the apps, as one immutable value.
//!
//! A submission or a finish copies the roster, changes the copy and swaps it in. The maps share
//! their structure, so a copy costs O(log n), and a shard finds what changed between two
//! versions without looking at what did not. The code here is therefore plain sequential code.

mod apps;
mod queues;
mod record;

use imbl::OrdMap;

pub(crate) use apps::App;
pub(crate) use queues::{Queue, QueueKey, QueueState};
pub(crate) use record::Record;

use crate::sync::Arc;
use crate::{Config, ConfigError};

#[derive(Clone)]
pub(crate) struct Roster {
    pub(crate) config: Arc<Config>,
    pub(crate) queues: OrdMap<QueueKey, Record<Queue>>,
    paths: OrdMap<Arc<str>, QueueKey>,
    /// By the index of their ids.
    pub(crate) apps: OrdMap<u32, Record<App>>,
    queues_made: u64,
    apps_submitted: u64,
}

impl Roster {
    /// A roster without even a root, which is what a new shard has seen.
    pub(crate) fn blank(config: Arc<Config>) -> Self {
        Self {
            config,
            queues: OrdMap::new(),
            paths: OrdMap::new(),
            apps: OrdMap::new(),
            queues_made: 0,
            apps_submitted: 0,
        }
    }

    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        config.check()?;
        let mut roster = Self::blank(Arc::new(config.clone()));
        roster.declare_queues();
        Ok(roster)
    }
}
