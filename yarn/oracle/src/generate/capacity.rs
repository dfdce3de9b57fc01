//! The CapacityScheduler's files.

use std::fmt::Display;

use super::{Dice, GPU, Habits, Properties, Queue, USERS};
use crate::scenario::{Feature, LABEL, Scenario, Size};

const CLASS: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler";
const DOMINANT: &str = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";

/// Gives the queue file, and the one that a reload brings.
pub fn configure(
    dice: &mut Dice,
    root: &Queue,
    site: &mut Properties,
    scenario: &Scenario,
) -> [String; 2] {
    site.set("yarn.resourcemanager.scheduler.class", CLASS);
    site.set_some("yarn.cluster.max-application-priority", dice.maybe(50, &[2, 10]));
    if scenario.preempts {
        let key = |name| format!("yarn.resourcemanager.monitor.capacity.preemption.{name}");
        site.set("yarn.resourcemanager.scheduler.monitor.enable", true);
        site.set_some(&key("max_ignored_over_capacity"), dice.maybe(50, &[0.0, 0.05]));
        site.set_some(&key("natural_termination_factor"), dice.maybe(50, &[0.5, 1.0]));
        site.set_some(&key("total_preemption_per_round"), dice.maybe(40, &[0.3, 1.0]));
        site.set_some(&key("max_wait_before_kill"), dice.maybe(40, &[6000]));
        if scenario.has(Feature::PreemptionWithin) {
            site.set(&key("intra-queue-preemption.enabled"), true);
            site.set_some(
                &key("intra-queue-preemption.preemption-order-policy"),
                dice.maybe(50, &["priority_first"]),
            );
        }
    }
    site.set_some("yarn.node-labels.enabled", scenario.has(Feature::Labels).then_some(true));
    let has_label = scenario.has(Feature::Labels);
    let is_absolute = !has_label && !scenario.has(Feature::CreatedQueues) && dice.chance(25);
    let preempts = scenario.preempts;
    let mut by_weight = Habits::new(scenario.seed);
    [(); 2].map(|()| {
        let mut file = Capacities {
            dice,
            by_weight: &mut by_weight,
            is_absolute,
            has_label,
            preempts,
            properties: Properties::default(),
        };
        if scenario.counts_vcores {
            file.set("resource-calculator", DOMINANT);
        }
        if scenario.has(Feature::Locality) {
            file.maybe("node-locality-delay", 50, &[0]);
        }
        file.maybe("maximum-am-resource-percent", 60, &[0.05, 0.2, 0.5, 1.0]);
        file.maybe("maximum-applications", 30, &[5000, 77_777]);
        file.maybe("user.max-parallel-apps", 10, &[2, 4]);
        file.parent(root, scenario.cluster());
        file.properties.to_xml()
    })
}

struct Capacities<'a> {
    dice: &'a mut Dice,
    by_weight: &'a mut Habits<bool>,
    is_absolute: bool,
    has_label: bool,
    preempts: bool,
    properties: Properties,
}

