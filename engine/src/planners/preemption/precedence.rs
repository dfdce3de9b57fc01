//! Room that comes free goes first to a leaf or an app that would otherwise kill for it.
//!
//! The order weighs a queue by one type, and only against its siblings, whereas a leaf preempts for
//! its minimum in any type and from anyone. Left to the order, each container that such a leaf
//! frees would go to another queue, and be killed again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::entitlement::Basis;
use super::fair;
use crate::core::{Action, AppShares, AskIndex, AskState, Class, Core};
use crate::model::{AppId, AppIndex, Partition, QueueIndex, ResourceType, Resources, TypeSet};

/// A type stops being short once no more than this part of it is in use.
const PLENTIFUL: f64 = 0.8;

/// A fair app that has preempted for its share of custom types, which are still short.
struct Claimant {
    app: AppIndex,
    id: AppId,
    types: TypeSet,
    /// What it preempts up to, as of the last round.
    due: Resources,
}

#[derive(Default)]
pub(super) struct Precedence {
    /// Each leaf, with the types in which it preempts for its minimum. Some may have gone since.
    leaves: Vec<(QueueIndex, TypeSet)>,
    /// The positions of those that may be owed room in this pass, the least served first.
    line: BinaryHeap<Reverse<(u64, usize)>>,
    claimants: Vec<Claimant>,
    /// How many of them are owed no more in this pass.
    served: usize,
    /// The ask that was last tried, and the core's count of changes then.
    tried: Option<(AskIndex, usize)>,
}

impl Precedence {
    /// At the start of a round.
    pub(super) fn review(&mut self, core: &Core) {
        let cx = core.cx();
        if cx.config().is_capacity() {
            return self.leaves.retain(|&(leaf, types)| {
                cx.has_leaf(leaf) && is_still_short(core, cx.partitions().of_queue(leaf), types)
            });
        }
        let mut shares = AppShares::default();
        self.claimants.retain(|it| {
            cx.attempt_of(it.id).is_some()
                && is_still_short(core, cx.partitions().of_app(it.app), it.types)
        });
        for Claimant { app, due, .. } in &mut self.claimants {
            *due = fair::due_to(core, *app, &shares.of(core, *app));
        }
        let preempts = |&leaf: &QueueIndex| {
            cx.queue(leaf).settings.preemption.starvation.min_share_timeout.is_some()
                && !cx.allotment(leaf).min.is_zero()
        };
        let with_types = |leaf| (leaf, TypeSet::first(core.types_ordered_in(leaf)));
        self.leaves = cx.leaves().filter(preempts).map(with_types).collect();
    }

    pub(super) fn note_preemption(&mut self, core: &Core, app: AppIndex, basis: Basis) {
        let id = core.cx().app(app).id;
        match basis {
            Basis::Guarantee(types) => self.note_leaf(core, core.cx().leaf_of(app), types),
            Basis::CustomShare(types)
                if self
                    .claimants
                    .iter()
                    .all(|it| (it.app, it.id, it.types) != (app, id, types)) =>
            {
                self.claimants.push(Claimant { app, id, types, due: Resources::ZERO });
            }
            _ => {}
        }
    }

    /// For a capacity leaf that preempts because `types` are short. The order puts it first anyway,
    /// unless it has its guarantee in another type.
    fn note_leaf(&mut self, core: &Core, leaf: QueueIndex, types: TypeSet) {
        let (usage, min) = (core.order().usage_of_queue(leaf), &core.cx().allotment(leaf).min);
        let is_under = |&kind: &_| types.contains(kind) && usage.get(kind) < min.get(kind);
        let types: TypeSet = min.amounts().map(|it| it.0).filter(is_under).collect();
        let is_over = |(kind, used)| !types.contains(kind) && used >= min.get(kind);
        let mut enforced =
            usage.amounts().filter(|it| it.0.index() < core.cx().config().enforced_types());
        if enforced.any(is_over) && !self.leaves.contains(&(leaf, types)) {
            self.leaves.push((leaf, types));
        }
    }

    /// Before a pass makes its grants. Tells whether anyone may be owed some of them.
    #[inline]
    pub(super) fn begin(&mut self, core: &Core) -> bool {
        self.line.clear();
        (self.tried, self.served) = (None, 0);
        for at in 0..self.leaves.len() {
            self.line_up(core, at);
        }
        !(self.line.is_empty() && self.claimants.is_empty())
    }

    fn line_up(&mut self, core: &Core, at: usize) {
        let (leaf, types) = pressing(core, self.leaves[at]);
        if owed_classes(core, leaf, types) != 0 {
            let (usage, min) = (core.order().usage_of_queue(leaf), &core.cx().allotment(leaf).min);
            let parts = min.amounts().filter(|it| types.contains(it.0));
            let served =
                parts.map(|(kind, min)| usage.get(kind) as f64 / min as f64).fold(1.0, f64::min);
            self.line.push(Reverse((served.to_bits(), at)));
        }
    }

