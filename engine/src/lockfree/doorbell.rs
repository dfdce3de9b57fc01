//! Sleeping and waking without a lost wake-up.
//!
//! The reasons to wake and the sleeper's flag share one word, so a ring and a doze are ordered
//! one way or the other: either the ringer sees the flag, or the sleeper sees the reason.

use crate::sync::{AcqRel, Acquire, AtomicU64, Relaxed};

const ASLEEP: u64 = 1 << 63;
const LIGHTLY: u64 = 1 << 62;

/// Up to 62 flags that any thread raises and their one owner takes. Wait-free.
#[derive(Default)]
pub struct Doorbell(AtomicU64);

impl Doorbell {
    /// Raises `reasons`, and tells whether the owner is asleep and must be woken.
    ///
    /// Only the owner clears its flag. A ringer that did, and then stalled, would leave it
    /// asleep through every later ring.
    #[must_use]
    pub fn ring(&self, reasons: u64) -> bool {
        // Releases the ringer's work to `answer`, and acquires the owner's waker from `doze`.
        self.0.fetch_or(reasons, AcqRel) & ASLEEP != 0
    }

    /// As `ring`, for reasons that wake only an owner who dozes lightly.
    #[must_use]
    pub fn whisper(&self, reasons: u64) -> bool {
        self.0.fetch_or(reasons, AcqRel) & LIGHTLY != 0
    }

    /// Takes the reasons, and marks the owner as awake.
    #[inline]
    pub fn answer(&self) -> u64 {
        // Relaxed: a ring that this misses is seen by `doze`, so it is only put off.
        if self.0.load(Relaxed) == 0 {
            return 0;
        }
        // Acquire pairs with `ring`.
        self.0.swap(0, Acquire) & !(ASLEEP | LIGHTLY)
    }

    /// Marks the owner as asleep. It may sleep only if this returns true, which it does when
    /// none of `urgent` is raised.
    #[must_use]
    pub fn doze(&self, urgent: u64) -> bool {
        // Pairs with `ring`.
        self.0.fetch_or(ASLEEP, AcqRel) & urgent == 0
    }

    /// As `doze`, but every reason is urgent, and a whisper wakes the owner too.
    #[must_use]
    pub fn doze_lightly(&self) -> bool {
        // Pairs with `ring` and `whisper`.
        self.0.fetch_or(ASLEEP | LIGHTLY, AcqRel) & !(ASLEEP | LIGHTLY) == 0
    }
}
