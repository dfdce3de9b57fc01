//! The configuration: builders, and the checks that they must pass.

mod check;
mod limit;
mod queue;
mod types;

pub use check::ConfigError;
pub use limit::Limit;
pub(crate) use queue::{DEFAULT_QUEUE, ROOT, full_path, parent_path};
pub use queue::{Policy, QueueConfig};
pub(crate) use types::TypeNames;

use crate::ResourceType;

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
    pub(crate) queues: Vec<QueueConfig>,
    pub(crate) default_policy: Policy,
    pub(crate) placement: Placement,
    pub(crate) max_container: Limit,
    pub(crate) inbox_capacity: usize,
    pub(crate) event_capacity: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            shards: 1,
            types: TypeNames::default(),
            queues: Vec::new(),
            default_policy: Policy::default(),
            placement: Placement::default(),
            max_container: Limit::unlimited(),
            inbox_capacity: 65_536,
            event_capacity: 65_536,
        }
    }
}

impl Config {
    /// One shard, memory and CPU, and, until a queue is declared, the leaf `root.default`.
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

    /// Declares a queue. Its ancestors exist too, with default settings unless they are declared.
    pub fn queue(mut self, queue: QueueConfig) -> Self {
        self.queues.push(queue);
        self
    }

    /// The policy of each queue that sets none. The default is [`Policy::Fair`].
    pub fn default_policy(mut self, policy: Policy) -> Self {
        self.default_policy = policy;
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
}
