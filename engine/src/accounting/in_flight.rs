//! What all shards together are holding room for, and are about to kill.
//!
//! No shard leads preemption. Each adds its own plan to these quotas, then checks that the sum
//! is still justified, and takes the plan back if not. So of two shards that race for the last
//! of a queue's surplus, or of an app's shortfall, the later sees the earlier.

use super::Quota;
use crate::lockfree::OnceBox;
use crate::model::Resources;
use crate::sync::Arc;

/// What is counted.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    /// Room that preemption is making for it.
    Incoming,
    /// Its containers that have been warned.
    Warned,
    /// Those of them that are warned only to balance queues which have their guarantees.
    Balancing,
    /// Room that its reservations wait for.
    Reserved,
}

/// The quotas of one app or queue. They are made when first used.
#[derive(Default)]
pub(crate) struct InFlight(OnceBox<[Arc<Quota>; 4]>);

impl InFlight {
    pub(crate) fn quota(&self, flow: Flow) -> Arc<Quota> {
        self.0.get_or_init(Default::default)[flow as usize].clone()
    }

    pub(crate) fn amount(&self, flow: Flow) -> Resources {
        self.0.get().map_or(Resources::ZERO, |quotas| quotas[flow as usize].used_in_order())
    }
}

/// The same, as numbers of holds.
#[derive(Default)]
pub(crate) struct HoldCounts(InFlight);

impl HoldCounts {
    /// What one hold adds to a quota of this kind.
    pub(crate) const ONE: Resources = Resources::new(1, 0);

    pub(crate) fn quota(&self, flow: Flow) -> Arc<Quota> {
        self.0.quota(flow)
    }

    pub(crate) fn count(&self, flow: Flow) -> u64 {
        self.0.amount(flow).memory_mb()
    }
}
