//! Activating the apps of a capacity leaf under its application-master limits.
//!
//! A master is charged here, before it has a container. Since that is one change of the registry,
//! racing submissions cannot both take the last of a limit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Admission, App, ROOT_SLOT, Registry};
use crate::model::{Partition, Partitions, QueueSlot, Resources};
use crate::registry::am_limit;
use crate::rules::measure::Measure;

/// An application-master limit that has no room for a master.
pub(crate) struct Excess {
    pub(crate) is_users: bool,
    pub(crate) needed: Resources,
    pub(crate) limit: Resources,
}

impl Registry {
    /// What the masters of the active apps beneath a queue or in a user's queue are charged.
    pub(crate) fn am_used(&self, queue: QueueSlot, partition: Partition) -> Resources {
        self.am_used.get(self.index_of(queue, partition)).cloned().unwrap_or_default()
    }

    /// A leaf's limit, as of its last activation pass.
    fn am_limit(&self, leaf: QueueSlot, partition: Partition) -> Option<&Resources> {
        self.am_limits.get(self.index_of(leaf, partition))
    }

    pub(super) fn count_master(&mut self, app: &App, change: fn(&mut Resources, &Resources)) {
        let Some(master) = app.master.as_ref().filter(|_| self.config.is_capacity()) else {
            return;
        };
        let mut slot = app.home;
        while let Some(parent) = self.queues.get(slot).map(|it| it.parent) {
            change(self.am_used.at(self.index_of(slot, app.master_partition)), master);
            slot = parent;
        }
    }

    /// For a reload that adds labels, which changes the queues' indices.
    pub(super) fn reindex_masters(&mut self, new: Partitions) {
        let old = self.config.partitions();
        for table in
            [&mut self.am_used, &mut self.am_limits].into_iter().filter(|_| new.len() != old.len())
        {
            let before = std::mem::take(table);
            for queue in self.queues.values().flat_map(|it| old.queues(it.slot)) {
                before
                    .get(queue)
                    .inspect(|&it| table.insert(old.queue_among(new, queue), it.clone()));
            }
        }
    }

    /// In its own partition, or in one that it may borrow.
    pub(crate) fn has_nodes_for_master(&self, app: &App) -> bool {
        let may_borrow =
            self.config.capacity.lends_to_masters && app.master_partition == Partition::DEFAULT;
        let mut all = self.config.lent().filter(|_| may_borrow).chain([app.master_partition]);
        all.any(|it| !self.cluster[it].is_zero())
    }

    /// The limit that keeps an inactive app from being activated, if any.
    pub(crate) fn am_excess(&self, app: &App) -> Option<Excess> {
        let (master, partition) = (app.master.as_ref()?, app.master_partition);
        let in_leaf = self.am_used(app.leaf, partition);
        // The first master is let in whatever its size, so that a small queue can run something.
        if in_leaf.is_zero() {
            return None;
        }
        let measure = Measure::new(&self.config, &self.cluster[partition]);
        let excess = |is_users, used: Resources, limit: Resources| {
            let needed = used.plus(master);
            (!measure.fits(&needed, &limit)).then_some(Excess { is_users, needed, limit })
        };
        let of_queue = self.am_limit(app.leaf, partition)?;
        excess(false, in_leaf, of_queue.clone()).or_else(|| {
            let (leaf, weight) = (self.queue(app.leaf), self.queue(app.home).user_weight());
            let limit = am_limit::of_user(self, leaf, partition, weight, of_queue);
            excess(true, self.am_used(app.home, partition), limit)
        })
    }

    /// Lists an app that is new, as active at once if none waits before it and its limits have room.
    pub(super) fn admit_and_activate(&mut self, mut app: App) {
        let leaf = app.leaf;
        self.refresh_am_limits(leaf);
        app.admission = self.admission_of(&app);
        if app.admission == Admission::Inactive
            && self.inactive.leaf_from(leaf) != Some(leaf)
            && self.has_nodes_for_master(&app)
            && self.am_excess(&app).is_none()
        {
            app.admission = Admission::Active;
        }
        self.list_and_count(app, |load| load.submitted += 1);
        self.activate_waiting(leaf);
    }

