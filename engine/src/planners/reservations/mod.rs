//! Reservations: a large ask that is being passed over holds the room on a node, and under its
//! limits, as that comes free.

mod choice;
mod merit;
mod overdue;
mod quota;
mod stalls;

use std::time::Duration;

use overdue::Overdue;
use quota::Quotas;
use stalls::Stalls;

use crate::core::{
    Action, AppShares, AskIndex, Class, Core, Hold, HoldIndex, LimitIndex, NodeIndex, Obstacle,
    Purpose,
};
use crate::model::{Partition, Time};

/// A busy shard looks again once its grants and releases reach this fraction of its containers.
const REVIEW_DIVISOR: usize = 256;
/// How many asks of one size class a review reserves for, and how many that are set aside.
const MOST_ASKS: usize = 16;
/// A review takes time in the number of holds and of apps. From this many holds, or eight times
/// as many apps, a rest follows it, so that reviews take a small part of the shard's time.
const RESTS_FROM: usize = 64;
const REST_FOR_EACH: Duration = Duration::from_micros(100);
/// YARN looks at a reservation once in each heartbeat.
const LONGEST_REST: Duration = Duration::from_secs(1);

/// What is left to do in a review.
enum Step {
    /// Drops a reservation that is of no use, or whose node is not coming free.
    Check(HoldIndex),
    /// Looks at the size classes that apps wait for and no node has room for.
    Partition(Partition),
    /// Reserves for the next ask of such a class. Those before it are set aside meanwhile.
    Class(Partition, Class, Vec<AskIndex>),
    /// Looks at the asks whose class has room, but not on a node that will do for them.
    Parked(Obstacle),
    /// Reserves for such an ask, which is ready for the moment, if it deserves that.
    Consider(AskIndex),
    /// Reserves one more node.
    Reserve(AskIndex),
    /// Another shard may have taken the last reservation that the bounds allow.
    Confirm(AskIndex, NodeIndex),
    /// Looks at the limits that have refused an ask, as the steps before have found.
    Limits,
    Limit(LimitIndex),
    Act(Action),
    End,
}

#[derive(Default)]
pub(crate) struct Reserver {
    /// The next is last.
    steps: Vec<Step>,
    shares: AppShares,
    overdue: Overdue,
    stalls: Stalls,
    quotas: Quotas,
    rests_until: Time,
    /// Whether a review waits for the end of the rest.
    is_put_off: bool,
    /// The core's count of changes at the last review, unless other news has come since.
    reviewed_at: Option<usize>,
    /// Where the next sample of nodes starts.
    next_node: u32,
}

