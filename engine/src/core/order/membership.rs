//! Queues and apps joining the tree, changing their terms and leaving it.

use std::ops::Range;

use super::key::Divisors;
use super::ranking::Ranking;
use super::shortlist::FEW;
use super::standings::{BY_SIZE, Branch, NOT_KEPT_UP, Standing, Standings};
use super::terms::{Comparator, Terms};
use super::tournament::{Member, Place};
use super::{Links, Order};
use crate::model::{AppIndex, QueueIndex};

impl Order {
    /// A root has `NONE` for a parent.
    pub(in crate::core) fn add_queue(
        &mut self,
        queue: QueueIndex,
        parent: QueueIndex,
        terms: Terms,
    ) {
        let standing = Standing { parent, partition: terms.partition, ..Standing::default() };
        let clusters = &mut self.standings.clusters;
        clusters
            .resize_with(clusters.len().max(usize::from(terms.partition.0) + 1), Divisors::default);
        *self.rankings.at(queue) = Ranking::default();
        *self.standings.queues.at(queue) = standing;
        *self.standings.terms.at(queue) = Terms::default();
        *self.standings.children.at(queue) = Vec::new();
        self.set_terms(queue, terms);
        if parent != QueueIndex::NONE {
            *self.standings.positions.at(queue) = self.standings.children[parent].len();
            self.standings.children[parent].push(queue);
            let ranking = &mut self.rankings[parent];
            let (are_users, had_few) = (ranking.order == Comparator::Users, ranking.has_few());
            let name = |queue: QueueIndex| &self.standings.terms[queue].name;
            // Users are never compared with each other.
            let precede = |Member(sibling)| are_users || name(QueueIndex(sibling)) < name(queue);
            let moved = ranking.insert(Member(queue.0), precede, &self.standings.ties(false));
            if are_users && had_few && !ranking.has_few() {
                self.users_of(parent).to_vec().into_iter().for_each(|it| self.note_new_leader(it));
            }
            self.note_seats(parent, moved);
        }
    }

    pub(in crate::core) fn set_terms(&mut self, queue: QueueIndex, mut terms: Terms) {
        let (ranking, old) = (&mut self.rankings[queue], &self.standings.terms[queue]);
        let reorders =
            (old.order, old.weighs_apps_by_size) != (terms.order, terms.weighs_apps_by_size);
        (ranking.order, ranking.holds_apps) = (terms.order, terms.holds_apps);
        terms.has_memoryless_queue = old.has_memoryless_queue;
        let is_memoryless = terms.max_memory == 0;
        self.standings.terms[queue] = terms;
        self.apply_terms(Branch::Queue(queue));
        if reorders {
            let ranking = &self.rankings[queue];
            let members =
                ranking.members_from(Place(0)).map(|(_, it)| Branch::new(ranking.holds_apps, it));
            members.collect::<Vec<_>>().into_iter().for_each(|member| self.apply_terms(member));
        }
        // Its maximum caps the demand of every queue above it.
        let mut above = queue;
        while above != QueueIndex::NONE {
            self.standings.terms[above].has_memoryless_queue |= is_memoryless;
            self.mark_stale(Branch::Queue(above));
            above = self.standings.queues[above].parent;
        }
    }

    /// Copies into a standing what its key needs of its own terms and its parent's.
    fn apply_terms(&mut self, branch: Branch) {
        let above = self.standings.terms.get(self.standings.of(branch).parent);
        let (weight, has_min) = match branch {
            Branch::App(_) if above.is_some_and(|it| it.weighs_apps_by_size) => (BY_SIZE, false),
            Branch::App(app) => (self.standings.factors[app], false),
            Branch::Queue(queue) => {
                let terms = &self.standings.terms[queue];
                (terms.weight, !terms.min.is_zero())
            }
        };
        let is_under_drf = above.is_some_and(|it| it.order == Comparator::Drf);
        let has_fixed_key = above.is_some_and(|it| {
            matches!(it.order, Comparator::Fifo | Comparator::Users | Comparator::AppPriority)
        });
        let is_fair = above.is_some_and(|it| {
            matches!(it.order, Comparator::Fair | Comparator::Drf | Comparator::Fifo)
        });
        let has_priority =
            is_fair && matches!(branch, Branch::App(app) if self.standings.priorities[app] != 0);
        let standing = self.standings.of_mut(branch);
        standing.has_priority = has_priority;
        (standing.weight, standing.has_min, standing.has_fixed_key) =
            (weight, has_min, has_fixed_key);
        standing.is_simple_drf = is_under_drf && weight > 0.0 && !has_min && !has_priority;
        self.mark_stale(branch);
    }

