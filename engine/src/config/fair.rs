//! The settings of fair queues.

use std::collections::BTreeMap;

use crate::config::{Config, Limit, PlacementRule, QueueConfig};
use crate::model::Resources;

/// The order in which a fair queue serves its children, or a leaf its apps.
///
/// Each is a total order. The last tie-break is the order of submission for apps, and the name
/// for queues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// By memory alone: those that want some first, then those under their minimum, then the
    /// least memory for their weight. A weight of 0 comes last.
    #[default]
    Fair,
    /// Dominant resource fairness: those under their minimum in the type of which they hold the
    /// largest share first, then the lowest such share for their weight, then the next share.
    /// A weight of 0 comes last.
    Drf,
    /// By the tie-break alone. A later one is served when an earlier one has nothing that fits.
    Fifo,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FairConfig {
    pub(crate) default_policy: Policy,
    pub(crate) default_max: Option<Limit>,
    pub(crate) weighs_by_size: bool,
    pub(crate) ignores_priorities: bool,
    pub(crate) placement_rules: Vec<PlacementRule>,
    /// Whether a leaf's masters are never preempted, by its path. It need not be declared.
    pub(crate) spares_masters: BTreeMap<String, bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FairQueue {
    pub(crate) weight: Option<f64>,
    pub(crate) min: Resources,
    pub(crate) label_weights: BTreeMap<String, f64>,
    pub(crate) label_minima: BTreeMap<String, Resources>,
    pub(crate) policy: Option<Policy>,
    pub(crate) max_child: Option<Limit>,
}

impl FairQueue {
    pub(crate) fn weight(&self) -> f64 {
        self.weight.unwrap_or(1.0)
    }

    pub(crate) fn weight_in(&self, label: &str) -> f64 {
        self.label_weights.get(label).copied().unwrap_or(self.weight())
    }

    pub(crate) fn min_in(&self, label: &str) -> &Resources {
        static NONE: Resources = Resources::ZERO;
        if label.is_empty() { &self.min } else { self.label_minima.get(label).unwrap_or(&NONE) }
    }

    pub(crate) fn policy(&self) -> Policy {
        self.policy.unwrap_or_default()
    }
}

/// For fair queues alone.
impl Config {
    /// The policy of each queue that sets none. The default is [`Policy::Fair`].
    pub fn default_policy(mut self, policy: Policy) -> Self {
        self.fair.default_policy = policy;
        self
    }

    /// The maximum of each queue that sets none, parents and the root included.
    pub fn default_max(mut self, max: impl Into<Limit>) -> Self {
        self.fair.default_max = Some(max.into());
        self
    }

    /// Whether an app weighs log2(1 + the MB that it holds and wants), and not 1.
    pub fn size_based_weight(mut self, is_on: bool) -> Self {
        self.fair.weighs_by_size = is_on;
        self
    }

    /// Whether a leaf serves the app of higher [priority](crate::AppSpec::priority) first, whatever its
    /// policy. The default is true. YARN's fair file turns it off, as the FairScheduler has no priorities.
    pub fn app_priorities(mut self, are_on: bool) -> Self {
        self.fair.ignores_priorities = !are_on;
        self
    }

    /// The rules that choose an app's queue, in order. The last must always decide, and no
    /// other may. With none, an app goes to the declared queue that it names.
    pub fn placement_rules(mut self, rules: impl IntoIterator<Item = PlacementRule>) -> Self {
        self.fair.placement_rules = rules.into_iter().collect();
        self
    }
}

/// For fair queues alone.
impl QueueConfig {
    /// Its weight among its siblings: 0, or from 10^-12 to 10^12. The default is 1.
    pub fn weight(mut self, weight: f64) -> Self {
        self.fair.weight = Some(weight);
        self
    }

    /// While it holds less than this, it is served before siblings that have their minimum.
    pub fn min(mut self, min: Resources) -> Self {
        self.fair.min = min;
        self
    }

    /// Its weight in a label's partition. The default is its [`weight`](Self::weight).
    pub fn label_weight(mut self, label: impl Into<String>, weight: f64) -> Self {
        self.fair.label_weights.insert(label.into(), weight);
        self
    }

    /// Its [`min`](Self::min) in a label's partition. The default is 0.
    pub fn label_min(mut self, label: impl Into<String>, min: Resources) -> Self {
        self.fair.label_minima.insert(label.into(), min);
        self
    }

    /// The order of its children or apps. Its children do not inherit it.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.fair.policy = Some(policy);
        self
    }

    /// The maximum of each dynamic queue directly beneath it.
    pub fn max_child(mut self, max: impl Into<Limit>) -> Self {
        self.fair.max_child = Some(max.into());
        self
    }
}
