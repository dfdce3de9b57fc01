//! Random histories.
//!
//! Amounts come from a few small multiples, so that exact ties are common. Weights are those that
//! an `f64` holds exactly, so that the engine's one division keeps every tie and every difference.

use std::ops::RangeInclusive;

use allotter_harness::reference::{
    AppOrder, Calculator, CapacityRules, Family, LabelRules, Needs, NodeTraits, Placement, Policy,
    QueueRules,
};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::history::{History, Layout, Step, Wish};

pub const POLICIES: [Policy; 3] = [Policy::Fair, Policy::Drf, Policy::Fifo];

/// The type that is GPUs, if any is.
pub const GPU: usize = 2;

pub fn capacity(calculator: Calculator) -> Family {
    Family::Capacity { calculator, min_container: vec![unit(0), unit(1)] }
}

#[derive(Clone, Copy, Debug)]
pub enum Tree {
    /// Each queue hangs from any earlier one.
    Bushy,
    /// Each queue hangs from one of the last two.
    Deep,
    /// Every queue hangs from the root.
    Wide,
}

/// What kind of history to make.
#[derive(Clone, Debug)]
pub struct Shape {
    pub types: RangeInclusive<usize>,
    /// It needs three types.
    pub has_gpus: bool,
    pub labels: usize,
    pub lent: Vec<usize>,
    pub relabels: bool,
    pub resizes: bool,
    pub has_gpu_quotas: bool,
    /// It needs fair queues.
    pub has_history: bool,
    pub families: Vec<Family>,
    pub tree: Tree,
    pub queues: RangeInclusive<usize>,
    pub policies: Vec<Policy>,
    /// The chance that a queue has a maximum.
    pub limited: f64,
    /// How many nodes and apps come before the random steps.
    pub nodes: RangeInclusive<usize>,
    pub apps: RangeInclusive<usize>,
    pub users: usize,
    /// A node's size is multiplied by this.
    pub node_scale: u64,
    /// Containers get up to this many extra MB, which makes their sizes distinct.
    pub odd_memory: u64,
    pub steps: usize,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            types: 2..=3,
            has_gpus: false,
            labels: 0,
            lent: Vec::new(),
            relabels: false,
            resizes: false,
            has_gpu_quotas: false,
            has_history: false,
            families: vec![Family::default()],
            tree: Tree::Bushy,
            queues: 1..=8,
            policies: POLICIES.to_vec(),
            limited: 0.3,
            nodes: 0..=6,
            apps: 0..=10,
            users: 3,
            node_scale: 1,
            odd_memory: 0,
            steps: 80,
        }
    }
}

impl Shape {
    pub fn histories(&self) -> BoxedStrategy<History> {
        let shape = self.clone();
        let of_types = move |types| {
            let opening = (
                vec(shape.add_node(types, 0), shape.nodes.clone()),
                vec(shape.submit(types), shape.apps.clone()),
            );
            (shape.layout(types), opening, vec(shape.step(types), 0..=shape.steps)).prop_map(
                |(layout, (nodes, apps), rest)| History {
                    layout,
                    steps: [nodes, apps, rest, vec![Step::Settle { first: 0 }]].concat(),
                },
            )
        };
        self.types.clone().prop_flat_map(of_types).boxed()
    }

    fn layout(&self, types: usize) -> BoxedStrategy<Layout> {
        let (tree, gpu_models) = (self.tree, self.has_gpus.then_some(["A10", "T4"]));
        let parent = move |position: usize, pick: usize| match tree {
            Tree::Bushy => pick % (position + 1),
            Tree::Deep => position.saturating_sub(pick % 2),
            Tree::Wide => 0,
        };
        let queues = vec((pick(), self.rules(types, self.limited, 1)), self.queues.clone());
        let lent = self.lent.clone();
        let placement = select(vec![Placement::Pack, Placement::Spread]);
        let root = self.rules(types, self.limited / 3.0, 4);
        (select(self.families.clone()), placement, select(self.policies.clone()), root, queues)
            .prop_map(move |(family, placement, default_policy, root, queues)| Layout {
                types,
                gpu_models,
                lent: lent.clone(),
                family,
                placement,
                default_policy,
                root,
                queues: (queues.into_iter().enumerate())
                    .map(|(position, (pick, rules))| (parent(position, pick), rules))
                    .collect(),
            })
            .boxed()
    }

