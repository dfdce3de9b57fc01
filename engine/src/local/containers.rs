//! The containers of one shard, at 24 bytes each, chained by node.

use std::ops::{Index, IndexMut};

use crate::ids::{MAX_CONTAINERS_PER_SHARD, NONE};
use crate::{ContainerId, ShardId};

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// Odd while a container runs here.
    generation: u32,
    pub(crate) ask: u32,
    pub(crate) node: u32,
    pub(crate) place_in_app: u32,
    /// The neighbours on its node. In a free slot, `older` is the next free one.
    older: u32,
    newer: u32,
}

pub(crate) struct Containers {
    shard: ShardId,
    slots: Vec<Slot>,
    free: u32,
    live: usize,
}

impl Containers {
    pub(crate) fn new(shard: ShardId) -> Self {
        Self { shard, slots: Vec::new(), free: NONE, live: 0 }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.live
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.free == NONE && self.slots.len() == MAX_CONTAINERS_PER_SHARD
    }

    /// How many more there is certainly room for.
    pub(crate) fn spare(&self) -> usize {
        MAX_CONTAINERS_PER_SHARD - self.slots.len()
    }

    #[inline]
    pub(crate) fn id(&self, container: u32) -> ContainerId {
        ContainerId::new(self.shard, container, self[container].generation)
    }

    #[inline]
    pub(crate) fn find(&self, id: ContainerId) -> Option<u32> {
        let slot = self.slots.get(id.slot() as usize)?;
        (slot.generation % 2 == 1 && self.id(id.slot()) == id).then_some(id.slot())
    }

    /// `newest` is the head of the node's chain.
    #[inline]
    pub(crate) fn insert(&mut self, ask: u32, node: u32, place: u32, newest: &mut u32) -> u32 {
        let new =
            Slot { generation: 1, ask, node, place_in_app: place, older: *newest, newer: NONE };
        let container = if let Some(slot) = self.slots.get_mut(self.free as usize) {
            let container = std::mem::replace(&mut self.free, slot.older);
            *slot = Slot { generation: slot.generation + 1, ..new };
            container
        } else {
            self.slots.push(new);
            self.slots.len() as u32 - 1
        };
        if let Some(older) = self.slots.get_mut(*newest as usize) {
            older.newer = container;
        }
        *newest = container;
        self.live += 1;
        container
    }

    #[inline]
    pub(crate) fn remove(&mut self, container: u32, newest: &mut u32) {
        let Slot { generation, older, newer, .. } = self[container];
        if let Some(slot) = self.slots.get_mut(older as usize) {
            slot.newer = newer;
        }
        *self.slots.get_mut(newer as usize).map_or(newest, |slot| &mut slot.older) = older;
        self.live -= 1;
        self[container].generation = generation.wrapping_add(1);
        // A slot whose generations have run out is set aside, so that no id comes twice.
        if generation != u32::MAX {
            self[container].older = std::mem::replace(&mut self.free, container);
        }
    }
}

impl Index<u32> for Containers {
    type Output = Slot;

    #[inline]
    fn index(&self, container: u32) -> &Slot {
        &self.slots[container as usize]
    }
}

impl IndexMut<u32> for Containers {
    #[inline]
    fn index_mut(&mut self, container: u32) -> &mut Slot {
        &mut self.slots[container as usize]
    }
}
