//! Who is served next: the queues and apps as a tree of rankings, ordered by cached keys.
//!
//! A queue's usage, pending memory and waiting classes are those of all that is beneath it. A key
//! that no longer matches them is listed as stale.

mod capacity_key;
mod key;
mod leaders;
mod membership;
mod ranking;
mod seating;
mod shortlist;
mod standings;
mod terms;
mod tournament;
mod usage;

use std::cmp::Ordering;
use std::iter::successors;

pub(super) use terms::Terms;

use super::indices::{AskIndex, Class};
use crate::collections::{Dense, Vectors};
use crate::model::{AppIndex, Partition, QueueIndex, Resources};
use leaders::Leaders;
use ranking::Ranking;
use standings::{Branch, Standing, Standings};
use terms::Comparator;
use tournament::{Member, Place};

/// What an app leads to. It is small enough to stay in the cache, so that the app's other records
/// can all be fetched at once.
#[derive(Clone, Copy, Default)]
struct Links {
    parent: QueueIndex,
    /// Its first ready ask, or `NONE`.
    first_ask: AskIndex,
    first_class: Class,
}

#[derive(Default)]
pub(crate) struct Order {
    standings: Standings,
    rankings: Dense<QueueIndex, Ranking>,
    /// Its place in the order of submission.
    arrivals: Dense<AppIndex, u64>,
    links: Dense<AppIndex, Links>,
    leaders: Leaders,
    /// How many of each leaf's apps have a priority other than 0.
    with_priority: Dense<QueueIndex, i32>,
    stale: Vec<Branch>,
    is_all_stale: bool,
}

impl Order {
    fn len(&self) -> usize {
        self.standings.apps.extent() + self.standings.queues.extent()
    }

    #[inline]
    pub(crate) fn usage_of_app(&self, app: AppIndex) -> &Resources {
        &self.standings.apps[app].usage
    }

    pub(crate) fn usage_of_queue(&self, queue: QueueIndex) -> &Resources {
        &self.standings.queues[queue].usage
    }

    #[inline]
    pub(super) fn has_app(&self, app: AppIndex) -> bool {
        self.standings.apps.get(app).is_some_and(|standing| standing.parent != QueueIndex::NONE)
    }

    /// The app's first ready ask, if that is of a class in `open`.
    #[inline(always)]
    pub(super) fn first_ask_of(&self, app: AppIndex, open: u64) -> Option<AskIndex> {
        let Links { first_ask, first_class, .. } = self.links[app];
        first_class.is_in(open).then_some(first_ask)
    }

    pub(super) fn set_first_ask(&mut self, app: AppIndex, first: Option<(AskIndex, Class)>) {
        let (first_ask, first_class) = first.unwrap_or_default();
        self.links[app] = Links { first_ask, first_class, ..self.links[app] };
        self.standings.apps[app].likely_class = first_class;
    }

    #[inline]
    pub(super) fn prefetch_app(&self, app: AppIndex) {
        self.standings.apps.prefetch(app);
    }

    /// For a release. A leaf that has just released is also likely to be served next. Gives it.
    #[inline]
    pub(super) fn prefetch_leaf_of(&self, app: AppIndex) -> QueueIndex {
        let leaf = self.links[app].parent;
        self.standings.queues.prefetch(leaf);
        self.rankings[leaf].prefetch_shortlist();
        leaf
    }

    #[inline]
    pub(super) fn home_of(&self, app: AppIndex) -> QueueIndex {
        self.links[app].parent
    }

    /// The step after `prefetch_leaf_of`, where that gave a user.
    #[inline]
    pub(super) fn prefetch_above(&self, user: QueueIndex) {
        let leaf = self.standings.queues[user].parent;
        self.standings.queues.prefetch(leaf);
        self.standings.terms.prefetch(leaf);
        self.standings.children.prefetch(leaf);
        self.rankings.prefetch(leaf);
    }

    /// The size classes that any app waits for and its queues have room for.
    #[inline]
    pub(crate) fn waiting(&self, partition: Partition) -> u64 {
        self.waiting_in(partition.root())
    }

    #[inline]
    pub(crate) fn waiting_in(&self, queue: QueueIndex) -> u64 {
        self.rankings.get(queue).map_or(0, Ranking::waiting)
    }

    /// As `waiting_in`, with the classes that the queue's own limits refuse.
    pub(crate) fn wanted_in(&self, queue: QueueIndex) -> u64 {
        self.rankings[queue].wanted()
    }

    /// The first app beneath `at` that waits for a class in `open`, and those of the classes that its queues
    /// have room for. There must be one, and no key may be stale.
    #[inline(always)]
    pub(super) fn first(
        &self,
        vectors: Vectors,
        mut at: QueueIndex,
        mut open: u64,
    ) -> (AppIndex, u64) {
        debug_assert!(self.stale.is_empty() && !self.is_all_stale);
        loop {
            let ranking = &self.rankings[at];
            open &= !ranking.refused;
            if ranking.order == Comparator::Users {
                return (self.first_of_users(vectors, at, open), open);
            }
            let Member(first) =
                ranking.first(vectors, open, || self.standings.ties(ranking.holds_apps));
            if ranking.holds_apps {
                return (AppIndex(first), open);
            }
            at = QueueIndex(first);
        }
    }

    /// If not, the priorities of the leaf's apps are all 0.
    pub(crate) fn has_priorities(&self, leaf: QueueIndex) -> bool {
        self.with_priority.get(leaf).is_some_and(|&count| count > 0)
    }

