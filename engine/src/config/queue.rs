//! The settings that every queue has, and queue paths.

use std::collections::BTreeMap;
use std::time::Duration;

use super::capacity::CapacityQueue;
use super::creation::Creation;
use super::fair::FairQueue;
use super::labels::QueueLabels;
use super::lifetimes::Lifetimes;
use super::preemption::QueuePreemption;
use super::priorities::QueuePriorities;
use crate::config::{Acl, Config, Limit};

pub(crate) const ROOT: &str = "root";
pub(crate) const DEFAULT_QUEUE: &str = "root.default";

/// A queue's settings. Some are for fair queues alone and some for capacity queues alone, and a
/// configuration of the other kind refuses them.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct QueueConfig {
    pub(crate) path: String,
    pub(crate) is_parent: bool,
    pub(crate) max: Option<Limit>,
    pub(crate) max_container: Option<Limit>,
    pub(crate) max_running_apps: Option<u32>,
    pub(crate) max_am_share: Option<Option<f64>>,
    pub(crate) acl_submit: Option<Acl>,
    pub(crate) acl_administer: Option<Acl>,
    pub(crate) preemption: QueuePreemption,
    pub(crate) labels: QueueLabels,
    pub(crate) priorities: QueuePriorities,
    pub(crate) lifetimes: Lifetimes,
    pub(crate) creation: Creation,
    pub(crate) usage_half_life: Option<Duration>,
    /// In thousandths of a device, by model.
    pub(crate) gpu_quotas: BTreeMap<String, u64>,
    pub(crate) fair: FairQueue,
    pub(crate) capacity: CapacityQueue,
}

impl QueueConfig {
    /// The queue at a dotted path, with or without the leading `root.`. `root` is the root.
    pub fn new(path: impl AsRef<str>) -> Self {
        Self {
            path: full_path(path.as_ref()),
            is_parent: false,
            max: None,
            max_container: None,
            max_running_apps: None,
            max_am_share: None,
            acl_submit: None,
            acl_administer: None,
            preemption: QueuePreemption::default(),
            labels: QueueLabels::default(),
            priorities: QueuePriorities::default(),
            lifetimes: Lifetimes::default(),
            creation: Creation::default(),
            usage_half_life: None,
            gpu_quotas: BTreeMap::new(),
            fair: FairQueue::default(),
            capacity: CapacityQueue::default(),
        }
    }

    /// Makes it a parent although no child is declared, so that it can hold dynamic queues.
    pub fn parent(mut self) -> Self {
        self.is_parent = true;
        self
    }

    /// No grant takes it past this. A fair queue's maximum is raised to its minimum; a capacity
    /// queue's is capped by its parent's.
    pub fn max(mut self, max: impl Into<Limit>) -> Self {
        self.max = Some(max.into());
        self
    }

    /// The largest container that its apps may ask for, within [`Config::max_container`].
    /// Its children inherit it.
    pub fn max_container(mut self, limit: impl Into<Limit>) -> Self {
        self.max_container = Some(limit.into());
        self
    }

    /// How many apps beneath it may run at once. Later ones wait, and get nothing meanwhile.
    pub fn max_running_apps(mut self, apps: u32) -> Self {
        self.max_running_apps = Some(apps);
        self
    }

    /// The fraction of a leaf, from 0 to 1, that its application masters may hold. It is of a
    /// fair queue's fair share, or of what a capacity queue could grow to. `None` is no limit. As
    /// in YARN, a capacity queue's may pass 1, up to 1,000.
    pub fn max_am_share(mut self, fraction: impl Into<Option<f64>>) -> Self {
        self.max_am_share = Some(fraction.into());
        self
    }

    /// Who may submit to it and to the queues beneath it. The default is everyone for the root
    /// and nobody for the others, so a list restricts only once the root's two are narrowed.
    pub fn acl_submit(mut self, acl: Acl) -> Self {
        self.acl_submit = Some(acl);
        self
    }

    /// Who administers it, and so may submit too. The defaults are those of `acl_submit`.
    pub fn acl_administer(mut self, acl: Acl) -> Self {
        self.acl_administer = Some(acl);
        self
    }

    /// Fills in what is unset, from the parent's resolved settings and the defaults.
    pub(crate) fn resolved(mut self, parent: Option<&Self>, config: &Config) -> Self {
        self.max = self.max.or_else(|| config.fair.default_max.clone());
        self.max_container = self.max_container.or_else(|| parent?.max_container.clone());
        self.max_running_apps = self.max_running_apps.or(config.default_max_running_apps);
        self.max_am_share = self.max_am_share.or(Some(config.default_max_am_share));
        if parent.is_none() {
            self.acl_submit.get_or_insert_with(Acl::everyone);
            self.acl_administer.get_or_insert_with(Acl::everyone);
        }
        self.fair.policy.get_or_insert(config.fair.default_policy);
        let above = parent.map_or(config.usage_half_life, |it| it.usage_half_life);
        self.usage_half_life = self.usage_half_life.or(above);
        if let Some(parent) = parent {
            self.labels.inherit(&parent.labels);
            self.priorities.inherit(&parent.priorities);
            self.lifetimes.inherit(&parent.lifetimes);
            self.capacity.inherit(&parent.capacity);
            self.preemption.inherit(&parent.preemption, config);
        }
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

/// The paths above `path`, nearest first.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(parent_path(path), |path| parent_path(path))
}

pub(crate) fn is_well_formed(path: &str) -> bool {
    path.split('.').all(|name| !name.is_empty() && name.trim() == name)
}
