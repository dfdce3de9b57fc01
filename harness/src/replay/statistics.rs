//! What the simulation counts as it goes.

use allotter::Resources;

use super::{Cluster, Utilization};

#[derive(Default)]
pub(super) struct Statistics {
    pub(super) containers: u64,
    /// For each job that started, from its submission to its master's grant.
    pub(super) waits_ms: Vec<u64>,
    /// For each job that finished, from its submission to its end.
    pub(super) completions_ms: Vec<u64>,
    /// Memory and CPU: what is held now, and that summed over each millisecond so far.
    held: [u128; 2],
    held_ms: [u128; 2],
}

fn amounts(size: &Resources) -> [u128; 2] {
    [size.memory_mb().into(), size.milli_cpu().into()]
}

impl Statistics {
    pub(super) fn granted(&mut self, size: &Resources) {
        self.containers += 1;
        self.held.iter_mut().zip(amounts(size)).for_each(|(held, amount)| *held += amount);
    }

    pub(super) fn released(&mut self, size: &Resources) {
        self.held.iter_mut().zip(amounts(size)).for_each(|(held, amount)| *held -= amount);
    }

    pub(super) fn time_passed(&mut self, ms: u64) {
        self.held_ms
            .iter_mut()
            .zip(self.held)
            .for_each(|(sum, held)| *sum += held * u128::from(ms));
    }

    pub(super) fn utilization(&self, cluster: &Cluster, simulated_ms: u64) -> Utilization {
        let node = amounts(&cluster.built_in_size());
        let [memory, vcores] = [0, 1].map(|kind| {
            let offered = node[kind] * u128::from(cluster.nodes) * u128::from(simulated_ms);
            self.held_ms[kind] as f64 / offered.max(1) as f64
        });
        Utilization { memory, vcores }
    }
}
