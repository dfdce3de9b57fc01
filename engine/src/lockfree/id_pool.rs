//! Dense ids that are safe against reuse.

use super::Segmented;
use crate::collections::prefetch;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed};

const LOW: u64 = u32::MAX as u64;

#[derive(Default)]
struct Slot {
    /// Odd while the index is in use.
    generation: AtomicU64,
    /// The link to the slot below this one on the free stack.
    below: AtomicU64,
}

/// Hands out (index, generation) pairs. An index comes back with a new generation, and is
/// set aside for good before its generations run out. Lock-free.
pub struct IdPool {
    slots: Segmented<Slot>,
    /// A link: 0 for none, else the generation at which a slot was freed, over its index + 1.
    /// No link recurs, so the stack has no ABA problem.
    free: AtomicU64,
    fresh: AtomicU64,
    capacity: u32,
}

impl IdPool {
    /// A pool of the indices below `capacity`, which is at most 2^24.
    pub fn new(capacity: u32) -> Self {
        Self {
            slots: Segmented::default(),
            free: AtomicU64::new(0),
            fresh: AtomicU64::new(0),
            capacity,
        }
    }

    /// An index that nobody holds, and its generation.
    pub fn take(&self) -> Option<(u32, u32)> {
        let index = self.pop().or_else(|| {
            // Relaxed: only uniqueness matters.
            let index = self.fresh.fetch_add(1, Relaxed);
            (index < self.capacity.into()).then_some(index as u32)
        })?;
        // Relaxed: the slot is ours, and its id reaches others only through us.
        let generation = self.slots.at(index as usize).generation.fetch_add(1, Relaxed) + 1;
        Some((index, generation as u32))
    }

    fn pop(&self) -> Option<u32> {
        // Acquire pairs with the push in `give_back`: it shows `below` and the last holder's work.
        let mut top = self.free.load(Acquire);
        loop {
            let index = (top & LOW).checked_sub(1)?;
            let below = self.slots.at(index as usize).below.load(Relaxed);
            match self.free.compare_exchange(top, below, AcqRel, Acquire) {
                Ok(_) => return Some(index as u32),
                Err(seen) => top = seen,
            }
        }
    }

    /// Prepares for `give_back`.
    pub(crate) fn prefetch(&self, index: u32) {
        self.slots.get(index as usize).inspect(|&slot| prefetch(slot));
    }

    /// Frees an id. Its holder calls this once.
    pub fn give_back(&self, index: u32) {
        let slot = self.slots.at(index as usize);
        // Relaxed, as is `below`: the push publishes both.
        let generation = slot.generation.fetch_add(1, Relaxed) + 1;
        if generation >= LOW - 1 {
            return;
        }
        let link = generation << 32 | (u64::from(index) + 1);
        let mut top = self.free.load(Relaxed);
        loop {
            slot.below.store(top, Relaxed);
            // Pairs with `pop`.
            match self.free.compare_exchange(top, link, AcqRel, Relaxed) {
                Ok(_) => return,
                Err(seen) => top = seen,
            }
        }
    }

    /// One more than the highest index handed out so far.
    pub fn extent(&self) -> usize {
        // Relaxed: it only bounds a scan.
        self.fresh.load(Relaxed).min(self.capacity.into()) as usize
    }
}
