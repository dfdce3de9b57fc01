//! A `[[queue]]` table, and the templates in it.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::With;
use super::amounts::{Amounts, Factor, Lifetime, Reader, Seconds};
use super::words::{AppOrder, Policy, QueueOrder, Word};
use crate::config::{Acl, QueueConfig};
use crate::files::Result;

type ByName<T> = BTreeMap<String, T>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Queue {
    pub(super) path: Option<Spanned<String>>,
    parent: bool,
    max: Option<Spanned<Amounts>>,
    max_container: Option<Spanned<Amounts>>,
    max_running_apps: Option<u32>,
    max_am_share: Option<Factor>,
    acl_submit: Option<Who>,
    acl_administer: Option<Who>,
    labels: Option<Vec<String>>,
    default_label: Option<String>,
    label_max: ByName<Spanned<Amounts>>,
    gpu_quota: ByName<u64>,
    default_app_priority: Option<i32>,
    workflow_priority: ByName<i32>,
    priority_acl: Vec<PriorityAcl>,
    max_app_lifetime: Option<Lifetime>,
    default_app_lifetime: Option<Lifetime>,
    usage_half_life: Option<Seconds>,
    preemptable: Option<bool>,
    preemptable_within: Option<bool>,
    spare_masters: Option<bool>,
    min_runtime: Option<Seconds>,
    auto_create: Option<Box<Queue>>,
    leaf_template: Vec<Queue>,
    parent_template: Vec<Queue>,
    max_depth: Option<u32>,
    max_children: Option<u32>,

    weight: Option<f64>,
    min: Option<Spanned<Amounts>>,
    label_weight: ByName<f64>,
    label_min: ByName<Spanned<Amounts>>,
    policy: Option<Word<Policy>>,
    max_child: Option<Spanned<Amounts>>,
    min_share_timeout: Option<Seconds>,
    fair_share_timeout: Option<Seconds>,
    fair_share_threshold: Option<f64>,

    capacity: Option<Spanned<Amounts>>,
    label_capacity: ByName<Spanned<Amounts>>,
    priority: Option<i32>,
    queue_order: Option<Word<QueueOrder>>,
    app_order: Option<Word<AppOrder>>,
    user_limit_factor: Option<Factor>,
    min_user_limit_percent: Option<f64>,
    user_weight: ByName<f64>,
    max_apps: Option<u32>,
    stopped: bool,
}

/// The user `*` is everyone.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Who {
    users: Vec<String>,
    groups: Vec<String>,
}

impl From<Who> for Acl {
    fn from(Who { users, groups }: Who) -> Self {
        match users.iter().any(|it| it == "*") {
            true => Self::everyone(),
            false => groups
                .into_iter()
                .fold(users.into_iter().fold(Self::nobody(), Self::user), Self::group),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PriorityAcl {
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
    max: i32,
    default: Option<i32>,
}

impl Queue {
    /// A template with no path is for the queues directly beneath its parent.
    pub(super) fn read(self, reader: Reader<'_>) -> Result<QueueConfig> {
        type Q = QueueConfig;
        let limit = |it: Option<Spanned<Amounts>>| it.map(|it| reader.limit(&it)).transpose();
        let mut queue = Q::new(self.path.as_ref().map_or("*", |it| it.get_ref().trim()))
            .with(self.max_running_apps, Q::max_running_apps)
            .with(self.acl_submit, Q::acl_submit)
            .with(self.acl_administer, Q::acl_administer)
            .with(self.default_app_priority, Q::default_app_priority)
            .with(self.usage_half_life, Q::usage_half_life)
            .with(self.preemptable, Q::preemptable)
            .with(self.preemptable_within, Q::preemptable_within)
            .with(self.spare_masters, Q::spare_masters)
            .with(self.min_runtime, Q::min_runtime)
            .with(self.auto_create.map(|it| it.read(reader)).transpose()?, Q::auto_create)
            .with(self.max_depth, Q::max_depth)
            .with(self.max_children, Q::max_children)
            .with(self.weight, Q::weight)
            .with(self.min.map(|it| reader.resources(&it)).transpose()?, Q::min)
            .with(self.policy, Q::policy)
            .with(self.min_share_timeout, Q::min_share_timeout)
            .with(self.fair_share_timeout, Q::fair_share_timeout)
            .with(self.fair_share_threshold, Q::fair_share_threshold)
            .with(self.capacity.map(|it| reader.capacity(&it)).transpose()?, Q::capacity)
            .with(self.priority, Q::priority)
            .with(self.queue_order, Q::queue_order)
            .with(self.app_order, Q::app_order)
            .with(self.min_user_limit_percent, Q::min_user_limit_percent)
            .with(self.max_apps, Q::max_apps);
        queue.is_parent |= self.parent;
        (queue.max, queue.max_container) = (limit(self.max)?, limit(self.max_container)?);
        queue.max_am_share = self.max_am_share.map(|it| it.0);
        queue.labels.accessible = self.labels.map(FromIterator::from_iter);
        queue.labels.default = self.default_label;
        queue.gpu_quotas = self.gpu_quota;
        queue.lifetimes.max = self.max_app_lifetime.map(|it| it.0);
        queue.lifetimes.default = self.default_app_lifetime.map(|it| it.0);
        (queue.fair.max_child, queue.fair.label_weights) =
            (limit(self.max_child)?, self.label_weight);
        queue.capacity.user_limit_factor = self.user_limit_factor.map(|it| it.0);
        (queue.capacity.user_weights, queue.capacity.is_stopped) = (self.user_weight, self.stopped);
        for (label, max) in self.label_max {
            queue = queue.label_max(label, reader.limit(&max)?);
        }
        for (label, min) in self.label_min {
            queue = queue.label_min(label, reader.resources(&min)?);
        }
        for (label, capacity) in self.label_capacity {
            queue = queue.label_capacity(label, reader.capacity(&capacity)?);
        }
        for (workflow, priority) in self.workflow_priority {
            queue = queue.workflow_priority(&workflow, priority);
        }
        for PriorityAcl { users, groups, max, default } in self.priority_acl {
            queue = queue.priority_acl(Who { users, groups }.into(), max, default);
        }
        for template in self.leaf_template {
            queue = queue.leaf_template(template.read(reader)?);
        }
        for template in self.parent_template {
            queue = queue.parent_template(template.read(reader)?);
        }
        Ok(queue)
    }
}
