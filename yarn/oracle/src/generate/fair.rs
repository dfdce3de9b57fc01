//! The FairScheduler's files.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{Dice, GPU, Habits, Properties, Queue, USERS};
use crate::scenario::{Feature, Scenario, Size};

const CLASS: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";

/// Gives the queue file, and the one that a reload brings.
pub fn configure(
    dice: &mut Dice,
    root: &Queue,
    site: &mut Properties,
    scenario: &Scenario,
) -> [String; 2] {
    let key = |name| format!("yarn.scheduler.fair.{name}");
    site.set("yarn.resourcemanager.scheduler.class", CLASS);
    site.set_some(&key("sizebasedweight"), dice.maybe(15, &[true]));
    site.set_some(&key("reservable-nodes"), dice.maybe(30, &[0.0, 0.25]));
    if scenario.preempts {
        site.set(&key("preemption"), true);
        site.set_some(&key("preemption.cluster-utilization-threshold"), dice.maybe(40, &[0.5]));
        site.set_some(&key("waitTimeBeforeKill"), dice.maybe(40, &[0, 5000]));
        site.set_some(&key("am.preemption"), dice.maybe(30, &[false]));
    }
    if scenario.has(Feature::Locality) && dice.chance(40) {
        site.set(&key("locality.threshold.node"), 0.5);
        site.set(&key("locality.threshold.rack"), 0.5);
    }
    let (cluster, preempts) = (scenario.cluster(), scenario.preempts);
    let policy = if scenario.has(Feature::Gpus) { "drf" } else { dice.pick(&["fair", "drf"]) };
    let mut policies = Habits::new(scenario.seed);
    [(); 2].map(|()| {
        let mut file =
            Allocations { dice, policies: &mut policies, cluster, preempts, xml: String::new() };
        file.defaults();
        file.queue(root, policy);
        format!("<allocations>\n{}</allocations>\n", file.xml)
    })
}

struct Allocations<'a> {
    dice: &'a mut Dice,
    policies: &'a mut Habits<&'static str>,
    cluster: Size,
    preempts: bool,
    xml: String,
}

impl Allocations<'_> {
    fn element(&mut self, name: &str, value: impl Display) {
        self.xml += &format!("  <{name}>{value}</{name}>\n");
    }

    fn maybe<T: Clone + Display>(&mut self, name: &str, percent: u64, choices: &[T]) {
        if let Some(value) = self.dice.maybe(percent, choices) {
            self.element(name, value);
        }
    }

    fn defaults(&mut self) {
        self.maybe("queueMaxAMShareDefault", 30, &[-1.0, 0.1, 0.8]);
        self.maybe("userMaxAppsDefault", 15, &[2, 3, 5]);
        self.maybe("queueMaxAppsDefault", 10, &[4, 8]);
        if let Some(user) = self.dice.maybe(20, &USERS) {
            self.xml += &format!("<user name=\"{user}\">\n");
            self.maybe("maxRunningApps", 100, &[1, 2]);
            self.xml += "</user>\n";
        }
        if self.preempts {
            self.maybe("defaultFairSharePreemptionTimeout", 95, &[0, 10, 60]);
            self.maybe("defaultMinSharePreemptionTimeout", 15, &[0, 5, 30]);
            // Under a lower threshold only some of the surplus goes, and YARN picks it by chance.
            let lower = self.dice.maybe(10, &[0.5, 0.75]);
            self.element("defaultFairSharePreemptionThreshold", lower.unwrap_or(1.0));
        }
    }

    fn queue(&mut self, queue: &Queue, policy: &'static str) {
        let kind = if queue.creates { " type=\"parent\"" } else { "" };
        self.xml += &format!("<queue name=\"{}\"{kind}>\n", queue.name());
        self.element("schedulingPolicy", policy);
        if queue.path != "root" {
            self.terms(queue);
        }
        if queue.creates {
            let most = self.amounts(15..=60);
            self.maybe("maxChildResources", 40, &[most]);
        }
        for child in queue.children.iter().filter(|_| !queue.creates) {
            // YARN allows no drf under fair, and fifo only on a leaf.
            let inherited = self.dice.maybe(25, &["fair"]).unwrap_or(policy);
            let policy = if child.is_leaf() && self.dice.chance(20) { "fifo" } else { inherited };
            let policy = self.policies.choose(&child.path, policy);
            self.queue(child, policy);
        }
        self.xml += "</queue>\n";
    }

    /// A percentage of the cluster, as amounts.
    fn amounts(&mut self, percent: RangeInclusive<u64>) -> String {
        let Size { memory_mb, vcores, gpus } = self.cluster.percent(self.dice.roll(percent));
        match self.cluster.gpus {
            0 => format!("{memory_mb} mb, {vcores} vcores"),
            _ => format!("memory-mb={memory_mb}, vcores={vcores}, {GPU}={}", gpus.max(2)),
        }
    }

    fn terms(&mut self, queue: &Queue) {
        self.maybe("weight", 70, &[0.0, 0.5, 0.5, 1.5, 2.0, 2.0, 3.0, 3.0, 4.0, 5.0, 10.0]);
        let min = self.amounts(5..=40);
        self.maybe("minResources", 25, &[min]);
        let [memory, cpu] = [(); 2].map(|()| self.dice.roll(15..=80));
        let (mb, vcores) =
            (self.cluster.percent(memory).memory_mb, self.cluster.percent(cpu).vcores);
        let spellings = [
            format!("{mb} mb, {vcores} vcores"),
            format!("memory-mb={mb}, vcores={vcores}"),
            format!("{memory}%"),
            format!("{cpu}% cpu, {memory}% memory"),
        ];
        // The other spellings leave a queue no GPUs.
        let with_gpus = [self.amounts(15..=80), format!("{memory}%")];
        self.maybe("maxResources", 25, if self.cluster.gpus > 0 { &with_gpus } else { &spellings });
        self.maybe("maxRunningApps", 15, &[1, 2, 3]);
        if queue.is_leaf() {
            self.maybe("maxAMShare", 30, &[-1.0, 0.05, 0.1, 0.25, 1.0]);
        }
        if self.preempts {
            self.maybe("allowPreemptionFrom", 10, &[false]);
            self.maybe("fairSharePreemptionThreshold", 3, &[0.3, 0.9]);
            self.maybe("fairSharePreemptionTimeout", 10, &[0, 20]);
        }
    }
}
