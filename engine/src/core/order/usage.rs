//! Changes of usage and demand, and the keys that follow from them.
//!
//! A grant or a release rebuilds the cheapest keys on its path at once. All others are marked as
//! stale, and rebuilt before the next descent: one by one if few, in bulk if many.

use super::Order;
use super::key::Divisors;
use super::shortlist::FEW;
use super::standings::{Branch, NOT_KEPT_UP, Standing, Standings};
use super::terms::Comparator;
use super::tournament::{Member, Place};
use crate::collections::Index;
use crate::model::{AppIndex, Partition, QueueIndex, Resources};

/// As many stale keys as a batch of releases leaves.
const PREFETCHED: usize = 16;

impl Order {
    pub(in crate::core) fn set_cluster(&mut self, partition: Partition, total: &Resources) {
        let (clusters, at, cluster) =
            (&mut self.standings.clusters, usize::from(partition.0), Divisors::new(total));
        clusters.resize_with(clusters.len().max(at + 1), Divisors::default);
        if cluster != clusters[at] {
            clusters[at] = cluster;
            self.is_all_stale |=
                self.rankings.entries().any(|(_, ranking)| ranking.order == Comparator::Drf);
        }
    }

    /// Adds a container to the app and its queues.
    #[inline(always)]
    pub(in crate::core) fn charge(&mut self, app: AppIndex, size: &Resources) {
        if size.is_inline() {
            self.shift(app, size.first_three().map(|amount| amount as i64));
        } else {
            self.replace_usage(app, &Resources::ZERO, size);
        }
    }

    #[inline(always)]
    pub(in crate::core) fn credit(&mut self, app: AppIndex, size: &Resources) {
        if size.is_inline() {
            self.shift(app, size.first_three().map(|amount| -(amount as i64)));
        } else {
            self.replace_usage(app, size, &Resources::ZERO);
        }
    }

    #[inline(always)]
    fn shift(&mut self, app: AppIndex, change: [i64; 3]) {
        let Standings { apps, queues, clusters, .. } = &mut self.standings;
        let (queues, scales) = (queues.as_mut_slice(), clusters[..][apps[app].partition].scales());
        let rankings = &mut self.rankings.as_mut_slice()[..queues.len()];
        let (mut standing, mut member) = (&mut apps[app], Member(app.0));
        loop {
            standing.usage.shift(change);
            let parent = standing.parent;
            let Some(ranking) = rankings.get_mut(parent.position()) else { return };
            if usize::from(standing.fast_seat) < FEW {
                ranking.set_key_of_few(
                    Place(standing.fast_seat.into()),
                    scales.drf_key(&standing.usage, standing.weight),
                );
            } else if standing.fast_seat != NOT_KEPT_UP && standing.go_stale() {
                self.stale.push(Branch::new(ranking.holds_apps, member));
                ranking.prefetch_seat(standing.seat, standing.likely_class);
            }
            (standing, member) = (&mut queues[parent.position()], Member(parent.0));
        }
    }

    /// Replaces a part of the app's usage.
    pub(in crate::core) fn replace_usage(
        &mut self,
        app: AppIndex,
        old: &Resources,
        new: &Resources,
    ) {
        self.change_path(app, |standing| {
            standing.usage.add(new);
            standing.usage.subtract(old);
        });
    }

    /// Replaces a part of the memory that the app waits for.
    pub(in crate::core) fn replace_pending(&mut self, app: AppIndex, old: u64, new: u64) {
        self.change_path(app, |standing| {
            standing.pending_memory = standing.pending_memory - old + new;
        });
    }

    #[inline(always)]
    pub(super) fn change_path(&mut self, app: AppIndex, change: impl Fn(&mut Standing)) {
        let Standings { apps, queues, .. } = &mut self.standings;
        let (mut standing, mut branch) = (&mut apps[app], Branch::App(app));
        loop {
            change(standing);
            if standing.go_stale() {
                self.stale.push(branch);
            }
            let parent = standing.parent;
            let Some(next) = queues.get_mut(parent) else { return };
            (standing, branch) = (next, Branch::Queue(parent));
        }
    }

    pub(super) fn mark_stale(&mut self, branch: Branch) {
        if self.standings.of_mut(branch).go_stale() {
            self.stale.push(branch);
        }
    }

    #[inline]
    fn rekey(&mut self, branch: Branch) {
        let &Standing { parent, seat, .. } = self.standings.of(branch);
        self.standings.of_mut(branch).refresh(self.rankings.get(parent));
        if let Some(ranking) = self.rankings.get_mut(parent) {
            let key = self.standings.key(branch, ranking.order);
            ranking.set_key(seat, key, &self.standings.ties(ranking.holds_apps));
            self.note_new_leader(parent);
        }
    }

    /// Comes before a descent.
    #[inline(always)]
    pub(in crate::core) fn refresh(&mut self) {
        if self.is_all_stale || !self.stale.is_empty() {
            self.rebuild_keys();
        }
    }

    #[inline(never)]
    fn rebuild_keys(&mut self) {
        if self.is_all_stale || self.stale.len() > 64 + self.len() / 3 {
            return self.rebuild_all_keys();
        }
        for &branch in self.stale.iter().rev().take(PREFETCHED) {
            let &Standing { parent, seat, likely_class, .. } = self.standings.of(branch);
            if let Some(ranking) = self.rankings.get(parent) {
                ranking.prefetch_rounds(seat, likely_class);
            }
        }
        while let Some(branch) = self.stale.pop() {
            self.rekey(branch);
        }
        self.rebuild_leaders();
    }

    fn rebuild_all_keys(&mut self) {
        (0..self.rankings.extent()).for_each(|queue| self.note_new_leader(QueueIndex::new(queue)));
        let standings = &mut self.standings;
        standings
            .apps
            .values_mut()
            .chain(standings.queues.values_mut())
            .for_each(|it| it.refresh(self.rankings.get(it.parent)));
        for ranking in self.rankings.values_mut() {
            let (holds_apps, order) = (ranking.holds_apps, ranking.order);
            let key_of = |member| standings.key(Branch::new(holds_apps, member), order);
            ranking.set_all_keys(key_of, &standings.ties(holds_apps));
        }
        self.stale.clear();
        self.is_all_stale = false;
        self.rebuild_leaders();
    }
}
