//! What a dead shard leaves behind.

use crate::roster::QueueState;
use crate::sync::Arc;
use crate::{Event, NodeId, Resources};

/// All that a shard had added to shared state, so that it can be taken out again.
pub(crate) struct Ledger {
    /// By the index of an app's id.
    pub(crate) published: Vec<(u32, Resources)>,
    pub(crate) held_under_limits: Vec<(Arc<QueueState>, Resources)>,
    pub(crate) nodes: Vec<NodeId>,
    /// The events that nobody read, and a refusal for each command that it never reached.
    pub(crate) events: Vec<Event>,
}
