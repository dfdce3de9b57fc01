//! The nodes of a cluster that is only imagined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use allotter::{Config, NodeSpec};

use crate::input::{EPOCH_MS, GPU, Problem, Size, YARN_GPU, has_devices};
use crate::output::units;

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

    /// With so many nodes like its first. Those that it has keep their names.
    pub fn resized(&self, count: usize) -> Self {
        let mut cluster = Self::uniform(count, &self.nodes[0].size);
        cluster
            .nodes
            .iter_mut()
            .zip(&self.nodes)
            .for_each(|(new, old)| new.host.clone_from(&old.host));
        cluster
    }

    /// What most of the nodes that have GPUs have, in thousandths.
    pub fn usual_gpus(&self) -> Option<u64> {
        let mut nodes = BTreeMap::<u64, usize>::new();
        self.nodes
            .iter()
            .map(|node| node.size.gpu_milli())
            .filter(|&it| it > 0)
            .for_each(|it| *nodes.entry(it).or_default() += 1);
        nodes.into_iter().max_by_key(|it| it.1).map(|it| it.0)
    }

    /// Makes the nodes' dates count from a trace's time 0.
    pub fn count_from(&mut self, origin_ms: Option<u64>) -> Result<(), &'static str> {
        for (at_ms, _) in
            self.nodes.iter_mut().flat_map(|it| &mut it.changes).filter(|it| it.0 >= EPOCH_MS)
        {
            *at_ms = at_ms.saturating_sub(origin_ms.ok_or(
                "the nodes' times are dates, and the trace has none; give seconds from its start",
            )?);
        }
        Ok(())
    }

    /// Each kind of node in words, with how many there are, the most first.
    pub fn kinds(&self) -> Vec<(String, u64)> {
        let mut counts = BTreeMap::<_, u64>::new();
        self.nodes.iter().for_each(|it| {
            *counts
                .entry((&it.size, &it.gpu_model, &it.label, !it.changes.is_empty()))
                .or_default() += 1
        });
        let words =
            |((size, model, label, changes), count): ((&Size, &String, &String, bool), u64)| {
                let mut parts = vec![
                    format!("{} MB", units::count(size.memory_mb)),
                    format!("{} vcores", size.milli_vcores as f64 / 1e3),
                ];
                parts.extend((size.gpu_milli() > 0).then(|| {
                    format!("{} {model} GPUs", size.gpu_milli() / 1000).replace("  ", " ")
                }));
                parts.extend(
                    size.custom
                        .iter()
                        .filter(|it| it.0 != GPU && it.0 != YARN_GPU)
                        .map(|(name, amount)| format!("{amount} {name}")),
                );
                parts.extend((!label.is_empty()).then(|| format!("label {label}")));
                parts.extend(changes.then(|| "not up throughout".into()));
                (parts.join(", "), count)
            };
        let mut kinds: Vec<_> = counts.into_iter().map(words).collect();
        kinds.sort_by_key(|it| std::cmp::Reverse(it.1));
        kinds
    }

    pub fn labels(&self) -> BTreeSet<&str> {
        self.nodes.iter().map(|node| node.label.as_str()).filter(|it| !it.is_empty()).collect()
    }

    /// `config` with the nodes' custom types. If it [heeds labels](heeds_labels), each of theirs is a partition
    /// too, as in YARN, whether or not a queue has a part of it.
    pub fn declare(&self, mut config: Config) -> Config {
        config = one_kind_of_gpu(config, self.nodes.iter().map(|it| &it.size));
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

/// If `config` or one of `sizes` counts GPUs in thousandths, makes `yarn.io/gpu` mean those same devices.
pub fn one_kind_of_gpu<'a>(config: Config, mut sizes: impl Iterator<Item = &'a Size>) -> Config {
    if !has_devices(&config) && !sizes.any(|it| it.custom.contains_key(GPU)) {
        return config;
    }
    let mut config = config.yarn_gpus_as_devices();
    config.gpus();
    config
}

/// What happens to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It joins or returns, or its drain ends.
    Up,
    /// It gets no more containers.
    Drain,
    /// It is gone, with its containers.
    Down,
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
    /// Each at its time in ms. It is up before the first.
    pub changes: Vec<(u64, Change)>,
}

impl Node {
    pub fn new(host: Host, size: Size) -> Self {
        Self {
            host,
            size,
            label: String::new(),
            is_lent: false,
            gpu_model: String::new(),
            changes: Vec::new(),
        }
    }

    pub fn numbered(index: usize, size: Size) -> Self {
        let (name, rack) = (format!("node{index}"), format!("rack{}", index / NODES_PER_RACK));
        Self::new(Host { name, rack }, size)
    }

    pub fn is_up_at_first(&self) -> bool {
        self.changes.iter().rfind(|it| it.0 == 0).is_none_or(|it| it.1 != Change::Down)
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
