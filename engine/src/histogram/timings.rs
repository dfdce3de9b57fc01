//! The latency of one queue or one user, as each shard has recorded it.
//!
//! There are thousands of these, so they are coarser than the engine's own histogram, and flat: a
//! sample's bucket can be prefetched.

use super::Latency;
use super::recorder::{locate, lowest_value};
use crate::collections::prefetch;
use crate::lockfree::OnceBox;
use crate::model::ShardId;
use crate::sync::{Arc, AtomicU64, Relaxed};

/// Each power of two is cut into 2^`BITS` buckets, whose ends are within 13% of any sample.
const BITS: u32 = if cfg!(loom) { 1 } else { 3 };
/// Longer times, of over 52 days, are in the last bucket.
const LONGEST: u64 = if cfg!(loom) { 3 } else { (1 << 52) - 1 };
const BUCKETS: usize = ((LONGEST.ilog2() + 2 - BITS) as usize) << BITS;

/// One shard alone writes it. Every access is Relaxed: each counter stands alone.
#[repr(C)]
pub(crate) struct Timing {
    max: AtomicU64,
    /// An `f64`.
    sum: AtomicU64,
    counts: [AtomicU64; BUCKETS],
}

/// A duration, with its bucket.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    nanos: u64,
    bucket: usize,
}

impl Sample {
    #[inline]
    pub(crate) fn new(nanos: u64) -> Self {
        let (page, bucket) = locate(BITS, nanos.min(LONGEST));
        Self { nanos: nanos.min(i64::MAX as u64), bucket: page << BITS | bucket }
    }
}

impl Timing {
    fn new() -> Self {
        let counts = std::array::from_fn(|_| AtomicU64::new(0));
        Self { max: AtomicU64::new(0), sum: AtomicU64::new(0), counts }
    }

    #[inline]
    pub(crate) fn prefetch(&self, sample: Sample) {
        prefetch(self);
        prefetch(self.counts.as_ptr().wrapping_add(sample.bucket));
    }

    #[inline]
    pub(crate) fn record(&self, Sample { nanos, bucket }: Sample) {
        self.max.store(self.max.load(Relaxed).max(nanos), Relaxed);
        self.sum.store(
            (f64::from_bits(self.sum.load(Relaxed)) + nanos as i64 as f64).to_bits(),
            Relaxed,
        );
        self.counts[bucket].store(self.counts[bucket].load(Relaxed) + 1, Relaxed);
    }
}

pub(crate) struct Timings(Box<[OnceBox<Arc<Timing>>]>);

impl Timings {
    pub(crate) fn new(shards: usize) -> Self {
        Self((0..shards).map(|_| OnceBox::default()).collect())
    }

    /// For that shard's own use.
    pub(crate) fn of(&self, shard: ShardId) -> Arc<Timing> {
        self.0[shard.index()].get_or_init(|| Arc::new(Timing::new())).clone()
    }

    pub(crate) fn read(&self) -> Latency {
        self.added_to(None)
    }

    /// `earlier` must have come from other timings.
    pub(crate) fn added_to(&self, earlier: Option<&Latency>) -> Latency {
        let mut all = earlier.cloned().unwrap_or_else(|| Latency::with_bits(BITS));
        for timing in self.0.iter().filter_map(OnceBox::get) {
            // From the top, so that the histogram is sized once.
            for (at, count) in timing.counts.iter().enumerate().rev() {
                if let count @ 1.. = count.load(Relaxed) {
                    all.add_samples(lowest_value(BITS, at >> BITS, at % (1 << BITS)), count);
                }
            }
            all.note_exact(timing.max.load(Relaxed), f64::from_bits(timing.sum.load(Relaxed)));
        }
        all
    }
}
