//! The latency of each queue and each user. Samples are filed in batches, because a grant would
//! otherwise wait for two more histograms to reach the cache.

use crate::LatencyRecorder;
use crate::local::Table;

const BATCH: usize = 1024;

#[derive(Default)]
pub(super) struct Samples {
    /// By app: its leaf's and its user's.
    recorders: Table<[LatencyRecorder; 2]>,
    unfiled: Vec<(u32, u64)>,
}

impl Samples {
    #[inline]
    pub(super) fn push(&mut self, app: u32, nanos: u64) {
        self.unfiled.push((app, nanos));
    }

    #[inline]
    pub(super) fn file_if_many(&mut self) {
        if self.unfiled.len() >= BATCH {
            self.file();
        }
    }

    #[inline(never)]
    pub(super) fn file(&mut self) {
        for (app, nanos) in self.unfiled.drain(..) {
            self.recorders[app].iter_mut().for_each(|recorder| recorder.record(nanos));
        }
    }

    pub(super) fn set_recorders(&mut self, app: u32, recorders: Option<[LatencyRecorder; 2]>) {
        self.file();
        match recorders {
            Some(recorders) => self.recorders.insert(app, recorders),
            None => drop(self.recorders.remove(app)),
        }
    }
}
