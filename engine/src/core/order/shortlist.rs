//! The keys of a ranking of few seats, held inline so that their address needs no load.
//!
//! The top bits of all keys are compared at once. Nearly always one or two seats have the least
//! of them, and only those need their whole keys compared.

use std::hint::select_unpredictable;

use super::key::{INCOMPLETE, Key};
use super::tournament::{Member, Place, Ties};
use crate::collections::{Index, LANES, Lanes, Vectors, bits, prefetch_all};

/// The most seats that it follows.
pub(super) const FEW: usize = LANES;

/// Follows up to `FEW` seats.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Shortlist {
    tops: Lanes,
    classes: Lanes,
    members: [Member; FEW],
    keys: [Key; FEW],
    /// `classes` has the first 32, which are all that most clusters use.
    later_classes: Lanes,
}

impl Shortlist {
    pub(super) fn new(seats: impl Iterator<Item = (Key, u64, Member)>) -> Self {
        let mut list = Self::default();
        for (place, (key, classes, member)) in (0..).map(Place).zip(seats) {
            list.set_key(place, key);
            list.set_classes(place, classes, 0);
            list.members[place.position()] = member;
        }
        list
    }

    #[inline(always)]
    pub(super) fn only_member(&self) -> Member {
        self.members[0]
    }

    /// Fetches what a search of twelve seats reads.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        prefetch_all(&raw const self.tops, 3);
        prefetch_all(self.keys.as_ptr(), 12);
    }

    /// Each place's key and classes.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Key, u64)> {
        (0..FEW).map(|at| {
            (self.keys[at], u64::from(self.later_classes[at]) << 32 | u64::from(self.classes[at]))
        })
    }

    #[inline(always)]
    pub(super) fn set_key(&mut self, place: Place, key: Key) {
        self.keys[place.position() % FEW] = key;
        self.tops[place.position() % FEW] = (key >> 96) as u32;
    }

    /// Gives the classes that any seat waits for, which were `waiting`.
    pub(super) fn set_classes(&mut self, place: Place, classes: u64, waiting: u64) -> u64 {
        let set = |lanes: &mut Lanes, classes: u64| {
            lanes[place.position()] = classes as u32;
            u64::from(lanes.iter().fold(0, |all, it| all | it))
        };
        let later = if (classes | waiting) >> 32 == 0 {
            0
        } else {
            set(&mut self.later_classes, classes >> 32)
        };
        later << 32 | set(&mut self.classes, classes)
    }

    /// A bit for each seat that may be first of those that wait for a class in `open`. If none
    /// waits, it has every bit.
    #[inline(always)]
    pub(super) fn leaders(&self, vectors: Vectors, open: u64) -> u32 {
        // For the step after this, which would otherwise wait for them in turn.
        prefetch_all(&raw const self.members, 1);
        prefetch_all(self.keys.as_ptr(), 12);
        let (first, later) = (open as u32, (open >> 32) as u32);
        if later == 0 {
            return vectors.least(&self.tops, &self.classes, first);
        }
        let waiting =
            std::array::from_fn(|at| self.classes[at] & first | self.later_classes[at] & later);
        vectors.least(&self.tops, &waiting, u32::MAX)
    }

    /// The first member among one or two `leaders`, if their keys settle it.
    #[inline(always)]
    pub(super) fn first_of_two(&self, leaders: u32) -> Option<Member> {
        if leaders.count_ones() > 2 {
            return None;
        }
        // Ties are common and follow no pattern, so a lone leader is compared with itself.
        let [early, late] =
            [leaders.trailing_zeros(), 31 ^ leaders.leading_zeros()].map(|it| it as usize % FEW);
        let (a, b) = (self.keys[early], self.keys[late]);
        let first = select_unpredictable(b < a, self.members[late], self.members[early]);
        (a & INCOMPLETE == 0 || early == late || (a as u64) != (b as u64)).then_some(first)
    }

    /// The first member among `places`. Of equals, the earliest.
    #[inline]
    pub(super) fn first_of(&self, places: u32, ties: &impl Ties) -> Option<Member> {
        let seats = || bits(places.into()).map(|at| (self.keys[at % FEW], self.members[at % FEW]));
        let (least, first) = seats().reduce(|a, b| select_unpredictable(b.0 < a.0, b, a))?;
        if least & INCOMPLETE == 0 {
            return Some(first);
        }
        let equals = seats().filter(|&(key, _)| key == least).map(|(_, member)| member);
        equals.min_by(|&a, &b| ties(a, b))
    }
}
