//! Counting containers under the quotas for their nodes' GPU models.

use super::Need;
use crate::core::gpu_quotas::quotas_over;
use crate::core::{AskIndex, AskState, Core, NodeIndex, Obstacle};
use crate::model::{AppIndex, NameKey, Resources};

impl Core {
    /// How much more of the model's GPUs the app's queues allow.
    pub(crate) fn gpu_quota_left(&self, app: AppIndex, model: NameKey) -> u64 {
        let quotas = quotas_over(&self.cx, app).filter(|it| it.1.model == model);
        let left = quotas.map(|(_, it)| it.most.saturating_sub(it.used() + self.uncounted_gpus()));
        left.min().unwrap_or(u64::MAX)
    }

    pub(crate) fn has_gpu_quota(&self, app: AppIndex) -> bool {
        quotas_over(&self.cx, app).next().is_some()
    }

    /// The most that the shards hold which have yet to follow a reload or a move.
    fn uncounted_gpus(&self) -> u64 {
        let (shared, behind) = (self.cx.shared(), self.limits.behind());
        let held = |it| {
            self.cx
                .config()
                .gpu_in(&shared.unreported_by(behind, it).plus(&shared.used_by(behind, it)))
        };
        if behind == 0 { 0 } else { self.cx.partitions().all().map(held).sum() }
    }

    #[inline]
    pub(crate) fn is_within_gpu_quota(&self, ask: AskIndex, node: NodeIndex) -> bool {
        let local = &self.requests[ask];
        !local.has_gpu_quota
            || self.cx.config().gpu_in(&local.size)
                <= self.gpu_quota_left(local.app, self.nodes[node].gpu_model())
    }

    /// Tells whether the quotas still had room. One that `is_running` is counted regardless.
    pub(super) fn claim_gpu_quota(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        is_running: bool,
    ) -> bool {
        let local = &self.requests[ask];
        !local.has_gpu_quota || {
            let uncounted = (!is_running).then(|| self.uncounted_gpus());
            let gpu = self.cx.config().gpu_in(&local.size);
            self.gpu_quotas.claim(
                &self.cx,
                (local.app, self.nodes[node].gpu_model()),
                gpu,
                uncounted,
            )
        }
    }

    #[inline(always)]
    pub(super) fn release_gpu_quota(&mut self, ask: AskIndex, node: NodeIndex) {
        if self.requests[ask].has_gpu_quota {
            self.return_gpu_quota(ask, node);
        }
    }

    #[inline(never)]
    fn return_gpu_quota(&mut self, ask: AskIndex, node: NodeIndex) {
        let local = &self.requests[ask];
        let gpu = self.cx.config().gpu_in(&local.size);
        self.gpu_quotas.release(&self.cx, (local.app, self.nodes[node].gpu_model()), gpu);
    }

    /// After a reload or a move, and after the asks have been relinked.
    pub(in crate::core) fn recount_gpu_quotas(&mut self) {
        if self.cx.config().queues_and_templates().any(|it| !it.gpu_quotas.is_empty()) {
            let asks = self.cx.apps().flat_map(|app| self.requests.of_app(app).iter().copied());
            let asks = asks.filter(|&it| self.requests[it].has_gpu_quota);
            for container in asks.flat_map(|it| self.containers.of_ask(it)).collect::<Vec<_>>() {
                self.claim_gpu_quota(
                    self.containers.ask_of(container),
                    self.containers.node_of(container),
                    true,
                );
            }
        }
        self.gpu_quotas.end_recount(&self.cx);
    }

