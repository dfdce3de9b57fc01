//! Best fit and least fragmentation, the placements that give every node a score.

use super::fragmentation::Shapes;
use super::scores::Score;
use super::{Node, NodeIndex, Nodes};
use crate::config::{Config, Placement};
use crate::core::indices::Class;
use crate::model::{GpuSet, Partition, Resources, WHOLE};
use crate::shared::Ask;

/// Best fit weighs what is left on a node as parts of so many cores and so many devices.
const FULL_CPU: f64 = 128_000.0;
const FULL_GPU: f64 = 8.0 * WHOLE as f64;

impl Nodes {
    /// For an ask that has just been opened.
    pub(in crate::core) fn learn_shape(&mut self, config: &Config, ask: &Ask) {
        let amount = config.gpu_in(&ask.size);
        if amount > 0 && config.placement == Placement::LeastFragmentation {
            let count = ask.demand.pending().unwrap_or(0);
            self.shapes.learn(&ask.size, amount, &ask.gpu_models, count);
            let nodes = self.pools.iter().flat_map(|it| it.iter());
            self.shapes.forget_absent_models(nodes.map(|(_, node)| node.gpu_model()));
        }
    }

    /// The devices on which the placement would put `amount` of GPU.
    pub(crate) fn choose_devices(
        &self,
        config: &Config,
        node: &Node,
        amount: u64,
    ) -> Option<GpuSet> {
        let devices = node.devices.as_deref()?;
        match config.placement {
            Placement::LeastFragmentation => {
                Some(self.shapes.current().least_waste(devices, amount)?.1)
            }
            _ => devices.tightest(amount),
        }
    }

    /// The node with the best score, of those that `allows`. Call `update_scores` first.
    pub(crate) fn best_scored(
        &self,
        config: &Config,
        partition: Partition,
        (size, class): (&Resources, Class),
        allows: impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        let (pool, scorer) =
            (self.pool(partition), Scorer::new(config, self.shapes.current(), size));
        let mut best = None;
        let mut consider = |node| {
            let scored = scorer.score(&pool[node]).map(|score| (score, node));
            if scored.is_some_and(|it| best.is_none_or(|best| it < best) && allows(node)) {
                best = scored;
            }
        };
        pool.recent_for(class).for_each(&mut consider);
        match pool.classes().is_uniform(class) {
            true => self.scores[&(partition, class)]
                .in_order()
                .find(|&it| allows(it))
                .into_iter()
                .for_each(consider),
            false => pool.indexed().each_fit(size, pool.classes().models(class), consider),
        }
        best.map(|(_, node)| node)
    }

    pub(in crate::core) fn update_scores(
        &mut self,
        config: &Config,
        partition: Partition,
        class: Class,
    ) {
        let pool = &self.pools[partition];
        if pool.classes().is_uniform(class) {
            let scorer = Scorer::new(config, self.shapes.current(), pool.classes().floor(class));
            let scores = self.scores.entry((partition, class)).or_default();
            scores.update(pool, class, self.shapes.version(), |node| scorer.score(node));
        }
    }
}

struct Scorer<'a> {
    config: &'a Config,
    shapes: &'a Shapes,
    size: &'a Resources,
    /// Of GPU.
    amount: u64,
}

impl<'a> Scorer<'a> {
    fn new(config: &'a Config, shapes: &'a Shapes, size: &'a Resources) -> Self {
        Self { config, shapes, size, amount: config.gpu_in(size) }
    }

    /// None for a node without room.
    fn score(&self, node: &Node) -> Option<Score> {
        let Self { config, shapes, size, amount } = *self;
        let free = Some(node.free()).filter(|free| size.fits_in(free))?;
        let (memory, cpu, gpu) = (free.memory_mb(), free.milli_cpu(), config.gpu_in(&free));
        let (memory_left, cpu_left) = (memory - size.memory_mb(), cpu - size.milli_cpu());
        let left_over = cpu_left as f64 / FULL_CPU + (gpu - amount) as f64 / FULL_GPU;
        let spare = || node.devices.as_deref().map_or(0, |it| it.spare().most_for_one());
        if config.placement != Placement::LeastFragmentation {
            return (amount == 0 || amount <= spare()).then(|| Score::new(left_over));
        }
        let waste = match amount {
            0 => 0.0,
            _ => shapes.least_waste(node.devices.as_deref()?, amount)?.0,
        };
        let stranding = shapes.stranded(gpu - amount, cpu_left, memory_left)
            - shapes.stranded(gpu, cpu, memory);
        // In thousandths of a device, so what is left over only breaks ties.
        Some(Score::new(waste + stranding + left_over))
    }
}
