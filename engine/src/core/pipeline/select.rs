//! Which ask is next, and the gate: an app gets nothing until it is admitted, and then only its
//! master until that has started. A gang's elastic members wait there for its minimum.

use super::{AskIndex, Core, NodeIndex};
use crate::collections::Vectors;
use crate::core::Observer;
use crate::core::requests::{AskState, Obstacle};
use crate::model::{Partition, QueueIndex};
use crate::registry::Admission;

impl Core {
    /// The first ask in the order that is of the `classes`, and for whose class some node may have room.
    #[inline(always)]
    pub(super) fn select(
        &mut self,
        vectors: Vectors,
        partition: Partition,
        classes: u64,
    ) -> Option<AskIndex> {
        loop {
            if self.limits.needs_review() {
                self.review_limits(partition);
            }
            let open =
                self.nodes.pool(partition).open_classes() & self.order.waiting(partition) & classes;
            if open == 0 {
                return None;
            }
            self.order.refresh();
            let ask = self.descend(vectors, partition.root(), open);
            if !self.requests[ask].is_gated || self.pass_gate(ask) {
                return Some(ask);
            }
        }
    }

    /// The first ready ask beneath `queue`, of the classes in `open` that its queues have room for. It is
    /// none that borrows.
    pub(crate) fn first_ask(&self, queue: QueueIndex, open: u64) -> Option<AskIndex> {
        let open =
            open & !self.nodes.pool(self.cx.partitions().of_queue(queue)).classes().borrowers();
        (self.order.waiting_in(queue) & open != 0)
            .then(|| self.descend(Vectors::PORTABLE, queue, open))
    }

    #[inline(always)]
    fn descend(&self, vectors: Vectors, queue: QueueIndex, open: u64) -> AskIndex {
        let (app, open) = self.order.first(vectors, queue, open);
        self.order.prefetch_app(app);
        let ask = self
            .order
            .first_ask_of(app, open)
            .unwrap_or_else(|| self.requests.first_ready(app, open));
        self.requests.prefetch(ask);
        ask
    }

    /// Whether the ask's app lets it be served.
    pub(crate) fn is_past_gate(&self, ask: AskIndex) -> bool {
        let (local, app) = (&self.requests[ask], self.cx.app(self.requests[ask].app));
        app.admission == Admission::Active
            && (local.is_master() || !app.awaits_master())
            && !self.is_needless_master(ask)
            && self.gang_lets_pass(ask)
    }

    /// Tells whether the ask may be served. If not, it has been set aside.
    #[inline(never)]
    pub(super) fn pass_gate(&mut self, ask: AskIndex) -> bool {
        let may_pass = self.is_past_gate(ask);
        if !may_pass && !self.drop_if_needless_master(ask) {
            self.park(ask, Obstacle::Gate);
        } else if may_pass && !self.requests[ask].is_master() && self.requests[ask].gang().is_none()
        {
            self.requests.open_gate(ask);
        }
        may_pass
    }

    /// Whether it is an open ask for a master, and the app has adopted one meanwhile.
    fn is_needless_master(&self, ask: AskIndex) -> bool {
        let local = &self.requests[ask];
        // In this order: a master that goes back to its ask is first marked as not started.
        local.is_master() && local.pending() > 0 && !self.cx.app(local.app).awaits_master()
    }

    /// Tells whether it closed the ask.
    pub(in crate::core) fn drop_if_needless_master(&mut self, ask: AskIndex) -> bool {
        let is_needless = self.is_needless_master(ask);
        if is_needless {
            self.close_ask(ask);
        }
        is_needless
    }

    pub(in crate::core) fn park(&mut self, ask: AskIndex, obstacle: Obstacle) {
        self.requests.set_state(&mut self.order, ask, AskState::Parked(obstacle));
        let local = &self.requests[ask];
        if local.has_gpu_quota && matches!(obstacle, Obstacle::Room | Obstacle::Locality(_)) {
            self.gpu_quotas.await_room(&self.cx, local.app, ask);
            self.wake_under_gpu_quotas();
        }
    }

    #[inline(never)]
    fn review_limits(&mut self, served: Partition) {
        let (limits, inputs) = self.limits_mut();
        limits.review_users(inputs, served);
        self.wake_eased();
    }

    /// Lets in the users whose limit has risen, although there is no room for them.
    pub(in crate::core) fn review_put_off_limits(&mut self) {
        if self.limits.has_put_off() {
            let (limits, inputs) = self.limits_mut();
            inputs.cx.partitions().all().for_each(|it| limits.review_put_off(inputs, it));
            self.wake_eased();
        }
    }

    /// Puts back in the order what was set aside by limits that have eased since.
    #[inline]
    pub(in crate::core) fn wake_eased(&mut self) {
        while let Some(limit) = self.limits.next_eased() {
            self.order.set_refused(limit.queue(), self.limits.refused_in(limit.queue()));
            self.requests.wake(&mut self.order, Obstacle::Limit(limit));
        }
    }

    /// Offers new room to what waits for it. Tells how many containers that had it held it granted.
    #[inline]
    pub(crate) fn offer_room(&mut self, observer: &mut dyn Observer) -> usize {
        self.close_needless_growths();
        self.follow_new_gpu_models();
        self.wake_under_gpu_quotas();
        let mut granted = 0;
        while let Some(node) = self.batches.roomier.pop() {
            if self.nodes.get(node).is_some() {
                granted += self.serve_holds_on(node, observer);
                self.wake_for(node);
            }
        }
        if std::mem::take(&mut self.batches.has_gained_room) {
            let (limits, inputs) = self.limits_mut();
            limits.review_masters(inputs);
        }
        if self.requests.awaits_places() {
            self.requests.end_delays(&mut self.order, self.cx.now());
        }
        granted
    }

    /// Wakes the asks that the node now has room for.
    fn wake_for(&mut self, index: NodeIndex) {
        let room = self.nodes.pool(index.partition()).room_on(index);
        if self.requests.awaits_places() {
            let node = &self.nodes[index];
            self.requests.wake_preferring(&mut self.order, node.id, node.rack, &node.free());
        }
        let mut fitting = std::mem::take(&mut self.batches.fitting);
        self.requests.fitting(index.partition(), &room, &mut fitting);
        for ask in fitting.drain(..) {
            if self.allows(ask, index) && self.has_devices_for(ask, index) {
                self.requests.set_state(&mut self.order, ask, AskState::Ready);
            }
        }
        self.batches.fitting = fitting;
    }
}
