//! What makes a configuration unusable.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::VARIABLES;
use super::{
    Config, Delay, Limit, PlacementRule, Portion, Preemption, QueueConfig, Source, is_well_formed,
};
use crate::model::{MAX_PARTITIONS, MAX_QUEUES, MAX_SHARDS, MAX_TYPES, ResourceType, Resources};

/// The range that keeps every share within what a key can hold.
const WEIGHTS: RangeInclusive<f64> = 1e-12..=1e12;

/// What is wrong with a [`Config`], and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ConfigError {
    place: String,
    cause: String,
}

impl ConfigError {
    pub(crate) fn new(place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { place: place.into(), cause: cause.into() }
    }

    pub(crate) fn in_queue(path: &str, cause: impl Into<String>) -> Self {
        Self::new(format!("queue {path:?}"), cause)
    }

    /// The setting or the queue that is at fault.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// A setting that is accepted, but does not do all that it says.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigWarning(ConfigError);

impl ConfigWarning {
    /// The setting or the queue that it is about.
    pub fn place(&self) -> &str {
        self.0.place()
    }

    /// What happens instead.
    pub fn cause(&self) -> &str {
        self.0.cause()
    }
}

pub(super) type Check = Result<(), String>;

pub(super) fn ensure(holds: bool, cause: impl Into<String>) -> Check {
    if holds { Ok(()) } else { Err(cause.into()) }
}

fn within(what: &str, value: f64, range: RangeInclusive<f64>) -> Check {
    let (least, most) = (range.start(), range.end());
    ensure(range.contains(&value), format!("{what} {value} is not from {least} to {most}"))
}

fn check_half_life(half_life: Option<Duration>) -> Check {
    ensure(half_life.is_none_or(|it| it.as_secs() > 0), "a half-life is at least a second")
}

fn check_weight(weight: f64) -> Check {
    let cause = format!("weight {weight} is neither 0 nor from 1e-12 to 1e12");
    ensure(weight == 0.0 || WEIGHTS.contains(&weight), cause)
}

impl Config {
    /// The settings that are accepted, but do not do all that they say.
    pub fn warnings(&self) -> Vec<ConfigWarning> {
        let raised = self.queues.iter().filter_map(|queue| self.raised_maximum(queue));
        raised.chain(self.heartbeat_warning()).map(ConfigWarning).collect()
    }

    fn raised_maximum(&self, queue: &QueueConfig) -> Option<ConfigError> {
        let max = queue.max.as_ref().or(self.fair.default_max.as_ref())?;
        let is_raised = |kind| max.amount(kind).is_some_and(|max| max < queue.fair.min.get(kind));
        let mut types = ResourceType::first(self.types.len().min(MAX_TYPES));
        let name = self.types.name(types.find(|&kind| is_raised(kind))?);
        let cause = format!("its maximum of {name} is raised to its minimum");
        Some(ConfigError::in_queue(&queue.path, cause))
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let at = |place: &str, check: Check| check.map_err(|cause| ConfigError::new(place, cause));
        for (place, value, most) in [
            ("shards", self.shards, MAX_SHARDS),
            ("resource types", self.types.len(), MAX_TYPES),
            ("partitions", self.labels().count(), MAX_PARTITIONS),
        ] {
            at(
                place,
                ensure((1..=most).contains(&value), format!("{value} is not from 1 to {most}")),
            )?;
        }
        at("inbox_capacity", ensure(self.inbox_capacity > 0, "must be at least 1"))?;
        at("event_capacity", ensure(self.event_capacity > 0, "must be at least 1"))?;
        for name in self.types.names() {
            let form = "a name is a letter and then letters, digits, dots, underscores or hyphens, \
                after an optional 'domain/'";
            at(&format!("resource type {name:?}"), ensure(is_type_name(name), form))?;
        }
        for label in self.labels().skip(1) {
            let is_name = !label.is_empty() && label != "*";
            at(&format!("label {label:?}"), ensure(is_name, "a label is neither empty nor '*'"))?;
        }
        let is_enforced = self.gpu_type.is_none_or(|kind| kind.index() < self.enforced_types());
        at("gpus", ensure(is_enforced, "the memory calculator cannot place them"))?;
        at("max_container", self.check_max_container(&self.max_container))?;
        at("min_container", self.check_min_container())?;
        at("increment", self.increment.iter().try_for_each(|step| self.check_amounts(step)))?;
        at("default_max", self.fair.default_max.iter().try_for_each(|it| self.check_limit(it)))?;
        at("default_max_am_share", self.check_am_share(self.default_max_am_share))?;
        at("configuration", self.check_own_kind())?;
        let master_partition = self.partition_of(&self.labels.of_masters);
        at("master_label", master_partition.map(drop).map_err(|error| error.to_string()))?;
        at("preemption", self.preemption.iter().try_for_each(|it| self.check_preemption(it)))?;
        at(
            "reservations",
            self.reservations.iter().try_for_each(|it| {
                self.check_amounts(&it.min_size).and(within(
                    "node_fraction",
                    it.node_fraction,
                    0.0..=1.0,
                ))
            }),
        )?;
        if let Delay::Thresholds { host, rack } = self.locality_delay.0 {
            at(
                "locality_delay",
                [host, rack].into_iter().try_for_each(|it| within("threshold", it, 0.0..=1.0)),
            )?;
        }
        self.check_reporting()?;
        self.check_opportunistic()?;
        at("usage_half_life", check_half_life(self.usage_half_life))?;
        self.check_rules()?;
        self.check_queues()?;
        self.check_effects()
    }

