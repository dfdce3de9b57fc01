//! Releasing containers. The host's releases are checked at once and settled in a batch, so that
//! their cache misses overlap.

use super::{AskIndex, BATCH, Core, NodeIndex};
use crate::core::Change;
use crate::core::indices::LimitIndex;
use crate::core::requests::PREFETCH_STEPS;
use crate::model::{
    Container, ContainerId, ContainerIndex, Error, Event, GpuSet, ReleaseReason, Resources,
};

impl Core {
    /// For a container that the host has released.
    #[inline(always)]
    pub(crate) fn release_soon(&mut self, id: ContainerId) -> Result<(), Error> {
        self.containers.prefetch_page(id.slot());
        if !self.containers.revoke(id) {
            return self.confirm_stop(id);
        }
        self.batches.releases.push(id);
        if self.batches.releases.len() == BATCH {
            self.settle_batch();
        }
        Ok(())
    }

    /// Comes before anything else that reads or changes the containers.
    #[inline]
    pub(crate) fn settle_releases(&mut self) {
        if !self.batches.releases.is_empty() {
            self.settle_batch();
        }
    }

    #[inline(never)]
    fn settle_batch(&mut self) {
        self.cx.vectors().run(
            #[inline(always)]
            |_| self.release_each(),
        );
    }

    #[inline(always)]
    fn release_each(&mut self) {
        let mut batch = std::mem::take(&mut self.batches.releases);
        self.prefetch_node_of(batch[0].slot());
        for id in &batch {
            self.prefetch_release(id.slot());
        }
        if self.cx.config().is_capacity() {
            self.prefetch_users(&batch);
        }
        if self.requests.has_closed_asks() {
            self.prefetch_turnover(&batch);
        }
        let mut last = self.containers.node_of(batch[0].slot());
        for &id in &batch {
            let node = self.containers.node_of(id.slot());
            if node != last {
                self.note_room(std::mem::replace(&mut last, node));
            }
            self.release(id, node, ReleaseReason::Requested, true);
        }
        self.note_room(last);
        batch.clear();
        self.batches.releases = batch;
    }

    /// An ask that has just released is also likely to be served next.
    #[inline(always)]
    fn prefetch_release(&self, container: ContainerIndex) {
        let app = self.requests.prefetch(self.containers.ask_of(container));
        self.order.prefetch_app(app);
        self.containers.prefetch_removal(container);
        self.limits.prefetch(self.order.prefetch_leaf_of(app));
    }

    /// A capacity leaf is one step further from its apps, and each of its users has a limit.
    #[inline(never)]
    fn prefetch_users(&self, batch: &[ContainerId]) {
        for ask in batch.iter().map(|id| self.containers.ask_of(id.slot())) {
            let user = self.order.home_of(self.requests.app_of(ask));
            self.cx.prefetch_queue(user);
            self.limits.prefetch_quota(user);
            self.order.prefetch_above(user);
        }
    }

    /// Where each task has an ask, a release removes one, and its app's next is likely to be served.
    #[inline(never)]
    fn prefetch_turnover(&self, batch: &[ContainerId]) {
        for step in 0..PREFETCH_STEPS {
            for ask in batch.iter().map(|id| self.containers.ask_of(id.slot())) {
                let next = self.order.first_ask_of(self.requests.app_of(ask), u64::MAX);
                let next = next.filter(|&it| it != AskIndex::NONE).unwrap_or(ask);
                self.requests.prefetch_turnover(ask, next, step);
                if step == 0 {
                    self.containers.prefetch_ask(next);
                }
            }
        }
    }

    #[inline(always)]
    fn prefetch_node_of(&self, container: ContainerIndex) {
        let node = self.containers.node_of(container);
        self.nodes.pool(node.partition()).prefetch(node);
        self.containers.prefetch_node(node);
    }

    /// Releases containers that the host did not, and offers their room.
    pub(in crate::core) fn evict_all(
        &mut self,
        containers: &[ContainerIndex],
        reason: ReleaseReason,
    ) {
        for &container in containers {
            let node = self.containers.node_of(container);
            self.prefetch_node_of(container);
            self.nodes.pool(node.partition()).prefetch_entry(node);
        }
        for &container in containers {
            let node = self.containers.node_of(container);
            self.end(container, reason);
            self.note_room(node);
        }
    }

    /// Releases a container that the host did not.
    pub(in crate::core) fn end(&mut self, container: ContainerIndex, reason: ReleaseReason) {
        let id = self.containers.id(container);
        assert!(self.containers.revoke(id), "releases are settled first");
        let has_stopped = !self.cx.config().confirms_stops || reason == ReleaseReason::NodeLost;
        self.release(id, self.containers.node_of(container), reason, has_stopped);
    }

