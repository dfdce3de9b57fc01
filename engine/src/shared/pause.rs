//! Whether a shard is to grant, and whether it has taken that in.

use crate::sync::{AcqRel, Acquire, AtomicU64, Release};

/// Any thread makes a request, and then rings the shard, which follows the last. Lock-free.
#[derive(Default)]
pub struct Pause {
    /// The number of requests, above a bit that is set if the last was to pause.
    wanted: AtomicU64,
    /// The request under which the shard has last ended a pass.
    followed: AtomicU64,
}

/// One call to pause or to resume.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PauseRequest(u64);

impl PauseRequest {
    /// Whether it is to pause.
    #[inline]
    pub fn is_paused(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Pause {
    /// Replaces the last request.
    pub fn request(&self, is_paused: bool) -> PauseRequest {
        let mut old = self.wanted();
        loop {
            let new = (old.0 | 1) + 1 + u64::from(is_paused);
            // Release pairs with `wanted`: a shard that follows it sees the calls before it.
            match self.wanted.compare_exchange(old.0, new, AcqRel, Acquire) {
                Ok(_) => return PauseRequest(new),
                Err(seen) => old = PauseRequest(seen),
            }
        }
    }

    /// The last request.
    pub fn wanted(&self) -> PauseRequest {
        // Acquire pairs with `request`.
        PauseRequest(self.wanted.load(Acquire))
    }

    /// The shard has ended a pass under this request.
    pub fn note_followed(&self, request: PauseRequest) {
        // Release pairs with `has_followed`.
        self.followed.store(request.0, Release);
    }

    /// Whether a whole pass has run under this request or a later one.
    pub fn has_followed(&self, request: PauseRequest) -> bool {
        // Acquire pairs with `note_followed`, and shows all that the pass has published.
        self.followed.load(Acquire) >= request.0
    }
}
