//! The settings that could not take effect where they stand.

use std::collections::{BTreeSet, HashMap};

use super::check::{Check, ensure};
use super::preemption::WithinQueues;
use super::priorities::QueuePriorities;
use super::{Config, ConfigError, QueueConfig, ancestors};

impl Config {
    pub(super) fn check_effects(&self) -> Result<(), ConfigError> {
        let is_idle =
            |it: &super::Preemption| !it.is_within_queues && it.within != WithinQueues::default();
        if self.preemption.as_ref().is_some_and(is_idle) {
            let cause = "within_order, within_threshold and most_within need within_queues";
            return Err(ConfigError::new("preemption", cause));
        }
        if self.fair.ignores_priorities && self.max_app_priority.is_some() {
            return Err(ConfigError::new("max_app_priority", "it needs app_priorities"));
        }
        let declared: HashMap<_, _> = self.queues.iter().map(|it| (&*it.path, it)).collect();
        let outline = self.outline();
        self.queues.iter().try_for_each(|queue| {
            let is_leaf = outline[&*queue.path].1;
            let mut lineage = [&*queue.path].into_iter().chain(ancestors(&queue.path));
            let access =
                lineage.find_map(|it| declared.get(it).filter(|it| it.labels.accessible.is_some()));
            self.check_own_effects(queue)
                .and_then(|()| self.check_access(queue, access.filter(|_| is_leaf).copied()))
                .and_then(|()| self.check_creation(queue, is_leaf))
                .and_then(|()| check_level(queue, is_leaf))
                .map_err(|cause| ConfigError::in_queue(&queue.path, cause))
        })
    }

    /// Those that YARN lets pass in its own files, and that the builders therefore take.
    #[cfg(feature = "files")]
    pub(crate) fn check_strictly(&self) -> Result<(), ConfigError> {
        self.queues.iter().try_for_each(|queue| {
            let (labels, preemption) = (&queue.labels, &queue.preemption);
            let terms = [
                ("default_label", Vec::from_iter(&labels.default)),
                ("label_capacity", Vec::from_iter(queue.capacity.capacities.keys())),
            ];
            let denied = terms.iter().find_map(|(setting, all)| {
                Some((setting, all.iter().find(|it| !labels.can_access(it))?))
            });
            let is_capped = queue
                .priorities
                .default
                .zip(self.max_app_priority)
                .is_some_and(|(own, most)| own > most);
            denied
                .map_or(Ok(()), |(setting, it)| {
                    Err(format!("{setting} is for {it:?}, to which it has no access"))
                })
                .and(ensure(
                    preemption.is_preemptable() || preemption.is_preemptable_within != Some(true),
                    "preemptable_within needs preemptable",
                ))
                .and(ensure(!is_capped, "default_app_priority is above max_app_priority"))
                .map_err(|cause| ConfigError::in_queue(&queue.path, cause))
        })
    }

    fn check_own_effects(&self, queue: &QueueConfig) -> Check {
        ensure(queue.gpu_quotas.is_empty() || self.gpu_type.is_some(), "gpu_quota needs gpus")?;
        let is_within_set = queue.preemption.is_preemptable_within.is_some();
        ensure(
            !is_within_set || self.within_queues().is_some(),
            "preemptable_within needs within_queues",
        )?;
        ensure(
            !self.fair.ignores_priorities || queue.priorities == QueuePriorities::default(),
            "default_app_priority, workflow_priority and priority_acl need app_priorities",
        )?;
        let (most, default) = (queue.lifetimes.max.flatten(), queue.lifetimes.default.flatten());
        ensure(
            most.is_none() || default <= most,
            "default_app_lifetime is above max_app_lifetime",
        )?;
        ensure(
            most.into_iter().chain(default).all(|it| !it.is_zero()),
            "a lifetime must be above 0",
        )?;
        let mut of_labels = queue.fair.label_weights.keys().chain(queue.fair.label_minima.keys());
        ensure(of_labels.all(|it| !it.is_empty()), "label_weight and label_min need a label")
    }

    /// `access` is the nearest queue that lists its labels. YARN lets a capacity queue have terms for any.
    fn check_access(&self, queue: &QueueConfig, access: Option<&QueueConfig>) -> Check {
        let Some(access) = access.filter(|_| !self.is_capacity()) else { return Ok(()) };
        let settings = [
            ("label_weight", Vec::from_iter(queue.fair.label_weights.keys())),
            ("label_min", Vec::from_iter(queue.fair.label_minima.keys())),
            ("label_max", Vec::from_iter(queue.labels.maxima.keys())),
            ("default_label", Vec::from_iter(&queue.labels.default)),
        ];
        settings.iter().try_for_each(|(setting, labels)| {
            let denied = labels.iter().find(|it| !access.labels.can_access(it));
            denied.map_or(Ok(()), |it| {
                Err(format!("{setting} is for {it:?}, to which it has no access"))
            })
        })
    }

    fn check_creation(&self, queue: &QueueConfig, is_leaf: bool) -> Check {
        let creation = &queue.creation;
        let (creates, need) = match self.is_capacity() {
            true => (creation.leaf.is_some(), "auto_create"),
            false => {
                (!is_leaf && !self.fair.placement_rules.is_empty(), "a parent, and placement rules")
            }
        };
        let is_set = !creation.templates.is_empty()
            || creation.depth.is_some()
            || creation.max_children.is_some();
        ensure(creates || !is_set, format!("templates, max_depth and max_children need {need}"))?;
        let mut seen = BTreeSet::new();
        creation.templates.iter().try_for_each(|template| {
            let (pattern, is_for_parents) = (&template.pattern, template.is_for_parents);
            let levels = pattern.split('.').count() + usize::from(is_for_parents);

            ensure(!pattern.is_empty(), "it names no queue")
                .and(ensure(seen.insert((pattern, is_for_parents)), "it is given twice"))
                .and(ensure(levels <= creation.depth(self), "max_depth allows no such queue"))
                .and(self.check_created(&template.settings, is_for_parents))
                .map_err(|cause| format!("its template {pattern:?}: {cause}"))
        })?;
        creation.leaf.iter().try_for_each(|it| {
            self.check_created(it, false).map_err(|cause| format!("its auto_create: {cause}"))
        })
    }

    fn check_created(&self, own: &QueueConfig, is_parent: bool) -> Check {
        let creation = &own.creation;
        let nests =
            !creation.templates.is_empty() || creation.leaf.is_some() || creation.depth.is_some();
        ensure(!nests, "only a declared queue has templates, auto_create or max_depth")?;
        ensure(!is_parent || own.max_am_share.is_none(), "only a leaf has a max_am_share")?;
        ensure(is_parent || creation.max_children.is_none(), "only a parent has max_children")?;
        self.check_own_effects(own).and(check_level(own, !is_parent))
    }
}

/// For the settings that no queue inherits.
fn check_level(queue: &QueueConfig, is_leaf: bool) -> Check {
    ensure(is_leaf || queue.capacity.max_apps.is_none(), "only a leaf has max_apps")?;
    ensure(
        is_leaf || queue.capacity.app_order == Default::default(),
        "only a leaf has an app_order",
    )?;
    ensure(!is_leaf || queue.capacity.queue_order.is_none(), "only a parent has a queue_order")?;
    ensure(!is_leaf || queue.fair.max_child.is_none(), "only a parent has a max_child")
}
