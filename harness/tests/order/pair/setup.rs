//! Building both schedulers from a layout.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use allotter::{Capacity, Config, Limit, QueueConfig, QueueOrder, RecentUsage, ResourceType};
use allotter_harness::reference::{
    AppOrder, Calculator, Family, Placement, Policy, QueueKey, QueueRules, Scheduler,
};

use super::{Driver, Pair, label_name, resources, user_name};
use crate::generate::GPU;
use crate::history::Layout;

impl Pair {
    /// The two layouts differ only where a test plants a fault.
    pub fn new(for_engine: &Layout, for_reference: &Layout, shards: usize, driver: Driver) -> Self {
        let (reference, queues) = build_reference(for_reference);
        let (config, types) = configure(for_engine, queues.iter().map(|&it| reference.path(it)));
        let history = history(for_engine, queues[1..].iter().map(|&it| reference.path(it)));
        let config = if history.is_empty() {
            config
        } else {
            config.usage_half_life(Duration::from_secs(60))
        };
        let (handle, mut shards) = allotter::start(config.shards(shards)).unwrap();
        if !history.is_empty() {
            handle.restore_usage(&history).unwrap();
        }
        let watch = |shard: &mut allotter::Shard| {
            // A host passes each shard once before it first sleeps.
            let is_due = Arc::new(AtomicBool::new(true));
            let flag = is_due.clone();
            shard.on_wake(move || flag.store(true, Relaxed));
            is_due
        };
        let is_leaf = |&at: &usize| for_engine.queues.iter().all(|&(parent, _)| parent != at);
        Self {
            handle,
            is_due: shards.iter_mut().map(watch).collect(),
            shards,
            driver,
            has_labels: !for_engine.root.labels.is_empty(),
            reference,
            types,
            gpu_models: for_engine.gpu_models,
            leaves: (1..queues.len()).filter(is_leaf).map(|at| queues[at]).collect(),
            apps: Vec::new(),
            asks: Vec::new(),
            nodes: Vec::new(),
            containers: Vec::new(),
            adoptions: HashMap::new(),
            growths: Vec::new(),
            choices: HashMap::new(),
            tags_used: 0,
            grants: Vec::new(),
        }
    }
}

/// Gives the queues too, the root first.
fn build_reference(layout: &Layout) -> (Scheduler, Vec<QueueKey>) {
    let mut reference = Scheduler::new(layout.types, layout.placement, layout.root.clone())
        .following(layout.family.clone())
        .lending(layout.lent.clone());
    if layout.gpu_models.is_some() {
        reference = reference.with_gpus(GPU);
    }
    let mut queues = vec![Scheduler::ROOT];
    for (position, (parent, rules)) in layout.queues.iter().enumerate() {
        // Names sort neither in the order of declaration nor as numbers.
        let name = format!("q{}", (position * 37 + 5) % 101);
        queues.push(reference.add_queue(queues[*parent], &name, rules.clone()));
    }
    (reference, queues)
}

fn configure<'a>(
    layout: &Layout,
    paths: impl Iterator<Item = &'a str>,
) -> (Config, Vec<ResourceType>) {
    let placement = match layout.placement {
        Placement::Pack => allotter::Placement::Pack,
        Placement::Spread => allotter::Placement::Spread,
    };
    let mut types = vec![ResourceType::MEMORY, ResourceType::CPU];
    let mut config = match &layout.family {
        &Family::Fair { weighs_by_size } => Config::new()
            .default_policy(policy(layout.default_policy))
            .size_based_weight(weighs_by_size),
        Family::Capacity { calculator, min_container } => {
            let calculator = match calculator {
                Calculator::Memory => allotter::Calculator::Memory,
                Calculator::Dominant => allotter::Calculator::Dominant,
            };
            // The reference refuses no app.
            let config = Config::capacity(calculator).max_apps_per_queue(u32::MAX);
            config.min_container(resources(&types, min_container))
        }
    };
    types.extend(layout.gpu_models.map(|_| config.gpus()));
    config = (1..=layout.root.labels.len()).fold(config, |config, label| {
        match layout.lent.contains(&label) {
            true => config.non_exclusive_label(label_name(label)),
            false => config.label(label_name(label)),
        }
    });
    types.extend(
        (types.len()..layout.types).map(|kind| config.resource_type(&format!("custom{kind}"))),
    );

    let all_rules = [&layout.root].into_iter().chain(layout.queues.iter().map(|(_, rules)| rules));
    for (at, (path, rules)) in paths.zip(all_rules).enumerate() {
        let labels = (1..).map(label_name).zip(&rules.labels);
        let mut queue = QueueConfig::new(path)
            .accessible_labels(labels.filter(|it| !it.1.is_barred).map(|it| it.0));
        for (model, quota) in layout.gpu_models.into_iter().flatten().zip(&rules.gpu_quotas) {
            queue = quota.iter().fold(queue, |queue, &it| queue.gpu_quota(model, it));
        }
        config = config.queue(match layout.family {
            Family::Fair { .. } => fair_queue(queue, rules, &types, layout.default_policy),
            Family::Capacity { .. } => {
                let is_parent = layout.queues.iter().any(|it| it.0 == at);
                with_order(capacity_queue(queue, rules, &types), rules, is_parent)
            }
        });
    }
    (config.placement(placement), types)
}

