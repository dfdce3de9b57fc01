//! One number of a queue's settings, which may be a part of a value such as `4096 mb, 4 vcores`.

use std::ops::Range;

use anyhow::{Context, ensure};

use super::{QueueFile, Syntax, range_in};
use crate::queue_path::full_path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    /// Empty for a setting of the whole file.
    queue: String,
    key: String,
    /// The resource type, in a value that has several.
    part: Option<String>,
}

impl QueueFile {
    /// `name` is the path of one of the `queues`, a key, and perhaps a resource type.
    pub fn number(&self, name: &str, queues: &[&str]) -> anyhow::Result<Number> {
        let whole = Number { queue: String::new(), key: name.into(), part: None };
        if !name.starts_with("root.") && self.digits(&whole).is_some() {
            return Ok(whole);
        }
        let name = full_path(name);
        let owners =
            queues.iter().filter_map(|&it| Some((it, name.strip_prefix(it)?.strip_prefix('.')?)));
        let (queue, rest) = owners.max_by_key(|it| it.0.len()).context("there is no such queue")?;
        let is_set = |key: &str| {
            self.values.contains_key(&format!("{queue}.{key}")) || self.blank(key).is_some()
        };
        let rest = match rest {
            "weight"
                if self.value(&format!("{queue}.capacity")).is_some_and(|it| it.contains('w')) =>
            {
                "capacity"
            }
            _ => rest,
        };
        let split = rest
            .match_indices('.')
            .map(|it| (&rest[..it.0], Some(&rest[it.0 + 1..])))
            .find(|it| is_set(it.0));
        let (key, part) = split.filter(|_| !is_set(rest)).unwrap_or((rest, None));
        ensure!(
            is_set(key)
                || self.has_properties()
                || !key.contains('.')
                || (self.syntax == Syntax::Toml
                    && (key.starts_with("min.") || key.starts_with("max."))),
            "{queue} has neither a queue nor a setting {}",
            key.split('.').next().unwrap_or(key)
        );
        let number = Number { queue: queue.into(), key: key.into(), part: part.map(Into::into) };
        let is_in_percent =
            part.is_none() && key == "maxResources" && self.value(&number.name()).is_none();
        ensure!(
            !is_set(key) || is_in_percent || self.digits(&number).is_some(),
            "{queue}.{key} is not one number; add a type that it has, as in {key}.memory-mb"
        );
        Ok(number)
    }

    /// `None` if the file leaves it at its default.
    pub fn get(&self, number: &Number) -> Option<f64> {
        self.value(&number.name())?;
        let (value, digits) = self.digits(number)?;
        value[digits].parse().ok()
    }

    /// Each number keeps the unit that it has, and a new one gets the one given. Capacities in percent must make 100,
    /// so those of the other siblings change in proportion.
    pub fn set(&self, changes: &[(&Number, f64, &str)]) -> anyhow::Result<Self> {
        let mut file = changes
            .iter()
            .try_fold(self.clone(), |file, &(number, to, unit)| file.set_alone(number, to, unit))?;
        for &(number, to, _) in changes {
            let is_varied = |it: &(Number, f64)| changes.iter().any(|change| *change.0 == it.0);
            let fixed: f64 =
                file.percent_siblings(number).into_iter().filter(is_varied).map(|it| it.1).sum();
            let mut free = self.percent_siblings(number);
            free.retain(|it| it.1 > 0.0 && !is_varied(it));
            let (rest, before) = (100.0 - to - fixed, free.iter().map(|it| it.1).sum::<f64>());
            let mut left = rest;
            for (at, (sibling, percent)) in free.iter().enumerate() {
                let share = (if at + 1 == free.len() { left } else { rest * percent / before }
                    * 1e3)
                    .round()
                    / 1e3;
                left -= share;
                file = file.set_alone(sibling, share + 0.0, "")?;
            }
        }
        Ok(file)
    }

    /// What a fair file's amounts are where it leaves them out.
    fn blank(&self, key: &str) -> Option<&'static str> {
        match key {
            _ if self.syntax != Syntax::Allocations => None,
            "minResources" => Some("0 mb, 0 vcores"),
            "maxResources" => Some("2147483647 mb, 2147483647 vcores"),
            _ => None,
        }
    }

    fn set_alone(&self, number: &Number, to: f64, unit: &str) -> anyhow::Result<Self> {
        let value = match self.digits(number) {
            Some((value, digits)) => {
                ensure!(
                    unit.is_empty() || value[digits.end..].trim_start().starts_with(unit),
                    "{} is {value:?}, which is not in {unit}",
                    number.name()
                );
                format!("{}{to}{}", &value[..digits.start], &value[digits.end..])
            }
            None if self.has_properties() && unit == "%" => to.to_string(),
            None => format!("{to}{unit}"),
        };
        self.with(&number.queue, &number.key, &value)
    }

    /// Those with a capacity in percent, if `number` is such a capacity.
    pub fn percent_siblings(&self, number: &Number) -> Vec<(Number, f64)> {
        let percent = |number: &Number| {
            let value = self.value(&number.name())?;
            let digits = if self.syntax == Syntax::Toml {
                value.trim_matches(['"', '\'']).strip_suffix('%')?
            } else {
                value
            };
            digits.parse::<f64>().ok()
        };
        let parent = number
            .queue
            .rsplit_once('.')
            .map(|it| it.0)
            .filter(|_| number.key == "capacity" && percent(number).is_some());
        let queues = self.values.keys().filter_map(|it| it.strip_suffix(".capacity"));
        let siblings = queues.filter(|it| {
            *it != number.queue && parent.is_some() && it.rsplit_once('.').map(|it| it.0) == parent
        });
        let siblings = siblings.map(|queue| Number { queue: queue.into(), ..number.clone() });
        siblings.filter_map(|it| Some((percent(&it)?, it))).map(|it| (it.1, it.0)).collect()
    }

    /// The whole value, and where the number is in it.
    fn digits(&self, number: &Number) -> Option<(&str, Range<usize>)> {
        let value = self.value(&number.name()).or(self.blank(&number.key))?;
        let words: &[&str] = match number.part.as_deref() {
            None => &[""],
            Some("memory-mb" | "memory" | "mb") => &["mb", "memory"],
            Some("vcores" | "cpu") => &["vcores", "cpu"],
            Some("gpus") => &["gpu"],
            Some(other) => &[other],
        };
        let mut parts = value
            .split(',')
            .filter(|part| words.iter().any(|it| part.to_lowercase().contains(&it.to_lowercase())));
        let amount = parts.next().filter(|_| parts.next().is_none())?.rsplit('=').next()?;
        let is_digit = |it: char| it.is_ascii_digit() || it == '.' || it == '-';
        let from = &amount[amount.find(is_digit)?..];
        let digits =
            from.split(|it| !is_digit(it)).next().filter(|it| it.parse::<f64>().is_ok())?;
        Some((value, range_in(value, digits)))
    }
}

impl Number {
    fn name(&self) -> String {
        super::name_of(&self.queue, &self.key)
    }

    /// Whether it has no bound where it is not set.
    pub fn is_limit(&self) -> bool {
        self.key.starts_with("max")
    }
}
