//! Who is under their guarantee, and who has something to spare, among capacity queues.

use std::collections::HashMap;

use super::entitlement::{Basis, with_incoming};
use crate::accounting::Flow;
use crate::config::{Preemption, QueueOrder};
use crate::core::Core;
use crate::model::{AppIndex, QueueIndex, ResourceType, Resources, TypeSet};
use crate::registry::Kind;
use crate::rules::ideal_share::{Contender, split};

/// What each queue is due in one round.
#[derive(Default)]
pub(super) struct Targets {
    goes_beyond_guarantee: bool,
    leaves: Vec<QueueIndex>,
    ideals: HashMap<QueueIndex, Resources>,
    floors: HashMap<QueueIndex, Resources>,
    /// The dominant share of its partition that a leaf may have under warning at once.
    budgets: HashMap<QueueIndex, f64>,
    /// The apps of each leaf that has a budget, in the order in which it serves them.
    lines: HashMap<QueueIndex, Vec<AppIndex>>,
}

/// What a queue's leaves add up to.
#[derive(Clone, Default)]
struct Totals {
    demand: Resources,
    untouchable: Resources,
}

impl Targets {
    /// Fair queues have none.
    pub(super) fn new(core: &Core) -> Self {
        let (cx, mut targets) = (core.cx(), Self::default());
        let Some(settings) = cx.config().preemption.as_ref().filter(|_| cx.config().is_capacity())
        else {
            return targets;
        };
        targets.goes_beyond_guarantee = settings.capacity.goes_beyond_guarantee;
        for partition in cx.partitions().all() {
            let mut queues = top_down(core, partition.root());
            targets.work_out_ideals(core, &queues);
            queues.retain(|&queue| cx.queue(queue).kind == Kind::Leaf);
            targets.work_out_budgets(core, settings, &queues);
            for &leaf in &queues {
                targets.floors.insert(leaf, targets.floor_of(core, leaf));
                if targets.budgets.contains_key(&leaf) {
                    targets.lines.insert(leaf, core.order().apps_in_order(leaf, |_| true));
                }
            }
            targets.leaves.extend(queues);
        }
        targets
    }

    pub(super) fn short_leaves(&self, core: &Core, basis: Basis) -> Vec<QueueIndex> {
        let is_short = |&leaf: &QueueIndex| {
            let (queue, target) = match basis {
                Basis::ParentShare => {
                    (core.cx().parent_of(leaf), self.parent_target_of(core, leaf))
                }
                _ => (leaf, self.target_of(core, leaf, basis)),
            };
            !target.fits_in(core.order().usage_of_queue(queue))
        };
        self.leaves.iter().copied().filter(is_short).collect()
    }

    fn work_out_ideals(&mut self, core: &Core, top_down: &[QueueIndex]) {
        let (cx, order, root) = (core.cx(), core.order(), top_down[0]);
        let mut totals: HashMap<QueueIndex, Totals> = HashMap::new();
        for &queue in top_down.iter().rev() {
            let is_leaf = cx.queue(queue).kind == Kind::Leaf;
            let mut own = if is_leaf {
                totals_of_leaf(core, queue)
            } else {
                totals.remove(&queue).unwrap_or_default()
            };
            own.demand.combine(&cx.allotment(queue).max, u64::min);
            let above = totals.entry(cx.parent_of(queue)).or_default();
            *above = Totals {
                demand: above.demand.plus(&own.demand),
                untouchable: above.untouchable.plus(&own.untouchable),
            };
            // What a leaf may not preempt for must not lower its siblings' ideal shares.
            if is_leaf && !self.goes_beyond_guarantee {
                let mut most = order.usage_of_queue(queue).clone();
                most.combine(&cx.allotment(queue).min, u64::max);
                own.demand.combine(&most, u64::min);
            }
            totals.insert(queue, own);
        }

        let one_core = cx.measure(root).min.get(ResourceType::CPU).max(1);
        self.ideals.insert(root, cx.allotment(root).max.clone());
        for &parent in top_down.iter().filter(|&&it| cx.queue(it).kind == Kind::Parent) {
            let settings = |queue| &cx.queue(queue).settings.capacity;
            let by_priority = settings(parent).queue_order == Some(QueueOrder::PriorityUtilization);
            let contender = |child| Contender {
                priority: if by_priority { settings(child).priority } else { 0 },
                factor: cx
                    .registry()
                    .history
                    .factor_of_queue(cx.partitions().of_queue(child), cx.queue(child)),
                guarantee: &cx.allotment(child).min,
                max: &cx.allotment(child).max,
                usage: order.usage_of_queue(child),
                demand: &totals[&child].demand,
                untouchable: &totals[&child].untouchable,
            };
            let children: Vec<_> = order.queues_in(parent).map(contender).collect();
            let shares =
                split(&self.ideals[&parent], &children, cx.config().enforced_types(), one_core);
            self.ideals.extend(order.queues_in(parent).zip(shares));
        }
    }

