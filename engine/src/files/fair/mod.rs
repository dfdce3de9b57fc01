//! The FairScheduler's allocation file.

mod amounts;
mod queues;
mod rules;
mod settings;
mod site;

use std::collections::HashMap;

use super::WarningKind::{Ignored, Misplaced, Suspicious, Unsupported, YarnRefuses};
use super::text::{Element, Properties, Value};
use super::{Notes, Place, Result};
use crate::config::{Config, Policy, ROOT};
use queues::Tree;
use settings::{am_share, policy, value_of};

const TOP_LEVEL: [&str; 17] = [
    "queue",
    "pool",
    "user",
    "userMaxAppsDefault",
    "queueMaxAppsDefault",
    "queueMaxResourcesDefault",
    "queueMaxAMShareDefault",
    "defaultMinSharePreemptionTimeout",
    "defaultFairSharePreemptionTimeout",
    "fairSharePreemptionTimeout",
    "defaultFairSharePreemptionThreshold",
    "defaultQueueSchedulingPolicy",
    "defaultQueueSchedulingMode",
    "queuePlacementPolicy",
    "reservation-agent",
    "reservation-policy",
    "reservation-planner",
];

pub(super) const IDLE_TIMEOUT: &str =
    "nothing is preempted unless yarn-site.xml sets yarn.scheduler.fair.preemption";

pub(super) fn read(
    file: Option<&Element>,
    properties: &Properties,
    whole: &Place,
) -> Result<Config> {
    let notes = properties.notes;
    let mut config = site::read(
        super::site::read(Config::new().app_priorities(false), properties)?,
        properties,
    )?;
    let mut tree = Tree::new(file.map_or(whole, |it| &it.place), notes)?;
    let elements = file.map_or(&[][..], |it| &it.children);
    match file {
        Some(file) => file.expect_only(&[], notes),
        None => {
            notes.warn(whole, Suspicious, "no allocation file is given, so no queue is declared")
        }
    }
    warn_of_repeats(elements, notes);
    for element in elements {
        config = read_default(config, element, elements, &mut tree, notes)?;
    }
    tree.read_top_level(elements, &mut config)?;
    let first_timeout = tree.first_timeout.take();
    match (&config.preemption, first_timeout) {
        (None, Some(timeout)) => timeout.warn(Ignored, IDLE_TIMEOUT),
        (Some(_), None) => properties.get("yarn.scheduler.fair.preemption").iter().for_each(|it| {
            it.warn(Suspicious, "nothing is preempted, since no preemption timeout is set");
        }),
        _ => {}
    }
    config.queues = tree.finish(config.fair.default_policy);
    site::spare_masters(&mut config, properties);

    let policy = elements.iter().rfind(|it| it.name == "queuePlacementPolicy");
    let rules = rules::read(policy, &config, properties)?;
    Ok(config.placement_rules(rules))
}

/// Reads a top-level element, unless it is a queue or the placement policy.
fn read_default<'a>(
    mut config: Config,
    element: &Element,
    siblings: &[Element],
    tree: &mut Tree<'a>,
    notes: &'a Notes,
) -> Result<Config> {
    let name = element.name.as_str();
    match name {
        "queue" | "pool" | "queuePlacementPolicy" => return Ok(config),
        "user" => return read_user(config, element, notes),
        _ if TOP_LEVEL.contains(&name) => {}
        _ if settings::NAMES.contains(&name) => {
            notes.warn(&element.place, Misplaced, format!("<{name}> belongs in a <queue>"));
            return Ok(config);
        }
        _ => {
            element.warn_unknown("allocations", &TOP_LEVEL, notes);
            return Ok(config);
        }
    }
    let Some(value) = value_of(element, notes) else { return Ok(config) };
    let has_newer_name =
        || siblings.iter().any(|it| it.name == "defaultFairSharePreemptionTimeout");
    let mut on_root = |name| tree.set(ROOT, name, &value, &mut config);
    match name {
        "defaultMinSharePreemptionTimeout" => on_root("minSharePreemptionTimeout")?,
        "fairSharePreemptionTimeout" if has_newer_name() => {
            value.warn(Ignored, "defaultFairSharePreemptionTimeout overrides it");
        }
        "defaultFairSharePreemptionTimeout" | "fairSharePreemptionTimeout" => {
            on_root("fairSharePreemptionTimeout")?;
        }
        "defaultFairSharePreemptionThreshold" => on_root("fairSharePreemptionThreshold")?,
        "userMaxAppsDefault" => config = config.default_user_max_running_apps(value.apps()?),
        "queueMaxAppsDefault" => config = config.default_max_running_apps(value.apps()?),
        "queueMaxAMShareDefault" => config = config.default_max_am_share(am_share(&value)?),
        "queueMaxResourcesDefault" => {
            config.fair.default_max = Some(amounts::maximum(&value, &mut config)?);
        }
        "defaultQueueSchedulingPolicy" | "defaultQueueSchedulingMode" => {
            config = config.default_policy(default_policy(&value)?);
        }
        _ => value.warn(Unsupported, "Allotter takes no advance bookings"),
    }
    Ok(config)
}

fn default_policy(value: &Value) -> Result<Policy> {
    let policy = policy(value)?;
    if policy == Policy::Fifo {
        value.warn(YarnRefuses, "the default may not be fifo; here it applies to the leaves");
    }
    Ok(policy)
}

fn read_user(mut config: Config, user: &Element, notes: &Notes) -> Result<Config> {
    user.expect_only(&["name"], notes);
    warn_of_repeats(&user.children, notes);
    let Some(name) = user.attribute("name").filter(|it| !it.is_empty()) else {
        notes.warn(&user.place, Ignored, "the <user> has no name");
        return Ok(config);
    };
    if config.user_max_running_apps.contains_key(name) {
        notes.warn(&user.place, Suspicious, format!("user {name} is declared again"));
    }
    for child in &user.children {
        if child.name != "maxRunningApps" {
            child.warn_unknown("user", &["maxRunningApps"], notes);
        } else if let Some(value) = value_of(child, notes) {
            config = config.user_max_running_apps(name, value.apps()?);
        }
    }
    Ok(config)
}

/// Of siblings that set the same thing, the last counts.
fn warn_of_repeats(siblings: &[Element], notes: &Notes) {
    let mut seen = HashMap::new();
    let may_repeat = ["pool", "user", "allowPreemptionFrom"];
    for element in siblings
        .iter()
        .filter(|it| !may_repeat.contains(&&*it.name) && !"queue".ends_with(&it.name))
    {
        if let Some(earlier) = seen.insert(element.name.replace("Mode", "Policy"), element) {
            let later = element.place.seen_from(&earlier.place);
            notes.warn(
                &earlier.place,
                Ignored,
                format!("{} is set again at {later}", earlier.name),
            );
        }
    }
}
