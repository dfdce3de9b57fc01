//! One round: review the holds that there are, make new ones, and kill for those that are due.
//!
//! One test of a hold is applied when it is made, in each later round and before the kill, so a
//! kill that is no longer needed is withdrawn.

use super::entitlement::{Basis, Entitlements};
use super::search::{Plan, Search};
use super::threshold::Threshold;
use super::timers::{Timer, Timers};
use super::turns::Turns;
use super::victims::devices_will_fit;
use super::{fair, within};
use crate::accounting::Flow;
use crate::collections::Table;
use crate::core::{
    Action, AskIndex, AskState, Core, Hold, HoldIndex, NodeIndex, Obstacle, Purpose,
};
use crate::model::{AppIndex, Partition, QueueIndex, Resources, Time, TypeSet};

/// How often a hold is judged again because other shards published usage while it was judged.
const MOST_RECHECKS: usize = 3;

/// An ask, and what entitles it to preempt.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub(super) ask: AskIndex,
    pub(super) basis: Basis,
}

/// What is left to do in a round.
#[derive(Clone, Copy)]
enum Step {
    /// Withdraws a hold that is no longer justified.
    Review(HoldIndex),
    /// Withdraws the needless warnings of a hold's first so many victims.
    Trim(HoldIndex, usize),
    /// Notes the holds that are left, which new ones must not void.
    Record,
    /// Lines up the leaves that are short on this basis.
    LineUp(Basis),
    /// Gives the next of their apps a turn, which lasts for one container.
    Turn(Basis),
    /// Makes room for as much as the app is owed.
    App(AppIndex, Basis),
    /// Makes room for the ask, unless something else holds it.
    Ask(Claim),
    /// Makes room for one more of its containers.
    Preempt(Claim),
    /// Judges the hold that was just made, now that all shards can see it.
    Confirm(Claim, NodeIndex),
    Kills,
    /// Reviews a hold that is due, since the kills before it may have changed the picture.
    Due(HoldIndex),
    Kill(HoldIndex),
}

pub(super) struct Round {
    /// The next is last.
    steps: Vec<Step>,
    entitlements: Entitlements,
    threshold: Threshold,
    search: Search,
    turns: Turns,
    rechecks: usize,
}

fn preemptions(core: &Core) -> impl DoubleEndedIterator<Item = HoldIndex> + use<> {
    core.holds().select(|hold| !hold.is_reservation()).into_iter()
}

/// The leaves of the labels under which anything is borrowed or could be.
fn owners(core: &Core) -> Vec<QueueIndex> {
    let cx = core.cx();
    let has_borrowers = |partition: Partition| {
        let mut asks = core
            .order()
            .apps_beneath(partition.root())
            .into_iter()
            .flat_map(|it| core.requests().of_app(it));
        asks.any(|&it| core.requests()[it].is_borrowed())
    };
    let partitions: Vec<_> =
        cx.partitions().all().skip(1).filter(|&it| has_borrowers(it)).collect();
    cx.leaves().filter(|&it| partitions.contains(&cx.partitions().of_queue(it))).collect()
}

impl Round {
    pub(super) fn new(core: &Core, timers: &mut Timers) -> Self {
        let (mut entitlements, mut steps) = (Entitlements::new(core), vec![Step::Kills]);
        let within = within::claimants(core, &mut entitlements.shares);
        steps.extend(within.into_iter().rev().map(|(app, basis)| Step::App(app, basis)));
        if core.cx().config().is_capacity() {
            // A leaf's own guarantee comes before any parent's share, and before any balance.
            steps.extend(
                [Basis::Balance, Basis::ParentShare, Basis::Guarantee(TypeSet::ALL)]
                    .map(Step::LineUp),
            );
        } else {
            let starved = fair::starved_apps(core, &mut entitlements.shares, timers);
            steps.extend(starved.into_iter().rev().map(|(app, basis)| Step::App(app, basis)));
        }
        steps.extend(core.requests().has_borrowers().then_some(Step::LineUp(Basis::Reclaim)));
        steps.push(Step::Record);
        steps.extend(preemptions(core).map(Step::Review));
        Self {
            steps,
            entitlements,
            threshold: Threshold::default(),
            search: Search::default(),
            turns: Turns::default(),
            rechecks: 0,
        }
    }

