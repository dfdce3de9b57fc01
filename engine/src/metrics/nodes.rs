//! The figures of each node, and of each label.

use std::collections::BTreeMap;

use crate::config::Config;
use crate::model::{NodeId, Resources, Time};
use crate::shared::{NodeRecord, Shared};
use crate::sync::Arc;

/// Where a node stands.
#[derive(Clone)]
pub struct NodeStatus {
    record: Arc<NodeRecord>,
    size: Resources,
    used: Resources,
}

impl NodeStatus {
    pub(crate) fn at(shared: &Shared, index: usize) -> Option<Self> {
        let record = shared.nodes.record(index)?;
        Some(Self {
            size: shared.nodes.size(record.id).read(),
            used: shared.nodes.used(record.id).read(),
            record,
        })
    }

    /// By index.
    pub(crate) fn all(shared: &Shared) -> Vec<Self> {
        (0..shared.node_ids.extent()).filter_map(|index| Self::at(shared, index)).collect()
    }

    /// Its id.
    pub fn id(&self) -> NodeId {
        self.record.id
    }

    /// The host's [name](crate::NodeSpec::name) for it.
    pub fn name(&self) -> Option<&str> {
        self.record.spec.name.as_deref()
    }

    /// Its rack.
    pub fn rack(&self) -> Option<&str> {
        self.record.spec.rack.as_deref()
    }

    /// Its label, which may be empty.
    pub fn label(&self) -> &str {
        &self.record.spec.label
    }

    /// The model of its GPUs.
    pub fn gpu_model(&self) -> Option<&str> {
        self.record.spec.gpu_model.as_deref()
    }

    /// When its shard took it in.
    pub fn joined_at(&self) -> Time {
        self.record.joined_at
    }

    /// Whether it gets no more containers.
    pub fn is_draining(&self) -> bool {
        self.record.spec.is_drained
    }

    /// Its size, without its withdrawn GPUs.
    pub fn size(&self) -> &Resources {
        &self.size
    }

    /// What its guaranteed containers hold, with the room that is held there for one to come.
    pub fn used(&self) -> &Resources {
        &self.used
    }

    /// What is left of its size.
    pub fn free(&self) -> Resources {
        self.size.less(&self.used)
    }
}

impl std::fmt::Debug for NodeStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("NodeStatus");
        fields
            .field("id", &self.id())
            .field("name", &self.name())
            .field("is_draining", &self.is_draining());
        fields.field("size", &self.size).field("used", &self.used).finish_non_exhaustive()
    }
}

figures! {
    /// The figures of the nodes that have one label.
    pub struct LabelMetrics {
        by value {
            /// How many there are, draining ones included.
            nodes: u64,
            /// Those that get no more containers.
            draining_nodes: u64,
        }
        by reference {
            /// The label, which is empty for nodes that have none.
            label: String as str,
            /// The sum of their sizes.
            size: Resources as Resources,
            /// What the guaranteed containers hold there.
            used: Resources as Resources,
        }
    }
}

/// By label.
pub(super) fn read_labels(
    shared: &Shared,
    config: &Config,
    nodes: &[NodeStatus],
) -> Vec<LabelMetrics> {
    let blank = |(label, partition): (&str, _)| LabelMetrics {
        nodes: 0,
        draining_nodes: 0,
        label: label.into(),
        size: shared.size_of(partition),
        used: shared.used_by(shared.all_shards(), partition),
    };
    let mut labels: BTreeMap<_, _> =
        config.labels().zip(config.partitions().all()).map(|it| (it.0, blank(it))).collect();
    for node in nodes {
        // A label may be newer than the configuration that was read.
        if let Some(label) = labels.get_mut(node.label()) {
            label.nodes += 1;
            label.draining_nodes += u64::from(node.is_draining());
        }
    }
    labels.into_values().collect()
}

figures! {
    /// The work that waits for one kind of reason.
    pub struct WaitMetrics {
        by value {
            /// The [kind](crate::Reason::kind), or `not_examined`.
            reason: &'static str,
            /// The apps whose master, or else whose first ask, waits for it.
            apps: u64,
            /// All the containers that those apps want.
            containers: u64,
        }
        by reference {}
    }
}
