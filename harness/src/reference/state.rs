//! The raw facts. Nothing is ever removed, so a key's number is also its order of arrival.

use super::{Calculator, CapacityRules, LabelRules, Policy};

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(super) usize);
    )*};
}

keys!(
    /// Names a queue.
    QueueKey,
    /// Names an app.
    AppKey,
    /// Names an ask.
    AskKey,
    /// Names a node.
    NodeKey,
    /// Names a container.
    ContainerKey
);

/// Which of the nodes that fit gets a container. Ties go to the one that joined first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The least free memory, and then the least free CPU.
    Pack,
    /// The most free memory, and then the most free CPU.
    Spread,
}

/// Which of YARN's schedulers the queues follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Family {
    /// The FairScheduler.
    Fair {
        /// Whether an app weighs log2(1 + its memory demand), and not 1.
        weighs_by_size: bool,
    },
    /// The CapacityScheduler, with weights for capacities.
    Capacity {
        /// Which types count.
        calculator: Calculator,
        /// Asks and limits are rounded to multiples of this. Types beyond the end have 0.
        min_container: Vec<u64>,
    },
}

impl Default for Family {
    fn default() -> Self {
        Self::Fair { weighs_by_size: false }
    }
}

/// A queue's settings. Amounts are listed by type: memory, CPU, then the custom ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueRules {
    /// The order of its children or apps.
    pub policy: Policy,
    /// In thousandths, so that the arithmetic is exact.
    pub weight: u64,
    /// Types beyond the end have a minimum of 0.
    pub min: Vec<u64>,
    /// Types beyond the end have no maximum.
    pub max: Vec<Option<u64>>,
    /// For each label. Every queue has as many as the root.
    pub labels: Vec<LabelRules>,
    /// By model, in thousandths. Models beyond the end have none.
    pub gpu_quotas: Vec<Option<u64>>,
    /// What a fair queue has used lately, for its weight, on the nodes with no label. The weight halves for each
    /// whole quarter that this is of the most among its siblings.
    pub recent_usage: u64,
    /// A capacity queue has these in place of `policy` and `min`.
    pub capacity: CapacityRules,
}

impl Default for QueueRules {
    fn default() -> Self {
        Self {
            policy: Policy::Fair,
            weight: 1000,
            min: Vec::new(),
            max: Vec::new(),
            labels: Vec::new(),
            gpu_quotas: Vec::new(),
            recent_usage: 0,
            capacity: CapacityRules::default(),
        }
    }
}

impl QueueRules {
    pub(super) fn minimum(&self, kind: usize) -> u64 {
        self.min.get(kind).copied().unwrap_or(0)
    }

    /// The maximum in force, which is never below the minimum.
    pub(super) fn maximum(&self, kind: usize) -> Option<u64> {
        self.max.get(kind).copied().flatten().map(|max| max.max(self.minimum(kind)))
    }
}

/// What a node has besides its size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeTraits {
    /// 0 for none, and else 1 + its position in each queue's `labels`.
    pub label: usize,
    /// The number of its GPUs' model.
    pub gpu_model: Option<usize>,
}

/// What an ask needs of a node besides room.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// As a node's.
    pub label: usize,
    /// Any will do if it is empty.
    pub gpu_models: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Queue {
    pub(super) path: String,
    pub(super) rules: QueueRules,
    pub(super) parent: Option<QueueKey>,
    pub(super) children: Vec<QueueKey>,
    /// Those that have not finished.
    pub(super) apps: Vec<AppKey>,
}

#[derive(Debug)]
pub(super) struct App {
    pub(super) queue: QueueKey,
    pub(super) user: usize,
    pub(super) priority: i32,
    /// By label, and then by type.
    pub(super) used: Vec<u64>,
    pub(super) asks: Vec<AskKey>,
}

#[derive(Debug)]
pub(super) struct Ask {
    pub(super) app: AppKey,
    pub(super) size: Vec<u64>,
    pub(super) needs: Needs,
    pub(super) pending: u32,
    /// The container that gains `size`, if it is not for new ones.
    pub(super) grows: Option<ContainerKey>,
    pub(super) priority: i32,
}

#[derive(Debug)]
pub(super) struct Node {
    /// All zeros once the node is removed.
    pub(super) size: Vec<u64>,
    pub(super) used: Vec<u64>,
    pub(super) traits: NodeTraits,
    pub(super) takes_containers: bool,
    /// When it came to its partition.
    pub(super) joined: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Container {
    pub(super) app: AppKey,
    pub(super) node: NodeKey,
    pub(super) devices: u64,
    /// Its ask's.
    pub(super) priority: i32,
    pub(super) size: Vec<u64>,
}

/// The reference scheduler. Every size that it is given has one amount for each type.
#[derive(Debug)]
pub struct Scheduler {
    pub(super) types: usize,
    /// The type that is placed on devices.
    pub(super) gpu: Option<usize>,
    pub(super) family: Family,
    /// The non-exclusive labels.
    pub(super) lent: Vec<usize>,
    pub(super) placement: Placement,
    pub(super) queues: Vec<Queue>,
    pub(super) apps: Vec<App>,
    pub(super) asks: Vec<Ask>,
    pub(super) nodes: Vec<Node>,
    /// `None` once released.
    pub(super) containers: Vec<Option<Container>>,
}

impl Scheduler {
    /// The queue above all others.
    pub const ROOT: QueueKey = QueueKey(0);

    /// A cluster with this many resource types, a root queue and nothing else.
    pub fn new(types: usize, placement: Placement, root: QueueRules) -> Self {
        let root = Queue {
            path: "root".into(),
            rules: root,
            parent: None,
            children: Vec::new(),
            apps: Vec::new(),
        };
        Self {
            types,
            gpu: None,
            family: Family::default(),
            lent: Vec::new(),
            placement,
            queues: vec![root],
            apps: Vec::new(),
            asks: Vec::new(),
            nodes: Vec::new(),
            containers: Vec::new(),
        }
    }

    /// Makes its queues follow these rules. The default is plain fair queues.
    #[must_use]
    pub fn following(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// Lets the asks that name no label borrow the nodes with these.
    #[must_use]
    pub fn lending(self, lent: Vec<usize>) -> Self {
        Self { lent, ..self }
    }

    /// Whether it has capacity queues.
    pub fn is_capacity(&self) -> bool {
        matches!(self.family, Family::Capacity { .. })
    }

    /// The queue's dotted path, from `root`.
    pub fn path(&self, queue: QueueKey) -> &str {
        &self.queues[queue.0].path
    }

    /// How many containers the ask still wants.
    pub fn pending(&self, ask: AskKey) -> u32 {
        self.asks[ask.0].pending
    }

    /// Whether the container has not been released.
    pub fn is_running(&self, container: ContainerKey) -> bool {
        self.containers[container.0].is_some()
    }

    /// The sum of the nodes' sizes, draining ones included.
    pub fn total(&self) -> Vec<u64> {
        (0..self.types).map(|kind| self.nodes.iter().map(|node| node.size[kind]).sum()).collect()
    }

    /// What the apps beneath a queue hold of the type with this index.
    pub fn used(&self, queue: QueueKey, kind: usize) -> u64 {
        self.partitions().map(|partition| partition.used(queue, kind)).sum()
    }
}