    /// Checks that `self` may replace `running`.
    pub(crate) fn check_reload(&self, running: &Self) -> Result<(), ConfigError> {
        self.check_added_types(running)
            .map_err(|cause| ConfigError::new("resource types", cause))?;
        let fixed = [
            ("shards", self.shards == running.shards),
            ("the kind of queues", self.calculator == running.calculator),
            ("placement", self.placement == running.placement),
            (
                "whether opportunistic containers are on",
                self.opportunistic.is_some() == running.opportunistic.is_some(),
            ),
            ("confirm_stops", self.confirms_stops == running.confirms_stops),
            ("list_containers", self.lists_containers == running.lists_containers),
            ("inbox_capacity", self.inbox_capacity == running.inbox_capacity),
            ("event_capacity", self.event_capacity == running.event_capacity),
        ];
        match fixed.into_iter().find(|&(_, is_same)| !is_same) {
            Some((place, _)) => Err(ConfigError::new(place, "cannot change while the engine runs")),
            None => Ok(()),
        }
    }

    /// A size knows its types by their positions.
    fn check_added_types(&self, running: &Self) -> Check {
        let mut own = self.types.names();
        if let Some(name) = running.types.names().find(|&it| own.next() != Some(it)) {
            return Err(format!(
                "{name} must keep its place while the engine runs; declare new types after it"
            ));
        }
        let is_new = |kind: ResourceType| kind.index() >= running.types.len();
        let cause = "gpu-milli cannot begin or cease to be devices while the engine runs";
        ensure(self.gpu_type.filter(|&it| !is_new(it)) == running.gpu_type, cause)
    }

    fn check_queues(&self) -> Result<(), ConfigError> {
        let mut paths = HashSet::new();
        for queue in &self.queues {
            ensure(paths.insert(&queue.path), "is declared twice")
                .and_then(|()| self.check_queue(queue))
                .map_err(|cause| ConfigError::in_queue(&queue.path, cause))?;
        }
        let outline = self.outline();
        if outline.len() > MAX_QUEUES as usize {
            return Err(ConfigError::new("queues", format!("there can be at most {MAX_QUEUES}")));
        }
        for (path, (queue, is_leaf)) in &outline {
            if !is_leaf && queue.is_some_and(|queue| queue.max_am_share.is_some()) {
                return Err(ConfigError::in_queue(path, "only a leaf has a max_am_share"));
            }
        }
        if self.is_capacity() && !self.capacity.allows_mixed {
            self.check_capacities()
        } else {
            Ok(())
        }
    }

    fn check_queue(&self, queue: &QueueConfig) -> Check {
        let cause = "a name in its path is empty, or starts or ends with a space";
        ensure(is_well_formed(&queue.path), cause)?;
        self.check_kind_of_queue(queue)?;
        within("fair_share_threshold", queue.preemption.starvation.threshold(), 0.0..=1.0)?;
        check_weight(queue.fair.weight())?;
        queue.fair.label_weights.values().try_for_each(|&weight| check_weight(weight))?;
        check_half_life(queue.usage_half_life)?;
        self.check_am_share(queue.max_am_share.flatten())?;
        let minima = queue.fair.label_minima.values().chain([&queue.fair.min]);
        self.check_types(minima.flat_map(Resources::amounts).map(|(kind, _)| kind))?;
        queue.max_container.iter().try_for_each(|limit| self.check_max_container(limit))?;
        let maxima = queue.max.iter().chain(&queue.fair.max_child);
        maxima.chain(queue.labels.maxima.values()).try_for_each(|it| self.check_limit(it))?;

        let settings = &queue.capacity;
        for capacity in settings.capacities.values() {
            self.check_types(capacity.types())?;
            capacity.portions().try_for_each(|portion| match portion {
                Portion::Percent(percent) => within("capacity", percent, 0.0..=100.0),
                Portion::Weight(weight) => check_weight(weight),
                Portion::Amount(_) => Ok(()),
            })?;
        }
        let accessible = queue.labels.accessible.iter().flatten().filter(|it| *it != "*");
        let labels = settings.capacities.keys().chain(queue.labels.maxima.keys());
        let labels =
            labels.chain(queue.fair.label_weights.keys()).chain(queue.fair.label_minima.keys());
        for label in labels.chain(accessible).chain(&queue.labels.default) {
            self.partition_of(label).map_err(|error| error.to_string())?;
        }
        within("min_user_limit_percent", settings.min_user_fraction() * 100.0, 0.0..=100.0)?;
        within("user_limit_factor", settings.user_limit_factor().unwrap_or(0.0), 0.0..=1e12)?;
        settings.user_weights.values().try_for_each(|&weight| check_weight(weight))?;

        let templates = queue.creation.templates.iter().map(|it| &it.settings);
        templates
            .chain(queue.creation.leaf.as_deref())
            .try_for_each(|it| self.check_queue(it).map_err(|it| format!("its template: {it}")))
    }

