//! A pass: take what has changed, grant, plan, and publish.

use super::{Allocator, Shard};
use crate::core::Core;
use crate::model::Time;
use crate::shared::signal;

/// What a pass did, and what the host should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    granted: usize,
    has_work: bool,
    is_backlogged: bool,
    deadline: Option<Time>,
}

impl Pass {
    /// How many containers it granted: at most 1,024, besides those whose room was held for them
    /// and those that go ahead of a gang or belong to one, and as many opportunistic ones.
    pub fn granted(&self) -> usize {
        self.granted
    }

    /// Whether to read the events and pass again. If not, the shard may sleep.
    pub fn has_work(&self) -> bool {
        self.has_work
    }

    /// Whether the shard has stopped until its events are read.
    pub fn is_backlogged(&self) -> bool {
        self.is_backlogged
    }

    /// When to pass again even if nothing wakes the shard. None if no rule waits for a time.
    pub fn deadline(&self) -> Option<Time> {
        self.deadline
    }
}

impl Shard {
    /// Takes what has changed, grants what it can at `now`, and publishes the result.
    pub fn pass(&mut self, now: Time) -> Pass {
        self.count_pass();
        self.core.begin_pass(now);
        // Also while it is backlogged, since a caller may be waiting for this.
        let is_new_pause = self.core.take_signal(signal::PAUSE);
        if is_new_pause {
            self.pause = self.core.cx().link().pause.wanted();
            // The calls before a request that came after the bell was answered.
            self.core.raise(self.core.cx().link().bell.answer());
        }
        let (mut granted, mut is_full) = (0, false);
        if self.core.most_grants() > 0 {
            if self.core.has_signals() && !self.core.follow_idle_sample() {
                self.take_changes();
            }
            if !self.pause.is_paused() {
                (granted, is_full) = self.grant_and_plan();
            } else {
                granted = self.core.conclude_all_parts();
            }
            if self.core.gangs().is_on() {
                self.brief_gang_planner();
            }
        }
        if self.opportunistic.is_on() {
            self.core.tell(&mut self.opportunistic);
            self.opportunistic.publish(&self.core);
        }
        let is_backlogged = self.core.end_pass();
        self.list_containers();
        self.count_pass();
        if is_new_pause {
            self.core.cx().link().pause.note_followed(self.pause);
        }

        let can_grant =
            self.core.has_gained_room() || self.opportunistic.has_work() || self.gangs.has_work();
        let has_work = is_full
            || is_backlogged
            || self.core.has_signals()
            || (can_grant && !self.pause.is_paused())
            || self.core.usage().has_unreported()
            || !self.doze();
        Pass { granted, has_work, is_backlogged, deadline: self.deadline() }
    }

    #[inline]
    fn count_pass(&self) {
        if self.lister.is_some() {
            self.core.cx().link().containers.count_passes(1);
        }
    }

    fn take_changes(&mut self) {
        // Commands first: a container that was released before its app finished is reported so.
        self.on(signal::INBOX, Self::take_commands);
        self.on(signal::REGISTRY, |it| {
            it.core.follow_registry();
            it.gangs.note_new_terms();
        });
        self.on(signal::CLUSTER_RESIZED, |it| it.core.follow_cluster_size());
        self.on(signal::ASK_GREW | signal::ASK_SHRANK, |it| it.core.follow_asks());
        self.on(signal::USAGE, |it| it.core.follow_usage());
        self.on(signal::MASTER_STARTED, |it| it.core.follow_masters());
        self.on(signal::CAUGHT_UP, |it| it.core.follow_transfers());
        self.on(signal::LIMIT_EASED, |it| it.core.follow_limits());
        self.on(signal::LEASE_RECALLED, |it| it.core.end_leases());
        self.on(signal::REPORT, |it| {
            // A report may be here before the reload that had it announced.
            it.core.follow_registry();
            it.run_allocator(|_, _| {});
            it.run_allocator(Allocator::follow_reports);
        });
        self.on(signal::TAGS, |it| it.core.follow_tags());
        self.on(signal::GANGS, |it| it.core.turn_gangs_on());
        self.on(signal::GANG_BROKEN, |it| it.core.follow_broken_gangs());
        self.on(signal::DEATH, Self::announce_deaths);
        if self.core.take_new_indices() {
            (self.preemption, self.reservations) = Default::default();
            self.gangs.start_afresh(&self.core);
        }
        self.gangs.note_news();
        self.preemption.note_news(&self.core);
        self.reservations.note_news();
    }

