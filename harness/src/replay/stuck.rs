//! The jobs that are left when nothing more can happen, and why.

use std::collections::BTreeMap;
use std::fmt;

use allotter::Reason;
use anyhow::bail;
use serde::Serialize;

use crate::output::units;

const EXAMPLES_KEPT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StuckReason {
    /// The job needs a container that is larger than a node.
    LargerThanANode,
    /// No task runs, so all that is in the way is masters, and each of those waits for a task.
    MastersFillTheCluster,
    /// The job's master would take the masters past half the cluster, and none of them will end.
    MastersAtTheirLimit,
}

impl StuckReason {
    fn of(reason: &Reason) -> Option<Self> {
        match reason {
            Reason::NoNodeLargeEnough { .. } => Some(Self::LargerThanANode),
            Reason::NoRoom { .. } => Some(Self::MastersFillTheCluster),
            Reason::MasterLimit { .. } => Some(Self::MastersAtTheirLimit),
            _ => None,
        }
    }
}

/// The jobs that can never finish for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stuck {
    pub reason: StuckReason,
    pub jobs: u64,
    /// The names of the first few.
    pub examples: Vec<String>,
    /// What the engine says of the first.
    pub explanation: String,
}

impl Stuck {
    pub(super) fn group<'a>(
        jobs: impl Iterator<Item = anyhow::Result<(&'a str, Reason)>>,
    ) -> anyhow::Result<Vec<Self>> {
        let mut groups = BTreeMap::new();
        for job in jobs {
            let (name, why) = job?;
            let Some(reason) = StuckReason::of(&why) else {
                bail!("job {name:?} never finished, and the engine says: {why}");
            };
            let group = groups.entry(reason).or_insert_with(|| Self {
                reason,
                jobs: 0,
                examples: Vec::new(),
                explanation: why.to_string(),
            });
            group.jobs += 1;
            if group.examples.len() < EXAMPLES_KEPT {
                group.examples.push(name.into());
            }
        }
        Ok(groups.into_values().collect())
    }
}

impl fmt::Display for Stuck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let option = match self.reason {
            StuckReason::LargerThanANode => "--node-size",
            StuckReason::MastersFillTheCluster | StuckReason::MastersAtTheirLimit => "--nodes",
        };
        let (jobs, names) = (units::counted(self.jobs, "job"), self.examples.join(", "));
        let more = if self.jobs > self.examples.len() as u64 { ", ..." } else { "" };
        let (names, cause) = (names.escape_debug(), &self.explanation);
        write!(f, "{jobs} can never finish ({names}{more}): {cause}; raise {option}")
    }
}
