//! The tables that choose an app's queue: `[[placement-rule]]` and `[[mapping]]`.

use serde::Deserialize;

use super::With;
use super::words::{Fallback, Word};
use crate::config::{PlacementRule, QueueMapping};

#[derive(Deserialize)]
#[serde(try_from = "RuleTable")]
pub(super) struct Rule(pub(super) PlacementRule);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct RuleTable {
    rule: Option<Word<Kind>>,
    queue: Option<String>,
    create: Option<bool>,
    under: Option<Box<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Specified,
    User,
    PrimaryGroup,
    SecondaryGroup,
    Reject,
}

impl TryFrom<RuleTable> for Rule {
    type Error = &'static str;

    fn try_from(table: RuleTable) -> Result<Self, Self::Error> {
        let rule = match (table.rule.map(|it| it.0), table.queue) {
            (None, Some(path)) => PlacementRule::queue(path),
            (Some(Kind::Specified), None) => PlacementRule::specified(),
            (Some(Kind::User), None) => PlacementRule::user(),
            (Some(Kind::PrimaryGroup), None) => PlacementRule::primary_group(),
            (Some(Kind::SecondaryGroup), None) => PlacementRule::secondary_group(),
            (Some(Kind::Reject), None) => PlacementRule::reject(),
            _ => return Err("a placement rule has either rule or queue"),
        };
        Ok(Self(
            rule.with(table.create, PlacementRule::create)
                .with(table.under.map(|it| it.0), PlacementRule::under),
        ))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "MappingTable")]
pub(super) struct Mapping(pub(super) QueueMapping);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct MappingTable {
    user: Option<String>,
    group: Option<String>,
    app: Option<String>,
    queue: Option<String>,
    #[serde(default)]
    reject: bool,
    create: Option<bool>,
    fallback: Option<Word<Fallback>>,
}

impl TryFrom<MappingTable> for Mapping {
    type Error = &'static str;

    fn try_from(table: MappingTable) -> Result<Self, Self::Error> {
        if table.queue.is_some() == table.reject {
            return Err("a mapping has either queue or reject = true");
        }
        let target = table.queue.unwrap_or_else(|| "default".into());
        let mapping = match (table.user, table.group, table.app) {
            (Some(user), None, None) => QueueMapping::user(user, target),
            (None, Some(group), None) => QueueMapping::group(group, target),
            (None, None, Some(app)) => QueueMapping::app(app, target),
            _ => return Err("a mapping has one of user, group and app"),
        };
        let mapping = mapping
            .with(table.create, QueueMapping::create)
            .with(table.fallback, QueueMapping::fallback);
        Ok(Self(if table.reject { mapping.reject() } else { mapping }))
    }
}
