//! A quick first round for a ranking of few seats.
//!
//! The top 31 bits of four keys are compared at a time. Nearly always one seat has the least of
//! them; where several do, only those need their whole keys compared.

use super::key::Key;
use crate::prefetch::prefetch_all;

const LANES: usize = 4;

/// A key's top bits order the same as integers and as floats, and only floats have a vector
/// minimum on every processor.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
struct Quad {
    keys: [f32; LANES],
    classes: [u32; LANES],
    members: [u32; LANES],
}

/// Follows up to 32 seats, and the first 32 classes.
#[derive(Default)]
pub(super) struct Shortlist(Box<[Quad]>);

impl Shortlist {
    pub(super) fn new(seats: impl ExactSizeIterator<Item = (Key, u64, u32)>) -> Self {
        let mut list = Self(vec![Quad::default(); seats.len().div_ceil(LANES)].into());
        for (place, (key, classes, member)) in seats.enumerate() {
            list.set_key(place as u32, key);
            list.set_classes(place as u32, classes);
            list.0[place / LANES].members[place % LANES] = member;
        }
        list
    }

    /// Tells whether it follows that seat.
    #[inline(always)]
    pub(super) fn set_key(&mut self, place: u32, key: Key) -> bool {
        let Some(quad) = self.0.get_mut(place as usize / LANES) else { return false };
        quad.keys[place as usize % LANES] = f32::from_bits((key >> 97) as u32);
        true
    }

    pub(super) fn set_classes(&mut self, place: u32, classes: u64) {
        self.0[place as usize / LANES].classes[place as usize % LANES] = classes as u32;
    }

    #[inline(always)]
    pub(super) fn member(&self, place: usize) -> u32 {
        self.0[place / LANES].members[place % LANES]
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch_all(self.0.as_ptr(), 4);
    }

    /// A bit for each seat that may be first of those that wait for a class in `open`.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn leaders(&self, open: u32) -> u32 {
        // Straight-line code for the usual sizes: a loop would cost as much as its body.
        match &*self.0 {
            [] => 0,
            [a] => leaders_of([a], open),
            [a, b] => leaders_of([a, b], open),
            [a, b, c] => leaders_of([a, b, c], open),
            quads => leaders_of_many(quads, open),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub(super) fn leaders(&self, open: u32) -> u32 {
        self.portable_leaders(open)
    }

    #[cfg(any(test, not(target_arch = "x86_64")))]
    fn portable_leaders(&self, open: u32) -> u32 {
        let seats = self.0.iter().flat_map(|quad| quad.keys.iter().zip(quad.classes));
        let waiting = seats.enumerate().filter(|(_, (_, classes))| classes & open != 0);
        let keys = waiting.map(|(place, (key, _))| (place, key.to_bits()));
        let least = keys.clone().map(|(_, key)| key).min();
        keys.filter(|&(_, key)| Some(key) == least).fold(0, |all, (place, _)| all | 1 << place)
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn leaders_of<const N: usize>(quads: [&Quad; N], open: u32) -> u32 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 has SSE2, and each load is of a whole array of four in a `Quad`.
    unsafe {
        let (open, last) = (_mm_set1_epi32(open as i32), _mm_set1_ps(f32::MAX));
        let mut keys = [last; N];
        let mut least = _mm_set1_ps(f32::MAX / 2.0);
        for (keys, quad) in keys.iter_mut().zip(quads) {
            let wanted = _mm_and_si128(_mm_load_si128(quad.classes.as_ptr().cast()), open);
            let is_out = _mm_castsi128_ps(_mm_cmpeq_epi32(wanted, _mm_setzero_si128()));
            *keys = _mm_max_ps(_mm_and_ps(is_out, last), _mm_load_ps(quad.keys.as_ptr()));
            least = _mm_min_ps(least, *keys);
        }
        least = _mm_min_ps(least, _mm_shuffle_ps::<0b01_00_11_10>(least, least));
        least = _mm_min_ps(least, _mm_shuffle_ps::<0b10_11_00_01>(least, least));
        keys.iter().rev().fold(0, |leaders, &keys| {
            leaders << LANES | _mm_movemask_ps(_mm_cmpeq_ps(keys, least)) as u32
        })
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn leaders_of_many(quads: &[Quad], open: u32) -> u32 {
    let vacant = Quad::default();
    leaders_of::<8>(std::array::from_fn(|at| quads.get(at).unwrap_or(&vacant)), open)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn vector_instructions_change_nothing(
            seats in prop::collection::vec((0..7u128, 0..3u128, 0..8u64), 0..=32),
            open in 0..8u32,
        ) {
            let seats = seats.iter().map(|&(tier, ratio, classes)| (tier << 125 | ratio << 97, classes, 0));
            let list = Shortlist::new(seats);
            prop_assert_eq!(list.leaders(open), list.portable_leaders(open));
        }
    }
}
