//! Who is starved, and who has something to spare, among fair queues.

use super::entitlement::{Basis, active_apps, with_incoming};
use super::timers::{Timer, Timers};
use crate::accounting::Flow;
use crate::core::{AppShares, Core};
use crate::model::{AppIndex, QueueIndex, ResourceType, Resources, TypeSet, floor};

/// The apps that have been starved for long enough. As in YARN, the least lack goes first.
pub(super) fn starved_apps(
    core: &Core,
    shares: &mut AppShares,
    timers: &mut Timers,
) -> Vec<(AppIndex, Basis)> {
    let mut starved = Vec::new();
    // The timers run whether the cluster is busy or not.
    for leaf in core.cx().leaves().filter(|&leaf| core.requests().has_active_apps(leaf)) {
        starved.extend(starved_in(core, leaf, shares, timers));
    }
    starved.sort_by_cached_key(|&(app, basis)| memory_lacked(core, app, basis, shares));
    starved
}

fn starved_in(
    core: &Core,
    leaf: QueueIndex,
    shares: &mut AppShares,
    timers: &mut Timers,
) -> Vec<(AppIndex, Basis)> {
    let (cx, mut starved) = (core.cx(), Vec::new());
    let settings = &cx.queue(leaf).settings.preemption.starvation;
    let min_share_timeout =
        settings.min_share_timeout.filter(|_| !cx.allotment(leaf).min.is_zero());
    if settings.fair_share_timeout.is_none() && min_share_timeout.is_none() {
        return starved;
    }
    let apps = active_apps(core, leaf);
    if let Some(timeout) = settings.fair_share_timeout {
        // Of those with one priority, the order puts those furthest below their share first.
        let (mut below, mut others) = (Vec::new(), Vec::new());
        for equals in
            apps.chunk_by(|&a, &b| core.order().priority_of(a) == core.order().priority_of(b))
        {
            let count = equals
                .iter()
                .take_while(|&&app| shares.is_below(core, app, settings.threshold()))
                .count();
            below.extend(equals[..count].iter().map(|&app| (app, Basis::FairShare)));
            others.extend(&equals[count..]);
        }
        let others = others.iter().filter(|_| core.shared_types(leaf).any(ResourceType::is_custom));
        let in_part = others.filter_map(|&app| Some((app, custom_basis(core, app, shares)?)));
        let has_lasted =
            |it: &(_, _)| timers.has_lasted(Timer::UnderFairShare(cx.app(it.0).id), timeout);
        starved.extend(below.into_iter().chain(in_part).filter(has_lasted));
    }
    if let Some(timeout) = min_share_timeout
        && apps.iter().any(|&app| core.is_below_min(leaf, &core.requests().pending_of(app)))
        && timers.has_lasted(Timer::UnderMinShare(leaf), timeout)
    {
        starved.extend(apps.into_iter().map(|app| (app, Basis::MinShare)));
    }
    starved
}

/// For an app that wants a custom type and is under its threshold in it, whatever else it holds.
fn custom_basis(core: &Core, app: AppIndex, shares: &mut AppShares) -> Option<Basis> {
    let pending = Some(core.requests().pending_of(app)).filter(|it| !it.is_built_in())?;
    let lacked = due_to(core, app, &shares.of(core, app)).less(core.order().usage_of_app(app));
    let mut types = custom_types(&pending).filter(|&kind| lacked.get(kind) > 0).peekable();
    types.peek().is_some().then(|| Basis::CustomShare(types.collect()))
}

/// The part of its `share` up to which the app preempts.
pub(super) fn due_to(core: &Core, app: AppIndex, share: &Resources) -> Resources {
    let leaf = core.cx().queue(core.cx().home_of(app));
    let threshold = leaf.settings.preemption.starvation.threshold();
    Resources::from_fn(share.width(), |kind| floor(share.get(kind) as f64 * threshold))
}

pub(super) fn custom_types(amounts: &Resources) -> impl Iterator<Item = ResourceType> {
    amounts.amounts().map(|(kind, _)| kind).filter(|kind| kind.is_custom())
}

