//! JSON objects that know their line. A value is parsed only when it is asked for, so no tree of
//! the whole file is built, and nesting of any depth is skipped without recursion.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::problem::quoted;
use super::rows::MAX_TITLE_ROWS;
use super::text::Source;
use super::{Problem, number};

/// Above this a float may have lost digits.
const MAX_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// Also if a comment or a code fence comes first, so that the error is about that.
pub(super) fn is_json(source: &Source<'_>) -> bool {
    let text = source.text.trim();
    // A table's title may start with a bracket too.
    let opens = |text: &str| {
        let inside = text.trim_start().strip_prefix(['{', '[']).map(str::trim_start);
        inside.is_some_and(|it| it.is_empty() || it.starts_with(['"', '\'', '{', '}', '[', ']']))
    };
    opens(text) || (text.ends_with(['}', ']', '`']) && text.lines().take(MAX_TITLE_ROWS).any(opens))
}

/// The objects of a file that has them one after another, or in an array.
pub(super) fn objects<'a>(
    source: &'a Source<'a>,
) -> impl Iterator<Item = Result<Object<'a>, Problem>> {
    let values = serde_json::Deserializer::from_str(&source.text).into_iter::<&RawValue>();
    values.flat_map(move |value| {
        let items = value.and_then(|value| match value.get().starts_with('[') {
            true => serde_json::from_str(value.get()),
            false => Ok(vec![value]),
        });
        let (items, error) = items.map_or_else(|it| (Vec::new(), Some(it)), |it| (it, None));
        let error = error.map(|error| Err(not_json(source, &error)));
        items.into_iter().map(move |item| Object::new(source, item)).chain(error)
    })
}

fn not_json(source: &Source<'_>, error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        _ if error.is_eof() => "it ends in the middle of a value, as if it were cut short",
        Some((cause, _)) => cause,
        None => &message,
    };
    let cause = format!("is not valid JSON at column {}: {cause}", error.column());
    source.on_line(error.line() as u64, cause)
}

/// Keeps repeated keys, which is how the ResourceManager writes a map's entries.
struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Keys match whatever their letter case and the spaces around them. A null is as if absent.
pub(super) struct Object<'a> {
    source: &'a Source<'a>,
    raw: &'a RawValue,
    fields: Vec<(String, &'a RawValue)>,
}

impl<'a> Object<'a> {
    fn new(source: &'a Source<'a>, raw: &'a RawValue) -> Result<Self, Problem> {
        let fields = raw.deserialize_map(Fields).map_err(|_| {
            let cause = format!("expected an object and found {}", quoted(raw.get()));
            source.on_line(source.line_of(raw.get()), cause)
        })?;
        Ok(Self { source, raw, fields })
    }

    pub(super) fn problem(&self, cause: impl ToString) -> Problem {
        self.source.on_line(self.source.line_of(self.raw.get()), cause)
    }

    pub(super) fn problem_with(&self, key: &str, cause: impl fmt::Display) -> Problem {
        let value = self.get(key).unwrap_or(self.raw).get();
        let cause = format!("{key} {} {cause}", quoted(value.trim_matches('"')));
        self.source.on_line(self.source.line_of(value), cause)
    }

    pub(super) fn warn(&self, cause: &str) {
        self.source.warn(cause, || Some(self.source.line_of(self.raw.get())));
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(key, _)| key.trim())
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.keys().any(|name| name.eq_ignore_ascii_case(key))
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &'a RawValue> {
        let found = self.fields.iter().filter(move |it| it.0.trim().eq_ignore_ascii_case(key));
        found.map(|&(_, value)| value).filter(|value| value.get() != "null")
    }

    /// Of a repeated key the last counts, as it does for Hadoop.
    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.values(key).last()
    }

    /// A string, trimmed, or a number as it is written. An empty one is as if absent.
    pub(super) fn text(&self, key: &str) -> Result<Option<String>, Problem> {
        let Some(value) = self.get(key).map(RawValue::get) else { return Ok(None) };
        let text = match value.starts_with(['"', '{', '[']) {
            true => serde_json::from_str::<String>(value).map(|text| text.trim().to_owned()),
            false => Ok(value.to_owned()),
        };
        let text = text.map_err(|_| self.problem_with(key, "is not a string or a number"))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// The strings of an array, or the one string that stands for an array of one.
    pub(super) fn texts(&self, key: &str) -> Result<Vec<String>, Problem> {
        match self.get(key).and_then(|it| serde_json::from_str(it.get()).ok()) {
            Some(texts) => Ok(texts),
            None => Ok(self.text(key)?.into_iter().collect()),
        }
    }

    /// As it is written.
    pub(super) fn raw(&self) -> &'a str {
        self.raw.get()
    }

    /// A whole number, in quotes or not.
    pub(super) fn whole(&self, key: &str, most: u64) -> Result<Option<u64>, Problem> {
        let is_exact = |it: &f64| it.fract() == 0.0 && (0.0..MAX_EXACT_FLOAT).contains(it);
        let text = match self.get(key).and_then(|it| it.get().parse().ok()).filter(is_exact) {
            Some(bare) => Some(format!("{bare:.0}")),
            None => self.text(key)?,
        };
        let number = text.map(|text| number::whole(&text, most)).transpose();
        number.map_err(|cause| self.problem_with(key, cause))
    }

    pub(super) fn integer(&self, key: &str) -> Result<Option<i32>, Problem> {
        let number = self.text(key)?.map(|text| number::integer(&text)).transpose();
        number.map_err(|cause| self.problem_with(key, cause))
    }

    /// Which of `choices` the value is.
    pub(super) fn choice(
        &self,
        key: &str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>, Problem> {
        let Some(text) = self.text(key)? else { return Ok(None) };
        let found = choices.iter().copied().find(|it| it.eq_ignore_ascii_case(&text));
        let unknown = || self.problem_with(key, format!("is not {}", choices.join(" or ")));
        found.map(Some).ok_or_else(unknown)
    }

    /// Visits the objects inside each of the `wrappers` that is there.
    pub(super) fn for_each_in(
        &self,
        wrappers: &[&str],
        take: &mut impl FnMut(&Object<'_>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        match wrappers.split_first() {
            _ if self.keys().next().is_none() => Ok(()),
            None => take(self),
            Some((key, inner)) if self.has(key) => {
                self.objects(key).try_for_each(|it| it?.for_each_in(inner, take))
            }
            Some((_, inner)) => self.for_each_in(inner, take),
        }
    }

    /// The objects of an array, or the one object that stands for an array of one. An empty
    /// string, which is how XML turned into JSON may spell an empty element, holds none.
    pub(super) fn objects(&self, key: &str) -> impl Iterator<Item = Result<Object<'a>, Problem>> {
        let items = |value: &'a RawValue| serde_json::from_str(value.get()).unwrap_or(vec![value]);
        let values = self.values(key).filter(|value| value.get() != r#""""#);
        values.flat_map(items).map(|item| Object::new(self.source, item))
    }
}
