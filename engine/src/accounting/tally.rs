//! Resource amounts that other threads read.

use std::sync::Arc;

use super::counters::Counters;
use crate::model::Resources;
use crate::sync::{Acquire, Relaxed, Release};

/// A counter for each type. A reader may see some types newer than others; a writer rings the
/// readers' doorbells afterwards, which orders the values, so most accesses are Relaxed.
#[derive(Default)]
pub(crate) struct Tally(Counters);

/// A tally that a shard keeps at hand, apart from the record that it belongs to.
pub(crate) type SharedTally = Arc<Tally>;

impl Tally {
    #[inline]
    pub(crate) fn read(&self) -> Resources {
        self.0.read(Relaxed)
    }

    pub(crate) fn sum<'a>(tallies: impl Iterator<Item = &'a Self>) -> Resources {
        tallies.fold(Resources::ZERO, |sum, tally| sum.plus(&tally.read()))
    }

    /// For a tally with one writer.
    #[inline]
    pub(crate) fn write(&self, amounts: &Resources) {
        self.0.each(amounts.width(), |kind, cell| cell.store(amounts.get(kind), Relaxed));
    }

    /// As `write`, for a figure that only holds together with what the writer wrote before.
    #[inline]
    pub(crate) fn write_in_order(&self, amounts: &Resources) {
        // Release pairs with `read_in_order`.
        self.0.each(amounts.width(), |kind, cell| cell.store(amounts.get(kind), Release));
    }

    pub(crate) fn read_in_order(&self) -> Resources {
        // Acquire pairs with `write_in_order`.
        self.0.read(Acquire)
    }

    /// For a tally with many writers: changes one writer's `part` to `new`. The part follows
    /// type by type, so it stays true if the writer dies half-way.
    #[inline]
    pub(crate) fn contribute(&self, part: &mut Resources, new: &Resources) {
        self.0.each(new.width(), |kind, cell| {
            let change = new.get(kind).wrapping_sub(part.get(kind));
            if change != 0 {
                cell.fetch_add(change, Relaxed);
                part.set(kind, new.get(kind));
            }
        });
    }
}
