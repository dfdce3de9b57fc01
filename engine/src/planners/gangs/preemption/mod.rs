//! Preemption for gangs, and of gangs.
//!
//! A gang that is owed room takes its partition's booking, with an eviction. Each shard warns its own
//! victims. When their time is up, the victims are chosen again from among the warned, so only those die
//! that are still needed, and none if the gang would no longer fit.

mod entitlement;
mod victims;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use entitlement::{Owed, Surplus, owed};
use victims::Search;

use super::lines::Lines;
use super::map::Map;
use super::patience::try_until;
use super::quota::Wants;
use super::want::{Scene, Want};
use crate::core::{Action, AppShares, Core};
use crate::model::{AskId, ContainerId, Member, Partition, Time};
use crate::rules::patience::OVERDUE;
use crate::shared::{Booked, Eviction, Gang, Victims, signal};
use crate::sync::Arc;

/// A search takes time in the number of containers, so a round makes only so many.
const MOST_SEARCHES: usize = 4;
/// How long the other shards have to warn their victims, and to publish their kills.
const SLACK: Duration = Duration::from_secs(5);

/// An eviction, as far as this shard has gone with it.
struct Followed {
    eviction: Arc<Eviction>,
    /// Its own victims, until it has killed or spared them.
    warned: Vec<ContainerId>,
    concluded_at: Option<Time>,
}

#[derive(Default)]
pub(super) struct Preemption {
    followed: BTreeMap<Partition, Followed>,
    /// The plain asks for which only a gang might make room.
    starved: BTreeSet<AskId>,
    /// Since when each gang has been owed room.
    owed_since: BTreeMap<AskId, Time>,
    /// Those whose search has failed, while others have yet to have theirs.
    searched: BTreeSet<AskId>,
    next_round: Time,
    /// When a timeout or a shield ends, or a round that was put off is due.
    round_alarm: Option<Time>,
    eviction_alarms: BTreeMap<Partition, Time>,
}

impl Preemption {
    pub(super) fn is_idle(&self) -> bool {
        self.followed.is_empty() && self.starved.is_empty()
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.eviction_alarms.values().copied().chain(self.round_alarm).min()
    }

    /// Tells whether any is new.
    pub(super) fn note_starved(&mut self, asks: Vec<AskId>) -> bool {
        let before = self.starved.len();
        self.starved.extend(asks);
        self.starved.len() > before
    }

    fn set_alarm(&mut self, at: Time) {
        self.round_alarm = self.round_alarm.into_iter().chain([at]).min();
    }

    /// Gives the partition in which an eviction has begun, if a round was due and began one.
    pub(super) fn start(&mut self, core: &Core, map: &Map, wants: &Wants) -> Option<Partition> {
        let (cx, now) = (core.cx(), core.cx().now());
        self.round_alarm = None;
        if !cx.config().preempts() || (wants.is_empty() && self.starved.is_empty()) {
            (self.starved, self.owed_since) = Default::default();
            return None;
        } else if now < self.next_round {
            self.set_alarm(self.next_round);
            return None;
        }
        self.next_round = now + cx.config().preemption_interval();
        let mut shares = AppShares::default();
        let mut owed = self.owed_gangs(core, &mut shares, wants);
        let stand_ins: Vec<_> = std::mem::take(&mut self.starved)
            .into_iter()
            .filter_map(|it| stand_in(core, it))
            .collect();
        owed.extend(
            stand_ins.iter().filter_map(|it| Some((it, entitlement::owed(core, &mut shares, it)?))),
        );

        let mut searches = 0;
        for (want, owed) in owed {
            let booked = cx.shared().gang_board().booked(want.partition());
            let (id, is_busy) =
                (want.gang.id(), booked.as_ref().is_some_and(|it| it.eviction.is_some()));
            if is_busy || searches == MOST_SEARCHES {
                self.starved.extend(want.gang.is_stand_in.then_some(id));
                (!is_busy).then(|| self.set_alarm(self.next_round));
            } else if self.searched.insert(id) {
                searches += 1;
                if self.evict(Scene { core, map, want }, &mut shares, owed, booked.as_ref()) {
                    self.searched.clear();
                    self.set_alarm(self.next_round);
                    return Some(want.partition());
                }
            }
        }
        if searches < MOST_SEARCHES {
            self.searched.clear();
        }
        None
    }

