//! The jobs that are left when nothing more can happen, and why.

use std::collections::BTreeMap;
use std::fmt;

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
}

/// The jobs that can never finish for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stuck {
    pub reason: StuckReason,
    pub jobs: u64,
    /// The names of the first few.
    pub examples: Vec<String>,
}

impl Stuck {
    pub(super) fn group<'a>(jobs: impl Iterator<Item = (&'a str, StuckReason)>) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for (name, reason) in jobs {
            let group =
                groups.entry(reason).or_insert(Self { reason, jobs: 0, examples: Vec::new() });
            group.jobs += 1;
            if group.examples.len() < EXAMPLES_KEPT {
                group.examples.push(name.into());
            }
        }
        groups.into_values().collect()
    }
}

impl fmt::Display for Stuck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self.reason {
            StuckReason::LargerThanANode => "a container is larger than a node; raise --node-size",
            StuckReason::MastersFillTheCluster => {
                "application masters fill the cluster and leave no room for a task; raise --nodes"
            }
        };
        let (jobs, names) = (units::counted(self.jobs, "job"), self.examples.join(", "));
        let more = if self.jobs > self.examples.len() as u64 { ", ..." } else { "" };
        write!(f, "{jobs} can never finish ({}{more}): {cause}", names.escape_debug())
    }
}
