//! Fair shares down the queue tree.

use std::sync::OnceLock;

use super::{Queue, Registry};
use crate::model::{Partition, QueueSlot, ResourceType, Resources, TypeSet};
use crate::rules::fair_share::{Claim, divide_all};

/// The queues' shares for one cluster size and one set of active queues, each worked out when it
/// is first read. One thread uses it, so its cells never wait.
pub(crate) struct Shares {
    partition: Partition,
    cluster: Resources,
    /// By slot, whether a leaf that counts and may use the label is beneath it. Empty where there is no label.
    has_access: Vec<bool>,
    /// Whether queues with no running app count too.
    is_steady: bool,
    /// By slot, the types that each queue has a claim to. Empty if all have a claim to all.
    claims: Vec<TypeSet>,
    /// By slot.
    known: Box<[OnceLock<Resources>]>,
}

impl Shares {
    pub(crate) fn instantaneous(
        registry: &Registry,
        partition: Partition,
        cluster: Resources,
    ) -> Self {
        Self::new(registry, partition, cluster, false)
    }

    pub(crate) fn steady(registry: &Registry, partition: Partition, cluster: Resources) -> Self {
        Self::new(registry, partition, cluster, true)
    }

    fn new(registry: &Registry, partition: Partition, cluster: Resources, is_steady: bool) -> Self {
        let (slots, mut has_access) = (registry.queues.extent(), Vec::new());
        if partition != Partition::DEFAULT {
            let label = registry.config.label_of(partition);
            has_access.resize(slots, false);
            for queue in registry.queues.values() {
                let load = registry.load(queue.slot);
                if load.children == 0
                    && (is_steady || load.running > 0)
                    && queue.settings.labels.can_access(label)
                {
                    registry
                        .lineage(queue.slot)
                        .for_each(|it| has_access[it.slot.0 as usize] = true);
                }
            }
        }
        let known = (0..slots).map(|_| OnceLock::new()).collect();
        Self { partition, cluster, has_access, is_steady, claims: Vec::new(), known }
    }

    /// Where a queue has a share of a type beyond the `common` ones only if a leaf beneath it claims that type.
    pub(crate) fn among(
        mut self,
        registry: &Registry,
        common: TypeSet,
        leaves: impl Iterator<Item = (QueueSlot, ResourceType)>,
    ) -> Self {
        self.claims = vec![common; self.known.len()];
        for (leaf, kind) in leaves {
            registry.lineage(leaf).for_each(|it| self.claims[it.slot.0 as usize].extend([kind]));
        }
        self
    }

    pub(crate) fn of(&self, registry: &Registry, queue: QueueSlot) -> &Resources {
        let known = |queue: QueueSlot| self.known[queue.0 as usize].get();
        if known(queue).is_none() {
            let unknown: Vec<_> =
                registry.lineage(queue).take_while(|it| known(it.slot).is_none()).collect();
            for queue in unknown.into_iter().rev() {
                match self.known.get(queue.parent.0 as usize).and_then(OnceLock::get) {
                    Some(share) => self.divide(registry, queue.parent, share),
                    None => self.set(queue, self.cluster.clone()),
                }
            }
        }
        known(queue).expect("its parent's share was just divided")
    }

    fn set(&self, queue: &Queue, share: Resources) {
        self.known[queue.slot.0 as usize].get_or_init(|| share);
    }

    fn divide(&self, registry: &Registry, parent: QueueSlot, share: &Resources) {
        let counts = |child: &&Queue| {
            (self.is_steady || registry.load(child.slot).running > 0)
                && self.has_access.get(child.slot.0 as usize) != Some(&false)
        };
        let (active, idle): (Vec<_>, Vec<_>) = registry.children(parent).partition(counts);
        // A steady share is a guarantee, which recent usage leaves alone.
        let weight = |it: &&Queue| match self.is_steady {
            true => registry.allotments(it)[self.partition].weight,
            false => registry.weight_of(it, self.partition),
        };
        let weights: Vec<_> = active.iter().map(weight).collect();
        let claim = |child: usize, kind| {
            let allotment = &active[child].own_allotments[self.partition];
            let (min, max) = match self.claims.get(active[child].slot.0 as usize) {
                Some(claims) if !claims.contains(kind) => (0, 0),
                _ => (allotment.min.get(kind), allotment.max.get(kind)),
            };
            Claim { weight: weights[child], min, max }
        };
        let (policy, types) =
            (registry.queue(parent).settings.fair.policy(), registry.config.types.len());
        let shares = divide_all(share, policy, types, active.len(), claim);
        active.iter().zip(shares).for_each(|(child, share)| self.set(child, share));
        idle.iter().for_each(|child| self.set(child, Resources::ZERO));
    }
}
