//! Telling the other shards and the metrics what this shard holds, and hearing what they do.
//!
//! An app's usage in the order is this shard's own plus `Parts::elsewhere`. Its shared tally has
//! `Parts::here` from this shard, and a queue's `here` is the sum of those beneath it.

use std::mem::take;

use super::context::Context;
use super::indices::Reindex;
use super::order::Order;
use crate::accounting::{Report, SharedTally};
use crate::collections::{Dense, Marks, Table, prefetch, prefetch_to_write};
use crate::model::{AppIndex, AppSlot, Partition, Partitions, QueueIndex, Resources};
use crate::shared::signal;
use crate::sync::Arc;

/// A busy shard publishes once its grants and releases reach this fraction of its containers.
/// That bounds how far the others' view can be off.
const PUBLISH_DIVISOR: usize = 64;
/// The same for what only the metrics read: queues' and nodes' usage, and a lone shard's apps'.
const REPORT_DIVISOR: usize = 8;
const LOOK_AHEAD: usize = 16;

/// An app's usage, as it was last shared.
#[derive(Default)]
#[repr(align(64))]
struct Parts {
    here: Resources,
    elsewhere: Resources,
}

#[repr(align(64))]
struct QueueUsage {
    here: Resources,
    parent: QueueIndex,
    report: Report,
}

/// How many containers there have been since the start.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) granted: u64,
    pub(super) released: u64,
    pub(super) adopted: u64,
}

/// What is due at the end of a pass.
pub(super) enum Due {
    Nothing,
    Usage,
    Report,
}

#[derive(Default)]
pub(crate) struct Usage {
    counts: Counts,
    apps: Dense<AppIndex, Parts>,
    tallies: Table<AppIndex, SharedTally>,
    queues: Table<QueueIndex, QueueUsage>,
    changed_apps: Marks<AppIndex>,
    changed_queues: Marks<QueueIndex>,
    scratch: Vec<u32>,
    /// How many changes there have been, and how many there had been at each of these.
    changes: usize,
    at_last_pass: usize,
    at_last_publication: usize,
    at_last_report: usize,
}

impl Usage {
    /// Grows with each grant, release and hold.
    #[inline]
    pub(crate) fn changes(&self) -> usize {
        self.changes
    }

    /// Whether nothing has changed since the last pass.
    pub(crate) fn is_idle(&self) -> bool {
        self.changes == self.at_last_pass
    }

    #[inline]
    pub(crate) fn has_unreported(&self) -> bool {
        self.changes != self.at_last_report
    }

    pub(crate) fn released(&self) -> u64 {
        self.counts.released
    }

    #[inline]
    pub(super) fn counts(&mut self) -> &mut Counts {
        &mut self.counts
    }

    #[inline]
    pub(super) fn note_change(&mut self, app: AppIndex) {
        self.changes += 1;
        self.changed_apps.mark(app);
    }

    pub(super) fn note_other_change(&mut self) {
        self.changes += 1;
    }

    pub(super) fn published_by(&self, app: AppIndex) -> &Resources {
        &self.apps[app].here
    }

    pub(super) fn published_in(&self, queue: QueueIndex) -> &Resources {
        &self.queues[queue].here
    }

    /// This shard's part of each app's shared tally.
    pub(super) fn published(
        &self,
        partitions: Partitions,
    ) -> impl Iterator<Item = (AppSlot, Partition, SharedTally, Resources)> {
        self.tallies.iter().map(move |(app, tally)| {
            (
                partitions.app_slot(app),
                partitions.of_app(app),
                tally.clone(),
                self.apps[app].here.clone(),
            )
        })
    }

    /// It must have reported.
    pub(super) fn reindex(&mut self, change: Reindex) {
        self.apps.reindex(|it| change.app(it));
        self.tallies.reindex(|it| change.app(it));
        self.queues.reindex(|it| change.queue(it));
        self.queues.values_mut().for_each(|it| it.parent = change.queue(it.parent));
    }

    pub(super) fn reports(&self) -> impl Iterator<Item = Report> {
        self.queues.iter().map(|(_, queue)| queue.report.clone())
    }

    /// `live` is the number of containers.
    #[inline]
    pub(super) fn end_pass(&mut self, live: usize, has_others: bool) -> Due {
        let changes = self.changes;
        let is_idle = changes == std::mem::replace(&mut self.at_last_pass, changes);
        let is_due =
            |since: usize, divisor| changes != since && (changes - since) * divisor >= live;
        if (is_idle && self.has_unreported()) || is_due(self.at_last_report, REPORT_DIVISOR) {
            Due::Report
        } else if has_others && is_due(self.at_last_publication, PUBLISH_DIVISOR) {
            Due::Usage
        } else {
            Due::Nothing
        }
    }

    /// Writes what the metrics read of the queues.
    pub(super) fn report(&mut self, cx: &Context, order: &Order) {
        self.publish(cx, order);
        for queue in self.changed_queues.iter().filter_map(|queue| self.queues.get(queue)) {
            prefetch_to_write(Arc::as_ptr(&queue.report));
        }
        for queue in self.changed_queues.drain().filter_map(|queue| self.queues.get(queue)) {
            queue.report.write(&queue.here);
        }
        self.at_last_report = self.changes;
    }

    pub(super) fn publish_if_changed(&mut self, cx: &Context, order: &Order) {
        if self.changes != self.at_last_publication {
            self.publish(cx, order);
        }
    }