    #[inline(always)]
    fn on(&mut self, signal: u64, follow: impl FnOnce(&mut Self)) {
        if self.core.take_signal(signal) {
            follow(self);
            self.run_allocator(|_, _| {});
        }
    }

    /// Tells how many containers it granted, and whether it stopped before it was done.
    #[inline]
    fn grant_and_plan(&mut self) -> (usize, bool) {
        let mut granted = self.core.offer_room(&mut self.opportunistic);
        let most = self.core.most_grants();
        let mut in_turn = 0;
        if self.preemption.begin_owed(&self.core) {
            while in_turn < most
                && let Some(action) = self.preemption.next_owed(self.core.in_order())
            {
                in_turn += self.core.apply(action, &mut self.opportunistic);
            }
        }
        if self.core.gangs().is_on() {
            granted += self.place_gangs();
        }
        in_turn += self.core.grant(most - in_turn, &mut self.opportunistic);
        self.run_allocator(|allocator, _| allocator.close_needless_promotions());

        // Also when the pass is full, since a busy shard may never have another kind.
        if self.preemption.begin(&self.core) {
            while let Some(action) = self.preemption.next(&self.core) {
                granted += self.core.apply(action, &mut self.opportunistic);
            }
        }
        if self.reservations.begin(&self.core) {
            while let Some(action) = self.reservations.next(self.core.in_order()) {
                granted += self.core.apply(action, &mut self.opportunistic);
            }
        }
        granted += self
            .run_allocator(|allocator, core| allocator.begin(core.most_grants(), in_turn == most));
        (granted + in_turn, in_turn == most)
    }

    /// Has the allocator of opportunistic containers catch up, take on `work` and do it all. Tells
    /// how many containers that granted.
    #[inline]
    pub(super) fn run_allocator(&mut self, work: impl FnOnce(&mut Allocator, &Core)) -> usize {
        let (core, allocator) = (&mut self.core, &mut self.opportunistic);
        if !allocator.is_on() {
            return 0;
        }
        let mut granted = 0;
        core.tell(allocator);
        work(allocator, core);
        while let Some(action) = allocator.next(core) {
            granted += core.apply(action, allocator);
            core.tell(allocator);
        }
        granted
    }

    #[inline]
    fn deadline(&self) -> Option<Time> {
        let opportunistic = self.opportunistic.deadline();
        let all = [
            self.core.requests().deadline(),
            self.preemption.deadline(),
            self.reservations.deadline(),
            self.core.registry_deadline(),
            opportunistic,
            self.core.gangs().deadline(),
            self.gangs.deadline(),
        ];

        all.into_iter().flatten().min().filter(|&it| it != Time::NEVER && !self.pause.is_paused())
    }

    /// Tells whether the shard may sleep.
    fn doze(&self) -> bool {
        let (core, bell) = (&self.core, &self.core.cx().link().bell);
        let may_reserve = core.cx().config().reservations.is_some() && core.has_waiting_asks();
        // These move with what other shards hold, and with who still wants containers.
        if core.limits().follows_other_shards()
            || self.preemption.is_watching()
            || may_reserve
            || self.gangs.is_watching()
            || core.limits().has_reservations()
            || !core.holds().is_empty()
        {
            bell.doze_lightly()
        } else {
            bell.doze(signal::URGENT)
        }
    }
}