/// The clock stands still, so it never changes.
fn history<'a>(layout: &Layout, paths: impl Iterator<Item = &'a str>) -> Vec<RecentUsage> {
    let usage = |(path, (_, rules)): (&str, &(usize, QueueRules))| RecentUsage {
        queue: path.into(),
        user: None,
        label: String::new(),
        share: rules.recent_usage as f64 * from_thousandths(rules.weight) / 16.0,
    };
    paths.zip(&layout.queues).map(usage).filter(|it| it.share > 0.0).collect()
}

fn fair_queue(
    queue: QueueConfig,
    rules: &QueueRules,
    types: &[ResourceType],
    default_policy: Policy,
) -> QueueConfig {
    let queue = queue
        .weight(from_thousandths(rules.weight))
        .min(resources(types, &rules.min))
        .max(with_amounts(Limit::unlimited(), types, rules));
    let labels = (1..).map(label_name).zip(&rules.labels).filter(|it| !it.1.is_barred);
    let queue = labels.fold(queue, |queue, (label, rules)| {
        let max = rules.max_percent.map_or_else(Limit::unlimited, |it| Limit::percent(it as f64));
        queue.label_weight(&label, from_thousandths(rules.weight)).label_max(&label, max)
    });
    if rules.policy == default_policy { queue } else { queue.policy(policy(rules.policy)) }
}

fn capacity_queue(queue: QueueConfig, rules: &QueueRules, types: &[ResourceType]) -> QueueConfig {
    let own = &rules.capacity;
    let max = own.max_percent.map_or_else(Limit::unlimited, |it| Limit::percent(it as f64));
    let queue = queue
        .capacity(Capacity::weight(from_thousandths(rules.weight)))
        .max(with_amounts(max, types, rules))
        .priority(own.priority)
        .min_user_limit_percent(own.min_user_percent as f64)
        .user_limit_factor(own.user_limit_factor.map(from_thousandths));
    let labels = (1..).map(label_name).zip(&rules.labels);
    let queue = labels.fold(queue, |queue, (label, rules)| {
        let max = Limit::percent(rules.max_percent.unwrap_or(100) as f64);
        queue
            .label_capacity(&label, Capacity::weight(from_thousandths(rules.weight)))
            .label_max(&label, max)
    });
    own.user_weights.iter().enumerate().fold(queue, |queue, (user, &weight)| {
        queue.user_weight(user_name(user), from_thousandths(weight))
    })
}

fn with_order(queue: QueueConfig, rules: &QueueRules, is_parent: bool) -> QueueConfig {
    let own = &rules.capacity;
    match (is_parent, own.orders_by_priority) {
        (true, true) => queue.queue_order(QueueOrder::PriorityUtilization),
        (true, false) => queue.queue_order(QueueOrder::Utilization),
        (false, _) => queue.app_order(match own.app_order {
            AppOrder::Fifo => allotter::AppOrder::Fifo,
            AppOrder::Fair => allotter::AppOrder::Fair,
            AppOrder::FairBySize => allotter::AppOrder::FairBySize,
        }),
    }
}

fn from_thousandths(number: u64) -> f64 {
    number as f64 / 1000.0
}

fn with_amounts(limit: Limit, types: &[ResourceType], rules: &QueueRules) -> Limit {
    let bounds = types.iter().zip(&rules.max).filter_map(|(&kind, &most)| Some((kind, most?)));
    bounds.fold(limit, |limit, (kind, most)| limit.with(kind, most))
}

fn policy(policy: Policy) -> allotter::Policy {
    match policy {
        Policy::Fair => allotter::Policy::Fair,
        Policy::Drf => allotter::Policy::Drf,
        Policy::Fifo => allotter::Policy::Fifo,
    }
}