/// Whether the app has a fair share in the type.
pub(super) fn is_shared(core: &Core, app: AppIndex, kind: ResourceType) -> bool {
    core.shared_types(core.cx().home_of(app)).any(|it| it == kind)
}

fn memory_lacked(core: &Core, app: AppIndex, basis: Basis, shares: &mut AppShares) -> u64 {
    let (cx, leaf) = (core.cx(), core.cx().home_of(app));
    if basis == Basis::MinShare {
        return cx.allotment(leaf).min.less(core.order().usage_of_queue(leaf)).memory_mb();
    }
    let due = due_to(core, app, &shares.of(core, app)).memory_mb();
    let lacked = due.saturating_sub(core.order().usage_of_app(app).memory_mb());
    lacked.min(core.requests().pending_of(app).memory_mb())
}

/// An app is owed what keeps it within its threshold in every judged type that the ask uses.
pub(super) fn is_owed_share(
    core: &Core,
    (app, basis): (AppIndex, Basis),
    share: &Resources,
    size: &Resources,
    more: &Resources,
) -> bool {
    let (cx, leaf) = (core.cx(), core.cx().home_of(app));
    let settings = &cx.queue(leaf).settings.preemption.starvation;
    let incoming = cx.app(app).state.in_flight.amount(Flow::Incoming);
    let after = core.order().usage_of_app(app).plus(&incoming).plus(more);
    let is_judged = |&kind: &_| size.get(kind) > 0 && basis.types().contains(kind);
    let mut used = core.shared_types(leaf).filter(is_judged).peekable();
    settings.fair_share_timeout.is_some()
        && used.peek().is_some()
        && used.all(|kind| after.get(kind) <= floor(share.get(kind) as f64 * settings.threshold()))
}

/// A leaf is owed what keeps it within its minimum, in the types where it is under it.
pub(super) fn is_owed_min(
    core: &Core,
    leaf: QueueIndex,
    size: &Resources,
    more: &Resources,
) -> bool {
    let (after, min) = (with_incoming(core, leaf).plus(more), &core.cx().allotment(leaf).min);
    core.cx().queue(leaf).settings.preemption.starvation.min_share_timeout.is_some()
        && core.is_below_min(leaf, size)
        && core.deficits(leaf, size).all(|kind| after.get(kind) <= min.get(kind))
}

/// Whether the app, left with `kept` after losing a container of `size`, is still at its `share`
/// in some type.
pub(super) fn keeps_share(
    core: &Core,
    app: AppIndex,
    share: &Resources,
    size: &Resources,
    kept: &Resources,
) -> bool {
    let mut types = core.shared_types(core.cx().home_of(app));
    types.any(|kind| kept.get(kind) >= share.get(kind) && kept.get(kind) + size.get(kind) > 0)
}

/// Whether the leaf, left with `kept`, still has its minimum in the types that it loses.
pub(super) fn keeps_min(core: &Core, leaf: QueueIndex, size: &Resources, kept: &Resources) -> bool {
    let min = &core.cx().allotment(leaf).min;
    ResourceType::first(core.types_ordered_in(leaf))
        .all(|kind| size.get(kind) == 0 || kept.get(kind) >= min.get(kind))
}

/// As `keeps_min`, in the custom types alone.
pub(super) fn keeps_custom_min(
    core: &Core,
    leaf: QueueIndex,
    size: &Resources,
    kept: &Resources,
) -> bool {
    let (min, types) = (&core.cx().allotment(leaf).min, core.types_ordered_in(leaf));
    custom_types(size).all(|kind| kind.index() >= types || kept.get(kind) >= min.get(kind))
}

/// Whether an app loses some of `types` with a container of `size`, and has its `share` of each left.
pub(super) fn keeps_shares_of(
    types: TypeSet,
    share: &Resources,
    size: &Resources,
    kept: &Resources,
) -> bool {
    let mut lost = custom_types(size).filter(|&kind| types.contains(kind)).peekable();
    lost.peek().is_some() && lost.all(|kind| kept.get(kind) >= share.get(kind))
}
