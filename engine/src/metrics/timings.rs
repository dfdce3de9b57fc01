//! The latency of one queue or one user, as each shard has recorded it.

use super::{Latency, LatencyReader, LatencyRecorder};
use crate::ShardId;
use crate::lockfree::OnceBox;

pub(crate) struct Timings(Box<[OnceBox<LatencyReader>]>);

impl Timings {
    pub(crate) fn new(shards: usize) -> Self {
        Self((0..shards).map(|_| OnceBox::default()).collect())
    }

    /// For that shard's own use. It may have several, since it uses one at a time.
    pub(crate) fn recorder(&self, shard: ShardId) -> LatencyRecorder {
        LatencyRecorder::writing_to(self.0[shard.index()].get_or_init(LatencyReader::coarse))
    }

    pub(crate) fn read(&self) -> Latency {
        let mut all = Latency::with_digits(1);
        self.0.iter().filter_map(OnceBox::get).for_each(|reader| all.merge(&reader.read()));
        all
    }
}
