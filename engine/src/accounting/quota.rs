//! Usage under a hard limit.
//!
//! A shard claims a container's size one type at a time, and gives back what it took if a later
//! type, a later limit or the ask itself fails. A claim that is later given back may meanwhile
//! refuse another shard, so a refused shard signs up as a waiter and then looks again, and
//! whoever gives back wakes the waiters.

use super::counters::Counters;
use crate::model::Resources;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed, Release};

/// What all shards together hold under one limit. Lock-free.
///
/// Each method that changes it also updates `held`, the caller's own part, step by step. That is
/// the ledger from which a dead shard's part is returned.
#[derive(Default)]
pub struct Quota {
    /// Relaxed but for `take`: each counter bounds itself, and `waiters` orders the wake-ups.
    used: Counters,
    /// A bit for each shard that was refused.
    waiters: AtomicU64,
    /// A bit for each shard that may hold more than it uses. Relaxed: `waiters` orders it.
    lessees: AtomicU64,
}

impl Quota {
    pub fn used(&self) -> Resources {
        self.used.read(Relaxed)
    }

    /// As `used`, and shows what each shard published before it gave its part back.
    pub fn used_in_order(&self) -> Resources {
        // Acquire pairs with `give_back`.
        self.used.read(Acquire)
    }

    /// Takes `size` if it fits under `max`. If not, gives the part that it took before it was
    /// refused, which the caller must give back.
    #[inline]
    pub fn claim(
        &self,
        size: &Resources,
        max: &Resources,
        held: &mut Resources,
    ) -> Result<(), Resources> {
        for (kind, amount) in size.amounts() {
            let cell = self.used.of(kind);
            let mut used = cell.load(Relaxed);
            loop {
                if used + amount > max.get(kind) {
                    return Err(Resources::from_fn(kind.index(), |taken| size.get(taken)));
                }
                match cell.compare_exchange(used, used + amount, Relaxed, Relaxed) {
                    Ok(_) => break,
                    Err(seen) => used = seen,
                }
            }
            held.set(kind, held.get(kind) + amount);
        }
        Ok(())
    }

    /// Takes `size` whatever the limit, and gives what was held before, for the caller to judge.
    pub fn take(&self, size: &Resources, held: &mut Resources) -> Resources {
        let mut before = Resources::ZERO;
        self.used.each(size.width(), |kind, cell| {
            // Acquire pairs with `give_back`, and shows what that shard published before.
            let amount = size.get(kind);
            before.set(
                kind,
                if amount == 0 { cell.load(Acquire) } else { cell.fetch_add(amount, Acquire) },
            );
            held.set(kind, held.get(kind) + amount);
        });
        before
    }

    /// Counts `size` whatever the limit, for containers that already run.
    pub fn impose(&self, size: &Resources, held: &mut Resources) {
        for (kind, amount) in size.amounts() {
            self.used.of(kind).fetch_add(amount, Relaxed);
            held.set(kind, held.get(kind) + amount);
        }
    }

    /// Returns `size`, and gives the shards that must be told.
    #[inline]
    #[must_use]
    pub fn give_back(&self, size: &Resources, held: &mut Resources) -> u64 {
        for (kind, amount) in size.amounts() {
            self.used.of(kind).fetch_sub(amount, Release);
            held.set(kind, held.get(kind) - amount);
        }
        // A write that changes nothing, to pair with `wait`: of the two, the later acquires the
        // earlier, so either we see the waiter or it sees the room. A plain load could miss both.
        self.waiters.fetch_or(0, AcqRel)
    }

    /// Signs `shard` up to hear of room. It must look again afterwards.
    pub fn wait(&self, shard: u64) {
        // Pairs with `give_back` and `start_lease`.
        self.waiters.fetch_or(shard, AcqRel);
    }

    /// Read after `wait`, it has every shard that took a lease without seeing that waiter.
    pub fn lessees(&self) -> u64 {
        self.lessees.load(Relaxed)
    }

    /// Signs `shard` up as a lessee, unless another shard waits. Tells whether it did.
    #[inline]
    pub fn start_lease(&self, shard: u64) -> bool {
        // Relaxed: this look only spares the writes below.
        if self.waiters.load(Relaxed) & !shard != 0 {
            return false;
        }
        self.lessees.fetch_or(shard, Relaxed);
        // A write that changes nothing, to pair with `wait`: we see the waiter, or it sees us.
        let is_unwanted = self.waiters.fetch_or(0, AcqRel) & !shard == 0;
        if !is_unwanted {
            self.end_lease(shard);
        }
        is_unwanted
    }

    /// For a shard that has given back all that it does not use.
    pub fn end_lease(&self, shard: u64) {
        self.lessees.fetch_and(!shard, Relaxed);
    }

    /// Only the waiter clears its bit: a waker that did, and then stalled, would lose the wake-up.
    /// Relaxed: a bit that is seen late costs only a needless wake-up.
    pub fn stop_waiting(&self, shard: u64) {
        self.waiters.fetch_and(!shard, Relaxed);
    }
}