    fn rules(&self, types: usize, limited: f64, scale: u64) -> BoxedStrategy<QueueRules> {
        let (scale, per_gpu) = (scale * self.node_scale, self.per_gpu());
        let min = amounts(types, 0..=12, 0.5).prop_map(move |min| scaled(min, scale, per_gpu));
        let bounds = vec(option::weighted(1.5 / types as f64, 0..=24u64), types);
        let max = bounds.prop_map(move |bounds| {
            let in_units = |(kind, most): (usize, Option<u64>)| {
                Some(most? * unit(kind) * scale * if kind == GPU { per_gpu } else { 1 })
            };
            bounds.into_iter().enumerate().map(in_units).collect::<Vec<_>>()
        });
        let chances = (0.0..1.0, 0.0..1.0);
        let label = (weight(), max_percent(limited), proptest::bool::weighted(0.15)).prop_map(
            |(weight, max_percent, is_barred)| LabelRules { weight, max_percent, is_barred },
        );
        let quotas = vec(
            option::weighted(0.4, select(vec![0, 500, 1000, 3000])),
            2 * usize::from(self.has_gpu_quotas),
        );
        let recent = select(if self.has_history { vec![0, 1, 2, 4] } else { vec![0] });
        (
            select(self.policies.clone()),
            weight(),
            min,
            max,
            chances,
            capacity_rules(limited, self.users),
            (vec(label, self.labels), quotas, recent),
        )
            .prop_map(
                move |(
                    policy,
                    weight,
                    min,
                    max,
                    (for_min, for_max),
                    capacity,
                    (labels, gpu_quotas, recent_usage),
                )| QueueRules {
                    labels,
                    gpu_quotas,
                    recent_usage,
                    capacity,
                    policy,
                    weight,
                    min: if for_min > 0.6 { min } else { Vec::new() },
                    max: if for_max > 1.0 - limited { max } else { Vec::new() },
                },
            )
            .boxed()
    }

    fn per_gpu(&self) -> u64 {
        if self.has_gpus { 1000 } else { 1 }
    }

    fn step(&self, types: usize) -> BoxedStrategy<Step> {
        let node_steps = prop_oneof![
            3 => self.add_node(types, 3),
            2 => (pick(), self.node_size(types))
                .prop_map(|(node, size)| Step::ResizeNode { node, size }),
            1 => pick().prop_map(|node| Step::DrainNode { node }),
            1 => pick().prop_map(|node| Step::RemoveNode { node }),
        ];
        let ask_steps = prop_oneof![
            3 => (pick(), self.wish(types)).prop_map(|(app, wish)| Step::Ask { app, wish }),
            3 => (pick(), 0..8u32).prop_map(|(ask, count)| Step::Add { ask, count }),
            2 => (pick(), 0..6u32).prop_map(|(ask, count)| Step::Set { ask, count }),
            1 => pick().prop_map(|ask| Step::Cancel { ask }),
        ];
        let usual = prop_oneof![
            3 => node_steps,
            6 => ask_steps,
            2 => self.submit(types),
            1 => pick().prop_map(|app| Step::Finish { app }),
            1 => (pick(), -1..=2).prop_map(|(app, priority)| Step::SetPriority { app, priority }),
            5 => (pick(), 1..=8usize, any::<bool>())
                .prop_map(|(first, count, by_inbox)| Step::Release { first, count, by_inbox }),
            3 => pick().prop_map(|shard| Step::Pass { shard }),
            3 => pick().prop_map(|first| Step::Settle { first }),
        ];
        let relabel =
            (pick(), 0..=self.labels).prop_map(|(node, label)| Step::SetLabel { node, label });
        let resize = (pick(), 1..=6u64)
            .prop_map(|(container, units)| Step::Resize { container, memory: units * unit(0) });
        let all = [
            (true, 16, usual.boxed()),
            (self.relabels, 1, relabel.boxed()),
            (self.resizes, 4, resize.boxed()),
        ];
        proptest::strategy::Union::new_weighted(
            all.into_iter().filter(|it| it.0).map(|it| (it.1, it.2)).collect(),
        )
        .boxed()
    }

    fn add_node(&self, types: usize, most_running: usize) -> BoxedStrategy<Step> {
        let without_gpus = Self { has_gpus: false, ..self.clone() };
        let size = without_gpus.container_size(if self.has_gpus { GPU } else { types });
        let size = size.prop_map(move |size| [size, vec![0; types]].concat()[..types].to_vec());
        let traits = (0..=self.labels, option::weighted(0.8, 0..2usize))
            .prop_map(|(label, gpu_model)| NodeTraits { label, gpu_model });
        (self.node_size(types), traits, pick(), vec((pick(), size), 0..=most_running))
            .prop_map(|(size, traits, shard, running)| Step::AddNode {
                size,
                traits,
                shard,
                running,
            })
            .boxed()
    }

