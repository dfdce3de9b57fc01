//! What a shard keeps of each app, by the index of its id.

use super::ready::ReadyAsks;
use super::table::Table;
use crate::AppId;
use crate::roster::{App, Record};

pub(crate) type Apps = Table<LocalApp>;

pub(crate) struct LocalApp {
    pub(crate) record: Record<App>,
    /// The nearest queue above it that has a maximum, or `NONE`.
    pub(crate) first_limit: u32,
    /// Whether a key depends on how much it wants, and not only on whether it wants any.
    pub(crate) needs_exact_demand: bool,
    pub(crate) ready: ReadyAsks,
    /// Its asks that are open, or have containers on this shard.
    pub(crate) asks: Vec<u32>,
}

impl LocalApp {
    pub(crate) fn new(record: Record<App>, first_limit: u32, needs_exact_demand: bool) -> Self {
        Self {
            record,
            first_limit,
            needs_exact_demand,
            ready: ReadyAsks::default(),
            asks: Vec::new(),
        }
    }
}

impl Apps {
    pub(crate) fn knows(&self, app: AppId) -> bool {
        self.get(app.slot()).is_some_and(|local| local.record.id == app)
    }
}