    fn check_preemption(&self, preemption: &Preemption) -> Check {
        let (fair, capacity) = (&preemption.fair, &preemption.capacity);
        self.check_kind_of_preemption(preemption)?;
        ensure(!self.preemption_interval().is_zero(), "the interval must be above 0")?;
        within("utilization_threshold", fair.utilization_threshold, 0.0..=1.0)?;
        within("ignored_over_capacity", capacity.ignored_over_capacity, 0.0..=1e12)?;
        within("within_threshold", preemption.within.threshold, 0.0..=1e12)?;
        within("most_within", preemption.within.most_at_once.unwrap_or(0.0), 0.0..=1e12)?;

        within("most_per_round", capacity.most_per_round, 0.0..=1.0)?;
        within("natural_termination", capacity.natural_termination, 0.0..=1.0)
    }

    fn check_rules(&self) -> Result<(), ConfigError> {
        let rules = &self.fair.placement_rules;
        rules.iter().enumerate().try_for_each(|(at, rule)| {
            let order = match (rule.always_decides(), at + 1 == rules.len()) {
                (true, false) => {
                    Err("always decides, so the rules after it are never reached".into())
                }
                (false, true) => Err("is the last, and does not always decide".into()),
                _ => Ok(()),
            };
            let place = format!("placement rule {}", at + 1);
            check_rule(rule).and(order).map_err(|cause| ConfigError::new(place, cause))
        })?;
        self.capacity.mappings.iter().enumerate().try_for_each(|(at, mapping)| {
            let is_known = |part: &str| !part.starts_with('%') || VARIABLES.contains(&part);
            let is_path =
                is_well_formed(&mapping.target) && mapping.target.split('.').all(is_known);
            let cause = format!("{:?} has an empty name or an unknown variable", mapping.target);
            ensure(is_path, cause).map_err(|it| ConfigError::new(format!("mapping {}", at + 1), it))
        })
    }

    fn check_limit(&self, limit: &Limit) -> Check {
        self.check_types(limit.types())?;
        limit.percentages().try_for_each(|percent| within("percentage", percent, 0.0..=100.0))
    }

    fn check_max_container(&self, limit: &Limit) -> Check {
        ensure(limit.percentages().next().is_none(), "a container's maximum is no percentage")?;
        self.check_types(limit.types())
    }

    fn check_min_container(&self) -> Check {
        let min = &self.min_container;
        self.types
            .check(min, |kind| self.max_container.of(kind, 0))
            .map_err(|it| it.to_string())?;
        ensure(!self.is_capacity() || min.memory_mb() > 0, "capacity queues need at least 1 MB")
    }

    fn check_amounts(&self, amounts: &Resources) -> Check {
        self.types.check(amounts, |_| u64::MAX).map_err(|error| error.to_string())
    }

    fn check_types(&self, mut used: impl Iterator<Item = ResourceType>) -> Check {
        match used.find(|kind| kind.index() >= self.types.len()) {
            Some(kind) => Err(format!("resource type {} is not declared", kind.index())),
            None => Ok(()),
        }
    }

    /// Above 1, a capacity leaf's fraction still raises the limit on one user's masters.
    fn check_am_share(&self, fraction: Option<f64>) -> Check {
        let most = if self.is_capacity() { 1000.0 } else { 1.0 };
        fraction.into_iter().try_for_each(|it| within("max_am_share", it, 0.0..=most))
    }
}

fn check_rule(rule: &PlacementRule) -> Check {
    if let Source::Queue(path) = &rule.source {
        ensure(is_well_formed(path), format!("{path:?} is no queue's path"))?;
    }
    let Some(parent) = &rule.parent else { return Ok(()) };
    let takes_parent =
        matches!(rule.source, Source::User | Source::PrimaryGroup | Source::SecondaryGroup);
    ensure(takes_parent, "only a user's or a group's rule goes under another")?;
    let is_simple = parent.parent.is_none() && parent.source != Source::Reject;
    ensure(is_simple, "the rule that it is under neither rejects nor is under a third")?;
    check_rule(parent)
}

fn is_type_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let (domain, own) = name.split_once('/').unwrap_or((name, name));
    is_word(domain) && is_word(own) && own.starts_with(|c: char| c.is_ascii_alphabetic())
}