    /// Adds what has changed to the apps' shared tallies, and tells the other shards.
    #[inline(never)]
    pub(super) fn publish(&mut self, cx: &Context, order: &Order) {
        let mut changed = take(&mut self.scratch);
        self.changed_apps.drain().for_each(|app| changed.push(app.0));
        let mut kept = 0;
        // Neighbours often share a queue, and then share the walk up the tree.
        let (mut home, mut before, mut after) =
            (QueueIndex::NONE, Resources::ZERO, Resources::ZERO);
        // A host that passes after each heartbeat seldom has more than these.
        for app in changed.iter().copied().map(AppIndex).take(LOOK_AHEAD) {
            self.prefetch_publication(order, app);
            self.queues.prefetch(cx.home_of(app));
        }
        for at in 0..changed.len() {
            if let Some(&later) = changed.get(at + LOOK_AHEAD) {
                self.prefetch_publication(order, AppIndex(later));
            }
            let app = AppIndex(changed[at]);
            let here = order.usage_of_app(app).less(&self.apps[app].elsewhere);
            // Under steady load an app often gets back what it released, and that is no news.
            if here == self.apps[app].here {
                continue;
            }
            if home != cx.home_of(app) {
                self.shift_queues(home, &take(&mut before), &take(&mut after));
                home = cx.home_of(app);
            }
            let published = &mut self.apps[app].here;
            before.add(published);
            after.add(&here);
            self.tallies[app].contribute(published, &here);
            changed[kept] = app.0;
            kept += 1;
        }
        self.shift_queues(home, &before, &after);
        if cx.others() != 0 {
            tell_of_apps(cx, &mut changed[..kept]);
        }
        self.at_last_publication = self.changes;
        changed.clear();
        self.scratch = changed;
    }

    #[inline]
    fn prefetch_publication(&self, order: &Order, app: AppIndex) {
        order.prefetch_app(app);
        self.apps.prefetch(app);
        // The other shards have read the line since, so a write must take it from them.
        self.tallies.get(app).inspect(|it| prefetch_to_write(Arc::as_ptr(it)));
    }

    /// Replaces a part of what this shard holds beneath `queue`, which may be `NONE`, and above.
    pub(super) fn shift_queues(&mut self, mut queue: QueueIndex, old: &Resources, new: &Resources) {
        while let Some(entry) = self.queues.get_mut(queue) {
            entry.here.add(new);
            entry.here.subtract(old);
            self.changed_queues.mark(queue);
            queue = entry.parent;
        }
    }

    /// Brings the order up to what the other shards have published, and names each app that moved.
    pub(super) fn follow(
        &mut self,
        cx: &Context,
        order: &mut Order,
        mut on_change: impl FnMut(AppIndex),
    ) {
        let mut changed = take(&mut self.scratch);
        for partition in cx.partitions().all() {
            let first = changed.len();
            cx.link().changed_apps[partition].drain(&mut changed);
            changed[first..]
                .iter_mut()
                .for_each(|it| *it = cx.partitions().app(AppSlot(*it), partition).0);
        }
        for (at, app) in changed.iter().copied().map(AppIndex).enumerate() {
            if let Some(later) = changed.get(at + LOOK_AHEAD).copied().map(AppIndex) {
                order.prefetch_app(later);
                self.apps.prefetch(later);
                self.tallies.get(later).inspect(|it| prefetch(Arc::as_ptr(it)));
            }
            if order.has_app(app) && self.read_elsewhere(order, app) {
                on_change(app);
            }
        }
        changed.clear();
        self.scratch = changed;
    }

    /// Tells whether what the other shards hold of the app has changed.
    #[inline]
    fn read_elsewhere(&mut self, order: &mut Order, app: AppIndex) -> bool {
        let parts = &mut self.apps[app];
        let elsewhere = self.tallies[app].read().less(&parts.here);
        let has_changed = elsewhere != parts.elsewhere;
        if has_changed {
            order.replace_usage(app, &parts.elsewhere, &elsewhere);
            parts.elsewhere = elsewhere;
        }
        has_changed
    }

    pub(super) fn add_queue(&mut self, cx: &Context, queue: QueueIndex) {
        let (parent, report) = (cx.parent_of(queue), cx.state_of(queue).report(cx.id()));
        self.queues.insert(queue, QueueUsage { here: Resources::ZERO, parent, report });
    }

    pub(super) fn remove_queue(&mut self, queue: QueueIndex) {
        self.queues.remove(queue);
    }

    /// Tells whether another shard has granted to the app, and said so, already.
    pub(super) fn add_app(&mut self, cx: &Context, order: &mut Order, app: AppIndex) -> bool {
        self.apps.at(app);
        self.tallies.insert(app, cx.app(app).state.usage[cx.partitions().of_app(app)].clone());
        self.read_elsewhere(order, app)
    }

    /// For an app that has finished. Its tally goes with its record.
    pub(super) fn remove_app(&mut self, cx: &Context, app: AppIndex) {
        let Parts { here, .. } = take(&mut self.apps[app]);
        self.shift_queues(cx.home_of(app), &here, &Resources::ZERO);
        self.tallies.remove(app);
        self.changes += 1;
    }
}

/// `apps` are indices, in ascending order. They are overwritten.
fn tell_of_apps(cx: &Context, apps: &mut [u32]) {
    let (partitions, links) = (cx.partitions(), || cx.shared().links_of(cx.others()));
    let partition_of = |&app: &u32| partitions.of_app(AppIndex(app));
    if partitions.len() > 1 {
        apps.sort_by_key(partition_of);
    }
    for apps in apps.chunk_by_mut(|a, b| partition_of(a) == partition_of(b)) {
        let partition = partition_of(&apps[0]);
        apps.iter_mut().for_each(|it| *it = partitions.app_slot(AppIndex(*it)).0);
        links().for_each(|link| link.changed_apps[partition].mark_all(apps));
    }
    links().for_each(|link| link.ring(signal::USAGE));
}
