//! Following what other threads change, and publishing what they read.

mod apps;
mod asks;
mod borrowers;
mod gangs;
mod labels;
mod nodes;
mod publish;
mod registry;

use super::Core;
use crate::model::{AppId, Error, Event, Partition, Partitions, QueueIndex, Resources, Time};
use crate::shared::{Totals, headroom, signal};

impl Core {
    #[inline]
    pub(crate) fn begin_pass(&mut self, now: Time) {
        self.cx.set_now(now);
        self.settle_releases();
        if self.cx.registry().has_passed_master_due(now) {
            self.cx.shared().review_passed_masters(now);
            // Whoever came first may not have rung yet.
            self.cx.raise(signal::REGISTRY);
        }
        if self.cx.registry().history.due <= now {
            self.cx.shared().sample_usage(now);
            self.cx.raise(signal::REGISTRY);
        }
        if self.cx.registry().next_expiry().is_some_and(|it| it <= now) {
            self.expire_apps();
        }
        self.cx.raise(self.cx.link().bell.answer());
        self.follow_transfers();
    }

    /// Every shard tries, and the one that finishes an app reports it.
    #[cold]
    fn expire_apps(&mut self) {
        for app in self.cx.registry().expired(self.cx.now()) {
            if self.cx.shared().finish(app, || self.outbox.push(Event::AppExpired(app))).is_ok() {
                Totals::count(&self.cx.link().totals.expired, 1);
            }
        }
        self.cx.raise(signal::REGISTRY);
    }

    /// When an app expires, or usage is to be sampled. That is needless while nothing runs.
    #[inline]
    pub(crate) fn registry_deadline(&self) -> Option<Time> {
        let registry = self.cx.registry();
        let samples = registry.history.due != Time::NEVER && self.containers.len() > 0;
        let sample =
            samples.then(|| registry.history.deadline(self.cx.shared().turnover())).flatten();
        [registry.passed_masters_deadline(), registry.next_expiry(), sample]
            .into_iter()
            .flatten()
            .min()
    }

    #[inline]
    pub(crate) fn has_signals(&self) -> bool {
        self.cx.signals() != 0
    }

    pub(crate) fn raise(&mut self, signal: u64) {
        self.cx.raise(signal);
    }

    /// Tells whether any of these signals was raised, and lowers them.
    #[inline]
    pub(crate) fn take_signal(&mut self, signal: u64) -> bool {
        self.cx.lower(signal)
    }

    /// After a node has come, gone or changed its size, on any shard.
    pub(crate) fn follow_cluster_size(&mut self) {
        self.cx
            .partitions()
            .all()
            .for_each(|it| self.order.set_cluster(it, &self.cx.shared().size_of(it)));
        self.forget_shares();
        // A shard whose change cancelled out this one's may have left the registry to it.
        if self.cx.registry().follows_cluster && self.cx.others() != 0 {
            self.resize_registry();
        }
    }

    pub(crate) fn follow_usage(&mut self) {
        self.read_usage_elsewhere();
        let (limits, inputs) = self.limits_mut();
        limits.review_masters(inputs);
    }

    /// For as long as another shard has yet to count its usage under new limits.
    #[inline]
    pub(crate) fn follow_transfers(&mut self) {
        if self.limits.is_ahead() {
            self.limits.review_transfers(&self.cx, &self.usage);
            self.limits.forget_refusals(&self.cx);
            self.gpu_quotas.follow_eased(&self.cx, None);
        }
    }

    /// After another shard has given back room under a limit that this one waits for.
    pub(crate) fn follow_limits(&mut self) {
        let (mut queues, widest) = (Vec::new(), Partitions::WIDEST);
        self.cx.link().eased_queues.drain(&mut queues);
        for queue in queues.into_iter().map(QueueIndex) {
            self.limits.follow_eased(&self.cx, widest.queue_among(self.cx.partitions(), queue));
            self.gpu_quotas.follow_eased(&self.cx, Some(widest.queue_slot(queue)));
        }
    }

    /// After a limit has refused another shard.
    pub(crate) fn end_leases(&mut self) {
        self.limits.end_leases(&self.cx);
    }

    pub(super) fn read_usage_elsewhere(&mut self) {
        self.usage.follow(&self.cx, &mut self.order, |app| self.limits.touch_users(&self.cx, app));
    }

    fn forget_shares(&mut self) {
        self.cx.forget_shares();
        self.limits.follow_shares(&self.cx);
    }

    /// How much more the app could get, by the shares and the limits of the last pass.
    pub(crate) fn headroom(&self, app: AppId, label: Option<&str>) -> Result<Resources, Error> {
        let (cx, registry) = (&self.cx, self.cx.registry());
        // The shard's own tables, which the last pass has touched, and not the registry's.
        let index = cx.partitions().app(app.slot(), Partition::DEFAULT);
        let app = cx.attempt_of(app).map(|_| cx.app(index)).ok_or(Error::UnknownApp(app))?;
        let partition = label.map_or(Ok(app.partition), |it| cx.config().partition_of(it))?;
        let home = cx.partitions().queue(app.home, partition);
        let bound = match cx.config().is_capacity() {
            true => &self.user_limit_of(home),
            false => cx.fair_share_of(home),
        };
        // The order's usage is at hand, but lags behind what other shards grant.
        let usage = |queue| match cx.others() {
            0 => self.order.usage_of_queue(queue).clone(),
            _ => cx.queue(queue).state.usage(partition),
        };
        let lineage = cx.lineage(home).map(|it| (cx.allotment(it), usage(it)));
        Ok(headroom::of_app(
            cx.shared(),
            registry,
            (app, cx.queue(home)),
            partition,
            bound,
            lineage,
        ))
    }
}
