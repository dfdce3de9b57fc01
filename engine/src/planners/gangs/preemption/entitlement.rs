//! Whether a gang is owed its whole minimum, and who has something to spare for it.
//!
//! A gang cannot be cut to fit a share. So it is owed room only if all of it stays within one, and a
//! victim must be above its own before the loss, though it may be below afterwards. It is then not owed
//! what it lost, and the kills stop.

use std::time::Duration;

use super::super::want::Want;
use crate::accounting::Flow;
use crate::core::{AppShares, Core};
use crate::model::{AppIndex, QueueIndex, ResourceType, Resources, TypeSet};

#[derive(Clone, Copy)]
pub(super) struct Owed {
    /// Those in which it is within its share.
    types: TypeSet,
    /// Whether it takes from other leaves, and from the other apps of its own.
    between_leaves: bool,
    within_leaf: bool,
    /// How long it must have been so.
    pub(super) timeout: Duration,
}

impl Owed {
    /// With no claim to a share: it takes only what is borrowed, and from the apps that it outranks.
    const BY_RANK: Self = Self {
        types: TypeSet::ALL,
        between_leaves: false,
        within_leaf: false,
        timeout: Duration::ZERO,
    };
}

/// What the gang may take at once, whatever its share.
pub(super) fn owed_by_rank(core: &Core, want: &Want) -> Option<Owed> {
    let (cx, leaf) = (core.cx(), core.cx().leaf_of(want.app));
    let outranks_some = cx.config().within_queues().is_some()
        && core.goes_by_priority(leaf)
        && core
            .order()
            .apps_beneath(leaf)
            .into_iter()
            .any(|it| core.outranks(want.app, it) && !core.order().usage_of_app(it).is_zero());
    (outranks_some || cx.lent().any(|it| it == want.partition())).then_some(Owed::BY_RANK)
}

/// All the `judged` types if `after` is within `share` in all, and else the custom ones if in those.
fn types_within(judged: &[ResourceType], after: &Resources, share: &Resources) -> Option<TypeSet> {
    let custom: Vec<_> = judged.iter().copied().filter(|it| it.is_custom()).collect();
    let is_within = |types: &&[ResourceType]| {
        !types.is_empty() && types.iter().all(|&it| after.get(it) <= share.get(it))
    };
    [judged, &custom].into_iter().find(is_within).map(|it| it.iter().copied().collect())
}

pub(super) fn owed(core: &Core, shares: &mut AppShares, want: &Want) -> Option<Owed> {
    owed_by_share(core, shares, want).or_else(|| owed_by_rank(core, want))
}

fn owed_by_share(core: &Core, shares: &mut AppShares, want: &Want) -> Option<Owed> {
    let (cx, leaf) = (core.cx(), core.cx().leaf_of(want.app));
    let usage = core.order().usage_of_queue(leaf).plus(&cx.in_flight(leaf, Flow::Incoming));
    let (after, min) = (usage.plus(&want.total), &cx.allotment(leaf).min);
    let used = |kind: &ResourceType| want.total.get(*kind) > 0;
    let between =
        |types, timeout| Owed { types, between_leaves: true, within_leaf: false, timeout };
    if cx.config().is_capacity() {
        let judged: Vec<_> =
            ResourceType::first(cx.config().enforced_types()).filter(used).collect();
        return types_within(&judged, &after, min).map(|types| between(types, Duration::ZERO));
    }
    let settings = &cx.queue(leaf).settings.preemption.starvation;
    let by_min = settings.min_share_timeout.and_then(|timeout| {
        let judged: Vec<_> = core.deficits(leaf, &want.total).collect();
        types_within(&judged, &after, min).map(|types| between(types, timeout))
    });
    let by_share = settings.fair_share_timeout.and_then(|timeout| {
        let judged: Vec<_> = core.shared_types(leaf).filter(used).collect();
        let starved = |usage: &Resources, share: Resources| {
            let types = types_within(&judged, &usage.plus(&want.total), &share)?;
            let is_low = |&it: &ResourceType| {
                (usage.get(it) as f64) < share.get(it) as f64 * settings.threshold()
            };
            judged.iter().filter(|&&it| types.contains(it)).all(is_low).then_some(types)
        };
        let of_leaf = starved(&usage, shares.of_leaf(core, leaf));
        let of_app = starved(core.order().usage_of_app(want.app), shares.of(core, want.app));
        Some(Owed {
            types: of_leaf.or(of_app)?,
            between_leaves: true,
            within_leaf: of_app.is_some(),
            timeout,
        })
    });
    by_share.into_iter().chain(by_min).min_by_key(|it| it.timeout)
}

/// Who can lose what to one gang.
pub(super) struct Surplus<'a> {
    pub(super) core: &'a Core,
    pub(super) shares: &'a mut AppShares,
    pub(super) taker: AppIndex,
    pub(super) owed: Owed,
}

/// A victim's app, and what it holds.
pub(super) type Loss<'a> = (AppIndex, &'a Resources);

impl Surplus<'_> {
    /// Whether the app may lose containers of this size, once the `earlier` are lost.
    pub(super) fn can_spare<'l>(
        &mut self,
        (app, size): Loss<'_>,
        is_borrowed: bool,
        earlier: impl Iterator<Item = Loss<'l>>,
    ) -> bool {
        let (core, cx) = (self.core, self.core.cx());
        let (leaf, is_sibling) = (cx.leaf_of(app), cx.leaf_of(app) == cx.leaf_of(self.taker));
        let may_take = if is_sibling {
            self.owed.within_leaf
                && app != self.taker
                && !core.is_ahead_by_priority(app, self.taker)
        } else {
            self.owed.between_leaves
        };
        if !cx.queue(leaf).settings.preemption.is_preemptable() {
            return false;
        } else if (is_borrowed && app != self.taker) || core.outranks(self.taker, app) {
            return true;
        } else if !may_take {
            return false;
        }
        let (usage, warned, floor) = match is_sibling {
            true => (
                core.order().usage_of_app(app),
                cx.app(app).state.in_flight.amount(Flow::Warned),
                self.shares.of(core, app),
            ),
            false => (
                core.order().usage_of_queue(leaf),
                cx.in_flight(leaf, Flow::Warned),
                self.floor_of(leaf),
            ),
        };
        let own =
            earlier.filter(|it| if is_sibling { it.0 == app } else { cx.leaf_of(it.0) == leaf });
        let kept = own.fold(usage.less(&warned), |kept, it| kept.less(it.1));
        // What holds the GPUs that are wanted is judged by those.
        let held = || size.amounts().map(|it| it.0).filter(|&it| self.owed.types.contains(it));
        let has_custom = held().any(ResourceType::is_custom);
        held()
            .filter(|it| it.is_custom() == has_custom)
            .any(|kind| kept.get(kind) > floor.get(kind))
    }

    fn floor_of(&mut self, leaf: QueueIndex) -> Resources {
        let (cx, min) = (self.core.cx(), &self.core.cx().allotment(leaf).min);
        match &cx.config().preemption {
            Some(it) if cx.config().is_capacity() => {
                cx.measure(leaf).times(min, 1.0 + it.capacity.ignored_over_capacity)
            }
            _ => {
                let mut share = self.shares.of_leaf(self.core, leaf);
                share.combine(min, u64::max);
                share
            }
        }
    }
}
