//! The first in order of the many seats that wait for one size class.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::key::{INCOMPLETE, Key};
use crate::collections::{Index, prefetch_all, prefetch_at};

/// How many meet in a heat.
pub(super) const FAN: usize = 8;

type Heat = [Seat; FAN];

indices! {
    /// An app or a queue, as its parent ranks it.
    Member;
    /// A member's position among its siblings.
    Place;
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Seat {
    /// While the seats are few, the shortlist has a newer key and classes.
    pub(super) key: Key,
    pub(super) classes: u64,
    pub(super) member: Member,
    /// Its own position among the seats, which a tournament's copies of it keep.
    pub(super) place: Place,
}

/// Its key is higher than any member's.
pub(super) const VACANT: Seat =
    Seat { key: Key::MAX << 64, classes: 0, member: Member::NONE, place: Place::NONE };

/// Orders two members whose keys are equal and incomplete.
pub(super) trait Ties: Fn(Member, Member) -> Ordering {}
impl<F: Fn(Member, Member) -> Ordering> Ties for F {}

/// The first of a heat by `key_of`, which must be `VACANT`'s for a seat that does not take part.
/// Of equals, the earliest.
#[inline(always)]
fn first_of<'a>(heat: &'a Heat, key_of: impl Fn(&Seat) -> Key, ties: &impl Ties) -> &'a Seat {
    // Keys are nearly equal by design, so a branch here would be a coin toss.
    let less = |a: (Key, &'a Seat), b: (Key, &'a Seat)| select_unpredictable(b.0 < a.0, b, a);
    let pair =
        |at: usize| less((key_of(&heat[at]), &heat[at]), (key_of(&heat[at + 1]), &heat[at + 1]));
    let (least, first) = less(less(pair(0), pair(2)), less(pair(4), pair(6)));
    if least & INCOMPLETE == 0 || least >= VACANT.key {
        return select_unpredictable(least >= VACANT.key, &VACANT, first);
    }
    let equals = heat.iter().filter(|seat| key_of(seat) == least);
    equals.min_by(|a, b| ties(a.member, b.member)).unwrap_or(first)
}

/// The first of those in a heat of the first round that wait for `class`.
#[inline(always)]
fn first_seat(seats: &[Seat], heat: usize, class: usize, ties: &impl Ties) -> Seat {
    first_that(seats, heat, |it| it.classes >> class & 1, ties)
}

/// The first of all seats that wait for one of the `classes`, without a tournament.
#[inline]
pub(super) fn scan(seats: &[Seat], classes: u64, ties: &impl Ties) -> Seat {
    let winner = |heat| first_that(seats, heat, |it| u64::from(it.classes & classes != 0), ties);
    let earlier = |a: Seat, b: Seat| select_unpredictable(b.precedes(&a, ties), b, a);
    (0..seats.len().div_ceil(FAN)).map(winner).fold(VACANT, earlier)
}

/// `takes_part` gives 1 or 0.
#[inline(always)]
fn first_that(
    seats: &[Seat],
    heat: usize,
    takes_part: impl Fn(&Seat) -> u64,
    ties: &impl Ties,
) -> Seat {
    let key_of = |it: &Seat| it.key | Key::from(takes_part(it).wrapping_sub(1)) << 64;
    let (entrants, mut padded) = (seats.get(heat * FAN..).unwrap_or_default(), None);
    let pad = || std::array::from_fn(|at| *entrants.get(at).unwrap_or(&VACANT));
    *first_of(entrants.first_chunk().unwrap_or_else(|| padded.insert(pad())), key_of, ties)
}

/// The order of two members, short of the last tie-break.
#[inline]
pub(super) fn by_key(a: (Key, Member), b: (Key, Member), ties: &impl Ties) -> Ordering {
    a.0.cmp(&b.0).then_with(|| if a.0 & INCOMPLETE == 0 { Ordering::Equal } else { ties(a.1, b.1) })
}

impl Seat {
    /// Whether it comes before `other`, or is the same seat with the same key.
    #[inline(always)]
    pub(super) fn precedes(&self, other: &Self, ties: &impl Ties) -> bool {
        let is_earlier = self.place <= other.place;
        if self.key & INCOMPLETE != 0 && self.key == other.key {
            return ties(self.member, other.member).then(self.place.cmp(&other.place)).is_le();
        }
        self.key < other.key + Key::from(is_earlier)
    }
}

