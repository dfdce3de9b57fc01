//! The capacity queues that are nearest to some fair ones, on one cluster.
//!
//! A guarantee is the steady share. It is a weight wherever that will do, so that the file suits other clusters too.

use std::collections::BTreeMap;

use super::{lose_in, resolved_queues, rounded};
use crate::config::{
    AppOrder, Calculator, Capacity, Config, Fallback, Limit, LocalityDelay, PlacementRule, Policy,
    Preemption, QueueConfig, QueueMapping, ROOT, Source, ancestors, parent_path,
};
use crate::metrics::Metrics;
use crate::model::{ResourceType, Resources};

/// Fair queues have no such limits, and capacity queues must.
const MOST_APPS: u32 = 1_000_000;
const MOST_CREATED: u32 = 100_000;
/// Shares that differ by no more than this part are the same.
const TOLERANCE: f64 = 0.002;

pub(super) fn convert(fair: &Config, metrics: &Metrics, losses: &mut Vec<String>) -> Config {
    let queues = resolved_queues(fair);
    let has_timeout = |it: &QueueConfig| {
        it.preemption
            .starvation
            .min_share_timeout
            .or(it.preemption.starvation.fair_share_timeout)
            .is_some()
    };
    let preemption =
        fair.preemption.as_ref().filter(|_| queues.iter().any(|it| has_timeout(&it.0)));
    let mut config = Config {
        calculator: Some(Calculator::Dominant),
        min_container: Resources::from_fn(fair.types.len(), |it| {
            fair.min_container.get(it).max(Resources::new(1, 1).get(it))
        }),
        increment: None,
        preemption: preemption.map(|it| Preemption::new().kill_wait(it.kill_wait)),
        locality_delay: LocalityDelay::missed_chances(
            if fair.locality_delay == LocalityDelay::NONE { 0 } else { 40 },
            None,
        ),
        default_max_am_share: Some(fair.default_max_am_share.unwrap_or(1.0)),
        fair: Default::default(),
        queues: Vec::new(),
        ..fair.clone()
    }
    .max_apps(MOST_APPS)
    .max_apps_per_queue(MOST_APPS)
    .mappings_override(true);

    let mut families = BTreeMap::<&str, Vec<&QueueConfig>>::new();
    queues.iter().for_each(|(it, _)| {
        families.entry(parent_path(&it.path).unwrap_or_default()).or_default().push(it)
    });
    let mut capacities: BTreeMap<_, _> = families
        .iter()
        .filter(|it| !it.0.is_empty())
        .flat_map(|(parent, all)| split(parent, all, metrics))
        .collect();
    let mut maxima = BTreeMap::<&str, Resources>::new();
    for (queue, is_leaf) in &queues {
        let above = parent_path(&queue.path).map_or(metrics.total(), |it| &maxima[it]).clone();
        let (max, effective) = maximum(queue, &above, fair, metrics);
        let mut new = QueueConfig { max, ..common(queue, *is_leaf, fair) };
        new.capacity
            .capacities
            .extend(capacities.remove(&*queue.path).map(|it| (String::new(), it)));
        if !is_leaf && (creates_in(&queue.path, fair) || !families.contains_key(&*queue.path)) {
            let created =
                QueueConfig { max: queue.fair.max_child.clone(), ..QueueConfig::new("template") }
                    .resolved(None, fair);
            let max =
                created.max.as_ref().and_then(|_| maximum(&created, &effective, fair, metrics).0);
            let template = QueueConfig {
                max,
                acl_submit: None,
                acl_administer: None,
                ..common(&created, true, fair)
            };
            new = new.auto_create(template).max_children(MOST_CREATED);
        }
        // The root keeps the whole cluster, so its children take on its maximum.
        if queue.path == ROOT {
            new.max = None;
        }
        maxima.insert(&queue.path, effective);
        config.queues.push(new);
    }
    pass_root_maximum_down(&mut config, &maxima, metrics);
    config.capacity.mappings =
        fair.fair.placement_rules.iter().filter_map(|it| mapping(it, fair, losses)).collect();

    lose_in(
        losses,
        &queues,
        "a minimum becomes part of a guarantee, and is no longer served first",
        |it, _| !it.fair.min.is_zero(),
    );
    lose_in(
        losses,
        &queues,
        "capacity queues have no preemption timeouts or thresholds; all preempt for their guarantees",
        |it, _| preemption.is_some() && has_timeout(it),
    );
    lose_in(
        losses,
        &queues,
        "the policy fair shares memory alone, and capacity queues compare dominant shares",
        |it, is_leaf| !is_leaf && it.fair.policy() == Policy::Fair,
    );
    lose_in(losses, &queues, "weights and minima on labels are not carried over", |it, _| {
        !it.fair.label_weights.is_empty() || !it.fair.label_minima.is_empty()
    });
    if fair.increment.as_ref().is_some_and(|it| {
        [it.memory_mb(), it.milli_cpu()]
            != [config.min_container.memory_mb(), config.min_container.milli_cpu()]
    }) {
        losses
            .push("asks are rounded up to the minimum allocation, and not to the increment".into());
    }
    config
}