impl Reserver {
    pub(crate) fn note_news(&mut self) {
        self.reviewed_at = None;
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Time> {
        if self.is_put_off { Some(self.rests_until) } else { self.quotas.deadline() }
    }

    /// For a pass that has made its grants. Tells whether a review has begun.
    #[inline]
    pub(crate) fn begin(&mut self, core: &Core) -> bool {
        let (cx, usage) = (core.cx(), core.usage());
        self.overdue.look_if_due(core);
        let is_on = cx.config().reservations.is_some() || !self.overdue.is_empty();
        if !is_on
            && core.holds().is_empty()
            && !core.limits().has_reservations()
            && !self.is_put_off
        {
            return false;
        }
        let batch = if usage.is_idle() { 0 } else { core.containers().len() / REVIEW_DIVISOR };
        let is_due = self.quotas.deadline().is_some_and(|it| it <= cx.now());
        if !is_due && self.reviewed_at.is_some_and(|at| usage.changes() - at <= batch) {
            return false;
        }
        self.is_put_off = cx.now() < self.rests_until;
        if self.is_put_off {
            self.note_news();
            self.steps.extend(quota::drop_ended(core).map(Step::Act));
            return !self.steps.is_empty();
        }
        self.shares = AppShares::default();
        self.stalls.forget_ended(core);
        self.steps.extend([Step::End, Step::Limits]);
        if is_on {
            self.steps.extend([Obstacle::Locality(Time::NEVER), Obstacle::Room].map(Step::Parked));
            self.steps.extend(cx.partitions().all().rev().map(Step::Partition));
        }
        self.steps
            .extend(core.holds().select(Hold::is_reservation).into_iter().rev().map(Step::Check));
        true
    }

    /// The order must be up to date.
    pub(crate) fn next(&mut self, core: &Core) -> Option<Action> {
        loop {
            let step = self.steps.pop()?;
            if let Some(action) = self.take(core, step) {
                return Some(action);
            }
        }
    }

    fn take(&mut self, core: &Core, step: Step) -> Option<Action> {
        match step {
            Step::Check(hold) => {
                let entry = core.holds().get(hold)?;
                let is_kept = merit::is_of_use(core, &self.overdue, entry)
                    && !self.stalls.must_move(core, entry);
                return (!is_kept).then_some(Action::Withdraw(hold));
            }
            Step::Partition(partition) => {
                let closed =
                    core.order().waiting(partition) & !core.nodes().pool(partition).open_classes();
                let classes: Vec<_> = Class::each_of(closed).collect();
                self.steps.extend(
                    classes.into_iter().rev().map(|it| Step::Class(partition, it, Vec::new())),
                );
            }
            Step::Class(partition, class, served) => {
                return self.take_class(core, partition, class, served);
            }
            Step::Parked(obstacle) => {
                let mut asks = core.requests().parked_by(obstacle);
                asks.retain(|&ask| {
                    !core.requests()[ask].is_borrowed()
                        && merit::is_within_bounds(core, ask, 1)
                        && (merit::is_large(core, ask) || self.overdue.has(core, ask))
                });
                for ask in asks.into_iter().take(MOST_ASKS).rev() {
                    // Only a ready ask has a place in the order.
                    let [wake, park] =
                        [Action::Wake(ask), Action::Park(ask, obstacle)].map(Step::Act);
                    self.steps.extend([park, Step::Consider(ask), wake]);
                }
            }
            Step::Consider(ask) if !core.limits_admit(ask, |_| true) => {
                return core.is_past_gate(ask).then_some(Action::Screen(ask));
            }
            Step::Consider(ask) => {
                let is_due = self.deserves_node(core, ask);
                self.steps.extend(is_due.then_some(Step::Reserve(ask)));
            }
            Step::Reserve(ask) if merit::is_within_bounds(core, ask, 1) => {
                let node = choice::node_for(core, &self.stalls, ask, &mut self.next_node)?;
                self.steps.push(Step::Confirm(ask, node));
                return Some(Action::Hold {
                    ask,
                    node,
                    purpose: Purpose::Reservation,
                    victims: Vec::new(),
                });
            }
            Step::Reserve(_) => {}
            Step::Confirm(ask, _) if merit::is_within_bounds(core, ask, 0) => {
                self.steps.push(Step::Reserve(ask))
            }
            Step::Confirm(_, node) => {
                return core.holds().on(node).last().copied().map(Action::Withdraw);
            }
            Step::Limits => {
                self.steps.extend(core.limits().contested().into_iter().rev().map(Step::Limit))
            }
            Step::Limit(limit) => return self.quotas.review(core, &self.overdue, limit),
            Step::Act(action) => return Some(action),
            Step::End => self.end(core),
        }
        None
    }

    fn take_class(
        &mut self,
        core: &Core,
        partition: Partition,
        class: Class,
        mut served: Vec<AskIndex>,
    ) -> Option<Action> {
        if let Some(ask) =
            core.first_ask(partition.root(), class.bit()).filter(|_| served.len() < MOST_ASKS)
        {
            if !core.is_past_gate(ask) || !core.limits_admit(ask, |_| true) {
                self.steps.push(Step::Class(partition, class, served));
                return Some(Action::Screen(ask));
            }
            if self.deserves_node(core, ask) {
                served.push(ask);
                let park = Step::Act(Action::Park(ask, Obstacle::Room));
                self.steps.extend([
                    Step::Class(partition, class, served),
                    park,
                    Step::Reserve(ask),
                ]);
                return None;
            }
        }
        self.steps.extend(served.into_iter().map(Action::Wake).map(Step::Act));
        None
    }

    fn deserves_node(&mut self, core: &Core, ask: AskIndex) -> bool {
        (merit::is_large(core, ask) && merit::deserves_node(core, &mut self.shares, ask))
            || self.overdue.is_next(core, ask)
    }

    fn end(&mut self, core: &Core) {
        self.reviewed_at = Some(core.usage().changes());
        self.quotas.end_review(core);
        let effort = core.holds().len() + core.cx().registry().apps.len() / 8;
        if effort >= RESTS_FROM
            && (core.has_waiting_asks() || !core.limits().contested().is_empty())
        {
            self.rests_until = core.cx().now() + LONGEST_REST.min(REST_FOR_EACH * effort as u32);
        }
    }
}
