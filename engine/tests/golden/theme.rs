//! What a seed settles for its whole scenario, and the sizes that follow from that.

use allotter::*;

use crate::dice::Dice;

pub const USERS: [&str; 4] = ["ann", "bob", "cat", "dan"];
pub const RACKS: [&str; 3] = ["r0", "r1", "r2"];
pub const MODELS: [&str; 2] = ["T4", "V100"];

pub struct Theme {
    /// All that a reload must not change.
    pub base: Config,
    pub is_capacity: bool,
    pub gpu: Option<ResourceType>,
    pub custom_types: Vec<ResourceType>,
    pub labels: Vec<&'static str>,
    /// Each parent before its children, without the root.
    pub queues: Vec<String>,
    pub nodes: u64,
    /// A usual node's GB, and its cores.
    pub node_size: u64,
    pub has_dynamic_queues: bool,
    pub has_opportunistic: bool,
    pub has_borrowing: bool,
    pub has_preemption: bool,
    pub has_reservations: bool,
    pub has_many_sizes: bool,
    /// Most apps go to one leaf.
    pub is_crowded: bool,
    /// One pass cannot grant all that fits.
    pub is_vast: bool,
    /// Each of these is in percent, and often 0 so that the engine's plain paths are taken too.
    pub maxima: u64,
    pub app_limits: u64,
    pub masters: u64,
    pub preferences: u64,
}

impl Theme {
    pub fn draw(dice: &mut Dice) -> Self {
        use Placement::*;
        let (memory, dominant) = (Some(Calculator::Memory), Some(Calculator::Dominant));
        let calculator = dice.pick(&[None, None, None, None, memory, dominant, dominant]);
        let mut base =
            calculator.map_or_else(|| Config::new().app_priorities(false), Config::capacity);
        base =
            base.placement(dice.pick(&[Pack, Pack, Spread, Spread, BestFit, LeastFragmentation]));
        base = dice.maybe(12, base, |it, dice| it.event_capacity(dice.pick(&[1, 3, 8, 20])));
        let gpu = (calculator != memory && dice.chance(35)).then(|| base.gpus());
        let custom = &["fpga", "disk", "licence"][..dice.pick(&[0, 0, 0, 0, 1, 2, 3, 3])];
        let custom_types = custom.iter().map(|name| base.resource_type(name)).collect();
        let labels = if calculator.is_some() { dice.pick(&[0, 0, 1, 2]) } else { 0 };
        let labels = ["red", "blue"][..labels].to_vec();
        let (is_vast, has_opportunistic) = (dice.chance(3), dice.chance(40));
        Self {
            base: labels.iter().fold(base, |config, &label| config.label(label)),
            is_capacity: calculator.is_some(),
            gpu,
            custom_types,
            labels,
            queues: tree(dice),
            nodes: if dice.chance(8) { dice.between(20, 80) } else { dice.between(2, 10) },
            node_size: if is_vast { 256 } else { dice.pick(&[8, 8, 16, 32]) },
            has_dynamic_queues: dice.chance(25),
            has_opportunistic,
            has_borrowing: has_opportunistic && dice.chance(55),
            has_preemption: dice.chance(55),
            has_reservations: dice.chance(40),
            has_many_sizes: dice.chance(15),
            is_crowded: dice.chance(20),
            is_vast,
            maxima: dice.pick(&[0, 0, 25, 60]),
            app_limits: dice.pick(&[0, 0, 30]),
            masters: dice.pick(&[0, 0, 30, 80]),
            preferences: dice.pick(&[0, 0, 15, 50]),
        }
    }

    pub fn types(&self) -> Vec<ResourceType> {
        let others = self.gpu.iter().chain(&self.custom_types).copied();
        [ResourceType::MEMORY, ResourceType::CPU].into_iter().chain(others).collect()
    }

    pub fn children(&self, parent: &str) -> Vec<String> {
        let is_child = |path: &&String| path.rsplit_once('.').unwrap().0 == parent;
        self.queues.iter().filter(is_child).cloned().collect()
    }

    pub fn leaves(&self) -> Vec<String> {
        self.queues.iter().filter(|it| self.children(it).is_empty()).cloned().collect()
    }

    /// About this part of the cluster's memory and CPU.
    pub fn part(&self, percent: u64) -> Resources {
        let amount = (self.nodes * self.node_size * percent / 100).max(1);
        Resources::new(amount * 1024, amount)
    }

    pub fn draw_node(&self, dice: &mut Dice) -> Resources {
        let [gb, cores] = [(); 2].map(|()| self.node_size * dice.pick(&[1, 2, 2, 2, 2, 3]) / 2);
        let mut size = Resources::new(gb * 1024, cores);
        if let Some(gpu) = self.gpu {
            size = size.with(gpu, dice.pick(&[0, 1000, 2000, 4000, 8000]));
        }
        self.custom_types.iter().fold(size, |it, &kind| it.with(kind, dice.pick(&[0, 3, 8, 100])))
    }

    pub fn draw_container(&self, dice: &mut Dice) -> Resources {
        let mut size = match dice.below(100) {
            0 => Resources::new(self.node_size * 4096, 1),
            1..13 => {
                Resources::new(self.node_size * dice.pick(&[512, 768, 1024]), dice.between(1, 6))
            }
            _ if self.has_many_sizes => {
                Resources::new(128 * dice.between(1, 40), dice.between(1, 4))
            }
            13..55 => Resources::new(1024, 1),
            _ => {
                Resources::new(dice.pick(&[512, 1024, 2048, 2048, 3072, 4096]), dice.between(1, 3))
            }
        };
        if let Some(gpu) = self.gpu.filter(|_| dice.chance(45)) {
            size = size.with(gpu, dice.pick(&[100, 250, 500, 500, 700, 1000, 1000, 2000, 4000]));
        }
        for &kind in &self.custom_types {
            size = dice.maybe(20, size, |it, dice| it.with(kind, dice.between(1, 3)));
        }
        size
    }
}

fn tree(dice: &mut Dice) -> Vec<String> {
    let mut queues = Vec::new();
    let mut parents = vec![(String::from("root"), dice.pick(&[1, 2, 2, 2, 3, 3, 4]))];
    let mut branching = dice.pick(&[0, 40, 70]);
    while let Some((parent, children)) = parents.pop() {
        for name in &["a", "b", "c", "d"][..children] {
            queues.push(format!("{parent}.{name}"));
            if dice.chance(branching) {
                parents.push((format!("{parent}.{name}"), dice.pick(&[1, 2, 2, 3])));
            }
        }
        branching /= 2;
    }
    queues
}
