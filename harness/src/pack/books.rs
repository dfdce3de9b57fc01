//! Checks each grant against the nodes' sizes, in arithmetic of its own.

use super::{DEVICE, GpuNode, Pod};

pub struct Books<'a> {
    nodes: &'a [GpuNode],
    held: Vec<Held>,
}

#[derive(Clone, Default)]
struct Held {
    milli_cpu: u64,
    memory_mb: u64,
    by_device: Vec<u64>,
}

impl<'a> Books<'a> {
    pub fn new(nodes: &'a [GpuNode]) -> Self {
        let empty =
            |node: &GpuNode| Held { by_device: vec![0; node.devices as usize], ..Held::default() };
        Self { nodes, held: nodes.iter().map(empty).collect() }
    }

    /// Enters a grant, and says what is wrong with it.
    pub fn enter(&mut self, pod: &Pod, node: usize, devices: &[usize]) -> Result<(), &'static str> {
        let (held, node) = (&mut self.held[node], &self.nodes[node]);
        held.milli_cpu += pod.milli_cpu;
        held.memory_mb += pod.memory_mb;
        for &device in devices {
            *held.by_device.get_mut(device).ok_or("a device that the node lacks")? +=
                pod.milli_gpu.min(DEVICE);
        }
        if devices.len() as u64 != pod.milli_gpu.div_ceil(DEVICE) {
            Err("the wrong number of devices")
        } else if devices.iter().any(|&device| held.by_device[device] > DEVICE) {
            Err("more than a whole device")
        } else if held.milli_cpu > node.milli_cpu || held.memory_mb > node.memory_mb {
            Err("more than the node's CPU or memory")
        } else if !pod.models.is_empty() && !pod.models.contains(&node.model) {
            Err("a model that the pod does not accept")
        } else {
            Ok(())
        }
    }
}
