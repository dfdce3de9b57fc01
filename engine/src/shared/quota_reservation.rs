//! Room under a limit that a shard keeps for the ask that is first in line there.

use crate::model::{AppId, QueueIndex, Resources};

/// Every shard sees the same asks in the same order, so each makes its own. It is published only
/// to explain a wait.
#[derive(Clone, PartialEq)]
pub(crate) struct QuotaReservation {
    /// Once it is published, its index in `Partitions::WIDEST`.
    pub(crate) queue: QueueIndex,
    /// Whether it is under the leaf's limit on masters, and not under a maximum.
    pub(crate) is_for_masters: bool,
    pub(crate) app: AppId,
    pub(crate) size: Resources,
    /// Whether the ask may not run on some nodes, so that one as large could pass it.
    pub(crate) is_restricted: bool,
    /// Then `size` is the whole gang's, and counts as used.
    pub(crate) is_for_gang: bool,
}

impl QuotaReservation {
    /// Whether it keeps `app` from taking `size` of the `room` that is left under the limit. An ask
    /// that is at least as large cannot starve its own, so between those two the order decides.
    pub(crate) fn holds_back(&self, app: AppId, size: &Resources, room: &Resources) -> bool {
        let is_peer = self.size.fits_in(size) && (!self.is_restricted || app == self.app);
        // A limit on masters can follow the free room, and so fall by as much as is taken.
        let cost = size.times(1 + u32::from(self.is_for_masters));
        !is_peer && !cost.fits_in(&room.less(&self.size))
    }
}
