//! Finds the files of a configuration, tells what each is, and chooses the scheduler.

use std::path::{Path, PathBuf};

use super::WarningKind::{Ignored, Suspicious, Unsupported};
use super::messages::quoted;
use super::text::{Element, Properties, Source, find_in, read_export};
use super::{Notes, Place, Result};

const CLASS: &str = "yarn.resourcemanager.scheduler.class";
const ALLOCATION_FILE: &str = "yarn.scheduler.fair.allocation.file";
const FAIR_FILE: &str = "fair-scheduler.xml";
const CAPACITY_FILE: &str = "capacity-scheduler.xml";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scheduler {
    Fair,
    Capacity,
}

pub(super) struct Gathered<'a> {
    notes: &'a Notes,
    given: Vec<PathBuf>,
    /// Its queue file is read once the scheduler is known: the other may be a broken leftover.
    folder: Option<PathBuf>,
    /// The scheduler to have, whichever class is named.
    kept: Option<Scheduler>,
    pub(super) properties: Properties<'a>,
    pub(super) allocations: Option<Element>,
    pub(super) toml: Option<Source>,
}

impl<'a> Gathered<'a> {
    pub(super) fn new(notes: &'a Notes) -> Self {
        let properties = Properties::new(notes);
        Self {
            notes,
            given: Vec::new(),
            folder: None,
            kept: None,
            properties,
            allocations: None,
            toml: None,
        }
    }

    pub(super) fn add_path(&mut self, path: &Path) -> Result<()> {
        if !path.is_dir() {
            return self.add(Source::read(path, self.notes)?);
        }
        let names = ["yarn-site.xml", "resource-types.xml", FAIR_FILE, CAPACITY_FILE];
        if names.iter().all(|name| find_in(path, name).is_none()) {
            let cause = format!("the folder holds none of {}", names.join(", "));
            return Err(Place::in_file(path).error(cause));
        }
        self.given.push(path.into());
        self.folder = Some(path.into());
        let files = ["core-site.xml", names[0], names[1]].map(|name| find_in(path, name));
        files.iter().flatten().try_for_each(|file| self.add(Source::read(file, self.notes)?))
    }

    pub(super) fn add_properties(
        &mut self,
        origin: &Path,
        all: impl Iterator<Item = (String, String)>,
    ) {
        self.given.push(origin.into());
        let place = Place::in_file(origin);
        all.for_each(|(key, value)| self.properties.set(key, value, &place));
    }

    pub(super) fn add(&mut self, source: Source) -> Result<()> {
        self.given.push(source.place.file.to_path_buf());
        if !source.text.trim_start().starts_with('<') {
            if !read_export(&source, &mut self.properties)? {
                self.toml = Some(source);
            }
            return Ok(());
        }
        let root = Element::parse(&source, self.notes)?;
        match root.name.as_str() {
            "configuration" => self.properties.add(&root, source.folder.as_deref()),
            "allocations" => {
                let place = root.place.clone();
                if let Some(earlier) = self.allocations.replace(root) {
                    let message = format!("{} replaces this file", place.file.display());
                    self.notes.warn(&earlier.place, Ignored, message);
                }
                Ok(())
            }
            name => Err(root.place.error(format!(
                "the top element is <{name}>, and neither <allocations> nor <configuration>"
            ))),
        }
    }

    /// If a queue file has been given, and no folder, its scheduler is the one.
    pub(super) fn keep_scheduler(&mut self) {
        self.kept = match (&self.folder, &self.allocations) {
            (Some(_), _) => None,
            (None, Some(_)) => Some(Scheduler::Fair),
            (None, None) => self.properties.has_capacity_queues().then_some(Scheduler::Capacity),
        };
    }

    /// Whether any property is neither of `core-site.xml` nor of `resource-types.xml`.
    pub(super) fn has_site(&self) -> bool {
        self.properties.keys_under("yarn.").any(|key| !key.starts_with("resource-types"))
    }

    /// The place of a message about the configuration as a whole.
    pub(super) fn whole(&self) -> Result<Place> {
        match (&self.toml, &self.given[..]) {
            (_, []) => Err(Place::in_file(Path::new("configuration")).error("no file was given")),
            (Some(toml), [_, _, ..]) => Err(toml.place.error(
                "is not XML, and a file in the TOML form cannot be read together with others",
            )),
            (_, [first, ..]) => Ok(Place::in_file(first)),
        }
    }

    /// The one that `yarn-site.xml` names or, if it names none, the one that has a queue file.
    pub(super) fn choose_scheduler(&mut self) -> Result<Scheduler> {
        let in_folder = |name: &str| find_in(self.folder.as_deref()?, name);
        let named_file = self.properties.get(ALLOCATION_FILE);
        let fair_file = named_file.as_ref().and_then(|it| in_folder(it.trimmed()));
        let is_named_file_missing = fair_file.is_none() && self.allocations.is_none();
        let (fair_file, capacity_file) =
            (fair_file.or_else(|| in_folder(FAIR_FILE)), in_folder(CAPACITY_FILE));
        let fair_place = (self.allocations.as_ref().map(|it| it.place.clone()))
            .or(fair_file.as_deref().map(Place::in_file));
        let has_capacity_queues = capacity_file.is_some() || self.properties.has_capacity_queues();

        let scheduler = match (self.named_scheduler()?, &fair_place) {
            (Some(scheduler), _) => scheduler,
            (None, Some(place)) if !has_capacity_queues => {
                if self.has_site() {
                    let message = format!("YARN reads this file only if {CLASS} is FairScheduler");
                    self.notes.warn(place, Suspicious, message);
                }
                Scheduler::Fair
            }
            (None, _) => Scheduler::Capacity,
        };
        let (file, unused, other) = match scheduler {
            Scheduler::Fair => {
                if let Some(named) = named_file.filter(|_| is_named_file_missing) {
                    named.warn(
                        Unsupported,
                        format!("{} is not among the files", quoted(&named.text)),
                    );
                }
                let file = fair_file.filter(|_| self.allocations.is_none());
                (file, capacity_file.as_deref().map(Place::in_file), "CapacityScheduler")
            }
            Scheduler::Capacity => {
                let file = capacity_file.filter(|_| !self.properties.has_capacity_queues());
                (file, fair_place, "FairScheduler")
            }
        };
        if let Some(place) = unused {
            self.notes.warn(
                &place,
                Ignored,
                format!("the file is read only if {CLASS} is {other}"),
            );
        }
        if let Some(file) = file {
            self.add(Source::read(&file, self.notes)?)?;
            if self.toml.is_some() {
                return Err(Place::in_file(&file).error("is not XML"));
            }
        }
        Ok(scheduler)
    }

    fn named_scheduler(&self) -> Result<Option<Scheduler>> {
        let Some(class) = self.properties.get(CLASS) else { return Ok(None) };
        let named = match class.trimmed() {
            name if name.ends_with("FairScheduler") => Scheduler::Fair,
            name if name.ends_with("CapacityScheduler") => Scheduler::Capacity,
            _ => return Err(class.is_not("the FairScheduler or the CapacityScheduler")),
        };
        if self.kept.is_some_and(|kept| kept != named) {
            class.warn(Unsupported, "the queue file is the other scheduler's, so that one is used");
        }
        Ok(self.kept.or(Some(named)))
    }
}
