//! The asks, as one shard knows them: which are open, which want containers, and which must wait.
//!
//! A guaranteed ask that wants containers is either among its app's ready asks or parked, and the
//! order always knows each app's ready classes, its first ready ask and its pending memory.
//!
//! A shard watches an ask only while it is empty. One that wants containers stays ready until a
//! claim finds it empty, so raising its count tells nobody.

mod ask;
mod parked;
mod ready;

pub(crate) use ask::{AskState, LocalAsk, Obstacle};

use super::context::Context;
use super::indices::{AskIndex, LimitIndex, Reindex};
use super::order::Order;
use crate::collections::{Dense, Table, prefetch_all, prefetch_at, prefetch_to_write};
use crate::core::indices::Class;
use crate::model::{
    AppIndex, AskSlot, NameKey, NodeId, Partition, QueueIndex, Resources, ShardId, Time,
};
use crate::registry::Admission;
use crate::shared::{Ask, Claim};
use crate::sync::Arc;
use parked::Parked;
use ready::ReadyAsks;

/// The most memory that one ask adds to a queue's demand, 512 PB, so that the sum cannot overflow.
const MOST_PENDING_MEMORY: u64 = 1 << 39;

pub(super) const PREFETCH_STEPS: usize = 3;

#[derive(Default)]
#[repr(C, align(64))]
struct AppAsks {
    ready: ReadyAsks,
    /// Guaranteed, and then opportunistic: those that are open or have containers here.
    asks: [Vec<AskIndex>; 2],
    /// How many of the guaranteed ones want containers.
    wanting: u32,
    /// Whether `Requests::active_apps` counts it.
    is_active: bool,
}

/// What an ask leads to. It is small enough to stay in the cache, so that those records can be
/// fetched along with the ask.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Links {
    app: AppIndex,
    /// An address that is only ever prefetched.
    shared: usize,
}

#[derive(Default)]
pub(crate) struct Requests {
    /// Not a `Slab`, whose mark of a vacant entry would lie in the second cache line.
    asks: Dense<AskIndex, LocalAsk>,
    vacant: Vec<AskIndex>,
    links: Dense<AskIndex, Links>,
    open: Table<AskSlot, AskIndex>,
    /// How many entries are for borrowing.
    borrowers: usize,
    /// How many are closed, and stay for their containers.
    closed: usize,
    apps: Dense<AppIndex, AppAsks>,
    /// How many apps directly in each queue are admitted and want containers.
    active_apps: Dense<QueueIndex, u32>,
    parked: Parked,
    /// How many want containers and wait at no gate.
    contending: usize,
    /// The slots whose count has yet to be read again. The lowest is last.
    changed: Vec<u32>,
}

impl Requests {
    /// The open ask that this shard knows at an id's index.
    pub(crate) fn open_at(&self, slot: AskSlot) -> Option<AskIndex> {
        self.open.get(slot).copied()
    }

    /// Its guaranteed asks.
    pub(crate) fn of_app(&self, app: AppIndex) -> &[AskIndex] {
        &self.apps[app].asks[0]
    }

    pub(super) fn all_of_app(&self, app: AppIndex) -> impl DoubleEndedIterator<Item = AskIndex> {
        self.apps[app].asks.iter().flatten().copied()
    }

    /// What its guaranteed asks want, on all shards.
    pub(crate) fn pending_of(&self, app: AppIndex) -> Resources {
        let asks = self.of_app(app).iter().map(|&ask| &self[ask]).filter(|it| !it.is_borrowed());
        asks.fold(Resources::ZERO, |sum, it| sum.plus(&it.size.times(it.pending() + it.owed())))
    }

    /// Whether the app is admitted and wants containers.
    pub(crate) fn is_active(&self, app: AppIndex) -> bool {
        self.apps[app].is_active
    }

    /// If so, it wanted containers before the last change of one ask too.
    pub(super) fn has_several_wanting(&self, app: AppIndex) -> bool {
        self.apps[app].wanting > 1
    }

    /// For a fair leaf, or a user of a capacity leaf.
    pub(crate) fn has_active_apps(&self, queue: QueueIndex) -> bool {
        self.active_apps.get(queue).is_some_and(|&count| count > 0)
    }

    /// The app's first ready ask of the classes in `open`.
    #[inline(never)]
    pub(crate) fn first_ready(&self, app: AppIndex, open: u64) -> AskIndex {
        self.apps[app].ready.first(open).expect("an app waits for what its asks do").0
    }

    #[inline]
    pub(crate) fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    /// Whether any ask could take room that comes free. A gang's minimum does not count.
    pub(crate) fn has_contenders(&self) -> bool {
        self.contending > 0
    }

    #[inline]
    pub(super) fn awaits_room(&self) -> bool {
        self.parked.awaits_room()
    }

