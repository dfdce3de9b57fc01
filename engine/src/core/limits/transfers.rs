//! Bringing containers that already run under other limits, after a reload, a move or a recovery.
//!
//! Each shard counts its own containers under the new limits when it next passes. Until all have,
//! one that is ahead takes the others to hold the most that they can: what they have reported, and
//! all that they have granted since.

use std::collections::BTreeMap;

use super::{Bound, Context, HardLimit, LimitIndex, Limits};
use crate::core::indices::Reindex;
use crate::core::usage::Usage;
use crate::model::{AppId, AppIndex, Partitions, QueueIndex, Resources};
use crate::registry::Kind;
use crate::shared::Holding;
use crate::sync::Acquire;

/// What has brought usage under a limit.
enum Transfer {
    NewMaximum(QueueIndex),
    /// `from` are the queues that every shard counts it in already.
    Move {
        app: AppIndex,
        id: AppId,
        from: Vec<QueueIndex>,
    },
}

#[derive(Default)]
pub(super) struct Transfers {
    /// How many of the registry's transfers this shard has counted.
    counted: u64,
    /// Whether another shard has yet to count its usage under the limits that this one applies.
    is_ahead: bool,
    /// A bit for each such shard.
    behind: u64,
    /// Those that another shard may have yet to count, each with the registry's number for it.
    open: Vec<(u64, Transfer)>,
    /// The most that each limit's quota lacks because of them.
    uncounted: BTreeMap<LimitIndex, Resources>,
    /// Usage that has left a limit. The quota keeps it until it is counted under its new ones, so
    /// that no queue is ever seen to hold less than it does.
    leaving: Vec<Holding>,
}

impl Transfers {
    pub(super) fn reindex(&mut self, change: Reindex) {
        for (_, transfer) in &mut self.open {
            match transfer {
                Transfer::NewMaximum(queue) => *queue = change.queue(*queue),
                Transfer::Move { app, from, .. } => {
                    *app = change.app(*app);
                    from.iter_mut().for_each(|it| *it = change.queue(*it));
                }
            }
        }
        self.uncounted.clear();
    }
}

impl Limits {
    /// A bit for each shard that has yet to count its usage under the limits that this one applies.
    pub(in crate::core) fn behind(&self) -> u64 {
        self.transfers.behind
    }

    #[inline]
    pub(in crate::core) fn is_ahead(&self) -> bool {
        self.transfers.is_ahead
    }

    #[inline]
    pub(super) fn uncounted_under(&self, index: LimitIndex) -> Option<&Resources> {
        self.is_ahead().then(|| self.transfers.uncounted.get(&index))?
    }

    #[inline]
    pub(super) fn used_under(&self, cx: &Context, limit: &HardLimit) -> Resources {
        let mut used = limit.counted(cx);
        if let Some(uncounted) = self.uncounted_under(limit.index()) {
            used.add(uncounted);
        }
        if let Some(withheld) = self.reserved.withheld.get(&limit.index()) {
            used.add(&withheld.size);
        }
        used
    }

    /// For an app that has made so many `moves` unseen, and is yet to leave the queue that this
    /// shard knows. After more than one, another shard may count it in a queue between them.
    pub(in crate::core) fn note_moves(&mut self, cx: &Context, app: AppIndex, moves: u64) {
        let mut from: Vec<_> = cx.lineage(cx.home_of(app)).collect();
        if moves > 1 {
            from.drain(..from.len() - 1);
        }
        let transfer = Transfer::Move { app, id: cx.app(app).id, from };
        self.transfers.open.push((cx.registry().transfers, transfer));
    }

    /// After a reload that this shard never saw, which may have lifted any maximum on another.
    pub(in crate::core) fn note_skipped_reload(&mut self, cx: &Context) {
        let open = &mut self.transfers.open;
        open.retain(|(_, transfer)| !matches!(transfer, Transfer::NewMaximum(_)));
        let maxima = self.all.iter().filter(|(_, limit)| limit.bound == Bound::Maximum);
        let queues = maxima.map(|(_, limit)| limit.queue);
        open.extend(queues.map(|queue| (cx.registry().transfers, Transfer::NewMaximum(queue))));
    }

    /// Finds out which shards are behind, and how much they may hold under each limit.
    #[cold]
    pub(in crate::core) fn review_transfers(&mut self, cx: &Context, usage: &Usage) {
        // Acquire pairs with `Core::follow_registry` and `Handle::retire`, and shows what that
        // shard has counted.
        let counted: Vec<_> =
            cx.shared().links.iter().map(|link| link.transfers.load(Acquire)).collect();
        let behind = |number| -> u64 {
            counted.iter().enumerate().map(|(at, &it)| u64::from(it < number) << at).sum()
        };
        self.transfers.counted = cx.registry().transfers;
        self.transfers.behind = behind(self.transfers.counted);
        self.transfers.is_ahead = self.transfers.behind != 0;
        self.transfers.open.retain(|(number, _)| behind(*number) != 0);
        let mut uncounted = BTreeMap::<_, Resources>::new();
        for (number, transfer) in &self.transfers.open {
            for (limit, amount) in self.most_held(cx, usage, transfer, behind(*number)) {
                uncounted.entry(limit).or_default().add(&amount);
            }
        }
        self.transfers.uncounted = uncounted;
    }

