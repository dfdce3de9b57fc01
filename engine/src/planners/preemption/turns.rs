//! The capacity leaves that are owed something, the owners of a lent label, and their apps take turns, a container at a time, so that
//! a round's room is dealt out much as it would be had it come free by itself.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::entitlement::{active_apps, with_incoming};
use crate::accounting::Flow;
use crate::config::{AppOrder, Policy};
use crate::core::Core;
use crate::model::{AppIndex, QueueIndex, Resources};
use crate::rules::fair_share::weight_by_size;

/// The least key first, and then the earliest. Keys are the bits of ratios, which are not negative.
struct Line<T> {
    members: Vec<T>,
    heap: BinaryHeap<Reverse<(u64, usize)>>,
    /// The position of the one whose turn it is.
    current: Option<usize>,
}

impl<T> Line<T> {
    fn new(members: Vec<T>, key: impl Fn(&T) -> u64) -> Self {
        let heap = members.iter().enumerate().map(|(at, it)| Reverse((key(it), at))).collect();
        Self { members, heap, current: None }
    }

    /// Whoever had the turn and was not put back leaves the line.
    fn advance(&mut self) -> Option<&mut T> {
        self.current = self.heap.pop().map(|Reverse((_, at))| at);
        Some(&mut self.members[self.current?])
    }

    fn put_back(&mut self, key: impl FnOnce(&mut T) -> u64) {
        self.heap.extend(self.current.take().map(|at| Reverse((key(&mut self.members[at]), at))));
    }
}

pub(super) struct Turns(Line<(QueueIndex, Line<AppIndex>)>);

impl Default for Turns {
    fn default() -> Self {
        Self(Line::new(Vec::new(), |_| 0))
    }
}

impl Turns {
    pub(super) fn new(core: &Core, leaves: Vec<QueueIndex>) -> Self {
        let with_apps =
            |leaf| (leaf, Line::new(active_apps(core, leaf), |&app| key_of_app(core, app)));
        Self(Line::new(leaves.into_iter().map(with_apps).collect(), |it| key_of_leaf(core, it.0)))
    }

    /// A leaf keeps the turn until one of its apps is served.
    pub(super) fn next(&mut self) -> Option<AppIndex> {
        loop {
            if let Some(&mut app) = self.0.current.and_then(|at| self.0.members[at].1.advance()) {
                return Some(app);
            }
            self.0.advance()?;
        }
    }

    /// Gives the app whose turn it is, and its leaf, another.
    pub(super) fn note_served(&mut self, core: &Core) {
        self.0.put_back(|(leaf, apps)| {
            apps.put_back(|&mut app| key_of_app(core, app));
            key_of_leaf(core, *leaf)
        });
    }
}

fn key_of_leaf(core: &Core, leaf: QueueIndex) -> u64 {
    let share = |amounts: &Resources| core.cx().measure(leaf).dominant_share(amounts);
    let (cx, held) = (core.cx(), with_incoming(core, leaf));
    let (part, due) = match cx.config().is_capacity() {
        true => (share(&held), share(&cx.allotment(leaf).min)),
        false => (
            held.memory_mb() as f64,
            cx.registry().weight_of(cx.queue(leaf), cx.partitions().of_queue(leaf)),
        ),
    };
    (part / due.max(f64::MIN_POSITIVE)).to_bits()
}

fn key_of_app(core: &Core, app: AppIndex) -> u64 {
    let (cx, usage) = (core.cx(), core.order().usage_of_app(app));
    let held = usage.plus(&cx.app(app).state.in_flight.amount(Flow::Incoming)).memory_mb();
    let (leaf, settings) = (cx.leaf_of(app), &cx.queue(cx.leaf_of(app)).settings);
    let is_shared_out = !cx.config().is_capacity()
        && settings.fair.policy() != Policy::Fifo
        && !core.order().has_priorities(leaf);
    let weight = match settings.capacity.app_order {
        _ if is_shared_out => 1.0,
        AppOrder::Fifo => return 0,
        AppOrder::Fair => 1.0,
        AppOrder::FairBySize => weight_by_size(core.demand_of(app).memory_mb()),
    };
    (held as f64 / weight.max(1.0)).to_bits()
}