    /// The asks that wait for room, and would fit in this much.
    pub(super) fn fitting(
        &self,
        partition: Partition,
        room: &Resources,
        found: &mut Vec<AskIndex>,
    ) {
        self.parked.fitting(partition, room, found);
    }

    /// Whether any ask holds out for its preferences.
    #[inline]
    pub(super) fn awaits_places(&self) -> bool {
        self.parked.awaits_places()
    }

    /// In the order of their indices.
    pub(crate) fn parked_by(&self, obstacle: Obstacle) -> Vec<AskIndex> {
        self.parked.by(obstacle)
    }

    /// When the first ask that holds out will widen its choice.
    #[inline]
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.awaits_places().then(|| self.parked.next_delay_to_end()).flatten().map(|it| it.0)
    }

    /// Starts to fetch the ask and its shared count, and gives its app.
    #[inline(always)]
    pub(super) fn prefetch(&self, ask: AskIndex) -> AppIndex {
        let Links { app, shared } = self.links[ask];
        self.asks.prefetch_start(ask);
        prefetch_to_write(std::ptr::without_provenance::<u8>(shared));
        app
    }

    /// Without reading the ask.
    #[inline]
    pub(super) fn app_of(&self, ask: AskIndex) -> AppIndex {
        self.links[ask].app
    }

    #[inline]
    pub(super) fn has_closed_asks(&self) -> bool {
        self.closed > 0
    }

    /// Starts to fetch what removing an ask reads, and what the last grant of its app's `next` ask
    /// does. Each step, up to `PREFETCH_STEPS`, reads what the one before has fetched.
    #[inline(always)]
    pub(super) fn prefetch_turnover(&self, ask: AskIndex, next: AskIndex, step: usize) {
        let app = self.app_of(ask);
        if step == 0 {
            [ask, next].into_iter().for_each(|it| self.asks.prefetch(it));
            self.links.prefetch(next);
            return self.apps.prefetch(app);
        }
        let AppAsks { ready, asks: [siblings, _], .. } = &self.apps[app];
        ready.prefetch(step - 1);
        if step == 1 {
            prefetch_at(siblings, siblings.len().wrapping_sub(1));
            prefetch_at(siblings, self.asks[ask].place_in_app as usize);
            prefetch_all(std::ptr::without_provenance::<Ask>(self.links[next].shared), 1);
        } else if let Some(&last) = siblings.last() {
            self.asks.prefetch(last);
        }
    }

    /// Takes the news of which asks have changed.
    pub(super) fn note_changed(&mut self, cx: &Context) {
        cx.link().changed_asks.drain(&mut self.changed);
        self.changed.reverse();
    }

    pub(super) fn next_changed(&mut self) -> Option<AskSlot> {
        self.changed.pop().map(AskSlot)
    }

    pub(super) fn add_app(&mut self, app: AppIndex) {
        *self.apps.at(app) = AppAsks::default();
    }

    /// Call `relink` afterwards.
    pub(super) fn insert(&mut self, local: LocalAsk) -> AskIndex {
        let siblings = &mut self.apps[local.app].asks[usize::from(local.is_opportunistic())];
        let slot = local.shared.as_ref().map(|it| it.id.slot());
        let ask = self.vacant.pop().unwrap_or(AskIndex(self.asks.extent() as u32));
        self.asks.set(ask, LocalAsk { place_in_app: siblings.len() as u32, ..local });
        siblings.push(ask);
        let local = &self.asks[ask];
        let shared = local
            .shared
            .as_ref()
            .map_or(std::ptr::from_ref(local).addr(), |it| Arc::as_ptr(it).addr());
        *self.links.at(ask) = Links { app: local.app, shared };
        self.borrowers += usize::from(local.is_borrowed());
        slot.filter(|_| !local.is_borrowed()).inspect(|&slot| self.open.insert(slot, ask));
        self.closed += usize::from(slot.is_none());
        ask
    }

    /// Works out again what follows from the ask's app and its queues.
    pub(super) fn relink(&mut self, cx: &Context, ask: AskIndex, first_limit: LimitIndex) {
        let local = &mut self.asks[ask];
        let app = cx.app(local.app);
        local.first_limit = first_limit;
        let is_of_gang = local.gang().is_some();
        local.is_gated = is_of_gang
            || local.is_master()
            || app.admission != Admission::Active
            || app.awaits_master();
        local.needs_exact_count = (is_of_gang || cx.needs_exact_demand(cx.home_of(local.app)))
            && !local.is_opportunistic();
        local.has_gpus = cx.config().gpu_in(&local.size) > 0;
        local.has_gpu_quota = local.has_gpus
            && !local.is_opportunistic()
            && cx.lineage(cx.home_of(local.app)).any(|it| !cx.queue(it).gpu_quotas.is_empty());
        local.is_restricted = app.blacklist.is_some()
            || local.has_gpu_quota
            || local.preferences().is_some_and(|it| !it.relaxes)
            || !local.gpu_models().is_empty()
            || local.terms().is_some_and(|it| it.constraints.is_some())
            || local.gang().is_some_and(|it| it.0.required.is_some());
        local.is_constrained = local.is_restricted
            || local.has_preferences
            || local.has_gpus
            || cx.config().placement.weighs_every_node();
    }

    /// For an ask that is about to be parked for its preferences.
    pub(super) fn set_awaits_hosts(&mut self, ask: AskIndex, awaits_hosts: bool) {
        self.asks[ask].awaits_hosts = awaits_hosts;
    }

    pub(super) fn open_gate(&mut self, ask: AskIndex) {
        self.asks[ask].is_gated = false;
    }

    /// Its count must have been set to 0.
    pub(super) fn close(&mut self, cx: &Context, ask: AskIndex) {
        let local = &mut self.asks[ask];
        (local.preferences, local.has_preferences) = (None, false);
        local.shared.take().into_iter().for_each(|it| cx.shared().asks.recycle(it));
        if !local.is_borrowed() {
            self.open.remove(local.id.slot());
        }
        self.closed += 1;
    }

    /// It must be closed, and have no containers.
    pub(super) fn remove(&mut self, ask: AskIndex) {
        self.vacant.push(ask);
        self.closed -= 1;
        let local = &mut self.asks[ask];
        self.borrowers -= usize::from(local.is_borrowed());
        if local.has_terms {
            local.drop_terms();
        }
        let siblings = &mut self.apps[local.app].asks[usize::from(local.is_opportunistic())];
        let place = local.place_in_app;
        siblings.swap_remove(place as usize);
        if let Some(&moved) = siblings.get(place as usize) {
            self.asks[moved].place_in_app = place;
        }
    }

    /// Reads an open ask's shared count, and watches it if it must. None if it has been closed.
    pub(super) fn read_count(&mut self, shard: ShardId, ask: AskIndex) -> Option<u32> {
        let local = &mut self.asks[ask];
        let demand = &local.shared.as_ref().expect("only open asks are counted").demand;
        let mut count = demand.pending()?;
        if !local.is_watched && (local.needs_exact_count || count == 0) {
            local.is_watched = true;
            count = demand.watch(shard.bit())?;
        }
        if local.is_watched && !local.needs_exact_count && count > 0 {
            local.is_watched = false;
            demand.unwatch(shard.bit());
        }
        local.known_count = count.min(u8::MAX.into()) as u8;
        Some(count + local.owed())
    }

    /// For a guaranteed ask. Tells whether it has begun or ceased to want containers.
    pub(super) fn set_count(&mut self, order: &mut Order, ask: AskIndex, count: u32) -> bool {
        let local = &mut self.asks[ask];
        let counted = if local.needs_exact_count { count } else { count.min(1) };
        let memory = local.size.memory_mb().saturating_mul(counted.into()).min(MOST_PENDING_MEMORY);
        let before = std::mem::replace(&mut local.pending_memory, memory);
        if before != memory {
            order.replace_pending(local.app, before, memory);
        }
        if (count > 0) != (local.state == AskState::Idle) {
            return false;
        }
        let wanting = &mut self.apps[local.app].wanting;
        if !local.is_borrowed() {
            *wanting = if count > 0 { *wanting + 1 } else { *wanting - 1 };
        }
        if count == 0 && local.is_constrained {
            local.preferences().inspect(|it| it.restart());
        }
        self.set_state(order, ask, if count > 0 { AskState::Ready } else { AskState::Idle });
        true
    }

    /// Whether any ask may borrow, or has borrowed containers here.
    pub(crate) fn has_borrowers(&self) -> bool {
        self.borrowers > 0
    }

    /// The entry in its own partition, for an open ask or one of its borrowers.
    #[inline]
    pub(super) fn own_entry(&self, ask: AskIndex) -> AskIndex {
        if self[ask].is_borrowed() { self.open[self[ask].id.slot()] } else { ask }
    }

    /// Gives the one that was next.
    pub(super) fn set_next_borrower(&mut self, ask: AskIndex, next: AskIndex) -> AskIndex {
        std::mem::replace(&mut self.asks[ask].next_borrower, next)
    }

    /// For a borrower, whose own entry has just read the count.
    pub(super) fn copy_count(&mut self, from: AskIndex, to: AskIndex) {
        self.asks[to].known_count = self.asks[from].known_count;
    }

    /// No ask may be parked under a limit.
    pub(super) fn reindex(&mut self, change: Reindex) {
        for ask in self.asks.values_mut() {
            (ask.app, ask.first_limit) = (change.app(ask.app), change.limit(ask.first_limit));
        }
        self.links.values_mut().for_each(|it| it.app = change.app(it.app));
        self.apps.reindex(|it| change.app(it));
        self.active_apps.reindex(|it| change.queue(it));
    }

    /// Keeps `active_apps` true, and tells whether it has changed.
    pub(super) fn review_app(&mut self, cx: &Context, app: AppIndex, is_in_queue: bool) -> bool {
        let entry = &mut self.apps[app];
        let is_active =
            is_in_queue && entry.wanting > 0 && cx.app(app).admission == Admission::Active;
        let has_changed = is_active != std::mem::replace(&mut entry.is_active, is_active);
        if has_changed {
            let count = self.active_apps.at(cx.home_of(app));
            *count = if is_active { *count + 1 } else { *count - 1 };
        }
        has_changed
    }

    pub(super) fn set_state(&mut self, order: &mut Order, ask: AskIndex, state: AskState) {
        let local = &mut self.asks[ask];
        let ready = &mut self.apps[local.app].ready;
        let classes = ready.classes();
        let contends = |state| {
            usize::from(!matches!(state, AskState::Idle | AskState::Parked(Obstacle::Gate)))
        };
        self.contending = self.contending + contends(state) - contends(local.state);
        match std::mem::replace(&mut local.state, state) {
            AskState::Idle => {}
            AskState::Ready => ready.remove(local.turn(ask)),
            AskState::Parked(obstacle) => self.parked.remove(obstacle, ask, local),
        }
        match state {
            AskState::Idle => {}
            AskState::Ready => ready.insert(local.turn(ask)),
            AskState::Parked(obstacle) => self.parked.insert(obstacle, ask, local),
        }
        order.set_first_ask(local.app, ready.first(u64::MAX));
        if ready.classes() != classes {
            order.set_waiting(local.app, ready.classes());
        }
    }

    /// For a guaranteed ask that is open.
    pub(super) fn set_class(
        &mut self,
        order: &mut Order,
        ask: AskIndex,
        class: Class,
        closed_models: u16,
    ) {
        let state = self[ask].state;
        self.set_state(order, ask, AskState::Idle);
        (self.asks[ask].class, self.asks[ask].closed_models) = (class, closed_models);
        self.set_state(order, ask, state);
    }

    /// Tells the order all about an app that it has taken in anew.
    pub(super) fn restate(&self, order: &mut Order, app: AppIndex) {
        let pending = self.of_app(app).iter().map(|&ask| self[ask].pending_memory).sum();
        order.replace_pending(app, 0, pending);
        order.set_first_ask(app, self.apps[app].ready.first(u64::MAX));
        order.set_waiting(app, self.apps[app].ready.classes());
    }

    pub(super) fn wake(&mut self, order: &mut Order, obstacle: Obstacle) {
        for ask in self.parked.by(obstacle) {
            self.set_state(order, ask, AskState::Ready);
        }
    }

    /// Wakes the asks that prefer a host or its rack, and fit in what is `free` there.
    pub(super) fn wake_preferring(
        &mut self,
        order: &mut Order,
        host: NodeId,
        rack: NameKey,
        free: &Resources,
    ) {
        let mut waiting = Vec::new();
        [NameKey::of_node(host), rack]
            .into_iter()
            .for_each(|it| self.parked.preferring(it, &mut waiting));
        for &ask in &waiting {
            self.asks.prefetch(ask);
            self.apps.prefetch_start(self.links[ask].app);
        }
        for ask in waiting {
            if self[ask].size.fits_in(free) {
                self.set_state(order, ask, AskState::Ready);
            }
        }
    }

    pub(super) fn end_delays(&mut self, order: &mut Order, now: Time) {
        while let Some((_, ask)) = self.parked.next_delay_to_end().filter(|it| it.0 <= now) {
            self.set_state(order, ask, AskState::Ready);
        }
    }

    #[inline(always)]
    pub(super) fn note_prepared(&mut self, ask: AskIndex) -> &LocalAsk {
        let local = &mut self.asks[ask];
        local.prepared += 1;
        local
    }

    pub(super) fn note_unprepared(&mut self, ask: AskIndex) {
        self.asks[ask].prepared -= 1;
    }

    /// Takes a prepared container from the ask's shared count, unless that has run out.
    #[inline(always)]
    pub(super) fn claim(&mut self, ask: AskIndex) -> Option<(&LocalAsk, Claim)> {
        let local = &mut self.asks[ask];
        let claim = local.shared.as_ref()?.demand.claim(&mut local.cursor)?;
        (local.known_count, local.prepared) =
            (claim.left.min(u8::MAX.into()) as u8, local.prepared - 1);
        Some((local, claim))
    }
}

impl std::ops::Index<AskIndex> for Requests {
    type Output = LocalAsk;

    #[inline(always)]
    fn index(&self, ask: AskIndex) -> &LocalAsk {
        &self.asks[ask]
    }
}
