//! One queue's settings, and queue paths.

use crate::{Limit, Resources};

pub(crate) const ROOT: &str = "root";
pub(crate) const DEFAULT_QUEUE: &str = "root.default";

/// The order in which a queue serves its children, or a leaf its apps.
///
/// Each is a total order. The last tie-break is the order of submission for apps, and the name
/// for queues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// By memory alone: those that want some first, then those under their minimum, then the
    /// least memory for their weight. A weight of 0 comes last.
    #[default]
    Fair,
    /// Dominant resource fairness: those under their minimum in the type of which they hold the
    /// largest share first, then the lowest such share for their weight, then the next share.
    /// A weight of 0 comes last.
    Drf,
    /// By the tie-break alone. A later one is served when an earlier one has nothing that fits.
    Fifo,
}

/// A queue's settings.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct QueueConfig {
    pub(crate) path: String,
    pub(crate) weight: f64,
    pub(crate) min: Resources,
    pub(crate) max: Limit,
    pub(crate) policy: Option<Policy>,
}

impl QueueConfig {
    /// The queue at a dotted path, with or without the leading `root.`. `root` is the root.
    pub fn new(path: impl AsRef<str>) -> Self {
        Self {
            path: full_path(path.as_ref()),
            weight: 1.0,
            min: Resources::ZERO,
            max: Limit::unlimited(),
            policy: None,
        }
    }

    /// Its weight among its siblings: 0, or from 10^-12 to 10^12. The default is 1.
    pub fn weight(mut self, weight: f64) -> Self {
        self.weight = weight;
        self
    }

    /// While it holds less than this, it is served before siblings that have their minimum.
    pub fn min(mut self, min: Resources) -> Self {
        self.min = min;
        self
    }

    /// No grant takes it past this. A maximum below the minimum is raised to it.
    pub fn max(mut self, max: impl Into<Limit>) -> Self {
        self.max = max.into();
        self
    }

    /// The order of its children or apps. Its children do not inherit it.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = Some(policy);
        self
    }
}

pub(crate) fn full_path(path: &str) -> String {
    match path.strip_prefix(ROOT) {
        Some(rest) if rest.is_empty() || rest.starts_with('.') => path.into(),
        _ => format!("{ROOT}.{path}"),
    }
}

pub(crate) fn parent_path(path: &str) -> Option<&str> {
    path.rsplit_once('.').map(|(parent, _)| parent)
}
