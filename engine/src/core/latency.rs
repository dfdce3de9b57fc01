//! The time from ask to grant, for the shard and for each queue and user.
//!
//! The queues' and users' samples are filed in batches, because a grant would otherwise wait for
//! two more histograms to reach the cache. An app's samples are filed before its histograms change.

use super::indices::Reindex;
use crate::collections::Table;
use crate::histogram::{LatencyReader, LatencyRecorder, Sample, Timing};
use crate::model::AppIndex;
use crate::sync::Arc;

const BATCH: usize = 1024;
/// How many samples it takes for a cache line to arrive.
const LAG: usize = 12;

pub(super) struct Latencies {
    all: LatencyRecorder,
    /// Its leaf's and its user's.
    timings: Table<AppIndex, [Arc<Timing>; 2]>,
    unfiled: Vec<(AppIndex, Sample)>,
}

impl Latencies {
    pub(super) fn new(reader: &LatencyReader) -> Self {
        Self {
            all: LatencyRecorder::writing_to(reader),
            timings: Table::default(),
            unfiled: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn record(&mut self, app: AppIndex, nanos: u64) {
        self.all.record(nanos);
        self.unfiled.push((app, Sample::new(nanos)));
    }

    #[inline]
    pub(super) fn file_if_many(&mut self) {
        if self.unfiled.len() >= BATCH {
            self.file();
        }
    }

    #[inline(never)]
    pub(super) fn file(&mut self) {
        for (at, &(app, sample)) in self.unfiled.iter().enumerate() {
            self.unfiled.get(at + 2 * LAG).inspect(|&&(app, _)| self.timings.prefetch(app));
            self.unfiled.get(at + LAG).inspect(|&&(app, it)| self.timings[app][0].prefetch(it));
            self.timings[app].iter().for_each(|timing| timing.record(sample));
        }
        self.unfiled.clear();
    }

    pub(super) fn reindex(&mut self, change: Reindex) {
        self.file();
        self.timings.reindex(|it| change.app(it));
    }

    pub(super) fn set_timings(&mut self, app: AppIndex, timings: Option<[Arc<Timing>; 2]>) {
        self.file();
        match timings {
            Some(timings) => self.timings.insert(app, timings),
            None => drop(self.timings.remove(app)),
        }
    }
}
