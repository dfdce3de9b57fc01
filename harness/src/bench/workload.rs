//! The workloads, each as its difference from `churn`.

use allotter::{Policy, Resources};
use clap::ValueEnum;

use super::plan::{AppPlan, NODE_SIZE, QueuePlan, Queues, Role, gpu_share};
use super::{Measurement, Plan, Scale, Scheduler, Settings, drivers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// 10,000 nodes and 10,000 apps in 1,000 queues, under drf, always full
    Churn,
    /// churn with 100,000 nodes and 100,000 apps
    Huge,
    /// 100,000 apps in one queue, under fair
    Flat,
    /// 200 nodes, and 10,000 apps in one queue, under fair
    OneLeaf,
    /// churn where nine queues in ten wait for a maximum or a GPU
    Blocked,
    /// churn where half the queues can use only half the nodes
    Skew,
    /// churn under capacity queues, with 1,000 users, their limits, and reservations
    Capacity,
    /// churn where every container takes a share of one of its node's 8 GPUs
    Gpus,
    /// churn with one ask for each container
    Tasks,
    /// Apps of a master and three workers, which finish and are replaced
    ShortApps,
    /// Gangs of 1 to 256 nodes of 8 GPUs, from 100 teams with quotas, half within one domain
    Gangs,
    /// 10,000 separate asks on 5,000 empty nodes
    Fill,
    /// churn with limits, masters, locality, GPUs, preemption, opportunistic asks and reloads
    Mixed,
    /// Asks at a fixed rate on the threaded runtime, 80% full
    Latency,
}

impl Workload {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// The size at which the workload is defined.
    pub fn full_scale(self) -> Scale {
        let (nodes, apps) = match self {
            Self::Huge => (100_000, 100_000),
            Self::Flat => (10_000, 100_000),
            Self::OneLeaf => (200, 10_000),
            Self::Fill => (5_000, 2),
            Self::Gangs => (10_000, 600),
            _ => (10_000, 10_000),
        };
        Scale { nodes, apps, fanout: [10; 3] }
    }

    pub fn plan(self, scale: Scale) -> Plan {
        match self {
            Self::Churn | Self::Huge | Self::Latency | Self::ShortApps => Plan::tree(scale),
            Self::Capacity => Plan { queues: Queues::Capacity, users: 1000, ..Plan::tree(scale) },
            Self::Gpus => gpus(scale),
            Self::Tasks => Plan { asks_by_task: true, ..Plan::tree(scale) },
            Self::Flat | Self::OneLeaf => Plan::one_leaf(scale),
            Self::Blocked => blocked(scale),
            Self::Skew => skew(scale),
            Self::Fill => fill(scale),
            Self::Gangs => gangs(scale),
            Self::Mixed => mixed(scale),
        }
    }

    pub(super) fn drive(self, plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
        let has_own_driver = matches!(
            self,
            Self::Fill | Self::Mixed | Self::Latency | Self::ShortApps | Self::Gangs
        );
        match self {
            _ if has_own_driver && settings.scheduler != Scheduler::Engine => {
                anyhow::bail!("only the engine runs {}", self.name())
            }
            _ if settings.scheduler == Scheduler::Uncached => drivers::uncached(plan, settings),
            Self::Fill => drivers::fill(plan, settings),
            Self::Mixed => drivers::mixed(plan, settings),
            Self::ShortApps => drivers::short_apps(plan, settings),
            Self::Gangs => drivers::gangs(plan, settings),
            Self::Latency => drivers::latency(plan, settings),
            _ => drivers::churn(plan, settings),
        }
    }
}

fn blocked(scale: Scale) -> Plan {
    let mut plan = Plan::tree(scale);
    let gpu = plan.declare("yarn.io/gpu");
    // Spread out, so that each shard has its part of them.
    for node in plan.nodes.iter_mut().step_by(100) {
        *node = node.clone().with(gpu, 8);
    }
    for leaf in plan.leaves.iter_mut().skip(1).step_by(2) {
        leaf.max = Some(Resources::new(8192, 4));
    }
    for app in plan.apps.iter_mut().filter(|app| app.leaf % 10 != 0) {
        app.role = Role::Holds;
        if app.leaf % 2 == 0 {
            app.size = app.size.clone().with(gpu, 1);
        }
    }
    plan
}

