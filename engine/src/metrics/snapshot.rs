//! The figures of the whole engine.

use super::Latency;
use crate::Resources;
use crate::shared::{Shared, Tally, Totals};
use crate::sync::{AtomicU64, Relaxed};

/// An engine's figures.
///
/// They are exact once every shard has passed until it has no work. While shards are busy, each
/// figure is recent but they are not all from the same instant.
#[derive(Clone, Debug)]
pub struct Metrics {
    granted: u64,
    released: u64,
    live_containers: u64,
    pending_containers: u64,
    apps: u64,
    nodes: u64,
    backlogged_shards: u64,
    dead_shards: u64,
    used: Resources,
    total: Resources,
    latency: Latency,
}

impl Metrics {
    pub(crate) fn read(shared: &Shared) -> Self {
        let totals = || shared.links.iter().map(|link| &*link.totals);
        let sum =
            |figure: fn(&Totals) -> &AtomicU64| totals().map(|it| figure(it).load(Relaxed)).sum();
        let mut pending_containers = 0;
        shared.for_each_pending(|_, count| pending_containers += u64::from(count));
        let mut latency = Latency::default();
        shared.links.iter().for_each(|link| latency.merge(&link.latency.read()));
        Self {
            granted: sum(|it| &it.granted),
            released: sum(|it| &it.released),
            live_containers: sum(|it| &it.live),
            pending_containers,
            apps: shared.roster.peek(|roster| roster.apps.len() as u64),
            nodes: sum(|it| &it.nodes),
            backlogged_shards: sum(|it| &it.backlogged),
            dead_shards: shared.dead_shards().count_ones().into(),
            used: Tally::sum(totals().map(|it| &it.used)),
            total: shared.cluster_total(),
            latency,
        }
    }

    /// Containers granted since the start.
    pub fn granted(&self) -> u64 {
        self.granted
    }

    /// Containers released since the start, for any reason.
    pub fn released(&self) -> u64 {
        self.released
    }

    /// Containers that run, adopted ones included.
    pub fn live_containers(&self) -> u64 {
        self.live_containers
    }

    /// Containers that are asked for and not yet granted.
    pub fn pending_containers(&self) -> u64 {
        self.pending_containers
    }

    /// Apps that are submitted and not finished.
    pub fn apps(&self) -> u64 {
        self.apps
    }

    /// Nodes in the cluster, draining ones included.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    /// Shards that have stopped granting until their events are read.
    pub fn backlogged_shards(&self) -> u64 {
        self.backlogged_shards
    }

    /// Shards that have died, retired or not.
    pub fn dead_shards(&self) -> u64 {
        self.dead_shards
    }

    /// What the live containers hold.
    pub fn used(&self) -> &Resources {
        &self.used
    }

    /// The sum of the nodes' sizes.
    pub fn total(&self) -> &Resources {
        &self.total
    }

    /// For each container granted, the time from the increase that asked for it to its grant.
    pub fn latency(&self) -> &Latency {
        &self.latency
    }
}
