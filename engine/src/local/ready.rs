//! An app's asks that want containers, in the order in which they are served.

use std::collections::BTreeSet;

use crate::lockfree::bits;
use crate::placement::Class;

/// Sorted by class first, so that the first ask of each class is one look-up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    pub(super) class: Class,
    pub(super) priority: i32,
    pub(super) arrival: u64,
    pub(super) ask: u32,
}

#[derive(Default)]
pub(crate) struct ReadyAsks {
    /// Any one of them. Most apps have no second, and then nothing is allocated.
    inline: Option<Turn>,
    others: BTreeSet<Turn>,
    classes: u64,
}

impl ReadyAsks {
    pub(crate) fn classes(&self) -> u64 {
        self.classes
    }

    pub(crate) fn has_one(&self) -> bool {
        usize::from(self.inline.is_some()) + self.others.len() == 1
    }

    pub(crate) fn insert(&mut self, turn: Turn) {
        self.classes |= 1 << turn.class;
        if self.inline.is_none() {
            self.inline = Some(turn);
        } else {
            self.others.insert(turn);
        }
    }

    pub(crate) fn remove(&mut self, turn: Turn) {
        if self.inline.take_if(|inline| *inline == turn).is_none() {
            self.others.remove(&turn);
        }
        let class = turn.class;
        if self.inline.is_none_or(|it| it.class != class) && self.first_other(class).is_none() {
            self.classes &= !(1 << class);
        }
    }

    fn first_other(&self, class: Class) -> Option<&Turn> {
        let start = Turn { class, priority: i32::MIN, arrival: 0, ask: 0 };
        self.others.range(start..).next().filter(|turn| turn.class == class)
    }

    /// The first ask of the classes in `open`.
    #[inline]
    pub(crate) fn first(&self, open: u64) -> Option<u32> {
        let inline = self.inline.as_ref().filter(|turn| open >> turn.class & 1 != 0);
        if self.others.is_empty() {
            return inline.map(|turn| turn.ask);
        }
        let others = bits(open & self.classes).filter_map(|it| self.first_other(it as Class));
        others.chain(inline).min_by_key(|turn| (turn.priority, turn.arrival)).map(|turn| turn.ask)
    }
}
