//! The children of one queue, arranged to find the first in order that waits for a given size.
//!
//! Each child has a seat with its key and a bit for each size class that it waits for. A few
//! seats are simply scanned. Many get a tournament for each class, so that children whose sizes
//! fit nowhere cost nothing, however many of them come first. Where there are so many classes that
//! keeping their tournaments would cost more than a scan, many seats are scanned too.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::key::Key;
use super::seating;
use super::shortlist::{FEW, Shortlist};
use super::terms::Comparator;
use super::tournament::{Member, Place, Seat, Ties, Tournament, VACANT, prefetch_heat, scan};
use crate::collections::{Index, Vectors, bits, prefetch_at};
use crate::core::indices::Class;

/// Replaying one tournament costs about as much as scanning so many seats.
const SEATS_PER_REPLAY: u32 = 4;

#[derive(Default)]
#[repr(C)]
pub(super) struct Ranking {
    /// The size classes for which the queue's limits have no room.
    pub(super) refused: u64,
    /// The classes that any seat waits for.
    waiting: u64,
    /// In the order of the last tie-break.
    seats: Vec<Seat>,
    /// By class; empty while the seats are few or scanned.
    tournaments: Box<[Tournament]>,
    /// How many seats the tournaments have room for, or 0 while the seats are few.
    capacity: u32,
    pub(super) order: Comparator,
    pub(super) holds_apps: bool,
    /// It lasts until the seats are next rebuilt.
    is_scanned: bool,
    /// Empty once the seats are many.
    shortlist: Shortlist,
    vacancies: u32,
}

impl Ranking {
    /// The size classes that the queue could use.
    #[inline]
    pub(super) fn waiting(&self) -> u64 {
        self.waiting & !self.refused
    }

    pub(super) fn wanted(&self) -> u64 {
        self.waiting
    }

    /// The places from `start` on, with their members.
    pub(super) fn members_from(&self, start: Place) -> impl Iterator<Item = (Place, Member)> {
        self.members_in(start.position()..usize::MAX)
    }

    pub(super) fn members_in(&self, places: Range<usize>) -> impl Iterator<Item = (Place, Member)> {
        let seats = self.seats.iter().take(places.end).skip(places.start);
        seats.filter(|seat| seat.member != Member::NONE).map(|seat| (seat.place, seat.member))
    }

    /// The first member that waits for a class in `open`. There must be one.
    #[inline(always)]
    pub(super) fn first<T: Ties>(
        &self,
        vectors: Vectors,
        open: u64,
        ties: impl FnOnce() -> T,
    ) -> Member {
        if !self.has_few() {
            return self.first_champion(open, &ties());
        }
        if self.has_one() {
            return self.shortlist.only_member();
        }
        let leaders = self.shortlist.leaders(vectors, open);
        let first = self.shortlist.first_of_two(leaders);
        first.unwrap_or_else(|| self.first_by_whole_keys(leaders, &ties()))
    }

    #[inline(never)]
    fn first_by_whole_keys(&self, leaders: u32, ties: &impl Ties) -> Member {
        self.shortlist.first_of(leaders, ties).expect("a queue waits for what a child does")
    }

