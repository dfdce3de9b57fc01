//! The containers that must stop, until the host says that they have.
//!
//! Their slots, asks and queues have let go of them. The room of a guaranteed one is still counted
//! on its node and its devices.

use std::collections::{BTreeMap, HashMap};

use super::indices::NodeIndex;
use crate::model::{Container, ContainerId, ReleaseReason, Resources};

pub(crate) struct Stop {
    pub(crate) container: Container,
    pub(super) reason: ReleaseReason,
    /// Zero for an opportunistic container.
    pub(crate) room: Resources,
}

#[derive(Default)]
pub(crate) struct Stopping {
    by_node: BTreeMap<(NodeIndex, u64), Stop>,
    nodes: HashMap<ContainerId, NodeIndex>,
}

impl Stopping {
    pub(crate) fn on(&self, node: NodeIndex) -> impl Iterator<Item = &Stop> {
        self.by_node.range((node, 0)..=(node, u64::MAX)).map(|(_, stop)| stop)
    }

    pub(super) fn contains(&self, id: ContainerId) -> bool {
        self.nodes.contains_key(&id)
    }

    /// The room that is about to come free on the node.
    pub(crate) fn room_on(&self, node: NodeIndex) -> Resources {
        self.on(node).fold(Resources::ZERO, |sum, it| sum.plus(&it.room))
    }

    pub(super) fn insert(&mut self, node: NodeIndex, stop: Stop) {
        self.nodes.insert(stop.container.id, node);
        self.by_node.insert((node, stop.container.id.to_bits()), stop);
    }

    /// For a node that has a new label.
    pub(super) fn relocate(&mut self, from: NodeIndex, to: NodeIndex) {
        for id in self.on(from).map(|it| it.container.id).collect::<Vec<_>>() {
            let (_, stop) = self.remove(id).expect("it was just seen");
            self.insert(to, stop);
        }
    }

    pub(super) fn remove(&mut self, id: ContainerId) -> Option<(NodeIndex, Stop)> {
        let node = self.nodes.remove(&id)?;
        Some((node, self.by_node.remove(&(node, id.to_bits()))?))
    }
}