    /// Moves an open ask to the class of the models for which it has quota left, and tells whether that is another.
    /// Parked instead, all such asks would be woken by any room on another model, and all but one parked again.
    #[inline(never)]
    pub(super) fn follow_gpu_quotas(&mut self, ask: AskIndex) -> bool {
        let local = &self.requests[ask];
        let Some(open) = local.shared.clone().filter(|_| !local.has_terms && !local.is_update())
        else {
            return false;
        };
        let (app, partition, old) =
            (local.app, self.cx.partitions().of_app(local.app), local.class);
        let (gpu, known) =
            (self.cx.config().gpu_in(&local.size), self.nodes.pool(partition).models());
        let accepted =
            || known.iter().copied().enumerate().filter(|it| it.1.is_among(&open.gpu_models));
        let lacking = accepted().filter(|it| self.gpu_quota_left(app, it.1) < gpu);
        let closed = lacking.fold(0u16, |all, it| all | 1 << it.0);
        let left = || accepted().filter(|it| closed >> it.0 & 1 == 0).map(|it| it.1);
        // A class cannot stand for no model.
        let closed = if left().next().is_some() { closed } else { 0 };
        let is_new = closed != local.closed_models;
        if is_new {
            let models: Vec<_> =
                if closed == 0 { open.gpu_models.to_vec() } else { left().collect() };
            let pool = self.nodes.pool_mut(partition);
            let (class, is_redefined) = pool.join_class(&open, &models);
            pool.leave_class(old);
            self.requests.set_class(&mut self.order, ask, class, closed);
            if is_redefined {
                self.limits.forget_refusals(&self.cx);
            }
        }
        if closed != 0 {
            self.gpu_quotas.await_room(&self.cx, app, ask);
        }
        is_new
    }

    /// The classes that leave a model out name all the others, so they lack any that is new.
    #[inline]
    pub(super) fn follow_new_gpu_models(&mut self) {
        if !self.gpu_quotas.is_empty() {
            let known =
                self.cx.partitions().all().map(|it| self.nodes.pool(it).models_seen()).sum();
            if std::mem::replace(&mut self.gpu_quotas.models_known, known) != known {
                self.reopen_gpu_models();
            }
        }
    }

    #[cold]
    fn reopen_gpu_models(&mut self) {
        let asks = self.cx.apps().flat_map(|app| self.requests.of_app(app).iter().copied());
        let is_narrowed = |&it: &AskIndex| {
            self.requests[it].closed_models != 0 && self.requests[it].shared.is_some()
        };
        for ask in asks.filter(is_narrowed).collect::<Vec<_>>() {
            // No set of closed models is like this one, so it joins a class anew.
            self.requests.set_class(&mut self.order, ask, self.requests[ask].class, u16::MAX);
            self.follow_gpu_quotas(ask);
        }
    }

    #[inline]
    pub(super) fn wake_under_gpu_quotas(&mut self) {
        while let Some(ask) = self.gpu_quotas.next_eased() {
            if self.requests[ask].closed_models != 0 && self.requests[ask].shared.is_some() {
                self.follow_gpu_quotas(ask);
            }
            if matches!(
                self.requests[ask].state,
                AskState::Parked(Obstacle::Room | Obstacle::Locality(_))
            ) {
                self.requests.set_state(&mut self.order, ask, AskState::Ready);
            }
        }
    }

    /// As `needs`, under the quotas for the node's model. It counts the plans of this shard alone, since
    /// those of the others name no model.
    pub(super) fn needs_under_gpu_quotas(
        &self,
        ask: AskIndex,
        node: NodeIndex,
        more: &Resources,
        spared: Option<(AppIndex, &Resources)>,
    ) -> Vec<Need> {
        let (cx, local, model) = (&self.cx, &self.requests[ask], self.nodes[node].gpu_model());
        let Some(kind) = cx.config().gpu_type.filter(|_| local.has_gpu_quota) else {
            return Vec::new();
        };
        let nodes = self.holds.nodes().filter(|&it| self.nodes[it].gpu_model() == model);
        let holds: Vec<_> =
            nodes.flat_map(|it| self.holds.each_on(it)).filter(|it| !it.is_reservation()).collect();
        let quotas = quotas_over(cx, local.app).filter(|it| it.1.model == model);
        let need = |(within, quota): (_, &crate::registry::GpuQuota)| {
            let slot = cx.queue(within).slot;
            let counted = |(app, size): (AppIndex, &Resources)| {
                if cx.lineage(cx.home_of(app)).any(|it| cx.queue(it).slot == slot) {
                    size.get(kind)
                } else {
                    0
                }
            };
            let incoming =
                holds.iter().map(|it| (self.requests[it.ask].app, &it.size)).chain(spared);
            let warned = holds.iter().flat_map(|it| &it.victims).map(|it| (it.app, &it.size));
            let after = quota.used() + more.get(kind) + incoming.map(counted).sum::<u64>();
            let mut missing = Resources::ZERO;
            missing.set(
                kind,
                after.saturating_sub(quota.most.saturating_add(warned.map(counted).sum())),
            );
            Need { within, missing }
        };
        quotas.map(need).collect()
    }
}