    /// It must be empty.
    pub(in crate::core) fn remove_queue(&mut self, queue: QueueIndex) {
        let parent = self.standings.queues[queue].parent;
        let Standings { children, positions, .. } = &mut self.standings;
        children[parent].swap_remove(positions[queue]);
        if let Some(&moved) = children[parent].get(positions[queue]) {
            positions[moved] = positions[queue];
        }
        self.leaders.withdraw(parent, queue);
        self.rankings[queue] = Ranking::default();
        self.unseat(Branch::Queue(queue));
    }

    /// `terms` are its priority, and what its weight is multiplied by.
    pub(in crate::core) fn add_app(
        &mut self,
        app: AppIndex,
        leaf: QueueIndex,
        arrival: u64,
        terms: (i32, f64),
    ) {
        let partition = self.standings.queues[leaf].partition;
        *self.standings.apps.at(app) = Standing { parent: leaf, partition, ..Standing::default() };
        (*self.standings.priorities.at(app), *self.standings.factors.at(app)) = terms;
        self.count_priority(app, 1);
        *self.arrivals.at(app) = arrival;
        *self.links.at(app) = Links { parent: leaf, ..Links::default() };
        let precede = |Member(other)| self.arrivals[AppIndex(other)] < arrival;
        let ranking = &mut self.rankings[leaf];
        let moved = ranking.insert(Member(app.0), precede, &self.standings.ties(true));
        self.note_seats(leaf, moved);
        self.apply_terms(Branch::App(app));
    }

    pub(in crate::core) fn set_app_terms(&mut self, app: AppIndex, terms: (i32, f64)) {
        self.count_priority(app, -1);
        (self.standings.priorities[app], self.standings.factors[app]) = terms;
        self.count_priority(app, 1);
        self.apply_terms(Branch::App(app));
    }

    fn count_priority(&mut self, app: AppIndex, step: i32) {
        if self.standings.priorities[app] != 0 {
            let home = self.standings.apps[app].parent;
            let above = self.standings.queues[home].parent;
            let leaf = if self.rankings[above].order == Comparator::Users { above } else { home };
            *self.with_priority.at(leaf) += step;
        }
    }

    /// Takes the app out, with all that it holds and wants.
    pub(in crate::core) fn remove_app(&mut self, app: AppIndex) {
        let Standing { usage, pending_memory, .. } = &self.standings.apps[app];
        let (usage, pending_memory) = (usage.clone(), *pending_memory);
        self.count_priority(app, -1);
        self.set_waiting(app, 0);
        self.change_path(app, |standing| {
            standing.usage.subtract(&usage);
            standing.pending_memory -= pending_memory;
        });
        self.unseat(Branch::App(app));
    }

    fn unseat(&mut self, branch: Branch) {
        let Standing { parent, seat, .. } = std::mem::take(self.standings.of_mut(branch));
        let ranking = &mut self.rankings[parent];
        if ranking.remove(seat, &self.standings.ties(ranking.holds_apps)) {
            self.note_seats(parent, 0..usize::MAX);
        }
        // Entries of those that have left would pile up while nothing is granted.
        if self.stale.len() > 2 * self.len() {
            self.stale.clear();
            self.is_all_stale = true;
        }
    }

    fn note_seats(&mut self, queue: QueueIndex, moved: Range<usize>) {
        let ranking = &self.rankings[queue];
        let earlier =
            ranking.members_from(Place(0)).take(if ranking.has_just_outgrown() { FEW } else { 0 });
        for (seat, member) in earlier.chain(ranking.members_in(moved)) {
            let branch = Branch::new(ranking.holds_apps, member);
            let standing = self.standings.of_mut(branch);
            standing.seat = seat;
            if standing.fast_seat == NOT_KEPT_UP && standing.go_stale() {
                self.stale.push(branch);
            } else if !standing.is_stale {
                standing.refresh(Some(ranking));
            }
        }
    }
}
