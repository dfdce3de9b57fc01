//! How much more an app could get before a limit or its queue's share stops it.

use super::Shared;
use crate::config::Policy;
use crate::model::{Partition, ResourceType, Resources};
use crate::registry::capacities::current_limit_along;
use crate::registry::{App, Queue, Registry};
use crate::rules::Allotment;
use crate::rules::measure::Measure;

/// `bound` is its leaf's fair share or, in a capacity queue, its user's limit. `lineage` goes from its
/// home to the root, with each queue's terms and usage.
pub(crate) fn of_app<'a>(
    shared: &Shared,
    registry: &Registry,
    (app, home): (&App, &Queue),
    partition: Partition,
    bound: &Resources,
    mut lineage: impl Iterator<Item = (&'a Allotment, Resources)>,
) -> Resources {
    let ((allotment, used), free) =
        (lineage.next().expect("an app has a home"), shared.free_in(partition));
    let extent = if app.blacklist.is_some() { shared.node_ids.extent() } else { 0 };
    let barred = shared.nodes.serving(partition, extent).filter(|it| app.avoids(it.id, it.rack));
    let free = barred.fold(free, |free, node| free.less(&node.size.less(&node.used)));
    match registry.config.is_capacity() {
        true => in_capacity_leaf(registry, partition, bound.less(&used), lineage, &free),
        false => in_fair_leaf(home, (allotment, &used), bound, &free),
    }
}

/// What is `free` and under the leaf's maximum and, in the types that its policy shares, under
/// its fair `share`.
fn in_fair_leaf(
    leaf: &Queue,
    (allotment, used): (&Allotment, &Resources),
    share: &Resources,
    free: &Resources,
) -> Resources {
    Resources::from_fn(free.width(), |kind| {
        let is_shared = kind == ResourceType::MEMORY || leaf.settings.fair.policy() == Policy::Drf;
        let most = allotment.max.get(kind);
        let most = if is_shared { most.min(share.get(kind)) } else { most };
        most.saturating_sub(used.get(kind)).min(free.get(kind))
    })
}

/// What is `free`, in the user's `room` and under the current limit of the leaf, with which `lineage` starts.
fn in_capacity_leaf<'a>(
    registry: &Registry,
    partition: Partition,
    mut room: Resources,
    lineage: impl Iterator<Item = (&'a Allotment, Resources)>,
    free: &Resources,
) -> Resources {
    let mut lineage = lineage.peekable();
    let used = lineage.peek().expect("a user has a leaf").1.clone();
    room.combine(&current_limit_along(registry, partition, lineage).less(&used), u64::min);
    let mut room =
        Measure::new(&registry.config, &registry.cluster[partition]).round_down(&room, 1.0);
    room.combine(free, u64::min);
    room
}