impl Capacities<'_> {
    fn set(&mut self, key: &str, value: impl Display) {
        self.properties.set(&format!("yarn.scheduler.capacity.{key}"), value);
    }

    fn maybe<T: Clone + Display>(&mut self, key: &str, percent: u64, choices: &[T]) {
        if let Some(value) = self.dice.maybe(percent, choices) {
            self.set(key, value);
        }
    }

    fn parent(&mut self, parent: &Queue, guarantee: Size) {
        if parent.creates {
            return self.templates(parent);
        }
        let names: Vec<_> = parent.children.iter().map(Queue::name).collect();
        self.set(&format!("{}.queues", parent.path), names.join(","));
        self.maybe(&format!("{}.ordering-policy", parent.path), 15, &["priority-utilization"]);

        let (weights, percents) = self.split(names.len());
        let by_weight = self.by_weight.choose(&parent.path, self.dice.chance(30));
        if self.has_label {
            let (weights, percents) = self.split(names.len());
            for ((child, weight), percent) in parent.children.iter().zip(weights).zip(percents) {
                let key = |name| format!("{}.accessible-node-labels.{LABEL}.{name}", child.path);
                self.set(
                    &key("capacity"),
                    if by_weight { format!("{weight}w") } else { percent.to_string() },
                );
                let most = self.dice.roll(percent + 1..=100);
                self.maybe(&key("maximum-capacity"), 20, &[most]);
            }
        }
        for ((child, weight), percent) in parent.children.iter().zip(weights).zip(percents) {
            let (key, own) = (|name| format!("{}.{name}", child.path), guarantee.percent(percent));
            match (self.is_absolute, by_weight) {
                (true, _) => self.set(&key("capacity"), amounts(own)),
                (false, true) => self.set(&key("capacity"), format!("{weight}w")),
                (false, false) => self.set(&key("capacity"), percent),
            }
            if !self.is_absolute {
                let most = self.dice.roll(percent + 1..=100);
                self.maybe(&key("maximum-capacity"), 30, &[most]);
            } else if child.is_leaf() {
                let most = guarantee.percent(self.dice.roll(percent..=100));
                self.maybe(&key("maximum-capacity"), 30, &[amounts(most)]);
            }
            self.maybe(&key("priority"), 25, &[1, 2]);
            self.maybe(&key("max-parallel-apps"), 10, &[1, 2, 3]);
            if self.preempts {
                self.maybe(&key("disable_preemption"), 10, &[true]);
            }
            if child.is_leaf() { self.leaf(child) } else { self.parent(child, own) }
        }
    }

    /// So many weights, and the same as percentages.
    fn split(&mut self, count: usize) -> (Vec<u64>, Vec<u64>) {
        let weights: Vec<_> = (0..count).map(|_| self.dice.roll(1..=6)).collect();
        let mut percents: Vec<_> =
            weights.iter().map(|weight| weight * 100 / weights.iter().sum::<u64>()).collect();
        percents[0] += 100 - percents.iter().sum::<u64>();
        (weights, percents)
    }

    fn templates(&mut self, parent: &Queue) {
        let key = |name: &str| format!("{}.auto-queue-creation-v2.{name}", parent.path);
        self.set(&key("enabled"), true);
        self.maybe(&key("leaf-template.maximum-capacity"), 30, &[50, 70]);
        self.maybe(&key("leaf-template.ordering-policy"), 50, &["fair"]);
        if self.has_label {
            // YARN misses the labels of a `leaf-template`.
            self.set(&key(&format!("template.accessible-node-labels.{LABEL}.capacity")), "1w");
        }
    }

    fn leaf(&mut self, leaf: &Queue) {
        let key = |name: &str| format!("{}.{name}", leaf.path);
        self.maybe(&key("ordering-policy"), 60, &["fair", "fair", "fifo"]);
        self.maybe(&key("ordering-policy.fair.enable-size-based-weight"), 15, &[true]);
        self.maybe(&key("minimum-user-limit-percent"), 45, &[20, 25, 35, 50]);
        // There is nothing to preempt unless users can go well beyond their guarantee.
        let factors = [-1.0, -1.0, 100.0, 10.0, 4.0, 2.0, 1.5, 0.5];
        let (percent, choices) = if self.preempts { (95, 5) } else { (80, factors.len()) };
        self.maybe(&key("user-limit-factor"), percent, &factors[..choices]);
        self.maybe(&key("maximum-am-resource-percent"), 20, &[0.02, 0.1, 0.3]);
        let user = self.dice.pick(&USERS);
        self.maybe(&key(&format!("user-settings.{user}.weight")), 20, &[0.5, 1.0]);
    }
}

fn amounts(size: Size) -> String {
    let gpus = if size.gpus > 0 { format!(",{GPU}={}", size.gpus) } else { String::new() };
    format!("[memory={},vcores={}{gpus}]", size.memory_mb, size.vcores)
}
