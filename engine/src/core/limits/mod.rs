//! Hard limits: claiming room under them, giving it back, and waiting for it.
//!
//! The limits that a container counts against form a chain, from its leaf to the root. Under each,
//! this shard's part of the shared quota is what its containers and its prepared grants hold, plus
//! its lease. A limit that has refused is awaited, until something happens that may ease it.

mod active_users;
mod gangs;
mod leases;
mod masters;
mod reserved;
mod transfers;
mod users;

use std::borrow::Cow;

pub(crate) use gangs::Lump;

use super::context::Context;
use super::indices::LimitIndex;
use super::nodes::Nodes;
use super::order::Order;
use super::requests::{LocalAsk, Requests};
use crate::collections::{Dense, Marks, Table, prefetch_to_write};
use crate::core::indices::Reindex;
use crate::model::{QueueIndex, Resources};
use crate::shared::{Holding, Totals, signal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bound {
    /// A queue's maximum.
    Maximum,
    /// The share of a fair leaf that its masters may hold.
    Masters,
    /// A user's limit in a capacity leaf.
    User,
}

impl Bound {
    /// No queue has both a maximum and a user limit.
    fn of(self, queue: QueueIndex) -> LimitIndex {
        LimitIndex(2 * queue.0 + u32::from(self == Self::Masters))
    }
}

impl LimitIndex {
    pub(crate) fn queue(self) -> QueueIndex {
        QueueIndex(self.0 / 2)
    }

    pub(crate) fn is_for_masters(self) -> bool {
        self.0 % 2 == 1
    }
}

#[repr(align(128))]
struct HardLimit {
    bound: Bound,
    queue: QueueIndex,
    holding: Holding,
    /// The next in the chain, or `NONE`.
    next: LimitIndex,
    max: Resources,
    /// Whether `max` moves with usage, and is worked out again before each claim.
    moves: bool,
    /// The part of `holding` that no container uses.
    lease: Resources,
    is_leased: bool,
    /// The size classes that it has no room for.
    refused: u64,
    is_awaited: bool,
    /// Whether more free space in the cluster could lift the refusal.
    awaits_free_space: bool,
}

/// The parts that a limit which moves is worked out from.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub(super) cx: &'a Context,
    pub(super) order: &'a Order,
    pub(super) requests: &'a Requests,
    pub(super) nodes: &'a Nodes,
}

#[derive(Default)]
pub(crate) struct Limits {
    all: Table<LimitIndex, HardLimit>,
    /// The nearest limit from each queue up, but for that on masters.
    first: Dense<QueueIndex, LimitIndex>,
    /// Some of them may have eased since, as some of `leased` may have ended their lease.
    awaited: Marks<LimitIndex>,
    leased: Marks<LimitIndex>,
    /// Those that are no longer awaited, and whose asks have yet to be woken.
    eased: Vec<LimitIndex>,
    masters: masters::Masters,
    users: users::Users,
    reserved: reserved::Reserved,
    transfers: transfers::Transfers,
}

impl Limits {
    /// Whether a limit that is awaited moves with what other shards hold or want.
    #[inline]
    pub(crate) fn follows_other_shards(&self) -> bool {
        self.awaits_free_space()
            || self.blocks_a_user()
            || self.is_ahead()
            || self.has_reservations()
    }

    /// Whether any limit is over the apps that are directly in the queue.
    pub(crate) fn is_limited(&self, queue: QueueIndex) -> bool {
        self.first[queue] != LimitIndex::NONE
    }

    /// The first limit for an ask of an app that is directly in `home`.
    pub(super) fn first_for(&self, home: QueueIndex, is_master: bool) -> LimitIndex {
        let masters =
            Some(Bound::Masters.of(home)).filter(|&it| is_master && self.all.get(it).is_some());
        masters.unwrap_or(self.first[home])
    }

    #[inline]
    pub(super) fn prefetch(&self, home: QueueIndex) {
        if self.first[home] != LimitIndex::NONE {
            self.all.prefetch(self.first[home]);
        }
    }

