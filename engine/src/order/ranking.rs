//! The children of one queue, arranged to find the first in order that waits for a given size.
//!
//! Each child has a seat with its key and a bit for each size class that it waits for. A few
//! seats are simply scanned. Many get a tournament for each class, so that children whose sizes
//! fit nowhere cost nothing, however many of them come first.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::NONE;
use super::key::{INCOMPLETE, Key};
use super::shortlist::{FEW, Shortlist};
use crate::lockfree::bits;

const FAN: usize = 8;

#[derive(Clone, Copy)]
struct Seat {
    /// While the seats are few, the shortlist has a newer one.
    key: Key,
    classes: u64,
    member: u32,
    /// Its own position among the seats, which a tournament's copies of it keep.
    place: u32,
}

const VACANT: Seat = Seat { key: 0, classes: 0, member: NONE, place: NONE };

/// Orders two members whose keys are equal and incomplete.
pub(super) trait Ties: Fn(u32, u32) -> Ordering {}
impl<F: Fn(u32, u32) -> Ordering> Ties for F {}

/// The first of `seats` that waits for a class in `open`. Of equals, the earliest.
#[inline(always)]
fn first_of<'a>(
    seats: impl Iterator<Item = &'a Seat> + Clone,
    open: u64,
    ties: &impl Ties,
) -> Option<&'a Seat> {
    let (mut first, mut least) = (&VACANT, Key::MAX << 64);
    for seat in seats.clone() {
        // Keys are nearly equal by design, so a branch here would be a coin toss.
        let key = seat.key | Key::from(u64::from(seat.classes & open == 0).wrapping_neg()) << 64;
        (first, least) = select_unpredictable(key < least, (seat, key), (first, least));
    }
    if least & INCOMPLETE == 0 {
        return Some(first).filter(|seat| seat.classes != 0);
    }
    let equals = seats.filter(|seat| seat.key == least && seat.classes & open != 0);
    equals.min_by(|a, b| ties(a.member, b.member))
}

/// The order of two seats, short of the last tie-break.
#[inline]
fn by_key(a: &Seat, b: &Seat, ties: &impl Ties) -> Ordering {
    a.key.cmp(&b.key).then_with(|| match a.key & INCOMPLETE {
        0 => Ordering::Equal,
        _ => ties(a.member, b.member),
    })
}

/// Rounds of winners for one class. The last round has one.
#[derive(Default)]
struct Tournament(Vec<Vec<Seat>>);

impl Tournament {
    fn new(seats: &[Seat], capacity: usize, class: usize, ties: &impl Ties) -> Self {
        let (mut rounds, mut width): (Vec<Vec<Seat>>, _) = (Vec::new(), capacity);
        while width > 1 {
            width = width.div_ceil(FAN);
            let below = rounds.last().map_or(seats, Vec::as_slice);
            let round = (0..width).map(|heat| winner_of(below, heat, class, ties)).collect();
            rounds.push(round);
        }
        Self(rounds)
    }

    fn replay(&mut self, seats: &[Seat], place: u32, class: usize, ties: &impl Ties) {
        let (mut below, mut heat) = (seats, place as usize);
        for round in &mut self.0 {
            heat /= FAN;
            let winner = winner_of(below, heat, class, ties);
            if winner.place == round[heat].place && winner.place != place {
                return;
            }
            round[heat] = winner;
            below = round;
        }
    }

    fn champion(&self) -> Option<&Seat> {
        self.0.last()?.first().filter(|seat| seat.classes != 0)
    }
}

