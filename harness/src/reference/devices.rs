//! Which of a node's GPUs a container gets, and the quotas for their models.

use super::QueueKey;
use super::Scheduler;
use crate::reference::AppKey;

/// One device, in thousandths.
const WHOLE: u64 = 1000;

impl Scheduler {
    /// Places the type with this index on devices.
    #[must_use]
    pub fn with_gpus(self, kind: usize) -> Self {
        Self { gpu: Some(kind), ..self }
    }

    /// Its leaf, and the queues above that.
    pub(super) fn queues_over(&self, app: AppKey) -> impl Iterator<Item = QueueKey> {
        std::iter::successors(Some(self.apps[app.0].queue), |queue| self.queues[queue.0].parent)
    }

    pub(super) fn is_within_gpu_quotas(&self, app: AppKey, node: usize, size: &[u64]) -> bool {
        let model_of = |node: usize| self.nodes[node].traits.gpu_model;
        let Some((kind, model)) = self.gpu.filter(|&it| size[it] > 0).zip(model_of(node)) else {
            return true;
        };
        self.queues_over(app).all(|queue| {
            let Some(&Some(quota)) = self.queues[queue.0].rules.gpu_quotas.get(model) else {
                return true;
            };
            let on_model =
                self.containers.iter().flatten().filter(|it| model_of(it.node.0) == Some(model));
            let held = on_model.filter(|it| self.queues_over(it.app).any(|above| above == queue));
            held.map(|it| it.size[kind]).sum::<u64>() + size[kind] <= quota
        })
    }

    /// What a container of this size takes of each of its devices.
    pub(super) fn per_device(&self, size: &[u64]) -> u64 {
        self.gpu.map_or(0, |kind| size[kind].min(WHOLE))
    }

    /// A bit for each: the first that are idle or, for a share, the fullest that has room.
    pub(super) fn devices_for(&self, node: usize, size: &[u64]) -> Option<u64> {
        let Some(kind) = self.gpu else { return Some(0) };
        let on_node = self.containers.iter().flatten().filter(|it| it.node.0 == node);
        let used = |device: u64| -> u64 {
            let on_device = on_node.clone().filter(|it| it.devices >> device & 1 == 1);
            on_device.map(|it| self.per_device(&it.size)).sum()
        };
        let mut devices: Vec<_> = (0..self.nodes[node].size[kind] / WHOLE).collect();
        devices.retain(|&device| used(device) + self.per_device(size) <= WHOLE);
        devices.sort_by_key(|&device| WHOLE - used(device));
        let chosen = devices.get(..size[kind].div_ceil(WHOLE) as usize)?;
        Some(chosen.iter().map(|device| 1 << device).sum())
    }
}
