//! The settings of capacity queues.

use std::collections::BTreeMap;

use crate::config::{Capacity, Config, LocalityDelay, QueueConfig, QueueMapping};
use crate::model::Resources;

/// Which resource types a capacity configuration enforces and compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Calculator {
    /// Memory alone. The other types are counted, but limit neither nodes nor queues.
    #[default]
    Memory,
    /// Every type. Amounts are compared by their shares of the cluster, largest first.
    Dominant,
}

/// The order in which a capacity queue serves its children. Those with no guarantee come last,
/// and the last tie-breaks are the larger guarantee and then the name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QueueOrder {
    /// The least usage for its guarantee.
    #[default]
    Utilization,
    /// Those under their guarantee first, then the higher priority, then as `Utilization`.
    PriorityUtilization,
}

/// The order in which a capacity leaf serves its apps. Ties go to the earlier submission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AppOrder {
    /// The higher priority.
    #[default]
    Fifo,
    /// The least memory.
    Fair,
    /// The least memory ÷ log2(1 + the MB that it holds and wants).
    FairBySize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CapacityConfig {
    pub(crate) mappings: Vec<QueueMapping>,
    pub(crate) mappings_override: bool,
    pub(crate) allows_mixed: bool,
    pub(crate) max_apps: Option<u32>,
    pub(crate) max_apps_per_queue: Option<u32>,
    pub(crate) max_apps_in_all: Option<u32>,
    pub(crate) lends_to_masters: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CapacityQueue {
    /// By label; the default partition's is empty.
    pub(crate) capacities: BTreeMap<String, Capacity>,

    pub(crate) priority: i32,
    pub(crate) queue_order: Option<QueueOrder>,
    pub(crate) app_order: AppOrder,

    pub(crate) min_user_limit_percent: Option<f64>,
    pub(crate) user_limit_factor: Option<Option<f64>>,
    pub(crate) user_weights: BTreeMap<String, f64>,
    pub(crate) max_apps: Option<u32>,
    pub(crate) is_stopped: bool,
}

impl CapacityQueue {
    pub(super) fn inherit(&mut self, parent: &Self) {
        self.queue_order = self.queue_order.or(parent.queue_order);

        self.min_user_limit_percent = self.min_user_limit_percent.or(parent.min_user_limit_percent);
        self.user_limit_factor = self.user_limit_factor.or(parent.user_limit_factor);
        self.is_stopped |= parent.is_stopped;
        for (user, &weight) in &parent.user_weights {
            self.user_weights.entry(user.clone()).or_insert(weight);
        }
    }

    pub(crate) fn min_user_fraction(&self) -> f64 {
        self.min_user_limit_percent.unwrap_or(100.0) / 100.0
    }

    pub(crate) fn user_limit_factor(&self) -> Option<f64> {
        self.user_limit_factor.unwrap_or(Some(1.0))
    }

    pub(crate) fn user_weight(&self, user: &str) -> f64 {
        self.user_weights.get(user).copied().unwrap_or(1.0)
    }
}

/// For capacity queues alone.
impl Config {
    /// As [`new`](Self::new), but with the CapacityScheduler's queues. Sizes are rounded up to a
    /// multiple of the [`min_container`](Self::min_container), which starts at 1024 MB and 1 vcore.
    ///
    /// ```
    /// use allotter::{Calculator, Capacity, Config, Limit, QueueConfig};
    ///
    /// let config = Config::capacity(Calculator::Dominant)
    ///     .queue(QueueConfig::new("prod").capacity(Capacity::percent(70.0)))
    ///     .queue(QueueConfig::new("dev").capacity(Capacity::percent(30.0)).max(Limit::percent(50.0)));
    /// assert!(allotter::start(config).is_ok());
    /// ```
    pub fn capacity(calculator: Calculator) -> Self {
        Self {
            calculator: Some(calculator),
            min_container: Resources::new(1024, 1),
            default_max_am_share: Some(0.1),
            locality_delay: LocalityDelay::missed_chances(40, None),
            ..Self::default()
        }
    }

    /// Whether masters too borrow the nodes of a [non-exclusive label](Self::non_exclusive_label). The
    /// default is false, since an app is lost with its master.
    pub fn lend_to_masters(mut self, is_on: bool) -> Self {
        self.capacity.lends_to_masters = is_on;
        self
    }

    /// Adds a mapping, after those added before.
    pub fn mapping(mut self, mapping: QueueMapping) -> Self {
        self.capacity.mappings.push(mapping);
        self
    }

    /// Whether the mappings also apply to apps that ask for a queue other than `default`.
    pub fn mappings_override(mut self, is_on: bool) -> Self {
        self.capacity.mappings_override = is_on;
        self
    }

    /// Lifts the rules that siblings' capacities are of one kind and add up.
    pub fn mixed_capacities(mut self, is_on: bool) -> Self {
        self.capacity.allows_mixed = is_on;
        self
    }

    /// A leaf takes this many apps times its part of the cluster, and refuses more. The default
    /// is 10,000.
    pub fn max_apps(mut self, apps: u32) -> Self {
        self.capacity.max_apps = Some(apps);
        self
    }

    /// A leaf takes this many apps whatever its part of the cluster.
    pub fn max_apps_per_queue(mut self, apps: u32) -> Self {
        self.capacity.max_apps_per_queue = Some(apps);
        self
    }

    /// All leaves together take this many apps, and refuse more. The default is no limit.
    pub fn max_apps_in_all(mut self, apps: u32) -> Self {
        self.capacity.max_apps_in_all = Some(apps);
        self
    }
}

/// For capacity queues alone.
impl QueueConfig {
    /// Its part of its parent. Unset, it is 0, unless no sibling sets one: they then share evenly.
    pub fn capacity(self, capacity: Capacity) -> Self {
        self.label_capacity("", capacity)
    }

    /// Its part of its parent in a label's partition. The default is 0.
    pub fn label_capacity(mut self, label: impl Into<String>, capacity: Capacity) -> Self {
        self.capacity.capacities.insert(label.into(), capacity);
        self
    }

    /// Its priority under [`QueueOrder::PriorityUtilization`]: the higher goes first.
    pub fn priority(mut self, priority: i32) -> Self {
        self.capacity.priority = priority;
        self
    }

    /// The order of its children. It is inherited.
    pub fn queue_order(mut self, order: QueueOrder) -> Self {
        self.capacity.queue_order = Some(order);
        self
    }

    /// The order of a leaf's apps.
    pub fn app_order(mut self, order: AppOrder) -> Self {
        self.capacity.app_order = order;
        self
    }

    /// The percentage of the leaf that each user may have however many compete. It is
    /// inherited, and the root's is 100.
    pub fn min_user_limit_percent(mut self, percent: f64) -> Self {
        self.capacity.min_user_limit_percent = Some(percent);
        self
    }

    /// How many times the leaf's guarantee one user may have. `None` is no such cap. It is
    /// inherited, and the root's is 1.
    pub fn user_limit_factor(mut self, factor: impl Into<Option<f64>>) -> Self {
        self.capacity.user_limit_factor = Some(factor.into());
        self
    }

    /// Multiplies one user's limits. It is inherited, and the default is 1.
    pub fn user_weight(mut self, user: impl Into<String>, weight: f64) -> Self {
        self.capacity.user_weights.insert(user.into(), weight);
        self
    }

    /// How many apps a leaf takes, waiting or active. It refuses more.
    pub fn max_apps(mut self, apps: u32) -> Self {
        self.capacity.max_apps = Some(apps);
        self
    }

    /// Makes it and the queues beneath it refuse new apps. Those that it has go on.
    pub fn stopped(mut self) -> Self {
        self.capacity.is_stopped = true;
        self
    }
}