    fn work_out_budgets(&mut self, core: &Core, settings: &Preemption, leaves: &[QueueIndex]) {
        let (cx, settings) = (core.cx(), &settings.capacity);
        let surplus = |&leaf: &QueueIndex| {
            let (measure, usage) = (cx.measure(leaf), core.order().usage_of_queue(leaf));
            let tolerated =
                measure.times(&cx.allotment(leaf).min, 1.0 + settings.ignored_over_capacity);
            let share = measure.dominant_share(&usage.less(&self.ideals[&leaf]));
            (share > 0.0 && !measure.fits(usage, &tolerated)).then_some((leaf, share))
        };
        let surpluses: Vec<_> = leaves.iter().filter_map(surplus).collect();
        let in_all: f64 = surpluses.iter().map(|(_, share)| share).sum();
        let scale = (settings.most_per_round / in_all).min(1.0) * settings.natural_termination;
        self.budgets.extend(surpluses.into_iter().map(|(leaf, share)| (leaf, share * scale)));
    }

    /// Whether this round may take anything more from the leaf.
    pub(super) fn has_budget(&self, core: &Core, leaf: QueueIndex, basis: Basis) -> bool {
        self.budgets.get(&leaf).is_some_and(|budget| {
            let mut warned = core.cx().in_flight(leaf, Flow::Warned);
            // Those are warned for minutes, which a leaf under its guarantee must not wait out.
            if basis != Basis::Balance {
                warned.reduce(&core.cx().in_flight(leaf, Flow::Balancing));
            }
            // The margin keeps a rounding error in the budget from costing a container.
            core.cx().measure(leaf).dominant_share(&warned) < budget * (1.0 - 1e-9)
        })
    }

    /// Drops from each losing leaf's line the apps that have no worker left to lose, and tells
    /// whether another app is now last in one.
    pub(super) fn shorten_lines(&mut self, core: &Core) -> bool {
        let has_no_worker = |app: &mut AppIndex| {
            let record = core.cx().app(*app);
            let kept =
                core.order().usage_of_app(*app).less(&record.state.in_flight.amount(Flow::Warned));
            kept.fits_in(record.master.as_ref().unwrap_or(&Resources::ZERO))
        };
        let dropped = self
            .lines
            .values_mut()
            .map(|line| std::iter::from_fn(|| line.pop_if(has_no_worker)).count());
        dropped.sum::<usize>() > 0
    }

    /// Whether its leaf would serve it last, of the apps that have a worker to lose.
    pub(super) fn is_last_in_line(&self, core: &Core, app: AppIndex) -> bool {
        self.lines.get(&core.cx().leaf_of(app)).and_then(|it| it.last()) == Some(&app)
    }

    /// Those apps, of the leaves that may lose more.
    pub(super) fn last_in_lines(
        &self,
        core: &Core,
        basis: Basis,
    ) -> impl Iterator<Item = AppIndex> {
        let lines = self.lines.iter().filter(move |(leaf, _)| self.has_budget(core, **leaf, basis));
        lines.filter_map(|(_, line)| line.last().copied())
    }

    /// What a leaf preempts up to.
    fn target_of(&self, core: &Core, leaf: QueueIndex, basis: Basis) -> Resources {
        let mut target = self.ideals.get(&leaf).cloned().unwrap_or_default();
        if matches!(basis, Basis::Guarantee(_)) {
            target.combine(&core.cx().allotment(leaf).min, u64::min);
        }
        if basis == Basis::Balance && !self.goes_beyond_guarantee {
            Resources::ZERO
        } else {
            target
        }
    }

    /// What a leaf preempts up to on its parent's behalf. The root has nobody to take from.
    fn parent_target_of(&self, core: &Core, leaf: QueueIndex) -> Resources {
        let applies = !self.goes_beyond_guarantee && core.cx().lineage(leaf).nth(2).is_some();
        self.ideals.get(&core.cx().parent_of(leaf)).filter(|_| applies).cloned().unwrap_or_default()
    }

    /// A leaf is owed a container while it is under its target, so its last may pass that.
    pub(super) fn is_owed_target(
        &self,
        core: &Core,
        (leaf, basis): (QueueIndex, Basis),
        size: &Resources,
        more: &Resources,
    ) -> bool {
        let owed = self.types_owed(core, (leaf, basis), size, more);
        let mut judged =
            types_in(core, size).filter(|&kind| basis.types().contains(kind)).peekable();
        judged.peek().is_some() && judged.all(|kind| owed.contains(kind))
    }

