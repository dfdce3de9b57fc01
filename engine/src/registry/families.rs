//! The created leaves of a capacity parent, which all have one template and so one allotment.
//!
//! A new one changes the guarantee of every other. Since they hold it in common, that takes no time
//! in their number.

use imbl::OrdMap;

use super::{Allotment, Kind, Queue, Record, Registry};
use crate::collections::Trie;
use crate::config::{Portion, QueueConfig};
use crate::model::QueueSlot;
use crate::sync::Arc;

#[derive(Clone)]
pub(crate) struct Family {
    pub(crate) parent: QueueSlot,
    pub(super) members: u32,
    /// Those of one of them.
    pub(super) settings: Arc<QueueConfig>,
    /// Each member's, by partition.
    pub(crate) allotments: Arc<[Allotment]>,
}

#[derive(Clone, Default)]
pub(crate) struct Families {
    pub(crate) by_parent: Trie<QueueSlot, Record<Family>>,
    /// The queues that are in none, by parent and path.
    others: OrdMap<(QueueSlot, Arc<str>), QueueSlot>,
}

impl Queue {
    /// Percentages are not alike: once they total 100, later queues get none.
    pub(super) fn belongs_in_family(&self) -> bool {
        let mut portions = self.settings.capacity.capacities.values().flat_map(|it| it.portions());
        self.is_dynamic
            && self.kind == Kind::Leaf
            && !self.settings.creation.is_named
            && !portions.any(|it| matches!(it, Portion::Percent(percent) if percent > 0.0))
    }
}

impl Families {
    /// For a capacity queue that is no user's.
    pub(super) fn add(&mut self, queue: &Queue) {
        let Queue { parent, slot, .. } = *queue;
        if !queue.belongs_in_family() {
            self.others.insert((parent, queue.path.clone()), slot);
        } else if self.by_parent.get(parent).is_some() {
            self.change(parent, |family| family.members += 1);
        } else {
            let (settings, allotments) = (queue.settings.clone(), Arc::default());
            self.by_parent
                .insert(parent, Record::new(Family { parent, members: 1, settings, allotments }));
        }
    }

    pub(super) fn remove(&mut self, queue: &Queue) {
        if self.others.remove(&(queue.parent, queue.path.clone())).is_some() {
            return;
        }
        match self.by_parent[queue.parent].members {
            1 => _ = self.by_parent.remove(queue.parent),
            _ => self.change(queue.parent, |family| family.members -= 1),
        }
    }

    pub(super) fn change(&mut self, parent: QueueSlot, change: impl FnOnce(&mut Family)) {
        let mut family = Family::clone(&self.by_parent[parent]);
        change(&mut family);
        self.by_parent.insert(parent, Record::new(family));
    }

    /// A parent's children that are not in its family, by name.
    pub(super) fn others_in(&self, parent: QueueSlot) -> impl Iterator<Item = QueueSlot> {
        let all = self.others.range((parent, Arc::default())..);
        all.take_while(move |((above, _), _)| *above == parent).map(|(_, &child)| child)
    }
}

impl Registry {
    /// After queues have changed their settings, or whether they are dynamic.
    pub(super) fn regroup(&mut self) {
        self.families = Families::default();
        let queues: Vec<_> =
            self.queues.values().filter(|it| it.kind != Kind::User).cloned().collect();
        for queue in queues {
            self.families.add(&queue);
            if queue.belongs_in_family() {
                self.change_queue(queue.slot, |it| it.own_allotments = Box::default());
            }
        }
    }
}
