//! Why an ask or a gang waits under a quota for a GPU model.

use super::{Inquiry, Reason, Want};
use crate::model::{NameKey, Resources};
use crate::shared::NodeView;

impl Inquiry<'_, '_> {
    /// The first quota over the app that has no room for `size` on this model.
    pub(super) fn full_quota(&self, size: &Resources, model: NameKey) -> Option<Reason> {
        let kind = self.registry.config.gpu_type.filter(|&it| size.get(it) > 0)?;
        self.registry.lineage(self.app.leaf).find_map(|queue| {
            let quota = queue.gpu_quotas.iter().find(|it| it.model == model)?;
            let [needed, most] = [quota.used() + size.get(kind), quota.most]
                .map(|it| Resources::ZERO.with(kind, it));
            let shortfall = self.shortfall(&needed, &most)?;
            Some(Reason::GpuQuota {
                queue: queue.path.to_string(),
                model: quota.name.to_string(),
                shortfall,
            })
        })
    }

    pub(super) fn has_gpu_quotas(&self) -> bool {
        self.registry.lineage(self.app.leaf).any(|it| !it.gpu_quotas.is_empty())
    }

    /// Where the quotas keep it from every node that could hold it, or from all that have room.
    pub(super) fn gpu_quota(&self, want: &Want<'_>) -> Option<Reason> {
        (self.has_gpu_quotas() && !want.is_opportunistic()).then_some(())?;
        let nodes = self.nodes_within_rules(want).into_iter();
        let (barred, open): (Vec<_>, Vec<_>) =
            nodes.partition(|it| self.full_quota(want.size, it.gpu_model).is_some());
        let has_room =
            |node: &&NodeView| self.worst_gap(want.size, &self.free_on(want, node)).is_none();
        let node = match open.iter().find(has_room) {
            Some(_) => None,
            None => barred.iter().find(has_room).or(barred.first().filter(|_| open.is_empty())),
        };
        self.full_quota(want.size, node?.gpu_model)
    }
}
