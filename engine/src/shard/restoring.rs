//! What a restore does to a shard before any host has it.

use super::Shard;
use crate::model::{AskId, ContainerId, Error, Event, NodeId, ReleaseReason, RunningContainer};
use crate::shared::Terms;
use crate::sync::Arc;

impl Shard {
    /// Adopts one container on a node that has joined. The warning of one that `was_warned` is withdrawn.
    pub(crate) fn adopt(
        &mut self,
        running: &RunningContainer,
        node: NodeId,
        ask: (AskId, Option<Arc<Terms>>),
        was_warned: bool,
    ) -> Result<Option<ContainerId>, Error> {
        let node = self.core.nodes().find(node)?;
        self.core.begin_command();
        let id = self.core.adopt_running(running, node, ask, &mut self.opportunistic);
        self.run_allocator(|_, _| {});
        if let Some(index) =
            id.and_then(|it| self.core.containers().find(it)).filter(|_| was_warned)
        {
            let container = self.core.describe(index);
            self.core.outbox().push(Event::PreemptionWithdrawn(container));
        }
        Ok(id)
    }

    /// Keeps the room of a container that had been told to stop, and tells it again.
    pub(crate) fn adopt_stopping(
        &mut self,
        running: &RunningContainer,
        node: NodeId,
        ask: AskId,
        reason: ReleaseReason,
    ) -> Result<ContainerId, Error> {
        let node = self.core.nodes().find(node)?;
        self.core.begin_command();
        let id = self.core.order_stop_of_unadopted(
            running,
            node,
            (ask, reason),
            &mut self.opportunistic,
        );
        self.run_allocator(|_, _| {});
        Ok(id)
    }

    /// For events that were read, and that the host has yet to see.
    pub(crate) fn put_back(&mut self, events: Vec<Event>) {
        self.core.outbox().extend(events);
        // They are in the list of containers already.
        self.core.outbox().take_unlisted(&mut Vec::new());
    }
}
