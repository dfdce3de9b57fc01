//! The workloads, each as its difference from `churn`.

use allotter::{Policy, Resources};
use clap::ValueEnum;

use super::plan::{AppPlan, NODE_SIZE, QueuePlan, Role};
use super::{Measurement, Plan, Scale, Settings, drivers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, serde::Serialize)]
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
    /// 10,000 separate asks on 5,000 empty nodes
    Fill,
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
            Self::Churn | Self::Blocked | Self::Skew | Self::Latency => (10_000, 10_000),
            Self::Huge => (100_000, 100_000),
            Self::Flat => (10_000, 100_000),
            Self::OneLeaf => (200, 10_000),
            Self::Fill => (5_000, 2),
        };
        Scale { nodes, apps, fanout: [10; 3] }
    }

    pub fn plan(self, scale: Scale) -> Plan {
        match self {
            Self::Churn | Self::Huge | Self::Latency => Plan::tree(scale),
            Self::Flat | Self::OneLeaf => Plan::one_leaf(scale),
            Self::Blocked => blocked(scale),
            Self::Skew => skew(scale),
            Self::Fill => fill(scale),
        }
    }

    pub(super) fn drive(self, plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
        match self {
            Self::Fill => drivers::fill(plan, settings),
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

/// Each app has a queue of its own.
fn fill(scale: Scale) -> Plan {
    let app = |leaf| AppPlan { leaf, size: Resources::new(1024, 1), role: Role::Churns };
    Plan {
        custom_types: Vec::new(),
        policy: Policy::Drf,
        parents: Vec::new(),
        leaves: (0..scale.apps).map(|index| QueuePlan::child("root", index)).collect(),
        nodes: vec![NODE_SIZE; scale.nodes],
        apps: (0..scale.apps).map(app).collect(),
    }
}
