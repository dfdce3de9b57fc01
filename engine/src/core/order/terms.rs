//! The settings of a queue that bear on the order.

use std::sync::Arc;

use crate::config::{AppOrder, Policy, QueueOrder};
use crate::model::{Partition, ResourceType, Resources};
use crate::registry::{Kind, Queue, Registry};
use crate::rules::measure::Measure;

/// How a queue orders what is in it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Comparator {
    Fair,
    Drf,
    #[default]
    Fifo,
    Utilization,
    PriorityUtilization,
    /// A capacity leaf's: the user whose first app comes first. Users only group the apps
    /// of one user, so that a user limit sets them all aside at once.
    Users,
    AppPriority,
    AppUsage,
}

#[derive(Clone, Default)]
pub(crate) struct Terms {
    pub(super) name: Arc<str>,
    pub(super) holds_apps: bool,
    pub(super) order: Comparator,
    pub(super) weighs_apps_by_size: bool,
    pub(super) partition: Partition,
    /// After what it has used lately.
    pub(super) weight: f64,
    /// A fair queue's minimum, or a capacity queue's guarantee but at least a minimum container.
    pub(super) min: Resources,
    /// A capacity queue's guarantee, as a share of the partition.
    pub(super) guaranteed_part: f32,
    pub(super) max_memory: u64,
    pub(super) priority: i32,
    /// For a capacity queue, the partition's size in the types that are enforced.
    pub(super) total: Resources,
    /// The type of which the guarantee is the largest share.
    pub(super) dominant: Option<ResourceType>,
    /// Whether it or a queue beneath it has had a maximum of no memory. The tree works this out.
    pub(super) has_memoryless_queue: bool,
}

impl Terms {
    pub(crate) fn new(registry: &Registry, queue: &Queue, partition: Partition) -> Self {
        let (config, settings) = (&*registry.config, &*queue.settings);
        let allotment = &registry.allotments(queue)[partition];
        let common = Self {
            name: queue.name.clone(),
            partition,
            weight: if queue.kind == Kind::User {
                1.0
            } else {
                registry.weight_of(queue, partition)
            },
            min: allotment.min.clone(),
            max_memory: allotment.max.memory_mb(),
            ..Self::default()
        };
        if !config.is_capacity() {
            let order = match settings.fair.policy() {
                Policy::Fair => Comparator::Fair,
                Policy::Drf => Comparator::Drf,
                Policy::Fifo => Comparator::Fifo,
            };
            let holds_apps = queue.kind == Kind::Leaf;
            let weighs_apps_by_size = holds_apps && config.fair.weighs_by_size;
            return Self { holds_apps, order, weighs_apps_by_size, ..common };
        }
        let (settings, total) = (&settings.capacity, &registry.cluster[partition]);
        let order = match (queue.kind, settings.queue_order.unwrap_or_default(), settings.app_order)
        {
            (Kind::Parent, QueueOrder::Utilization, _) => Comparator::Utilization,
            (Kind::Parent, QueueOrder::PriorityUtilization, _) => Comparator::PriorityUtilization,
            (Kind::Leaf, ..) => Comparator::Users,
            (Kind::User, _, AppOrder::Fifo) => Comparator::AppPriority,
            (Kind::User, _, AppOrder::Fair | AppOrder::FairBySize) => Comparator::AppUsage,
        };
        let holds_apps = queue.kind == Kind::User;
        let measure = Measure::new(config, total);
        let has_guarantee = allotment.min.get(measure.dominant(&allotment.min)) > 0;
        let min = measure.larger(allotment.min.clone(), measure.min.clone());
        Self {
            holds_apps,
            order,
            weighs_apps_by_size: holds_apps && settings.app_order == AppOrder::FairBySize,
            priority: settings.priority,
            total: Resources::from_fn(config.enforced_types(), |kind| total.get(kind)),
            dominant: has_guarantee.then(|| measure.dominant(&min)),
            min,
            guaranteed_part: measure.dominant_share(&allotment.min) as f32,
            max_memory: u64::MAX,
            ..common
        }
    }
}
