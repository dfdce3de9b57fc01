//! The apps that an application-master limit holds.
//!
//! What refuses an app refuses every later one of its user with a like master. So only the first
//! of each such line is ever looked at. One that its user's limit has refused is passed over until
//! that user holds less or the limit has risen.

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

    fn least(leaf: QueueSlot) -> Self {
        Self(leaf, Partition::DEFAULT, Resources::ZERO)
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

type Heads = OrdMap<(Like, Turn), AppSlot>;

fn head_after(heads: &Heads, like: Like, turn: Turn) -> Option<Head> {
    let heads = Some(heads).filter(|it| !it.is_empty())?;
    let ((like, turn), &slot) = heads.range((Excluded((like, turn)), Unbounded)).next()?;
    Some((*turn, like.clone(), slot))
}

#[derive(Clone, Default)]
pub(super) struct Inactive {
    /// With the user's queue.
    lines: OrdMap<(QueueSlot, Like, Turn), AppSlot>,
    heads: Heads,
    /// The heads that are not known to be refused by their user's limit.
    untried: Heads,
    /// The limit at the last such refusal, by leaf, partition and the bits of the user's weight.
    user_limits: OrdMap<(QueueSlot, Partition, u64), Resources>,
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
            for heads in [&mut self.heads, &mut self.untried] {
                old.inspect(|&(turn, _)| _ = heads.remove(&(like.clone(), turn)));
                heads.extend(new.map(|(turn, slot)| ((like.clone(), turn), slot)));
            }
        }
    }

    /// For a head whose user, of this weight, has no room under `limit`.
    pub(super) fn pass_over(&mut self, (turn, like, _): &Head, weight: f64, limit: Resources) {
        if self.untried.remove(&(like.clone(), *turn)).is_some() {
            self.user_limits.insert((like.0, like.1, weight.to_bits()), limit);
        }
    }

    /// The limits that heads of the leaf were passed over for, with the partition and the weight.
    pub(super) fn user_limits_in(
        &self,
        leaf: QueueSlot,
    ) -> impl Iterator<Item = (Partition, f64, &Resources)> {
        let all = (!self.user_limits.is_empty()).then(|| {
            self.user_limits
                .range((leaf, Partition::DEFAULT, 0)..(leaf.next(), Partition::DEFAULT, 0))
        });
        all.into_iter().flatten().map(|(key, limit)| (key.1, f64::from_bits(key.2), limit))
    }

    /// For the app of a user whose masters now hold less.
    pub(super) fn retry_user_of(&mut self, app: &App) {
        let mut after = (app.home, Like::least(app.leaf), FIRST);
        while !self.user_limits.is_empty()
            && let Some(((home, like, turn), &slot)) = self.lines.get_next(&after)
            && *home == app.home
        {
            self.untried.insert((like.clone(), *turn), slot);
            after = (*home, like.clone(), LAST);
        }
    }

    pub(super) fn retry_leaf(&mut self, leaf: QueueSlot) {
        let limits = self.user_limits_in(leaf).map(|it| (leaf, it.0, it.1.to_bits()));
        limits.collect::<Vec<_>>().iter().for_each(|key| _ = self.user_limits.remove(key));
        let heads =
            self.heads.range((Like::least(leaf), FIRST)..).take_while(|it| it.0.0.0 == leaf);
        self.untried.extend(heads.map(|(key, &slot)| (key.clone(), slot)));
    }

    pub(super) fn retry_all(&mut self) {
        (self.untried, self.user_limits) = (self.heads.clone(), OrdMap::new());
    }

    /// The first leaf from this one on that has any.
    pub(super) fn leaf_from(&self, leaf: QueueSlot) -> Option<QueueSlot> {
        self.head_from(leaf).map(|(_, like, _)| like.0)
    }

    /// The first app of each like of master in the leaf.
    pub(super) fn first_heads(&self, leaf: QueueSlot) -> impl Iterator<Item = Head> {
        let next_like = |(_, like, _): &Head| head_after(&self.heads, like.clone(), LAST);
        std::iter::successors(self.head_from(leaf), next_like).take_while(move |it| it.1.0 == leaf)
    }

    /// The next with a like master, of all or only of those that are not passed over.
    pub(super) fn next_head(&self, (turn, like, _): &Head, of_all: bool) -> Option<Head> {
        let heads = if of_all { &self.heads } else { &self.untried };
        head_after(heads, like.clone(), *turn).filter(|next| next.1 == *like)
    }

    /// No app has the very first turn.
    fn head_from(&self, leaf: QueueSlot) -> Option<Head> {
        head_after(&self.heads, Like::least(leaf), FIRST)
    }
}
