//! The setting for fairness over time.

use std::time::Duration;

use super::{Config, QueueConfig};

impl Config {
    /// The [`usage_half_life`](QueueConfig::usage_half_life) of each queue that has none.
    pub fn usage_half_life(mut self, half_life: Duration) -> Self {
        self.usage_half_life = Some(half_life);
        self
    }

    /// None unless some queue has one.
    pub(crate) fn shortest_half_life(&self) -> Option<Duration> {
        let own = self.queues_and_templates().filter_map(|it| it.usage_half_life);
        own.chain(self.usage_half_life).min()
    }
}

impl QueueConfig {
    /// Makes what each of its children has used lately, or each user of a leaf, count against that
    /// one's share of the surplus. Past usage counts half as much after this time, which is at least a
    /// second. It is inherited.
    pub fn usage_half_life(mut self, half_life: Duration) -> Self {
        self.usage_half_life = Some(half_life);
        self
    }
}
