//! Room on a node that is kept for one container of one ask, and the victims that will free it.
//!
//! Every hold and every victim is added to counts that all shards share, and stays in `counted`
//! until it has been taken out again. So the ledger of a shard that dies at any step is right.

use std::collections::BTreeMap;

use super::context::Context;
use super::indices::{AskIndex, HoldIndex, NodeIndex};
use crate::accounting::{Flow, HoldCounts, Quota};
use crate::collections::{Dense, Slab};
use crate::model::{AppIndex, Container, ContainerId, QueueIndex, Resources, Time};
use crate::shared::{Ask, Holding, Shared};
use crate::sync::Arc;

indices! {
    /// What this shard has added to one shared count.
    CountIndex;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It waits for containers to end by themselves.
    Reservation,
    Preemption {
        kill_at: Time,
        /// Whether its ask's leaf has its guarantee already.
        is_balancing: bool,
    },
}

/// A container that is to be preempted.
pub(crate) struct Victim {
    pub(crate) container: Container,
    pub(crate) app: AppIndex,
    pub(crate) size: Resources,
    counts: Vec<CountIndex>,
}

pub(crate) struct Hold {
    pub(crate) ask: AskIndex,
    pub(crate) node: NodeIndex,
    pub(crate) size: Resources,
    pub(crate) purpose: Purpose,
    pub(crate) victims: Vec<Victim>,
    /// What the ask's app and its leaf held when it was made.
    pub(super) usage_then: [Resources; 2],
    counts: Vec<CountIndex>,
}

impl Hold {
    /// None for a reservation.
    pub(crate) fn kill_at(&self) -> Option<Time> {
        match self.purpose {
            Purpose::Reservation => None,
            Purpose::Preemption { kill_at, .. } => Some(kill_at),
        }
    }

    pub(crate) fn is_reservation(&self) -> bool {
        self.purpose == Purpose::Reservation
    }
}

#[derive(Default)]
pub(crate) struct Holds {
    all: Slab<HoldIndex, Hold>,
    /// Oldest first, as is `by_ask`.
    by_node: BTreeMap<NodeIndex, Vec<HoldIndex>>,
    by_ask: Dense<AskIndex, Vec<HoldIndex>>,
    counted: Slab<CountIndex, Holding>,
    /// The counts of holds and victims that are gone, until `return_counts`.
    ended: Vec<CountIndex>,
}

impl Holds {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn get(&self, hold: HoldIndex) -> Option<&Hold> {
        self.all.get(hold)
    }

