//! The mapping rules in JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::keys::Keys;
use crate::config::{Fallback, QueueMapping};
use crate::files::Result;
use crate::files::WarningKind::{Ignored, Suspicious};
use crate::files::text::{Source, Value};

#[derive(Deserialize)]
struct Rules {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    r#type: Subject,
    matches: String,
    policy: Policy,
    parent_queue: Option<String>,
    custom_placement: Option<String>,
    value: Option<String>,
    create: Option<bool>,
    fallback_result: Option<Otherwise>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Subject {
    User,
    Group,
    Application,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Policy {
    Specified,
    Reject,
    DefaultQueue,
    User,
    PrimaryGroup,
    SecondaryGroup,
    PrimaryGroupUser,
    SecondaryGroupUser,
    ApplicationName,
    SetDefaultQueue,
    Custom,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Otherwise {
    Skip,
    Reject,
    PlaceDefault,
}

pub(super) fn read<'a>(keys: &Keys<'a>, format: &Value) -> Result<Vec<(QueueMapping, Value<'a>)>> {
    let (value, json) = if let Some(value) = keys.get("mapping-rule-json") {
        (value.with_text(""), value.text)
    } else if let Some(value) = keys.get("mapping-rule-json-file") {
        let file = keys.properties.file_named_by(&value);
        let file = file.ok_or_else(|| value.is_not("in this file's folder"))?;
        (value, Source::read(&file, keys.properties.notes)?.text)
    } else {
        format.warn(Suspicious, "mapping-rule-json is not set, so there are no rules");
        return Ok(Vec::new());
    };
    let Rules { rules } =
        serde_json::from_str(&json).map_err(|it| value.error(format!("{it} of the JSON")))?;
    let (mut mappings, mut default) = (Vec::new(), None);
    for rule in rules {
        rule.unknown.keys().for_each(|key| value.warn(Ignored, format!("a rule has no key {key}")));
        if rule.policy == Policy::SetDefaultQueue {
            match rule.matches.as_str() {
                "*" => {
                    default = Some(
                        rule.value.ok_or_else(|| value.error("setDefaultQueue needs a value"))?,
                    )
                }
                _ => value.warn_of_lifted_restriction(
                    "a setDefaultQueue rule counts only if it matches *",
                ),
            }
            continue;
        }
        let target =
            rule.target().ok_or_else(|| value.error("a custom rule needs a customPlacement"))?;
        let mapping =
            rule.mapping(&target.replace("%default", default.as_deref().unwrap_or("%default")));
        let mapping = mapping.create(rule.create.unwrap_or(true));
        match (rule.policy, rule.fallback_result, &default) {
            (Policy::Reject, ..) => mappings.push(mapping.reject()),
            (Policy::DefaultQueue, ..) | (_, Some(Otherwise::Reject), _) => mappings.push(mapping),
            (_, Some(Otherwise::PlaceDefault), Some(default)) => {
                mappings.extend([mapping.fallback(Fallback::Skip), rule.mapping(default)]);
            }
            (_, Some(Otherwise::PlaceDefault), None) => {
                mappings.push(mapping.fallback(Fallback::DefaultQueue))
            }
            (_, Some(Otherwise::Skip) | None, _) => mappings.push(mapping.fallback(Fallback::Skip)),
        }
    }
    Ok(mappings.into_iter().map(|mapping| (mapping, value.clone())).collect())
}

impl Rule {
    fn target(&self) -> Option<String> {
        let own = match self.policy {
            Policy::Custom => return self.custom_placement.clone(),
            Policy::Specified => return Some("%specified".into()),
            Policy::Reject | Policy::DefaultQueue | Policy::SetDefaultQueue => {
                return Some("%default".into());
            }
            Policy::User => "%user",
            Policy::PrimaryGroup => "%primary_group",
            Policy::SecondaryGroup => "%secondary_group",
            Policy::PrimaryGroupUser => "%primary_group.%user",
            Policy::SecondaryGroupUser => "%secondary_group.%user",
            Policy::ApplicationName => "%application",
        };
        Some(self.parent_queue.as_ref().map_or(own.into(), |parent| format!("{parent}.{own}")))
    }

    fn mapping(&self, target: &str) -> QueueMapping {
        match self.r#type {
            Subject::User => QueueMapping::user(&self.matches, target),
            Subject::Group => QueueMapping::group(&self.matches, target),
            Subject::Application => QueueMapping::app(&self.matches, target),
        }
    }
}
