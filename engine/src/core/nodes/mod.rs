//! One shard's nodes: their room, their GPUs, and the search for one that fits.

mod classes;
mod devices;
mod fragmentation;
mod index;
mod node;
mod pool;
mod scores;
mod scoring;

pub(crate) use devices::Devices;
pub(crate) use node::Node;
use pool::Pool;

use std::collections::BTreeMap;
use std::ops::Index;

use super::indices::{Class, NodeIndex, widen};
use crate::config::Config;
use crate::model::{Error, NodeId, Partition};
use fragmentation::KnownShapes;
use scores::Scores;

pub(crate) struct Nodes {
    /// By partition.
    pools: Box<[Pool]>,
    /// The asks for GPUs that have been seen, under least fragmentation.
    shapes: KnownShapes,
    scores: BTreeMap<(Partition, Class), Scores>,
}

impl Nodes {
    pub(super) fn new(config: &Config) -> Self {
        let partitions = Partition::first(config.labels().count());
        let pools = partitions.map(|it| Pool::new(it, config)).collect();
        Self { pools, shapes: KnownShapes::default(), scores: BTreeMap::new() }
    }

    /// After a reload has added labels.
    pub(super) fn widen(&mut self, config: &Config) {
        widen(&mut self.pools, config.partitions(), |it| Pool::new(it, config));
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.pools.iter().map(Pool::len).sum()
    }

    #[inline(always)]
    pub(crate) fn pool(&self, partition: Partition) -> &Pool {
        &self.pools[partition]
    }

    #[inline(always)]
    pub(super) fn pool_mut(&mut self, partition: Partition) -> &mut Pool {
        &mut self.pools[partition]
    }

    /// The pool that the node is in.
    #[inline(always)]
    pub(super) fn around(&mut self, node: NodeIndex) -> &mut Pool {
        &mut self.pools[node.partition()]
    }

    pub(crate) fn get(&self, node: NodeIndex) -> Option<&Node> {
        self.pool(node.partition()).get(node)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (NodeIndex, &Node)> {
        self.pools.iter().flat_map(Pool::iter)
    }

    pub(crate) fn find(&self, id: NodeId) -> Result<NodeIndex, Error> {
        self.pools.iter().find_map(|pool| pool.find(id)).ok_or(Error::UnknownNode(id))
    }
}

impl Index<NodeIndex> for Nodes {
    type Output = Node;

    #[inline(always)]
    fn index(&self, node: NodeIndex) -> &Node {
        &self.pool(node.partition())[node]
    }
}
