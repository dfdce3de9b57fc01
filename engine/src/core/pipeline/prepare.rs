//! The part of a grant that can be undone: its claim on the limits, its node and its queues.

use super::{AskIndex, Batch, Core, Grant, LAG, NodeIndex, Source};
use crate::core::indices::LimitIndex;
use crate::core::limits::{Bound, Lump};
use crate::core::requests::Obstacle;
use crate::model::{GpuSet, Partition, QueueIndex, Resources};
use crate::shared::QuotaReservation;

impl Core {
    /// Adds a grant to the batch, for a node with room. If a limit refuses, it sets aside what that
    /// limit has no room for, and gives None.
    #[inline(always)]
    pub(super) fn prepare(&mut self, ask: AskIndex, node: NodeIndex) -> Option<Batch> {
        // With other shards, so that a frozen one strands no more than its leases and one container.
        let is_last = self.requests[ask].first_limit != LimitIndex::NONE
            && !self.claim_limits(ask)?
            && self.cx.others() != 0;
        Some(if self.charge(ask, node, Source::Ask) | is_last {
            Batch::Closed
        } else {
            Batch::Open
        })
    }

    /// No limit refuses a container that already runs.
    pub(super) fn prepare_recovery(&mut self, ask: AskIndex, node: NodeIndex, gpus: GpuSet) {
        let local = &self.requests[ask];
        self.limits.impose(local.first_limit, LimitIndex::NONE, &local.size);
        self.charge(ask, node, Source::Recovery);
        self.batches.gpus = gpus;
    }

    /// Undoes the batch from the grant whose ask has gone. Those after it were chosen as if it stood.
    #[cold]
    pub(super) fn abort(&mut self, from: usize) {
        let gone = self.batches.grants[from];
        for Grant { ask, node, .. } in self.batches.grants.split_off(from) {
            self.requests.note_unprepared(ask);
            let local = &self.requests[ask];
            if !local.is_opportunistic() {
                self.order.credit(local.app, &local.size);
                // An earlier grant of the batch may have published it.
                self.usage.note_change(local.app);
                self.nodes.around(node).credit(node, &local.size);
                self.limits.roll_back(&self.cx, local, LimitIndex::NONE);
                self.limits.touch_users(&self.cx, local.app);
                self.nodes.around(node).room_changed(node);
                // An ask may have been parked for want of this very room.
                if self.requests.awaits_room() || self.requests.awaits_places() {
                    self.note_room(node);
                }
            }
        }
        self.batches.gpus = GpuSet::NONE;
        // An earlier grant of the batch may have found it closed already.
        if self.requests[gone.ask].shared.is_some() {
            self.recount(gone.ask);
        }
    }

    /// Counts one of the ask's containers against the node, the app and its queues. Tells whether
    /// committing it could change a later choice: by the order, a gate, the devices or a tag.
    #[inline(always)]
    pub(super) fn charge(&mut self, ask: AskIndex, node: NodeIndex, source: Source) -> bool {
        self.batches.grants.push(Grant { ask, node, source });
        let local = self.requests.note_prepared(ask);
        let mut is_last =
            local.may_run_out() | local.needs_exact_count | local.is_master() | local.has_gpus;
        if !local.is_opportunistic() {
            self.order.charge(local.app, &local.size);
            self.nodes.around(node).charge(node, &local.size);
            self.limits.touch_users(&self.cx, local.app);
            if local.is_constrained {
                is_last |= self.constrain(ask, node);
            }
        }
        if let Some(earlier) = self.batches.grants.iter().nth_back(LAG) {
            self.prefetch_claim(earlier.ask);
        }
        is_last
    }

