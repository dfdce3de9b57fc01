//! An engine with nodes that report.

use std::ops::Deref;

use allotter::*;

pub struct Scene {
    handle: Handle,
    pub shards: Vec<Shard>,
}

impl Scene {
    pub fn new(config: Config) -> Self {
        let (handle, shards) = allotter::start(config).unwrap();
        Self { handle, shards }
    }

    pub fn node(&mut self, vcores: u64) -> NodeId {
        let node = self.add_node(&NodeSpec::new(Resources::new(8192, vcores))).unwrap();
        self.pass();
        node
    }

    pub fn pass(&mut self) {
        self.shards.iter_mut().for_each(|shard| _ = shard.pass(Time::ZERO));
    }

    pub fn report(&self, node: NodeId, report: NodeReport) {
        self.report_utilization(node, report).unwrap();
    }
}

impl Deref for Scene {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

pub fn second(second: u64) -> Time {
    Time::from_millis(1000 * second)
}

/// A machine of 4 cores, of which `vcores` are busy.
pub fn busy(vcores: f32, time: Time) -> NodeReport {
    NodeReport::new(Utilization::new(100, 200, vcores), time).with_physical_vcores(4)
}

pub fn gpus(fractions: [f32; 2]) -> impl Iterator<Item = GpuReading> {
    (0..).zip(fractions).map(|(index, it)| GpuReading::new(index).with_utilization(it))
}