    /// Whether it left a search to the next round.
    pub(super) fn is_cut_short(&self) -> bool {
        self.search.is_cut_short()
    }

    pub(super) fn next(
        &mut self,
        core: &Core,
        timers: &mut Timers,
        bases: &mut Table<HoldIndex, Basis>,
        on_since: Time,
    ) -> Option<Action> {
        loop {
            let step = self.steps.pop()?;
            let action = match step {
                Step::Review(hold) => self.review(core, hold, bases),
                Step::Trim(hold, victims) => self.trim(core, hold, victims),
                Step::Record => {
                    preemptions(core).for_each(|it| {
                        self.entitlements.record(core, &core.holds()[it], bases[it])
                    });
                    None
                }
                Step::LineUp(basis) => {
                    let leaves = match basis {
                        Basis::Reclaim => owners(core),
                        _ => self.entitlements.targets.short_leaves(core, basis),
                    };
                    self.turns = Turns::new(core, leaves);
                    self.then([Step::Turn(basis)])
                }
                Step::Turn(basis) => self
                    .turns
                    .next()
                    .and_then(|app| self.then([Step::App(app, basis), Step::Turn(basis)])),
                Step::App(app, basis) => {
                    let mut asks = core.requests().of_app(app).to_vec();
                    asks.sort_by_key(|&ask| {
                        (core.requests()[ask].priority, core.requests()[ask].arrival)
                    });
                    self.then(asks.into_iter().map(|ask| Step::Ask(Claim { ask, basis })))
                }
                Step::Ask(claim) => self.screen(core, claim),
                Step::Preempt(claim) => self.preempt(core, claim, timers),
                Step::Confirm(claim, node) => self.confirm(core, claim, node, bases),
                Step::Kills => self.then(preemptions(core).map(Step::Due)),
                Step::Due(hold) => match core.holds().get(hold).and_then(Hold::kill_at) {
                    Some(at) if at <= core.cx().now() => {
                        self.then([Step::Review(hold), Step::Kill(hold)])
                    }
                    later => later.inspect(|&at| timers.set_alarm(at)).and(None),
                },
                Step::Kill(hold) => core
                    .holds()
                    .get(hold)
                    .filter(|it| !rests_on_later_kills(core, it))
                    .map(|_| Action::Kill(hold, on_since)),
            };
            if action.is_some() {
                return action;
            }
        }
    }

    /// Has these steps taken next, in their order. It gives no action.
    fn then(
        &mut self,
        steps: impl IntoIterator<Item = Step, IntoIter: DoubleEndedIterator>,
    ) -> Option<Action> {
        self.steps.extend(steps.into_iter().rev());
        None
    }

    fn review(
        &mut self,
        core: &Core,
        hold: HoldIndex,
        bases: &Table<HoldIndex, Basis>,
    ) -> Option<Action> {
        let entry = core.holds().get(hold)?;
        match self.judge(core, entry, bases[hold], Step::Review(hold)) {
            Ok(true) => self.then([Step::Trim(hold, entry.victims.len())]),
            Ok(false) => Some(Action::Withdraw(hold)),
            Err(action) => Some(action),
        }
    }

    fn trim(&mut self, core: &Core, hold: HoldIndex, first: usize) -> Option<Action> {
        let Hold { node, ref victims, .. } = core.holds()[hold];
        // Another hold on the node may rest on this one's victim, for a type that this ask lacks.
        let asks = || core.holds().each_on(node).filter(|it| !it.is_reservation()).map(|it| it.ask);
        let at = victims[..first].iter().rposition(|it| {
            asks().all(|ask| {
                core.needs(ask, node, &Resources::ZERO, Some((it.app, &it.size))).is_empty()
            }) && devices_will_fit(core, node, None, &[], Some(it.container.id))
        })?;
        self.steps.push(Step::Trim(hold, at));
        Some(Action::Spare(hold, victims[at].container.id))
    }

