//! GPUs as devices, and the amounts of them that make sense.

use std::collections::BTreeSet;

use crate::config::{Config, QueueConfig};
use crate::model::{
    Error, MAX_DEVICES, NodeSpec, ResourceType, Resources, RunningContainer, WHOLE, find_gpu,
};

impl Config {
    /// Declares the resource type `gpu-milli`, in thousandths of a GPU, whose containers are given
    /// [devices](crate::Container::gpus). A node has 1,000 for each of up to 64 devices. An ask
    /// for less than 1,000 gets that share of one device, and one for more gets whole ones.
    ///
    /// ```
    /// use allotter::{AskSpec, Config, NodeSpec, Resources};
    ///
    /// let mut config = Config::new();
    /// let gpu = config.gpus();
    /// let node = NodeSpec::new(Resources::new(262_144, 64).with_gpus(gpu, 8.0)).gpu_model("V100");
    /// let half = AskSpec::new(Resources::new(8192, 4).with_gpus(gpu, 0.5)).gpu_models(["V100", "T4"]);
    /// ```
    pub fn gpus(&mut self) -> ResourceType {
        *self.gpu_type.insert(self.types.declare("gpu-milli"))
    }

    pub(crate) fn gpu_in(&self, size: &Resources) -> u64 {
        self.gpu_type.map_or(0, |kind| size.get(kind))
    }

    pub(crate) fn check_gpus_of_container(&self, size: &Resources) -> Result<(), Error> {
        let amount = self.gpu_in(size);
        let is_sound = amount < WHOLE || amount.is_multiple_of(WHOLE);
        let cause = "a container has a share of one device, under 1,000, or whole devices";
        is_sound.then_some(()).ok_or(Error::BadGpus { amount, cause })
    }

    pub(crate) fn check_gpu_ids(&self, node: &NodeSpec) -> Result<(), Error> {
        let (amount, ids) = (self.gpu_in(&node.size), &node.gpu_ids);
        let devices = (amount / WHOLE) as usize;
        if !ids.is_empty() && [ids.len(), BTreeSet::from_iter(ids).len()] != [devices; 2] {
            return Err(Error::BadGpus {
                amount,
                cause: "each of a node's devices needs an id of its own",
            });
        }
        node.withdrawn_gpus.iter().try_for_each(|id| find_gpu(ids, devices, id).map(drop))
    }

    pub(crate) fn check_gpus_of_node(
        &self,
        size: &Resources,
        running: &[RunningContainer],
    ) -> Result<(), Error> {
        let amount = self.gpu_in(size);
        if !amount.is_multiple_of(WHOLE) || amount / WHOLE > MAX_DEVICES {
            return Err(Error::BadGpus { amount, cause: "a node has up to 64 whole devices" });
        }
        let devices = (amount / WHOLE) as usize;
        running.iter().try_for_each(|container| {
            self.check_gpus_of_container(&container.size)?;
            let (amount, set) = (self.gpu_in(&container.size), container.gpus);
            let is_sound =
                set.len() as u64 == amount.div_ceil(WHOLE) && set.indices().all(|it| it < devices);
            let cause = "a running container must name as many of its node's devices as it holds";
            is_sound.then_some(()).ok_or(Error::BadGpus { amount, cause })
        })
    }
}

impl QueueConfig {
    /// The most that its containers hold of the GPUs of one [model](NodeSpec::gpu_model), in thousandths
    /// of a device and in all partitions together. Its asks then go to the other models that they accept.
    pub fn gpu_quota(mut self, model: impl Into<String>, gpu_milli: u64) -> Self {
        self.gpu_quotas.insert(model.into(), gpu_milli);
        self
    }
}
