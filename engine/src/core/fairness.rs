//! Where an app stands against its fair share, and a fair leaf against its minimum.

use std::collections::HashMap;

use super::{AskState, Core};
use crate::config::Policy;
use crate::model::{AppIndex, Partition, QueueIndex, ResourceType, Resources};
use crate::registry::Shares;
use crate::rules::fair_share::{of_apps, weight_by_size};

/// The apps' fair shares. Those that take long to work out are kept, so use it for one round only.
#[derive(Default)]
pub(crate) struct AppShares {
    uneven: HashMap<AppIndex, Resources>,
    /// Made when first needed, if there are custom types.
    claims: Option<Claims>,
}

/// A custom type is divided among those that hold or want some. The others would leave their part
/// idle, and it would count against those that are starved of it.
struct Claims {
    shares: Shares,
    /// How many of a leaf's running apps claim a type.
    apps: HashMap<(QueueIndex, ResourceType), u64>,
}

impl Claims {
    fn new(core: &Core) -> Self {
        let (cx, mut apps) = (&core.cx, HashMap::new());
        for leaf in cx.leaves() {
            for kind in ResourceType::first(cx.shared().types).skip(2) {
                let wants = |&ask: &_| {
                    core.requests[ask].size.get(kind) > 0
                        && core.requests[ask].state != AskState::Idle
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
        let shares = Shares::instantaneous(cx.registry(), cx.shared().size_of(Partition::DEFAULT));
        let leaves = apps.keys().map(|&(leaf, kind)| (cx.queue(leaf).slot, kind));
        Self { shares: shares.among(cx.registry(), leaves), apps }
    }
}

impl AppShares {
    pub(crate) fn of_leaf(&mut self, core: &Core, leaf: QueueIndex) -> Resources {
        let cx = &core.cx;
        if cx.shared().types == 2 {
            return cx.fair_share_of(leaf).clone();
        }
        let claims = self.claims.get_or_insert_with(|| Claims::new(core));
        claims.shares.of(cx.registry(), cx.queue(leaf).slot).clone()
    }

    pub(crate) fn of(&mut self, core: &Core, app: AppIndex) -> Resources {
        let (cx, leaf) = (&core.cx, core.cx.home_of(app));
        if !cx.app(app).is_running() {
            return Resources::ZERO;
        }
        let share = &self.of_leaf(core, leaf);
        let claims = self.claims.as_ref();
        let policy = cx.queue(leaf).settings.fair.policy();
        let by_size = cx.config().fair.weighs_by_size;
        if policy != Policy::Fifo && !by_size {
            let running = cx.registry().load(cx.queue(leaf).slot).running.max(1);
            let apps = |kind| claims.and_then(|it| it.apps.get(&(leaf, kind))).unwrap_or(&running);
            return Resources::from_fn(core.types_ordered_in(leaf), |kind| {
                share.get(kind) / apps(kind)
            });
        }
        if !self.uneven.contains_key(&app) {
            let apps: Vec<_> =
                core.order.apps_in(leaf).filter(|&it| cx.app(it).is_running()).collect();
            let weight =
                |&app: &_| if by_size { weight_by_size(core.memory_demand_of(app)) } else { 1.0 };
            let shares = of_apps(share, policy, &apps.iter().map(weight).collect::<Vec<_>>());
            self.uneven.extend(apps.into_iter().zip(shares));
        }
        self.uneven[&app].clone()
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
    /// The memory that the app holds and wants.
    pub(crate) fn memory_demand_of(&self, app: AppIndex) -> u64 {
        self.order.usage_of_app(app).plus(&self.requests.pending_of(app)).memory_mb()
    }

    /// How many types, from the first, the queue's own policy looks at.
    pub(crate) fn types_ordered_in(&self, queue: QueueIndex) -> usize {
        let is_drf = self.cx.queue(queue).settings.fair.policy() == Policy::Drf;
        if is_drf { self.cx.shared().types } else { 1 }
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
