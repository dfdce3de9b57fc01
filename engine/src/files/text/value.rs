//! One setting's text, read as Java reads it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::config::{Acl, Config, Limit};
use crate::files::WarningKind::{Suspicious, YarnRefuses};
use crate::files::messages::quoted;
use crate::files::{FileError, Notes, Place, Result, WarningKind};
use crate::model::ResourceType;

#[derive(Clone)]
pub(crate) struct Value<'a> {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) place: Place,
    notes: &'a Notes,
}

impl<'a> Value<'a> {
    pub(crate) fn new(name: &str, text: &str, place: &Place, notes: &'a Notes) -> Self {
        Self { name: name.into(), text: text.into(), place: place.clone(), notes }
    }

    pub(crate) fn with_text(&self, text: &str) -> Self {
        Self::new(&self.name, text, &self.place, self.notes)
    }

    pub(crate) fn warn(&self, kind: WarningKind, message: impl Display) {
        self.notes.warn(&self.place, kind, format_args!("{}: {message}", self.name));
    }

    /// For a setting that is unsupported, and under YARN would limit who runs what.
    pub(crate) fn warn_of_lifted_restriction(&self, message: impl Display) {
        let message = format_args!("{}: {message}", self.name);
        self.notes.warn_of_lifted_restriction(&self.place, message);
    }

    pub(crate) fn error(&self, cause: impl Display) -> FileError {
        self.place.error(format_args!("{}: {cause}", self.name))
    }

    pub(crate) fn is_not(&self, what: &str) -> FileError {
        let hint = if self.text.contains("${") { "; a reference in it has no value" } else { "" };
        self.error(format!("{} is not {what}{hint}", quoted(self.text.trim())))
    }

    pub(crate) fn trimmed(&self) -> &str {
        self.text.trim()
    }

    /// The parts between commas that are not blank.
    pub(crate) fn list(&self) -> impl Iterator<Item = &str> {
        self.text.split([',', '\n']).map(str::trim).filter(|it| !it.is_empty())
    }

    fn digits(&self) -> &str {
        if self.trimmed() != self.text.trim_matches(|c| c <= ' ') {
            self.warn(YarnRefuses, "a no-break space, or the like, is beside the number");
        }
        self.trimmed()
    }

    pub(crate) fn float(&self) -> Result<f64> {
        let digits = self.digits();
        let number = digits.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(digits).parse();
        number.ok().filter(|it: &f64| it.is_finite()).ok_or_else(|| self.is_not("a number"))
    }

    pub(crate) fn long(&self) -> Result<i64> {
        let digits = self.digits();
        let is_property = self.name.starts_with("yarn.");
        let hexadecimal =
            digits.strip_prefix("0x").filter(|_| is_property).map(|it| i64::from_str_radix(it, 16));
        hexadecimal.unwrap_or_else(|| digits.parse()).or_else(|_| {
            // `10.000` may be ten or ten thousand.
            let is_grouped = digits.rsplit_once('.').is_some_and(|(_, end)| end.len() == 3);
            let whole = self.float().ok().filter(|it| it.fract() == 0.0 && !is_grouped);
            let whole = whole.ok_or_else(|| self.is_not("a whole number"))? as i64;
            self.warn(YarnRefuses, format!("{} must be written {whole}", quoted(digits)));
            Ok(whole)
        })
    }

    pub(crate) fn int(&self) -> Result<i32> {
        let number = self.long()?;
        let nearest = number.clamp(i32::MIN.into(), i32::MAX.into());
        if nearest != number {
            self.warn(YarnRefuses, format!("{number} does not fit in 32 bits"));
        }
        Ok(nearest as i32)
    }

    /// None if it is negative, which in many settings means that it is not set.
    pub(crate) fn count_if_set(&self) -> Result<Option<u32>> {
        Ok(self.int()?.try_into().ok())
    }

    /// A limit on running apps.
    pub(crate) fn apps(&self) -> Result<u32> {
        let apps = self.int()?;
        if apps <= 0 {
            self.warn(Suspicious, format!("{apps} lets no app run"));
        }
        Ok(apps.max(0) as u32)
    }

    pub(crate) fn clamp(&self, number: f64, range: RangeInclusive<f64>) -> f64 {
        let nearest = number.clamp(*range.start(), *range.end());
        if nearest != number {
            self.warn(Suspicious, format!("{number} is read as {nearest}"));
        }
        nearest
    }

    pub(crate) fn fraction(&self) -> Result<f64> {
        Ok(self.clamp(self.float()?, 0.0..=1.0))
    }

    pub(crate) fn weight(&self) -> Result<f64> {
        let weight = self.float()?;
        Ok(self.clamp(weight, if weight > 0.0 { 1e-12..=1e12 } else { 0.0..=0.0 }))
    }

    pub(crate) fn millis(&self) -> Result<Duration> {
        self.span(1e3)
    }

    pub(crate) fn seconds(&self) -> Result<Duration> {
        self.span(1.0)
    }

    fn span(&self, per_second: f64) -> Result<Duration> {
        // A century is as good as never, and can still be added to a time.
        let units = self.clamp(self.long()? as f64, 0.0..=f64::MAX).min(3.2e9 * per_second);
        Ok(Duration::from_millis((units * (1e3 / per_second)) as u64))
    }

    pub(crate) fn flag(&self, otherwise: &str) -> Option<bool> {
        let flag = self.trimmed().to_lowercase().parse().ok();
        if flag.is_none() && !self.trimmed().is_empty() {
            let text = quoted(self.trimmed());
            self.warn(Suspicious, format!("{text} is neither true nor false, so {otherwise}"));
        }
        flag
    }

    /// For a maximum that was read from this value.
    pub(crate) fn warn_of_zeros(&self, limit: &Limit, config: &Config) {
        let forbidden =
            ResourceType::first(config.enforced_types()).filter(|&it| limit.forbids(it));
        let names: Vec<_> = forbidden.map(|kind| config.types.name(kind)).collect();
        if !names.is_empty() {
            self.warn(Suspicious, format!("it allows no {}", names.join(" and no ")));
        }
    }

    /// Users, a space, and groups. It is not trimmed, so a leading space means groups alone.
    pub(crate) fn acl(&self) -> Acl {
        let (users, groups) = self.text.split_once(' ').unwrap_or((&self.text, ""));
        if users.trim() == "*" || groups.trim() == "*" {
            return Acl::everyone();
        }
        let (users, groups) = (self.with_text(users), self.with_text(groups));
        if users.text.ends_with(',') && groups.list().next().is_some() {
            let rest = quoted(groups.trimmed());
            self.warn(Suspicious, format!("the first space ends the users, so {rest} are groups"));
        }
        groups.list().fold(users.list().fold(Acl::nobody(), Acl::user), Acl::group)
    }
}