    #[inline(never)]
    fn first_champion<'a>(&'a self, open: u64, ties: &impl Ties) -> Member {
        let classes = open & self.waiting;
        if self.is_scanned {
            return scan(&self.seats, classes, ties).member;
        }
        let earlier = |a, b: &'a Seat| select_unpredictable(b.precedes(a, ties), b, a);
        let first = bits(classes).map(|class| self.tournaments[class].champion()).reduce(earlier);
        first.expect("a queue waits for what a child does").member
    }

    /// An only child needs no key.
    #[inline(always)]
    pub(super) fn has_one(&self) -> bool {
        self.seats.len() == 1
    }

    #[inline(always)]
    pub(super) fn has_few(&self) -> bool {
        self.capacity == 0
    }

    /// Whether the last insertion may have ended `has_one` or `has_few`.
    pub(super) fn has_just_outgrown(&self) -> bool {
        [2, FEW + 1].contains(&self.seats.len())
    }

    #[inline(always)]
    pub(super) fn set_key_of_few(&mut self, place: Place, key: Key) {
        self.shortlist.set_key(place, key);
    }

    #[inline]
    pub(super) fn set_key(&mut self, place: Place, key: Key, ties: &impl Ties) {
        if self.has_few() {
            self.set_key_of_few(place, key);
        } else if self.is_scanned {
            self.seats[place.position()].key = key;
        } else {
            let seat = &mut self.seats[place.position()];
            let classes = seat.classes;
            if key < std::mem::replace(&mut seat.key, key) {
                bits(classes).for_each(|class| self.tournaments[class].promote(seat, ties));
            } else {
                self.replay(place, classes, ties);
            }
        }
    }

    #[inline(always)]
    pub(super) fn prefetch_shortlist(&self) {
        if self.has_few() {
            self.shortlist.prefetch();
        }
    }

    /// Prepares for `set_key` among many seats, of which this one probably waits for `class`.
    #[inline]
    pub(super) fn prefetch_seat(&self, place: Place, class: Class) {
        prefetch_heat(&self.seats, place.position());
        prefetch_at(&self.tournaments, class.0.into());
    }

    /// The step after `prefetch_seat`.
    #[inline]
    pub(super) fn prefetch_rounds(&self, place: Place, class: Class) {
        if let Some(tournament) = self.tournaments.get(usize::from(class.0)) {
            tournament.prefetch(place);
        }
    }

    /// Sets every key at once, which is cheaper than one by one when many have changed.
    pub(super) fn set_all_keys(&mut self, key_of: impl Fn(Member) -> Key, ties: &impl Ties) {
        self.take_back_seats();
        for seat in self.seats.iter_mut().filter(|seat| seat.member != Member::NONE) {
            seat.key = key_of(seat.member);
        }
        self.rebuild(ties);
    }

    pub(super) fn set_classes(&mut self, place: Place, classes: u64, ties: &impl Ties) {
        if self.has_few() {
            self.waiting = self.shortlist.set_classes(place, classes, self.waiting);
            return;
        }
        let old = std::mem::replace(&mut self.seats[place.position()].classes, classes);
        // A seat that leaves a class tends to come back to it.
        let replays = classes.count_ones() + 2 * (old & !classes).count_ones();
        if !self.is_scanned && self.is_scan_cheaper(replays) {
            (self.is_scanned, self.tournaments) = (true, Box::default());
        }
        if self.is_scanned {
            self.waiting = match old & !classes {
                0 => self.waiting | classes,
                _ => self.seats.iter().fold(0, |all, seat| all | seat.classes),
            };
            return;
        }
        // Where others wait already, it has only to meet each winner above it.
        let joined = classes & !old & self.waiting;
        bits(joined)
            .for_each(|it| self.tournaments[it].promote(&self.seats[place.position()], ties));
        self.replay(place, (classes ^ old) & !joined, ties);
    }

    /// Than so many replays for each grant.
    fn is_scan_cheaper(&self, replays: u32) -> bool {
        self.capacity <= SEATS_PER_REPLAY * replays
    }

    #[inline(never)]
    fn replay(&mut self, place: Place, classes: u64, ties: &impl Ties) {
        for class in bits(classes) {
            if self.tournaments.len() <= class {
                let mut tournaments = std::mem::take(&mut self.tournaments).into_vec();
                tournaments.resize_with(class + 1, Tournament::default);
                self.tournaments = tournaments.into();
            }
            let tournament = &mut self.tournaments[class];
            if tournament.is_played() {
                tournament.replay(&self.seats, place, class, ties);
            } else {
                *tournament = Tournament::new(&self.seats, self.capacity as usize, class, ties);
            }
            let is_waited_for = u64::from(tournament.champion().classes != 0);
            self.waiting = self.waiting & !(1 << class) | is_waited_for << class;
        }
    }

    fn rebuild(&mut self, ties: &impl Ties) {
        self.tournaments = Box::default();
        (self.capacity, self.is_scanned) = (0, false);
        if self.seats.len() <= FEW {
            let seats = self.seats.iter().map(|seat| (seat.key, seat.classes, seat.member));
            self.shortlist = Shortlist::new(seats);
        } else {
            self.shortlist = Shortlist::default();
            self.capacity = (self.seats.len() + self.seats.len() / 2) as u32;
            self.is_scanned =
                self.seats.iter().any(|seat| self.is_scan_cheaper(seat.classes.count_ones()));
            if !self.is_scanned {
                self.replay(Place(0), self.waiting, ties);
            }
        }
    }

    /// Seats a member that waits for nothing yet, after those that `precede` it. Gives the places
    /// whose members may have changed.
    pub(super) fn insert(
        &mut self,
        member: Member,
        precede: impl Fn(Member) -> bool,
        ties: &impl Ties,
    ) -> Range<usize> {
        self.take_back_seats();
        let (at, seat) =
            (seating::place_for(&self.seats, precede), Seat { key: 0, member, ..VACANT });
        let moved = if self.has_few() || at == self.seats.len() {
            self.seats.insert(at, seat);
            at..self.seats.len()
        } else {
            let before = self.seats.len();
            let moved = seating::squeeze_in(&mut self.seats, at, seat);
            self.vacancies = self.vacancies + (self.seats.len() - before) as u32 - 1;
            moved
        };
        self.renumber(moved.clone());

        let has_outgrown = self.seats.len() > FEW.max(self.capacity as usize);
        if self.has_few() || has_outgrown || moved.len() > self.seats.len() / 2 {
            self.rebuild(ties);
        } else if moved.len() > 1 && !self.is_scanned {
            for class in bits(self.waiting) {
                self.tournaments[class].replay_all(&self.seats, moved.clone(), class, ties);
            }
        }
        moved
    }

    /// Vacates a seat that waits for nothing. Tells whether the other members have moved.
    pub(super) fn remove(&mut self, place: Place, ties: &impl Ties) -> bool {
        self.seats[place.position()] = Seat { place, ..VACANT };
        self.vacancies += 1;
        let is_sparse = self.vacancies as usize > self.seats.len() / 2;
        if is_sparse {
            self.take_back_seats();
            self.seats.retain(|seat| seat.member != Member::NONE);
            self.vacancies = 0;
            self.renumber(0..self.seats.len());
            self.rebuild(ties);
        }
        is_sparse
    }

    /// Call before seats move.
    fn take_back_seats(&mut self) {
        if self.has_few() {
            for (seat, entry) in self.seats.iter_mut().zip(self.shortlist.entries()) {
                (seat.key, seat.classes) = entry;
            }
        }
    }

    fn renumber(&mut self, places: Range<usize>) {
        places.for_each(|place| self.seats[place].place = Place::new(place));
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::cmp::Ordering;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CLASSES: u32 = 40;

    fn ties(_: Member, _: Member) -> Ordering {
        Ordering::Equal
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// With so many classes most have one seat, which is the easiest to lose.
        #[test]
        fn members_may_come_go_and_change_in_any_order(
            steps in prop::collection::vec((0..300u32, 0..4u128, 0..CLASSES, 0..4u8), 0..400),
            // A member that waits for this many has the seats scanned, until they outgrow that.
            widest in 1..20u32,
        ) {
            let (mut ranking, mut model) = (Ranking::default(), std::collections::BTreeMap::new());
            for (member, key, class, leaves) in steps {
                let member = Member(member);
                if !model.contains_key(&member) {
                    ranking.insert(member, |other| other < member, &ties);
                }
                let (place, _) = ranking.members_from(Place(0)).find(|it| it.1 == member).unwrap();
                if leaves == 0 {
                    ranking.set_classes(place, 0, &ties);
                    ranking.remove(place, &ties);
                    model.remove(&member);
                } else {
                    ranking.set_key(place, key << 100, &ties);
                    let width = if member.0.is_multiple_of(16) { widest } else { 1 };
                    let classes = ((1u64 << width) - 1) << class;
                    ranking.set_classes(place, classes, &ties);
                    model.insert(member, (key, classes));
                }

                prop_assert_eq!(ranking.waiting(), model.values().fold(0, |all, it| all | it.1));
                for class in 0..CLASSES {
                    let waiting = model.iter().filter(|(_, it)| it.1 >> class & 1 == 1);
                    let first = waiting.min_by_key(|(_, it)| it.0).map(|(&member, _)| member);
                    let is_awaited = ranking.waiting() >> class & 1 != 0;
                    let found = || ranking.first(Vectors::detect(), 1 << class, || ties);
                    prop_assert_eq!(is_awaited.then(found), first);
                }
            }
        }
    }
}
