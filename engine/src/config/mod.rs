//! The configuration: builders, and the checks that they must pass.

mod acl;
mod backfill;
mod capacity;
mod check;
mod check_capacities;
mod check_effects;
mod check_kind;
mod creation;
mod fair;
mod gpus;
mod history;
mod labels;
mod lifetimes;
mod limit;
mod locality;
mod mapping;
mod opportunistic;
mod placement_rule;
mod portion;
mod preemption;
mod priorities;
mod queue;
mod reporting;
mod reservations;
mod types;

use std::collections::BTreeMap;
use std::time::Duration;

pub use acl::{Access, Acl};
pub use backfill::Backfill;
pub use capacity::{AppOrder, Calculator, QueueOrder};
pub use check::{ConfigError, ConfigWarning};
pub use fair::Policy;
pub(crate) use gpus::YARN_GPU;
pub use limit::Limit;
pub(crate) use locality::Delay;
pub use locality::LocalityDelay;
pub use mapping::{Fallback, QueueMapping};
pub(crate) use mapping::{Subject, VARIABLES};
pub use opportunistic::{Borrowing, Opportunistic};
pub use placement_rule::PlacementRule;
pub(crate) use placement_rule::Source;
pub use portion::Capacity;
pub(crate) use portion::Portion;
pub use preemption::{Preemption, WithinQueueOrder};
pub use queue::QueueConfig;
pub(crate) use queue::{DEFAULT_QUEUE, ROOT, ancestors, full_path, is_well_formed, parent_path};
pub use reporting::HeartbeatScaling;
pub(crate) use reporting::Reporting;
pub use reservations::Reservations;
pub(crate) use types::TypeNames;

use crate::model::{ResourceType, Resources};

/// Which node gets a container, of those on a shard where it fits. Ties go to the node that
/// joined first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// The one with the least free memory, and then the least free CPU.
    #[default]
    Pack,
    /// The one with the most free memory, and then the most free CPU.
    Spread,
    /// The one with the least (free CPU ÷ 128 cores + free GPUs ÷ 8) left over. It looks at every
    /// node of the shard.
    BestFit,
    /// The one where it leaves the least [GPU](Config::gpus) unusable by the asks that have been
    /// seen so far. It looks at every node of the shard.
    LeastFragmentation,
}

impl Placement {
    pub(crate) fn weighs_every_node(self) -> bool {
        matches!(self, Self::BestFit | Self::LeastFragmentation)
    }
}

/// An engine's resource types, queues and settings. It is checked when it is used.
///
/// ```
/// use allotter::{Config, Limit, Policy, QueueConfig};
///
/// let mut config = Config::new().shards(4).default_policy(Policy::Drf);
/// let gpu = config.resource_type("yarn.io/gpu");
/// let config = config
///     .queue(QueueConfig::new("prod").weight(3.0))
///     .queue(QueueConfig::new("research.vision").max(Limit::unlimited().with(gpu, 16)));
/// assert!(allotter::start(config).is_ok());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) shards: usize,
    pub(crate) types: TypeNames,
    pub(crate) gpu_type: Option<ResourceType>,
    pub(crate) queues: Vec<QueueConfig>,
    pub(crate) labels: labels::Labels,
    pub(crate) max_app_priority: Option<i32>,
    pub(crate) usage_half_life: Option<Duration>,
    pub(crate) placement: Placement,
    pub(crate) max_container: Limit,
    pub(crate) inbox_capacity: usize,
    pub(crate) event_capacity: usize,
    pub(crate) confirms_stops: bool,
    pub(crate) lists_containers: bool,
    pub(crate) min_container: Resources,
    pub(crate) increment: Option<Resources>,
    pub(crate) default_max_running_apps: Option<u32>,
    pub(crate) default_max_am_share: Option<f64>,
    pub(crate) user_max_running_apps: BTreeMap<String, u32>,
    pub(crate) default_user_max_running_apps: Option<u32>,
    pub(crate) preemption: Option<Preemption>,
    pub(crate) reservations: Option<Reservations>,
    pub(crate) backfill: Backfill,
    pub(crate) opportunistic: Option<Opportunistic>,
    pub(crate) locality_delay: LocalityDelay,
    pub(crate) heartbeat_interval: Duration,
    pub(crate) reporting: Reporting,
    /// Set for capacity queues, and only for them.
    pub(crate) calculator: Option<Calculator>,
    pub(crate) fair: fair::FairConfig,
    pub(crate) capacity: capacity::CapacityConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            shards: 1,
            types: TypeNames::default(),
            gpu_type: None,
            queues: Vec::new(),
            labels: labels::Labels::default(),
            max_app_priority: None,
            usage_half_life: None,
            placement: Placement::default(),
            max_container: Limit::unlimited(),
            inbox_capacity: 65_536,
            event_capacity: 65_536,
            confirms_stops: false,
            lists_containers: false,
            min_container: Resources::ZERO,
            increment: None,
            default_max_running_apps: None,
            default_max_am_share: Some(0.5),
            user_max_running_apps: BTreeMap::new(),
            default_user_max_running_apps: None,
            preemption: None,
            reservations: None,
            backfill: Backfill::default(),
            opportunistic: None,
            locality_delay: LocalityDelay::NONE,
            heartbeat_interval: Duration::from_secs(1),
            reporting: Reporting::default(),
            calculator: None,
            fair: fair::FairConfig::default(),
            capacity: capacity::CapacityConfig::default(),
        }
    }
}

