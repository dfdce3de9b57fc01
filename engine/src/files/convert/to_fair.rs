//! The fair queues that are nearest to some capacity ones, on one cluster.

use std::time::Duration;

use super::{lose_in, resolved_queues, rounded};
use crate::config::{
    AppOrder, Calculator, Config, Limit, LocalityDelay, PlacementRule, Policy, Portion, Preemption,
    QueueConfig, QueueMapping, ROOT, Subject, parent_path,
};
use crate::metrics::Metrics;
use crate::model::{ResourceType, Resources};

pub(super) fn convert(capacity: &Config, metrics: &Metrics, losses: &mut Vec<String>) -> Config {
    let queues = resolved_queues(capacity);
    let policy =
        if capacity.calculator == Some(Calculator::Dominant) { Policy::Drf } else { Policy::Fair };
    let mut config = Config {
        calculator: None,
        increment: Some(capacity.min_container.clone()),
        preemption: capacity
            .preemption
            .as_ref()
            .filter(|_| capacity.preempts())
            .map(|it| Preemption::new().kill_wait(it.kill_wait)),
        locality_delay: LocalityDelay::NONE,
        max_app_priority: capacity.max_app_priority.filter(|&it| it > 0),
        capacity: Default::default(),
        queues: queues.iter().map(|(it, is_leaf)| queue(it, *is_leaf, capacity, metrics)).collect(),
        ..capacity.clone()
    }
    .default_policy(policy);

    let creates = queues.iter().any(|it| it.0.creation.leaf.is_some());
    let mapped = capacity.capacity.mappings.iter().filter_map(|it| rule(it, capacity, losses));
    let specified = PlacementRule::specified().create(creates);
    let mut rules: Vec<_> = mapped
        .chain([PlacementRule::queue("default").create(false), PlacementRule::reject()])
        .collect();
    rules.insert(if capacity.capacity.mappings_override { rules.len() - 2 } else { 0 }, specified);
    rules.truncate(1 + rules.iter().position(PlacementRule::always_decides).unwrap_or_default());
    config.fair.placement_rules = rules;

    lose_in(
        losses,
        &queues,
        "fair queues have no user limits, so one user may fill the queue",
        |it, is_leaf| {
            is_leaf
                && (it.capacity.user_limit_factor().is_some()
                    || it.capacity.min_user_fraction() < 1.0)
        },
    );
    lose_in(losses, &queues, "users' weights are not carried over", |it, _| {
        !it.capacity.user_weights.is_empty()
    });
    lose_in(losses, &queues, "a queue's priority is not carried over", |it, _| {
        it.capacity.priority != 0
    });
    lose_in(
        losses,
        &queues,
        "a fair queue cannot be stopped, so it runs no app instead",
        |it, _| it.capacity.is_stopped,
    );
    lose_in(losses, &queues, "a limit on the apps that it takes is not carried over", |it, _| {
        it.capacity.max_apps.is_some()
    });
    lose_in(
        losses,
        &queues,
        "templates are not carried over, and an app can create a queue under any parent",
        |it, _| it.creation.leaf.is_some(),
    );
    if capacity.locality_delay != LocalityDelay::missed_chances(0, None) {
        losses.push("the locality delay is not carried over; the FairScheduler has its own in yarn-site.xml".into());
    }
    config
}

