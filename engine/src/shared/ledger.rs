//! What a dead shard leaves behind.

use super::Gang;
use crate::accounting::{AppState, Quota, Report, SharedTally};
use crate::model::{AppSlot, AskId, Event, NameKey, NodeId, Partition, QueueIndex, Resources};
use crate::sync::Arc;

/// A shard's part of a quota.
#[derive(Clone)]
pub(crate) struct Holding {
    pub(crate) quota: Arc<Quota>,
    /// By which waiters are told of room: its index in `Partitions::WIDEST`.
    pub(crate) queue: QueueIndex,
    pub(crate) amount: Resources,
}

/// All that a shard had added to shared state, so that it can be taken out again.
pub(crate) struct Ledger {
    pub(crate) published: Vec<(AppSlot, Partition, SharedTally, Resources)>,
    /// Its part of each app's tally of masters.
    pub(crate) masters: Vec<(Arc<AppState>, Resources)>,
    pub(crate) reports: Vec<Report>,
    pub(crate) holdings: Vec<Holding>,
    pub(crate) nodes: Vec<NodeId>,
    /// The asks that it had opened to promote or to grow its containers.
    pub(crate) updates: Vec<AskId>,
    /// Its part of the count under each key of the constraints.
    pub(crate) tags: Vec<(NameKey, u32)>,
    /// How many of each kind it had, of the minimum of each gang.
    pub(crate) members: Vec<(Arc<Gang>, usize, u32)>,
    /// The events that nobody read, and a refusal for each command that it never reached.
    pub(crate) events: Vec<Event>,
}
