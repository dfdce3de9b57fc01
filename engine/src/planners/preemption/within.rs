//! Preemption within a leaf: by priority and, in a capacity leaf, by user limit.
//!
//! A container goes only to an app of higher priority, or from a user who keeps their limit to one who is
//! under theirs. Its loser is not owed it back by either rule, so the kills stop.

use super::entitlement::{Basis, Loss, active_apps, kept_by, with_incoming};
use crate::accounting::Flow;
use crate::config::WithinQueueOrder;
use crate::core::{AppShares, Core};
use crate::model::{AppIndex, QueueIndex, ResourceType, Resources};

/// The apps that may take from others of their leaf, each leaf's in the order in which it serves them.
pub(super) fn claimants(core: &Core, shares: &mut AppShares) -> Vec<(AppIndex, Basis)> {
    let (cx, mut all) = (core.cx(), Vec::new());
    let Some(settings) = cx.config().within_queues() else { return all };
    for leaf in cx.leaves().filter(|&it| cx.queue(it).settings.preemption.is_preemptable_within()) {
        let has_users = cx.config().is_capacity() && core.order().users_of(leaf).len() > 1;
        let mut bases =
            [(Basis::Priority, core.goes_by_priority(leaf)), (Basis::UserLimit, has_users)];
        if settings.order == WithinQueueOrder::UserLimitFirst {
            bases.reverse();
        }
        if bases.iter().any(|it| it.1)
            && reaches(core, shares, leaf, core.order().usage_of_queue(leaf), settings.threshold)
        {
            let apps = active_apps(core, leaf);
            for (basis, _) in bases.into_iter().filter(|it| it.1) {
                all.extend(apps.iter().map(|&app| (app, basis)));
            }
        }
    }
    all
}

/// Whether `amount` is at least this fraction of the leaf's guarantee or fair share, in some type.
fn reaches(
    core: &Core,
    shares: &mut AppShares,
    leaf: QueueIndex,
    amount: &Resources,
    fraction: f64,
) -> bool {
    let cx = core.cx();
    fraction == 0.0 || {
        let whole = if cx.config().is_capacity() {
            cx.allotment(leaf).min.clone()
        } else {
            shares.of_leaf(core, leaf)
        };
        let mut types = ResourceType::first(cx.config().enforced_types())
            .filter(|&it| whole.get(it) > 0)
            .peekable();
        types.peek().is_none()
            || types.any(|it| amount.get(it) as f64 >= whole.get(it) as f64 * fraction)
    }
}

/// Whether more may be taken within the leaf for now. Its first container always may.
pub(super) fn has_budget(core: &Core, shares: &mut AppShares, leaf: QueueIndex) -> bool {
    let warned = core.cx().in_flight(leaf, Flow::Warned);
    let most = core.cx().config().within_queues().and_then(|it| it.most_at_once);
    most.is_none_or(|most| {
        most > 0.0 && (warned.is_zero() || !reaches(core, shares, leaf, &warned, most))
    })
}

/// Whether the app's user is under their limit before a container of `size`, with `more` counted beside
/// what is incoming.
pub(super) fn is_under_user_limit(
    core: &Core,
    app: AppIndex,
    size: &Resources,
    more: &Resources,
) -> bool {
    let user = core.cx().home_of(app);
    let before = with_incoming(core, user).plus(more).less(size);
    core.cx().measure(user).compare(&before, &core.user_limit_of(user)).is_lt()
}

/// A quick test, which errs towards yes, of whether `victim` has anything to lose on this basis.
pub(super) fn may_lose(core: &Core, basis: Basis, victim: AppIndex) -> bool {
    let user = core.cx().home_of(victim);
    !core.order().usage_of_app(victim).is_zero()
        && (basis == Basis::Priority
            || core
                .cx()
                .measure(user)
                .compare(&kept_by(core, user, &[]), &core.user_limit_of(user))
                .is_gt())
}

/// The highest priority of the apps that `taker` may take from.
pub(super) fn ceiling(core: &Core, (taker, basis): (AppIndex, Basis)) -> i64 {
    let own = i64::from(core.order().priority_of(taker));
    match core.cx().config().within_queues().map(|it| it.order) {
        _ if basis == Basis::Priority => own - 1,
        Some(WithinQueueOrder::PriorityFirst)
            if core.goes_by_priority(core.cx().leaf_of(taker)) =>
        {
            own
        }
        _ => i64::MAX,
    }
}

/// `losses` has the container, unless that is warned already.
pub(super) fn can_spare(
    core: &Core,
    (taker, basis): (AppIndex, Basis),
    victim: AppIndex,
    losses: &[Loss<'_>],
) -> bool {
    if basis == Basis::Priority {
        return core.outranks(taker, victim);
    }
    let (cx, user) = (core.cx(), core.cx().home_of(victim));
    cx.config().within_queues().is_some()
        && cx.queue(user).settings.preemption.is_preemptable_within()
        && user != cx.home_of(taker)
        && cx.leaf_of(victim) == cx.leaf_of(taker)
        && i64::from(core.order().priority_of(victim)) <= ceiling(core, (taker, basis))
        && cx.measure(user).compare(&kept_by(core, user, losses), &core.user_limit_of(user)).is_ge()
}
