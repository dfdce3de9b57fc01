//! The settings of nodes' utilization reports and of their heartbeats.

use std::time::Duration;

use crate::config::{Config, ConfigError};

/// Filing a report copies the list of those kept.
const MOST_KEPT: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Reporting {
    pub(crate) kept: usize,
    pub(crate) stale_after: Duration,
    pub(crate) scaling: Option<HeartbeatScaling>,
}

impl Default for Reporting {
    fn default() -> Self {
        Self { kept: 8, stale_after: Duration::from_secs(10), scaling: None }
    }
}

/// Has a node that is idler than the cluster report sooner, and a busier one later. Turn it on
/// with [`Config::heartbeat_scaling`], and ask [`next_heartbeat`](crate::Handle::next_heartbeat).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct HeartbeatScaling {
    pub(crate) min: Duration,
    pub(crate) max: Duration,
    pub(crate) speedup: f32,
    pub(crate) slowdown: f32,
}

impl HeartbeatScaling {
    /// Scales within these bounds. As in YARN, nothing is scaled unless `min` is above 0 and the
    /// [`heartbeat_interval`](Config::heartbeat_interval) lies between the two.
    pub fn between(min: Duration, max: Duration) -> Self {
        Self { min, max, speedup: 1.0, slowdown: 1.0 }
    }

    /// How strongly an idler node's interval shrinks. The default is 1.
    pub fn speedup(mut self, factor: f32) -> Self {
        self.speedup = factor;
        self
    }

    /// How strongly a busier node's interval grows. The default is 1.
    pub fn slowdown(mut self, factor: f32) -> Self {
        self.slowdown = factor;
        self
    }

    pub(crate) fn has_bounds_around(&self, interval: Duration) -> bool {
        !self.min.is_zero() && (self.min..=self.max).contains(&interval)
    }

    /// The speedup and the slowdown that apply.
    pub(crate) fn factors(&self) -> (f32, f32) {
        if self.has_negative_factor() { (1.0, 1.0) } else { (self.speedup, self.slowdown) }
    }

    fn has_negative_factor(&self) -> bool {
        self.speedup < 0.0 || self.slowdown < 0.0
    }
}

impl Config {
    /// How many of each node's reports are kept, from 1 to 1,024. The default is 8.
    pub fn reports_kept(mut self, count: usize) -> Self {
        self.reporting.kept = count;
        self
    }

    /// A report that is older than this is stale, and counts in no total. The default is 10 s.
    pub fn reports_stale_after(mut self, age: Duration) -> Self {
        self.reporting.stale_after = age;
        self
    }

    /// Turns heartbeat scaling on.
    pub fn heartbeat_scaling(mut self, scaling: HeartbeatScaling) -> Self {
        self.reporting.scaling = Some(scaling);
        self
    }

    pub(super) fn check_reporting(&self) -> Result<(), ConfigError> {
        let Reporting { kept, stale_after, scaling } = &self.reporting;
        if !(1..=MOST_KEPT).contains(kept) {
            let cause = format!("{kept} is not from 1 to {MOST_KEPT}");
            return Err(ConfigError::new("reports_kept", cause));
        }
        if stale_after.is_zero() {
            return Err(ConfigError::new("reports_stale_after", "must be above 0"));
        }
        if scaling.iter().any(|it| !it.speedup.is_finite() || !it.slowdown.is_finite()) {
            return Err(ConfigError::new("heartbeat_scaling", "a factor is not finite"));
        }
        Ok(())
    }

    pub(super) fn heartbeat_warning(&self) -> Option<ConfigError> {
        let scaling = self.reporting.scaling.as_ref()?;
        let cause = if !scaling.has_bounds_around(self.heartbeat_interval) {
            "nothing is scaled: it needs 0 < min <= heartbeat_interval <= max"
        } else if scaling.has_negative_factor() {
            "a factor is negative, so both are 1"
        } else {
            return None;
        };
        Some(ConfigError::new("heartbeat_scaling", cause))
    }
}
