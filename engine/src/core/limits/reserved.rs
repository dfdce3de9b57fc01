//! Room under a limit that is kept for a large ask, so that smaller ones leave it as it comes free.

use std::collections::BTreeMap;

use super::{Bound, Context, HardLimit, Inputs, LimitIndex, Limits, LocalAsk};
use crate::accounting::Flow;
use crate::core::indices::Class;
use crate::model::Resources;
use crate::shared::QuotaReservation;
use crate::sync::Arc;

#[derive(Default)]
pub(in crate::core) struct Reserved {
    all: BTreeMap<LimitIndex, QuotaReservation>,
    /// For gangs. It counts as used.
    pub(super) withheld: BTreeMap<LimitIndex, QuotaReservation>,
    pub(super) has_changed: bool,
}

impl Limits {
    #[inline]
    pub(crate) fn has_reservations(&self) -> bool {
        !self.reserved.all.is_empty()
    }

    pub(crate) fn reservation(&self, index: LimitIndex) -> Option<&QuotaReservation> {
        self.reserved.all.get(&index)
    }

    pub(crate) fn reservations(&self) -> impl Iterator<Item = (LimitIndex, &QuotaReservation)> {
        self.reserved.all.iter().map(|(&index, reservation)| (index, reservation))
    }

    /// The limits that have a reservation, or may need one. Those further from the root come first.
    pub(crate) fn contested(&self) -> Vec<LimitIndex> {
        let refuses = |&index: &LimitIndex| {
            self.all.get(index).is_some_and(|it| it.is_awaited && it.bound != Bound::User)
        };
        let awaited = self.awaited.iter().filter(refuses);
        let mut limits: Vec<_> = awaited.chain(self.reserved.all.keys().copied()).collect();
        limits.sort_by_cached_key(|&it| (std::cmp::Reverse(self.chain(it).count()), it));
        limits.dedup();
        limits
    }

    /// A maximum or a limit on masters as it is now, and the room under it. None if it is gone.
    pub(in crate::core) fn room_under(
        &self,
        inputs: Inputs<'_>,
        index: LimitIndex,
    ) -> Option<[Resources; 2]> {
        let limit = self.all.get(index).filter(|it| it.bound != Bound::User)?;
        let max = self.max_now(inputs, limit).into_owned();
        let room = max.less(&self.used_under(inputs.cx, limit));
        Some([max, room])
    }

    /// Whether the ask is under the limit, and those that it meets before have room for it.
    pub(in crate::core) fn reaches(
        &self,
        inputs: Inputs<'_>,
        ask: &LocalAsk,
        index: LimitIndex,
    ) -> bool {
        let mut chain = self.chain(ask.first_bound());
        let stop = chain.find(|it| {
            it.index() == index || !self.has_room(inputs.cx, it, ask, &self.max_now(inputs, it))
        });
        stop.is_some_and(|it| it.index() == index)
    }

    pub(in crate::core) fn reserve(
        &mut self,
        cx: &Context,
        index: LimitIndex,
        new: Option<QuotaReservation>,
    ) {
        self.reserved.has_changed = true;
        let old = match new {
            Some(new) => self.reserved.all.insert(index, new),
            None => self.reserved.all.remove(&index),
        };
        if old.is_some() {
            self.stop_awaiting(cx, index);
        }
    }

    /// For claims that none of them is to hold back.
    pub(in crate::core) fn lift_reservations(&mut self) -> Reserved {
        std::mem::take(&mut self.reserved)
    }

    /// Call `forget_refusals` afterwards.
    pub(in crate::core) fn drop_reservations(&mut self) {
        self.reserved = Reserved { has_changed: true, ..Reserved::default() };
    }

    pub(in crate::core) fn restore_reservations(&mut self, reserved: Reserved) {
        self.reserved = reserved;
    }

    pub(in crate::core) fn publish_reservations(&mut self, cx: &Context) {
        if std::mem::take(&mut self.reserved.has_changed) {
            let Reserved { all, withheld, .. } = &self.reserved;
            let shared = |it: &QuotaReservation| QuotaReservation {
                queue: cx.shared_index(it.queue),
                ..it.clone()
            };
            let all = withheld.values().chain(all.values()).map(shared).collect();
            cx.link().quota_reservations.swap(Some(Arc::new(all)));
        }
    }

    /// Whether the limit's reservation keeps the ask from the `room` that is left.
    #[inline(never)]
    pub(super) fn is_held_back(&self, limit: &HardLimit, ask: &LocalAsk, room: &Resources) -> bool {
        let holds_back = |it: &QuotaReservation| it.holds_back(ask.app_id, &ask.size, room);
        // Containers would otherwise be killed for an ask that then cannot start.
        limit.bound != Bound::User
            && self.reservation(limit.index()).is_some_and(holds_back)
            && ask.holds(Flow::Incoming) == 0
    }

    /// The size classes of which some ask may get a part of the `room` under a limit.
    pub(super) fn classes_within(
        &self,
        inputs: Inputs<'_>,
        index: LimitIndex,
        room: &Resources,
    ) -> u64 {
        let classes = inputs.nodes.pool(inputs.cx.partitions().of_queue(index.queue())).classes();
        let fitting = classes.fitting(room);
        let Some(QuotaReservation { size, .. }) = self.reservation(index) else { return fitting };
        let may_be_peer = |&it: &Class| !classes.is_uniform(it) || size.fits_in(classes.floor(it));
        let peers = Class::each_of(fitting).filter(may_be_peer).filter(|_| size.fits_in(room));
        peers.fold(classes.fitting(&room.less(size)), |all, class| all | class.bit())
    }
}