    /// Tells whether its commit will count it under a tag or a quota.
    #[inline(never)]
    fn constrain(&mut self, ask: AskIndex, node: NodeIndex) -> bool {
        let local = &self.requests[ask];
        if local.has_gpus {
            self.batches.gpus = self.gpus_for(ask, node).unwrap_or_default();
        }
        let is_counted =
            local.terms().is_some_and(|it| it.counted().is_some()) || local.has_gpu_quota;
        match self.batches.grants.last_mut() {
            Some(grant) if local.is_update() => grant.source = Source::Update,
            Some(grant) if is_counted && grant.source == Source::Ask => {
                grant.source = Source::ConstrainedAsk
            }
            _ => {}
        }
        if !local.is_update() {
            self.narrow_choice(ask, node);
        }
        is_counted
    }

    /// Tells whether it all came from leases, or gives None if a limit refused.
    #[inline(never)]
    fn claim_limits(&mut self, ask: AskIndex) -> Option<bool> {
        let (limits, inputs) = self.limits_mut();
        limits
            .claim(inputs, &inputs.requests[ask])
            .map_err(|limit| self.await_room(limit, ask))
            .ok()
    }

    /// Whether the ask's limits, of the kinds that are `wanted`, have room for it.
    pub(crate) fn limits_admit(&self, ask: AskIndex, wanted: impl Fn(Bound) -> bool) -> bool {
        self.limits.admit(self.limit_inputs(), &self.requests[ask], wanted)
    }

    /// A maximum or a limit on masters as it is now, and the room under it. None if it is gone.
    pub(crate) fn room_under(&self, limit: LimitIndex) -> Option<[Resources; 2]> {
        self.limits.room_under(self.limit_inputs(), limit)
    }

    /// By how much a gang would pass the limit, were `gone` released.
    pub(crate) fn lack_under(
        &self,
        limit: LimitIndex,
        lump: &Lump<'_>,
        gone: &Resources,
    ) -> Resources {
        self.limits.lack(self.limit_inputs(), limit, lump, gone)
    }

    /// The limit of a user's queue.
    pub(crate) fn user_limit_of(&self, user: QueueIndex) -> Resources {
        self.limits.user_limit_of(self.limit_inputs(), user)
    }

    /// Whether the ask is under the limit, and those that it meets before have room for it.
    pub(crate) fn reaches(&self, ask: AskIndex, limit: LimitIndex) -> bool {
        self.limits.reaches(self.limit_inputs(), &self.requests[ask], limit)
    }

    pub(in crate::core) fn reserve_quota(
        &mut self,
        limit: LimitIndex,
        new: Option<QuotaReservation>,
    ) {
        // What the old one held back gets its turn in the next pass.
        self.batches.has_gained_room |= self.limits.reservation(limit).is_some();
        self.limits.reserve(&self.cx, limit, new);
        self.usage.note_other_change();
    }

    pub(in crate::core) fn withhold_quota(
        &mut self,
        partition: Partition,
        new: Vec<(LimitIndex, QuotaReservation)>,
    ) {
        let partitions = self.cx.partitions();
        self.limits.withhold(&self.cx, |it| partitions.of_queue(it.queue()) == partition, new);
        self.usage.note_other_change();
    }

    /// Sets the ask aside if its app's gate, or else one of its limits, holds it.
    pub(in crate::core) fn screen(&mut self, ask: AskIndex) {
        if self.pass_gate(ask) {
            let (limits, inputs) = self.limits_mut();
            limits
                .first_refusal(inputs, &inputs.requests[ask])
                .inspect(|&it| self.await_room(it, ask));
        }
    }

    /// Sets aside what the limit has no room for, until that may have changed.
    fn await_room(&mut self, limit: LimitIndex, ask: AskIndex) {
        self.wake_eased();
        let (limits, inputs) = self.limits_mut();
        let Some(refused) = limits.await_room(inputs, limit, &inputs.requests[ask]) else { return };
        if !self.requests[ask].class.is_in(refused) {
            self.park(ask, Obstacle::Limit(limit));
        }
        self.order.set_refused(limit.queue(), self.limits.refused_in(limit.queue()));
    }
}