    /// The most that the transfer brings under each limit on the shards that are `behind`.
    fn most_held(
        &self,
        cx: &Context,
        usage: &Usage,
        transfer: &Transfer,
        behind: u64,
    ) -> Vec<(LimitIndex, Resources)> {
        let unreported = |partition| cx.shared().unreported_by(behind, partition);
        match *transfer {
            Transfer::NewMaximum(queue) if self.all.get(Bound::Maximum.of(queue)).is_some() => {
                let unreported = unreported(cx.partitions().of_queue(queue));
                let held = unreported.plus(&cx.state_of(queue).reported_by(behind));
                vec![(Bound::Maximum.of(queue), held)]
            }
            Transfer::Move { app, id, ref from } if cx.attempt_of(id).is_some() => {
                let (partition, home) = (cx.partitions().of_app(app), cx.home_of(app));
                let held = unreported(partition)
                    .plus(&cx.app(app).state.usage[partition].read())
                    .less(usage.published_by(app));
                let entered = cx.lineage(home).filter(|queue| !from.contains(queue));
                let masters = (Bound::Masters.of(home), self.masters_elsewhere(cx, app));
                entered.map(|it| (Bound::Maximum.of(it), held.clone())).chain([masters]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Counts what already runs under the limits from `first` up to `end`, room or not.
    pub(in crate::core) fn impose(&mut self, first: LimitIndex, end: LimitIndex, size: &Resources) {
        let mut index = first;
        while index != end {
            let limit = &mut self.all[index];
            limit.holding.quota.impose(size, &mut limit.holding.amount);
            index = limit.next;
        }
    }

    /// For an app that has moved into `home`, and holds `usage`, of which `masters` for its masters.
    pub(in crate::core) fn enter(
        &mut self,
        home: QueueIndex,
        usage: &Resources,
        masters: &Resources,
    ) {
        self.impose(self.first[home], LimitIndex::NONE, usage);
        self.impose(self.first_for(home, true), self.first[home], masters);
    }

    /// The reverse of `enter`. Call `finish_transfers` afterwards.
    pub(in crate::core) fn leave(
        &mut self,
        home: QueueIndex,
        usage: &Resources,
        masters: &Resources,
    ) {
        let mut index = self.first_for(home, !masters.is_zero());
        while let Some(limit) = self.all.get_mut(index) {
            let amount = if limit.bound == Bound::Masters { masters } else { usage };
            limit.holding.amount.subtract(amount);
            self.transfers
                .leaving
                .push(Holding { amount: amount.clone(), ..limit.holding.clone() });
            index = limit.next;
        }
    }

    pub(in crate::core) fn finish_transfers(&mut self, cx: &Context) {
        while let Some(holding) = self.transfers.leaving.last_mut() {
            cx.shared().give_back(holding);
            let limit =
                Bound::User.of(Partitions::WIDEST.queue_among(cx.partitions(), holding.queue));
            self.transfers.leaving.pop();
            if self.all.get(limit).is_some_and(|it| it.bound == Bound::User) {
                self.stop_awaiting(cx, limit);
            }
        }
    }

    /// All that this shard has added to the quotas.
    pub(in crate::core) fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.all.iter().map(|(_, limit)| &limit.holding).chain(&self.transfers.leaving)
    }

    /// Its parent must be set already. This shard holds `here` beneath it.
    pub(in crate::core) fn set_queue(&mut self, cx: &Context, queue: QueueIndex, here: &Resources) {
        let record = cx.queue(queue);
        let mut first = self.first.get(cx.parent_of(queue)).copied().unwrap_or_default();
        let ceiling = cx.registry().ceiling(record, cx.partitions().of_queue(queue));
        if ceiling.is_some() || record.kind == Kind::User {
            let bound = if ceiling.is_some() { Bound::Maximum } else { Bound::User };
            first = self.keep(cx, bound, queue, first, here);
            match ceiling {
                Some(ceiling) => self.all[first].max = ceiling,
                None => self.set_user(cx, queue),
            }
        } else {
            self.remove(cx, Bound::Maximum.of(queue));
        }
        *self.first.at(queue) = first;
        if record.kind == Kind::Leaf && !cx.config().is_capacity() {
            self.keep(cx, Bound::Masters, queue, first, &Resources::ZERO);
        }
    }

    pub(in crate::core) fn remove_queue(&mut self, cx: &Context, queue: QueueIndex) {
        self.remove(cx, Bound::Maximum.of(queue));
        self.remove(cx, Bound::Masters.of(queue));
        self.remove_user(cx, queue);
    }

    /// Makes the limit if it is new, and forgets what it has refused.
    fn keep(
        &mut self,
        cx: &Context,
        bound: Bound,
        queue: QueueIndex,
        next: LimitIndex,
        here: &Resources,
    ) -> LimitIndex {
        let (index, state) = (bound.of(queue), cx.state_of(queue));
        if self.all.get(index).is_none() {
            let quota = if bound == Bound::Masters { &state.masters } else { &state.quota }.clone();
            let limit = HardLimit {
                bound,
                queue,
                holding: Holding { quota, queue: cx.shared_index(queue), amount: Resources::ZERO },
                next: LimitIndex::NONE,
                max: Resources::ZERO,
                moves: bound == Bound::Masters,
                lease: Resources::ZERO,
                is_leased: false,
                refused: 0,
                is_awaited: false,
                awaits_free_space: false,
            };
            self.all.insert(index, limit);
            // A queue that gains a maximum may hold something already.
            self.impose(index, LimitIndex::NONE, here);
            let number = cx.registry().transfers;
            if bound == Bound::Maximum && self.transfers.counted < number {
                self.transfers.open.push((number, Transfer::NewMaximum(queue)));
            }
        }
        self.all[index].next = next;
        self.stop_awaiting(cx, index);
        index
    }

    fn remove(&mut self, cx: &Context, index: LimitIndex) {
        self.stop_awaiting(cx, index);
        self.transfers.leaving.extend(self.all.remove(index).map(|limit| limit.holding));
    }
}