impl Config {
    /// Fair queues on one shard, with memory and CPU and, until a queue is declared, the leaf `root.default`.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many shards share the nodes, from 1 to 64.
    pub fn shards(mut self, count: usize) -> Self {
        self.shards = count;
        self
    }

    /// Declares a custom resource type, or finds one by name. `memory-mb` and `vcores` are built
    /// in, and there can be 64 types in all.
    pub fn resource_type(&mut self, name: &str) -> ResourceType {
        self.types.declare(name)
    }

    /// The calculator of capacity queues. Fair queues have none.
    pub fn capacity_calculator(&self) -> Option<Calculator> {
        self.calculator
    }

    /// Declares a queue. Its ancestors exist too, with default settings unless they are declared.
    pub fn queue(mut self, queue: QueueConfig) -> Self {
        self.queues.push(queue);
        self
    }

    /// How nodes are chosen. The default is [`Placement::Pack`].
    pub fn placement(mut self, placement: Placement) -> Self {
        self.placement = placement;
        self
    }

    /// The largest container that may be asked for. The default is no limit.
    pub fn max_container(mut self, limit: impl Into<Limit>) -> Self {
        self.max_container = limit.into();
        self
    }

    /// A smaller ask is raised to this. For fair queues the default is 0.
    pub fn min_container(mut self, size: Resources) -> Self {
        self.min_container = size;
        self
    }

    /// An ask is rounded up to a multiple of this, in each type where it is not 0. The default
    /// is 0 for fair queues, and the `min_container` for capacity queues.
    pub fn increment(mut self, step: Resources) -> Self {
        self.increment = Some(step);
        self
    }

    /// The running-app limit of each queue that sets none, parents and the root included.
    pub fn default_max_running_apps(mut self, apps: u32) -> Self {
        self.default_max_running_apps = Some(apps);
        self
    }

    /// The [`max_am_share`](QueueConfig::max_am_share) of each leaf that sets none. The default
    /// is 0.5 for fair queues and 0.1 for capacity queues.
    pub fn default_max_am_share(mut self, fraction: impl Into<Option<f64>>) -> Self {
        self.default_max_am_share = fraction.into();
        self
    }

    /// How many of one user's apps may run at once, in all queues together.
    pub fn user_max_running_apps(mut self, user: impl Into<String>, apps: u32) -> Self {
        self.user_max_running_apps.insert(user.into(), apps);
        self
    }

    /// The running-app limit of each user who has none of their own.
    pub fn default_user_max_running_apps(mut self, apps: u32) -> Self {
        self.default_user_max_running_apps = Some(apps);
        self
    }

    /// How many commands may wait for each shard. The default is 65,536.
    pub fn inbox_capacity(mut self, commands: usize) -> Self {
        self.inbox_capacity = commands;
        self
    }

    /// How many unread events make a shard stop granting. The default is 65,536.
    pub fn event_capacity(mut self, events: usize) -> Self {
        self.event_capacity = events;
        self
    }

    /// Whether the host will say when a container that the engine ends has stopped. It then gets
    /// [`Event::MustStop`](crate::Event::MustStop), and releases the container once that is done.
    /// Until then nobody gets the container's room or its GPUs. The default is false: the engine
    /// releases such a container itself, and grants its room at once.
    pub fn confirm_stops(mut self, is_on: bool) -> Self {
        self.confirms_stops = is_on;
        self
    }

    /// Has the shards publish each container, for [`Handle::containers`](crate::Handle::containers) and for saving
    /// the state. It is off by default, since it takes time at each grant and each release.
    pub fn list_containers(mut self, is_on: bool) -> Self {
        self.lists_containers = is_on;
        self
    }
}

impl Config {
    pub(crate) fn is_capacity(&self) -> bool {
        self.calculator.is_some()
    }

    /// How many of the types, from the first, limit nodes and queues.
    pub(crate) fn enforced_types(&self) -> usize {
        if self.calculator == Some(Calculator::Memory) { 1 } else { self.types.len() }
    }

    pub(crate) fn max_running_apps_of(&self, user: &str) -> Option<u32> {
        self.user_max_running_apps.get(user).copied().or(self.default_user_max_running_apps)
    }

    /// Whether some queue's guarantee or maximum depends on the cluster's size.
    pub(crate) fn follows_cluster(&self) -> bool {
        let own = self.queues_and_templates().flat_map(|queue| {
            queue.max.iter().chain(&queue.fair.max_child).chain(queue.labels.maxima.values())
        });
        let mut maxima = own.chain(&self.fair.default_max);
        self.is_capacity() || maxima.any(|max| max.percentages().next().is_some())
    }

    /// Every queue that it declares or implies, and whether each is a leaf. They are sorted by
    /// path, so a parent comes before its children.
    pub(crate) fn outline(&self) -> BTreeMap<&str, (Option<&QueueConfig>, bool)> {
        let declared = self.queues.iter().map(|it| (it.path.as_str(), (Some(it), !it.is_parent)));
        let mut outline: BTreeMap<_, _> = declared.collect();
        let has_no_way_in = self.fair.placement_rules.is_empty()
            && self.queues.iter().all(|it| it.path == ROOT && it.creation.leaf.is_none());
        if has_no_way_in {
            outline.insert(DEFAULT_QUEUE, (None, true));
        }
        for path in outline.clone().into_keys() {
            for ancestor in ancestors(path) {
                let (_, is_leaf) = outline.entry(ancestor).or_insert((None, true));
                if !std::mem::take(is_leaf) {
                    break;
                }
            }
        }
        outline.entry(ROOT).or_default().1 = false;
        outline
    }
}
