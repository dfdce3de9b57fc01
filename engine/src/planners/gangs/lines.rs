//! The order in which waiting gangs take their turns: repairs first, then by the order of their
//! leaves, and within a leaf by that of their apps.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BinaryHeap};

use super::want::Want;
use crate::core::{AskIndex, Core};
use crate::model::{AppIndex, AskId, QueueIndex};

/// The fields compare in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    /// An old gang goes first whatever its app holds, which may be a master for as long as it waits.
    is_young: bool,
    app_key: u128,
    /// By how much its priority is less urgent than the first of its app's gangs.
    lag: u32,
    rank: u64,
    arrivals: [u64; 2],
    app: AppIndex,
    pub(super) gang: AskId,
}

struct Line {
    is_of_repairs: bool,
    leaf: QueueIndex,
    turns: BinaryHeap<Reverse<Turn>>,
}

#[derive(Default)]
pub(super) struct Lines {
    /// The next is last, while they are in order. None is empty.
    lines: Vec<Line>,
    are_in_order: bool,
}

fn priority_of(want: &Want) -> i32 {
    want.gang.members[0].priority
}

impl Lines {
    pub(super) fn new<'a>(core: &Core, wants: impl Iterator<Item = &'a Want>) -> Self {
        let wants: Vec<_> = wants.collect();
        let mut most_urgent = BTreeMap::new();
        if wants.iter().any(|it| priority_of(it) != 0) {
            for want in &wants {
                let first = most_urgent.entry(want.app).or_insert(i32::MAX);
                *first = priority_of(want).min(*first);
            }
        }
        let mut by_leaf = BTreeMap::<_, Vec<_>>::new();
        for want in wants {
            let (app_key, arrival) = core.order().rank_of(want.app);
            let turn = Turn {
                is_young: !want.is_old(core.cx().now()),
                app_key,
                lag: most_urgent
                    .get(&want.app)
                    .map_or(0, |first| priority_of(want).abs_diff(*first)),
                rank: want.rank(core),
                arrivals: [arrival, want.gang.arrival],
                app: want.app,
                gang: want.gang.id(),
            };
            by_leaf
                .entry((want.is_repair, core.cx().leaf_of(want.app)))
                .or_default()
                .push(Reverse(turn));
        }
        let line = |((is_of_repairs, leaf), turns): (_, Vec<_>)| Line {
            is_of_repairs,
            leaf,
            turns: turns.into(),
        };
        Self { lines: by_leaf.into_iter().map(line).collect(), are_in_order: false }
    }

    /// After a grant, which moves its app and its queues back.
    pub(super) fn note_grant(&mut self) {
        self.are_in_order = false;
    }

    pub(super) fn first(&mut self, core: &Core) -> Option<AskId> {
        if !std::mem::replace(&mut self.are_in_order, true) {
            self.lines.sort_by(|a, b| {
                a.is_of_repairs
                    .cmp(&b.is_of_repairs)
                    .then_with(|| core.order().compare_leaves(b.leaf, a.leaf))
            });
        }
        let turns = &mut self.lines.last_mut()?.turns;
        loop {
            let mut first = turns.peek_mut()?;
            let app_key = core.order().rank_of(first.0.app).0;
            if app_key == std::mem::replace(&mut first.0.app_key, app_key) {
                return Some(first.0.gang);
            }
        }
    }

    pub(super) fn drop_first(&mut self) {
        self.lines.last_mut().map(|line| line.turns.pop());
        self.lines.pop_if(|line| line.turns.is_empty());
    }
}

/// Which of two apps of one partition would be served first.
pub(super) fn compare_apps(core: &Core, a: AppIndex, b: AppIndex) -> Ordering {
    match [a, b].map(|app| core.cx().leaf_of(app)) {
        [one, other] if one == other => core.order().rank_of(a).cmp(&core.order().rank_of(b)),
        [one, other] => core.order().compare_leaves(one, other),
    }
}

/// The first plain ask of the `classes`, if it is ahead of the gang.
pub(super) fn ask_ahead_of(core: &Core, want: &Want, classes: u64) -> Option<AskIndex> {
    core.first_ask(want.partition().root(), classes).filter(|&ask| {
        let ask = &core.requests()[ask];
        let in_app = (ask.priority, ask.arrival).cmp(&(priority_of(want), want.gang.arrival));
        !want.is_repair && compare_apps(core, ask.app, want.app).then(in_app).is_lt()
    })
}
