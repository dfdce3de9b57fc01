//! `queue-mappings`, and whether each mapping has a target that YARN accepts.

use std::collections::{BTreeMap, HashMap};

use super::json_rules;
use super::keys::Keys;
use crate::config::{Config, Fallback, QueueConfig, QueueMapping, ancestors, is_well_formed};
use crate::files::Result;
use crate::files::WarningKind::YarnRefuses;
use crate::files::text::{Properties, Value};

const RULES: &str = "yarn.scheduler.queue-placement-rules";

pub(super) fn read(config: Config, properties: &Properties) -> Result<Config> {
    let keys = Keys::global(properties);
    if let Some(rules) = properties.get(RULES) {
        let custom = rules.list().filter(|it| !["user-group", "app-name"].contains(it));
        custom.for_each(|class| {
            rules.warn_of_lifted_restriction(format!("the class {class} is not run"))
        });
    }
    let mappings = match keys.get("mapping-rule-format") {
        Some(format) if format.trimmed() == "json" => json_rules::read(&keys, &format)?,
        Some(format) if format.trimmed() != "legacy" => return Err(format.is_not("legacy or json")),
        _ => read_legacy(&keys)?,
    };
    let targets = Targets::new(&config);
    for (at, (mapping, value)) in mappings.iter().enumerate() {
        properties.notes.declare(&format!("mapping {}", at + 1), &value.place);
        if let Some(fault) = targets.fault(&mapping.target) {
            value.warn(YarnRefuses, format!("the target {} {fault}", mapping.target));
        }
    }
    let overrides = keys.flag("queue-mappings-override.enable") == Some(true);
    Ok(mappings
        .into_iter()
        .map(|(it, _)| QueueMapping { target: it.target.replace("%default", "default"), ..it })
        .fold(config.mappings_override(overrides), Config::mapping))
}

fn read_legacy<'a>(keys: &Keys<'a>) -> Result<Vec<(QueueMapping, Value<'a>)>> {
    let mut mappings = Vec::new();
    let by_name = keys.properties.get(&format!("{RULES}.app-name"));
    for (list, is_by_name) in [(keys.get("queue-mappings"), false), (by_name, true)] {
        let Some(list) = list else { continue };
        for text in list.list() {
            let parts: Vec<_> = text.split(':').map(str::trim).collect();
            let (value, is_path) =
                (list.with_text(text), parts.last().is_some_and(|it| is_well_formed(it)));
            let mapping = match (is_by_name, &parts[..]) {
                (false, ["u", user, target]) if is_path => QueueMapping::user(*user, *target),
                (false, ["g", group, target]) if is_path => QueueMapping::group(*group, *target),
                (true, ["%application", target]) if is_path => QueueMapping::app("*", *target),
                (true, [name, target]) if is_path => QueueMapping::app(*name, *target),
                (false, _) => return Err(value.is_not("u:USER:QUEUE or g:GROUP:QUEUE")),
                (true, _) => return Err(value.is_not("NAME:QUEUE")),
            };
            mappings.push((mapping.fallback(Fallback::DefaultQueue), value));
        }
    }
    Ok(mappings)
}

struct Targets<'a> {
    queues: BTreeMap<&'a str, (Option<&'a QueueConfig>, bool)>,
    by_name: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Targets<'a> {
    fn new(config: &'a Config) -> Self {
        let (queues, mut by_name) = (config.outline(), HashMap::<_, Vec<_>>::new());
        for &path in queues.keys() {
            by_name.entry(path.rsplit('.').next().unwrap_or(path)).or_default().push(path);
        }
        Self { queues, by_name }
    }

    fn fault(&self, target: &str) -> Option<&'static str> {
        let fixed: Vec<_> = target.split('.').take_while(|it| !it.starts_with('%')).collect();
        let (first, rest) = fixed.split_first()?;
        let path = match self.by_name.get(first).map(Vec::as_slice) {
            _ if *first == "root" => fixed.join("."),
            Some([path]) => [&[*path], rest].concat().join("."),
            Some(_) => return Some("starts with a name that several queues have"),
            None => return Some("names no queue"),
        };
        let can_create = |(between, path): (usize, &str)| {
            let creation =
                self.queues[path].0.map(|it| &it.creation).filter(|it| it.leaf.is_some());
            creation.is_some_and(|it| between < it.depth.unwrap_or(0).max(2) as usize)
        };
        match (self.queues.get(&*path), target.contains('%')) {
            (Some((_, true)), true) => Some("is beneath a leaf"),
            (Some((_, false)), false) => Some("is a parent"),
            (Some(_), _) => None,
            (None, _) => {
                let above = ancestors(&path).enumerate().find(|it| self.queues.contains_key(it.1));
                (!above.is_some_and(can_create)).then_some("is no queue, and cannot be created")
            }
        }
    }
}
