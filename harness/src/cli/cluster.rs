//! The options that describe a cluster.

use std::path::PathBuf;
use std::str::FromStr;

use allotter::files::Loaded;
use anyhow::ensure;

use crate::cluster::{Cluster, Host, MAX_NODES};
use crate::input::{self, Format, GPU, Renamings, Size, Trace};
use crate::replay::Job;

const DEFAULT_NODES: usize = 600;
const DEFAULT_SIZE: Size = Size::new(16_384, 16);

#[derive(Debug, clap::Args)]
pub struct ClusterArgs {
    /// How many nodes, or a file of them: a table, the ResourceManager's nodes or an SLS nodes file [default: 600]
    #[arg(long, value_name = "N|FILE")]
    nodes: Vec<Nodes>,

    /// Each node's resources, where no file gives them [default: those of yarn-site.xml, or memory-mb=16384,vcores=16]
    #[arg(long, value_name = "SIZE")]
    node_size: Option<Size>,

    /// Read a table's heading as one of our columns. Give it once for each
    #[arg(long = "column", value_name = "OURS=THEIRS", value_parser = renaming)]
    columns: Vec<(String, String)>,
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (ours, theirs) = text.split_once('=').ok_or("write it as duration=RunTime")?;
    Ok((ours.trim().into(), theirs.trim().into()))
}

/// What `yarn-site.xml` gives a node, if it says. YARN's defaults stand for the rest.
pub(super) fn site_size(loaded: &Loaded) -> Option<Size> {
    let amounts = loaded.node_size();
    (!amounts.is_empty()).then(|| {
        amounts.iter().fold(Size::new(8192, 8), |size, (name, amount)| match &**name {
            "memory-mb" => Size { memory_mb: *amount, ..size },
            "vcores" => Size { milli_vcores: amount.saturating_mul(1000), ..size },
            name => size.with(name, *amount),
        })
    })
}

#[derive(Clone, Debug)]
enum Nodes {
    Counts(Vec<usize>),
    File(PathBuf),
}

impl FromStr for Nodes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<_> = text.split(',').map(|part| part.trim().replace('_', "")).collect();
        if parts.iter().any(|part| part.parse::<f64>().is_err()) {
            return Ok(Self::File(text.into()));
        }
        let count = |digits: &String| {
            let count = digits.parse().ok().filter(|count| (1..=MAX_NODES).contains(count));
            count.ok_or(format!("expected a file, or a count from 1 to {MAX_NODES}"))
        };
        let (joined, later) = (parts.concat(), &parts[1..]);
        let may_be_one = parts[0].len() <= 3 && later.iter().all(|part| part.len() == 3);
        // In 10,000 the commas group thousands, and in 10,20 they make a list.
        if may_be_one && (later.is_empty() || later.iter().any(|part| part.starts_with('0'))) {
            Ok(Self::Counts(vec![count(&joined)?]))
        } else if may_be_one && count(&joined).is_ok() {
            Err(format!("write {joined} for one cluster, or give --nodes once for each of two"))
        } else {
            parts.iter().map(count).collect::<Result<_, _>>().map(Self::Counts)
        }
    }
}

impl ClusterArgs {
    /// For a command that takes one cluster. The caller shows its warnings.
    pub(super) fn one_for(&self, loaded: &Loaded) -> anyhow::Result<Cluster> {
        let renamings = self.renamings();
        let mut all = self.all(site_size(loaded).as_ref(), &renamings)?;
        renamings.check_used().map_err(anyhow::Error::msg)?;
        ensure!(all.len() == 1, "--nodes can be given only once here, for one cluster");
        Ok(all.swap_remove(0))
    }

    pub(super) fn renamings(&self) -> Renamings {
        Renamings::new(&self.columns)
    }

    pub(super) fn has_nodes(&self) -> bool {
        !self.nodes.is_empty()
    }

    /// One for each `--nodes`, or else the default one. `of_site` is from [`site_size`].
    pub(super) fn all(
        &self,
        of_site: Option<&Size>,
        renamings: &Renamings,
    ) -> anyhow::Result<Vec<Cluster>> {
        let size = &self.node_size.as_ref().or(of_site).cloned().unwrap_or(DEFAULT_SIZE);
        let uniform = |&count: &usize| Cluster::uniform(count, size);
        let mut clusters = Vec::new();
        let default = self.nodes.is_empty().then(|| Nodes::Counts(vec![DEFAULT_NODES]));
        for nodes in self.nodes.iter().chain(&default) {
            match nodes {
                Nodes::Counts(counts) => clusters.extend(counts.iter().map(uniform)),
                Nodes::File(path) => clusters.push(input::read_nodes(path, size, renamings)?),
            }
        }
        Ok(clusters)
    }

    /// Takes from the trace what the options leave open of a cluster that no file gives. Gives a note on
    /// what it had to assume.
    pub(super) fn adopt(
        &self,
        trace: &Trace,
        of_site: Option<&Size>,
        cluster: &mut Cluster,
    ) -> anyhow::Result<Option<String>> {
        if let Some(file) = cluster.file.clone() {
            cluster
                .count_from(trace.origin_ms)
                .map_err(|it| anyhow::anyhow!("{}: {it}", file.display()))?;
            return Ok(None);
        }
        let count = Some(trace.hosts.len()).filter(|&it| it > 0).or(trace.processors);
        ensure!(
            trace.format != Format::Swf || count.is_some() || !self.nodes.is_empty(),
            "the SWF log's header has no MaxProcs; give the number of processors to --nodes"
        );
        // An SWF log counts processors, and not nodes.
        let given = self.node_size.as_ref().or(of_site.filter(|_| trace.format != Format::Swf));
        let size = given.cloned().or_else(|| node_size_of(trace));
        let count = count.filter(|_| self.nodes.is_empty()).unwrap_or(cluster.nodes.len());
        *cluster = Cluster::uniform(count, size.as_ref().unwrap_or(&DEFAULT_SIZE));
        Self::name_nodes(&trace.hosts, cluster);
        let is_guess = trace.format == Format::Sacct && given.is_none();
        Ok(size.filter(|_| is_guess).map(|it| {
            let (cores, gpus) = (it.milli_vcores / 1000, it.custom.get(GPU).map_or(0, |it| it / 1000));
            format!("sacct lists no nodes, so each has the most that a job had of one: {} MB, {cores} cores and {gpus} GPUs. --node-size changes that.", it.memory_mb)
        }))
    }

    fn name_nodes(hosts: &[Host], cluster: &mut Cluster) {
        if hosts.is_empty() {
            return;
        }
        for (index, node) in cluster.nodes.iter_mut().enumerate() {
            match hosts.get(index) {
                Some(host) => node.host = host.clone(),
                None => node.host.name.insert_str(0, "added-"),
            }
        }
    }
}

fn node_size_of(trace: &Trace) -> Option<Size> {
    let larger = |a: Size, b: &Size| {
        let gpus = [&a, b].map(|it| it.custom.get(GPU).copied().unwrap_or(0));
        let (memory_mb, milli_vcores) =
            (a.memory_mb.max(b.memory_mb), a.milli_vcores.max(b.milli_vcores));
        Size { memory_mb, milli_vcores, ..a }.with(GPU, gpus[0].max(gpus[1]))
    };
    let sizes = trace.jobs.iter().flat_map(Job::tasks).map(|tasks| &tasks.size);
    matches!(trace.format, Format::Swf | Format::Sacct).then(|| sizes.fold(Size::SLOT, larger))
}
