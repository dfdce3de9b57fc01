//! The CapacityScheduler's properties.

mod amounts;
mod creation;
mod families;
mod json_rules;
mod keys;
mod labels;
mod leaf;
mod lifetimes;
mod mappings;
mod priorities;
mod queues;
mod site;

pub(super) use keys::{PREFIX, explain_unread, restricts};

use super::WarningKind::Suspicious;
use super::text::{Properties, Value};
use super::{Place, Result};
use crate::config::{Calculator, Config, LocalityDelay};
use keys::Keys;

const MAX_APPS: u32 = 10_000;

pub(super) fn read(properties: &Properties, whole: &Place) -> Result<Config> {
    let keys = Keys::global(properties);
    let config = super::site::read(Config::capacity(calculator(&keys)?), properties)?;
    let mut config = site::read(config, properties)?;

    let count = |key| keys.read(key, Value::count_if_set);
    let host = count("node-locality-delay")?.map_or(40, |it| it.unwrap_or(0));
    let rack = count("rack-locality-additional-delay")?.flatten();
    config = config.locality_delay(LocalityDelay::missed_chances(host, rack));
    let in_all = count("maximum-applications")?.flatten().unwrap_or(MAX_APPS);
    config = config.max_apps(in_all).max_apps_in_all(in_all);
    let per_queue = count("global-queue-max-application")?.flatten().filter(|&apps| apps > 0);
    config.capacity.max_apps_per_queue = per_queue.map(|apps| apps.min(in_all));
    config.default_max_running_apps = keys.read("max-parallel-apps", Value::apps)?;
    config.default_user_max_running_apps = keys.read("user.max-parallel-apps", Value::apps)?;
    for (user, key) in keys.between("user.", ".max-parallel-apps") {
        config.user_max_running_apps.extend(keys.read(&key, Value::apps)?.map(|it| (user, it)));
    }
    if let Some(share) = keys.read("maximum-am-resource-percent", leaf::am_share)? {
        config = config.default_max_am_share(share);
    }

    config = labels::read_master_label(config, properties)?;

    if properties.has_capacity_queues() {
        queues::read(&mut config, properties, whole)?;
    } else {
        let message = "no capacity-scheduler.xml is given, so there is one queue, root.default";
        properties.notes.warn(whole, Suspicious, message);
    }
    priorities::read_workflows(&mut config, &keys)?;
    mappings::read(config, properties)
}

fn calculator(keys: &Keys) -> Result<Calculator> {
    let Some(class) = keys.get("resource-calculator") else { return Ok(Calculator::Memory) };
    let (package, name) = class.trimmed().rsplit_once('.').unwrap_or(("", class.trimmed()));
    let calculator = match name {
        "DefaultResourceCalculator" => Calculator::Memory,
        "DominantResourceCalculator" => Calculator::Dominant,
        _ => return Err(class.is_not("the Default or the DominantResourceCalculator")),
    };
    const PACKAGE: &str = "org.apache.hadoop.yarn.util.resource";
    if package != PACKAGE {
        class.warn(super::WarningKind::YarnRefuses, format!("the class is {PACKAGE}.{name}"));
    }
    Ok(calculator)
}
