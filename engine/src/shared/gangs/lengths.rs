//! How long each user's last two gangs ran.
//!
//! Users share a fixed number of cells, and a newcomer takes one over, so memory stays flat. A lost or
//! stale figure only changes an order, so every access is Relaxed.

use std::time::Duration;

use crate::lockfree::Segmented;
use crate::model::NameKey;
use crate::sync::{AtomicU64, Relaxed};

const CELLS: u64 = if cfg!(loom) { 2 } else { 1 << 16 };
/// A cell has two lengths in seconds, of up to 194 days each, beneath the top of the user's key.
const BITS: u32 = 24;
const MOST: u64 = (1 << BITS) - 1;

#[derive(Default)]
pub(crate) struct Lengths(Segmented<AtomicU64>);

impl Lengths {
    fn cell(&self, user: NameKey) -> &AtomicU64 {
        self.0.at((user.0 % CELLS) as usize)
    }

    fn last_two(&self, user: NameKey) -> Option<[u64; 2]> {
        let word = self.cell(user).load(Relaxed);
        (word != 0 && (word ^ user.0) >> (2 * BITS) == 0)
            .then_some([word >> BITS & MOST, word & MOST])
    }

    pub(crate) fn mean(&self, user: NameKey) -> Option<Duration> {
        self.last_two(user).map(|[older, newer]| Duration::from_secs((older + newer) / 2))
    }

    /// Those that are in use, each after its position.
    #[cfg(feature = "save")]
    pub(crate) fn cells(&self) -> Vec<(u16, u64)> {
        let cell =
            |at: u16| Some((at, self.0.get(at.into())?.load(Relaxed))).filter(|it| it.1 != 0);
        (0..=u16::MAX).filter_map(cell).collect()
    }

    #[cfg(feature = "save")]
    pub(crate) fn set_cells(&self, cells: &[(u16, u64)]) {
        cells.iter().for_each(|&(at, word)| self.0.at(at.into()).store(word, Relaxed));
    }

    pub(crate) fn record(&self, user: NameKey, length: Duration) {
        let newer = length.as_secs().clamp(1, MOST);
        let older = self.last_two(user).map_or(newer, |[_, last]| last);
        self.cell(user).store(user.0 >> (2 * BITS) << (2 * BITS) | older << BITS | newer, Relaxed);
    }
}