/// What both kinds of queue have, and a leaf that one user may fill.
fn common(queue: &QueueConfig, is_leaf: bool, fair: &Config) -> QueueConfig {
    let mut new = QueueConfig {
        fair: Default::default(),
        preemption: Default::default(),
        creation: Default::default(),
        ..queue.clone()
    };
    new.preemption.is_preemptable = queue.preemption.is_preemptable;
    new.max_am_share = queue.max_am_share.map(|it| Some(it.unwrap_or(1.0)));
    match queue.fair.policy() {
        _ if !is_leaf => new,
        Policy::Fifo => new.user_limit_factor(None),
        _ => new.user_limit_factor(None).app_order(if fair.fair.weighs_by_size {
            AppOrder::FairBySize
        } else {
            AppOrder::Fair
        }),
    }
}

/// Each child's capacity. A type that the parent does not share goes as memory does.
fn split<'a>(
    parent: &str,
    children: &[&'a QueueConfig],
    metrics: &Metrics,
) -> Vec<(&'a str, Capacity)> {
    let share =
        |path: &str, kind| metrics.queue(path).map_or(0.0, |it| it.guarantee().get(kind) as f64);
    let weights: Vec<_> = children.iter().map(|it| it.fair.weight()).collect();
    let total: f64 = weights.iter().sum();
    let in_type = |kind| {
        let (whole, shares) =
            (share(parent, kind), children.iter().map(|it| share(&it.path, kind)));
        let sum: f64 = shares.clone().sum();
        (whole > 0.0 && sum > 0.0).then_some(())?;
        // The engine rounds each share down to a whole unit.
        let is_near = |a: f64, b: f64| (a - b).abs() <= TOLERANCE * a.max(b) + 1.0;
        let scale = if total > 0.0 { total.min(10_000.0) } else { 1.0 };
        Some(match () {
            () if weights.iter().all(|&it| it <= 10_000.0)
                && shares
                    .clone()
                    .zip(&weights)
                    .all(|(it, weight)| is_near(it, whole * weight / total)) =>
            {
                weights.iter().map(|&it| Capacity::weight(it)).collect()
            }
            () if sum > whole
                || is_near(sum + children.len() as f64, whole)
                || is_near(sum, whole) =>
            {
                shares.map(|it| Capacity::weight(rounded(scale * it / sum))).collect()
            }
            () => {
                shares.map(|it| Capacity::percent(rounded(100.0 * it / whole))).collect::<Vec<_>>()
            }
        })
    };
    let by_weight = || weights.iter().map(|&it| Capacity::weight(it.min(10_000.0))).collect();
    let by_memory = in_type(ResourceType::MEMORY).unwrap_or_else(by_weight);
    let mut all = by_memory.clone();
    for &(kind, _) in &metrics.resource_types()[1..] {
        for (capacity, own) in
            all.iter_mut().zip(in_type(kind).filter(|it| *it != by_memory).into_iter().flatten())
        {
            *capacity = capacity.clone().with(kind, &own);
        }
    }
    children.iter().map(|it| &*it.path).zip(all).collect()
}