    pub(crate) fn on(&self, node: NodeIndex) -> &[HoldIndex] {
        self.by_node.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn each_on(&self, node: NodeIndex) -> impl Iterator<Item = &Hold> {
        self.on(node).iter().map(|&hold| &self.all[hold])
    }

    #[inline]
    pub(super) fn newest_of(&self, ask: AskIndex) -> Option<HoldIndex> {
        self.by_ask.get(ask)?.last().copied()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeIndex> {
        self.by_node.keys().copied()
    }

    /// Node by node, and on each the oldest first.
    pub(crate) fn select(&self, wanted: impl Fn(&Hold) -> bool) -> Vec<HoldIndex> {
        self.by_node.values().flatten().copied().filter(|&hold| wanted(&self.all[hold])).collect()
    }

    pub(crate) fn victims_on(&self, node: NodeIndex) -> impl Iterator<Item = &Victim> {
        self.each_on(node).flat_map(|hold| &hold.victims)
    }

    /// The room that the node's holds keep, of those that are `wanted`.
    pub(super) fn room_on(&self, node: NodeIndex, wanted: impl Fn(&Hold) -> bool) -> Resources {
        self.each_on(node)
            .filter(|hold| wanted(hold))
            .fold(Resources::ZERO, |sum, it| sum.plus(&it.size))
    }

    pub(super) fn holdings(&self) -> impl Iterator<Item = &Holding> {
        self.counted.iter().map(|(_, holding)| holding)
    }

    /// `open` is the ask as all shards see it.
    pub(super) fn insert(
        &mut self,
        cx: &Context,
        (ask, open): (AskIndex, &Ask),
        node: NodeIndex,
        purpose: Purpose,
        usage_then: [Resources; 2],
    ) -> HoldIndex {
        let app = cx.partitions().app(open.app.slot(), open.partition);
        let flow = if purpose == Purpose::Reservation { Flow::Reserved } else { Flow::Incoming };
        let mut counts = self.count_flow(cx, app, flow, &open.size);
        for holds in [&open.holds, &cx.app(app).state.holds] {
            counts.push(self.count(holds.quota(flow), &HoldCounts::ONE));
        }
        let (size, victims) = (open.size.clone(), Vec::new());
        let hold = self.all.insert(Hold { ask, node, size, purpose, victims, usage_then, counts });
        self.by_node.entry(node).or_default().push(hold);
        self.by_ask.at(ask).push(hold);
        hold
    }

    /// Its victims must have been taken.
    pub(super) fn remove(&mut self, index: HoldIndex) -> Hold {
        let mut hold = self.all.remove(index);
        self.ended.append(&mut hold.counts);
        self.by_ask[hold.ask].retain(|&other| other != index);
        let on_node = self.by_node.entry(hold.node).or_default();
        on_node.retain(|&other| other != index);
        if on_node.is_empty() {
            self.by_node.remove(&hold.node);
        }
        hold
    }

    pub(super) fn add_victim(
        &mut self,
        cx: &Context,
        hold: HoldIndex,
        container: Container,
        app: AppIndex,
        size: &Resources,
    ) {
        let mut counts = self.count_flow(cx, app, Flow::Warned, size);
        if let Purpose::Preemption { is_balancing: true, .. } = self.all[hold].purpose {
            counts.extend(self.count_flow(cx, app, Flow::Balancing, size));
        }
        self.all[hold].victims.push(Victim { container, app, size: size.clone(), counts });
    }

    /// Takes out those of the hold's victims that are `wanted`.
    pub(super) fn take_victims(
        &mut self,
        hold: HoldIndex,
        wanted: impl Fn(ContainerId) -> bool,
    ) -> Vec<Container> {
        let victims = self.all[hold].victims.extract_if(.., |it| wanted(it.container.id));
        let end = |victim: Victim| {
            self.ended.extend(victim.counts);
            victim.container
        };
        victims.map(end).collect()
    }

    /// Moves the victims to another preemption, which then kills no sooner than they were told.
    pub(super) fn hand_over_victims(&mut self, from: HoldIndex, to: HoldIndex) {
        let (victims, due) =
            (std::mem::take(&mut self.all[from].victims), self.all[from].kill_at());
        let heir = &mut self.all[to];
        heir.victims.extend(victims);
        if let (Purpose::Preemption { kill_at, .. }, Some(due)) = (&mut heir.purpose, due) {
            *kill_at = due.max(*kill_at);
        }
    }

    pub(super) fn return_counts(&mut self, shared: &Shared) {
        while let Some(count) = self.ended.pop() {
            shared.give_back(&mut self.counted[count]);
            self.counted.remove(count);
        }
    }

    /// Adds `size` to one flow of the app and of each queue above it.
    fn count_flow(
        &mut self,
        cx: &Context,
        app: AppIndex,
        flow: Flow,
        size: &Resources,
    ) -> Vec<CountIndex> {
        let queues = cx.lineage(cx.home_of(app)).map(|it| &cx.state_of(it).in_flight);
        let all = queues.chain([&cx.app(app).state.in_flight]);
        all.map(|it| self.count(it.quota(flow), size)).collect()
    }

    fn count(&mut self, quota: Arc<Quota>, amount: &Resources) -> CountIndex {
        let count = self.counted.insert(Holding {
            quota,
            queue: QueueIndex::NONE,
            amount: Resources::ZERO,
        });
        let holding = &mut self.counted[count];
        holding.quota.take(amount, &mut holding.amount);
        count
    }
}

impl std::ops::Index<HoldIndex> for Holds {
    type Output = Hold;

    fn index(&self, hold: HoldIndex) -> &Hold {
        &self.all[hold]
    }
}
