//! How many apps a capacity leaf takes, in all and from one user, before it refuses more.

use crate::model::{Partition, floor};
use crate::registry::{Queue, Registry};
use crate::rules::measure::Measure;

const IN_THE_CLUSTER: u32 = 10_000;

fn is_managed(registry: &Registry, leaf: &Queue) -> bool {
    leaf.is_dynamic && registry.queue(leaf.parent).settings.creation.is_managed
}

pub(crate) fn of_queue(registry: &Registry, leaf: &Queue) -> u64 {
    let settings = &registry.config.capacity;
    if is_managed(registry, leaf) {
        return settings.max_apps_in_all.unwrap_or(IN_THE_CLUSTER).into();
    }
    if let Some(apps) = leaf.settings.capacity.max_apps.or(settings.max_apps_per_queue) {
        return apps.into();
    }
    // An absolute guarantee may be a larger part of the GPUs than of the memory.
    let fraction = |queue: &Queue| {
        let parts = Partition::first(registry.cluster.len()).map(|partition| {
            let allotment = &registry.allotments(queue)[partition];
            let measure = Measure::new(&registry.config, &registry.cluster[partition]);
            allotment.fraction.max(measure.dominant_share(&allotment.min))
        });
        parts.fold(0.0, f64::max)
    };
    // A queue that was created on demand may have got no capacity, and still takes apps.
    let owner = registry.lineage(leaf.slot).find(|it| !it.is_dynamic || fraction(it) > 0.0);
    floor(f64::from(settings.max_apps.unwrap_or(IN_THE_CLUSTER)) * owner.map_or(0.0, fraction))
}

pub(crate) fn of_user(registry: &Registry, leaf: &Queue) -> u64 {
    let (in_all, settings) = (of_queue(registry, leaf), &leaf.settings.capacity);
    let factor = settings.user_limit_factor().filter(|_| !is_managed(registry, leaf));
    let part = factor.map_or(1.0, |it| it * settings.min_user_fraction());
    in_all.min(floor(in_all as f64 * part))
}
