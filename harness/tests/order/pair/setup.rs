//! Building both schedulers from a layout.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use allotter::{Config, Limit, QueueConfig, ResourceType};
use allotter_harness::reference::{Placement, Policy, QueueKey, QueueRules, Scheduler};

use super::{Driver, Pair, resources};
use crate::history::Layout;

impl Pair {
    /// The two layouts differ only where a test plants a fault.
    pub fn new(for_engine: &Layout, for_reference: &Layout, shards: usize, driver: Driver) -> Self {
        let (reference, queues) = build_reference(for_reference);
        let (config, types) = configure(for_engine, queues.iter().map(|&it| reference.path(it)));
        let (handle, mut shards) = allotter::start(config.shards(shards)).unwrap();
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
            reference,
            types,
            leaves: (1..queues.len()).filter(is_leaf).map(|at| queues[at]).collect(),
            apps: Vec::new(),
            asks: Vec::new(),
            nodes: Vec::new(),
            containers: Vec::new(),
            adoptions: HashMap::new(),
            tags_used: 0,
            grants: Vec::new(),
        }
    }
}

/// Gives the queues too, the root first.
fn build_reference(layout: &Layout) -> (Scheduler, Vec<QueueKey>) {
    let mut reference = Scheduler::new(layout.types, layout.placement, layout.root.clone());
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
    let mut config =
        Config::new().placement(placement).default_policy(policy(layout.default_policy));
    let mut types = vec![ResourceType::MEMORY, ResourceType::CPU];
    types.extend((2..layout.types).map(|kind| config.resource_type(&format!("custom{kind}"))));

    let all_rules = [&layout.root].into_iter().chain(layout.queues.iter().map(|(_, rules)| rules));
    for (path, rules) in paths.zip(all_rules) {
        let mut queue = QueueConfig::new(path)
            .weight(rules.weight as f64 / 1000.0)
            .min(resources(&types, &rules.min))
            .max(limit(&types, rules));
        if rules.policy != layout.default_policy {
            queue = queue.policy(policy(rules.policy));
        }
        config = config.queue(queue);
    }
    (config, types)
}

fn limit(types: &[ResourceType], rules: &QueueRules) -> Limit {
    let bounds = types.iter().zip(&rules.max).filter_map(|(&kind, &most)| Some((kind, most?)));
    bounds.fold(Limit::unlimited(), |limit, (kind, most)| limit.with(kind, most))
}

fn policy(policy: Policy) -> allotter::Policy {
    match policy {
        Policy::Fair => allotter::Policy::Fair,
        Policy::Drf => allotter::Policy::Drf,
        Policy::Fifo => allotter::Policy::Fifo,
    }
}
