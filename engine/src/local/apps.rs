//! What a shard keeps of each app, by the index of its id.

use super::ready::ReadyAsks;
use super::table::Table;
use crate::roster::{App, Record};
use crate::{AppId, Resources};

pub(crate) type Apps = Table<LocalApp>;

/// What a grant and a release touch comes first.
#[repr(C)]
pub(crate) struct LocalApp {
    /// Its containers on this shard.
    pub(crate) containers: Vec<u32>,
    /// The nearest queue above it that has a maximum, or `NONE`.
    pub(crate) first_limit: u32,
    /// Whether its usage here has changed since it was published.
    pub(crate) has_changed: bool,
    /// Whether a key depends on how much it wants, and not only on whether it wants any.
    pub(crate) needs_exact_demand: bool,
    pub(crate) ready: ReadyAsks,
    pub(crate) record: Record<App>,
    pub(crate) open_asks: Vec<u32>,
    /// This shard's part of the app's shared tally.
    pub(crate) published: Resources,
    /// The other shards' parts, as last read.
    pub(crate) elsewhere: Resources,
}

impl LocalApp {
    pub(crate) fn new(record: Record<App>, first_limit: u32, needs_exact_demand: bool) -> Self {
        Self {
            containers: Vec::new(),
            first_limit,
            has_changed: false,
            needs_exact_demand,
            ready: ReadyAsks::default(),
            record,
            open_asks: Vec::new(),
            published: Resources::ZERO,
            elsewhere: Resources::ZERO,
        }
    }
}

impl Apps {
    pub(crate) fn knows(&self, app: AppId) -> bool {
        self.get(app.slot()).is_some_and(|local| local.record.id == app)
    }
}