    /// As it counts in the order.
    pub(crate) fn priority_of(&self, app: AppIndex) -> i32 {
        self.standings.priorities[app]
    }

    /// A capacity leaf's users, in no order.
    pub(crate) fn users_of(&self, leaf: QueueIndex) -> &[QueueIndex] {
        &self.standings.children[leaf]
    }

    /// Those of a leaf's apps that are `wanted`, in the order in which they would be served.
    pub(crate) fn apps_in_order(
        &self,
        leaf: QueueIndex,
        wanted: impl Fn(AppIndex) -> bool,
    ) -> Vec<AppIndex> {
        let apps = self.apps_beneath(leaf).into_iter().filter(|&app| wanted(app));
        let mut ranked: Vec<_> = apps.map(|app| (self.rank_of(app), app)).collect();
        let ties = self.standings.ties(true);
        ranked.sort_unstable_by(|&((key, arrival), app), &((other_key, other_arrival), other)| {
            tournament::by_key((key, Member(app.0)), (other_key, Member(other.0)), &ties)
                .then(arrival.cmp(&other_arrival))
        });
        ranked.into_iter().map(|(_, app)| app).collect()
    }

    /// A parent's queues, in the order in which they would be served.
    pub(crate) fn queues_in_order(&self, parent: QueueIndex) -> Vec<QueueIndex> {
        let (order, ties) = (self.rankings[parent].order, self.standings.ties(false));
        let keyed =
            |queue: QueueIndex| (self.standings.key(Branch::Queue(queue), order), Member(queue.0));
        let mut ranked: Vec<_> = self.queues_in(parent).map(keyed).collect();
        ranked.sort_by(|&a, &b| tournament::by_key(a, b, &ties));
        ranked.into_iter().map(|(_, member)| QueueIndex(member.0)).collect()
    }

    /// Which of two leaves of one partition would be served first.
    pub(crate) fn compare_leaves(&self, mut a: QueueIndex, mut b: QueueIndex) -> Ordering {
        let parent = |queue: QueueIndex| self.standings.queues[queue].parent;
        let depth = |queue| {
            successors(Some(queue), |&it| Some(parent(it)).filter(|&it| it != QueueIndex::NONE))
                .count()
        };
        if parent(a) != parent(b) {
            let (of_a, of_b) = (depth(a), depth(b));
            (of_b..of_a).for_each(|_| a = parent(a));
            (of_a..of_b).for_each(|_| b = parent(b));
        }
        while parent(a) != parent(b) {
            (a, b) = (parent(a), parent(b));
        }
        let Some(ranking) = self.rankings.get(parent(a)) else { return Ordering::Equal };
        let keyed = |queue: QueueIndex| {
            (self.standings.key(Branch::Queue(queue), ranking.order), Member(queue.0))
        };
        let seat = |queue: QueueIndex| self.standings.queues[queue].seat;
        tournament::by_key(keyed(a), keyed(b), &self.standings.ties(false))
            .then(seat(a).cmp(&seat(b)))
    }

    /// The apps of a fair leaf or of a user, by arrival.
    pub(crate) fn apps_in(&self, queue: QueueIndex) -> impl Iterator<Item = AppIndex> {
        self.rankings[queue].members_from(Place(0)).map(|(_, member)| AppIndex(member.0))
    }

    /// A parent's queues, by name.
    pub(crate) fn queues_in(&self, queue: QueueIndex) -> impl Iterator<Item = QueueIndex> {
        self.rankings[queue].members_from(Place(0)).map(|(_, member)| QueueIndex(member.0))
    }

    /// Every app beneath a queue, at any depth.
    pub(crate) fn apps_beneath(&self, queue: QueueIndex) -> Vec<AppIndex> {
        let (mut apps, mut queues) = (Vec::new(), vec![queue]);
        while let Some(queue) = queues.pop() {
            if self.rankings[queue].holds_apps {
                apps.extend(self.apps_in(queue));
            } else {
                queues.extend(&self.standings.children[queue]);
            }
        }
        apps
    }

    /// Less for an app that its leaf serves sooner.
    pub(crate) fn rank_of(&self, app: AppIndex) -> (key::Key, u64) {
        (
            self.standings.key(Branch::App(app), self.rankings[self.links[app].parent].order),
            self.arrivals[app],
        )
    }

    /// Sets the size classes that the app waits for.
    pub(super) fn set_waiting(&mut self, app: AppIndex, classes: u64) {
        self.pass_up(Branch::App(app), classes);
        self.note_new_leader(self.links[app].parent);
    }

    /// Sets the size classes for which the queue's limits have no room.
    pub(super) fn set_refused(&mut self, queue: QueueIndex, classes: u64) {
        let ranking = &mut self.rankings[queue];
        if std::mem::replace(&mut ranking.refused, classes) != classes {
            let waiting = ranking.waiting();
            self.pass_up(Branch::Queue(queue), waiting);
            self.note_new_leader(queue);
        }
    }

    fn pass_up(&mut self, mut branch: Branch, mut classes: u64) {
        loop {
            let &Standing { parent, seat, .. } = self.standings.of(branch);
            let Some(ranking) = self.rankings.get_mut(parent) else { return };
            let before = ranking.waiting();
            ranking.set_classes(seat, classes, &self.standings.ties(ranking.holds_apps));
            if ranking.waiting() == before {
                return;
            }
            (branch, classes) = (Branch::Queue(parent), ranking.waiting());
        }
    }
}
