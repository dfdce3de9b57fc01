//! Where an app stands against its fair share and the others of its leaf, and a fair leaf against its minimum.

use std::collections::HashMap;

use super::Core;
use crate::config::{AppOrder, Policy, WithinQueueOrder};
use crate::model::{AppIndex, Partition, QueueIndex, ResourceType, Resources, TypeSet};
use crate::registry::Shares;
use crate::rules::fair_share::{AppClaim, of_apps, weight_by_size};

/// The apps' fair shares. Those that take long to work out are kept, so use it for one round only.
#[derive(Default)]
pub(crate) struct AppShares {
    uneven: HashMap<AppIndex, Resources>,
    /// Made when first needed, if there are custom types or labels.
    claims: HashMap<Partition, Claims>,
}

/// A custom type is divided among those that hold or want some, and so is every type where there are
/// labels. The others would leave their part idle, and it would count against those that are starved.
struct Claims {
    shares: Shares,
    /// How many of a leaf's running apps claim a type.
    apps: HashMap<(QueueIndex, ResourceType), u64>,
}

impl Claims {
    fn new(core: &Core, partition: Partition) -> Self {
        let (cx, mut apps) = (&core.cx, HashMap::new());
        let common = if cx.partitions().len() == 1 { 2 } else { 0 };
        for leaf in cx.leaves().filter(|&it| cx.partitions().of_queue(it) == partition) {
            for kind in ResourceType::first(cx.types()).skip(common) {
                let wants = |&ask: &_| {
                    core.requests[ask].size.get(kind) > 0 && core.requests[ask].is_contender()
                };
                let claims = |&app: &AppIndex| {
                    core.order.usage_of_app(app).get(kind) > 0
                        || (core.requests.is_active(app)
                            && core.requests.of_app(app).iter().any(wants))
                };
                if let count @ 1.. = core.order.apps_in(leaf).filter(claims).count() {
                    apps.insert((leaf, kind), count as u64);
                }
            }
        }
        let shares =
            Shares::instantaneous(cx.registry(), partition, cx.shared().size_of(partition));
        let leaves = apps.keys().map(|&(leaf, kind)| (cx.queue(leaf).slot, kind));
        Self { shares: shares.among(cx.registry(), TypeSet::first(common), leaves), apps }
    }
}

impl AppShares {
    pub(crate) fn of_leaf(&mut self, core: &Core, leaf: QueueIndex) -> Resources {
        let cx = &core.cx;
        if cx.types() == 2 && cx.partitions().len() == 1 {
            return cx.fair_share_of(leaf).clone();
        }
        let partition = cx.partitions().of_queue(leaf);
        let claims = self.claims.entry(partition).or_insert_with(|| Claims::new(core, partition));
        claims.shares.of(cx.registry(), cx.queue(leaf).slot).clone()
    }

    pub(crate) fn of(&mut self, core: &Core, app: AppIndex) -> Resources {
        let (cx, leaf) = (&core.cx, core.cx.home_of(app));
        if !cx.app(app).is_running() {
            return Resources::ZERO;
        }
        let share = &self.of_leaf(core, leaf);
        let claims = self.claims.get(&cx.partitions().of_queue(leaf));
        let policy = cx.queue(leaf).settings.fair.policy();
        let by_size = cx.config().fair.weighs_by_size;
        let has_priorities = core.order.has_priorities(leaf);
        if policy != Policy::Fifo
            && !by_size
            && !has_priorities
            && cx.queue(leaf).settings.usage_half_life.is_none()
        {
            let running = cx.registry().load(cx.queue(leaf).slot).running.max(1);
            let apps = |kind| claims.and_then(|it| it.apps.get(&(leaf, kind))).unwrap_or(&running);
            return Resources::from_fn(core.types_ordered_in(leaf), |kind| {
                share.get(kind) / apps(kind)
            });
        }
        if !self.uneven.contains_key(&app) {
            let is_here = |app| {
                cx.partitions().len() == 1
                    || core.requests.is_active(app)
                    || !core.order.usage_of_app(app).is_zero()
            };
            let apps: Vec<_> = core
                .order
                .apps_in(leaf)
                .filter(|&it| cx.app(it).is_running() && is_here(it))
                .collect();
            let claim = |&app: &AppIndex| {
                let (priority, factor) = cx.terms_of(app);
                let demand =
                    if has_priorities || by_size { core.demand_of(app) } else { Resources::ZERO };
                let weight =
                    factor * if by_size { weight_by_size(demand.memory_mb()) } else { 1.0 };
                AppClaim { weight, priority, demand }
            };
            let shares = of_apps(share, policy, &apps.iter().map(claim).collect::<Vec<_>>());
            self.uneven.extend(apps.into_iter().zip(shares));
        }
        self.uneven.entry(app).or_default().clone()
    }

