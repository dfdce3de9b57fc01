//! What the readers notice as they go.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::{MAX_QUEUE_DEPTH, MAX_QUEUES, Place, Result, Warning, WarningKind};
use crate::config::ConfigError;

#[derive(Default)]
pub(crate) struct Notes {
    warnings: RefCell<Vec<Warning>>,
    queues: RefCell<HashMap<String, Place>>,
    /// By the name that a `ConfigError` has for it.
    settings: RefCell<HashMap<String, Place>>,
    /// A file, and the text that is read in its place.
    edit: Option<(PathBuf, String)>,
}

impl Notes {
    pub(crate) fn with_edit(file: &Path, text: &str) -> Self {
        Self { edit: Some((file.into(), text.into())), ..Self::default() }
    }

    pub(crate) fn text_in_place_of(&self, path: &Path) -> Option<&str> {
        self.edit.as_ref().filter(|it| it.0 == path).map(|it| it.1.as_str())
    }

    pub(crate) fn warn(&self, place: &Place, kind: WarningKind, message: impl Display) {
        self.warnings.borrow_mut().push(place.warning(kind, message));
    }

    pub(crate) fn warn_of_lifted_restriction(&self, place: &Place, message: impl Display) {
        let mut warning = place.warning(WarningKind::Unsupported, message);
        warning.lifts_restriction = true;
        self.warnings.borrow_mut().push(warning);
    }

    /// Records where a queue is declared, within the limits on queues.
    pub(crate) fn declare_queue(&self, path: &str, place: &Place) -> Result<()> {
        let mut queues = self.queues.borrow_mut();
        queues.entry(path.into()).or_insert_with(|| place.clone());
        if queues.len() > MAX_QUEUES {
            return Err(place.error(format!("there can be at most {MAX_QUEUES} queues")));
        }
        if path.matches('.').count() > MAX_QUEUE_DEPTH {
            return Err(place.error(format!("queues can nest at most {MAX_QUEUE_DEPTH} deep")));
        }
        if path.len() > 4096 {
            return Err(place.error("a queue's path can have at most 4096 bytes"));
        }
        self.declare(ConfigError::in_queue(path, "").place(), place);
        Ok(())
    }

    pub(crate) fn declare(&self, setting: &str, place: &Place) {
        self.settings.borrow_mut().insert(setting.into(), place.clone());
    }

    pub(crate) fn place_of(&self, setting: &str) -> Option<Place> {
        self.settings.borrow().get(setting).cloned()
    }

    pub(crate) fn take(&self) -> (Vec<Warning>, HashMap<String, Place>) {
        let mut warnings = self.warnings.take();
        warnings.sort();
        warnings.dedup();
        (warnings, self.queues.take())
    }
}
