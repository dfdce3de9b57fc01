//! How much of a capacity leaf its application masters, and each user's, may hold.

use crate::model::{Partition, Resources};
use crate::registry::{Queue, Registry};
use crate::rules::measure::Measure;

/// None if the leaf has no limit.
pub(crate) fn of_queue(
    registry: &Registry,
    leaf: &Queue,
    partition: Partition,
) -> Option<Resources> {
    let fraction = leaf.settings.max_am_share.flatten()?;
    let measure = Measure::new(&registry.config, &registry.cluster[partition]);
    let guarantee = registry.allotments(leaf)[partition].min.clone();
    // Not the larger by dominant share, which could be under the guarantee in another type.
    let grown = (partition == Partition::DEFAULT)
        .then(|| reach(registry, leaf, &leaf.state.usage(partition), &measure));
    let base = grown.filter(|grown| measure.fits(&guarantee, grown)).unwrap_or(guarantee);
    Some(measure.round_up(&measure.in_whole_cores(&base), fraction))
}

/// What the queue could grow to on the unlabelled nodes. As in YARN, its maximum or the room that its parent
/// leaves counts whole, whichever is smaller, so GPUs that others hold need not keep its masters out.
/// It never passes the maximum, or masters could fill that.
fn reach(
    registry: &Registry,
    queue: &Queue,
    usage: &Resources,
    measure: &Measure<'_>,
) -> Resources {
    let cluster = &registry.cluster[Partition::DEFAULT];
    let Some(parent) = registry.queues.get(queue.parent) else { return cluster.clone() };
    let of_parent = parent.state.usage(Partition::DEFAULT);
    let room = reach(registry, parent, &of_parent, measure).less(&of_parent.less(usage));
    let mut max = cluster.clone();
    max.combine(&registry.allotments(queue)[Partition::DEFAULT].max, u64::min);
    let mut most = measure.smaller(max.clone(), room);
    most.combine(&max, u64::min);
    measure.round_down(&most, 1.0)
}

/// The limit of a user of this weight, in a leaf whose own is `of_queue`.
pub(crate) fn of_user(
    registry: &Registry,
    leaf: &Queue,
    partition: Partition,
    weight: f64,
    of_queue: &Resources,
) -> Resources {
    let fraction = leaf.settings.max_am_share.flatten().unwrap_or(1.0);
    let settings = &leaf.settings.capacity;
    let measure = Measure::new(&registry.config, &registry.cluster[partition]);
    let even_split = 1.0 / registry.load(leaf.slot).children.max(1) as f64;
    let part = (weight * settings.min_user_fraction().max(even_split)).min(1.0);
    let scale = settings.user_limit_factor().map_or(1.0, |factor| part * factor);
    let guarantee = measure.in_whole_cores(&registry.allotments(leaf)[partition].min);
    let own = measure.round_up(&guarantee, fraction * scale);
    measure.smaller(of_queue.clone(), own)
}
