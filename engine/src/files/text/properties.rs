//! Hadoop's general format: `<property>` elements, of one file or of several.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Element, Source, Value, find_in, references};
use crate::files::WarningKind::{Ignored, Suspicious, Unsupported, YarnRefuses};
use crate::files::messages::quoted;
use crate::files::{Notes, Place, Result};

const MAX_INCLUDES: usize = 32;
const PARTS: [&str; 6] = ["name", "value", "final", "description", "source", "tag"];

struct Property {
    value: String,
    place: Place,
    is_final: bool,
    is_read: Cell<bool>,
}

pub(crate) struct Properties<'a> {
    pub(crate) notes: &'a Notes,
    all: BTreeMap<String, Property>,
    /// The keys that were looked up, but for those of single queues.
    asked: RefCell<BTreeSet<String>>,
    folders: BTreeMap<Arc<Path>, PathBuf>,
    includes: usize,
}

impl<'a> Properties<'a> {
    pub(crate) fn new(notes: &'a Notes) -> Self {
        let (all, asked, folders) = Default::default();
        Self { notes, all, asked, folders, includes: 0 }
    }

    pub(crate) fn add(&mut self, parent: &Element, folder: Option<&Path>) -> Result<()> {
        self.folders.extend(folder.map(|folder| (parent.place.file.clone(), folder.into())));
        if parent.name == "property" {
            self.add_property(parent);
            return Ok(());
        }
        for child in &parent.children {
            match child.name.as_str() {
                "include" => self.include(child, folder)?,
                "property" | "configuration" => self.add(child, folder)?,
                // Hadoop takes a property from any depth.
                _ => {
                    child.warn_unknown(&parent.name, &["property"], self.notes);
                    if !child.children.iter().all(|it| PARTS.contains(&&*it.name)) {
                        self.add(child, folder)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// For a property that is in no file.
    pub(crate) fn set(&mut self, key: String, value: String, place: &Place) {
        let place = place.clone();
        self.all.insert(key, Property { value, place, is_final: false, is_read: false.into() });
    }

    fn include(&mut self, include: &Element, folder: Option<&Path>) -> Result<()> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            let cause = format!("there can be at most {MAX_INCLUDES} includes, and no circle");
            return Err(include.place.error(cause));
        }
        let href = include.attribute("href").unwrap_or_default();
        if let Some(file) = folder.and_then(|folder| find_in(folder, href)) {
            let source = Source::read(&file, self.notes)?;
            return self.add(&Element::parse(&source, self.notes)?, source.folder.as_deref());
        }
        let cause = format!("the included {} is not in this file's folder", quoted(href));
        let fallback = include.children.iter().find(|it| it.name == "fallback");
        let fallback = fallback.ok_or_else(|| include.place.error(&cause))?;
        self.notes.warn(&include.place, Unsupported, cause + ", so its fallback is read");
        self.add(fallback, folder)
    }

    fn add_property(&mut self, property: &Element) {
        for child in &property.children {
            if child.name == "property" {
                self.notes.warn(&child.place, Suspicious, "a <property> is inside another");
                self.add_property(child);
            } else if !PARTS.contains(&&*child.name) {
                child.warn_unknown("property", &PARTS, self.notes);
            }
        }
        let part = |name: &str| {
            let mut all =
                property.children.iter().filter(|it| it.name == name && !it.text.is_empty());
            let last = all.next_back();
            all.for_each(|it| {
                self.notes.warn(&it.place, Ignored, format!("a later <{name}> replaces this one"))
            });
            let own = last.map(|it| (it.text.as_str(), &it.place));
            own.or(property.attribute(name).map(|text| (text, &property.place)))
        };
        let Some((name, place)) = part("name") else {
            return self.notes.warn(&property.place, Ignored, "the property has no name");
        };
        let is_final = part("final").is_some_and(|(text, _)| text == "true");
        self.insert(
            name.trim_matches(|c| c <= ' '),
            part("value").map_or("", |it| it.0),
            is_final,
            place,
        );
    }

    pub(super) fn insert(&mut self, name: &str, value: &str, is_final: bool, place: &Place) {
        if value.is_empty() {
            if self.all.contains_key(name) || name.contains(".acl_") || name.ends_with("-labels") {
                let message = format!("{name}: an empty value counts as not set; a space is none");
                self.notes.warn(place, Ignored, message);
            }
            return;
        }
        if let Some(earlier) = self.all.get(name).filter(|it| it.is_final || it.value != value) {
            let (loser, winner, how) = match earlier.is_final {
                true => (place, &earlier.place, "is final"),
                false => (&earlier.place, place, "is set again"),
            };
            let message = format!("{name} {how} at {}", winner.seen_from(loser));
            self.notes.warn(loser, Ignored, message);
            if earlier.is_final {
                return;
            }
        }
        let (value, place) = (value.into(), place.clone());
        self.all.insert(name.into(), Property { value, place, is_final, is_read: false.into() });
    }

    pub(crate) fn has_capacity_queues(&self) -> bool {
        self.keys_under("yarn.scheduler.capacity.root.").next().is_some()
    }

    /// What follows `prefix` in each key that has it.
    pub(crate) fn keys_under<'b>(&'b self, prefix: &'b str) -> impl Iterator<Item = &'b str> {
        let from = self.all.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map_while(move |(key, _)| key.strip_prefix(prefix))
    }

    /// The value, with its references replaced. The property then counts as read.
    pub(crate) fn get(&self, key: &str) -> Option<Value<'a>> {
        if !key.starts_with("yarn.scheduler.capacity.root.") {
            self.asked.borrow_mut().insert(key.into());
        }
        let mut value = self.raw(key).map(|_| self.peek(key))?;
        value.text = references::replace(&value, |name| self.raw(name));
        Some(value)
    }

    /// A property that exists, which does not count as read for this.
    pub(crate) fn peek(&self, key: &str) -> Value<'a> {
        Value::new(key, &self.all[key].value, &self.all[key].place, self.notes)
    }

    fn raw(&self, key: &str) -> Option<&str> {
        self.all.get(key).inspect(|it| it.is_read.set(true)).map(|it| it.value.as_str())
    }

    /// For numbers, which may not be blank.
    pub(crate) fn read<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&Value<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        match self.get(key) {
            Some(value) if value.text.trim().is_empty() => {
                value.warn(YarnRefuses, "the value is blank; it is read as not set");
                Ok(None)
            }
            value => value.as_ref().map(parse).transpose(),
        }
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.flag("the default applies")
    }

    /// The file that a value names, in the folder of the file that holds the value.
    pub(crate) fn file_named_by(&self, value: &Value) -> Option<PathBuf> {
        find_in(self.folders.get(&value.place.file)?, value.trimmed())
    }

    pub(crate) fn unread(&self) -> impl Iterator<Item = Value<'a>> {
        let unread = self.all.iter().filter(|(_, it)| !it.is_read.get());
        unread.map(|(key, _)| self.peek(key))
    }

    pub(crate) fn asked(&self) -> BTreeSet<String> {
        self.asked.borrow().clone()
    }
}
