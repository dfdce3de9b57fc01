//! A queue's labels, and its capacity and maximum in each partition.

use std::collections::BTreeSet;

use super::amounts;
use super::keys::{Keys, PREFIX};
use crate::config::{Capacity, Config, Limit, Portion, QueueConfig};
use crate::files::Result;
use crate::files::WarningKind::{Ignored, Suspicious, YarnRefuses};
use crate::files::text::{Properties, Value};
use crate::model::{MAX_PARTITIONS, ResourceType};

const LABELS: &str = "accessible-node-labels";

pub(super) fn read(
    mut queue: QueueConfig,
    parent: Option<&QueueConfig>,
    keys: &Keys,
    config: &mut Config,
) -> Result<QueueConfig> {
    let everything = || BTreeSet::from(["*".to_owned()]);
    let above = parent.and_then(|it| it.labels.accessible.clone()).unwrap_or_else(everything);
    let mut accessible = above.clone();
    match keys.get(LABELS) {
        Some(list) if parent.is_none() && list.trimmed() != "*" => {
            list.warn(Ignored, "the root has every label");
        }
        Some(list) => {
            accessible = list.list().map(Into::into).collect();
            accessible
                .iter()
                .filter(|it| *it != "*")
                .try_for_each(|it| declare(it, &list, config))?;
            if !above.contains("*") && !accessible.is_subset(&above) {
                list.warn(YarnRefuses, "a queue may have only labels that its parent has");
            }
        }
        None => {}
    }
    let inherits = accessible.contains("*") || accessible.is_superset(&above);
    queue.labels.accessible = Some(accessible);
    let inherited = parent.filter(|_| inherits).and_then(|it| it.labels.default.clone());
    queue.labels.default = Some(inherited.unwrap_or_default());
    if let Some(value) = keys.get("default-node-label-expression") {
        declare(value.trimmed(), &value, config)?;
        if !queue.labels.can_access(value.trimmed()) && keys.get("queues").is_none() {
            value.warn(YarnRefuses, format!("the label is not among the queue's {LABELS}"));
        }
        queue = queue.default_label(value.trimmed());
    }

    let start = format!("{LABELS}.");
    let named = [".capacity", ".maximum-capacity"].map(|end| keys.between(&start, end));
    let labels: BTreeSet<_> = named.into_iter().flatten().map(|(label, _)| label).collect();
    queue = read_partition(queue, "", parent.is_none(), keys, config)?;
    for label in labels.iter().filter(|it| !it.is_empty() && *it != "*") {
        let own = keys.under(&[LABELS]).under(&[label]);
        queue = read_partition(queue, label, parent.is_none(), &own, config)?;
    }
    Ok(queue)
}

/// YARN has the root's children share out each label that any key names, even an unread one.
pub(super) fn give_all_to_root(
    mut root: QueueConfig,
    keys: &Keys,
    config: &mut Config,
) -> Result<QueueConfig> {
    for key in keys.properties.keys_under(PREFIX) {
        let rest = key.split_once(&format!("{LABELS}.")).and_then(|(_, rest)| rest.split_once('.'));
        if let Some((label, _)) = rest.filter(|(label, _)| !["", "*"].contains(label)) {
            declare(label, &keys.properties.peek(&format!("{PREFIX}{key}")), config)?;
            root = root.label_capacity(label, Capacity::percent(100.0));
        }
    }
    Ok(root)
}

pub(super) fn read_master_label(mut config: Config, properties: &Properties) -> Result<Config> {
    // Amazon EMR leaves `resourcemanager` out of the keys.
    let [label, lends] =
        ["default-node-label-expression", "allow-non-exclusive-allocation"].map(|end| {
            let [apache, emr] = ["yarn.resourcemanager", "yarn"]
                .map(|start| properties.get(&format!("{start}.node-labels.am.{end}")));
            apache.or(emr)
        });
    config = config.lend_to_masters(lends.and_then(|it| it.flag("it is false")) == Some(true));
    let value = label;
    let Some(value) = value.filter(|it| !it.trimmed().is_empty()) else { return Ok(config) };
    if properties.flag("yarn.node-labels.enabled") != Some(true) {
        value
            .warn(Suspicious, "YARN would refuse every app, since yarn.node-labels.enabled is off");
    }
    declare(value.trimmed(), &value, &mut config)?;
    Ok(config.master_label(value.trimmed()))
}

fn declare(label: &str, value: &Value, config: &mut Config) -> Result<()> {
    if !label.is_empty() {
        config.labels.declare(label.into(), false);
    }
    if config.labels.all.len() >= MAX_PARTITIONS {
        return Err(value.error(format!("there can be at most {} labels", MAX_PARTITIONS - 1)));
    }
    Ok(())
}

fn read_partition(
    mut queue: QueueConfig,
    label: &str,
    is_root: bool,
    keys: &Keys,
    config: &Config,
) -> Result<QueueConfig> {
    let is_legacy = !config.capacity.allows_mixed;
    let setting = |key| {
        let value = keys.get(key)?;
        let number = value.trimmed().parse::<f64>();
        let is_amount = value.trimmed().starts_with('[');
        let binds_children =
            key != "capacity" && is_legacy && (is_amount || (label.is_empty() && number.is_ok()));
        if is_root && !binds_children {
            if !matches!(number, Ok(100.0 | -1.0)) {
                value.warn(Ignored, "the root always has the whole partition");
            }
            return None;
        }
        if number == Ok(-1.0) && !label.is_empty() {
            value.warn(YarnRefuses, "for a label it may not be -1; it is read as not set");
            return None;
        }
        Some(value)
    };
    let properties = keys.properties;
    if let Some(value) = setting("capacity")
        && let Some(capacity) =
            properties.read(&value.name, |it| amounts::capacity(it, config, properties))?
    {
        queue = queue.label_capacity(label, capacity);
    }
    let Some(value) = setting("maximum-capacity") else { return Ok(queue) };
    let max = properties.read(&value.name, |it| amounts::maximum(it, config, properties))?;
    let Some(max) = max.filter(Limit::binds) else { return Ok(queue) };
    if is_legacy
        && !is_root
        && is_absolute(&queue, label) != max.amount(ResourceType::MEMORY).is_some()
    {
        value.warn(Ignored, "it counts only if it and the capacity are both absolute, or neither");
        return Ok(queue);
    }
    Ok(if label.is_empty() { queue.max(max) } else { queue.label_max(label, max) })
}

pub(super) fn is_absolute(queue: &QueueConfig, label: &str) -> bool {
    let capacity = queue.capacity.capacities.get(label);
    capacity.is_some_and(|it| matches!(it.of(ResourceType::MEMORY), Portion::Amount(_)))
}
