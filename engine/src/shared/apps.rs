//! The apps' figures that change without a new roster, in arrays by the index of an id.
//!
//! They are dense because each is read for thousands of apps in a row.

use super::Tally;
use crate::AppId;
use crate::lockfree::Segmented;
use crate::prefetch::prefetch;
use crate::sync::{AtomicU64, Relaxed};

pub(crate) struct AppBoard {
    /// The last app at each index that has finished. Relaxed: it guards no other memory.
    finished: Segmented<AtomicU64>,
    usage: Segmented<AtomicU64>,
}

impl AppBoard {
    pub(super) fn new(types: usize) -> Self {
        Self { finished: Segmented::default(), usage: Segmented::with_width(types) }
    }

    /// Makes its asks' ids stale at once, although the shards close them only when they pass.
    pub(crate) fn mark_finished(&self, app: AppId) {
        self.finished.at(app.index()).store(app.to_bits(), Relaxed);
    }

    #[inline]
    pub(crate) fn is_finished(&self, app: AppId) -> bool {
        self.finished.get(app.index()).is_some_and(|last| last.load(Relaxed) >= app.to_bits())
    }

    #[inline]
    pub(crate) fn prefetch_usage(&self, app: u32) {
        self.usage.get(app as usize).inspect(|&cell| prefetch(cell));
    }

    /// What the shards have published of an app's usage. Until each has seen a finish, its part
    /// counts for the next app with that index.
    #[inline]
    pub(crate) fn usage(&self, app: u32) -> Tally<&[AtomicU64]> {
        Tally(self.usage.row(app as usize))
    }
}
