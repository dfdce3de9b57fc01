//! Finds and changes settings in the text of a queue file, and leaves the rest of it as it is.
//!
//! A setting goes by its queue's path and the file's own key, as in `root.etl.weight`.

mod limits;
mod number;
mod properties;
mod toml_form;
mod xml;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use allotter::files::{self, Loaded};
use anyhow::Context;

pub use number::Number;

const MAX_MEBIBYTES: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Syntax {
    #[default]
    Allocations,
    Configuration,
    /// `key=value`.
    Lines,
    /// A reply of `scheduler-conf`.
    Json,
    Toml,
}

#[derive(Clone, Debug, Default)]
pub struct QueueFile {
    pub path: PathBuf,
    pub text: String,
    syntax: Syntax,
    /// Where each setting's value is written.
    values: BTreeMap<String, Range<usize>>,
    /// By queue, the text that a new setting goes in place of. A list of properties has one, under no name.
    openings: BTreeMap<String, Range<usize>>,
}

impl QueueFile {
    pub fn of(loaded: &Loaded) -> anyhow::Result<Self> {
        let path = loaded.queue_file().context("the configuration has no queue file")?;
        Self::parse(path, files::read_text(path, MAX_MEBIBYTES)?)
    }

    fn parse(path: &Path, text: String) -> anyhow::Result<Self> {
        let mut file = Self { path: path.into(), ..Self::default() };
        match text.trim_start().chars().next() {
            Some('<') => xml::read(&text, &mut file),
            Some('{') => properties::read_json(&text, &mut file),
            _ if properties::read_lines(&text, &mut file) => Ok(()),
            _ => toml_form::read(&text, &mut file),
        }
        .with_context(|| format!("cannot find the settings in {}", path.display()))?;
        Ok(Self { text, ..file })
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|it| &self.text[it.clone()])
    }

    fn line(&self, name: &str) -> Option<u64> {
        self.values.get(name).map(|it| self.text[..it.start].matches('\n').count() as u64 + 1)
    }

    fn has_properties(&self) -> bool {
        matches!(self.syntax, Syntax::Configuration | Syntax::Lines | Syntax::Json)
    }

    /// With `value` for the setting, which is added if the file lacks it.
    fn with(&self, queue: &str, key: &str, value: &str) -> anyhow::Result<Self> {
        let name = name_of(queue, key);
        let (range, text) = match self.values.get(&name) {
            Some(range) => (range, value.into()),
            None => {
                let opening = self.openings.get(if self.has_properties() { "" } else { queue });
                let range = opening
                    .with_context(|| format!("{} does not declare {queue}", self.path.display()))?;
                let text = match self.syntax {
                    Syntax::Allocations => xml::new_element(&self.text, range, key, value),
                    Syntax::Toml => toml_form::new_line(key, value),
                    syntax => properties::new_property(syntax, &name, value),
                };
                (range, text)
            }
        };
        Self::parse(
            &self.path,
            [&self.text[..range.start], &text, &self.text[range.end..]].concat(),
        )
    }
}

/// Where `part`, a slice of `text`, is in it.
fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn name_of(owner: &str, key: &str) -> String {
    if owner.is_empty() { key.into() } else { format!("{owner}.{key}") }
}
