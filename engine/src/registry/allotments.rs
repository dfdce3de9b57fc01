//! Each queue's minimum and maximum as amounts, which follow the cluster's size.

use std::collections::BTreeMap;

use super::capacities::Holder;
use super::{Allotment, Kind, Queue, ROOT_SLOT, Registry};
use crate::config::QueueConfig;
use crate::model::{Partition, QueueSlot, ResourceType, Resources};
use crate::registry::capacities;
use crate::sync::Arc;

impl Registry {
    pub(super) fn first_allotments(&self, settings: &QueueConfig, kind: Kind) -> Box<[Allotment]> {
        if self.config.is_capacity() {
            return vec![Allotment::default(); self.cluster.len()].into();
        }
        let allotment = |(label, total): (&str, &Resources)| {
            let (min, own) = (settings.fair.min_in(label).clone(), settings.max_in(label));
            let max = Resources::from_fn(self.config.types.len(), |kind| {
                own.map_or(u64::MAX, |max| max.of(kind, total.get(kind))).max(min.get(kind))
            });
            let (weight, is_limited) =
                (settings.fair.weight_in(label), own.is_some_and(|max| !max.is_unlimited()));
            // A reload or a move can leave an open ask in a leaf that may not use its label.
            match kind == Kind::Leaf && !settings.labels.can_access(label) {
                true => Allotment { is_limited: true, weight, ..Allotment::default() },
                false => Allotment { min, max, is_limited, weight, fraction: 0.0 },
            }
        };
        self.config.labels().zip(&*self.cluster).map(allotment).collect()
    }

    /// The maximum to enforce at this queue, with `u64::MAX` in the types that have none.
    pub(crate) fn ceiling(&self, queue: &Queue, partition: Partition) -> Option<Resources> {
        let (config, allotment) = (&*self.config, &self.allotments(queue)[partition]);
        let bound = |kind: ResourceType| match allotment.max.get(kind) {
            _ if kind.index() >= config.enforced_types() => u64::MAX,
            max if config.is_capacity() => max - max % config.min_container.get(kind).max(1),
            max => max,
        };
        allotment.is_limited.then(|| Resources::from_fn(config.types.len(), bound))
    }

    pub(crate) fn resize(&mut self, cluster: Arc<[Resources]>) {
        self.cluster = cluster;
        self.reallot();
    }

    /// Works out every allotment again, and activates what the new ones have room for.
    pub(super) fn reallot(&mut self) {
        let queues: Vec<_> = self.queues.values().cloned().collect();
        if self.config.is_capacity() {
            self.split_capacity_of(ROOT_SLOT);
        } else {
            queues.iter().for_each(|it| {
                self.set_allotments(it.slot, &self.first_allotments(&it.settings, it.kind))
            });
        }
        self.share_changes += 1;
        queues.iter().filter(|it| it.kind == Kind::Leaf).for_each(|leaf| self.activate(leaf.slot));
    }

    /// As `reallot`, for a capacity parent that has gained or lost a child.
    pub(super) fn reallot_beneath(&mut self, parent: QueueSlot) {
        self.split_capacity_of(parent);
        self.share_changes += 1;
        let leaves: Vec<_> = self.leaves_with_inactive_apps().collect();
        leaves.into_iter().for_each(|leaf| self.activate(leaf));
    }

    fn split_capacity_of(&mut self, top: QueueSlot) {
        let mut all: BTreeMap<Holder, Vec<Allotment>> = BTreeMap::new();
        for partition in Partition::first(self.cluster.len()) {
            for (holder, allotment) in capacities::allot(self, top, partition) {
                all.entry(holder).or_default().push(allotment);
            }
        }
        for (holder, allotments) in all {
            match holder {
                Holder::Queue(slot) => self.set_allotments(slot, &allotments),
                Holder::FamilyOf(parent) => {
                    self.families.change(parent, |it| it.allotments = allotments.into())
                }
            }
        }
    }

    fn set_allotments(&mut self, slot: QueueSlot, allotments: &[Allotment]) {
        if *self.queue(slot).own_allotments != *allotments {
            self.change_queue(slot, |queue| queue.own_allotments = allotments.into());
        }
    }
}
