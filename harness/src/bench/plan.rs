//! A workload's cluster and apps, as plain data from which both the engine and the auditor start.

use allotter::{Config, Policy, QueueConfig, ResourceType, Resources};

use crate::audit::Auditor;

pub(super) const NODE_SIZE: Resources = Resources::new(131_072, 128);

/// Memory in MB and vcores of app `a`'s containers, by `a` mod 4.
const CONTAINER_SIZES: [(u64, u64); 4] = [(1024, 1), (2048, 4), (4096, 2), (8192, 2)];

/// How large a workload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    pub nodes: usize,
    pub apps: usize,
    /// How many children a queue has at each level, where the workload has a tree.
    pub fanout: [usize; 3],
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub custom_types: Vec<(&'static str, ResourceType)>,
    /// The policy of every queue.
    pub policy: Policy,
    pub parents: Vec<QueuePlan>,
    pub leaves: Vec<QueuePlan>,
    pub nodes: Vec<Resources>,
    pub apps: Vec<AppPlan>,
}

#[derive(Clone, Debug)]
pub struct QueuePlan {
    pub path: String,
    pub weight: f64,
    /// A bound on memory and CPU.
    pub max: Option<Resources>,
}

#[derive(Clone, Debug)]
pub struct AppPlan {
    /// An index into [`Plan::leaves`].
    pub leaf: usize,
    /// The size of each of its containers.
    pub size: Resources,
    pub role: Role,
}

/// What becomes of an app's containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// They finish in their turn.
    Churns,
    /// They never finish.
    Holds,
}

impl QueuePlan {
    pub(super) fn child(parent: &str, index: usize) -> Self {
        Self { path: format!("{parent}.q{index}"), weight: (1 + index % 3) as f64, max: None }
    }
}

impl Plan {
    /// Three levels of queues under drf.
    pub(super) fn tree(scale: Scale) -> Self {
        let mut parents = Vec::new();
        let mut level: Vec<_> =
            (0..scale.fanout[0]).map(|at| QueuePlan::child("root", at)).collect();
        for &fanout in &scale.fanout[1..] {
            let children = level
                .iter()
                .flat_map(|parent| (0..fanout).map(|at| QueuePlan::child(&parent.path, at)))
                .collect();
            parents.extend(std::mem::replace(&mut level, children));
        }
        Self::with_queues(scale, Policy::Drf, parents, level)
    }

    /// One queue under fair.
    pub(super) fn one_leaf(scale: Scale) -> Self {
        Self::with_queues(scale, Policy::Fair, Vec::new(), vec![QueuePlan::child("root", 0)])
    }

    fn with_queues(
        scale: Scale,
        policy: Policy,
        parents: Vec<QueuePlan>,
        leaves: Vec<QueuePlan>,
    ) -> Self {
        let app = |index: usize| {
            let (memory_mb, vcores) = CONTAINER_SIZES[index % CONTAINER_SIZES.len()];
            let leaf = index * leaves.len() / scale.apps;
            AppPlan { leaf, size: Resources::new(memory_mb, vcores), role: Role::Churns }
        };
        let apps = (0..scale.apps).map(app).collect();
        let nodes = vec![NODE_SIZE; scale.nodes];
        Self { custom_types: Vec::new(), policy, parents, leaves, nodes, apps }
    }

    pub(super) fn declare(&mut self, name: &'static str) -> ResourceType {
        let kind = self.config(1).resource_type(name);
        self.custom_types.push((name, kind));
        kind
    }

    pub fn total_memory_mb(&self) -> u64 {
        self.nodes.iter().map(Resources::memory_mb).sum()
    }

    fn queues(&self) -> impl Iterator<Item = &QueuePlan> {
        self.parents.iter().chain(&self.leaves)
    }

    pub(super) fn config(&self, shards: usize) -> Config {
        let mut config = Config::new().shards(shards).default_policy(self.policy);
        for (name, _) in &self.custom_types {
            config.resource_type(name);
        }
        self.queues().fold(config, |config, queue| {
            let weighted = QueueConfig::new(&queue.path).weight(queue.weight);
            config.queue(match &queue.max {
                Some(max) => weighted.max(max.clone()),
                None => weighted,
            })
        })
    }

    pub(super) fn auditor(&self) -> Auditor {
        let mut auditor = Auditor::new(&self.custom_types);
        for queue in self.queues() {
            if let Some(max) = &queue.max {
                let bounds = [ResourceType::MEMORY, ResourceType::CPU].map(|it| (it, max.get(it)));
                auditor.limit_queue(&queue.path, &bounds);
            }
        }
        auditor
    }
}
