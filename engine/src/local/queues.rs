//! What a shard keeps of each queue.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::table::{Slab, Table};
use crate::ids::NONE;
use crate::order::Terms;
use crate::roster::{Queue, QueueKey, Record};
use crate::{Policy, ResourceType, Resources};

pub(crate) struct LocalQueue {
    pub(crate) record: Record<Queue>,
    pub(crate) parent: u32,
    /// The nearest queue that has a maximum, from this one up, or `NONE`.
    pub(crate) first_limit: u32,
    /// The same, from its parent up.
    pub(crate) next_limit: u32,
    pub(crate) max: Resources,
    /// This shard's part of the queue's quota.
    pub(crate) held: Resources,
    /// Whether this shard is signed up to hear of room under the maximum.
    pub(crate) is_awaited: bool,
    /// Whether the shard's list of awaited queues names it.
    pub(crate) is_listed: bool,
    /// Whether its key or an ancestor's depends on how much its apps want.
    pub(crate) needs_exact_demand: bool,
}

impl LocalQueue {
    pub(crate) fn terms(&self) -> Terms {
        let record = &self.record;
        Terms {
            path: record.path.clone(),
            is_leaf: record.is_leaf,
            policy: record.policy,
            weight: record.weight,
            min: record.min.clone(),
            max_memory: self.max.memory_mb(),
            has_memoryless_queue: false,
        }
    }
}

#[derive(Default)]
pub(crate) struct Queues {
    entries: Slab<LocalQueue>,
    by_key: HashMap<QueueKey, u32>,
    pub(crate) by_slot: Table<u32>,
}

impl Queues {
    pub(crate) fn find(&self, key: QueueKey) -> u32 {
        self.by_key[&key]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &LocalQueue)> {
        self.entries.iter()
    }

    /// Its parent must be here already.
    pub(crate) fn insert(&mut self, record: Record<Queue>, types: usize) -> u32 {
        let queue = self.entries.len() as u32;
        let parent = record.parent.map_or(NONE, |key| self.find(key));
        let above = self.entries.get(parent);
        let next_limit = above.map_or(NONE, |it| it.first_limit);
        let has_memory_min = record.min.get(ResourceType::MEMORY) > 0;
        let entry = LocalQueue {
            parent,
            first_limit: if record.max.is_unlimited() { next_limit } else { queue },
            next_limit,
            max: Resources::from_fn(types, |kind| record.maximum(kind)),
            held: Resources::ZERO,
            is_awaited: false,
            is_listed: false,
            needs_exact_demand: above.is_some_and(|it| {
                it.needs_exact_demand || (has_memory_min && it.record.policy == Policy::Fair)
            }),
            record,
        };
        self.by_key.insert(entry.record.key, queue);
        self.by_slot.insert(entry.record.state.slot, queue);
        self.entries.insert(entry);
        queue
    }
}

impl Index<u32> for Queues {
    type Output = LocalQueue;

    #[inline]
    fn index(&self, queue: u32) -> &LocalQueue {
        &self.entries[queue]
    }
}

impl IndexMut<u32> for Queues {
    #[inline]
    fn index_mut(&mut self, queue: u32) -> &mut LocalQueue {
        &mut self.entries[queue]
    }
}
