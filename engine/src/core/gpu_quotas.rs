//! The queues' quotas for GPU models, which a container counts against once its node is known.
//!
//! Under each, this shard's part of the shared count is what its containers hold. An ask under a quota that
//! is set aside for want of a node is woken when that quota eases, on any shard.

use std::collections::{BTreeMap, BTreeSet};

use super::context::Context;
use super::indices::AskIndex;
use crate::model::{AppIndex, NameKey, Partition, Partitions, QueueIndex, QueueSlot, Resources};
use crate::registry::GpuQuota;
use crate::shared::Holding;

struct Part {
    holding: Holding,
    /// While there are any, this shard is signed up with the quota. Some may have been woken since.
    waiting: BTreeSet<AskIndex>,
}

#[derive(Default)]
pub(crate) struct GpuQuotas {
    parts: BTreeMap<(QueueSlot, NameKey), Part>,
    /// Those from before a reload or a move, until the containers have been counted again.
    leaving: Vec<Holding>,
    /// The asks that have yet to be woken.
    eased: Vec<AskIndex>,
    /// How many models the pools had when the classes last followed them.
    pub(super) models_known: usize,
}

/// Each quota over the app, with its queue.
pub(crate) fn quotas_over(
    cx: &Context,
    app: AppIndex,
) -> impl Iterator<Item = (QueueIndex, &GpuQuota)> {
    let queues = cx.lineage(cx.home_of(app));
    queues.flat_map(|queue| cx.queue(queue).gpu_quotas.iter().map(move |it| (queue, it)))
}

fn for_model(
    cx: &Context,
    app: AppIndex,
    model: NameKey,
) -> impl Iterator<Item = (QueueSlot, &GpuQuota)> {
    quotas_over(cx, app).filter(move |it| it.1.model == model).map(|it| (cx.queue(it.0).slot, it.1))
}

fn amount_of(gpu: u64) -> Resources {
    Resources::new(gpu, 0)
}

impl GpuQuotas {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    fn part(&mut self, queue: QueueSlot, quota: &GpuQuota) -> &mut Part {
        self.parts.entry((queue, quota.model)).or_insert_with(|| {
            let queue = Partitions::WIDEST.queue(queue, Partition::DEFAULT);
            let holding = Holding { quota: quota.quota.clone(), queue, amount: Resources::ZERO };
            Part { holding, waiting: BTreeSet::new() }
        })
    }

    /// Claims `gpu` under each quota or under none, and tells which. With `uncounted` left free under each,
    /// or else whatever the room.
    pub(super) fn claim(
        &mut self,
        cx: &Context,
        (app, model): (AppIndex, NameKey),
        gpu: u64,
        uncounted: Option<u64>,
    ) -> bool {
        let refusal = for_model(cx, app, model).position(|(queue, quota)| {
            let most = uncounted.map_or(u64::MAX, |it| quota.most.saturating_sub(it));
            let Holding { quota, amount, .. } = &mut self.part(queue, quota).holding;
            quota.claim(&amount_of(gpu), &amount_of(most), amount).is_err()
        });
        for (queue, _) in for_model(cx, app, model).take(refusal.unwrap_or(0)) {
            self.give_back(cx, (queue, model), gpu);
        }
        refusal.is_none()
    }

    pub(super) fn release(&mut self, cx: &Context, (app, model): (AppIndex, NameKey), gpu: u64) {
        for_model(cx, app, model).for_each(|(queue, _)| self.give_back(cx, (queue, model), gpu));
    }

    /// Between `begin_recount` and the count itself there is no part.
    fn give_back(&mut self, cx: &Context, key: (QueueSlot, NameKey), gpu: u64) {
        let Some(part) = self.parts.get_mut(&key) else { return };
        let Holding { quota, queue, amount } = &mut part.holding;
        cx.shared().tell_of_room(quota.give_back(&amount_of(gpu), amount) & cx.others(), *queue);
        part.wake(cx, &mut self.eased);
    }

    /// For an ask that has just been set aside.
    pub(super) fn await_room(&mut self, cx: &Context, app: AppIndex, ask: AskIndex) {
        for (queue, quota) in quotas_over(cx, app) {
            let waiting = &mut self.part(cx.queue(queue).slot, quota).waiting;
            if waiting.insert(ask) && waiting.len() == 1 && cx.others() != 0 {
                quota.quota.wait(cx.id().bit());
                // It must look again, since it would not hear of room that came before.
                self.eased.push(ask);
            }
        }
    }

    /// After another shard has given back room in the queue, or for None in any.
    pub(super) fn follow_eased(&mut self, cx: &Context, queue: Option<QueueSlot>) {
        let (first, last) = (queue.unwrap_or(QueueSlot(0)), queue.unwrap_or(QueueSlot::NONE));
        let parts = self.parts.range_mut((first, NameKey(0))..=(last, NameKey(u64::MAX)));
        parts.for_each(|(_, part)| part.wake(cx, &mut self.eased));
    }

    #[inline]
    pub(super) fn next_eased(&mut self) -> Option<AskIndex> {
        self.eased.pop()
    }

    /// It must be empty.
    pub(super) fn remove_queue(&mut self, cx: &Context, queue: QueueSlot) {
        self.follow_eased(cx, Some(queue));
        while let Some((&key, _)) =
            self.parts.range((queue, NameKey(0))..(queue.next(), NameKey(0))).next()
        {
            self.parts.remove(&key);
        }
    }

    /// Each container must be claimed again before `end_recount`.
    pub(super) fn begin_recount(&mut self, cx: &Context) {
        self.follow_eased(cx, None);
        self.leaving.extend(std::mem::take(&mut self.parts).into_values().map(|it| it.holding));
    }

    pub(super) fn end_recount(&mut self, cx: &Context) {
        while let Some(holding) = self.leaving.last_mut() {
            cx.shared().give_back(holding);
            self.leaving.pop();
        }
    }

    /// All that this shard has added to the quotas.
    pub(super) fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.parts.values().map(|it| &it.holding).chain(&self.leaving)
    }
}

impl Part {
    fn wake(&mut self, cx: &Context, eased: &mut Vec<AskIndex>) {
        if !self.waiting.is_empty() {
            self.holding.quota.stop_waiting(cx.id().bit());
            eased.extend(std::mem::take(&mut self.waiting));
        }
    }
}
