//! The tree of `<queue>` elements.

use std::collections::{BTreeMap, HashMap};

use super::{TOP_LEVEL, settings, warn_of_repeats};
use crate::config::{Config, Policy, QueueConfig, ROOT, ancestors, is_well_formed, parent_path};
use crate::files::WarningKind::{Ignored, Misplaced, Suspicious, Unsupported, YarnRefuses};
use crate::files::messages::quoted;
use crate::files::text::{Element, Value};
use crate::files::{Notes, Place, Result};

pub(super) struct Tree<'a> {
    notes: &'a Notes,
    /// By path, so a parent comes before its children.
    queues: BTreeMap<String, (QueueConfig, Place)>,
    pub(super) first_timeout: Option<Value<'a>>,
}

fn is_queue(element: &&Element) -> bool {
    element.name == "queue" || element.name == "pool"
}

/// Within a queue, YARN takes any ending of the word for the whole, such as `<ueue>`.
fn is_child(element: &Element) -> bool {
    is_queue(&element) || "queue".ends_with(&element.name)
}

impl<'a> Tree<'a> {
    pub(super) fn new(place: &Place, notes: &'a Notes) -> Result<Self> {
        let mut tree = Self { notes, queues: BTreeMap::new(), first_timeout: None };
        tree.declare(ROOT, place)?.is_parent = true;
        Ok(tree)
    }

    fn declare(&mut self, path: &str, place: &Place) -> Result<&mut QueueConfig> {
        self.notes.declare_queue(path, place)?;
        let new = || (QueueConfig::new(path), place.clone());
        Ok(&mut self.queues.entry(path.into()).or_insert_with(new).0)
    }

    pub(super) fn set(
        &mut self,
        path: &str,
        name: &str,
        value: &Value<'a>,
        config: &mut Config,
    ) -> Result<()> {
        if name.ends_with("PreemptionTimeout") {
            self.first_timeout.get_or_insert_with(|| value.clone());
        }
        let queue = self.declare(path, &value.place)?;
        *queue = settings::apply(queue.clone(), name, value, config)?;
        Ok(())
    }

    pub(super) fn read_top_level(
        &mut self,
        elements: &[Element],
        config: &mut Config,
    ) -> Result<()> {
        let count = elements.iter().filter(is_queue).count();
        for element in elements.iter().filter(is_queue) {
            let name = element.attribute("name").unwrap_or_default();
            if !name.eq_ignore_ascii_case(ROOT) {
                self.read_child(ROOT, element, config)?;
                continue;
            }
            if count > 1 {
                let message = "no queue may stand beside root; the others are read as its children";
                self.notes.warn(&element.place, YarnRefuses, message);
            }
            if name != ROOT {
                let message = format!("{name} is read as root; YARN would lose its settings");
                self.notes.warn(&element.place, Suspicious, message);
            }
            self.read_queue(ROOT, element, config)?;
        }
        Ok(())
    }

    fn read_child(&mut self, parent: &str, element: &Element, config: &mut Config) -> Result<()> {
        let (name, place) = (element.attribute("name").unwrap_or_default().trim(), &element.place);
        if !is_well_formed(name) {
            let name = quoted(name);
            return Err(place.error(format!("the <{}> needs a name, and has {name}", element.name)));
        }
        let own = name.strip_prefix(parent).and_then(|it| it.strip_prefix('.')).unwrap_or(name);
        let path = format!("{parent}.{own}");
        if name.contains('.') {
            let message = format!("a queue's name may have no dot; {name} is read as {path}");
            self.notes.warn(place, YarnRefuses, message);
        }
        if let Some((_, earlier)) = self.queues.get(&path) {
            let message = format!("{path} is declared at {} too", earlier.seen_from(place));
            self.notes.warn(place, Suspicious, message + "; the two are merged");
        }
        self.declare(&path, place)?;
        for above in ancestors(&path).take_while(|it| it.len() >= parent.len()) {
            self.declare(above, place)?.is_parent = true;
        }
        self.read_queue(&path, element, config)
    }

    fn read_queue(&mut self, path: &str, element: &Element, config: &mut Config) -> Result<()> {
        let notes = self.notes;
        element.expect_only(&["name", "type"], notes);
        warn_of_repeats(&element.children, notes);
        let kind = element.attribute("type");
        if let Some(kind) = kind.filter(|it| !["parent", "leaf"].contains(it)) {
            notes.warn(&element.place, Ignored, format!("the type {} is not parent", quoted(kind)));
        }
        let is_parent = kind == Some("parent") || element.children.iter().any(is_child);
        self.declare(path, &element.place)?.is_parent |= is_parent;
        for child in &element.children {
            let (name, place) = (child.name.as_str(), &child.place);
            match name {
                _ if is_child(child) => self.read_child(path, child, config)?,
                "maxAMShare" | "reservation" if is_parent => {
                    let message = format!("{name} is for leaves, and {path} is a parent");
                    notes.warn(place, YarnRefuses, message + "; it is left out");
                }
                "reservation" => {
                    self.declare(path, place)?.is_parent = true;
                    let message = "reservation: Allotter takes no advance bookings";
                    notes.warn(place, Unsupported, format!("{message}; {path} is an empty parent"));
                }
                _ if settings::NAMES.contains(&name) => {
                    if let Some(value) = settings::value_of(child, notes) {
                        self.set(path, name, &value, config)?;
                    }
                }
                _ if TOP_LEVEL.contains(&name) => {
                    notes.warn(
                        place,
                        Misplaced,
                        format!("<{name}> belongs directly in <allocations>"),
                    );
                }
                _ => child.warn_unknown(&element.name, &settings::NAMES, notes),
            }
        }
        Ok(())
    }

    /// The queues that YARN creates: it leaves out those whose policies it cannot nest.
    pub(super) fn finish(self, default: Policy) -> Vec<QueueConfig> {
        let (mut policies, mut kept) = (HashMap::new(), Vec::new());
        for (path, (mut queue, place)) in self.queues {
            if queue.is_parent {
                queue.max_am_share = None;
                if default == Policy::Fifo {
                    queue.fair.policy.get_or_insert(Policy::Fair);
                }
            } else if queue.fair.max_child.take().is_some() {
                let message = format!("maxChildResources: {path} is a leaf; add type=\"parent\"");
                self.notes.warn(&place, Ignored, message);
            }
            let own = queue.fair.policy.unwrap_or(default);
            let fault = match (parent_path(&path).map(|it| policies.get(it)), own) {
                (None, _) => None,
                (Some(None), _) => Some("its parent is not created"),
                (Some(Some(Policy::Fifo)), _) => Some("its parent's policy is fifo"),
                (Some(Some(Policy::Fair)), Policy::Drf) => Some("drf may not be under fair"),
                (_, Policy::Fifo) if queue.is_parent => Some("only a leaf may be fifo"),
                _ => None,
            };
            if let Some(fault) = fault {
                let message = format!("{path} is not created, here or in YARN: {fault}");
                self.notes.warn(&place, Ignored, message);
                continue;
            }
            policies.insert(path, own);
            kept.push(queue);
        }
        kept
    }
}
