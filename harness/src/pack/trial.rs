//! One seed of the protocol, through the engine.

use std::collections::HashMap;

use allotter::{
    AppSpec, AskSpec, Config, Event, NodeSpec, Placement, ResourceType, Resources, Shard, Time,
};
use anyhow::ensure;
use serde::Serialize;

use super::{Books, DEVICE, GpuNode, Pod, gpu_capacity, offer};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Trial {
    pub seed: u64,
    pub pods_offered: u64,
    pub pods_placed: u64,
    pub gpu_allocated_percent: f64,
    pub violations: u64,
}

/// `load` is the GPU that the pods ask for, as a multiple of the cluster's.
pub fn run(
    pods: &[Pod],
    nodes: &[GpuNode],
    placement: Placement,
    load: f64,
    seed: u64,
) -> anyhow::Result<Trial> {
    let capacity = gpu_capacity(nodes);
    ensure!(capacity > 0, "no node has a GPU");
    let mut config = Config::new().placement(placement);
    let gpu = config.gpus();
    let size = |memory, cpu, milli_gpu| {
        Resources::new(memory, 0).with(ResourceType::CPU, cpu).with(gpu, milli_gpu)
    };
    let (handle, mut shards) = allotter::start(config)?;
    let shard = &mut shards[0];

    let mut rows = HashMap::new();
    for (row, node) in nodes.iter().enumerate() {
        let spec = NodeSpec::new(size(node.memory_mb, node.milli_cpu, node.devices * DEVICE));
        rows.insert(handle.add_node(&spec.gpu_model(&node.model))?, row);
        settle(shard);
    }
    let app = handle.submit(&AppSpec::new(), Time::ZERO)?;
    let (mut trial, mut books, mut granted) =
        (Trial { seed, ..Trial::default() }, Books::new(nodes), 0);
    for pod in offer::pods(pods, (capacity as f64 * load) as u64, seed)? {
        trial.pods_offered += 1;
        let size = size(pod.memory_mb, pod.milli_cpu, pod.milli_gpu);
        if size.is_zero() {
            trial.pods_placed += 1;
            continue;
        }
        let ask = handle.ask(app, &AskSpec::new(size).gpu_models(&pod.models), Time::ZERO)?;
        for event in settle(shard) {
            let Event::Granted(container) = event else { continue };
            let devices: Vec<_> = container.gpus().indices().collect();
            trial.violations +=
                u64::from(books.enter(pod, rows[&container.node()], &devices).is_err());
            trial.pods_placed += 1;
            granted += pod.milli_gpu;
        }
        // One that did not fit is dropped.
        handle.cancel(ask)?;
    }
    Ok(Trial { gpu_allocated_percent: 100.0 * granted as f64 / capacity as f64, ..trial })
}

fn settle(shard: &mut Shard) -> Vec<Event> {
    while shard.pass(Time::ZERO).has_work() {}
    shard.events().collect()
}
