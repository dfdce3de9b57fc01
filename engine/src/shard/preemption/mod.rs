//! Preemption: now and then a shard surveys who is starved, warns victims on its own nodes, holds
//! their room for the starved ask, and kills them when their time is up.
//!
//! `is_justified` is the one test of a hold. It is applied when the hold is made, in each later
//! survey and before the kill, so a kill that is no longer needed is withdrawn.

mod capacity;
mod fair;
mod promises;
mod search;
mod victims;

use std::collections::HashMap;
use std::time::Duration;

use super::Shard;
use crate::ids::put;
use crate::local::{AskState, Basis, Bound, Hold, Obstacle, Purpose, Victim};
use crate::shared::Flow;
use crate::sync::Relaxed;
use crate::{AppId, AskId, Container, Event, ReleaseReason, Resources, Time};

/// How often a hold is judged again because other shards published usage while it was judged.
const MOST_RECHECKS: usize = 3;

/// What a timer is kept for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Timer {
    UnderFairShare(AppId),
    UnderMinShare(u32),
    /// An ask for which another shard may have cheaper victims.
    Patience(AskId),
}

#[derive(Default)]
pub(super) struct Survey {
    is_on: bool,
    /// Whether anything has changed since the last survey.
    is_stale: bool,
    changes_seen: usize,
    not_before: Time,
    /// When a timer ends or a kill is due, if either is to come.
    alarm: Option<Time>,
    /// When each started. One that a survey does not renew is dropped.
    timers: HashMap<Timer, Time>,
    old_timers: HashMap<Timer, Time>,
    /// By container: when it started, or when preemption was turned on.
    started: Vec<Time>,
    on_since: Time,
    fair: fair::FairSurvey,
    capacity: capacity::CapacitySurvey,
    search: search::Search,
    promises: promises::Promises,
}

impl Survey {
    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(super) fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub(super) fn note_news(&mut self) {
        self.is_stale = true;
    }

    pub(super) fn forget_shares(&mut self) {
        self.fair = fair::FairSurvey::default();
    }

    #[inline]
    pub(super) fn note_start(&mut self, container: u32, now: Time) {
        if self.is_on {
            put(&mut self.started, container, now, Time::default);
        }
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.alarm.into_iter().chain((self.is_on && self.is_stale).then_some(self.not_before)).min()
    }

    fn set_alarm(&mut self, at: Time) {
        self.alarm = self.alarm.into_iter().chain((at != Time::NEVER).then_some(at)).min();
    }

    /// Keeps a timer running, and tells whether it has run for `timeout`.
    fn has_lasted(&mut self, timer: Timer, timeout: Duration, now: Time) -> bool {
        let since =
            *self.timers.entry(timer).or_insert(*self.old_timers.get(&timer).unwrap_or(&now));
        let has_lasted = since + timeout <= now;
        if !has_lasted {
            self.set_alarm((since + timeout).max(self.not_before));
        }
        has_lasted
    }
}

impl Shard {
    /// After the configuration was loaded.
    pub(super) fn configure_preemption(&mut self) {
        let is_on = self.roster.config.preemption.as_ref().is_some_and(|it| !it.observes_only);
        if is_on != self.survey.is_on {
            self.drop_holds(|_, hold| hold.purpose != Purpose::Reservation);
            self.survey = Survey { is_on, is_stale: true, on_since: self.now, ..Survey::default() };
        }
    }

    /// For a pass that has made its grants. Tells how many more it granted.
    pub(super) fn preempt(&mut self) -> usize {
        self.survey.is_stale |= self.survey.changes_seen != self.news.changes();
        if self.survey.deadline().is_none_or(|due| self.now < due) {
            return 0;
        }
        let survey = &mut self.survey;
        (survey.is_stale, survey.alarm, survey.changes_seen) = (false, None, self.news.changes());
        survey.not_before = self.now + self.roster.config.preemption_interval();
        survey.old_timers = std::mem::take(&mut survey.timers);
        survey.search = search::Search::default();
        survey.promises = promises::Promises::default();
        survey.forget_shares();

        let is_capacity = self.roster.config.is_capacity();
        let starved = if is_capacity { self.under_guarantee() } else { self.starved_apps() };
        let preemptions =
            |shard: &Self| shard.holds.select(|it| it.purpose != Purpose::Reservation);
        preemptions(self).into_iter().rev().for_each(|hold| self.review_hold(hold));
        preemptions(self).into_iter().for_each(|hold| self.note_promise(hold));
        starved.into_iter().for_each(|(app, basis)| self.preempt_for(app, basis));
        let granted = preemptions(self).into_iter().filter(|&hold| self.kill_if_due(hold)).count();
        self.survey.is_stale |= self.survey.changes_seen != self.news.changes();
        granted
    }

