//! Fair shares down the queue tree.

use std::sync::OnceLock;

use super::{Queue, Registry};
use crate::model::{QueueSlot, ResourceType, Resources, TypeSet};
use crate::rules::fair_share::{Claim, divide_all};

/// The queues' shares for one cluster size and one set of active queues, each worked out when it
/// is first read. One thread uses it, so its cells never wait.
pub(crate) struct Shares {
    cluster: Resources,
    /// Whether queues with no running app count too.
    is_steady: bool,
    /// By slot, the types that each queue has a claim to. Empty if all have a claim to all.
    claims: Vec<TypeSet>,
    /// By slot.
    known: Box<[OnceLock<Resources>]>,
}

impl Shares {
    pub(crate) fn instantaneous(registry: &Registry, cluster: Resources) -> Self {
        let slots = registry.queues.extent();
        Self {
            cluster,
            is_steady: false,
            claims: Vec::new(),
            known: (0..slots).map(|_| OnceLock::new()).collect(),
        }
    }

    pub(crate) fn steady(registry: &Registry, cluster: Resources) -> Self {
        Self { is_steady: true, ..Self::instantaneous(registry, cluster) }
    }

    /// Where a queue has a share of a custom type only if a leaf beneath it claims that type.
    pub(crate) fn among(
        mut self,
        registry: &Registry,
        leaves: impl Iterator<Item = (QueueSlot, ResourceType)>,
    ) -> Self {
        self.claims = vec![TypeSet::first(2); self.known.len()];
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
        let counts = |child: &&Queue| self.is_steady || registry.load(child.slot).running > 0;
        let (active, idle): (Vec<_>, Vec<_>) = registry.children(parent).partition(counts);
        let claim = |child: usize, kind| {
            let Queue { settings, own_allotments: allotments, slot, .. } = active[child];
            let (min, max) = match self.claims.get(slot.0 as usize) {
                Some(claims) if !claims.contains(kind) => (0, 0),
                _ => (allotments[0].min.get(kind), allotments[0].max.get(kind)),
            };
            Claim { weight: settings.fair.weight(), min, max }
        };
        let (policy, types) =
            (registry.queue(parent).settings.fair.policy(), registry.config.types.len());
        let shares = divide_all(share, policy, types, active.len(), claim);
        active.iter().zip(shares).for_each(|(child, share)| self.set(child, share));
        idle.iter().for_each(|child| self.set(child, Resources::ZERO));
    }
}
