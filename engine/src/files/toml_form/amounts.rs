//! Amounts, factors and times in the TOML form.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use crate::config::{Capacity, Config, Limit, Portion};
use crate::files::FileError;
use crate::files::Result;
use crate::files::text::{Source, split_number};
use crate::model::MAX_TYPES;
use crate::model::{ResourceType, Resources};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected \"50%\", or a table like { memory-mb = 4096, vcores = 4 }")]
pub(super) enum Amounts {
    Text(String),
    ByType(BTreeMap<String, Amount>),
}

/// A number, or a text like `"50%"`.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Amount {
    Number(f64),
    Text(String),
}

/// A number, or `"unlimited"`.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Factor(pub(super) Option<f64>);

impl TryFrom<toml::Value> for Factor {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> std::result::Result<Self, Self::Error> {
        match value {
            toml::Value::Integer(number) => Ok(Self(Some(number as f64))),
            toml::Value::Float(number) => Ok(Self(Some(number))),
            toml::Value::String(text) if text.eq_ignore_ascii_case("unlimited") => Ok(Self(None)),
            _ => Err("expected a number or \"unlimited\""),
        }
    }
}

/// Seconds, or `"unlimited"`.
#[derive(Deserialize)]
#[serde(try_from = "Factor")]
pub(super) struct Lifetime(pub(super) Option<Duration>);

impl TryFrom<Factor> for Lifetime {
    type Error = &'static str;

    fn try_from(Factor(seconds): Factor) -> std::result::Result<Self, Self::Error> {
        seconds.map(|it| Seconds::try_from(it).map(|it| it.0)).transpose().map(Self)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds(pub(super) Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> std::result::Result<Self, Self::Error> {
        let is_sound = (0.0..=1e9).contains(&seconds);
        is_sound
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("expected seconds, from 0 to 1e9")
    }
}

/// Reads amounts by the configuration's types, and names their places in the source.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) config: &'a Config,
    pub(super) source: &'a Source,
}

impl Reader<'_> {
    fn error(self, amounts: &Spanned<Amounts>, cause: String) -> FileError {
        self.source.place_at(amounts.span().start).error(cause)
    }

    /// Each with its type, or with None if it is for all that are not named. Those come first. A text must end in
    /// one of the `units`.
    fn portions(
        self,
        amounts: &Spanned<Amounts>,
        units: &[&str],
    ) -> Result<Vec<(Option<ResourceType>, Portion)>> {
        let relative =
            |text: &str| match split_number(text.trim()).filter(|it| units.contains(&it.1)) {
                Some((percent, "%")) => Ok(Portion::Percent(percent)),
                Some((weight, _)) => Ok(Portion::Weight(weight)),
                None => Err(self.error(amounts, format!("{text:?} is no amount that fits here"))),
            };
        let table = match amounts.get_ref() {
            Amounts::Text(text) => return Ok(vec![(None, relative(text)?)]),
            Amounts::ByType(table) => table,
        };
        let read = |(name, amount): (&String, &Amount)| {
            let at = self.config.types.names().take(MAX_TYPES).position(|known| known == name);
            let unknown = || {
                self.error(
                    amounts,
                    format!("{name} is not memory-mb, vcores or one of resource-types"),
                )
            };
            let kind = at.map(ResourceType::at).ok_or_else(unknown);
            let amount = match amount {
                Amount::Text(text) if name == "*" => return Ok((None, relative(text)?)),
                Amount::Text(text) => return Ok((Some(kind?), relative(text)?)),
                Amount::Number(amount) => *amount,
            };
            let kind = kind?;
            let raw = if kind == ResourceType::CPU { (amount * 1e3).round() } else { amount };
            if raw.fract() != 0.0 || !(0.0..=Resources::MAX_AMOUNT as f64).contains(&raw) {
                return Err(self.error(
                    amounts,
                    format!("{name}: {amount} is not a whole number from 0 to 2^43"),
                ));
            }
            Ok((Some(kind), Portion::Amount(raw as u64)))
        };
        table.iter().map(read).collect()
    }

    pub(super) fn resources(self, amounts: &Spanned<Amounts>) -> Result<Resources> {
        Ok(self.portions(amounts, &[])?.into_iter().fold(Resources::ZERO, |all, part| match part {
            (Some(kind), Portion::Amount(amount)) => all.with(kind, amount),
            _ => all,
        }))
    }

    pub(super) fn limit(self, amounts: &Spanned<Amounts>) -> Result<Limit> {
        Ok(self.portions(amounts, &["%"])?.into_iter().fold(Limit::unlimited(), |all, part| {
            match part {
                (None, Portion::Percent(percent)) => Limit::percent(percent),
                (Some(kind), Portion::Percent(percent)) => all.with_percent(kind, percent),
                (Some(kind), Portion::Amount(amount)) => all.with(kind, amount),
                _ => all,
            }
        }))
    }

    pub(super) fn capacity(self, amounts: &Spanned<Amounts>) -> Result<Capacity> {
        let nothing = Capacity::absolute(Resources::ZERO);
        Ok(self.portions(amounts, &["%", "w"])?.into_iter().fold(
            nothing,
            |all, (kind, portion)| {
                let own = match portion {
                    Portion::Percent(percent) => Capacity::percent(percent),
                    Portion::Weight(weight) => Capacity::weight(weight),
                    Portion::Amount(amount) => Capacity::absolute(
                        Resources::ZERO.with(kind.unwrap_or(ResourceType::MEMORY), amount),
                    ),
                };
                kind.map_or(own.clone(), |kind| all.with(kind, &own))
            },
        ))
    }
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        seconds.0
    }
}