    /// Withdraws the hold, or those of its warnings, that are no longer needed.
    fn review_hold(&mut self, hold: u32) {
        let Some(&Hold { ask, place, .. }) = self.holds.all.get(hold) else { return };
        self.forget_ended_victims(place);
        if !self.is_justified(hold) {
            return self.drop_hold(hold);
        }
        for at in (0..self.holds.all[hold].victims.len()).rev() {
            let Victim { app, ref size, container, .. } = self.holds.all[hold].victims[at];
            if self.needs(ask, place, &Resources::ZERO, Some((app, size))).is_empty()
                && self.devices_will_fit(place, None, &[], Some(container.id.slot()))
            {
                let victim = self.holds.all[hold].victims.remove(at);
                let pledges = self.spare(victim);
                self.return_pledges(pledges);
            }
        }
    }

    /// Another shard publishes a kill or a grant, and then returns its pledge. One look could read
    /// the usage before the first and the pledges after the second, and so count neither.
    fn is_justified(&mut self, hold: u32) -> bool {
        let mut verdict = self.looks_justified(hold);
        for _ in 0..MOST_RECHECKS {
            if self.others() == 0 || !self.follow_usage() {
                break;
            }
            verdict = self.looks_justified(hold);
        }
        verdict
    }

    /// Whether, with this hold and every other counted, its app is still owed the room, the ask
    /// will fit, and no victim falls below its share.
    fn looks_justified(&mut self, hold: u32) -> bool {
        let Hold { ask, place, ref size, purpose, ref victims, .. } = self.holds.all[hold];
        let Purpose::Preemption { basis, .. } = purpose else { return false };
        let (app, size, node) =
            (self.asks[ask].waiting.app, size.clone(), &self.nodes[place.0][place.1]);
        let victims: Vec<_> = victims.iter().map(|it| (it.app, it.size.clone())).collect();
        !node.is_draining()
            && self.allows(ask, node)
            && self.holds_for(ask, Flow::Coming) <= self.asks[ask].pending().into()
            && self.limits_admit(ask, |bound| bound != Bound::Maximum)
            && self.needs(ask, place, &Resources::ZERO, None).is_empty()
            && self.devices_will_fit(place, None, &[], None)
            && self.is_owed(app, basis, &size, &Resources::ZERO)
            && victims.iter().all(|(victim, size)| self.can_spare((app, basis), *victim, size, &[]))
    }

    /// Whether the app is owed a container of `size`, with `more` counted beside what is coming.
    fn is_owed(&mut self, app: u32, basis: Basis, size: &Resources, more: &Resources) -> bool {
        match basis {
            Basis::FairShare => self.is_owed_fair_share(app, size, more),
            Basis::MinShare => self.is_owed_min_share(app, size, more),
            Basis::Guarantee => self.is_owed_guarantee(app, size, more),
        }
    }

    fn preempt_for(&mut self, app: u32, basis: Basis) {
        let mut asks = self.apps[app].asks.clone();
        asks.sort_by_key(|&ask| (self.asks[ask].waiting.priority, self.asks[ask].waiting.arrival));
        for ask in asks {
            let is_eligible = match self.asks[ask].waiting.state {
                AskState::Idle | AskState::Parked(Obstacle::Gate) => false,
                // Some node has room, and it will take that in the end.
                AskState::Parked(Obstacle::Locality(until)) => until == Time::NEVER,
                AskState::Parked(_) => true,
                // The pass may have stopped before its turn came.
                AskState::Ready => !self.awaits_only_its_turn(ask),
            };
            if is_eligible
                && self.pass_gate(app, ask)
                && self.limits_admit(ask, |it| it != Bound::Maximum)
            {
                while self.preempt_one(app, ask, basis) {}
            }
        }
    }

    fn awaits_only_its_turn(&mut self, ask: u32) -> bool {
        let local = &self.asks[ask];
        let nodes = &mut self.nodes[self.lanes.partition(local.waiting.app)];
        nodes.choose(&local.size, local.class).is_some() && self.limits_admit(ask, |_| true)
    }

    /// Tries to make room for one more of the ask's containers.
    fn preempt_one(&mut self, app: u32, ask: u32, basis: Basis) -> bool {
        let (size, under_way) = (self.asks[ask].size.clone(), self.holds_for(ask, Flow::Coming));
        if under_way >= self.asks[ask].pending().into()
            || !self.is_owed(app, basis, &size, &size)
            || !self.keeps_promises(app, &size)
        {
            return false;
        }
        let Some(plan) =
            self.find_victims(ask, basis).filter(|plan| self.has_been_patient(ask, plan))
        else {
            return false;
        };
        for hold in self.holds.on(plan.place).to_vec() {
            if self.holds.all[hold].purpose == Purpose::Reservation {
                self.drop_hold(hold);
            }
        }
        let kill_at = self.now
            + self.roster.config.preemption.as_ref().map_or(Duration::ZERO, |it| it.kill_wait);
        let hold = self.add_hold(ask, plan.place, Purpose::Preemption { basis, kill_at });
        let victims = plan.victims.iter().map(|&container| self.mark(container)).collect();
        self.holds.all[hold].victims = victims;

        // The pledges are made, so of two racing shards the later now sees all that the other did.

        if !self.is_justified(hold) {
            let victims = std::mem::take(&mut self.holds.all[hold].victims);
            self.return_pledges(victims.into_iter().flat_map(|victim| victim.pledges).collect());
            self.drop_hold(hold);
            return false;
        }
        let warnings = self.holds.all[hold]
            .victims
            .iter()
            .map(|it| Event::PreemptionWarning(it.container, kill_at));
        self.events.extend(warnings);
        self.note_promise(hold);
        true
    }

