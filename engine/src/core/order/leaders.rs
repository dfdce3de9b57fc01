//! Which app is first in a capacity leaf that has many users.
//!
//! A user's place depends on the size class, so one key will not do. Each user has their first app
//! for each class entered in a sorted set, unless their limit holds them.

use std::collections::BTreeSet;

use super::Order;
use super::key::Key;
use super::standings::Branch;
use super::terms::Comparator;
use crate::collections::{Dense, Vectors};
use crate::core::indices::Class;
use crate::model::{AppIndex, QueueIndex};

/// The app's key and its arrival come first.
type Leader = ((Key, u64), AppIndex);

#[derive(Default)]
struct User {
    entered: Vec<(Class, Leader)>,
    is_stale: bool,
}

#[derive(Default)]
pub(super) struct Leaders {
    /// By leaf, and then by class.
    sets: Dense<QueueIndex, Vec<BTreeSet<Leader>>>,
    users: Dense<QueueIndex, User>,
    stale: Vec<QueueIndex>,
}

impl Leaders {
    /// Also for a user who is about to leave the leaf.
    pub(super) fn withdraw(&mut self, leaf: QueueIndex, user: QueueIndex) {
        for (class, leader) in
            self.users.get_mut(user).into_iter().flat_map(|it| it.entered.drain(..))
        {
            self.sets[leaf][usize::from(class.0)].remove(&leader);
        }
    }

    fn enter(&mut self, leaf: QueueIndex, user: QueueIndex, class: Class, leader: Leader) {
        let (sets, at) = (self.sets.at(leaf), usize::from(class.0));
        sets.resize_with(sets.len().max(at + 1), BTreeSet::new);
        sets[at].insert(leader);
        self.users.at(user).entered.push((class, leader));
    }
}

impl Order {
    #[inline(never)]
    pub(super) fn first_of_users(&self, vectors: Vectors, leaf: QueueIndex, open: u64) -> AppIndex {
        let (ranking, users) = (&self.rankings[leaf], &self.standings.children[leaf]);
        if let [only] = users[..] {
            return self.first_of_user(vectors, only, open);
        }
        let first = if ranking.has_few() {
            let waiting = users.iter().filter(|&&it| self.rankings[it].waiting() & open != 0);
            let firsts = waiting.map(|&user| self.first_of_user(vectors, user, open));
            firsts.min_by_key(|&app| self.rank_of(app))
        } else {
            let sets = &self.leaders.sets[leaf];
            let classes = Class::each_of(open & ranking.wanted());
            classes.filter_map(|it| sets[usize::from(it.0)].first()).min().map(|it| it.1)
        };
        first.expect("a leaf waits for what a user does")
    }

    fn first_of_user(&self, vectors: Vectors, user: QueueIndex, open: u64) -> AppIndex {
        let first = vectors.run(
            #[inline(always)]
            |it| self.rankings[user].first(it, open, || self.standings.ties(true)),
        );
        AppIndex(first.0)
    }

    /// For any queue whose first app may have changed.
    #[inline]
    pub(super) fn note_new_leader(&mut self, queue: QueueIndex) {
        if matches!(self.rankings[queue].order, Comparator::AppPriority | Comparator::AppUsage)
            && !self.rankings[self.standings.queues[queue].parent].has_few()
            && !std::mem::replace(&mut self.leaders.users.at(queue).is_stale, true)
        {
            self.leaders.stale.push(queue);
            // So that the next descent is preceded by a rebuild.
            self.mark_stale(Branch::Queue(queue));
        }
    }

    /// The apps' keys must be up to date.
    #[inline]
    pub(super) fn rebuild_leaders(&mut self) {
        while let Some(user) = self.leaders.stale.pop() {
            self.leaders.users[user].is_stale = false;
            let leaf = self.standings.queues[user].parent;
            // It may have left, and another queue may have its index.
            if self.rankings.get(leaf).is_some_and(|it| it.order == Comparator::Users) {
                self.leaders.withdraw(leaf, user);
                for class in Class::each_of(self.rankings[user].waiting()) {
                    let app = self.first_of_user(Vectors::PORTABLE, user, class.bit());
                    self.leaders.enter(leaf, user, class, (self.rank_of(app), app));
                }
            }
        }
    }
}
