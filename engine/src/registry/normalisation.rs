//! The size that an ask really gets, or why it gets none.

use crate::model::{Error, Partition, QueueSlot, ResourceType, Resources};
use crate::registry::Registry;

/// The most of each type that one container of the queue may have.
pub(crate) fn largest_container(
    registry: &Registry,
    queue: QueueSlot,
) -> impl Fn(ResourceType) -> u64 {
    let own = registry.queue(queue).settings.max_container.as_ref();
    move |kind| {
        let limits = own.into_iter().chain([&registry.config.max_container]);
        limits.fold(Resources::MAX_AMOUNT, |most, limit| most.min(limit.of(kind, 0)))
    }
}

/// Raises `asked` to the minimum and rounds it up to the increment, within the maximum.
pub(crate) fn normalise(
    registry: &Registry,
    leaf: QueueSlot,
    partition: Partition,
    asked: &Resources,
) -> Result<Resources, Error> {
    let (config, maximum) = (&*registry.config, largest_container(registry, leaf));
    config.types.check(asked, &maximum)?;

    let min = &config.min_container;
    let increment = config.increment.as_ref().or(config.is_capacity().then_some(min));
    // Not a clone, which would keep the allocation of a type that was set to 0.
    let mut size = Resources::from_fn(config.types.len(), |kind| asked.get(kind));
    for kind in ResourceType::first(config.enforced_types()) {
        let step = increment.map_or(1, |step| step.get(kind).max(1));
        size.set(
            kind,
            asked.get(kind).max(min.get(kind)).next_multiple_of(step).min(maximum(kind)),
        );
    }
    if size.amounts().next().is_none_or(|(kind, _)| kind.index() >= config.enforced_types()) {
        return Err(Error::EmptySize);
    }
    config.check_gpus_of_container(&size)?;
    check_allowed(registry, leaf, partition, &size).map(|()| size)
}

/// Refuses a size that needs a type of which the leaf, or a queue above it, may have none.
fn check_allowed(
    registry: &Registry,
    leaf: QueueSlot,
    partition: Partition,
    size: &Resources,
) -> Result<(), Error> {
    let (config, label) = (&*registry.config, registry.config.label_of(partition));
    for queue in registry.lineage(leaf) {
        let Some(max) = queue.settings.max_in(label) else { continue };
        let forbidden = ResourceType::first(config.enforced_types()).find(|&kind| {
            size.get(kind) > 0
                && max.forbids(kind)
                && queue.settings.fair.min_in(label).get(kind) == 0
        });
        if let Some(kind) = forbidden {
            let (queue, resource) = (queue.path.to_string(), config.types.name(kind).into());
            return Err(Error::QueueAllowsNone { queue, resource });
        }
    }
    Ok(())
}
