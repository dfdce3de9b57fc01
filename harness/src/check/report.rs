//! The figures and the warnings, as `--json` prints them.

use allotter::files::{self, WarningKind};
use allotter::{Metrics, QueueMetrics, ResourceType};
use serde::{Serialize, Serializer};
use serde_json::Number;

use super::Difference;
use crate::input::Problem;

#[derive(Debug, Serialize)]
pub struct Report {
    pub scheduler: &'static str,
    pub nodes: u64,
    pub total: Amounts,
    pub yarn_refuses: bool,
    pub preempts: bool,
    /// From the configuration of `--against`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<Vec<Difference>>,
    pub warnings: Vec<Warning>,
    /// On the nodes that have no label. Each comes directly before those beneath it.
    pub queues: Vec<Queue>,
    /// The same for each label that some node has.
    pub labelled_queues: Vec<Queue>,
}

#[derive(Debug, Serialize)]
pub struct Queue {
    pub path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    pub guarantee: Amounts,
    pub max: Option<Amounts>,
    /// None for a fair queue, whose limit follows what is running.
    pub am_limit: Option<Amounts>,
    pub max_running_apps: Option<u64>,
    pub max_apps: Option<u64>,
}

/// By resource name, in the engine's order. `None` is no bound in that type.
#[derive(Debug)]
pub struct Amounts(pub Vec<(String, Option<Number>)>);

#[derive(Debug, Serialize)]
pub struct Warning {
    pub file: String,
    pub line: Option<u64>,
    pub kind: &'static str,
    pub message: String,
    #[serde(skip)]
    pub text: String,
}

impl Report {
    pub(super) fn new(is_capacity: bool, metrics: &Metrics, warnings: Vec<Warning>) -> Self {
        let has_nodes = |label| {
            metrics.labelled_queue("root", label).is_some_and(|it| !it.guarantee().is_zero())
        };
        let mut all: Vec<_> = metrics
            .queues()
            .iter()
            .filter(|it| it.label().is_empty() || has_nodes(it.label()))
            .collect();
        all.sort_by(|a, b| {
            a.label().cmp(b.label()).then_with(|| a.path().split('.').cmp(b.path().split('.')))
        });
        let all = all.into_iter().map(|queue| Queue::new(queue, is_capacity, metrics));
        let (queues, labelled_queues) = all.partition(|queue| queue.label.is_empty());
        Self {
            scheduler: if is_capacity { "capacity" } else { "fair" },
            nodes: metrics.nodes(),
            total: Amounts::new(metrics, |kind| Some(metrics.total().get(kind))),
            yarn_refuses: warnings.iter().any(|it| it.kind == WarningKind::YarnRefuses.name()),
            preempts: false,
            differences: None,
            warnings,
            queues,
            labelled_queues,
        }
    }
}

impl Queue {
    fn new(queue: &QueueMetrics, is_capacity: bool, metrics: &Metrics) -> Self {
        let (max, am_limit) = (queue.max(), queue.am_limit().filter(|_| is_capacity));
        Self {
            path: queue.path().into(),
            label: queue.label().into(),
            guarantee: Amounts::new(metrics, |kind| Some(queue.guarantee().get(kind))),
            max: (!max.is_unlimited()).then(|| Amounts::new(metrics, |kind| max.amount(kind))),
            am_limit: am_limit.map(|limit| Amounts::new(metrics, |kind| Some(limit.get(kind)))),
            max_running_apps: queue.max_running_apps(),
            max_apps: queue.max_apps(),
        }
    }
}

impl Amounts {
    fn new(metrics: &Metrics, raw: impl Fn(ResourceType) -> Option<u64>) -> Self {
        let amount = |kind| match raw(kind)? {
            milli if kind == ResourceType::CPU && milli % 1000 != 0 => {
                Number::from_f64(milli as f64 / 1e3)
            }
            milli if kind == ResourceType::CPU => Some((milli / 1000).into()),
            amount => Some(amount.into()),
        };
        Self(
            metrics
                .resource_types()
                .iter()
                .map(|(kind, name)| (name.clone(), amount(*kind)))
                .collect(),
        )
    }
}

impl Serialize for Amounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, amount)| (name, amount)))
    }
}

/// Of the nodes' file.
impl From<&Problem> for Warning {
    fn from(problem: &Problem) -> Self {
        Self {
            file: problem.file.display().to_string(),
            line: problem.line,
            kind: WarningKind::Suspicious.name(),
            message: problem.cause.clone(),
            text: problem.to_string(),
        }
    }
}

impl From<&files::Warning> for Warning {
    fn from(warning: &files::Warning) -> Self {
        Self {
            file: warning.file().display().to_string(),
            line: warning.line(),
            kind: warning.kind().name(),
            message: warning.message().into(),
            text: warning.to_string(),
        }
    }
}

impl Warning {
    pub fn of_assumption(file: &str, message: String) -> Self {
        Self {
            file: file.into(),
            line: None,
            kind: WarningKind::Suspicious.name(),
            text: message.clone(),
            message,
        }
    }
}
