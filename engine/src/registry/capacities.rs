//! A capacity queue's guarantee, its maximum, and what it could grow to now.

use crate::config::{Limit, Portion, QueueConfig};
use crate::model::{Partition, QueueSlot, ResourceType, Resources, floor};
use crate::registry::{Allotment, Kind, ROOT_SLOT, Registry};
use crate::rules::measure::Measure;

/// A guarantee in each type, before rounding, so that no error builds up down the tree.
struct Exact {
    guarantee: Vec<f64>,
    max: Resources,
    fraction: f64,
}

/// Whose an allotment is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Queue(QueueSlot),
    FamilyOf(QueueSlot),
}

/// One queue, or a family of `count` alike.
struct Claimant<'a> {
    holder: Holder,
    settings: &'a QueueConfig,
    kind: Kind,
    is_dynamic: bool,
    count: f64,
}

impl<'a> Claimant<'a> {
    fn queue(registry: &'a Registry, slot: QueueSlot) -> Self {
        let it = registry.queue(slot);
        Self {
            holder: Holder::Queue(slot),
            settings: &it.settings,
            kind: it.kind,
            is_dynamic: it.is_dynamic,
            count: 1.0,
        }
    }

    fn all_in(registry: &'a Registry, parent: QueueSlot) -> Vec<Self> {
        let family = registry.families.by_parent.get(parent).map(|it| Self {
            holder: Holder::FamilyOf(parent),
            settings: &it.settings,
            kind: Kind::Leaf,
            is_dynamic: true,
            count: it.members.into(),
        });
        registry
            .families
            .others_in(parent)
            .map(|it| Self::queue(registry, it))
            .chain(family)
            .collect()
    }
}

/// In one partition, the allotments of `top` and of all that is beneath it.
pub(super) fn allot(
    registry: &Registry,
    top: QueueSlot,
    partition: Partition,
) -> Vec<(Holder, Allotment)> {
    let (config, total) = (&*registry.config, &registry.cluster[partition]);
    let (label, types) = (config.label_of(partition), config.types.len());
    let guarantee = ResourceType::first(types).map(|kind| total.get(kind) as f64).collect();
    let max = capped(registry.queue(ROOT_SLOT).settings.max_in(label), total, types);
    let mut open =
        vec![(Claimant::queue(registry, ROOT_SLOT), Exact { guarantee, max, fraction: 1.0 })];
    // The way down to `top`, with the next step last.
    let mut way: Vec<_> = registry.lineage(top).map(|it| Holder::Queue(it.slot)).collect();
    way.pop();
    let mut allotments = Vec::new();
    while let Some((queue, exact)) = open.pop() {
        let next = way.pop();
        if let (Holder::Queue(parent), Kind::Parent) = (queue.holder, queue.kind) {
            let children = Claimant::all_in(registry, parent);
            let parts = split(&exact, &children, label, total);
            open.extend(
                children
                    .into_iter()
                    .zip(parts)
                    .filter(|it| next.is_none_or(|next| it.0.holder == next)),
            );
        }
        if next.is_some() {
            continue;
        }
        let is_limited = queue.settings.max_in(label).is_some_and(Limit::binds);
        let min = Resources::from_fn(types, |kind| floor(exact.guarantee[kind.index()]));
        let Exact { max, fraction, .. } = exact;
        // A reload or a move can leave an open ask in a leaf that may not use its label.
        let is_barred = queue.kind == Kind::Leaf && !queue.settings.labels.can_access(label);
        let (max, is_limited) = if is_barred { (Resources::ZERO, true) } else { (max, is_limited) };
        allotments.push((queue.holder, Allotment { min, max, is_limited, fraction, weight: 1.0 }));
    }
    allotments
}

fn capped(own: Option<&Limit>, above: &Resources, types: usize) -> Resources {
    let of = |kind| own.map_or(u64::MAX, |max| max.of(kind, above.get(kind))).min(above.get(kind));
    Resources::from_fn(types, of)
}

