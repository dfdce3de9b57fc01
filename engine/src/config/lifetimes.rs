//! How long a queue's apps may live.

use std::time::Duration;

use super::QueueConfig;

/// The outer `None` inherits, and the inner is for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Lifetimes {
    pub(crate) max: Option<Option<Duration>>,
    pub(crate) default: Option<Option<Duration>>,
}

impl Lifetimes {
    pub(super) fn inherit(&mut self, parent: &Self) {
        (self.max, self.default) = (self.max.or(parent.max), self.default.or(parent.default));
    }

    pub(crate) fn grant(&self, wanted: Option<Duration>) -> Option<Duration> {
        wanted.or(self.default.flatten()).into_iter().chain(self.max.flatten()).min()
    }
}

impl QueueConfig {
    /// The longest [lifetime](crate::AppSpec::lifetime) of its apps. It is inherited, and `None` is no limit.
    pub fn max_app_lifetime(mut self, lifetime: impl Into<Option<Duration>>) -> Self {
        self.lifetimes.max = Some(lifetime.into());
        self
    }

    /// The lifetime of its apps that set none. It is inherited, and `None` is the longest.
    pub fn default_app_lifetime(mut self, lifetime: impl Into<Option<Duration>>) -> Self {
        self.lifetimes.default = Some(lifetime.into());
        self
    }
}