    /// The types of `size` in which the leaf is under its target. Where its guarantee covers the
    /// container, being under it in the custom types is enough for all.
    pub(super) fn types_owed(
        &self,
        core: &Core,
        (leaf, basis): (QueueIndex, Basis),
        size: &Resources,
        more: &Resources,
    ) -> TypeSet {
        let (before, target) =
            (with_incoming(core, leaf).plus(more).less(size), self.target_of(core, leaf, basis));
        let is_under = |kind: ResourceType| before.get(kind) < target.get(kind);
        let is_covered = matches!(basis, Basis::Guarantee(_))
            && is_covered(core, leaf, size, &before)
            && types_in(core, size).filter(|kind| kind.is_custom()).all(is_under);
        // As in YARN, containers of this very shape use a guarantee up in their dominant type.
        let alike = types_in(core, size).map(|kind| before.get(kind) / size.get(kind)).min();
        let fills = |kind| alike.unwrap_or(0) * size.get(kind) >= target.get(kind);
        let is_used_up = size.is_built_in() && types_in(core, size).any(fills);
        types_in(core, size).filter(|&kind| !is_used_up && (is_covered || is_under(kind))).collect()
    }

    /// A parent is owed only what fits in its ideal share: what passed that could be taken back.
    pub(super) fn is_owed_parent_share(
        &self,
        core: &Core,
        leaf: QueueIndex,
        size: &Resources,
        more: &Resources,
    ) -> bool {
        let after = with_incoming(core, core.cx().parent_of(leaf)).plus(more);
        let target = self.parent_target_of(core, leaf);
        types_in(core, size).all(|kind| after.get(kind) <= target.get(kind))
    }

    /// The least that a leaf keeps. Where only guarantees are preempted for, that is under its
    /// ideal share by just less than its smallest ask, but not under its guarantee: several leaves
    /// could otherwise each keep a fraction of what is owed. It is the same for every victim, so
    /// that no hold voids another.
    fn floor_of(&self, core: &Core, leaf: QueueIndex) -> Resources {
        let (ideal, guarantee) = (&self.ideals[&leaf], &core.cx().allotment(leaf).min);
        if self.goes_beyond_guarantee || ideal.fits_in(guarantee) {
            return ideal.clone();
        }
        let apps = core.order().apps_beneath(leaf);
        let asks: Vec<_> = apps.into_iter().flat_map(|app| core.requests().of_app(app)).collect();
        Resources::from_fn(ideal.width(), |kind| {
            let smallest = asks.iter().map(|&&ask| core.requests()[ask].size.get(kind)).min();
            let slack = smallest.unwrap_or(0).saturating_sub(1);
            ideal.get(kind).saturating_sub(slack).max(guarantee.get(kind)).min(ideal.get(kind))
        })
    }

    /// Whether the queue, left with `kept`, still has its floor in some judged type that it loses. A
    /// parent's is its ideal share.
    pub(super) fn keeps_floor(
        &self,
        core: &Core,
        (queue, basis): (QueueIndex, Basis),
        size: &Resources,
        kept: &Resources,
    ) -> bool {
        let floor = self.floors.get(&queue).or_else(|| self.ideals.get(&queue));
        floor.is_some_and(|floor| {
            types_in(core, size)
                .any(|kind| basis.types().contains(kind) && kept.get(kind) >= floor.get(kind))
        }) && !(self.floors.contains_key(&queue) && is_covered(core, queue, size, kept))
    }
}

/// Whether a container has a custom type, and the leaf's guarantee would hold it if all that the
/// `others` have of that type were in containers like it. A guarantee is spent on those first, so
/// that memory which the leaf holds on other nodes does not cost it its GPUs.
fn is_covered(core: &Core, leaf: QueueIndex, size: &Resources, others: &Resources) -> bool {
    let custom = types_in(core, size).filter(|kind| kind.is_custom());
    let count = custom.map(|kind| 1 + others.get(kind).div_ceil(size.get(kind))).max();
    let min = &core.cx().allotment(leaf).min;
    count.is_some_and(|count| {
        types_in(core, size).all(|kind| size.get(kind).saturating_mul(count) <= min.get(kind))
    })
}

fn types_in<'a>(core: &Core, size: &'a Resources) -> impl Iterator<Item = ResourceType> + use<'a> {
    ResourceType::first(core.cx().config().enforced_types()).filter(|&kind| size.get(kind) > 0)
}

/// A partition's parents and leaves, each parent before its children.
fn top_down(core: &Core, root: QueueIndex) -> Vec<QueueIndex> {
    let (mut queues, mut next) = (vec![root], 0);
    while let Some(&queue) = queues.get(next) {
        if core.cx().queue(queue).kind == Kind::Parent {
            queues.extend(core.order().queues_in(queue));
        }
        next += 1;
    }
    queues
}

fn totals_of_leaf(core: &Core, leaf: QueueIndex) -> Totals {
    let (requests, usage) = (core.requests(), core.order().usage_of_queue(leaf));
    let users = core
        .order()
        .users_of(leaf)
        .iter()
        .filter(|&&it| requests.has_active_apps(it) && !core.limits().is_blocked(it));
    let apps = users.flat_map(|&it| core.order().apps_in(it)).filter(|&it| requests.is_active(it));
    let demand = apps.fold(usage.clone(), |demand, app| demand.plus(&requests.pending_of(app)));
    let is_protected = !core.cx().queue(leaf).settings.preemption.is_preemptable();
    Totals { demand, untouchable: if is_protected { usage.clone() } else { Resources::ZERO } }
}
