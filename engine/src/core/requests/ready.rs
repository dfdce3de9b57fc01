//! An app's asks that can be served, in the order in which they are.

use std::collections::{BTreeSet, VecDeque};

use crate::collections::prefetch_all;
use crate::core::indices::{AskIndex, Class};

/// From the top: the class (8 bits), the priority (32), the arrival (56) and the ask (32).
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(u128);

const VACANT: Turn = Turn(u128::MAX);

impl Turn {
    pub(super) fn new(class: Class, priority: i32, arrival: u64, ask: AskIndex) -> Self {
        let priority = u128::from(priority.abs_diff(i32::MIN));
        Self(
            u128::from(class.0) << 120
                | priority << 88
                | u128::from(arrival) << 32
                | u128::from(ask.0),
        )
    }

    /// Its order among those of all classes.
    #[inline]
    fn rank(self) -> u128 {
        self.0 << 8
    }

    #[inline]
    fn class(self) -> Class {
        Class((self.0 >> 120) as u8)
    }
}

#[repr(C)]
pub(super) struct ReadyAsks {
    /// Any three of them. Most apps have no fourth, and then nothing is allocated.
    inline: [Turn; 3],
    classes: u64,
    /// Boxed, so that it is known to be empty without another cache line.
    others: Option<Box<Others>>,
}

/// So many are quicker to look through than to look up.
const MOST_LISTED: usize = 16;

#[derive(Default)]
struct Others {
    listed: Vec<Turn>,
    /// Once the list is full, the rest by class, each in order. Asks mostly join at the back and
    /// leave at the front.
    lines: Vec<(Class, Line)>,
}

#[derive(Default)]
struct Line {
    /// Those that came after all the others.
    latest: VecDeque<Turn>,
    /// Those that did not, and whichever were before one that left from the middle.
    sorted: BTreeSet<Turn>,
}

impl Line {
    fn insert(&mut self, turn: Turn) {
        if self.latest.back().is_none_or(|&last| last < turn) {
            self.latest.push_back(turn);
        } else {
            self.sorted.insert(turn);
        }
    }

    fn remove(&mut self, turn: Turn) {
        if self.latest.front() == Some(&turn) || !self.sorted.remove(&turn) {
            while let Some(earlier) = self.latest.pop_front().filter(|&it| it != turn) {
                self.sorted.insert(earlier);
            }
        }
    }

    fn first(&self) -> Option<Turn> {
        self.latest.front().into_iter().chain(self.sorted.first()).min().copied()
    }
}

impl Others {
    fn line_of(&mut self, class: Class) -> &mut Line {
        let at = self.lines.iter().position(|it| it.0 == class).unwrap_or_else(|| {
            self.lines.push((class, Line::default()));
            self.lines.len() - 1
        });
        &mut self.lines[at].1
    }

    fn insert(&mut self, turn: Turn) {
        if self.listed.len() < MOST_LISTED {
            self.listed.push(turn);
        } else {
            self.line_of(turn.class()).insert(turn);
        }
    }

    fn remove(&mut self, turn: Turn) {
        match self.listed.iter().position(|&it| it == turn) {
            Some(at) => _ = self.listed.swap_remove(at),
            None => self.line_of(turn.class()).remove(turn),
        }
    }

    fn first(&self, classes: u64) -> Option<Turn> {
        let lines = self.lines.iter().filter(|it| it.0.is_in(classes));
        let listed = self.listed.iter().copied().filter(|turn| turn.class().is_in(classes));
        lines.filter_map(|it| it.1.first()).chain(listed).min_by_key(|it| it.rank())
    }
}

impl Default for ReadyAsks {
    fn default() -> Self {
        Self { inline: [VACANT; 3], others: None, classes: 0 }
    }
}

impl ReadyAsks {
    pub(super) fn classes(&self) -> u64 {
        self.classes
    }

    /// Starts to fetch the box of the others, and at any later `step` their list.
    #[inline(always)]
    pub(super) fn prefetch(&self, step: usize) {
        match &self.others {
            Some(others) if step == 0 => prefetch_all(&raw const **others, 1),
            Some(others) => prefetch_all(others.listed.as_ptr(), others.listed.len()),
            None => {}
        }
    }

    #[inline]
    fn inline(&self) -> impl Iterator<Item = Turn> {
        self.inline.into_iter().filter(|&turn| turn != VACANT)
    }

    pub(super) fn insert(&mut self, turn: Turn) {
        self.classes |= turn.class().bit();
        match self.inline.iter_mut().find(|it| **it == VACANT) {
            Some(place) => *place = turn,
            None => self.others.get_or_insert_default().insert(turn),
        }
    }

    pub(super) fn remove(&mut self, turn: Turn) {
        match self.inline.iter_mut().find(|it| **it == turn) {
            Some(place) => *place = VACANT,
            None => _ = self.others.as_mut().map(|it| it.remove(turn)),
        }
        let class = turn.class();
        if self.inline().all(|it| it.class() != class) && self.first_other(class.bit()).is_none() {
            self.classes &= !class.bit();
        }
    }

    #[inline]
    fn first_other(&self, classes: u64) -> Option<Turn> {
        self.others.as_ref()?.first(classes & self.classes)
    }

    /// The first ask of the classes in `open`, with its class.
    #[inline]
    pub(super) fn first(&self, open: u64) -> Option<(AskIndex, Class)> {
        let inline = self.inline().filter(|turn| turn.class().is_in(open));
        let first = inline.chain(self.first_other(open)).min_by_key(|it| it.rank())?;
        Some((AskIndex(first.0 as u32), first.class()))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn the_first_is_the_least_of_the_open_classes(
            steps in proptest::collection::vec((0..3u8, 0..2i32, 0..400usize, 0..8u64), 0..400),
        ) {
            let (mut ready, mut model) = (ReadyAsks::default(), Vec::new());
            for (at, (class, priority, gone, open)) in (0..).zip(steps) {
                if gone < model.len() {
                    ready.remove(model.remove(gone));
                } else {
                    let turn = Turn::new(Class(class), priority, at.into(), AskIndex(at));
                    model.push(turn);
                    ready.insert(turn);
                }
                let first = model.iter().filter(|it| it.class().is_in(open)).min_by_key(|it| it.rank());
                assert_eq!(ready.first(open).map(|it| it.0.0), first.map(|it| it.0 as u32));
                assert_eq!(ready.classes(), model.iter().fold(0, |all, it| all | it.class().bit()));
            }
        }
    }
}
