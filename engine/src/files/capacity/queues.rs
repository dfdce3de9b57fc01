//! The tree of queues, and the settings that parents and leaves both have.

use std::collections::HashSet;

use super::keys::{Keys, PREFIX};
use super::{amounts, creation, families, labels, leaf, lifetimes};
use crate::config::{Config, Limit, QueueConfig, QueueOrder, ROOT, is_well_formed, parent_path};
use crate::files::WarningKind::{Ignored, YarnRefuses};
use crate::files::messages::quoted;
use crate::files::site::raw_amount;
use crate::files::text::{Properties, Value};
use crate::files::{Place, Result};
use crate::model::ResourceType;

pub(super) fn read(config: &mut Config, properties: &Properties, whole: &Place) -> Result<()> {
    let keys = Keys::global(properties);
    let place = keys.get("root.queues").map_or(whole.clone(), |list| list.place);
    config.capacity.allows_mixed = keys.flag("legacy-queue-mode.enabled") == Some(false);
    let root = labels::give_all_to_root(QueueConfig::new(ROOT), &keys, config)?;
    let mut root = read_queue(root, None, &place, config, &keys)?;
    if !root.is_parent {
        let cause = format!("{PREFIX}root.queues is not set, so the root has no queues");
        return Err(whole.error(cause + "; is this only a part of a file?"));
    }
    let is_absolute = |it: &QueueConfig| labels::is_absolute(it, "");
    if let Some(value) = keys.get("root.maximum-capacity")
        && root.max.as_ref().is_some_and(|it| it.percentages().next().is_none())
        && !config.queues.iter().any(is_absolute)
    {
        value.warn(Ignored, "amounts on the root bind only queues with absolute capacities");
    }
    pass_maxima_down(&mut root, config);
    config.queues.push(root);
    // YARN's rules on siblings have been checked, and they allow more than the builder's.
    config.capacity.allows_mixed = true;
    Ok(())
}

/// The root itself keeps the whole cluster. Its percentage scales the maxima of its children, and
/// its amounts are the maximum of each child with an absolute capacity and no maximum of its own.
fn pass_maxima_down(root: &mut QueueConfig, config: &mut Config) {
    let percent = |max: &Limit| max.percentages().next();
    let unlabelled = root.max.take().map(|max| (String::new(), max));
    for (label, max) in std::mem::take(&mut root.labels.maxima).into_iter().chain(unlabelled) {
        for child in config.queues.iter_mut().filter(|it| parent_path(&it.path) == Some(ROOT)) {
            let own = child.max_in(&label);
            let inherited = match (labels::is_absolute(child, &label), percent(&max)) {
                (false, Some(above)) => {
                    Limit::percent(above * own.and_then(percent).unwrap_or(100.0) / 100.0)
                }
                (true, None) if own.is_none() => max.clone(),
                _ => continue,
            };
            match label.is_empty() {
                true => child.max = Some(inherited),
                false => _ = child.labels.maxima.insert(label.clone(), inherited),
            }
        }
    }
}

/// Adds the queues beneath it to `config`, and returns the queue itself.
fn read_queue(
    queue: QueueConfig,
    parent: Option<&QueueConfig>,
    place: &Place,
    config: &mut Config,
    global: &Keys,
) -> Result<QueueConfig> {
    let path = &queue.path.clone();
    let (keys, notes) = (global.under(&[path]), global.properties.notes);
    notes.declare_queue(path, &keys.get("capacity").map_or(place.clone(), |it| it.place))?;
    let mut queue = read_settings(queue, parent, &keys, config)?;
    queue = creation::read(queue, &keys, config)?;
    let list = keys.read("queues", |list| Ok(list.clone()))?;
    queue.is_parent |= list.is_some();
    if !queue.is_parent {
        return leaf::read(queue, &keys, global);
    }
    read_queue_order(&mut queue, &keys)?;
    let Some(list) = list else { return Ok(queue) };
    let mut children = Vec::new();
    for name in child_names(&list)? {
        let child = QueueConfig::new(format!("{path}.{name}"));
        children.push(read_queue(child, Some(&queue), &list.place, config, global)?);
    }
    families::check(&queue, &mut children, &list, &keys, config)?;
    creation::check_siblings(&mut queue, &children, &keys, config);
    config.queues.extend(children);
    Ok(queue)
}

fn child_names<'a>(list: &'a Value) -> Result<Vec<&'a str>> {
    let (mut names, mut seen) = (Vec::new(), HashSet::new());
    for name in list.text.split(',').map(str::trim).filter(|it| !it.is_empty()) {
        if !is_well_formed(name) || name.contains('.') {
            return Err(list.with_text(name).is_not("a queue's name, which has no dot"));
        }
        if seen.insert(name) {
            names.push(name);
        } else {
            list.warn(YarnRefuses, format!("{name} is listed twice"));
        }
    }
    Ok(names)
}

