//! The two ways in which a parent creates queues on demand: their templates, and their bounds.

use std::collections::BTreeSet;

use super::keys::{Keys, PREFIX};
use super::{leaf, queues};
use crate::config::{Capacity, Config, Portion, QueueConfig};
use crate::files::WarningKind::Suspicious;
use crate::files::{MAX_QUEUE_DEPTH, Result};
use crate::model::ResourceType;

const MANAGED: &str = "auto-create-child-queue";
const FLEXIBLE: &str = "auto-queue-creation-v2";
const MAX_QUEUES: u32 = 1000;

fn count(keys: &Keys, key: &str) -> Result<Option<u32>> {
    keys.read(key, |it| Ok(it.count_if_set()?.unwrap_or(0)))
}

pub(super) fn read(parent: QueueConfig, keys: &Keys, config: &mut Config) -> Result<QueueConfig> {
    let (managed, flexible) = (keys.under(&[MANAGED]), keys.under(&[FLEXIBLE]));
    let [is_managed, is_flexible] =
        [&managed, &flexible].map(|it| it.flag("enabled") == Some(true));
    let (bounds, mut parent) = match (is_managed, is_flexible) {
        (true, _) => (&managed, read_managed(parent, keys, config)?),
        (_, true) => (&flexible, read_flexible(parent, keys, config)?),
        _ => return Ok(parent),
    };
    parent = parent.max_children(MAX_QUEUES);
    parent.creation.max_children = count(bounds, "max-queues")?.or(parent.creation.max_children);
    Ok(parent)
}

fn read_managed(mut parent: QueueConfig, keys: &Keys, config: &mut Config) -> Result<QueueConfig> {
    let must_fit = keys.under(&[MANAGED]).get("fail-on-exceeding-parent-capacity");
    if let Some(value) = must_fit.filter(|it| it.flag("it is false") == Some(true)) {
        value.warn_of_lifted_restriction("a leaf that does not fit is created with no guarantee");
    }
    let (own, template) = (keys.under(&["leaf-queue-template"]), QueueConfig::new("template"));
    let template = queues::read_settings(
        template.capacity(Capacity::percent(0.0)),
        Some(&parent),
        &own,
        config,
    )?;
    parent.creation.is_managed = true;
    Ok(parent.auto_create(leaf::read(template, &own, &Keys::global(keys.properties))?).max_depth(1))
}

/// A created queue takes its own keys first. Then come the templates of its parent, and those of that path
/// with ever more of its last names as `*`. One template is made for each way in which those can combine.
fn read_flexible(
    mut declared: QueueConfig,
    keys: &Keys,
    config: &mut Config,
) -> Result<QueueConfig> {
    let global = Keys::global(keys.properties);
    let default = count(&global.under(&[FLEXIBLE]), "maximum-queue-depth")?;
    let depth = count(&keys.under(&[FLEXIBLE]), "maximum-queue-depth")?.or(default).unwrap_or(2);
    let levels = (depth as usize).min(MAX_QUEUE_DEPTH);
    let mut patterns: Vec<_> = patterns(&declared.path, levels, keys).into_iter().collect();
    patterns.sort_by_key(|it| it.matches('.').count());
    for pattern in patterns {
        let path = format!("{}.{pattern}", declared.path);
        let of_parent =
            pattern.rsplit_once('.').and_then(|it| declared.creation.settings_for(it.0, true));
        let may_be_parent = pattern.split('.').count() < levels;
        let parent = of_parent.as_ref().unwrap_or(&declared);

        let own = template_keys(&path, "leaf-template", levels, &global);
        let leaf = QueueConfig::new(&pattern).user_limit_factor(None).max_am_share(1.0);
        let leaf =
            leaf::read(queues::read_settings(leaf, Some(parent), &own, config)?, &own, &global)?;
        if may_be_parent {
            let own = template_keys(&path, "parent-template", levels, &global);
            let mut template =
                queues::read_settings(QueueConfig::new(&pattern), Some(parent), &own, config)?;
            queues::read_queue_order(&mut template, &own)?;
            template.creation.max_children = count(&own.under(&[FLEXIBLE]), "max-queues")?;
            declared = declared.parent_template(template);
        }
        declared = declared.leaf_template(leaf);
    }
    Ok(declared.auto_create(QueueConfig::new("template")).max_depth(levels as u32))
}

/// From the declared parent down: the paths that keys name, and beneath it and them `*` to each level.
fn patterns(declared: &str, levels: usize, keys: &Keys) -> BTreeSet<String> {
    let list = keys.get("queues");
    let children: BTreeSet<_> = list.iter().flat_map(|it| it.list()).collect();
    let (prefix, mut named) = (format!("{PREFIX}{declared}."), BTreeSet::from([String::new()]));
    for key in keys.properties.keys_under(&prefix) {
        let names = key.rsplit_once('.').map_or("", |it| it.0).split('.');
        let is_name = |it: &&str| !["", "*", FLEXIBLE].contains(it) && !IN_KEYS.contains(it);
        let names: Vec<_> = names.take_while(is_name).take(levels).collect();
        if names.first().is_some_and(|it| !children.contains(it)) {
            named.extend((1..=names.len()).map(|count| names[..count].join(".")));
        }
    }
    let mut all = BTreeSet::new();
    for path in named {
        let names: Vec<_> = path.split('.').filter(|it| !it.is_empty()).collect();
        let wider = (names.len().max(1)..=levels)
            .map(|len| [&names[..], &vec!["*"; len - names.len()]].concat());
        all.extend(wider.map(|it| it.join(".")));
    }
    all
}

/// The words with which a queue's own key can start and go on, which are no queue's names.
const IN_KEYS: [&str; 7] = [
    "accessible-node-labels",
    "user-settings",
    "ordering-policy",
    "intra-queue-preemption",
    "multi-node-sorting",
    "leaf-queue-template",
    MANAGED,
];

fn template_keys<'a>(path: &str, kind: &str, levels: usize, global: &Keys<'a>) -> Keys<'a> {
    let mut names: Vec<_> = path.split('.').collect();
    names.pop();
    let mut parents = vec![names.join(".")];
    for at in (1..names.len()).rev().take(levels) {
        names[at] = "*";
        parents.push(names.join("."));
    }
    parents.dedup();
    let parents =
        global.under(&parents.iter().map(String::as_str).collect::<Vec<_>>()).under(&[FLEXIBLE]);
    let named = Vec::from_iter(Some(path).filter(|it| !it.contains('*')));
    global.under(&named).or(parents.under(&[kind])).or(parents.under(&["template"]))
}

/// In its legacy mode, YARN creates a queue only beside siblings that have weights.
pub(super) fn check_siblings(
    parent: &mut QueueConfig,
    children: &[QueueConfig],
    keys: &Keys,
    config: &Config,
) {
    let has_weight = |child: &QueueConfig| {
        let capacity = child.capacity.capacities.get("").map(|it| it.of(ResourceType::MEMORY));
        matches!(capacity, Some(Portion::Weight(_)))
    };
    let is_flexible = parent.creation.leaf.is_some() && !parent.creation.is_managed;
    if is_flexible && !config.capacity.allows_mixed && !children.iter().any(has_weight) {
        parent.creation.max_children = Some(0);
        if let Some(value) = keys.under(&[FLEXIBLE]).get("enabled") {
            value.warn(Suspicious, "no queue is created, since the others have no weights");
        }
    }
}
