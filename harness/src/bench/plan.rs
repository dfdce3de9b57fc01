//! A workload's cluster and apps, as plain data from which both the engine and the auditor start.

use std::sync::Arc;

use allotter::{
    Calculator, Capacity, Config, Policy, QueueConfig, Reservations, ResourceType, Resources,
};

use crate::audit::{Auditor, Guarantee, QueueRules, Rules};

pub(super) const NODE_SIZE: Resources = Resources::new(131_072, 128);

/// Memory in MB and vcores of app `a`'s containers, by `a` mod 4.
const CONTAINER_SIZES: [(u64, u64); 4] = [(1024, 1), (2048, 4), (4096, 2), (8192, 2)];

/// The size of each container of the app with this number.
pub(super) fn container_size(app: usize) -> Resources {
    let (memory_mb, vcores) = CONTAINER_SIZES[app % CONTAINER_SIZES.len()];
    Resources::new(memory_mb, vcores)
}

/// Its thousandths of a GPU, where apps share GPUs. Each size meets each share.
pub(super) fn gpu_share(app: usize) -> u64 {
    [250, 500, 700, 1000][app / CONTAINER_SIZES.len() % 4]
}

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
    /// The custom type that is placed on devices.
    pub gpu: Option<ResourceType>,
    pub queues: Queues,
    /// App `a` belongs to user `a` mod this.
    pub users: usize,
    /// Whether each container has an ask of its own, in place of a count in its app's one ask.
    pub asks_by_task: bool,
    /// Whether the racks lie in blocks.
    pub has_blocks: bool,
    pub parents: Vec<QueuePlan>,
    pub leaves: Vec<QueuePlan>,
    pub nodes: Vec<Resources>,
    pub apps: Vec<AppPlan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queues {
    /// Fair queues, all with this policy.
    Fair(Policy),
    /// Capacity queues, with YARN's default limits on users and its reservations.
    Capacity,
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

    pub(super) fn with_queues(
        scale: Scale,
        policy: Policy,
        parents: Vec<QueuePlan>,
        leaves: Vec<QueuePlan>,
    ) -> Self {
        let app = |index: usize| {
            let leaf = index * leaves.len() / scale.apps;
            AppPlan { leaf, size: container_size(index), role: Role::Churns }
        };
        Self {
            custom_types: Vec::new(),
            gpu: None,
            queues: Queues::Fair(policy),
            users: 1,
            asks_by_task: false,
            has_blocks: false,
            nodes: vec![NODE_SIZE; scale.nodes],
            apps: (0..scale.apps).map(app).collect(),
            parents,
            leaves,
        }
    }

    pub(super) fn declare(&mut self, name: &'static str) -> ResourceType {
        let kind = self.config(1).resource_type(name);
        self.custom_types.push((name, kind));
        kind
    }

    pub(super) fn declare_gpus(&mut self) -> ResourceType {
        let gpu = self.declare("gpu-milli");
        *self.gpu.insert(gpu)
    }

    pub(super) fn user_of(&self, app: usize) -> String {
        format!("user{}", app % self.users)
    }

    pub fn total_memory_mb(&self) -> u64 {
        self.nodes.iter().map(Resources::memory_mb).sum()
    }

    fn queues(&self) -> impl Iterator<Item = &QueuePlan> {
        self.parents.iter().chain(&self.leaves)
    }

    pub(super) fn config(&self, shards: usize) -> Config {
        let mut config = match self.queues {
            Queues::Fair(policy) => Config::new().default_policy(policy),
            // YARN's 10,000 apps, split by capacity, would leave the smallest leaves one each.
            Queues::Capacity => Config::capacity(Calculator::Dominant)
                .max_apps_per_queue(self.apps.len() as u32)
                .reservations(Reservations::new()),
        };
        for (name, _) in &self.custom_types {
            config.resource_type(name);
        }
        if self.gpu.is_some() {
            config.gpus();
        }
        self.queues().fold(config.shards(shards), |config, queue| {
            let named = QueueConfig::new(&queue.path);
            let weighted = match self.queues {
                Queues::Fair(_) => named.weight(queue.weight),
                Queues::Capacity => named.capacity(Capacity::weight(queue.weight)),
            };
            config.queue(queue.max.iter().cloned().fold(weighted, QueueConfig::max))
        })
    }

    pub(super) fn auditor(&self, shards: usize) -> Auditor {
        let mut auditor =
            self.gpu.into_iter().fold(Auditor::new(&self.custom_types), Auditor::with_gpus);
        if self.queues == Queues::Capacity {
            auditor = auditor.with_rules(self.capacity_rules(), shards);
        }
        for queue in self.queues() {
            if let Some(max) = &queue.max {
                let bounds = [ResourceType::MEMORY, ResourceType::CPU].map(|it| (it, max.get(it)));
                auditor.limit_queue(&queue.path, &bounds);
            }
        }
        auditor
    }

    fn capacity_rules(&self) -> Rules {
        let rules = |queue: &QueuePlan| {
            let guarantees = vec![Guarantee::Weight(queue.weight)];
            let rules =
                QueueRules { guarantees, user_limit_factor: Some(1.0), ..Default::default() };
            (queue.path.clone(), Arc::new(rules))
        };
        Rules {
            queues: self.queues().map(rules).collect(),
            capacity: Some((Calculator::Dominant, container_size(0))),
            ..Rules::default()
        }
    }
}
