//! The limit on a fair leaf's masters, which moves with its fair share and the free space.

use super::{Context, Inputs, LimitIndex, Limits, LocalAsk};
use crate::accounting::AppState;
use crate::collections::Table;
use crate::core::indices::Reindex;
use crate::model::{AppIndex, QueueIndex, ResourceType, Resources};
use crate::rules::am_share;
use crate::sync::Arc;

#[derive(Default)]
pub(super) struct Masters {
    /// The limits whose refusal more free space could lift. Some may have eased since.
    awaiting_free_space: Vec<LimitIndex>,
    has_refused: bool,
    /// This shard's part of each app's tally of masters.
    published: Table<AppIndex, (Arc<AppState>, Resources)>,
}

impl Masters {
    /// No limit may be awaited.
    pub(super) fn reindex(&mut self, change: Reindex) {
        self.awaiting_free_space.clear();
        self.published.reindex(|it| change.app(it));
    }
}

pub(super) fn limit_of(inputs: Inputs<'_>, leaf: QueueIndex) -> Resources {
    if inputs.cx.queue(leaf).settings.max_am_share.flatten().is_none() {
        return Resources::from_fn(inputs.cx.types(), |_| u64::MAX);
    }
    limit_for_share(inputs, leaf, inputs.cx.fair_share_of(leaf))
}

fn limit_for_share(
    Inputs { cx, nodes, .. }: Inputs<'_>,
    leaf: QueueIndex,
    share: &Resources,
) -> Resources {
    let (shared, partition) = (cx.shared(), cx.partitions().of_queue(leaf));
    let used = shared.used_by(cx.others(), partition).plus(nodes.pool(partition).used());
    let total = shared.size_of(partition);
    cx.queue(leaf).master_limit(partition, share, [&total, &total.less(&used)], cx.config())
}

impl Limits {
    #[inline]
    pub(super) fn awaits_free_space(&self) -> bool {
        !self.masters.awaiting_free_space.is_empty()
    }

    /// A figure under the limit that has room for the ask, if that is quicker to get than the limit.
    pub(super) fn ample_bound_on_masters(
        &self,
        inputs: Inputs<'_>,
        index: LimitIndex,
        ask: &LocalAsk,
    ) -> Option<Resources> {
        let limit = Some(&self.all[index]).filter(|it| !it.is_awaited)?;
        let share = inputs.cx.quick_bound_on_share(index.queue())?;
        Some(limit_for_share(inputs, index.queue(), &share))
            .filter(|bound| self.has_room(inputs.cx, limit, ask, bound))
    }

    /// For a limit that has just refused a master.
    pub(super) fn await_masters(&mut self, inputs: Inputs<'_>, index: LimitIndex) {
        let cx = inputs.cx;
        // Another shard may have taken the room under a quick bound, which is not the limit.
        self.all[index].max = limit_of(inputs, index.queue());
        self.masters.has_refused = true;
        let share = cx.fair_share_of(index.queue());
        let follows_free_space =
            !ResourceType::first(cx.types()).all(|it| am_share::has_share(share, it));
        if follows_free_space && !std::mem::replace(&mut self.all[index].awaits_free_space, true) {
            self.masters.awaiting_free_space.push(index);
        }
    }

    /// After space was freed, here or elsewhere.
    #[inline]
    pub(in crate::core) fn review_masters(&mut self, inputs: Inputs<'_>) {
        if !self.awaits_free_space() {
            return;
        }
        let mut awaiting = std::mem::take(&mut self.masters.awaiting_free_space);
        awaiting.retain(|&index| {
            let Some(limit) = self.all.get_mut(index).filter(|it| it.awaits_free_space) else {
                return false;
            };
            let still_waits =
                limit.is_awaited && limit_of(inputs, index.queue()).fits_in(&limit.max);
            if !still_waits {
                limit.awaits_free_space = false;
                self.stop_awaiting(inputs.cx, index);
            }
            still_waits
        });
        self.masters.awaiting_free_space = awaiting;
    }

    /// After a change of the cluster's size, of the configuration or of which queues are active.
    pub(in crate::core) fn follow_shares(&mut self, cx: &Context) {
        if std::mem::take(&mut self.masters.has_refused) {
            self.forget_refusals(cx);
        }
    }

    /// Publishes what the app's masters on this shard hold.
    pub(in crate::core) fn publish_masters(
        &mut self,
        cx: &Context,
        app: AppIndex,
        held: &Resources,
    ) {
        let published = &mut self.masters.published;
        if published.get(app).is_none() {
            published.insert(app, (cx.app(app).state.clone(), Resources::ZERO));
        }
        let (state, part) = &mut published[app];
        state.masters.contribute(part, held);
        if held.is_zero() {
            published.remove(app);
        }
    }

    /// What the app's masters hold on the other shards.
    pub(super) fn masters_elsewhere(&self, cx: &Context, app: AppIndex) -> Resources {
        let here = self.masters.published.get(app).map(|it| &it.1);
        cx.app(app).state.masters.read().less(here.unwrap_or(&Resources::ZERO))
    }

    pub(in crate::core) fn published_masters(
        &self,
    ) -> impl Iterator<Item = &(Arc<AppState>, Resources)> {
        self.masters.published.iter().map(|(_, part)| part)
    }
}
