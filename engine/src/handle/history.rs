//! Calls on what the queues and the users have used lately.

use super::Handle;
use crate::model::Error;
use crate::registry::RecentUsage;

impl Handle {
    /// What each queue and user under a [half-life](crate::QueueConfig::usage_half_life) has used
    /// lately. A host that keeps it can give it back after a restart.
    pub fn recent_usage(&self) -> Vec<RecentUsage> {
        self.shared.registry.load().recent_usage()
    }

    /// Replaces the [recent usage](Self::recent_usage), whole or not at all. It may name queues that are
    /// yet to be created. What stands under no half-life now is dropped.
    pub fn restore_usage(&self, usage: &[RecentUsage]) -> Result<(), Error> {
        self.shared.update_registry(&usage.to_vec(), |it, _, usage| it.restore_usage(usage))
    }
}