/// As a capacity queue has it under a parent that may hold `above`, and what the queue may then hold.
fn maximum(
    queue: &QueueConfig,
    above: &Resources,
    fair: &Config,
    metrics: &Metrics,
) -> (Option<Limit>, Resources) {
    let Some(own) = queue.max.as_ref().filter(|it| it.binds()) else {
        return (None, above.clone());
    };
    let (total, types) = (metrics.total(), ResourceType::first(fair.types.len()));
    let most = |kind| own.of(kind, total.get(kind)).max(queue.fair.min.get(kind));
    let effective = Resources::from_fn(fair.types.len(), |kind| most(kind).min(above.get(kind)));
    // A fair queue's percentage is of the cluster, and a capacity queue's of its parent's maximum.
    let percent = |kind| {
        (above.get(kind) > 0)
            .then(|| rounded(100.0 * effective.get(kind) as f64 / above.get(kind) as f64))
    };
    let of_memory = percent(ResourceType::MEMORY).unwrap_or(100.0);
    let is_uniform =
        types.clone().filter_map(percent).all(|it| (it - of_memory).abs() <= TOLERANCE * of_memory);
    let limit = match own.types().all(|it| own.amount(it).is_none()) && is_uniform {
        true => Limit::percent((of_memory * 1e3).round() / 1e3),
        false => {
            types.fold(Limit::unlimited(), |limit, kind| match (own.amount(kind), percent(kind)) {
                (Some(_), _) if most(kind) <= above.get(kind) => limit.with(kind, most(kind)),
                (_, percent) => limit.with_percent(kind, percent.unwrap_or(100.0)),
            })
        }
    };
    (Some(limit).filter(Limit::binds), effective)
}

fn pass_root_maximum_down(
    config: &mut Config,
    maxima: &BTreeMap<&str, Resources>,
    metrics: &Metrics,
) {
    if maxima[ROOT] != *metrics.total() {
        for queue in config.queues.iter_mut().filter(|it| parent_path(&it.path) == Some(ROOT)) {
            queue.max = Some(maxima[&*queue.path].clone().into());
        }
    }
}

fn target(rule: &PlacementRule) -> String {
    let above = rule.parent.as_deref().map_or(ROOT.into(), target);
    match &rule.source {
        Source::Specified | Source::Reject => "%specified".into(),
        Source::User => format!("{above}.%user"),
        Source::PrimaryGroup => format!("{above}.%primary_group"),
        Source::SecondaryGroup => format!("{above}.%secondary_group"),
        Source::Queue(path) => path.clone(),
    }
}

/// Whether some rule may create a queue directly beneath this one.
fn creates_in(path: &str, fair: &Config) -> bool {
    let outline = fair.outline();
    fair.fair.placement_rules.iter().filter(|it| it.creates && it.source != Source::Reject).any(
        |rule| {
            let target = target(rule);
            let nearest = ancestors(&target).find(|it| outline.contains_key(it));
            // A variable may stand for any parent.
            let is_open = nearest.is_some_and(|it| {
                target[it.len()..].starts_with(".%") && target[it.len()..].matches('.').count() > 1
            });
            rule.source == Source::Specified
                || (!outline.contains_key(&*target)
                    && (nearest == Some(path) || (is_open && parent_path(path) == nearest)))
        },
    )
}

fn mapping(rule: &PlacementRule, fair: &Config, losses: &mut Vec<String>) -> Option<QueueMapping> {
    let (target, outline) = (target(rule), fair.outline());
    let fixed = target.split(".%").next().unwrap_or_default();
    let fault = match outline.get(fixed) {
        _ if target == "%specified" => None,
        Some((_, true)) if fixed != target => Some("a leaf"),
        Some((_, false)) if fixed == target => Some("a parent"),
        None if !rule.creates || rule.parent.as_ref().is_some_and(|it| !it.creates) => {
            Some("no queue")
        }
        _ => None,
    };
    if let Some(fault) = fault {
        losses
            .push(format!("the placement rule for {target} is left out, since {fixed} is {fault}"));
        return None;
    }
    let mapping = QueueMapping::user("*", target).create(rule.creates).fallback(Fallback::Skip);
    Some(if rule.source == Source::Reject {
        QueueMapping::user("*", "default").reject()
    } else {
        mapping
    })
}