#[inline]
fn winner_of(seats: &[Seat], heat: usize, class: usize, ties: &impl Ties) -> Seat {
    let entrants = &seats[seats.len().min(heat * FAN)..seats.len().min((heat + 1) * FAN)];
    first_of(entrants.iter(), 1 << class, ties).copied().unwrap_or(VACANT)
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Ranking {
    /// Empty once the seats are many.
    shortlist: Shortlist,
    /// The classes that any seat waits for.
    waiting: u64,
    /// In the order of the last tie-break.
    seats: Vec<Seat>,
    /// By class; empty while the seats are few.
    tournaments: Vec<Tournament>,
    /// How many seats the tournaments have room for, or 0 while the seats are few.
    capacity: u32,
    vacancies: u32,
}

impl Ranking {
    #[inline]
    pub(super) fn waiting(&self) -> u64 {
        self.waiting
    }

    /// Every member, in the order of the cached keys.
    pub(super) fn in_order(&mut self, ties: &impl Ties) -> Vec<u32> {
        self.take_back_keys();
        let mut seats: Vec<_> = self.seats.iter().filter(|seat| seat.member != NONE).collect();
        seats.sort_by(|a, b| by_key(a, b, ties));
        seats.iter().map(|seat| seat.member).collect()
    }

    /// The places from `start` on, with their members.
    pub(super) fn members_from(&self, start: u32) -> impl Iterator<Item = (u32, u32)> {
        let seats = self.seats.iter().skip(start as usize);
        seats.filter(|seat| seat.member != NONE).map(|seat| (seat.place, seat.member))
    }

    /// The first member that waits for a class in `open`.
    #[inline(always)]
    pub(super) fn first<T: Ties>(&self, open: u64, ties: impl FnOnce() -> T) -> Option<u32> {
        let leaders = self.shortlist.leaders(open as u32);
        let first = self.shortlist.first_of_two(leaders).filter(|_| open >> 32 == 0);
        first.or_else(|| self.first_by_whole_keys(leaders, open, &ties()))
    }

    #[inline(never)]
    fn first_by_whole_keys(&self, leaders: u32, open: u64, ties: &impl Ties) -> Option<u32> {
        if self.capacity > 0 {
            return self.first_champion(open, ties);
        }
        let waiting = || self.seats.iter().filter(|seat| seat.classes & open != 0);
        let places = match open >> 32 {
            0 => leaders,
            _ => waiting().fold(0, |places, seat| places | 1 << seat.place),
        };
        self.shortlist.first_of(places, ties)
    }

    fn first_champion(&self, open: u64, ties: &impl Ties) -> Option<u32> {
        let champions =
            bits(open & self.waiting).filter_map(|class| self.tournaments[class].champion());
        champions
            .min_by(|a, b| by_key(a, b, ties).then(a.place.cmp(&b.place)))
            .map(|seat| seat.member)
    }

    /// As `set_key`, but only where the seats are few. Tells whether they are.
    #[inline(always)]
    pub(super) fn set_key_if_few(&mut self, place: u32, key: Key) -> bool {
        self.shortlist.set_key(place, key)
    }

    #[inline]
    pub(super) fn set_key(&mut self, place: u32, key: Key, ties: &impl Ties) {
        if !self.set_key_if_few(place, key) {
            self.seats[place as usize].key = key;
            self.replay(place, self.seats[place as usize].classes, ties);
        }
    }

    /// Sets every key at once, which is cheaper than one by one when many have changed.
    pub(super) fn set_all_keys(&mut self, key_of: impl Fn(u32) -> Key, ties: &impl Ties) {
        if self.capacity == 0 {
            return self.shortlist.set_all_keys(key_of);
        }
        for seat in self.seats.iter_mut().filter(|seat| seat.member != NONE) {
            seat.key = key_of(seat.member);
        }
        self.rebuild(ties);
    }

    pub(super) fn set_classes(&mut self, place: u32, classes: u64, ties: &impl Ties) {
        let changed = classes ^ std::mem::replace(&mut self.seats[place as usize].classes, classes);
        if self.capacity > 0 {
            self.replay(place, changed, ties);
        } else if changed != 0 {
            self.shortlist.set_classes(place, classes);
            self.waiting = self.seats.iter().fold(0, |all, seat| all | seat.classes);
        }
    }

    #[inline(never)]
    fn replay(&mut self, place: u32, classes: u64, ties: &impl Ties) {
        for class in bits(classes) {
            if self.tournaments.len() <= class {
                self.tournaments.resize_with(class + 1, Tournament::default);
            }
            let tournament = &mut self.tournaments[class];
            if tournament.0.is_empty() {
                *tournament = Tournament::new(&self.seats, self.capacity as usize, class, ties);
            } else {
                tournament.replay(&self.seats, place, class, ties);
            }
            let is_waited_for = u64::from(tournament.champion().is_some());
            self.waiting = self.waiting & !(1 << class) | is_waited_for << class;
        }
    }

    fn rebuild(&mut self, ties: &impl Ties) {
        self.tournaments.clear();
        self.capacity = 0;
        if self.seats.len() <= FEW {
            let seats = self.seats.iter().map(|seat| (seat.key, seat.classes, seat.member));
            self.shortlist = Shortlist::new(seats);
        } else {
            self.shortlist = Shortlist::default();
            self.capacity = (self.seats.len() + self.seats.len() / 2) as u32;
            self.replay(0, self.waiting, ties);
        }
    }

    /// Seats a member that waits for nothing yet, after those that `precede` it. Gives the first
    /// place whose member has changed.
    pub(super) fn insert(
        &mut self,
        member: u32,
        precede: impl Fn(u32) -> bool,
        ties: &impl Ties,
    ) -> u32 {
        self.take_back_keys();
        // From the back, where newcomers nearly always belong.
        let before =
            self.seats.iter().rposition(|seat| seat.member != NONE && precede(seat.member));
        let at = before.map_or(0, |before| before + 1);
        self.seats.insert(at, Seat { key: 0, member, ..VACANT });
        self.renumber(at);

        let moved = self.seats.len() - at - 1;
        let has_outgrown = self.seats.len() > FEW.max(self.capacity as usize);
        if self.capacity == 0 || has_outgrown || moved > self.seats.len() / FAN {
            self.rebuild(ties);
        } else if moved > 0 {
            (at..self.seats.len()).for_each(|place| self.replay(place as u32, self.waiting, ties));
        }
        at as u32
    }

    /// Vacates a seat that waits for nothing. Tells whether the other members have moved.
    pub(super) fn remove(&mut self, place: u32, ties: &impl Ties) -> bool {
        self.seats[place as usize] = Seat { place, ..VACANT };
        self.shortlist.vacate(place);
        self.vacancies += 1;
        let is_sparse = self.vacancies as usize > self.seats.len() / 2;
        if is_sparse {
            self.take_back_keys();
            self.seats.retain(|seat| seat.member != NONE);
            self.vacancies = 0;
            self.renumber(0);
            self.rebuild(ties);
        }
        is_sparse
    }

    /// Call before seats move.
    fn take_back_keys(&mut self) {
        self.seats.iter_mut().zip(self.shortlist.keys()).for_each(|(seat, &key)| seat.key = key);
    }

    fn renumber(&mut self, start: usize) {
        for (place, seat) in self.seats.iter_mut().enumerate().skip(start) {
            seat.place = place as u32;
        }
    }
}
