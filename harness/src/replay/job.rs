//! A job, whichever kind of trace it came from.

use allotter::Resources;

/// A master that is held until the job ends, and stages that run one after another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub name: String,
    pub submit_ms: u64,
    pub master: Resources,
    pub stages: Vec<Stage>,
}

/// Tasks that are all alike, so a stage of any size takes the same memory to describe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pub tasks: u32,
    pub size: Resources,
    pub task_ms: u64,
}

impl Job {
    /// The master included.
    pub fn containers(&self) -> u64 {
        1 + self.stages.iter().map(|stage| u64::from(stage.tasks)).sum::<u64>()
    }
}
