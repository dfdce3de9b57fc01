//! No overcommit. All of a node's events come from one shard, in order, so this check is exact.

use allotter::NodeId;
use rustc_hash::FxHashMap;

use super::Violation;
use super::amounts::{Amounts, Types};

struct Node {
    size: Amounts,
    held: Amounts,
    containers: u64,
    takes_grants: bool,
    /// Its removal has been commanded.
    is_leaving: bool,
}

#[derive(Default)]
pub(super) struct Nodes(FxHashMap<NodeId, Node>);

impl Nodes {
    fn known(&mut self, id: NodeId) -> Result<&mut Node, Violation> {
        self.0.get_mut(&id).ok_or(Violation::UnknownNode(id))
    }

    pub(super) fn add(&mut self, id: NodeId, size: Amounts, types: &Types) {
        let held = types.zero();
        self.0
            .insert(id, Node { size, held, containers: 0, takes_grants: true, is_leaving: false });
    }

    pub(super) fn mark_leaving(&mut self, id: NodeId) {
        self.0.entry(id).and_modify(|node| node.is_leaving = true);
    }

    pub(super) fn is_leaving(&self, id: NodeId) -> bool {
        self.0.get(&id).is_some_and(|node| node.is_leaving)
    }

    pub(super) fn joined(&mut self, id: NodeId) -> Result<(), Violation> {
        self.known(id).map(drop)
    }

    pub(super) fn resized(&mut self, id: NodeId, size: Amounts) -> Result<(), Violation> {
        self.known(id).map(|node| node.size = size)
    }

    pub(super) fn draining(&mut self, id: NodeId) -> Result<(), Violation> {
        self.known(id).map(|node| node.takes_grants = false)
    }

    pub(super) fn drained(&mut self, id: NodeId) -> Result<(), Violation> {
        match self.known(id)?.containers {
            0 => Ok(()),
            _ => Err(Violation::NodeNotEmpty(id)),
        }
    }

    pub(super) fn removed(&mut self, id: NodeId) -> Result<(), Violation> {
        let verdict = self.drained(id);
        self.0.remove(&id);
        verdict
    }

    pub(super) fn charge(&mut self, id: NodeId, size: &Amounts) {
        if let Some(node) = self.0.get_mut(&id) {
            node.held.add(size);
            node.containers += 1;
        }
    }

    pub(super) fn refund(&mut self, id: NodeId, size: &Amounts) {
        if let Some(node) = self.0.get_mut(&id) {
            node.held.subtract(size);
            node.containers = node.containers.saturating_sub(1);
        }
    }

    /// Judges a grant that has been charged.
    pub(super) fn check(&self, id: NodeId, size: &Amounts, types: &Types) -> Result<(), Violation> {
        let Some(node) = self.0.get(&id).filter(|node| node.takes_grants) else {
            return Err(Violation::NodeClosed(id));
        };
        node.held.excess(size, &node.size).map_or(Ok(()), |excess| {
            let resource = types.name(excess.kind);
            Err(Violation::Overcommit { node: id, resource, held: excess.held, size: excess.bound })
        })
    }
}