    /// Those that have been owed room for long enough, in their order.
    fn owed_gangs<'a>(
        &mut self,
        core: &Core,
        shares: &mut AppShares,
        wants: &'a Wants,
    ) -> Vec<(&'a Want, Owed)> {
        let (now, before, mut due) =
            (core.cx().now(), std::mem::take(&mut self.owed_since), BTreeMap::new());
        for (&id, want) in wants.iter().filter(|it| it.1.is_past_gate(core)) {
            let Some(owed) = owed(core, shares, want) else { continue };
            let since =
                *self.owed_since.entry(id).or_insert(before.get(&id).copied().unwrap_or(now));
            match since + owed.timeout {
                at if at <= now => _ = due.insert(id, (want, owed)),
                at => {
                    due.extend(
                        entitlement::owed_by_rank(core, want).map(|owed| (id, (want, owed))),
                    );
                    self.set_alarm(at);
                }
            }
        }
        let mut ordered = Vec::new();
        for partition in core.cx().partitions().all() {
            let mut lines = Lines::new(
                core,
                due.values().map(|it| it.0).filter(|it| it.partition() == partition),
            );
            while let Some(id) = lines.first(core) {
                ordered.push(due[&id]);
                lines.drop_first();
            }
        }
        ordered
    }

    /// Tells whether it has made an eviction the partition's booking.
    fn evict(
        &mut self,
        scene: Scene<'_>,
        shares: &mut AppShares,
        owed: Owed,
        booked: Option<&Booked>,
    ) -> bool {
        let Scene { core, want, .. } = scene;
        let (cx, shared) = (core.cx(), core.cx().shared());
        let mut search = Search::new(scene, Surplus { core, shares, taker: want.app, owed }, None);
        let Some(victims) = search.run() else {
            if let Some(at) = search.first_shield_to_end {
                self.set_alarm(at);
                self.starved.extend(want.gang.is_stand_in.then_some(want.gang.id()));
            }
            return false;
        };
        // With no victims it only waits for another gang's booking, which it is owed more than that one.
        let is_needless = match want.gang.is_stand_in {
            true => victims.gangs.is_empty(),
            false => {
                victims.containers.is_empty()
                    && booked.is_none_or(|it| it.gang.id() == want.gang.id())
            }
        };
        let wait = cx
            .config()
            .preemption
            .as_ref()
            .filter(|_| !victims.containers.is_empty())
            .map_or(Duration::ZERO, |it| it.kill_wait);
        let since = booked.and_then(|it| it.displaced_since).unwrap_or(cx.now());
        let displaced = booked.map(|it| it.displaced.as_ref().unwrap_or(&it.gang)).filter(|it| {
            it.id() != want.gang.id() && !it.is_stand_in && try_until(it, since, cx.now()).is_some()
        });
        let displaced = displaced.cloned();
        let new = Booked {
            gang: want.gang.clone(),
            eviction: Some(Arc::new(Eviction::new(victims, cx.now() + wait))),
            displaced_since: displaced.as_ref().map(|_| since),
            displaced,
        };
        let is_made =
            !is_needless && shared.gang_board().rebook(want.partition(), booked, Some(&new));
        if is_made {
            shared.ring(cx.others(), signal::GANGS);
        }
        is_made
    }

    /// Takes the partition's eviction as far as it can go now.
    pub(super) fn follow(&mut self, core: &Core, map: &Map, partition: Partition) -> Vec<Action> {
        let (cx, shared, mut actions) = (core.cx(), core.cx().shared(), Vec::new());
        let booked = shared.gang_board().booked(partition);
        let current = booked.as_ref().and_then(|it| it.eviction.as_ref());
        self.eviction_alarms.remove(&partition);
        let mut followed = self.followed.remove(&partition);
        if let Some(mut old) =
            followed.take_if(|it| current.is_none_or(|now| !Arc::ptr_eq(now, &it.eviction)))
        {
            old.eviction.verdict.get_or_init(|| None);
            old.conclude(cx.now(), &mut actions);
        }
        let Some((booked, eviction)) = booked.as_ref().zip(current) else { return actions };
        let mut followed = followed.unwrap_or_else(|| warn(core, eviction, &mut actions));
        let mut alarm = judge(core, map, booked, eviction);
        followed.conclude(cx.now(), &mut actions);
        if let Some((verdict, at)) = eviction.verdict.get().zip(followed.concluded_at) {
            // A victim may never stop, and another ask may have taken the room. It then starts afresh.
            let lingers = |it: &Victims| {
                map.everywhere()
                    .flat_map(|it| &it.tenants)
                    .any(|tenant| it.containers.binary_search(&tenant.id).is_ok())
            };
            alarm = verdict
                .as_ref()
                .map(|it| at + if at + SLACK <= cx.now() && lingers(it) { OVERDUE } else { SLACK })
                .filter(|&it| it > cx.now());
            if alarm.is_none() {
                shared.gang_board().rebook(
                    partition,
                    Some(booked),
                    Some(&Booked { eviction: None, ..booked.clone() }),
                );
                shared.ring(cx.others(), signal::GANGS);
                return actions;
            }
        }
        self.eviction_alarms.extend(alarm.map(|it| (partition, it)));
        self.followed.insert(partition, followed);
        actions
    }
}