fn split(parent: &Exact, children: &[Claimant<'_>], label: &str, total: &Resources) -> Vec<Exact> {
    let capacities: Vec<_> =
        children.iter().map(|it| it.settings.capacity.capacities.get(label)).collect();
    let shares_evenly = label.is_empty() && capacities.iter().all(Option::is_none);
    let portions = |kind| -> Vec<(Portion, f64)> {
        let of_child = |at: usize| match capacities[at] {
            _ if !children[at].settings.labels.can_access(label) => Portion::Weight(0.0),
            Some(capacity) => capacity.of(kind),
            None => Portion::Weight(f64::from(
                shares_evenly || (children[at].is_dynamic && label.is_empty()),
            )),
        };
        (0..children.len()).map(|at| (of_child(at), children[at].count)).collect()
    };
    let types = parent.guarantee.len();
    let by_type: Vec<_> = ResourceType::first(types)
        .map(|kind| divide(parent.guarantee[kind.index()], &portions(kind)))
        .collect();

    // Limits on apps need a fraction before any node has joined. Amounts have none yet.
    let nominal = |(portion, count)| {
        (if let Portion::Amount(_) = portion { Portion::Weight(1.0) } else { portion }, count)
    };
    let nominal = || portions(ResourceType::MEMORY).into_iter().map(nominal).collect::<Vec<_>>();
    let fractions = match total.memory_mb() {
        0 => divide(parent.fraction, &nominal()),
        total => by_type[0].iter().map(|memory| memory / total as f64).collect(),
    };
    let exact = |(at, child): (usize, &Claimant<'_>)| Exact {
        guarantee: by_type.iter().map(|amounts| amounts[at]).collect(),
        max: capped(child.settings.max_in(label), &parent.max, types),
        fraction: fractions[at],
    };
    children.iter().enumerate().map(exact).collect()
}

/// Amounts first, then percentages of the rest, then weights of what those leave. Each portion comes
/// with how many queues have it, and gets one's part.
fn divide(whole: f64, portions: &[(Portion, f64)]) -> Vec<f64> {
    let (mut amounts, mut percentages, mut weights) = (0.0, 0.0, 0.0);
    let mut portions = portions.to_vec();
    for (portion, count) in &mut portions {
        match portion {
            Portion::Amount(amount) => amounts += *amount as f64 * *count,
            // Only queues that are created on demand can pass 100. Those that do not fit get none.
            Portion::Percent(percent) if percentages + *percent > 100.05 => *percent = 0.0,
            Portion::Percent(percent) => percentages += *percent,
            Portion::Weight(weight) => weights += *weight * *count,
        }
    }
    let after_amounts = (whole - amounts).max(0.0);
    let after_percentages = (after_amounts * (100.0 - percentages) / 100.0).max(0.0);
    let part = |(portion, _)| match portion {
        Portion::Amount(amount) if amounts > whole => whole * amount as f64 / amounts,
        Portion::Amount(amount) => amount as f64,
        Portion::Percent(percent) => after_amounts * percent / 100.0,
        Portion::Weight(0.0) => 0.0,
        Portion::Weight(weight) => after_percentages * weight / weights,
    };
    portions.into_iter().map(part).collect()
}

/// The most that the queue could hold while the others keep what they have published.
pub(crate) fn current_limit(
    registry: &Registry,
    queue: QueueSlot,
    partition: Partition,
) -> Resources {
    current_limit_along(registry, partition, terms_along(registry, queue, partition))
}

/// The terms and the published usage of the queue, and of each above it.
pub(crate) fn terms_along(
    registry: &Registry,
    queue: QueueSlot,
    partition: Partition,
) -> impl Iterator<Item = (&Allotment, Resources)> {
    let lineage = registry.lineage(queue);
    lineage.map(move |it| (&registry.allotments(it)[partition], it.state.usage(partition)))
}

/// As `current_limit`, for the first of these queues, which go up to the root. Each comes with its usage.
pub(crate) fn current_limit_along<'a>(
    registry: &Registry,
    partition: Partition,
    lineage: impl Iterator<Item = (&'a Allotment, Resources)>,
) -> Resources {
    let (cluster, mut own) = (&registry.cluster[partition], None);
    let mut limit = cluster.clone();
    for (allotment, used) in lineage {
        let mut most = cluster.clone();
        most.combine(&allotment.max, u64::min);
        limit.combine(&most.less(&used.less(own.get_or_insert_with(|| used.clone()))), u64::min);
    }
    Measure::new(&registry.config, cluster).round_down(&limit, 1.0)
}
