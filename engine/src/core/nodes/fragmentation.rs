//! How much GPU a placement would leave unusable, by the asks that have been seen so far.
//!
//! The measure is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023): the free GPU
//! that the next ask, drawn from the known ones, could not use. Here CPU and memory are taken out
//! of it and judged apart, which makes the rest a sum over devices that a table can answer.

use std::collections::HashSet;

use super::Devices;
use crate::model::{GpuSet, MAX_DEVICES, NameKey, Resources, WHOLE};

/// How many containers have been asked for, and how many of them above each amount.
#[derive(Clone)]
struct Counts {
    all: f64,
    /// By a device's free share.
    above_share: Vec<f64>,
    /// By a node's idle devices.
    above_devices: Vec<f64>,
}

impl Default for Counts {
    fn default() -> Self {
        let zeros = |most: u64| vec![0.0; most as usize + 1];
        Self { all: 0.0, above_share: zeros(WHOLE), above_devices: zeros(MAX_DEVICES) }
    }
}

impl Counts {
    fn add(&mut self, amount: u64, containers: f64) {
        self.all += containers;
        let shares = &mut self.above_share[..amount.min(WHOLE) as usize];
        let devices = &mut self.above_devices[..(amount / WHOLE).min(MAX_DEVICES) as usize];
        shares.iter_mut().chain(devices).for_each(|count| *count += containers);
    }
}

/// So many asks each count at once. Later ones count when they have added a sixteenth, since new
/// shapes mean new scores for every node.
const COUNTED_SINGLY: u64 = 256;
/// So many GPU models that no node has are kept, for nodes that have yet to join.
const ABSENT_MODELS: usize = 16;

#[derive(Default)]
pub(super) struct KnownShapes {
    all: Shapes,
    asks: u64,
    /// As they were after `version` asks.
    current: Shapes,
    version: u64,
    present_models: usize,
}

impl KnownShapes {
    pub(super) fn current(&self) -> &Shapes {
        &self.current
    }

    pub(super) fn version(&self) -> u64 {
        self.version
    }

    /// For an ask that wants `amount` of GPU.
    pub(super) fn learn(&mut self, size: &Resources, amount: u64, models: &[NameKey], count: u32) {
        self.all.learn(size, amount, models, count);
        self.asks += 1;
        if self.asks <= COUNTED_SINGLY
            || 16 * self.all.containers() as u64 >= 17 * self.current.containers() as u64
        {
            (self.current, self.version) = (self.all.clone(), self.asks);
        }
    }

    pub(super) fn forget_absent_models(&mut self, of_nodes: impl Iterator<Item = NameKey>) {
        if self.all.by_model.len() > self.present_models + ABSENT_MODELS {
            let present: HashSet<_> = of_nodes.collect();
            self.all.by_model.retain(|(model, _)| present.contains(model));
            self.present_models = self.all.by_model.len();
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Shapes {
    for_any_model: Counts,
    /// The asks that name models, under each that they name.
    by_model: Vec<(NameKey, Counts)>,
    naming_models: f64,
    /// What they all add up to.
    gpu: f64,
    cpu: f64,
    memory: f64,
}

impl Shapes {
    fn containers(&self) -> f64 {
        self.for_any_model.all + self.naming_models
    }

    fn learn(&mut self, size: &Resources, amount: u64, models: &[NameKey], count: u32) {
        let containers = f64::from(count.max(1));
        self.gpu += amount as f64 * containers;
        self.cpu += size.milli_cpu() as f64 * containers;
        self.memory += size.memory_mb() as f64 * containers;
        if models.is_empty() {
            return self.for_any_model.add(amount, containers);
        }
        self.naming_models += containers;
        for &model in models {
            let known = self.by_model.iter().position(|(known, _)| *known == model);
            let at = known.unwrap_or(self.by_model.len());
            self.by_model
                .resize_with(self.by_model.len().max(at + 1), || (model, Counts::default()));
            self.by_model[at].1.add(amount, containers);
        }
    }

    /// The GPU that would be left without the CPU or the memory that it usually comes with.
    #[inline]
    pub(crate) fn stranded(&self, gpu: u64, cpu: u64, memory: u64) -> f64 {
        let served_by = |left: u64, usual: f64| {
            if usual > 0.0 { left as f64 * self.gpu / usual } else { f64::INFINITY }
        };
        (gpu as f64 - served_by(cpu, self.cpu).min(served_by(memory, self.memory))).max(0.0)
    }

    /// The devices for `amount` that least raise what is unusable, and by how much they do.
    #[inline]
    pub(crate) fn least_waste(&self, devices: &Devices, amount: u64) -> Option<(f64, GpuSet)> {
        let any = &self.for_any_model;
        let own = self.by_model.iter().find(|(model, _)| *model == devices.model).map(|it| &it.1);
        let too_small = |free: u64| {
            let above = |counts: &Counts| counts.above_share[free as usize];
            free as f64 * (above(any) + own.map_or(0.0, above))
        };
        let too_few = |idle: u64| {
            let above = |counts: &Counts| counts.above_devices[idle as usize];
            (idle * WHOLE) as f64 * (above(any) + own.map_or(0.0, above))
        };
        let idle = devices.spare().idle_devices;
        let breaking = |broken: u64| too_few(idle - broken) - too_few(idle);
        let (rise, set) = if amount >= WHOLE {
            let set = devices.tightest(amount)?;
            (breaking(amount / WHOLE), set)
        } else {
            let fitting = devices.free().enumerate().filter(|&(_, free)| free >= amount);
            let rise = |free| {
                too_small(free - amount) - too_small(free) + breaking(u64::from(free == WHOLE))
            };
            let rises = fitting.map(|(index, free)| (rise(free), free, index));
            let (rise, _, index) =
                rises.reduce(|best, next| if next < best { next } else { best })?;
            (rise, GpuSet::of([index]))
        };
        // To an ask that refuses this model, all that is free here is unusable already.
        let refusing = self.naming_models - own.map_or(0.0, |counts| counts.all);
        Some(((rise - amount as f64 * refusing) / self.containers().max(1.0), set))
    }
}
