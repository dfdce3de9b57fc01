//! Queue maxima: claiming room under them, giving it back, and waiting for it.

use super::Shard;
use crate::Resources;
use crate::ids::NONE;
use crate::local::{AskState, Obstacle};

impl Shard {
    /// Claims one container's size under `first` and each maximum above it, or under none.
    pub(super) fn claim_limits(&mut self, first: u32, ask: u32) -> bool {
        // Looking first spares the other shards a claim that would only be given back.
        let mut queue = first;
        while queue != NONE {
            let entry = &self.queues[queue];
            if !entry.record.state.quota.admits(&self.asks[ask].size, &entry.max) {
                self.await_room(queue, ask);
                return false;
            }
            queue = entry.next_limit;
        }

        let mut queue = first;
        while queue != NONE {
            let entry = &mut self.queues[queue];
            let quota = &entry.record.state.quota;
            if let Err(taken) = quota.claim(&self.asks[ask].size, &entry.max, &mut entry.held) {
                let waiters = quota.give_back(&taken, &mut entry.held);
                self.tell_waiters(queue, waiters);
                self.return_to_limits(first, queue, ask);
                self.await_room(queue, ask);
                return false;
            }
            queue = entry.next_limit;
        }
        true
    }

    /// Gives one container's size back to the maxima from `first` up to, but not with, `end`.
    pub(super) fn return_to_limits(&mut self, first: u32, end: u32, ask: u32) {
        let mut queue = first;
        while queue != end {
            let entry = &mut self.queues[queue];
            let waiters = entry.record.state.quota.give_back(&self.asks[ask].size, &mut entry.held);
            let next = entry.next_limit;
            self.tell_waiters(queue, waiters);
            queue = next;
        }
    }

    /// Counts what already runs under `first` and each maximum above it, room or not.
    pub(super) fn impose_on_limits(&mut self, first: u32, size: &Resources) {
        let mut queue = first;
        while queue != NONE {
            let entry = &mut self.queues[queue];
            entry.record.state.quota.impose(size, &mut entry.held);
            queue = entry.next_limit;
        }
    }

    #[inline]
    fn tell_waiters(&mut self, queue: u32, waiters: u64) {
        if waiters != 0 {
            self.shared.tell_of_room(waiters & self.others(), &self.queues[queue].record.state);
            self.stop_awaiting(queue);
        }
    }

    /// Sets aside what the queue has no room for, until some is given back.
    fn await_room(&mut self, queue: u32, ask: u32) {
        let entry = &mut self.queues[queue];
        let quota = &entry.record.state.quota;
        if !std::mem::replace(&mut entry.is_awaited, true) {
            quota.wait(self.id.bit());
            if !std::mem::replace(&mut entry.is_listed, true) {
                self.awaited.push(queue);
            }
        }
        // Read after signing up: any room that this misses is told of.
        let used = quota.used();
        let room = used.fits_in(&entry.max).then(|| entry.max.less(&used));
        let fitting = room.as_ref().map_or(0, |room| self.nodes.classes.fitting(room));
        self.tree.set_refused(queue, !fitting);

        let local = &self.asks[ask];
        if fitting >> local.class & 1 != 0 && room.is_some_and(|room| !local.size.fits_in(&room)) {
            self.set_ask_state(ask, AskState::Parked(Obstacle::Limit(queue)));
        }
    }

    fn stop_awaiting(&mut self, queue: u32) {
        let entry = &mut self.queues[queue];
        if std::mem::take(&mut entry.is_awaited) {
            entry.record.state.quota.stop_waiting(self.id.bit());
            self.tree.set_refused(queue, 0);
            self.unpark(Obstacle::Limit(queue));
        }
    }

    /// Tries every maximum again.
    pub(super) fn forget_refusals(&mut self) {
        while let Some(queue) = self.awaited.pop() {
            self.queues[queue].is_listed = false;
            self.stop_awaiting(queue);
        }
    }

    /// Takes the news of room that other shards have given back.
    pub(super) fn follow_limits(&mut self) {
        self.shared.link(self.id).eased_queues.drain(&mut self.scratch);
        while let Some(slot) = self.scratch.pop() {
            if let Some(&queue) = self.queues.by_slot.get(slot) {
                self.stop_awaiting(queue);
            }
        }
    }
}
