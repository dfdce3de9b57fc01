//! What a dead shard leaves behind.

use crate::roster::{AppState, QueueState};
use crate::sync::Arc;
use crate::{AppId, Event, NodeId, Resources};

/// All that a shard had added to shared state, so that it can be taken out again.
pub(crate) struct Ledger {
    pub(crate) published: Vec<(AppId, Arc<AppState>, Resources)>,
    pub(crate) held_under_limits: Vec<(Arc<QueueState>, Resources)>,
    pub(crate) nodes: Vec<NodeId>,
    /// The events that nobody read, and a refusal for each command that it never reached.
    pub(crate) events: Vec<Event>,
}
