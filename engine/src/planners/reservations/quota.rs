//! Which ask a maximum, or a limit on masters, keeps its room for: the first in line beneath it.
//!
//! The room may never come, if containers that do not end hold too much of the limit, and the others
//! would wait with it for ever. So an ask that gains nothing for a while stands back, with all that
//! are as large, until it has rested. The rest is kept with its app, since the room is of no use
//! unless every shard leaves it at the same time.

use std::collections::HashMap;

use super::overdue::Overdue;
use super::{MOST_ASKS, merit};
use crate::core::{Action, AskIndex, AskState, Core, LimitIndex};
use crate::model::{AppId, AskId, QueueIndex, Resources, Time};
use crate::registry::Kind;
use crate::rules::patience;
use crate::shared::QuotaReservation;

/// The id tells whether the index still stands for the same ask.
type Key = (AskIndex, AskId);

struct Progress {
    ask: Key,
    missing: Resources,
    held: Resources,
    pending: u32,
}

impl Progress {
    /// Whether the same ask has gained no room and no container. It can lose room to a shard on
    /// which it has stood back already.
    fn has_stalled_since(&self, earlier: &Self) -> bool {
        (self.ask, &self.held, self.pending) == (earlier.ask, &earlier.held, earlier.pending)
            && earlier.missing.fits_in(&self.missing)
    }
}

#[derive(Default)]
pub(super) struct Quotas {
    /// For each reservation that others wait behind: when its ask stands back, unless it gains.
    timers: HashMap<LimitIndex, (Progress, Time)>,
    deadline: Option<Time>,
    /// The cluster's count of releases, and the apps that have stood back since it was that.
    fruitless: (u64, Vec<AppId>),
}

impl Quotas {
    #[inline]
    pub(super) fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// After every contested limit has been reviewed.
    pub(super) fn end_review(&mut self, core: &Core) {
        self.timers.retain(|&limit, _| core.limits().reservation(limit).is_some());
        self.deadline = self.timers.values().map(|it| it.1).filter(|&it| it != Time::NEVER).min();
    }

    /// Gives the change of the limit's reservation, if one is due.
    pub(super) fn review(
        &mut self,
        core: &Core,
        overdue: &Overdue,
        limit: LimitIndex,
    ) -> Option<Action> {
        let timer = self.timers.remove(&limit);
        let new = self.holder(core, overdue, limit, timer).map(|ask| {
            let local = &core.requests()[ask];
            QuotaReservation {
                queue: limit.queue(),
                is_for_masters: limit.is_for_masters(),
                app: local.app_id,
                size: Resources::clone(&local.size),
                is_restricted: local.is_restricted,
                is_for_gang: false,
            }
        });
        (new.as_ref() != core.limits().reservation(limit))
            .then_some(Action::ReserveQuota(limit, new))
    }

    fn holder(
        &mut self,
        core: &Core,
        overdue: &Overdue,
        limit: LimitIndex,
        timer: Option<(Progress, Time)>,
    ) -> Option<AskIndex> {
        let may_reserve = !overdue.is_empty() || has_large_asks(core, limit.queue());
        let [max, room] = core.room_under(limit).filter(|_| may_reserve)?;
        // Masters outlast the rest, and may be waiting for what the reservation holds back.
        let most =
            if limit.is_for_masters() { max } else { max.less(&masters_in(core, limit.queue())) };
        let released = core.cx().shared().turnover().0;
        if std::mem::replace(&mut self.fruitless.0, released) != released {
            self.fruitless.1.clear();
        }
        let ask = first_in_line(core, overdue, limit, &most, &self.fruitless.1)
            .filter(|&it| merit::is_allowed(core, overdue, it))?;
        let (local, now) = (&core.requests()[ask], core.cx().now());
        // It keeps what it has. Those behind it lose their reserved nodes, and would take them
        // again as soon as that made it let go.
        let held = core.limits().reservation(limit);
        if !held.is_some_and(|it| it.app == local.app_id && it.size == **local.size)
            && !overdue.has(core, ask)
            && !can_be_passed(core, ask)
        {
            return None;
        }
        if core.order().wanted_in(limit.queue()) & !local.class.bit() == 0
            && !core.requests().has_parked()
        {
            return Some(ask);
        }
        let progress = Progress {
            ask: (ask, local.id),
            missing: local.size.less(&room),
            held: core.order().usage_of_app(local.app).clone(),
            pending: local.pending(),
        };
        let state = &core.cx().app(local.app).state;
        let (rested_until, tries) = state.quota_rest();
        // Tries that are long past say nothing of this one.
        let tries = if now < rested_until + patience::rest(tries) { tries } else { 0 };
        let renewed = now + patience::hold(tries);
        let timer = timer.filter(|it| progress.has_stalled_since(&it.0));
        let (progress, until) = timer.unwrap_or((progress, renewed));
        if now < until {
            self.timers.insert(limit, (progress, until));
            return Some(ask);
        }
        state.rest_from_quota(now + patience::rest(tries), tries + 1);
        // Otherwise enough of them would take turns for ever, on a cluster in which nothing ends.
        self.fruitless.1.push(local.app_id);
        self.holder(core, overdue, limit, None)
    }
}

