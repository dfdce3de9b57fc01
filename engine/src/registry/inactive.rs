//! The apps that an application-master limit holds.
//!
//! What refuses an app refuses every later one of its user with a like master. So only the first
//! of each such line is ever looked at.

use std::cmp::{Ordering, Reverse};
use std::ops::Bound::{Excluded, Unbounded};

use imbl::OrdMap;

use super::App;
use crate::model::{AppSlot, Partition, QueueSlot, Resources};

/// Recovered apps first, then the higher priority, then the earlier.
pub(super) type Turn = (bool, Reverse<i32>, u64);

const FIRST: Turn = (false, Reverse(i32::MAX), 0);
const LAST: Turn = (true, Reverse(i32::MIN), u64::MAX);

pub(super) fn turn(app: &App) -> Turn {
    (!app.is_recovered, Reverse(app.priority), app.arrival)
}

/// The masters of one size in one leaf and partition.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Like(QueueSlot, Partition, Resources);

impl Like {
    fn of(app: &App) -> Self {
        Self(app.leaf, app.master_partition, app.master.clone().unwrap_or_default())
    }
}

impl Ord for Like {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_size = || self.2.amounts().cmp(other.2.amounts());
        (self.0, self.1).cmp(&(other.0, other.1)).then_with(by_size)
    }
}

impl PartialOrd for Like {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The first app of a line.
pub(super) type Head = (Turn, Like, AppSlot);

#[derive(Clone, Default)]
pub(super) struct Inactive {
    /// With the user's queue.
    lines: OrdMap<(QueueSlot, Like, Turn), AppSlot>,
    heads: OrdMap<(Like, Turn), AppSlot>,
}

impl Inactive {
    pub(super) fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub(super) fn insert(&mut self, app: &App) {
        self.change_line(app, |lines, key| _ = lines.insert(key, app.id.slot()));
    }

    pub(super) fn remove(&mut self, app: &App) {
        self.change_line(app, |lines, key| _ = lines.remove(&key));
    }

    fn change_line(
        &mut self,
        app: &App,
        change: impl FnOnce(&mut OrdMap<(QueueSlot, Like, Turn), AppSlot>, (QueueSlot, Like, Turn)),
    ) {
        let like = Like::of(app);
        let head = |lines: &OrdMap<(_, Like, Turn), AppSlot>| {
            let ((home, first, turn), &slot) = lines.get_next(&(app.home, like.clone(), FIRST))?;
            (*home == app.home && *first == like).then_some((*turn, slot))
        };
        let old = head(&self.lines);
        change(&mut self.lines, (app.home, like.clone(), turn(app)));
        let new = head(&self.lines);
        if old != new {
            old.inspect(|&(turn, _)| _ = self.heads.remove(&(like.clone(), turn)));
            self.heads.extend(new.map(|(turn, slot)| ((like, turn), slot)));
        }
    }

    /// The first leaf from this one on that has any.
    pub(super) fn leaf_from(&self, leaf: QueueSlot) -> Option<QueueSlot> {
        self.head_from(leaf).map(|(_, like, _)| like.0)
    }

    /// The first app of each like of master in the leaf.
    pub(super) fn first_heads(&self, leaf: QueueSlot) -> impl Iterator<Item = Head> {
        let next_like = |(_, like, _): &Head| self.head_after(like.clone(), LAST);
        std::iter::successors(self.head_from(leaf), next_like).take_while(move |it| it.1.0 == leaf)
    }

    /// The next with a like master.
    pub(super) fn next_head(&self, (turn, like, _): &Head) -> Option<Head> {
        self.head_after(like.clone(), *turn).filter(|next| next.1 == *like)
    }

    /// No app has the very first turn.
    fn head_from(&self, leaf: QueueSlot) -> Option<Head> {
        self.head_after(Like(leaf, Partition::DEFAULT, Resources::ZERO), FIRST)
    }

    fn head_after(&self, like: Like, turn: Turn) -> Option<Head> {
        let heads = Some(&self.heads).filter(|it| !it.is_empty())?;
        let ((like, turn), &slot) = heads.range((Excluded((like, turn)), Unbounded)).next()?;
        Some((*turn, like.clone(), slot))
    }
}