fn warn(core: &Core, eviction: &Arc<Eviction>, actions: &mut Vec<Action>) -> Followed {
    let (cx, mut warned) = (core.cx(), Vec::new());
    if eviction.verdict.get().is_none() {
        warned.extend(eviction.warned.containers.iter().filter(|it| it.shard() == cx.id()));
        let is_taken = |id: &ContainerId| {
            let container = core.containers().find(*id);
            container.is_some_and(|it| {
                core.ask_of(it).is_opportunistic()
                    || core
                        .holds()
                        .victims_on(core.containers().node_of(it))
                        .any(|it| it.container.id == *id)
            })
        };
        if warned.iter().any(is_taken) {
            eviction.verdict.get_or_init(|| None);
            warned.clear();
        }
        actions.push(Action::WarnForGang(warned.clone(), eviction.kill_at));
        eviction.acknowledge(cx.id());
        cx.shared().ring(cx.others(), signal::GANGS);
    }
    Followed { eviction: eviction.clone(), warned, concluded_at: None }
}

/// Gives the verdict if it is due, and else when it will be.
fn judge(core: &Core, map: &Map, booked: &Booked, eviction: &Eviction) -> Option<Time> {
    let (cx, shared) = (core.cx(), core.cx().shared());
    if eviction.verdict.get().is_some() {
        return None;
    } else if cx.config().preempts() && cx.now() < eviction.kill_at {
        return Some(eviction.kill_at);
    }
    let concerned = |victims: &Victims| {
        let shards = victims
            .containers
            .iter()
            .map(|it| it.shard())
            .chain(victims.room.iter().map(|it| it.node.shard()));
        shards.fold(0, |all, shard| all | shard.bit())
    };
    let late = concerned(&eviction.warned) & !eviction.acknowledged();
    if late != 0 && cx.now() < eviction.kill_at + SLACK {
        return Some(eviction.kill_at + SLACK);
    } else if late != 0 {
        shared.note_silence(late);
    }
    let choose_again = || {
        let (want, mut shares) = (Want::of(core, &booked.gang)?, AppShares::default());
        let owed = owed(core, &mut shares, &want).filter(|_| {
            late == 0
                && cx.config().preempts()
                && (want.gang.is_stand_in || want.is_past_gate(core))
        })?;
        let surplus = Surplus { core, shares: &mut shares, taker: want.app, owed };
        Search::new(Scene { core, map, want: &want }, surplus, Some(&eviction.warned)).run()
    };
    eviction
        .verdict
        .get_or_init(|| choose_again().filter(|it| concerned(it) & !eviction.acknowledged() == 0));
    shared.ring(cx.others(), signal::GANGS);
    None
}

impl Followed {
    /// Carries out the verdict, if there is one.
    fn conclude(&mut self, now: Time, actions: &mut Vec<Action>) {
        let Some(verdict) = self.eviction.verdict.get().filter(|_| self.concluded_at.is_none())
        else {
            return;
        };
        self.concluded_at = Some(now);
        let must_die = |id: &ContainerId| {
            verdict.as_ref().is_some_and(|it| it.containers.binary_search(id).is_ok())
        };
        let (killed, spared) = std::mem::take(&mut self.warned).into_iter().partition(must_die);
        actions.extend(verdict.iter().flat_map(|it| &it.gangs).cloned().map(Action::Break));
        actions.extend([Action::KillForGang(killed), Action::SpareForGang(spared)]);
    }
}

/// A gang of one container of a plain ask, if that still waits and has no strict preferences.
fn stand_in(core: &Core, id: AskId) -> Option<Want> {
    let (cx, ask) = (core.cx(), core.cx().shared().find_ask(id.marked_master(false))?);
    (ask.pending() > Some(0) && ask.preferences.as_ref().is_none_or(|it| it.relaxes))
        .then_some(())?;
    let member = Member {
        ask: ask.id,
        size: ask.size.clone(),
        gpu: cx.config().gpu_in(&ask.size),
        min: 1,
        tag: ask.tag,
        priority: ask.priority,
        estimate: None,
        gpu_models: ask.gpu_models[..].into(),
        constraints: ask.terms.as_ref().and_then(|it| it.constraints.clone()),
    };
    let mut gang =
        Gang::new(cx.registry().app(ask.app).ok()?, ask.partition, Box::new([member]), cx.now());
    gang.is_stand_in = true;
    Want::of(core, &Arc::new(gang)).filter(|_| ask.gang().is_none())
}