    /// Whether the hold is justified, or else what to do before `step` is taken again.
    ///
    /// Another shard publishes a kill or a grant, and then takes its hold out of the shared counts.
    /// One look could read the usage before the first and the counts after the second, and so see
    /// neither.
    fn judge(
        &mut self,
        core: &Core,
        hold: &Hold,
        basis: Basis,
        step: Step,
    ) -> Result<bool, Action> {
        let verdict = self.entitlements.justify(core, hold, basis);
        if self.rechecks < MOST_RECHECKS
            && core.cx().link().changed_apps.iter().any(|it| !it.is_empty())
        {
            self.rechecks += 1;
            self.steps.push(step);
            return Err(Action::FollowUsage);
        }
        self.rechecks = 0;
        Ok(verdict)
    }

    fn screen(&mut self, core: &Core, claim @ Claim { ask, .. }: Claim) -> Option<Action> {
        let local = &core.requests()[ask];
        let is_eligible = match local.state {
            _ if local.is_borrowed() => false,
            AskState::Idle | AskState::Parked(Obstacle::Gate) => false,
            // Some node has room, and it will take that in the end.
            AskState::Parked(Obstacle::Locality(until)) => until == Time::NEVER,
            AskState::Parked(_) => true,
            // The pass may have stopped before its turn came.
            AskState::Ready => {
                let pool = core.nodes().pool(core.cx().partitions().of_app(local.app));
                !pool.has_room(&local.size, local.class) || !core.limits_admit(ask, |_| true)
            }
        };
        if is_eligible && claim.basis.is_fair() && !self.threshold.is_passed(core, ask) {
            return None;
        }
        if is_eligible && !core.is_past_gate(ask) {
            return Some(Action::Screen(ask));
        }
        let may_preempt = is_eligible && core.limits_admit(ask, |it| claim.basis.awaits(it));
        self.steps.extend(may_preempt.then_some(Step::Preempt(claim)));
        // A pass that was full has not found out which classes fit nowhere.
        let open = core.nodes().pool(core.cx().partitions().of_app(local.app)).open_classes();
        (local.state == AskState::Ready && local.class.is_in(open)).then_some(Action::Search(ask))
    }

    fn preempt(
        &mut self,
        core: &Core,
        Claim { ask, mut basis }: Claim,
        timers: &mut Timers,
    ) -> Option<Action> {
        let local = &core.requests()[ask];
        if let Basis::Guarantee(_) = basis {
            let (leaf, size) = (core.cx().leaf_of(local.app), &local.size);
            basis = Basis::Guarantee(self.entitlements.targets.types_owed(
                core,
                (leaf, basis),
                size,
                size,
            ));
        }
        let claim = Claim { ask, basis };
        // Constraints count only what runs, so two holds could be for one place.
        let is_counted = local.terms().is_some_and(|it| it.counted().is_some());
        let is_owed = local.holds(Flow::Incoming)
            < local.pending().min(if is_counted { 1 } else { u32::MAX }).into()
            && (!basis.is_within_leaf()
                || within::has_budget(
                    core,
                    &mut self.entitlements.shares,
                    core.cx().leaf_of(local.app),
                ))
            && self.entitlements.is_owed(core, local.app, basis, &local.size, &local.size)
            && self.entitlements.keeps_holds_owed(core, local.app, &local.size);
        let plan = is_owed.then(|| self.search.find(core, &mut self.entitlements, claim)).flatten();
        if is_owed && plan.is_none() {
            self.search.first_shield_to_end.inspect(|&at| timers.set_alarm(at));
            return core.gangs().is_on().then_some(Action::NoteStarved(ask));
        }
        let Plan { node, victims, basis, .. } =
            plan.filter(|it| has_been_patient(core, ask, it, timers))?;
        self.steps.push(Step::Confirm(Claim { ask, basis }, node));
        let (settings, is_balancing) =
            (core.cx().config().preemption.as_ref()?, basis == Basis::Balance);
        let wait = if is_balancing { settings.capacity.balance_wait } else { settings.kill_wait };
        let purpose = Purpose::Preemption { kill_at: core.cx().now() + wait, is_balancing };
        Some(Action::Hold { ask, node, purpose, victims })
    }

