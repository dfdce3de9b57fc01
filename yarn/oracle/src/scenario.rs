//! What both sides are given: the configuration files, and what happens to the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use allotter::{Config, Resources};
use anyhow::Context;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Fair,
    Capacity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Size {
    pub memory_mb: u64,
    pub vcores: u64,
    pub gpus: u64,
}

impl Size {
    pub fn resources(self, config: &Config) -> Resources {
        let plain = Resources::new(self.memory_mb, self.vcores);
        config.gpu_unit().into_iter().fold(plain, |size, (kind, _)| size.with(kind, self.gpus))
    }

    pub fn percent(self, percent: u64) -> Self {
        let [memory_mb, vcores, gpus] =
            [self.memory_mb, self.vcores, self.gpus].map(|it| it * percent / 100);
        Self { memory_mb, vcores, gpus }
    }

    pub fn total<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        nodes.into_iter().fold(Self::default(), |sum, Node { size, .. }| Self {
            memory_mb: sum.memory_mb + size.memory_mb,
            vcores: sum.vcores + size.vcores,
            gpus: sum.gpus + size.gpus,
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MB, {} vcores", self.memory_mb, self.vcores)?;
        if self.gpus > 0 { write!(f, ", {} GPUs", self.gpus) } else { Ok(()) }
    }
}

/// The one node label.
pub const LABEL: &str = "x";
/// The subfolder with the files that a wave reloads.
pub const RELOADED: &str = "reloaded";

/// What a scenario has beyond plain queues and containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Feature {
    MixedSizes,
    Gpus,
    Labels,
    /// The label is non-exclusive.
    Lending,
    Locality,
    Reload,
    CreatedQueues,
    PreemptionWithin,
    /// Containers end by themselves.
    Turnover,
}

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub size: Size,
    pub rack: String,
    pub label: &'static str,
}

/// An app. It wants its workers from the start, and asks again for each that is preempted or ends.
#[derive(Clone, Debug, Serialize)]
pub struct App {
    pub queue: String,
    pub user: String,
    pub priority: i32,
    /// None if it is unmanaged.
    pub master: Option<Size>,
    pub worker: Size,
    pub workers: u32,
    /// Of its master and its workers.
    pub label: &'static str,
    /// The nodes that its workers prefer, by their positions in the order of joining.
    pub hosts: Vec<usize>,
    /// Whether no other node will do.
    pub is_strict: bool,
}

/// These happen in the order of the fields. Then the cluster settles, and the sides are compared.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Wave {
    /// Whether the queue file is replaced by that in [`RELOADED`].
    pub reloads: bool,
    pub joining: Vec<Node>,
    /// The percentage of each app's workers that end by themselves, oldest first.
    pub ending: usize,
    /// Positions in `Scenario::apps`.
    pub finishing: Vec<usize>,
    /// How many of the next apps are submitted.
    pub arriving: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scenario {
    pub seed: u64,
    pub scheduler: Scheduler,
    pub preempts: bool,
    /// False under the capacity calculator that sees only memory.
    pub counts_vcores: bool,
    pub features: BTreeSet<Feature>,
    /// The text of each configuration file, by its path in the scenario's folder.
    pub files: BTreeMap<String, String>,
    pub apps: Vec<App>,
    pub waves: Vec<Wave>,
}

impl Scenario {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// In the order of joining.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.waves.iter().flat_map(|wave| &wave.joining)
    }

    pub fn cluster(&self) -> Size {
        Size::total(self.nodes())
    }

    /// The memory that the apps which never finish want, as a multiple of the whole cluster's.
    pub fn demand(&self) -> f64 {
        let stays = |app: &usize| self.waves.iter().all(|wave| !wave.finishing.contains(app));
        let apps = (0..self.apps.len()).filter(stays).map(|app| &self.apps[app]);
        let wanted: u64 = apps.map(|app| app.worker.memory_mb * u64::from(app.workers)).sum();
        wanted as f64 / self.cluster().memory_mb as f64
    }

    pub fn write_files(&self, folder: &Path) -> anyhow::Result<()> {
        let write = || {
            std::fs::create_dir_all(folder.join(RELOADED))?;
            self.files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))
        };
        write().with_context(|| format!("cannot write {}", folder.display()))
    }
}
