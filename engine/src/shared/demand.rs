//! How many containers an ask still wants.
//!
//! Each container that is asked for gets the next ticket, and grants use tickets in order. Both
//! counters and the closed flag are one word, so a claim, a change and a cancel each take effect
//! at one compare-and-swap, and a race between them has one outcome.

use super::stamps::Stamps;
use crate::model::Time;
use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed};

/// Tickets count modulo 2^31.
pub(super) const TICKET_MASK: u32 = (1 << 31) - 1;
/// Half the tickets, so that of two it is always clear which came first.
pub(crate) const MAX_PENDING: u32 = (1 << 30) - 1;
const CLOSED: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub(super) struct Tickets(u64);

impl Tickets {
    fn new(granted: u32, pending: u32) -> Self {
        let asked = granted.wrapping_add(pending) & TICKET_MASK;
        Self(u64::from(asked) << 32 | u64::from(granted & TICKET_MASK))
    }

    /// The ticket that the next grant uses.
    pub(super) fn granted(self) -> u32 {
        self.0 as u32
    }

    /// The ticket that the next container asked for gets.
    pub(super) fn asked(self) -> u32 {
        (self.0 >> 32) as u32 & TICKET_MASK
    }

    pub(super) fn pending(self) -> u32 {
        self.asked().wrapping_sub(self.granted()) & TICKET_MASK
    }

    /// How many of the tickets before `end` are still to be granted.
    pub(super) fn pending_before(self, end: u32) -> u32 {
        let ahead = end.wrapping_sub(self.granted()) & TICKET_MASK;
        if ahead > MAX_PENDING { 0 } else { ahead }
    }

    fn if_open(self) -> Option<Self> {
        (self.0 & CLOSED == 0).then_some(self)
    }
}

/// One container taken from an ask.
pub struct Claim {
    pub asked_at: Time,
    /// How many the ask still wants.
    pub left: u32,
}

/// Why a count was not changed.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    Closed,
    TooMany,
}

/// An ask's count, and when each of its containers was asked for. Lock-free.
#[repr(C)]
pub struct Demand {
    /// Every write is AcqRel and every read Acquire: a claim sees the stamps of the increase
    /// that it draws on, and `watch` and `change` see each other.
    tickets: AtomicU64,
    /// A bit for each shard that wants to hear of increases.
    watchers: AtomicU64,
    stamps: Stamps,
}

impl Demand {
    pub fn new(count: u32, now: Time, watchers: u64) -> Result<Self, Refusal> {
        if count > MAX_PENDING {
            return Err(Refusal::TooMany);
        }
        Ok(Self {
            tickets: AtomicU64::new(Tickets::new(0, count).0),
            watchers: AtomicU64::new(watchers),
            stamps: Stamps::new(now),
        })
    }

    #[inline]
    fn tickets(&self) -> Tickets {
        Tickets(self.tickets.load(Acquire))
    }

    #[inline]
    fn replace(&self, old: Tickets, new: Tickets) -> Result<(), Tickets> {
        self.tickets.compare_exchange(old.0, new.0, AcqRel, Acquire).map(drop).map_err(Tickets)
    }

    /// The count, unless the ask is closed.
    pub fn pending(&self) -> Option<u32> {
        self.tickets().if_open().map(Tickets::pending)
    }

    /// When the oldest container that it wants was asked for. During a grant it may be that of a later one.
    pub(crate) fn oldest(&self) -> Option<Time> {
        let tickets = self.tickets().if_open().filter(|it| it.pending() > 0)?;
        Some(self.stamps.of_next_grant(tickets, self.stamps.head()).0)
    }

    /// It changes with each grant.
    pub(crate) fn granted(&self) -> u32 {
        self.tickets().granted()
    }

