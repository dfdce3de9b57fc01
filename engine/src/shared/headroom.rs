//! How much more an app could get before a limit or its queue's share stops it.

use super::Shared;
use crate::config::Policy;
use crate::model::{Partition, ResourceType, Resources};
use crate::registry::capacities::current_limit;
use crate::registry::{App, Queue, Registry};
use crate::rules::measure::Measure;

/// `bound` is its leaf's fair share or, in a capacity queue, its user's limit.
pub(crate) fn of_app(
    shared: &Shared,
    registry: &Registry,
    app: &App,
    partition: Partition,
    bound: &Resources,
) -> Resources {
    let (home, free) = (registry.queue(app.home), shared.free_in(partition));
    let extent = if app.blacklist.is_some() { shared.node_ids.extent() } else { 0 };
    let barred = shared.nodes.serving(partition, extent).filter(|it| app.avoids(it.id, it.rack));
    let free = barred.fold(free, |free, node| free.less(&node.size.less(&node.used)));
    match registry.config.is_capacity() {
        true => in_user_queue(registry, home, partition, bound, &free),
        false => in_fair_leaf(home, partition, bound, &free),
    }
}

/// What is `free` and under the leaf's maximum and, in the types that its policy shares, under
/// its fair `share`.
fn in_fair_leaf(
    leaf: &Queue,
    partition: Partition,
    share: &Resources,
    free: &Resources,
) -> Resources {
    let used = leaf.state.usage(partition);
    Resources::from_fn(free.width(), |kind| {
        let is_shared = kind == ResourceType::MEMORY || leaf.settings.fair.policy() == Policy::Drf;
        let most = leaf.own_allotments[partition].max.get(kind);
        let most = if is_shared { most.min(share.get(kind)) } else { most };
        most.saturating_sub(used.get(kind)).min(free.get(kind))
    })
}

/// What is `free`, under the user's limit and under the leaf's current limit.
fn in_user_queue(
    registry: &Registry,
    user_queue: &Queue,
    partition: Partition,
    user_limit: &Resources,
    free: &Resources,
) -> Resources {
    let leaf = registry.queue(user_queue.parent);
    let mut room = user_limit.less(&user_queue.state.usage(partition));
    let in_leaf = current_limit(registry, leaf.slot, partition).less(&leaf.state.usage(partition));
    room.combine(&in_leaf, u64::min);
    let mut room =
        Measure::new(&registry.config, &registry.cluster[partition]).round_down(&room, 1.0);
    room.combine(free, u64::min);
    room
}