    fn submit(&self, types: usize) -> BoxedStrategy<Step> {
        let asks = vec(self.wish(types), 1..=2);
        (pick(), 0..self.users, 0..=1, asks)
            .prop_map(|(leaf, user, priority, asks)| Step::Submit { leaf, user, priority, asks })
            .boxed()
    }

    fn wish(&self, types: usize) -> BoxedStrategy<Wish> {
        let (models, has_gpus) =
            (select(vec![vec![], vec![], vec![0], vec![1], vec![0, 1]]), self.has_gpus);
        (
            self.container_size(types),
            0..=self.labels,
            models,
            0..=10 * self.node_scale as u32,
            -1..=1,
        )
            .prop_map(move |(size, label, mut gpu_models, count, priority)| {
                gpu_models.retain(|_| has_gpus && size[GPU] > 0);
                Wish { size, needs: Needs { label, gpu_models }, count, priority }
            })
            .boxed()
    }

    /// Most nodes have memory and CPU. Some lack a type, so a cluster's total can be 0.
    fn node_size(&self, types: usize) -> BoxedStrategy<Vec<u64>> {
        let (scale, per_gpu) = (self.node_scale, self.per_gpu());
        let built_in = || select(vec![16, 16, 16, 8, 8, 12, 24, 3, 0]);
        (built_in(), built_in(), amounts(types, 2..=8, 0.6))
            .prop_map(move |(memory, cpu, mut size)| {
                (size[0], size[1]) = (memory * unit(0), cpu * unit(1));
                scaled(size, scale, per_gpu)
            })
            .boxed()
    }

    /// One in six needs no memory, and so has no demand under the fair policy.
    fn container_size(&self, types: usize) -> BoxedStrategy<Vec<u64>> {
        let custom = match self.has_gpus {
            true => select(vec![0, 0, 250, 300, 500, 700, 1000, 2000])
                .prop_map(|it| vec![0, 0, it])
                .boxed(),
            false => amounts(types, 1..=2, 1.0 / types as f64).boxed(),
        };
        (select(vec![1, 1, 2, 2, 4, 0]), 0..=self.odd_memory, 0..=3u64, custom)
            .prop_map(|(memory, odd, cpu, mut size)| {
                size[0] = if memory == 0 { 0 } else { memory * unit(0) + odd };
                size[1] = cpu * unit(1);
                if size.iter().all(|&amount| amount == 0) {
                    size[1] = unit(1);
                }
                size
            })
            .boxed()
    }
}

fn max_percent(limited: f64) -> impl Strategy<Value = Option<u64>> {
    option::weighted(limited.max(0.01) / 2.0, select(vec![30, 50, 75, 100]))
}

fn capacity_rules(limited: f64, users: usize) -> impl Strategy<Value = CapacityRules> {
    let app_order = select(vec![AppOrder::Fifo, AppOrder::Fair, AppOrder::FairBySize]);
    let factor = select(vec![None, None, Some(500), Some(1000), Some(2500)]);
    let user_weights = vec(select(vec![1000, 1000, 500, 2000]), users);
    let orders = (-1..=1, any::<bool>(), app_order);
    (max_percent(limited), orders, select(vec![100, 50, 25, 1]), factor, user_weights).prop_map(
        |(max_percent, orders, min_user_percent, user_limit_factor, user_weights)| CapacityRules {
            max_percent,
            priority: orders.0,
            orders_by_priority: orders.1,
            app_order: orders.2,
            min_user_percent,
            user_limit_factor,
            user_weights,
        },
    )
}

/// In thousandths.
pub fn weight() -> impl Strategy<Value = u64> {
    select(vec![1000, 1000, 0, 500, 2000, 3000])
}

/// Each type has, with the chance `present`, a number of its units, and otherwise 0.
pub fn amounts(
    types: usize,
    units: RangeInclusive<u64>,
    present: f64,
) -> impl Strategy<Value = Vec<u64>> {
    vec(option::weighted(present, units), types).prop_map(|all| {
        all.into_iter().enumerate().map(|(kind, units)| units.unwrap_or(0) * unit(kind)).collect()
    })
}

fn unit(kind: usize) -> u64 {
    match kind {
        0 => 512,
        1 => 250,
        _ => 1,
    }
}

fn scaled(mut amounts: Vec<u64>, scale: u64, per_gpu: u64) -> Vec<u64> {
    amounts.get_mut(GPU).into_iter().for_each(|amount| *amount *= per_gpu);
    amounts.into_iter().map(|amount| amount * scale).collect()
}

fn pick() -> impl Strategy<Value = usize> {
    0..10_000usize
}
