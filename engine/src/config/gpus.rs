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

impl Config {
    /// Turns YARN's `yarn.io/gpu`, wherever it stands, into the devices of [`gpus`](Self::gpus). Without that
    /// type it changes nothing.
    pub fn yarn_gpus_as_devices(mut self) -> Self {
        let Some((from, _)) = self.resource_types().find(|it| it.1 == YARN_GPU) else {
            return self;
        };
        if self.gpu_type.is_none() && self.types.names().all(|it| it != "gpu-milli") {
            self.types.rename(from, "gpu-milli");
        }
        let change = Retyping { from, to: self.gpus() };
        let sizes = self
            .increment
            .iter_mut()
            .chain(self.reservations.iter_mut().map(|it| &mut it.min_size));
        sizes.chain([&mut self.min_container]).for_each(|it| change.of_amounts(it));
        self.fair
            .default_max
            .iter_mut()
            .chain([&mut self.max_container])
            .for_each(|it| it.retype(change));
        self.queues.iter_mut().for_each(|it| change.of_queue(it));
        self
    }
}

pub(crate) const YARN_GPU: &str = "yarn.io/gpu";

/// From a type that counts whole GPUs to one that counts thousandths.
#[derive(Clone, Copy)]
pub(super) struct Retyping {
    pub(super) from: ResourceType,
    pub(super) to: ResourceType,
}

impl Retyping {
    pub(super) fn scale(amount: u64) -> u64 {
        amount.saturating_mul(WHOLE).min(Resources::MAX_AMOUNT)
    }

    fn of_amounts(self, amounts: &mut Resources) {
        let whole = amounts.get(self.from);
        amounts.set(self.from, 0);
        amounts.set(self.to, amounts.get(self.to).max(Self::scale(whole)));
    }

    fn of_queue(self, queue: &mut QueueConfig) {
        let limits = [&mut queue.max, &mut queue.max_container, &mut queue.fair.max_child]
            .into_iter()
            .flatten();
        limits.chain(queue.labels.maxima.values_mut()).for_each(|it| it.retype(self));
        queue
            .fair
            .label_minima
            .values_mut()
            .chain([&mut queue.fair.min])
            .for_each(|it| self.of_amounts(it));
        queue.capacity.capacities.values_mut().for_each(|it| it.retype(self));
        let templates = queue.creation.templates.iter_mut().map(|it| &mut it.settings);
        templates.chain(queue.creation.leaf.as_deref_mut()).for_each(|it| self.of_queue(it));
    }
}