    /// A shard cannot see the others' victims. So it lets one survey of theirs go by for each way
    /// in which they might do better, and the shard with the cheapest plan acts first.
    fn has_been_patient(&mut self, ask: u32, plan: &search::Plan) -> bool {
        let (partition, local) = (plan.place.0, &self.asks[ask]);
        let Some(id) = local.shared.as_ref().map(|it| it.id).filter(|_| self.others() != 0) else {
            return true;
        };
        let size_elsewhere = self.shared.size_of(partition).less(&self.sizes[partition]);
        let may_fit_elsewhere = local
            .size
            .fits_in(&size_elsewhere.less(&self.shared.used_by(self.others(), partition)));
        // A rack is the best that an ask with no hosts can get.
        let has_no_hosts = local.preferences().is_some_and(|it| it.hosts.is_empty());
        let distance = self.locality_of(ask, plan.place) as u32 - u32::from(has_no_hosts);
        let cost = 3 * plan.masters.min(4) + distance + u32::from(may_fit_elsewhere);
        let wait = self.roster.config.preemption_interval().saturating_mul(2 * cost);
        cost == 0 || self.survey.has_lasted(Timer::Patience(id), wait, self.now)
    }

    fn mark(&mut self, container: u32) -> Victim {
        let slot = self.containers[container];
        let (local, node) =
            (&self.asks[slot.ask], self.nodes[self.lanes.partition(slot.app)][slot.node].id);
        let id = self.containers.id(container);
        let gpus = self.gpus_of(container);
        let container = Container { id, node, app: local.app, ask: local.id, tag: local.tag, gpus };
        let size = local.size.clone();
        Victim {
            container,
            app: slot.app,
            pledges: self.pledge_flow(slot.app, Flow::Going, &size),
            size,
        }
    }

    /// Tells whether the hold became a grant.
    fn kill_if_due(&mut self, hold: u32) -> bool {
        let Some(&Hold { purpose: Purpose::Preemption { kill_at, .. }, place, .. }) =
            self.holds.all.get(hold)
        else {
            return false;
        };
        if self.now < kill_at {
            self.survey.set_alarm(kill_at);
            return false;
        }
        // The kills before this one may have changed the picture.
        self.review_hold(hold);
        let Some(entry) = self.holds.all.get(hold).filter(|it| !self.rests_on_later_kills(it))
        else {
            return false;
        };
        for id in entry.victims.iter().map(|victim| victim.container.id).collect::<Vec<_>>() {
            self.count_loss(id.slot());
            self.evict(id.slot(), ReleaseReason::Preempted);
        }
        self.forget_ended_victims(place);
        self.serve_hold(hold)
    }

    /// Whether the ask needs room from victims of the node's other holds whose time is not up.
    /// Those may yet be spared, and its own would then have died for nothing.
    fn rests_on_later_kills(&self, hold: &Hold) -> bool {
        let neighbours = self.holds.on(hold.place).iter().map(|&it| &self.holds.all[it]);
        let (later, due): (Vec<_>, Vec<_>) =
            neighbours.partition(|it| it.kill_at() > Some(self.now));
        let victims = due.into_iter().flat_map(|it| &it.victims);
        let room = victims.fold(self.really_free(hold.place), |room, it| room.plus(&it.size));
        !later.is_empty() && !hold.size.fits_in(&room)
    }

    fn count_loss(&self, container: u32) {
        let (slot, survey) = (self.containers[container], &self.survey);
        let started = survey.started.get(container as usize).copied().unwrap_or_default();
        let millis = self.now.since(started.max(survey.on_since)).as_millis();
        let size = &self.asks[slot.ask].size;
        let seconds = |kind| {
            ((u128::from(size.get(kind)) * millis + 500) / 1000).try_into().unwrap_or(u64::MAX)
        };
        let lost = Resources::from_fn(size.width(), seconds);
        for queue in self.lineage(self.tree.home_of(slot.app)) {
            let state = &self.queues[queue].record.state.partitions[self.lanes.partition(queue)];
            state.preempted.fetch_add(1, Relaxed);
            state.seconds_lost.contribute(&mut Resources::ZERO.clone(), &lost);
        }
    }

    /// What the app's asks want, on all shards.
    fn pending_of(&self, app: u32) -> Resources {
        self.apps[app].asks.iter().map(|&ask| &self.asks[ask]).fold(
            Resources::ZERO,
            |sum, local| {
                let count = u64::from(local.pending());
                sum.plus(&Resources::from_fn(local.size.width(), |it| {
                    local.size.get(it).saturating_mul(count)
                }))
            },
        )
    }
}
