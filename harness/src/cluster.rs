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

    /// `config` with the nodes' custom types. If it [heeds labels](heeds_labels), each of theirs is a partition
    /// too, as in YARN, whether or not a queue has a part of it.
    pub fn declare(&self, mut config: Config) -> Config {
        self.nodes.iter().for_each(|node| drop(node.size.declare(&mut config)));
        if !heeds_labels(&config) {
            return config;
        }
        let mut new = self.labels();
        config.declared_labels().for_each(|it| _ = new.remove(it));
        let lent: BTreeSet<_> =
            self.nodes.iter().filter(|it| it.is_lent).map(|it| &it.label).collect();
        lent.into_iter()
            .fold(new.into_iter().fold(config, Config::label), Config::non_exclusive_label)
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
    /// Whether its label is non-exclusive.
    pub is_lent: bool,
    /// Empty for none.
    pub gpu_model: String,
}

impl Node {
    pub fn new(host: Host, size: Size) -> Self {
        Self { host, size, label: String::new(), is_lent: false, gpu_model: String::new() }
    }

    pub fn numbered(index: usize, size: Size) -> Self {
        let (name, rack) = (format!("node{index}"), format!("rack{}", index / NODES_PER_RACK));
        Self::new(Host { name, rack }, size)
    }

    /// `config` comes from [`Cluster::declare`].
    pub fn spec(&self, config: &mut Config) -> NodeSpec {
        let label = if heeds_labels(config) { &self.label } else { "" };
        let spec = NodeSpec::new(self.size.declare(config)).rack(&self.host.rack).label(label);
        if self.gpu_model.is_empty() { spec } else { spec.gpu_model(&self.gpu_model) }
    }
}

/// Fair queues do only where the configuration declares a label, which YARN's fair file cannot.
pub fn heeds_labels(config: &Config) -> bool {
    config.capacity_calculator().is_some() || config.declared_labels().next().is_some()
}