/// What the checks need of a parent is copied down, so `parent` holds what it inherits too.
pub(super) fn read_settings(
    queue: QueueConfig,
    parent: Option<&QueueConfig>,
    keys: &Keys,
    config: &mut Config,
) -> Result<QueueConfig> {
    let mut queue = labels::read(queue, parent, keys, config)?;
    queue.max_running_apps = keys.read("max-parallel-apps", Value::apps)?;
    queue.capacity.priority = keys.read("priority", Value::int)?.unwrap_or(0);
    queue.capacity.is_stopped = is_stopped(keys, parent.is_some_and(|it| it.capacity.is_stopped))?;
    if let Some(is_disabled) = keys.flag("disable_preemption") {
        queue = queue.preemptable(!is_disabled);
    }
    let is_disabled = keys.flag("intra-queue-preemption.disable_preemption");
    if let Some(is_disabled) = is_disabled.filter(|_| config.within_queues().is_some()) {
        queue = queue.preemptable_within(!is_disabled);
    }
    queue.capacity.user_weights =
        parent.map(|it| it.capacity.user_weights.clone()).unwrap_or_default();
    for (user, key) in keys.between("user-settings.", ".weight") {
        queue.capacity.user_weights.extend(keys.read(&key, Value::weight)?.map(|it| (user, it)));
    }
    let has_acls = keys.properties.flag("yarn.acl.enable") == Some(true);
    let acl = |key| {
        let value = keys.get(key)?;
        if !has_acls && value.trimmed() != "*" {
            value.warn(Ignored, "ACLs apply only if yarn-site.xml sets yarn.acl.enable");
        }
        has_acls.then(|| value.acl())
    };
    (queue.acl_submit, queue.acl_administer) =
        (acl("acl_submit_applications"), acl("acl_administer_queue"));
    queue = lifetimes::read(queue, parent, keys)?;
    read_largest_container(queue, parent, keys, config)
}

fn is_stopped(keys: &Keys, is_parent_stopped: bool) -> Result<bool> {
    let Some(state) = keys.get("state") else { return Ok(is_parent_stopped) };
    if state.trimmed() != state.text {
        state.warn(YarnRefuses, format!("{} may have no space around it", quoted(&state.text)));
    }
    match &*state.trimmed().to_uppercase() {
        "STOPPED" => return Ok(true),
        "RUNNING" if is_parent_stopped => {
            state.warn(YarnRefuses, "its parent is STOPPED, so it is too")
        }
        "RUNNING" | "" => {}
        _ => return Err(state.is_not("RUNNING or STOPPED")),
    }
    Ok(is_parent_stopped)
}

fn read_largest_container(
    mut queue: QueueConfig,
    parent: Option<&QueueConfig>,
    keys: &Keys,
    config: &Config,
) -> Result<QueueConfig> {
    queue.max_container = parent.and_then(|it| it.max_container.clone());
    let whole = keys.get("maximum-allocation").filter(|it| !it.trimmed().is_empty());
    let mut setters = Vec::new();
    for (kind, key) in
        ResourceType::first(2).zip(["maximum-allocation-mb", "maximum-allocation-vcores"])
    {
        match keys.read(key, |it| Ok((it.count_if_set()?, it.clone())))? {
            Some((_, value)) if whole.is_some() => {
                value.warn(Ignored, "maximum-allocation overrides it")
            }
            Some((Some(amount), value)) => {
                let limit = queue.max_container.take().unwrap_or_default();
                queue.max_container = Some(limit.with(kind, raw_amount(kind, amount.into())));
                setters.push((kind, value));
            }
            _ => {}
        }
    }
    if let Some(whole) = whole {
        queue.max_container = Some(amounts::largest_container(&whole, config)?);
        setters.extend(ResourceType::first(config.types.len()).map(|kind| (kind, whole.clone())));
    }
    for (kind, value) in setters {
        let own = queue.max_container.as_ref().and_then(|it| it.amount(kind));
        if own > Some(config.max_container.of(kind, 0)) {
            value.warn(
                YarnRefuses,
                "it is above the maximum-allocation of yarn-site.xml, which caps it",
            );
        }
    }
    Ok(queue)
}

pub(super) fn read_queue_order(parent: &mut QueueConfig, keys: &Keys) -> Result<()> {
    if let Some(policy) = keys.get("ordering-policy") {
        parent.capacity.queue_order = queue_order(&policy)?;
    }
    Ok(())
}

fn queue_order(policy: &Value) -> Result<Option<QueueOrder>> {
    match policy.trimmed() {
        "utilization" => Ok(Some(QueueOrder::Utilization)),
        "priority-utilization" => Ok(Some(QueueOrder::PriorityUtilization)),
        // It is meant for the leaves that the same template covers.
        name if leaf::app_order(name).is_some() && policy.name.contains(".template.") => Ok(None),
        name if leaf::app_order(name).is_some() => {
            policy.warn(
                YarnRefuses,
                format!("{name} is for leaves, and this is a parent; it is left out"),
            );
            Ok(None)
        }
        _ => Err(policy.is_not("utilization or priority-utilization")),
    }
}