    /// Refreshes the leaf's limits, and activates each waiting app that they have room for.
    pub(super) fn activate(&mut self, leaf: QueueSlot) {
        self.refresh_am_limits(leaf);
        self.activate_waiting(leaf);
    }

    fn refresh_am_limits(&mut self, leaf: QueueSlot) {
        if !self.config.is_capacity() {
            return;
        }
        for partition in Partition::first(self.cluster.len()) {
            match am_limit::of_queue(self, self.queue(leaf), partition) {
                limit if limit.as_ref() == self.am_limit(leaf, partition) => {}
                Some(limit) => self.am_limits.insert(self.index_of(leaf, partition), limit),
                None => _ = self.am_limits.remove(self.index_of(leaf, partition)),
            }
        }
    }

    fn has_a_user_limit_risen(&self, leaf: QueueSlot) -> bool {
        self.inactive.user_limits_in(leaf).any(|(partition, weight, before)| {
            self.am_limit(leaf, partition).is_none_or(|of_queue| {
                !am_limit::of_user(self, self.queue(leaf), partition, weight, of_queue)
                    .fits_in(before)
            })
        })
    }

    fn activate_waiting(&mut self, leaf: QueueSlot) {
        if self.has_a_user_limit_risen(leaf) {
            self.inactive.retry_leaf(leaf);
        }
        // The first that a limit refuses, and whether a later one got in.
        let (mut refused, mut is_passed) = (None, false);
        let mut heads: BinaryHeap<_> = self.inactive.first_heads(leaf).map(Reverse).collect();
        while let Some(Reverse(head @ (.., slot))) = heads.pop() {
            let app = &self.apps[slot];
            if !self.has_nodes_for_master(app) {
                continue;
            }
            match self.am_excess(app) {
                // The leaf's room is kept from all later ones too.
                _ if self.keeps_leaf_room_from(app) => continue,
                _ if self.keeps_master_room_from(app).is_some() => {}
                Some(Excess { is_users: true, limit, .. }) => {
                    refused.get_or_insert((app.id, app.home));
                    self.inactive.pass_over(&head, self.queue(app.home).user_weight(), limit);
                }
                Some(_) => {
                    refused.get_or_insert((app.id, leaf));
                    continue;
                }
                None => {
                    is_passed |= refused.is_some_and(|(_, home)| home == leaf || home == app.home);
                    let app = self.unlist(slot);
                    self.list(App { admission: Admission::Active, ..app });
                }
            }
            heads.extend(self.inactive.next_head(&head, refused.is_none()).map(Reverse));
        }
        self.forget_passed_if_gone(leaf);
        if let Some((app, _)) = refused.filter(|_| is_passed) {
            self.note_passed(leaf, app);
        }
    }

    pub(crate) fn has_inactive_apps(&self) -> bool {
        !self.inactive.is_empty()
    }

    pub(super) fn leaves_with_inactive_apps(&self) -> impl Iterator<Item = QueueSlot> {
        let first_from = |leaf| self.inactive.leaf_from(leaf);
        std::iter::successors(first_from(ROOT_SLOT), move |leaf| first_from(leaf.next()))
    }

    /// Activates in each leaf whose limit has risen because other queues hold less, and tells
    /// whether there was one.
    pub(crate) fn activate_under_risen_limits(&mut self) -> bool {
        let has_risen = |&leaf: &QueueSlot| {
            let now = am_limit::of_queue(self, self.queue(leaf), Partition::DEFAULT);
            now.zip(self.am_limit(leaf, Partition::DEFAULT))
                .is_some_and(|(now, before)| !now.fits_in(before))
        };
        let risen: Vec<_> = self.leaves_with_inactive_apps().filter(has_risen).collect();
        risen.iter().for_each(|&leaf| self.activate(leaf));
        !risen.is_empty()
    }
}
