//! A job, whichever kind of trace it came from.

use std::sync::Arc;

use crate::input::{GPU, Size};

/// A master that is held until the job ends, and stages that run one after another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub name: String,
    pub submit_ms: u64,
    /// The one that it asks for. Placement rules and mappings have the last word.
    pub queue: Option<String>,
    pub user: String,
    pub groups: Vec<String>,
    pub priority: Option<i32>,
    pub label: Option<String>,
    pub workflow: Option<String>,
    /// From its submission until the engine ends it.
    pub lifetime_ms: Option<u64>,
    pub master: Option<Size>,
    /// It ends no sooner than this after its start, even if its tasks have.
    pub least_ms: u64,
    /// Copies of a job share them.
    pub stages: Arc<[Vec<Tasks>]>,
}

/// The tasks of one ask. Any number of one length take the same memory to describe.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tasks {
    pub size: Size,
    /// In the order in which they start.
    pub lengths: Vec<Length>,
    /// The most that run or are asked for at any time.
    pub at_once: Option<u64>,
    /// From the start of the stage to the ask.
    pub delay_ms: u64,
    pub priority: i32,
    /// The preferred node, among the trace's hosts.
    pub host: Option<usize>,
    pub gpu_models: Vec<String>,
    pub is_opportunistic: bool,
    /// How often a task saves its progress. Without it, one that is killed starts again.
    pub checkpoint_ms: Option<u64>,
    /// What the scheduler is told of each task's length.
    pub estimate_ms: Option<u64>,
    /// Those of a stage for which this is set start together, as one gang.
    pub is_gang: bool,
    /// The level of which the gang needs one domain.
    pub within: Option<&'static str>,
    pub max_per_node: Option<u32>,
    pub max_per_rack: Option<u32>,
    /// If set, it stands for as many tasks as take this much GPU in whole nodes, and a remainder.
    pub total_gpu_milli: Option<u64>,
}

/// So many tasks that last so long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Length {
    pub count: u64,
    pub ms: u64,
}

impl Job {
    /// A job of the user `default`, with a master of the default size, that names no queue.
    pub fn new(name: String, submit_ms: u64, stages: Vec<Vec<Tasks>>) -> Self {
        Self {
            name,
            submit_ms,
            queue: None,
            user: "default".into(),
            groups: Vec::new(),
            priority: None,
            label: None,
            workflow: None,
            lifetime_ms: None,
            master: Some(Size::SLOT),
            least_ms: 0,
            stages: stages.into(),
        }
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Tasks> + Clone {
        self.stages.iter().flatten()
    }

    /// With tasks in place of each total of GPUs, for nodes that have `per_node` of them.
    pub(super) fn on_nodes_of(&self, per_node: u64) -> Self {
        let split = |tasks: &Tasks| {
            let Some(total) = tasks.total_gpu_milli else { return vec![tasks.clone()] };
            let part = |(count, amount)| Tasks {
                size: tasks.size.clone().with(GPU, amount),
                lengths: tasks.lengths.iter().map(|it| Length { count, ..*it }).collect(),
                total_gpu_milli: None,
                ..tasks.clone()
            };
            let parts = [(total / per_node, per_node), (1, total % per_node)];
            parts.into_iter().filter(|it| it.0 > 0 && it.1 > 0).map(part).collect()
        };
        let stages = self.stages.iter().map(|stage| stage.iter().flat_map(split).collect());
        Self { stages: stages.collect(), ..self.clone() }
    }

    /// About how long it takes if it never waits.
    pub(super) fn unhindered_ms(&self) -> u64 {
        let of_group = |tasks: &Tasks| {
            let longest = tasks.lengths.iter().map(|it| it.ms).max().unwrap_or(0);
            let work = tasks.lengths.iter().map(|it| it.ms.saturating_mul(it.count));
            let in_turn =
                tasks.at_once.map_or(0, |it| work.fold(0, u64::saturating_add) / it.max(1));
            longest.max(in_turn).saturating_add(tasks.delay_ms)
        };
        let stages = self.stages.iter().filter_map(|stage| stage.iter().map(of_group).max());
        stages.fold(0, u64::saturating_add).max(self.least_ms)
    }

    /// If none is killed, and with one for each total of GPUs. The master is included.
    pub fn containers(&self) -> u64 {
        self.tasks().map(Tasks::count).fold(self.master.is_some().into(), u64::saturating_add)
    }
}

impl Tasks {
    pub fn new(count: u64, size: Size, ms: u64) -> Self {
        Self { size, lengths: vec![Length { count, ms }], ..Self::default() }
    }

    pub fn count(&self) -> u64 {
        self.lengths.iter().map(|length| length.count).sum()
    }
}