fn skew(scale: Scale) -> Plan {
    let mut plan = Plan::tree(scale);
    let special = plan.declare("special");
    for node in &mut plan.nodes[..scale.nodes / 2] {
        *node = node.clone().with(special, 1_000_000);
    }
    let leaves_per_top_queue = scale.fanout[1] * scale.fanout[2];
    for app in plan.apps.iter_mut().filter(|app| app.leaf / leaves_per_top_queue % 2 == 1) {
        app.size = app.size.clone().with(special, 1);
    }
    plan
}

fn gpus(scale: Scale) -> Plan {
    let mut plan = Plan::tree(scale);
    let gpu = plan.declare_gpus();
    plan.nodes.fill(NODE_SIZE.with(gpu, 8000));
    for (number, app) in plan.apps.iter_mut().enumerate() {
        app.size = app.size.clone().with(gpu, gpu_share(number));
    }
    plan
}

/// A team may have one and a half of the widest gangs.
fn gangs(scale: Scale) -> Plan {
    let nodes = (1.5 * drivers::WIDEST * scale.nodes as f64).ceil().max(2.0) as u64;
    let max =
        Some(Resources::new(nodes * NODE_SIZE.memory_mb(), nodes * NODE_SIZE.milli_cpu() / 1000));
    let teams = (0..scale.fanout[0] * scale.fanout[1])
        .map(|it| QueuePlan { max: max.clone(), ..QueuePlan::child("root", it) });
    let mut plan = Plan {
        users: scale.apps,
        has_blocks: true,
        ..Plan::with_queues(scale, Policy::Drf, Vec::new(), teams.collect())
    };
    let size = NODE_SIZE.with(plan.declare_gpus(), 8000);
    plan.apps.iter_mut().for_each(|app| app.size = size.clone());
    plan.nodes.fill(size);
    plan
}

/// The part of `mixed` that is plain data. Its driver has the rest.
fn mixed(scale: Scale) -> Plan {
    let mut plan = Plan::tree(scale);
    let gpu = plan.declare_gpus();
    plan.users = scale.apps.div_ceil(10);
    for node in plan.nodes.iter_mut().step_by(10) {
        *node = node.clone().with(gpu, 8000);
    }
    // Not every 20th, since those all have one size and one place in their leaf.
    let wants_gpu = |number: usize| number % 20 == number / 20 % 20;
    for (_, app) in plan.apps.iter_mut().enumerate().filter(|&(number, _)| wants_gpu(number)) {
        app.size = app.size.clone().with(gpu, 500);
    }
    for leaf in (1..plan.leaves.len()).step_by(2) {
        let nodes = 0.8 * steady_share(leaf, scale.fanout) * scale.nodes as f64;
        let of = |amount: u64| (nodes * amount as f64) as u64;
        plan.leaves[leaf].max =
            Some(Resources::new(of(NODE_SIZE.memory_mb()), of(NODE_SIZE.milli_cpu() / 1000)));
    }
    plan
}

/// A leaf's part of the cluster.
fn steady_share(mut leaf: usize, fanout: [usize; 3]) -> f64 {
    let weight = |index| QueuePlan::child("", index).weight;
    let part_of_parent = |siblings: usize| {
        let index = leaf % siblings;
        leaf /= siblings;
        weight(index) / (0..siblings).map(weight).sum::<f64>()
    };
    fanout.into_iter().rev().map(part_of_parent).product()
}

/// Each app has a queue of its own.
fn fill(scale: Scale) -> Plan {
    let app = |leaf| AppPlan { leaf, size: Resources::new(1024, 1), role: Role::Churns };
    let leaves = (0..scale.apps).map(|index| QueuePlan::child("root", index)).collect();
    let apps = (0..scale.apps).map(app).collect();
    Plan { apps, ..Plan::with_queues(scale, Policy::Drf, Vec::new(), leaves) }
}