    /// The order must be up to date.
    pub(super) fn next(&mut self, core: &Core) -> Option<Action> {
        self.next_for_leaf(core).or_else(|| self.next_for_app(core))
    }

    fn next_for_app(&mut self, core: &Core) -> Option<Action> {
        loop {
            let attempt = owed_ask(core, self.claimants.get(self.served)?)
                .map(|ask| (ask, core.usage().changes()));
            if let Some((ask, _)) = attempt.filter(|&it| self.tried.replace(it) != Some(it)) {
                return Some(Action::Serve(ask));
            }
            self.served += 1;
        }
    }

    fn next_for_leaf(&mut self, core: &Core) -> Option<Action> {
        loop {
            let Reverse((_, at)) = self.line.pop()?;
            let (leaf, types) = pressing(core, self.leaves[at]);
            let Some(own) = core.first_ask(leaf, owed_classes(core, leaf, types)) else { continue };
            // Among the leaves that are under their minimum, the order decides.
            let partition = core.cx().partitions().of_queue(leaf);
            let first =
                core.first_ask(partition.root(), core.nodes().pool(partition).open_classes());
            let ask = first
                .filter(|&it| {
                    is_owed(
                        core,
                        core.cx().leaf_of(core.requests()[it].app),
                        types,
                        &core.requests()[it].size,
                    )
                })
                .unwrap_or(own);
            let attempt = (ask, core.usage().changes());
            if self.tried.replace(attempt) != Some(attempt) {
                self.line_up(core, at);
                return Some(Action::Serve(ask));
            }
        }
    }
}

/// The app's first ask that some node may have room for, and that it would preempt for.
fn owed_ask(core: &Core, Claimant { app, id, types, due }: &Claimant) -> Option<AskIndex> {
    core.cx().attempt_of(*id)?;
    let (requests, lacked) = (core.requests(), due.less(core.order().usage_of_app(*app)));
    let open = core.nodes().pool(core.cx().partitions().of_app(*app)).open_classes();
    let is_due = |&ask: &AskIndex| {
        let local = &requests[ask];
        let mut judged = local.size.amounts().filter(|it| types.contains(it.0)).peekable();
        local.state == AskState::Ready
            && !local.is_borrowed()
            && local.class.is_in(open)
            && judged.peek().is_some()
            && judged.all(|(kind, amount)| amount <= lacked.get(kind))
    };
    let asks = requests.of_app(*app).iter().copied().filter(is_due);
    asks.min_by_key(|&ask| (requests[ask].priority, requests[ask].arrival))
}

fn is_still_short(core: &Core, partition: Partition, types: TypeSet) -> bool {
    let (used, total) =
        (core.order().usage_of_queue(partition.root()), core.cx().shared().size_of(partition));
    total.amounts().any(|(kind, total)| {
        types.contains(kind) && used.get(kind) as f64 > total as f64 * PLENTIFUL
    })
}

/// Those of the leaf's `types` for which it goes first just now. For a capacity leaf, memory or CPU
/// counts only while it is short, and shorter than a type of which the leaf has its guarantee.
/// Otherwise the leaf would take more of that one than it can keep.
fn pressing(core: &Core, (leaf, types): (QueueIndex, TypeSet)) -> (QueueIndex, TypeSet) {
    let cx = core.cx();
    if !cx.config().is_capacity() || !cx.has_leaf(leaf) {
        return (leaf, types);
    }
    let partition = cx.partitions().of_queue(leaf);
    let (used, total) =
        (core.order().usage_of_queue(partition.root()), cx.shared().size_of(partition));
    let (usage, min) = (core.order().usage_of_queue(leaf), &cx.allotment(leaf).min);
    let part = |kind| used.get(kind) as f64 / total.get(kind).max(1) as f64;
    let had = ResourceType::first(2).filter(|&it| usage.get(it) >= min.get(it));
    let least = had.map(part).fold(PLENTIFUL, f64::max);
    let all = total.amounts().map(|it| it.0).filter(|&it| types.contains(it));
    (leaf, all.filter(|&it| it.is_custom() || part(it) >= least).collect())
}

/// The size classes that the leaf waits for, that some node may have room for, and that it is owed.
fn owed_classes(core: &Core, leaf: QueueIndex, types: TypeSet) -> u64 {
    let pool = core.nodes().pool(core.cx().partitions().of_queue(leaf));
    let open = pool.open_classes() & core.order().waiting_in(leaf);
    let is_due = |&class: &Class| {
        core.cx().has_leaf(leaf) && is_owed(core, leaf, types, pool.classes().floor(class))
    };
    Class::each_of(open).filter(is_due).fold(0, |all, class| all | class.bit())
}

/// Whether a container of `size` uses one of `types` in which the leaf is under its minimum.
fn is_owed(core: &Core, leaf: QueueIndex, types: TypeSet, size: &Resources) -> bool {
    let (usage, min) = (core.order().usage_of_queue(leaf), &core.cx().allotment(leaf).min);
    size.amounts().any(|(kind, _)| types.contains(kind) && usage.get(kind) < min.get(kind))
}