/// A shard learns that another has emptied an ask only when it tries to grant to it.
fn is_waiting(core: &Core, ask: AskIndex) -> bool {
    core.requests()[ask].is_contender() && core.requests()[ask].pending() > 0
}

/// Drops each reservation whose ask no longer waits. It costs too little to need a review.
pub(super) fn drop_ended(core: &Core) -> impl Iterator<Item = Action> {
    let (cx, requests) = (core.cx(), core.requests());
    let waits = |reserved: &QuotaReservation| {
        let app =
            cx.partitions().app(reserved.app.slot(), cx.partitions().of_queue(reserved.queue));
        let is_it =
            |&ask: &AskIndex| **requests[ask].size == reserved.size && is_waiting(core, ask);
        cx.attempt_of(reserved.app).is_some() && requests.of_app(app).iter().any(is_it)
    };
    let ended = core.limits().reservations().filter(move |(_, reserved)| !waits(reserved));
    ended.map(|(limit, _)| Action::ReserveQuota(limit, None))
}

/// The first ask in the order that only this limit, those above it and the nodes keep waiting.
/// Those that are set aside count too, so that all shards find the same.
fn first_in_line(
    core: &Core,
    overdue: &Overdue,
    limit: LimitIndex,
    most: &Resources,
    fruitless: &[AppId],
) -> Option<AskIndex> {
    let (cx, requests) = (core.cx(), core.requests());
    let asks_of = |app| {
        let mut asks = requests.of_app(app).to_vec();
        asks.retain(|&ask| requests[ask].size.fits_in(most) && is_waiting(core, ask));
        asks.sort_by_key(|&ask| (requests[ask].priority, requests[ask].arrival));
        asks
    };
    let mut resting: Vec<&Resources> = Vec::new();
    let is_awake = |&ask: &AskIndex| {
        let local = &requests[ask];
        let is_resting =
            cx.now() < cx.app(local.app).state.quota_rest().0 || fruitless.contains(&local.app_id);
        if is_resting && (merit::is_large(core, ask) || overdue.has(core, ask)) {
            resting.push(&local.size);
        }
        !is_resting && resting.iter().all(|size| !size.fits_in(&local.size))
    };
    let apps = leaves_in_order(core, limit.queue())
        .flat_map(|leaf| core.order().apps_in_order(leaf, |app| requests.is_active(app)));
    let asks =
        apps.flat_map(asks_of).filter(|&ask| core.is_past_gate(ask) && core.reaches(ask, limit));
    asks.filter(is_awake)
        .take(MOST_ASKS)
        .find(|&ask| core.published_nodes_for(ask).next().is_some())
}

/// A quick test, which errs towards yes.
fn has_large_asks(core: &Core, queue: QueueIndex) -> bool {
    let classes = core.nodes().pool(core.cx().partitions().of_queue(queue)).classes();
    let may_be_large = |class| {
        !classes.is_uniform(class) || merit::may_be_large(core, queue, classes.floor(class))
    };
    core.cx().config().reservations.is_some() && classes.in_use().any(may_be_large)
}

/// A small ask that has a node is served with the next room that comes free.
fn can_be_passed(core: &Core, ask: AskIndex) -> bool {
    let local = &core.requests()[ask];
    let open = core.nodes().pool(core.cx().partitions().of_app(local.app)).open_classes();
    merit::is_large(core, ask) || local.state != AskState::Ready || !local.class.is_in(open)
}

fn leaves_in_order(core: &Core, queue: QueueIndex) -> impl Iterator<Item = QueueIndex> {
    let mut queues = vec![queue];
    std::iter::from_fn(move || {
        loop {
            let queue = queues.pop()?;
            if core.cx().queue(queue).kind == Kind::Leaf {
                return Some(queue);
            }
            queues.extend(core.order().queues_in_order(queue).into_iter().rev());
        }
    })
}

fn masters_in(core: &Core, queue: QueueIndex) -> Resources {
    let cx = core.cx();
    if cx.config().is_capacity() {
        return cx.registry().am_used(cx.queue(queue).slot, cx.partitions().of_queue(queue));
    }
    leaves_in_order(core, queue)
        .fold(Resources::ZERO, |sum, it| sum.plus(&cx.state_of(it).masters.used()))
}
