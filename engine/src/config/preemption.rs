//! The settings of preemption.

use std::time::Duration;

use crate::config::{Config, QueueConfig};

/// Turns preemption on, through [`Config::preemption`]. Between queues, the defaults are YARN's.
///
/// A fair queue also needs a [`min_share_timeout`](QueueConfig::min_share_timeout) or a
/// [`fair_share_timeout`](QueueConfig::fair_share_timeout) before it takes anything back.
///
/// ```
/// use std::time::Duration;
/// use allotter::{Config, Preemption, QueueConfig};
///
/// let config = Config::new()
///     .preemption(Preemption::new().kill_wait(Duration::from_secs(5)))
///     .queue(QueueConfig::new("root").fair_share_timeout(Duration::from_secs(60)));
/// assert!(allotter::start(config).is_ok());
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Preemption {
    pub(crate) interval: Option<Duration>,
    pub(crate) kill_wait: Duration,
    pub(crate) observes_only: bool,
    pub(crate) is_within_queues: bool,
    pub(crate) within: WithinQueues,
    pub(crate) fair: FairPreemption,
    pub(crate) capacity: CapacityPreemption,
}

/// Which counts for more in a capacity leaf, where the two disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WithinQueueOrder {
    /// An app takes from any of lower priority. A user who is under their limit takes from one who is
    /// above it, but from no app of higher priority.
    #[default]
    PriorityFirst,
    /// Priority counts only among one user's apps. A user who is under their limit takes from any app of
    /// one who is above it. It is the default of YARN's files.
    UserLimitFirst,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct WithinQueues {
    pub(crate) order: WithinQueueOrder,
    pub(crate) threshold: f64,
    pub(crate) most_at_once: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FairPreemption {
    pub(crate) utilization_threshold: f64,
}

impl Default for FairPreemption {
    fn default() -> Self {
        Self { utilization_threshold: 0.8 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CapacityPreemption {
    pub(crate) ignored_over_capacity: f64,
    pub(crate) most_per_round: f64,
    pub(crate) natural_termination: f64,
    pub(crate) goes_beyond_guarantee: bool,
    pub(crate) balance_wait: Duration,
}

impl Default for CapacityPreemption {
    fn default() -> Self {
        Self {
            ignored_over_capacity: 0.1,
            most_per_round: 0.1,
            natural_termination: 0.2,
            goes_beyond_guarantee: false,
            balance_wait: Duration::from_secs(300),
        }
    }
}

impl Default for Preemption {
    fn default() -> Self {
        Self {
            interval: None,
            kill_wait: Duration::from_secs(15),
            observes_only: false,
            is_within_queues: false,
            within: WithinQueues::default(),
            fair: FairPreemption::default(),
            capacity: CapacityPreemption::default(),
        }
    }
}

impl Preemption {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The least time between two looks for starvation. The default is 500 ms for fair queues
    /// and 3 s for capacity queues.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = Some(interval);
        self
    }

    /// The time from a container's warning to its kill. The default is 15 s.
    pub fn kill_wait(mut self, wait: Duration) -> Self {
        self.kill_wait = wait;
        self
    }

    /// If true, nothing is warned or killed.
    pub fn observe_only(mut self, is_on: bool) -> Self {
        self.observes_only = is_on;
        self
    }

    /// Whether an app also takes from the others of its leaf: from those of lower priority and, in a
    /// capacity leaf, from users who are above their limit. Masters are left alone. The default is false.
    pub fn within_queues(mut self, is_on: bool) -> Self {
        self.is_within_queues = is_on;
        self
    }

    /// For capacity queues: whether priorities or user limits count for more within a leaf.
    pub fn within_order(mut self, order: WithinQueueOrder) -> Self {
        self.within.order = order;
        self
    }

    /// Nothing is preempted within a leaf that holds less than this fraction of its guarantee or its fair
    /// share. The default is 0, and that of YARN's files 0.5.
    pub fn within_threshold(mut self, fraction: f64) -> Self {
        self.within.threshold = fraction;
        self
    }

    /// No more is preempted within a leaf while this fraction of its guarantee or its fair share is under
    /// warning. The default is no limit, and that of YARN's files 0.2.
    pub fn most_within(mut self, fraction: f64) -> Self {
        self.within.most_at_once = Some(fraction);
        self
    }

    /// For fair queues: an ask preempts nothing unless more than this fraction of some resource
    /// type is in use on the nodes that it may run on. The default is 0.8.
    pub fn utilization_threshold(mut self, fraction: f64) -> Self {
        self.fair.utilization_threshold = fraction;
        self
    }

    /// For capacity queues: a leaf loses nothing unless it is above its guarantee by more than
    /// this fraction of it. The default is 0.1.
    pub fn ignored_over_capacity(mut self, fraction: f64) -> Self {
        self.capacity.ignored_over_capacity = fraction;
        self
    }

    /// For capacity queues: the most of a partition that one round sets out to take. The default
    /// is 0.1.
    pub fn most_per_round(mut self, fraction: f64) -> Self {
        self.capacity.most_per_round = fraction;
        self
    }

    /// For capacity queues: the part of that which a round really takes, since containers also
    /// end by themselves. The default is 0.2.
    pub fn natural_termination(mut self, fraction: f64) -> Self {
        self.capacity.natural_termination = fraction;
        self
    }

    /// For capacity queues: whether a leaf that has its guarantee still preempts, up to its part
    /// of what is spare.
    pub fn beyond_guarantee(mut self, is_on: bool) -> Self {
        self.capacity.goes_beyond_guarantee = is_on;
        self
    }

    /// For capacity queues: the time from a warning to its kill, where the leaf that gains has its
    /// guarantee already. The default is 300 s.
    pub fn balance_wait(mut self, wait: Duration) -> Self {
        self.capacity.balance_wait = wait;
        self
    }
}

/// A queue's settings. All are inherited.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct QueuePreemption {
    pub(crate) starvation: Starvation,
    pub(crate) is_preemptable: Option<bool>,
    pub(crate) is_preemptable_within: Option<bool>,
    pub(crate) spares_masters: Option<bool>,
    pub(crate) min_runtime: Option<Duration>,
}

/// When a fair queue counts as starved.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Starvation {
    pub(crate) min_share_timeout: Option<Duration>,
    pub(crate) fair_share_timeout: Option<Duration>,
    pub(crate) fair_share_threshold: Option<f64>,
}

impl Starvation {
    pub(crate) fn threshold(&self) -> f64 {
        self.fair_share_threshold.unwrap_or(0.5)
    }
}

impl QueuePreemption {
    pub(super) fn inherit(&mut self, parent: &Self, config: &Config) {
        let (own, above) = (&mut self.starvation, &parent.starvation);
        own.min_share_timeout = own.min_share_timeout.or(above.min_share_timeout);
        own.fair_share_timeout = own.fair_share_timeout.or(above.fair_share_timeout);
        own.fair_share_threshold = own.fair_share_threshold.or(above.fair_share_threshold);
        self.spares_masters = self.spares_masters.or(parent.spares_masters);
        self.min_runtime = self.min_runtime.or(parent.min_runtime);
        self.is_preemptable_within = self.is_preemptable_within.or(parent.is_preemptable_within);
        let is_overruled = !config.is_capacity() && !parent.is_preemptable();
        self.is_preemptable =
            self.is_preemptable.filter(|_| !is_overruled).or(parent.is_preemptable);
    }

    pub(crate) fn is_preemptable(&self) -> bool {
        self.is_preemptable.unwrap_or(true)
    }

    pub(crate) fn is_preemptable_within(&self) -> bool {
        self.is_preemptable() && self.is_preemptable_within.unwrap_or(true)
    }

    pub(crate) fn spares_masters(&self) -> bool {
        self.spares_masters.unwrap_or(false)
    }
}

impl Config {
    /// Turns preemption on. The host then gets [`PreemptionWarning`](crate::Event) events, and
    /// must pass each shard at its [deadline](crate::Pass::deadline).
    pub fn preemption(mut self, preemption: Preemption) -> Self {
        self.preemption = Some(preemption);
        self
    }

    /// Whether preemption is on.
    pub fn preempts(&self) -> bool {
        self.preemption.as_ref().is_some_and(|it| !it.observes_only)
    }

    /// None unless apps preempt others of their leaf.
    pub(crate) fn within_queues(&self) -> Option<&WithinQueues> {
        self.preemption.as_ref().filter(|it| it.is_within_queues).map(|it| &it.within)
    }

    pub(crate) fn preemption_interval(&self) -> Duration {
        let default = Duration::from_millis(if self.is_capacity() { 3000 } else { 500 });
        self.preemption.as_ref().and_then(|it| it.interval).unwrap_or(default)
    }
}

/// For preemption. A queue inherits each of these from its parent.
impl QueueConfig {
    /// Whether its containers may be preempted. It can take from others either way. Beneath a
    /// fair queue that says no, no queue can say yes.
    pub fn preemptable(mut self, is_preemptable: bool) -> Self {
        self.preemption.is_preemptable = Some(is_preemptable);
        self
    }

    /// Whether its apps may [preempt each other](Preemption::within_queues). The default is true, for a
    /// queue that is preemptable.
    pub fn preemptable_within(mut self, is_preemptable: bool) -> Self {
        self.preemption.is_preemptable_within = Some(is_preemptable);
        self
    }

    /// If true, its masters are never preempted. Otherwise they go last.
    pub fn spare_masters(mut self, spares: bool) -> Self {
        self.preemption.spares_masters = Some(spares);
        self
    }

    /// None of its containers or gangs is preempted before it has run this long. The default is 0.
    pub fn min_runtime(mut self, run_time: Duration) -> Self {
        self.preemption.min_runtime = Some(run_time);
        self
    }

    /// How long a fair leaf waits under its minimum before it preempts. The default is for ever.
    pub fn min_share_timeout(mut self, timeout: Duration) -> Self {
        self.preemption.starvation.min_share_timeout = Some(timeout);
        self
    }

    /// How long an app in a fair leaf waits under its threshold before it preempts. The default
    /// is for ever.
    pub fn fair_share_timeout(mut self, timeout: Duration) -> Self {
        self.preemption.starvation.fair_share_timeout = Some(timeout);
        self
    }

    /// The fraction of its fair share up to which an app preempts. The default is 0.5.
    pub fn fair_share_threshold(mut self, fraction: f64) -> Self {
        self.preemption.starvation.fair_share_threshold = Some(fraction);
        self
    }
}
