//! A `[[queue]]` table.

use serde::Deserialize;
use toml::Spanned;

use super::amounts::{self, Amounts, Factor, Seconds, Word};
use crate::config::{AppOrder, Config, QueueConfig};
use crate::files::WarningKind::Ignored;
use crate::files::text::Source;
use crate::files::{Notes, Place, Result};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Queue {
    pub(super) path: Spanned<String>,
    max: Option<Spanned<Amounts>>,
    max_running_apps: Option<u32>,
    max_am_share: Option<Factor>,
    preemptable: Option<bool>,
    min_runtime: Option<Seconds>,
    weight: Option<f64>,
    min: Option<Spanned<Amounts>>,
    policy: Option<Word<Policy>>,
    min_share_timeout: Option<Seconds>,
    fair_share_timeout: Option<Seconds>,
    fair_share_threshold: Option<f64>,
    capacity: Option<Spanned<Amounts>>,
    user_limit_factor: Option<Factor>,
    min_user_limit_percent: Option<f64>,
    app_order: Option<Word<Order>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Policy {
    Fair,
    Drf,
    Fifo,
}

impl From<Policy> for crate::config::Policy {
    fn from(policy: Policy) -> Self {
        match policy {
            Policy::Fair => Self::Fair,
            Policy::Drf => Self::Drf,
            Policy::Fifo => Self::Fifo,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Order {
    Fifo,
    Fair,
}

impl Queue {
    pub(super) fn read(
        self,
        config: &Config,
        source: &Source,
        place: &Place,
        notes: &Notes,
    ) -> Result<QueueConfig> {
        let mut queue = QueueConfig::new(self.path.get_ref().trim());
        notes.declare_queue(&queue.path, place)?;
        queue.max = self.max.map(|it| amounts::limit(&it, config, source)).transpose()?;
        queue.max_running_apps = self.max_running_apps;
        queue.max_am_share = self.max_am_share.map(|it| it.0);
        queue.fair.weight = self.weight;
        queue.fair.policy = self.policy.map(|it| it.0.into());
        queue.capacity.user_limit_factor = self.user_limit_factor.map(|it| it.0);
        queue.capacity.min_user_limit_percent = self.min_user_limit_percent;
        queue.preemption.min_runtime = self.min_runtime.map(|it| it.0);
        let timeouts =
            [self.min_share_timeout, self.fair_share_timeout].map(|it| it.map(|it| it.0));
        let starvation = &mut queue.preemption.starvation;
        [starvation.min_share_timeout, starvation.fair_share_timeout] = timeouts;
        if config.preemption.is_none() && timeouts != [None; 2] {
            let message = format!("{}: a timeout needs the table [preemption]", queue.path);
            notes.warn(place, Ignored, message);
        }
        if let Some(fraction) = self.fair_share_threshold {
            queue = queue.fair_share_threshold(fraction);
        }
        if let Some(is_preemptable) = self.preemptable {
            queue = queue.preemptable(is_preemptable);
        }
        if let Some(min) = &self.min {
            queue = queue.min(amounts::resources(min, config, source)?);
        }
        if let Some(capacity) = &self.capacity {
            queue = queue.capacity(amounts::capacity(capacity, config, source)?);
        }
        Ok(match self.app_order.map(|it| it.0) {
            Some(Order::Fair) => queue.app_order(AppOrder::Fair),
            Some(Order::Fifo) | None => queue,
        })
    }
}
