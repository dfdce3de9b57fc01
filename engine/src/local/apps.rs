//! What a shard keeps of each app, by its lane.

use super::ready::ReadyAsks;
use super::table::Table;
use crate::Resources;
use crate::roster::{App, Record};

pub(crate) type Apps = Table<LocalApp>;

pub(crate) struct LocalApp {
    pub(crate) record: Record<App>,
    /// Whether a key depends on how much it wants, and not only on whether it wants any.
    pub(crate) needs_exact_demand: bool,
    /// False once it is known to be active, with its master started.
    pub(crate) is_gated: bool,
    /// Whether its account counts it as wanting containers.
    pub(crate) is_counted: bool,
    /// How many of its asks want containers.
    pub(crate) wanting_asks: u32,
    pub(crate) ready: ReadyAsks,
    /// Its asks that are open, or have containers on this shard.
    pub(crate) asks: Vec<u32>,
    /// This shard's part of the record's tally of masters.
    pub(crate) masters: Resources,
}

impl LocalApp {
    pub(crate) fn new(record: Record<App>) -> Self {
        Self {
            record,
            needs_exact_demand: false,
            is_gated: true,
            is_counted: false,
            wanting_asks: 0,
            ready: ReadyAsks::default(),
            asks: Vec::new(),
            masters: Resources::ZERO,
        }
    }
}
