//! Which capacity queue an app goes to.

use super::placement_rules::as_queue_name;
use crate::config::{Fallback, QueueMapping, Subject, full_path};
use crate::model::{AppSpec, Error};
use crate::registry::{Kind, Registry};

/// The path of a leaf that exists or can be created.
pub(crate) fn choose(registry: &Registry, app: &AppSpec) -> Result<String, Error> {
    if let Some(path) = apply(registry, app)? {
        return Ok(path);
    }
    let path = leaf_path(registry, app.named_queue().unwrap_or("default"), true)?;
    if registry.is_managed_leaf(&path) {
        let cause = "only a mapping leads to a leaf that auto-create-child-queue makes";
        return Err(Error::NotPlaced { user: app.user.clone(), cause });
    }
    Ok(path)
}

/// None if no mapping decides.
pub(super) fn apply(registry: &Registry, app: &AppSpec) -> Result<Option<String>, Error> {
    let settings = &registry.config.capacity;
    let applies = app.named_queue().is_none() || settings.mappings_override || app.is_recovered;
    for mapping in settings.mappings.iter().filter(|mapping| applies && matches(mapping, app)) {
        if mapping.rejects {
            return Err(Error::NotPlaced { user: app.user.clone(), cause: "a mapping rejects it" });
        }
        let target = target(mapping, registry, app);
        match (
            target.and_then(|name| leaf_path(registry, &name, mapping.creates)),
            mapping.fallback,
        ) {
            (Err(_), Fallback::Skip) => {}
            (Err(_), Fallback::DefaultQueue) => {
                return leaf_path(registry, "default", true).map(Some);
            }
            (decision, _) => return decision.map(Some),
        }
    }
    Ok(None)
}

fn matches(mapping: &QueueMapping, app: &AppSpec) -> bool {
    let name = &mapping.matches;
    name == "*"
        || match mapping.subject {
            Subject::User => name == "%user" || *name == app.user,
            Subject::Group => app.groups.contains(name),
            Subject::App => *name == app.name,
        }
}

fn target(mapping: &QueueMapping, registry: &Registry, app: &AppSpec) -> Result<String, Error> {
    let refusal = |cause| Error::NotPlaced { user: app.user.clone(), cause };
    let mut path = String::new();
    for part in mapping.target.split('.') {
        let exists = |name: &String| {
            resolve(registry, &format!("{path}{name}"))
                .is_ok_and(|it| registry.queue_at(&it).is_some())
        };
        let mut groups = app.groups.iter().map(|group| as_queue_name(group));
        let name = match part {
            "%user" => as_queue_name(&app.user),
            "%application" => as_queue_name(&app.name),
            "%specified" => app.named_queue().ok_or_else(|| refusal("it names no queue"))?.into(),
            "%primary_group" => groups.next().ok_or_else(|| refusal("the user is in no group"))?,
            "%secondary_group" => (groups.skip(1).find(exists))
                .ok_or_else(|| refusal("none of the user's later groups has a queue"))?,
            _ => part.into(),
        };
        path += &name;
        path.push('.');
    }
    path.pop();
    Ok(path)
}

fn leaf_path(registry: &Registry, name: &str, creates: bool) -> Result<String, Error> {
    let path = resolve(registry, name)?;
    match registry.queue_at(&path) {
        Some(queue) if queue.kind == Kind::Leaf => Ok(path),
        Some(_) => Err(Error::NotALeaf(path)),
        None if creates => registry.ancestor_to_create_under(&path).map(|_| path),
        None => Err(Error::UnknownQueue(path)),
    }
}

/// A full path. The first part of `name` may be any queue's own name, if only one has it.
pub(crate) fn resolve(registry: &Registry, name: &str) -> Result<String, Error> {
    let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
    if registry.queue_at(&full_path(first)).is_some() {
        return Ok(full_path(name));
    }
    let mut namesakes = registry.paths_named(first);
    match (namesakes.next(), namesakes.next()) {
        (Some(path), None) => Ok(format!("{path}{rest}")),
        (Some(_), Some(_)) => Err(Error::AmbiguousQueue(first.into())),
        (None, _) => Ok(full_path(name)),
    }
}
