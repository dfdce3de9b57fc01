//! The allocation of each node and of each label.

use std::collections::HashMap;

use super::USED;
use super::families::{Labels, Text};
use crate::metrics::{LabelMetrics, NodeStatus};
use crate::model::NodeId;

/// The nodes that are shown by their names. The others are shown by their ids.
pub(super) struct Names<'a>(HashMap<NodeId, &'a str>);

impl<'a> Names<'a> {
    pub(super) fn of(nodes: &'a [NodeStatus]) -> Self {
        // A node that is leaving may share its name with its successor, and no series may come twice.
        let mut named: Vec<_> =
            nodes.iter().filter_map(|it| Some((it.joined_at(), it.name()?, it.id()))).collect();
        named.sort_unstable();
        let holders: HashMap<_, _> = named.into_iter().map(|(_, name, id)| (name, id)).collect();
        Self(holders.into_iter().map(|(name, id)| (id, name)).collect())
    }

    pub(super) fn labels_of(&self, node: NodeId) -> Labels {
        Labels::default().with(
            "node",
            &self.0.get(&node).map_or_else(|| node.to_bits().to_string(), |&it| it.into()),
        )
    }
}

pub(super) fn write_nodes(text: &mut Text<'_>, nodes: &[NodeStatus], names: &Names<'_>) {
    for node in nodes {
        let labels = names.labels_of(node.id()).with("label", node.label());
        let mut gauges = text.about("allotter_node", &labels);
        gauges.resources("size", "Its size, without its withdrawn GPUs.", node.size());
        gauges.resources(
            "used",
            "What its containers hold, with the room that is held for one.",
            node.used(),
        );
        gauges.gauge(
            "is_draining",
            "1 if it gets no more containers.",
            u64::from(node.is_draining()),
        );
    }
}

pub(super) fn write_label(text: &mut Text<'_>, label: &LabelMetrics) {
    let LabelMetrics { nodes, draining_nodes, label, size, used } = label;
    let labels = Labels::default().with("label", label);
    let mut gauges = text.about("allotter_label", &labels);
    gauges.gauge("nodes", "Nodes with the label.", *nodes);
    gauges.gauge("draining_nodes", "Those that get no more containers.", *draining_nodes);
    gauges.resources("size", "The sum of their sizes.", size);
    gauges.resources("used", USED, used);
}