    /// Every container ends here, once its id is revoked. The caller must note its node's room.
    /// For an opportunistic container it touches nothing shared.
    #[inline(always)]
    fn release(
        &mut self,
        id: ContainerId,
        node: NodeIndex,
        reason: ReleaseReason,
        has_stopped: bool,
    ) {
        let (container, ask) = (id.slot(), self.containers.ask_of(id.slot()));
        let (gone, is_draining) = self.credit(id, ask, node);
        if self.changes.is_some() && (has_stopped || gone.is_opportunistic()) {
            self.note_end(container, ask, node, reason);
        }
        let left = self.containers.remove(container, node);
        if has_stopped {
            self.outbox.push_release(gone, reason);
        } else {
            self.order_stop(gone, node, &self.requests[ask].size.clone(), reason);
        }
        self.usage.counts().released += 1;
        if is_draining && reason != ReleaseReason::NodeLost {
            self.report_if_drained(node);
        }
        // After the event, so that a shard which dies in these has reported the release.
        let local = &self.requests[ask];
        if local.first_limit != LimitIndex::NONE {
            self.limits.release(&self.cx, local);
            if gone.is_master() {
                self.publish_masters(local.app);
            }
        }
        self.release_gpu_quota(ask, node);
        if self.requests[ask].has_terms {
            self.leave_terms(ask, node, reason, left);
        }
        if left == 0 {
            self.remove_if_unused(ask);
        }
    }

    /// Undoes a container that no event has shown. Its ask stays.
    pub(super) fn withdraw(&mut self, id: ContainerId) {
        let (ask, node) = (self.containers.ask_of(id.slot()), self.containers.node_of(id.slot()));
        assert!(self.containers.revoke(id), "nobody else has its id");
        self.credit(id, ask, node);
        self.note_end(id.slot(), ask, node, ReleaseReason::Requested);
        self.containers.remove(id.slot(), node);
        self.limits.release(&self.cx, &self.requests[ask]);
        self.uncount_tags(ask, node);
        self.release_gpu_quota(ask, node);
        self.note_room(node);
        self.report_if_drained(node);
    }

    /// Takes a container off its node, its devices, its app and its queues, if it is guaranteed.
    /// Describes it, and tells whether its node is draining.
    #[inline(always)]
    fn credit(&mut self, id: ContainerId, ask: AskIndex, node: NodeIndex) -> (Container, bool) {
        let (local, pool) = (&self.requests[ask], self.nodes.around(node));
        let gpus = if local.has_gpus { self.containers.gpus_of(id.slot()) } else { GpuSet::NONE };
        let node = if local.is_opportunistic() {
            &pool[node]
        } else {
            if local.has_gpus {
                let config = self.cx.config();
                pool.change_devices(config, node, |it| {
                    it.give_back(gpus, config.gpu_in(&local.size))
                });
            }
            self.order.credit(local.app, &local.size);
            self.usage.note_change(local.app);
            pool.credit(node, &local.size)
        };
        (local.describe(id, node.id, gpus), node.is_draining())
    }

    #[inline(never)]
    fn note_end(
        &mut self,
        container: ContainerIndex,
        ask: AskIndex,
        node: NodeIndex,
        reason: ReleaseReason,
    ) {
        self.note(|core| match &core.requests[ask] {
            local if local.is_opportunistic() => Change::Released { container, node, reason },
            local => Change::Credited {
                node,
                size: Resources::clone(&local.size),
                gpus: core.gpus_of(container),
            },
        });
    }

    /// Frees a guaranteed container's room as if it had ended, and leaves it running.
    pub(in crate::core) fn demote(&mut self, container: ContainerIndex) {
        let (ask, node) = (self.containers.ask_of(container), self.containers.node_of(container));
        // The hold that it was warned for stays.
        let id = self.containers.id(container);
        let holds = self.holds.on(node).to_vec();
        let was_warned = holds.into_iter().any(|hold| self.withdraw_warnings(hold, |it| it == id));
        self.credit(id, ask, node);
        self.note_end(container, ask, node, ReleaseReason::Requested);
        self.note_room(node);
        self.limits.release(&self.cx, &self.requests[ask]);
        self.release_gpu_quota(ask, node);
        self.change_kind(container);
        self.outbox.push(Event::Demoted(self.describe(container)));
        self.note(|_| Change::Demoted(container));
        if was_warned {
            self.return_counts();
        }
    }

    /// For a node that has more room than it had.
    #[inline]
    pub(in crate::core) fn note_room(&mut self, node: NodeIndex) {
        self.nodes.around(node).room_changed(node);
        self.gangs.note_node(node);
        self.offer_node(node);
    }

    #[inline(always)]
    pub(super) fn offer_node(&mut self, node: NodeIndex) {
        self.batches.has_gained_room = true;
        if !self.holds.is_empty() || self.requests.awaits_places() || self.requests.awaits_room() {
            self.batches.roomier.push(node);
        }
    }

    #[cold]
    pub(in crate::core) fn report_if_drained(&mut self, node: NodeIndex) {
        let is_empty =
            self.containers.count_on(node) == 0 && self.stopping.on(node).next().is_none();
        if self.nodes[node].is_draining() && is_empty {
            self.outbox.push(Event::NodeDrained(self.nodes[node].id));
        }
    }
}
