//! A variant's queues, nodes, apps and sizes.

use std::time::Duration;

use allotter::{
    AppSpec, Calculator, Capacity, Config, LocalityDelay, NodeSpec, PlacementRule, Policy,
    Preemption, QueueConfig, Reservations, ResourceType, Resources,
};

use super::variant::{Variant, Work};
use crate::bench::plan::{container_size, gpu_share};

const NODE_SIZE: Resources = Resources::new(65_536, 64);
const NODES_PER_RACK: usize = 40;
const NODES_PER_LEAF: usize = 10;
const LEAVES_PER_PARENT: usize = 20;
/// The parent of the queues that apps make for themselves.
const OWN: &str = "own";
/// The queue beneath which the whole tree is created from templates.
const CREATED: &str = "created";
const GPU_MODELS: [&str; 2] = ["A100", "H100"];
/// 360 turnovers of the cluster.
const HALF_LIFE: Duration = Duration::from_secs(3600);
/// No app lasts that long.
const LIFETIME: Duration = Duration::from_secs(365 * 86_400);

pub(super) struct Cluster {
    pub(super) variant: Variant,
    pub(super) nodes: usize,
    pub(super) apps: usize,
    leaves: usize,
    gpu: Option<ResourceType>,
}

impl Cluster {
    pub(super) fn new(variant: &Variant, nodes: usize) -> Self {
        Self {
            variant: variant.clone(),
            nodes,
            apps: nodes.max(variant.users.unwrap_or(0)),
            leaves: if variant.users.is_some() { 1 } else { nodes.div_ceil(NODES_PER_LEAF) },
            gpu: variant.has_gpus.then(|| Config::new().gpus()),
        }
    }

    pub(super) fn config(&self) -> Config {
        let variant = &self.variant;
        let mut config = match variant.has_capacity_queues {
            true => Config::capacity(Calculator::Dominant).max_apps_per_queue(u32::MAX),
            false => Config::new().default_policy(Policy::Drf),
        };
        if variant.has_gpus {
            config.gpus();
        }
        let declare = if variant.lends { Config::non_exclusive_label } else { Config::label };
        config = self.labels().fold(config.placement(variant.placement), declare);
        config = if variant.has_templates {
            self.with_templates(config)
        } else {
            self.with_tree(config)
        };
        if variant.has_half_life {
            config = config.usage_half_life(HALF_LIFE);
        }
        if let Some(part) = variant.root_max {
            config = config.queue(QueueConfig::new("root").max(self.part_of_cluster(part)));
        }
        if variant.has_locality_delay {
            let second = Duration::from_secs(1);
            config = config.locality_delay(LocalityDelay::fixed(second, second));
        }
        if variant.reserves {
            config = config.reservations(Reservations::new());
        }
        config = config.list_containers(variant.lists_containers);
        if variant.preempts {
            config = config.preemption(Preemption::new().within_queues(variant.preempts_within));
        }
        if variant.work != Work::ShortAppsInOwnQueues {
            return config;
        }
        let own = self.queue(OWN.into(), self.leaves as f64);
        match variant.has_capacity_queues {
            true => config.queue(own.auto_create(self.queue("any".into(), 1.0))),
            false => config
                .queue(own.parent())
                .placement_rules([PlacementRule::specified(), PlacementRule::reject()]),
        }
    }

    fn with_tree(&self, config: Config) -> Config {
        let parents = (0..self.leaves.div_ceil(LEAVES_PER_PARENT))
            .map(|it| self.queue(format!("p{it}"), 1.0));
        parents.chain((0..self.leaves).map(|it| self.leaf(it))).fold(config, Config::queue)
    }

    fn with_templates(&self, config: Config) -> Config {
        let template = |pattern: &str| self.queue(pattern.into(), 2.0);
        let top = self.queue(CREATED.into(), 1.0).parent().max_children(self.leaves as u32);
        let top = top.max_depth(2).parent_template(template("*")).leaf_template(template("*.*"));
        match self.variant.has_capacity_queues {
            true => config.queue(top.auto_create(template("any"))),
            false => config
                .queue(top)
                .placement_rules([PlacementRule::specified(), PlacementRule::reject()]),
        }
    }