    /// Whether the older holds on a new one's node are still justified. Victims within a leaf count
    /// against what that leaf can spare for others, and the new hold may rest on the room of one that it voids.
    fn voids_none(&mut self, core: &Core, new: HoldIndex, bases: &Table<HoldIndex, Basis>) -> bool {
        let holds = core.holds();
        let mut older = holds.on(holds[new].node).iter().copied().filter(|&it| it != new);
        older.all(|it| {
            bases[it].is_within_leaf() || self.entitlements.justify(core, &holds[it], bases[it])
        })
    }

    /// The hold is in the shared counts, so of two racing shards the later sees all that the other did.
    fn confirm(
        &mut self,
        core: &Core,
        claim: Claim,
        node: NodeIndex,
        bases: &mut Table<HoldIndex, Basis>,
    ) -> Option<Action> {
        let hold = *core.holds().on(node).last()?;
        match self.judge(core, &core.holds()[hold], claim.basis, Step::Confirm(claim, node)) {
            Ok(true) if !claim.basis.is_within_leaf() || self.voids_none(core, hold, bases) => {}
            Ok(_) => return Some(Action::Abandon(hold)),
            Err(action) => return Some(action),
        }
        bases.insert(hold, claim.basis);
        self.entitlements.record(core, &core.holds()[hold], claim.basis);
        if claim.basis.takes_turns() {
            // The turn is over, so the app's other asks wait for its next.
            while self.steps.pop_if(|step| matches!(step, Step::Ask(_))).is_some() {}
            self.turns.note_served(core);
        } else {
            self.steps.push(Step::Preempt(claim));
        }
        Some(Action::Warn(hold))
    }
}

/// A shard cannot see the others' victims. So it lets one round of theirs go by for each way in
/// which they might do better, and the shard with the cheapest plan acts first.
fn has_been_patient(core: &Core, ask: AskIndex, plan: &Plan, timers: &mut Timers) -> bool {
    let (cx, local, partition) = (core.cx(), &core.requests()[ask], plan.node.partition());
    if cx.others() == 0 {
        return true;
    }
    let size_elsewhere = cx.shared().size_of(partition).less(core.nodes().pool(partition).size());
    let may_fit_elsewhere =
        local.size.fits_in(&size_elsewhere.less(&cx.shared().used_by(cx.others(), partition)));
    // A rack is the best that an ask with no hosts can get.
    let has_no_hosts = local.preferences().is_some_and(|it| it.hosts.is_empty());
    let distance =
        core.locality_of(ask, plan.node).map_or(0, |it| it as u32) - u32::from(has_no_hosts);
    let cost = 3 * plan.masters.min(4) + distance + u32::from(may_fit_elsewhere);
    let wait = cx.config().preemption_interval().saturating_mul(2 * cost);
    cost == 0 || timers.has_lasted(Timer::Patience(local.id), wait)
}

/// Whether the ask needs room from victims of the node's other holds whose time is not up. Those
/// may yet be spared, and its own would then have died for nothing.
fn rests_on_later_kills(core: &Core, hold: &Hold) -> bool {
    let (later, due): (Vec<_>, Vec<_>) =
        core.holds().each_on(hold.node).partition(|it| it.kill_at() > Some(core.cx().now()));
    let victims = due.into_iter().flat_map(|it| &it.victims);
    let room = core.really_free(hold.node).plus(&core.stopping().room_on(hold.node));
    let room = victims.fold(room, |room, it| room.plus(&it.size));
    !later.is_empty() && !hold.size.fits_in(&room)
}
