//! An array that grows without moving its elements.

use super::OnceBox;

const FIRST_BITS: u32 = if cfg!(loom) { 1 } else { 6 };
const SEGMENTS: usize = if cfg!(loom) { 3 } else { 21 };

/// An array of `T::default()` whose memory is allocated on first use, in segments that double.
/// Wait-free.
pub struct Segmented<T> {
    segments: [OnceBox<Box<[T]>>; SEGMENTS],
}

impl<T> Default for Segmented<T> {
    fn default() -> Self {
        Self { segments: std::array::from_fn(|_| OnceBox::default()) }
    }
}

impl<T: Default> Segmented<T> {
    /// The element, unless its segment has never been used.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        let (segment, offset) = locate(index);
        Some(&self.segments.get(segment)?.get()?[offset])
    }

    /// The element. `index` must be below 2^26.
    #[inline]
    pub fn at(&self, index: usize) -> &T {
        let (segment, offset) = locate(index);
        let length = 1 << (FIRST_BITS as usize + segment);
        &self.segments[segment].get_or_init(|| (0..length).map(|_| T::default()).collect())[offset]
    }
}

#[inline]
fn locate(index: usize) -> (usize, usize) {
    let shifted = index + (1 << FIRST_BITS);
    let top = shifted.ilog2();
    ((top - FIRST_BITS) as usize, shifted - (1 << top))
}