    /// Replaces the count by `new_count` of it, and gives the old one. A decrease withdraws the
    /// newest containers. After an increase the caller must tell the `watchers`.
    #[inline]
    pub fn change(&self, now: Time, new_count: impl Fn(u32) -> u32) -> Result<u32, Refusal> {
        let mut old = self.tickets();
        loop {
            let before = old.if_open().ok_or(Refusal::Closed)?.pending();
            let after = new_count(before);
            if after > MAX_PENDING {
                return Err(Refusal::TooMany);
            }
            if after > before {
                self.stamps.note_increase(now, || self.tickets());
            }
            match self.replace(old, Tickets::new(old.granted(), after)) {
                Ok(()) => return Ok(before),
                Err(seen) => old = seen,
            }
        }
    }

    /// Takes the oldest container, if there is one. `cursor` is the caller's own, and starts at 0.
    #[inline]
    pub fn claim(&self, cursor: &mut u32) -> Option<Claim> {
        let mut old = self.tickets();
        loop {
            let left = old.if_open()?.pending().checked_sub(1)?;
            // Read first: once the ticket is ours its stamp may be overwritten.
            let (asked_at, position) = self.stamps.of_next_grant(old, *cursor);
            match self.replace(old, Tickets::new(old.granted() + 1, left)) {
                Ok(()) => {
                    *cursor = position;
                    return Some(Claim { asked_at, left });
                }
                Err(seen) => old = seen,
            }
        }
    }

    /// Prepares for a claim.
    #[inline]
    pub(crate) fn prefetch_stamps(&self) {
        self.stamps.prefetch();
    }

    /// Withdraws what is left, for good, and gives its count to the first caller.
    pub fn close(&self) -> Option<u32> {
        Tickets(self.tickets.fetch_or(CLOSED, AcqRel)).if_open().map(Tickets::pending)
    }

    /// Relaxed: called after `change`, whose exchange is ordered with the one in `watch`.
    #[inline]
    pub fn watchers(&self) -> u64 {
        self.watchers.load(Relaxed)
    }

    /// Signs `shard` up to hear of increases, and gives the count, which holds every increase
    /// that it will not hear of.
    pub fn watch(&self, shard: u64) -> Option<u32> {
        self.watchers.fetch_or(shard, Relaxed);
        // A write that changes nothing, to pair with `change`: either that acquires this and sees
        // our bit, or this sees its count. A plain load could miss both.
        Tickets(self.tickets.fetch_or(0, AcqRel)).if_open().map(Tickets::pending)
    }

    /// Only the watcher clears its bit: a caller that did, and then stalled, would hide the
    /// increases of other callers. Relaxed: a bit that is seen late costs only a needless ring.
    pub fn unwatch(&self, shard: u64) {
        self.watchers.fetch_and(!shard, Relaxed);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The model keeps one time for each container. Tickets start just short of wrapping.
        #[test]
        fn each_claim_is_timed_from_its_own_increase(
            steps in prop::collection::vec((0..6u8, 0..5u32, 0..3u64), 0..400),
        ) {
            let demand = Demand::new(0, Time::ZERO, 0).unwrap();
            demand.tickets.store(Tickets::new(TICKET_MASK - 40, 0).0, Relaxed);
            let (mut model, mut now, mut cursors) = (VecDeque::new(), 0, [0; 2]);
            for (kind, amount, pause) in steps {
                now += pause;
                let at = Time::from_nanos(now);
                match kind {
                    0 | 1 => {
                        demand.change(at, |count| count + amount).unwrap();
                        model.extend((0..amount).map(|_| at));
                    }
                    2 => {
                        demand.change(at, |count| count.saturating_sub(amount)).unwrap();
                        model.truncate(model.len().saturating_sub(amount as usize));
                    }
                    _ => {
                        let claim = demand.claim(&mut cursors[amount as usize % 2]);
                        prop_assert_eq!(claim.map(|claim| claim.asked_at), model.pop_front());
                    }
                }
                prop_assert_eq!(demand.pending(), Some(model.len() as u32));
            }
        }
    }
}
