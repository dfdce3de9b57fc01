//! What the shards' threads share: the engine, its configuration and the nodes' ids.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use allotter::{
    Config, LocalityDelay, NodeId, Opportunistic, Preemption, QueueConfig, ResourceType, Shard,
};
use anyhow::Context;

use super::apps::Seat;
use crate::bench::setup::HostedEngine;
use crate::bench::{Plan, Settings};

pub(super) const SWEEP: Duration = Duration::from_secs(1);
/// Of each user's ten.
const RUNNING_APPS_PER_USER: u32 = 9;

pub(super) struct World<'a> {
    pub(super) engine: HostedEngine,
    pub(super) plan: &'a Plan,
    pub(super) shards: usize,
    pub(super) gpu: ResourceType,
    /// The plan's, and one with two weights under root swapped.
    pub(super) configs: [Config; 2],
    pub(super) seats: Box<[Seat]>,
    /// Relaxed: an ask that prefers a lost node is no error.
    nodes: Box<[AtomicU64]>,
}

fn config(plan: &Plan, shards: usize) -> Config {
    plan.config(shards)
        .queue(QueueConfig::new("root").fair_share_timeout(2 * SWEEP).spare_masters(true))
        // At YARN's 15 s, every victim would finish first.
        .preemption(Preemption::new().kill_wait(SWEEP))
        .default_user_max_running_apps(RUNNING_APPS_PER_USER)
        .locality_delay(LocalityDelay::fixed(Duration::ZERO, SWEEP))
        .opportunistic(Opportunistic::new())
}

impl<'a> World<'a> {
    pub(super) fn start(plan: &'a Plan, settings: &Settings) -> anyhow::Result<(Self, Vec<Shard>)> {
        let gpu = plan.gpu.context("the plan has no GPUs")?;
        let mut swapped = plan.clone();
        let [first, second, ..] = &mut swapped.parents[..] else {
            anyhow::bail!("the plan has no two queues under root");
        };
        std::mem::swap(&mut first.weight, &mut second.weight);
        let configs = [plan, &swapped].map(|plan| config(plan, settings.shards));

        let auditor = settings.audit.then(|| plan.auditor(settings.shards));
        let (engine, shards) = HostedEngine::without_apps(plan, configs[0].clone(), auditor)?;
        let world = Self {
            nodes: engine.nodes.iter().map(|node| AtomicU64::new(node.to_bits())).collect(),
            seats: plan.apps.iter().map(|_| Seat::default()).collect(),
            shards: settings.shards,
            engine,
            plan,
            gpu,
            configs,
        };
        Ok((world, shards))
    }

    pub(super) fn node(&self, index: usize) -> NodeId {
        NodeId::from_bits(self.nodes[index].load(Relaxed))
    }

    pub(super) fn replace_node(&self, node: NodeId) {
        self.nodes[node.index()].store(node.to_bits(), Relaxed);
    }

    pub(super) fn into_engine(self) -> HostedEngine {
        HostedEngine { apps: self.seats.iter().map(Seat::app).collect(), ..self.engine }
    }
}
