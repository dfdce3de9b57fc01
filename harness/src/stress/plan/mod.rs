//! What a seed fixes for a whole run: the kind of queues, the types, the sizes and the tree's shape.

mod capacity;
mod configuration;
mod fair;
mod shapes;

use allotter::{Calculator, Config, Placement, ResourceType, Resources};

use super::{Dice, Settings};
use crate::audit::Auditor;

pub(super) const USERS: [&str; 5] = ["ann", "bob", "cy", "dee", "eve"];
pub(super) const GPU_MODELS: [&str; 3] = ["A10", "T4", "V100"];
/// In the order in which the engine numbers them.
const LABELS: [&str; 3] = ["", "blue", "red"];
/// A leaf with no limit of its own, so that there is always something to grant.
pub(super) const OPEN_LEAF: &str = "root.open";
/// The parent of the dynamic queues.
pub(super) const NURSERY: &str = "root.new";
/// About how many containers fill a node.
pub(super) const CONTAINERS_PER_NODE: usize = 8;

#[derive(Clone)]
pub(super) struct Plan {
    pub(super) shards: usize,
    pub(super) nodes: usize,
    pub(super) callers: usize,
    /// For each caller.
    pub(super) apps: usize,
    pub(super) nodes_per_rack: usize,
    /// In percent: about how much of the cluster the apps ask for.
    pub(super) load: usize,
    pub(super) nanos_per_step: u64,
    pub(super) is_soak: bool,
    /// The seed of the configuration that the engine starts with.
    pub(super) first_configuration: u64,
    /// The paths of the declared leaves, but for the open one.
    pub(super) leaves: Vec<String>,
    pub(super) gpu: Option<ResourceType>,
    pub(super) is_opportunistic: bool,
    /// What no reload may change.
    fixed: Config,
    calculator: Option<Calculator>,
    labels: usize,
    custom: Vec<(&'static str, ResourceType)>,
    /// Sizes are rounded up to a multiple of this.
    unit: Resources,
    sizes: Vec<Resources>,
    /// With extreme weights.
    is_extreme: bool,
    /// For comparing shares: nothing is preempted, since what runs must only turn over.
    pub(super) is_uniform: bool,
    has_every_feature: bool,
    /// Whether shares are compared on so many nodes that 1% is the whole of the bound.
    compares_closely: bool,
}

impl Plan {
    pub(super) fn draw(settings: &Settings, dice: &mut Dice) -> Self {
        // Drawn even if given, so that naming the seed's own numbers changes nothing.
        let shards = dice.of([1, 2, 2, 3, 3, 4, 4, 6, 8]);
        let nodes = dice.scaled(4..=255) as usize;
        let (shards, nodes) = (settings.shards.unwrap_or(shards), settings.nodes.unwrap_or(nodes));
        let (memory, dominant) = (Some(Calculator::Memory), Some(Calculator::Dominant));
        let all = settings.has_every_feature;
        let calculator = dice.of([None, None, None, memory, dominant, dominant]);
        // GPUs need the dominant calculator.
        let calculator = if all { calculator.and(dominant) } else { calculator };
        let mut fixed = calculator.map_or_else(Config::new, Config::capacity).shards(shards);
        let names = &["disk", "example.com/fpga"][..dice.of([0, 0, 1, 2]).max(all.into())];
        let custom = names.iter().map(|&name| (name, fixed.resource_type(name))).collect();
        let gpu = ((dice.one_in(2) || all) && calculator != memory).then(|| fixed.gpus());
        let labels = dice.of([0, 0, 1, 2]).max(all.into());
        let scanning = dice.of([Placement::BestFit, Placement::LeastFragmentation]);
        let indexed = dice.of([Placement::Pack, Placement::Spread]);
        let unit = dice.of([Resources::new(1024, 1), Resources::new(512, 1)].each_ref()).clone();
        let unit = if dice.one_in(4) || calculator.is_some() { unit } else { Resources::ZERO };
        let fixed = fixed
            // These look at every node for each grant.
            .placement(if dice.one_in(4) && nodes < 1000 { scanning } else { indexed })
            .inbox_capacity(dice.of([2, 16, 256, 65_536]).max(nodes / 100))
            .event_capacity(dice.of([1, 8, 64, 65_536, 65_536]).max(nodes / 100))
            .min_container(unit.clone())
            .increment(unit.clone());
        let callers = dice.of([1, 2, 3]);
        let mut plan = Self {
            shards,
            nodes,
            callers,
            apps: (nodes.isqrt() * dice.of([1, 2, 4]) + 3).div_ceil(callers),
            nodes_per_rack: dice.of([2, 5, 40]).max(nodes / 2500).min(nodes.div_ceil(4)),
            load: dice.of([70, 150, 300, 600]),
            nanos_per_step: dice.of([1, 4, 16]) * 1_000_000 / nodes.div_ceil(200) as u64,
            is_soak: settings.is_soak,
            first_configuration: dice.seed(),
            leaves: draw_leaves(nodes, dice),
            gpu,
            is_opportunistic: dice.one_in(2) || all,
            fixed,
            calculator,
            labels,
            custom,
            unit,
            sizes: Vec::new(),
            is_extreme: dice.one_in(4),
            is_uniform: false,
            has_every_feature: all,
            compares_closely: false,
        };
        // More than 64 share the engine's size classes.
        plan.sizes = (0..dice.of([1, 4, 12, 200])).map(|_| plan.draw_size(dice)).collect();
        plan.compares_closely = dice.one_in(10);
        plan
    }

    /// The same queues on `shards`, with nodes and containers of one size.
    pub(super) fn uniform(&self, shards: usize) -> Self {
        // The bound is 1% of the cluster, or a container for each leaf on each shard.
        let loose = (self.leaves.len() + 1) * self.shards * 100;
        let least = if self.compares_closely { loose.div_ceil(CONTAINERS_PER_NODE) } else { 0 };
        let nodes = self.nodes.max(least).clamp(16, 2000);
        let fixed = self.fixed.clone().shards(shards);
        Self { shards, fixed, nodes, is_uniform: true, is_soak: false, ..self.clone() }
    }

    pub(super) fn is_capacity(&self) -> bool {
        self.calculator.is_some()
    }

    pub(super) fn auditor(&self) -> Auditor {
        let auditor = Auditor::new(&self.custom);
        self.gpu.into_iter().fold(auditor, Auditor::with_gpus)
    }

    /// A partition, mostly the first, and its label.
    pub(super) fn draw_partition(&self, dice: &mut Dice) -> (usize, &'static str) {
        let partition = if dice.one_in(3) { dice.below(self.labels + 1) } else { 0 };
        (partition, LABELS[partition])
    }
}

fn draw_leaves(nodes: usize, dice: &mut Dice) -> Vec<String> {
    let (mut leaves, mut open) = (Vec::new(), vec![(String::from("root"), 0)]);
    let widest = 3 + nodes.ilog10() as u64;
    while let Some((path, depth)) = open.pop() {
        if depth == 0 || (depth < 4 && dice.one_in(depth + 1)) {
            let children = (b'a'..).take(dice.within(1..=widest) as usize);
            open.extend(children.map(|name| (format!("{path}.{}", char::from(name)), depth + 1)));
        } else {
            leaves.push(path);
        }
    }
    leaves
}