#[repr(align(64))]
pub(super) struct Tournament {
    /// The winner of the final, held here so that a descent reads nothing else.
    champion: Seat,
    /// The rounds after the first, as a heap: the final comes first, and the winner of heat `h` is
    /// entrant `h - 1` of all. The entrants after those come from the first round.
    heats: Box<[Heat]>,
    /// The entrant that comes from the first seats. It is the leftmost of the deepest level, so
    /// that in every heat the earlier entrant has the earlier seat.
    leftmost: usize,
}

impl Default for Tournament {
    fn default() -> Self {
        Self { champion: VACANT, heats: Box::default(), leftmost: 0 }
    }
}

impl Tournament {
    /// With room for `capacity` seats.
    pub(super) fn new(seats: &[Seat], capacity: usize, class: usize, ties: &impl Ties) -> Self {
        let count = (capacity.div_ceil(FAN) - 1).div_ceil(FAN - 1);
        let mut it = Self { heats: vec![[VACANT; FAN]; count].into(), ..Self::default() };
        while it.leftmost + 1 < count {
            it.leftmost = (it.leftmost + 1) * FAN;
        }
        for heat in 0..seats.len().div_ceil(FAN) {
            let entrant = it.entrant_from(heat);
            it.heats.as_flattened_mut()[entrant] = first_seat(seats, heat, class, ties);
        }
        for heat in (1..count).rev() {
            let winner = *first_of(&it.heats[heat], |it| it.key, ties);
            it.heats.as_flattened_mut()[heat - 1] = winner;
        }
        Self { champion: *first_of(&it.heats[0], |it| it.key, ties), ..it }
    }

    /// Where the winner of a heat of the first round goes.
    #[inline(always)]
    fn entrant_from(&self, heat: usize) -> usize {
        let (entrant, count) = (self.leftmost + heat, self.heats.len());
        select_unpredictable(
            entrant < count * FAN,
            entrant,
            entrant.wrapping_sub(count * (FAN - 1) + 1),
        )
    }

    pub(super) fn is_played(&self) -> bool {
        !self.heats.is_empty()
    }

    /// `VACANT` if no seat waits for the class.
    #[inline]
    pub(super) fn champion(&self) -> &Seat {
        &self.champion
    }

    /// Where the seat at `place` would be in each round that it reached.
    #[inline(always)]
    fn way_up(&self, place: Place) -> impl Iterator<Item = (usize, usize)> + use<> {
        let first = Some(self.entrant_from(place.position() / FAN));
        let entrants = std::iter::successors(first, |entrant| (entrant / FAN).checked_sub(1));
        entrants.map(|entrant| (entrant / FAN, entrant % FAN))
    }

    /// After any change to the seat at `place`.
    #[inline(always)]
    pub(super) fn replay(&mut self, seats: &[Seat], place: Place, class: usize, ties: &impl Ties) {
        let mut winner = first_seat(seats, place.position() / FAN, class, ties);
        for (heat, at) in self.way_up(place) {
            let heat = &mut self.heats[heat];
            if winner.place == heat[at].place && winner.place != place {
                return;
            }
            heat[at] = winner;
            winner = *first_of(heat, |it| it.key, ties);
        }
        self.champion = winner;
    }

    /// After the seats at these places have moved among them.
    pub(super) fn replay_all(
        &mut self,
        seats: &[Seat],
        places: Range<usize>,
        class: usize,
        ties: &impl Ties,
    ) {
        for first_heat in places.start / FAN..places.end.div_ceil(FAN) {
            let mut winner = first_seat(seats, first_heat, class, ties);
            for (heat, at) in self.way_up(Place::new(first_heat * FAN)) {
                self.heats[heat][at] = winner;
                winner = *first_of(&self.heats[heat], |it| it.key, ties);
            }
            self.champion = winner;
        }
    }

    /// As `replay`, for a seat whose key has fallen. It has only to meet each winner above it.
    #[inline]
    pub(super) fn promote(&mut self, seat: &Seat, ties: &impl Ties) {
        let beats = |other: &Seat| seat.precedes(other, ties);
        for (heat, at) in self.way_up(seat.place) {
            if !beats(&self.heats[heat][at]) {
                return;
            }
            self.heats[heat][at] = *seat;
        }
        if beats(&self.champion) {
            self.champion = *seat;
        }
    }

    /// Prepares for a replay from `place`. The later rounds are few enough to stay in the cache.
    #[inline]
    pub(super) fn prefetch(&self, place: Place) {
        for (heat, _) in self.way_up(place).take(2) {
            prefetch_at(&self.heats, heat);
        }
    }
}

/// Fetches the seat at `place`, and those that it meets.
#[inline]
pub(super) fn prefetch_heat(seats: &[Seat], place: usize) {
    prefetch_all(seats.as_ptr().wrapping_add(place / FAN * FAN), FAN + 1);
}
