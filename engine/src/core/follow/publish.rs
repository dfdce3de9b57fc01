//! What the other shards, the metrics and a retirement read of this shard.

use super::Core;
use crate::core::usage::Due;
use crate::model::Resources;
use crate::shared::{Ledger, signal};
use crate::sync::Relaxed;

impl Core {
    /// Tells whether the shard has stopped until its events are read.
    #[inline]
    pub(crate) fn end_pass(&mut self) -> bool {
        let is_backlogged = self.outbox.note_backlog(&self.cx);
        self.wake_eased();
        self.publish_totals();
        self.latencies.file_if_many();
        match self.usage.end_pass(self.containers.len(), self.cx.others() != 0) {
            Due::Nothing => {}
            Due::Usage => self.usage.publish(&self.cx, &self.order),
            Due::Report => self.report(),
        }
        is_backlogged
    }

    #[inline]
    fn publish_totals(&mut self) {
        let (totals, counts) = (&self.cx.link().totals, self.usage.counts());
        for partition in self.cx.partitions().all() {
            let pool = self.nodes.pool(partition);
            totals.used[partition].write(pool.used());
            totals.unreported[partition].write_in_order(pool.unreported());
        }
        totals.time.store(self.cx.now().as_nanos(), Relaxed);
        totals.nodes.store(self.nodes.len() as u64, Relaxed);
        totals.granted.store(counts.granted, Relaxed);
        totals.adopted.store(counts.adopted, Relaxed);
        totals.released.store(counts.released, Relaxed);
        totals.live.store(self.containers.len() as u64, Relaxed);
    }

    #[inline(never)]
    fn report(&mut self) {
        self.limits.end_leases(&self.cx);
        self.limits.publish_reservations(&self.cx);
        self.usage.report(&self.cx, &self.order);
        let shared = self.cx.shared();
        for partition in self.cx.partitions().all() {
            self.nodes.pool_mut(partition).report(|node| {
                shared.nodes.used(node.id).write(&node.used);
                if node.devices.is_some() {
                    shared.nodes.write_devices(node.id, node.spare_gpus());
                    if node.gpu_holds > 0 {
                        shared.nodes.withhold_devices(node.id);
                    }
                }
            });
            self.cx.link().totals.unreported[partition].write_in_order(&Resources::ZERO);
        }
        self.latencies.file();
        if self.cx.registry().has_inactive_apps() {
            shared.review_am_limits();
        }
    }

    /// After nodes have come, gone or changed their size here.
    pub(crate) fn publish_size(&mut self) {
        let (shared, sizes) = (self.cx.shared(), &self.cx.link().totals.size);
        self.cx.partitions().all().for_each(|it| sizes[it].write(self.nodes.pool(it).size()));
        // Not this shard's own registry, which may be from before a reload.
        let follows_cluster = shared.registry.peek(|registry| registry.follows_cluster);
        if follows_cluster {
            shared.resize_registry();
        }
        shared.ring(self.cx.others(), signal::CLUSTER_RESIZED);
        self.cx.raise(signal::CLUSTER_RESIZED | if follows_cluster { signal::REGISTRY } else { 0 });
    }

    /// All that it has added to shared state, for whoever retires the shard.
    pub(crate) fn ledger(&mut self) -> Ledger {
        let members = self.members_for_ledger();
        self.publish_totals();
        self.latencies.file();
        Ledger {
            masters: self.limits.published_masters().cloned().collect(),
            published: self.usage.published(self.cx.partitions()).collect(),
            reports: self.usage.reports().collect(),
            holdings: self
                .limits
                .holdings()
                .chain(self.holds.holdings())
                .chain(self.gpu_quotas.holdings())
                .cloned()
                .collect(),
            nodes: self.nodes.iter().map(|(_, node)| node.id).collect(),
            updates: self.growths.all().collect(),
            tags: self.terms.counted(),
            members,
            events: self.outbox.by_ref().collect(),
        }
    }
}