    /// Whether the app has a share, and holds less than `fraction` of it in every type.
    pub(crate) fn is_below(&mut self, core: &Core, app: AppIndex, fraction: f64) -> bool {
        let (share, usage) = (self.of(core, app), core.order.usage_of_app(app));
        let is_below = |kind| {
            usage.get(kind) == 0 || (usage.get(kind) as f64) < share.get(kind) as f64 * fraction
        };
        !share.is_zero() && fraction > 0.0 && core.shared_types(core.cx.home_of(app)).all(is_below)
    }
}

impl Core {
    /// What the app holds and wants.
    pub(crate) fn demand_of(&self, app: AppIndex) -> Resources {
        self.order.usage_of_app(app).plus(&self.requests.pending_of(app))
    }

    /// Whether the leaf serves its apps by priority, and any has one.
    pub(crate) fn goes_by_priority(&self, leaf: QueueIndex) -> bool {
        self.order.has_priorities(leaf)
            && self.cx.queue(leaf).settings.capacity.app_order == AppOrder::Fifo
    }

    /// Whether `taker` may preempt `victim` for its priority alone.
    pub(crate) fn outranks(&self, taker: AppIndex, victim: AppIndex) -> bool {
        let (cx, leaf) = (&self.cx, self.cx.leaf_of(taker));
        cx.config().within_queues().is_some_and(|settings| {
            let is_comparable = match settings.order {
                WithinQueueOrder::UserLimitFirst => cx.home_of(taker) == cx.home_of(victim),
                _ => cx.leaf_of(victim) == leaf,
            };
            is_comparable
                && self.goes_by_priority(leaf)
                && cx.queue(leaf).settings.preemption.is_preemptable_within()
                && self.order.priority_of(taker) > self.order.priority_of(victim)
        })
    }

    /// Whether `victim` is of the same leaf as `taker`, which serves it first whatever the two hold.
    pub(crate) fn is_ahead_by_priority(&self, victim: AppIndex, taker: AppIndex) -> bool {
        self.order.priority_of(victim) > self.order.priority_of(taker)
            && self.cx.leaf_of(victim) == self.cx.leaf_of(taker)
    }

    /// How many types, from the first, the queue's own policy looks at.
    pub(crate) fn types_ordered_in(&self, queue: QueueIndex) -> usize {
        let is_drf = self.cx.queue(queue).settings.fair.policy() == Policy::Drf;
        if is_drf { self.cx.types() } else { 1 }
    }

    /// The types in which the leaf's apps have a share: those that every level divides.
    pub(crate) fn shared_types(
        &self,
        leaf: QueueIndex,
    ) -> impl Iterator<Item = ResourceType> + Clone + use<> {
        ResourceType::first(
            self.cx.lineage(leaf).map(|it| self.types_ordered_in(it)).min().unwrap_or(1),
        )
    }

    /// The types that `size` needs and in which the leaf is under its minimum.
    pub(crate) fn deficits<'a>(
        &'a self,
        leaf: QueueIndex,
        size: &'a Resources,
    ) -> impl Iterator<Item = ResourceType> + 'a {
        let (min, usage) = (&self.cx.allotment(leaf).min, self.order.usage_of_queue(leaf));
        let types = ResourceType::first(self.types_ordered_in(leaf));
        types.filter(move |&kind| size.get(kind) > 0 && usage.get(kind) < min.get(kind))
    }

    pub(crate) fn is_below_min(&self, leaf: QueueIndex, wanted: &Resources) -> bool {
        self.deficits(leaf, wanted).next().is_some()
    }
}
