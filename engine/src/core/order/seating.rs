//! Keeping many seats in order with vacancies between them, so that a newcomer moves few others.
//!
//! It is a packed-memory array: an insertion moves O(log² n) seats on average.

use std::ops::Range;

use super::tournament::{FAN, Member, Seat, VACANT};

fn is_taken(seat: &Seat) -> bool {
    seat.member != Member::NONE
}

/// The place after the last member that should `precede` a newcomer, or the end if all should.
pub(super) fn place_for(seats: &[Seat], precede: impl Fn(Member) -> bool) -> usize {
    // Newcomers nearly always belong at the back.
    if seats.last().is_some_and(|it| is_taken(it) && precede(it.member)) {
        return seats.len();
    }
    let (mut low, mut high) = (0, seats.len());
    while low < high {
        let middle = low.midpoint(high);
        match (middle..high).find(|&at| is_taken(&seats[at])) {
            Some(taken) if precede(seats[taken].member) => low = taken + 1,
            _ => high = middle,
        }
    }
    low
}

/// Puts `seat` after those before `at`, and gives the places that have changed. Their numbers are
/// left to the caller.
pub(super) fn squeeze_in(seats: &mut Vec<Seat>, at: usize, seat: Seat) -> Range<usize> {
    if !is_taken(&seats[at]) {
        seats[at] = seat;
        return at..at + 1;
    }
    let levels = seats.len().div_ceil(FAN).next_power_of_two().ilog2().max(1) as usize;
    let with_newcomer = |seats: &[Seat], window: Range<usize>| -> Vec<Seat> {
        let (before, after) = (&seats[window.start..at], &seats[at..window.end]);
        before.iter().chain([&seat]).chain(after).copied().filter(is_taken).collect()
    };
    for level in 0..=levels {
        let start = at - at % (FAN << level);
        let window = start..seats.len().min(start + (FAN << level));
        let taken = seats[window.clone()].iter().filter(|it| is_taken(it)).count();
        // The smallest window may be full, and the whole three quarters.
        if (taken + 1) * 4 * levels <= window.len() * (4 * levels - level) {
            let members = with_newcomer(seats, window.clone());
            spread(&members, &mut seats[window.clone()]);
            return window;
        }
    }
    let members = with_newcomer(seats, 0..seats.len());
    seats.resize(seats.len().max(members.len() * 8 / 5 + 1), VACANT);
    spread(&members, seats);
    0..seats.len()
}

fn spread(members: &[Seat], window: &mut [Seat]) {
    window.fill(VACANT);
    for (rank, &member) in members.iter().enumerate() {
        window[rank * window.len() / members.len()] = member;
    }
}
