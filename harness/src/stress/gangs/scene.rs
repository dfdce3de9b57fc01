//! The queues and nodes of the gang phase.

use std::time::Duration;

use allotter::{
    Backfill, Calculator, Capacity, Config, NodeSpec, Policy, Preemption, QueueConfig,
    Reservations, ResourceType, Resources,
};

use crate::audit::{Auditor, Machine};
use crate::stress::Dice;

/// Long, so that a run reaches the engine's limits on waiting, which are hours.
pub(super) const TICK: Duration = Duration::from_secs(1800);
pub(super) const TEAMS: [&str; 3] = ["a", "b", "c"];
const NODES_PER_RACK: usize = 4;
const RACKS_PER_BLOCK: usize = 2;

pub(super) struct Scene {
    pub(super) nodes: usize,
    /// The same configuration with no preemption, while that is on.
    pub(super) without_preemption: Option<Config>,
    gpu: ResourceType,
}

impl Scene {
    pub(super) fn draw(shards: usize, dice: &mut Dice) -> (Self, Config, Auditor) {
        let is_capacity = dice.one_in(2);
        let mut config = match is_capacity {
            true => Config::capacity(Calculator::Dominant),
            false => Config::new().default_policy(dice.of([Policy::Drf, Policy::Fair])),
        };
        let (nodes, gpu) = (dice.within(8..=24) as usize, config.gpus());
        let mut scene = Self { nodes, without_preemption: None, gpu };
        let mut auditor = Auditor::new(&[]).with_gpus(scene.gpu);
        // With no queue declared, it would keep no books.
        auditor.limit_queue("root", &[]);
        for name in TEAMS {
            let mut team = match is_capacity {
                true => {
                    QueueConfig::new(name).capacity(Capacity::weight(1.0)).user_limit_factor(10.0)
                }
                false => QueueConfig::new(name).fair_share_timeout(Duration::from_secs(60)),
            };
            if dice.one_in(3) {
                let memory_mb = 2048 * scene.nodes as u64;
                team = team.max(allotter::Limit::unlimited().with(ResourceType::MEMORY, memory_mb));
                auditor.limit_queue(name, &[(ResourceType::MEMORY, memory_mb)]);
            }
            config = config.queue(if dice.one_in(4) { team.min_runtime(2 * TICK) } else { team });
        }
        config = config.shards(shards).backfill(dice.of([
            Backfill::SmallFirst,
            Backfill::SmallFirst,
            Backfill::Easy,
            Backfill::Off,
        ]));
        let preempts = dice.one_in(2);
        config = if dice.one_in(3) { config.reservations(Reservations::new()) } else { config };
        if preempts {
            scene.without_preemption = Some(config.clone());
            config = config.preemption(Preemption::new());
        }
        (scene, config, auditor)
    }

    /// So many quarters of a node, some with a GPU or half of one for each.
    pub(super) fn size(&self, dice: &mut Dice) -> Resources {
        let quarters = dice.of([1, 1, 2, 4]);
        let gpu = dice.of([0, 0, 1000 * quarters, 500]);
        Some(gpu)
            .filter(|&it| it > 0)
            .into_iter()
            .fold(Resources::new(1024 * quarters, quarters), |size, it| size.with(self.gpu, it))
    }

    pub(super) fn node(&self, place: usize) -> (NodeSpec, Machine) {
        let size = Resources::new(4096, 4).with(self.gpu, 4000);
        let rack = place / NODES_PER_RACK;
        let (block, rack) = (format!("block{}", rack / RACKS_PER_BLOCK), format!("rack{rack}"));
        let spec = NodeSpec::new(size.clone()).domain("block", &block).rack(&rack);
        (
            spec,
            Machine {
                size,
                rack: Some(rack),
                domains: vec![("block", block)],
                ..Machine::default()
            },
        )
    }
}
