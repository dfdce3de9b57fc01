//! The nodes of a cluster that is only imagined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use allotter::{Config, NodeSpec};

use crate::input::{GPU, Problem, Size};

pub const MAX_NODES: usize = 1_000_000;
const NODES_PER_RACK: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    pub nodes: Vec<Node>,
    /// Where they were read from.
    pub file: Option<PathBuf>,
    pub warnings: Vec<Problem>,
}

impl Cluster {
    pub fn uniform(count: usize, size: &Size) -> Self {
        let nodes = (0..count).map(|index| Node::numbered(index, size.clone())).collect();
        Self { nodes, ..Self::default() }
    }

    /// What most of the nodes that have GPUs have, in thousandths.
    pub fn usual_gpus(&self) -> Option<u64> {
        let mut nodes = BTreeMap::<u64, usize>::new();
        self.nodes
            .iter()
            .filter_map(|node| node.size.custom.get(GPU))
            .for_each(|&it| *nodes.entry(it).or_default() += 1);
        nodes.into_iter().max_by_key(|it| it.1).map(|it| it.0)
    }

    pub fn labels(&self) -> BTreeSet<&str> {
        self.nodes.iter().map(|node| node.label.as_str()).filter(|it| !it.is_empty()).collect()
    }

    /// `config` with the nodes' custom types. Under capacity queues each of their labels is a
    /// partition too, as in YARN, whether or not a queue has a part of it.
    pub fn declare(&self, mut config: Config) -> Config {
        self.nodes.iter().for_each(|node| drop(node.size.declare(&mut config)));
        match config.capacity_calculator() {
            Some(_) => self.labels().into_iter().fold(config, Config::label),
            None => config,
        }
    }
}

/// A node as a trace names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    pub name: String,
    pub rack: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub host: Host,
    pub size: Size,
    /// Empty for none.
    pub label: String,
    /// Empty for none.
    pub gpu_model: String,
}

impl Node {
    pub fn new(host: Host, size: Size) -> Self {
        Self { host, size, label: String::new(), gpu_model: String::new() }
    }

    pub fn numbered(index: usize, size: Size) -> Self {
        let (name, rack) = (format!("node{index}"), format!("rack{}", index / NODES_PER_RACK));
        Self::new(Host { name, rack }, size)
    }

    /// `config` comes from [`Cluster::declare`]. Fair queues know no labels.
    pub fn spec(&self, config: &mut Config) -> NodeSpec {
        let label = if config.capacity_calculator().is_some() { &self.label } else { "" };
        let spec = NodeSpec::new(self.size.declare(config)).rack(&self.host.rack).label(label);
        if self.gpu_model.is_empty() { spec } else { spec.gpu_model(&self.gpu_model) }
    }
}