    fn labels(&self) -> impl Iterator<Item = String> {
        (1..=self.variant.labels).map(|it| self.label(it))
    }

    /// Nodes and apps are dealt out among the partitions.
    pub(super) fn label(&self, number: usize) -> String {
        match number % (self.variant.labels + 1) {
            0 => String::new(),
            partition => format!("l{partition}"),
        }
    }

    fn queue(&self, path: String, weight: f64) -> QueueConfig {
        let queue = QueueConfig::new(path);
        if !self.variant.has_capacity_queues {
            return queue.weight(weight);
        }
        let queue = queue.capacity(Capacity::weight(weight));
        self.labels()
            .fold(queue, |queue, label| queue.label_capacity(label, Capacity::weight(weight)))
    }

    fn leaf(&self, number: usize) -> QueueConfig {
        let (variant, weight) = (&self.variant, (1 + number % 3) as f64);
        let mut leaf = self.queue(path_of(number), weight);
        if let Some(times) = variant.leaf_max {
            // The mean weight is 2.
            leaf = leaf.max(self.part_of_cluster(times * weight / 2.0 / self.leaves as f64));
        }
        if variant.is_elastic && variant.has_capacity_queues {
            leaf = leaf.user_limit_factor(None);
        }
        if let Some(users) = variant.users.filter(|_| variant.are_users_even) {
            leaf = leaf.min_user_limit_percent(100.0 / users as f64);
        }
        if variant.has_gpu_quotas {
            // Its even share of the model, which has half of the nodes.
            leaf = leaf.gpu_quota(GPU_MODELS[1], (8000 * self.nodes / 2 / self.leaves) as u64);
        }
        if variant.preempts && !variant.has_capacity_queues {
            leaf = leaf.fair_share_timeout(Duration::from_secs(2));
        }
        leaf
    }

    fn part_of_cluster(&self, part: f64) -> Resources {
        let of = |amount: u64| (part * self.nodes as f64 * amount as f64) as u64;
        Resources::new(of(NODE_SIZE.memory_mb()), of(NODE_SIZE.milli_cpu() / 1000))
    }

    pub(super) fn node(&self, number: usize) -> NodeSpec {
        let size = self.gpu.map_or(NODE_SIZE, |gpu| NODE_SIZE.with(gpu, 8000));
        let node = NodeSpec::new(size)
            .rack(format!("/r{}", number / NODES_PER_RACK))
            .label(self.label(number));
        if self.variant.has_gpu_quotas { node.gpu_model(GPU_MODELS[number % 2]) } else { node }
    }

    pub(super) fn app(&self, number: usize) -> AppSpec {
        let queue = match self.variant.work {
            Work::ShortAppsInOwnQueues => format!("{OWN}.q{number}"),
            Work::ShortApps => path_of(number % self.leaves),
            _ => path_of(number * self.leaves / self.apps),
        };
        let variant = &self.variant;
        let app = AppSpec::new().queue(if variant.has_templates {
            format!("{CREATED}.{queue}")
        } else {
            queue
        });

        let names_label = variant.labels > 0 && !variant.lends;
        let app = if names_label { app.label(self.label(number)) } else { app };
        let app = if variant.has_priorities { app.priority((number % 3) as i32) } else { app };
        let app = if variant.has_lifetimes { app.lifetime(LIFETIME) } else { app };
        self.variant
            .users
            .into_iter()
            .fold(app, |app, users| app.user(format!("u{}", number % users)))
    }

    pub(super) fn size(&self, number: usize) -> Resources {
        let size = match self.variant.sizes {
            // Two primes scatter them over 1 to 8 GB and 0.5 to 4 cores.
            Some(sizes) => {
                let serial = (number % sizes) as u64;
                Resources::new(1024 + serial * 7919 % 7168, 0)
                    .with(ResourceType::CPU, 500 + serial * 104_729 % 3499)
            }
            None => container_size(number),
        };
        self.gpu.into_iter().fold(size, |size, gpu| size.with(gpu, gpu_share(number)))
    }
}

fn path_of(leaf: usize) -> String {
    format!("p{}.q{leaf}", leaf / LEAVES_PER_PARENT)
}
