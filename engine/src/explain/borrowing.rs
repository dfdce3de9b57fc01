//! Why an ask waits that could also borrow the nodes of a lent label.

use super::{Inquiry, Reason, Want};
use crate::model::Partition;

impl Inquiry<'_, '_> {
    /// `own` is why it gets no node that has no label. That stands, unless it never would, or a lent node has room.
    pub(super) fn with_lent_nodes(&self, want: &Want<'_>, own: Reason) -> Reason {
        let config = &self.registry.config;
        let is_master_that_may =
            config.capacity.lends_to_masters && want.partition == Partition::DEFAULT;
        if !want.ask.map_or(is_master_that_may, |it| it.may_borrow(config)) {
            return own;
        }
        let is_hopeless = matches!(
            own,
            Reason::NoNodes { .. }
                | Reason::NoNodeAllowed
                | Reason::NoNodeLargeEnough { .. }
                | Reason::QueueMaximum { can_never_run: true, .. }
        );
        let reasons =
            config.lent().filter_map(|partition| self.as_borrower(&Want { partition, ..*want }));
        let is_held = |it: &Reason| {
            matches!(it, Reason::NoRoom { .. } | Reason::Constrained | Reason::GpuQuota { .. })
        };
        reasons.min_by_key(is_held).filter(|it| is_hopeless || !is_held(it)).unwrap_or(own)
    }

    /// None if no node of the partition could hold it. No limit on amounts holds a borrower.
    fn as_borrower(&self, want: &Want<'_>) -> Option<Reason> {
        if self.once_for_like(&self.facts.unfit, want, || self.no_node_could(want)).is_some() {
            return None;
        }
        let room = || Some(self.room(want, &self.nodes_within_rules(want)));
        self.admission()
            .or_else(|| if want.is_master { None } else { self.master() })
            .or_else(|| self.gpu_quota(want))
            .or_else(|| self.once_for_like(&self.facts.room, want, room))
    }
}