    /// The step after `prefetch`.
    #[inline]
    pub(super) fn prefetch_quota(&self, home: QueueIndex) {
        if let Some(limit) = self.all.get(self.first[home]) {
            prefetch_to_write(&raw const *limit.holding.quota);
        }
    }

    fn chain(&self, first: LimitIndex) -> impl Iterator<Item = &HardLimit> {
        std::iter::successors(self.all.get(first), |it| self.all.get(it.next))
    }

    /// From the leaf up, each queue with a maximum over the ask: what it holds, and may hold.
    pub(super) fn maxima<'a>(
        &'a self,
        cx: &'a Context,
        ask: &LocalAsk,
    ) -> impl Iterator<Item = (QueueIndex, Resources, &'a Resources)> + use<'a> {
        let maxima = self.chain(ask.first_bound()).filter(|it| it.bound == Bound::Maximum);
        maxima.map(|it| (it.queue, it.counted(cx), &it.max))
    }

    /// Whether the ask's limits, of the kinds that are `wanted`, have room for it.
    pub(super) fn admit(
        &self,
        inputs: Inputs<'_>,
        ask: &LocalAsk,
        wanted: impl Fn(Bound) -> bool,
    ) -> bool {
        let mut limits = self.chain(ask.first_bound()).filter(|it| wanted(it.bound));
        limits.all(|it| self.has_room(inputs.cx, it, ask, &self.max_now(inputs, it)))
    }

    #[inline(always)]
    fn has_room(&self, cx: &Context, limit: &HardLimit, ask: &LocalAsk, max: &Resources) -> bool {
        let used = self.used_under(cx, limit);
        limit.admits(cx, &used, &ask.size, max)
            && !(self.has_reservations() && self.is_held_back(limit, ask, &max.less(&used)))
    }

    fn max_now<'a>(&self, inputs: Inputs<'_>, limit: &'a HardLimit) -> Cow<'a, Resources> {
        match limit.bound {
            Bound::Masters => Cow::Owned(masters::limit_of(inputs, limit.queue)),
            Bound::User if limit.moves => Cow::Owned(self.user_limit_of(inputs, limit.queue)),
            Bound::Maximum | Bound::User => Cow::Borrowed(&limit.max),
        }
    }

    /// The first of the ask's limits that has no room for it.
    #[inline]
    pub(super) fn first_refusal(
        &mut self,
        inputs: Inputs<'_>,
        ask: &LocalAsk,
    ) -> Option<LimitIndex> {
        let mut index = ask.first_bound();
        while let Some(limit) = self.all.get(index) {
            if limit.moves {
                self.renew(inputs, index, ask);
            }
            let limit = &self.all[index];
            if !self.has_room(inputs.cx, limit, ask, &limit.max) {
                return Some(index);
            }
            index = limit.next;
        }
        None
    }

    #[inline(never)]
    fn renew(&mut self, inputs: Inputs<'_>, index: LimitIndex, ask: &LocalAsk) {
        let mut quick = None;
        match self.all[index].bound {
            Bound::Masters => quick = self.ample_bound_on_masters(inputs, index, ask),
            _ => self.settle_users(inputs, inputs.cx.parent_of(index.queue())),
        }
        let limit = &self.all[index];
        let max = quick.unwrap_or_else(|| self.max_now(inputs, limit).into_owned());
        // A later review would compare with the new figure, and miss that it has risen.
        if limit.bound == Bound::Masters && !max.fits_in(&limit.max) {
            self.stop_awaiting(inputs.cx, index);
        }
        self.all[index].max = max;
    }

    /// Claims one container under each of the ask's limits, or under none and names the one that
    /// refused. Tells whether it all came from leases.
    #[inline]
    pub(super) fn claim(&mut self, inputs: Inputs<'_>, ask: &LocalAsk) -> Result<bool, LimitIndex> {
        if ask.is_borrowed() {
            self.impose(ask.first_limit, LimitIndex::NONE, &ask.size);
            return Ok(false);
        }
        // Looking first spares the other shards a claim that would only be given back.
        self.first_refusal(inputs, ask).map_or(Ok(()), Err)?;
        let (mut index, mut is_all_leased) = (ask.first_limit, true);
        while let Some(limit) = self.all.get_mut(index) {
            if !limit.spend_lease(&ask.size) {
                is_all_leased = false;
                if let Err(taken) = self.claim_shared(inputs.cx, index, &ask.size) {
                    self.give_back(inputs.cx, index, &taken);
                    self.roll_back(inputs.cx, ask, index);
                    return Err(index);
                }
            }
            index = self.all[index].next;
        }
        Ok(is_all_leased)
    }

    /// If refused, gives what it took, which must be given back.
    #[inline(never)]
    fn claim_shared(
        &mut self,
        cx: &Context,
        index: LimitIndex,
        size: &Resources,
    ) -> Result<(), Resources> {
        let wanted = size.plus(&self.next_lease(cx, index, size));
        let uncounted = self.uncounted_under(index).cloned().unwrap_or_default();
        let limit = &mut self.all[index];
        let Holding { quota, amount, .. } = &mut limit.holding;
        if limit.bound == Bound::User {
            let before = quota.take(size, amount).plus(&uncounted);
            return limit
                .admits(cx, &before, size, &limit.max)
                .then_some(())
                .ok_or_else(|| size.clone());
        }
        let missing = wanted.less(&limit.lease);
        quota.claim(&missing, &limit.max.less(&uncounted), amount)?;
        limit.lease.add(&missing);
        limit.lease.subtract(size);
        Ok(())
    }

    /// Undoes a claim under the ask's limits up to, but not with, `end`.
    pub(super) fn roll_back(&mut self, cx: &Context, ask: &LocalAsk, end: LimitIndex) {
        let mut index = ask.first_limit;
        while index != end {
            self.give_back(cx, index, &ask.size);
            index = self.all[index].next;
        }
    }

    /// For one of the ask's containers that has ended.
    #[inline]
    pub(super) fn release(&mut self, cx: &Context, ask: &LocalAsk) {
        self.release_part(cx, ask, &ask.size);
    }

    #[inline(never)]
    pub(super) fn release_part(&mut self, cx: &Context, ask: &LocalAsk, size: &Resources) {
        let mut index = ask.first_limit;
        while index != LimitIndex::NONE {
            if self.add_to_lease(cx, index, size) {
                self.stop_awaiting(cx, index);
            } else {
                self.give_back(cx, index, size);
            }
            index = self.all[index].next;
        }
        self.touch_users(cx, ask.app);
    }

    /// Returns `size` and the lease to the shared quota, and tells whoever waits for it.
    fn give_back(&mut self, cx: &Context, index: LimitIndex, size: &Resources) {
        self.all[index].give_back(cx, size);
        self.stop_awaiting(cx, index);
    }

    /// Signs up to hear of room under a limit that has refused the ask. Gives the size classes
    /// that it has no room for, or None if it has room after all.
    pub(super) fn await_room(
        &mut self,
        inputs: Inputs<'_>,
        index: LimitIndex,
        ask: &LocalAsk,
    ) -> Option<u64> {
        let (cx, limit) = (inputs.cx, &mut self.all[index]);
        if !std::mem::replace(&mut limit.is_awaited, true) {
            let quota = &limit.holding.quota;
            quota.wait(cx.id().bit());
            cx.shared().ring(quota.lessees() & cx.others(), signal::LEASE_RECALLED);
            self.awaited.mark(index);
            match limit.bound {
                Bound::Maximum => {}
                Bound::Masters => self.await_masters(inputs, index),
                Bound::User => self.block(cx, index.queue()),
            }
        }
        // Read after signing up: any room that this misses is told of.
        let limit = &self.all[index];
        let used = self.used_under(cx, limit);
        let room = limit.max.less(&used);
        if limit.admits(cx, &used, &ask.size, &limit.max) && !self.is_held_back(limit, ask, &room) {
            self.stop_awaiting(cx, index);
            return None;
        }
        let classes = inputs.nodes.pool(cx.partitions().of_app(ask.app)).classes();
        let fitting =
            || if used.fits_in(&limit.max) { self.classes_within(inputs, index, &room) } else { 0 };
        let refused = match limit.bound {
            Bound::Maximum => !fitting(),
            Bound::Masters => !fitting() & classes.masters(),
            Bound::User => u64::MAX,
        } & !classes.borrowers();
        Totals::count(&cx.link().totals.limit_refusals, 1);
        self.all[index].refused = refused;
        Some(refused)
    }

    /// The size classes that the queue's own limits have no room for.
    pub(super) fn refused_in(&self, queue: QueueIndex) -> u64 {
        let both = [Bound::Maximum, Bound::Masters].map(|bound| self.all.get(bound.of(queue)));
        both.into_iter().flatten().fold(0, |all, it| all | it.refused)
    }

    /// It may name a limit that is gone.
    #[inline]
    fn stop_awaiting(&mut self, cx: &Context, index: LimitIndex) {
        let Some(limit) = self.all.get_mut(index).filter(|it| it.is_awaited) else { return };
        (limit.is_awaited, limit.refused) = (false, 0);
        limit.holding.quota.stop_waiting(cx.id().bit());
        if limit.bound == Bound::User {
            self.unblock(cx, index.queue());
        }
        self.eased.push(index);
    }

    #[inline]
    pub(super) fn next_eased(&mut self) -> Option<LimitIndex> {
        self.eased.pop()
    }

    /// Tries every limit again.
    pub(super) fn forget_refusals(&mut self, cx: &Context) {
        let awaited: Vec<_> = self.awaited.drain().collect();
        awaited.into_iter().for_each(|index| self.stop_awaiting(cx, index));
    }

    /// After another shard has given back room under one of the queue's limits.
    pub(super) fn follow_eased(&mut self, cx: &Context, queue: QueueIndex) {
        self.stop_awaiting(cx, Bound::Maximum.of(queue));
        self.stop_awaiting(cx, Bound::Masters.of(queue));
    }

    /// No limit may be awaited, leased or reserved, and every queue must be set again afterwards.
    pub(super) fn reindex(&mut self, change: Reindex) {
        self.all.reindex(|it| change.limit(it));
        for limit in self.all.values_mut() {
            (limit.queue, limit.next) = (change.queue(limit.queue), change.limit(limit.next));
            limit.awaits_free_space = false;
        }
        self.first.reindex(|it| change.queue(it));
        self.first.values_mut().for_each(|it| *it = change.limit(*it));
        self.masters.reindex(change);
        self.transfers.reindex(change);
        self.users = users::Users::default();
    }
}

impl HardLimit {
    #[inline]
    fn index(&self) -> LimitIndex {
        self.bound.of(self.queue)
    }

    /// What the quota holds, but for this shard's lease.
    #[inline]
    fn counted(&self, cx: &Context) -> Resources {
        match cx.others() {
            0 => self.holding.amount.less(&self.lease),
            _ => self.holding.quota.used().less(&self.lease),
        }
    }

    #[inline]
    fn admits(&self, cx: &Context, used: &Resources, size: &Resources, max: &Resources) -> bool {
        match self.bound {
            // A user's last container may pass the limit.
            Bound::User => cx.measure(self.queue).compare(used, max).is_le(),
            Bound::Maximum | Bound::Masters => used.plus(size).fits_in(max),
        }
    }

    fn give_back(&mut self, cx: &Context, size: &Resources) {
        let (returned, Holding { quota, queue, amount }) =
            (size.plus(&self.lease), &mut self.holding);
        self.lease.assign(&Resources::ZERO);
        let waiters = quota.give_back(&returned, amount);
        cx.shared().tell_of_room(waiters & cx.others(), *queue);
        if std::mem::take(&mut self.is_leased) {
            quota.end_lease(cx.id().bit());
        }
    }
}