fn queue(old: &QueueConfig, is_leaf: bool, capacity: &Config, metrics: &Metrics) -> QueueConfig {
    let mut new = QueueConfig {
        capacity: Default::default(),
        creation: Default::default(),
        fair: Default::default(),
        max: None,
        ..old.clone()
    };
    let (total, types) = (metrics.total(), capacity.enforced_types());
    let Some(figures) = metrics.queue(&old.path) else { return new };
    if let Some(parent) = parent_path(&old.path).and_then(|it| metrics.queue(it)) {
        let part = 100.0 * figures.guarantee().memory_mb() as f64
            / parent.guarantee().memory_mb().max(1) as f64;
        let portion = old.capacity.capacities.get("").map(|it| it.of(ResourceType::MEMORY));
        let siblings =
            capacity.queues.iter().filter(|it| parent_path(&it.path) == Some(parent.path()));
        let mut kinds = siblings
            .filter_map(|it| it.capacity.capacities.get(""))
            .map(|it| std::mem::discriminant(&it.of(ResourceType::MEMORY)));
        let is_alike = kinds.all(|it| Some(it) == portion.as_ref().map(std::mem::discriminant));
        new.fair.weight = Some(match portion {
            Some(Portion::Percent(own) | Portion::Weight(own)) if is_alike => own,
            _ => rounded(part),
        });
        if let Some(Portion::Amount(_)) = portion {
            new.fair.min = Resources::from_fn(types, |kind| figures.guarantee().get(kind));
        }
    }
    if let Some(own) = old.max.as_ref().filter(|it| it.binds() && old.path != ROOT) {
        let most = |kind| figures.max().amount(kind).unwrap_or(total.get(kind));
        new.max = Some(match own.types().next() {
            None => Limit::percent(rounded(
                (1e5 * most(ResourceType::MEMORY) as f64 / total.memory_mb().max(1) as f64).round()
                    / 1e3,
            )),
            Some(_) => ResourceType::first(types)
                .fold(Limit::unlimited(), |limit, kind| limit.with(kind, most(kind))),
        });
    }
    if old.capacity.is_stopped {
        new.max_running_apps = Some(0);
    }
    if is_leaf && old.capacity.app_order == AppOrder::Fifo {
        new.fair.policy = Some(Policy::Fifo);
    }
    new.max_am_share =
        old.max_am_share.filter(|it| is_leaf && *it != capacity.default_max_am_share);
    if let Some(preemption) =
        capacity.preemption.as_ref().filter(|_| old.path == ROOT && capacity.preempts())
    {
        let threshold = rounded(1.0 / (1.0 + preemption.capacity.ignored_over_capacity));
        new = new
            .fair_share_timeout(Duration::from_secs(capacity.preemption_interval().as_secs()))
            .fair_share_threshold(threshold);
    }
    new
}

/// Fair queues have rules only for everyone.
fn rule(
    mapping: &QueueMapping,
    capacity: &Config,
    losses: &mut Vec<String>,
) -> Option<PlacementRule> {
    let of_variable = |name: &str| match name {
        "%user" => Some(PlacementRule::user()),
        "%primary_group" => Some(PlacementRule::primary_group()),
        "%secondary_group" => Some(PlacementRule::secondary_group()),
        _ => None,
    };
    // A mapping may name a queue by the last part of its path.
    let of_path = |name: &str| {
        let outline = capacity.outline();
        let path = outline.keys().find(|it| **it == name || it.ends_with(&format!(".{name}")));
        (!name.contains('%')).then(|| PlacementRule::queue(path.unwrap_or(&name)))
    };
    let is_for_all =
        mapping.subject == Subject::User && ["*", "%user"].contains(&&*mapping.matches);
    let target = mapping.target.strip_prefix("root.").unwrap_or(&mapping.target);
    let rule = match target.rsplit_once('.') {
        _ if !is_for_all => None,
        _ if mapping.rejects => Some(PlacementRule::reject()),
        None if target == "%specified" => Some(PlacementRule::specified()),
        Some((above, "%user")) => {
            of_variable(above).or_else(|| of_path(above)).map(|it| PlacementRule::user().under(it))
        }
        _ => of_variable(target).or_else(|| of_path(target)),
    };
    if rule.is_none() {
        losses.push(format!(
            "the mapping of {} to {} is left out: fair queues have no such rule",
            mapping.matches, mapping.target
        ));
    }
    let can_create = capacity.queues.iter().any(|it| it.creation.leaf.is_some());
    rule.map(|it| it.create(mapping.creates && can_create))
}
