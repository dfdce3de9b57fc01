//! The apps, their attempts and their masters.

use std::sync::Arc;

use allotter::{AppId, AskId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Places;
use super::asks::Charge;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    No,
    Yes,
    /// A master started as a new attempt began. No event says which attempt it was for.
    Perhaps,
}

pub(super) struct Master {
    pub(super) charge: Arc<Charge>,
    pub(super) is_wanted: Wanted,
    /// One for each attempt whose master may yet be shown granted.
    pub(super) due: u32,
    /// The steady limits under which it was asked for, unless its app has moved since.
    pub(super) revision: Option<u64>,
}

#[derive(Default)]
pub(super) struct App {
    pub(super) queue: String,
    pub(super) user: String,
    /// By partition, unless no books are kept.
    pub(super) books: Vec<usize>,
    pub(super) open_asks: FxHashSet<AskId>,
    pub(super) master: Option<Master>,
    pub(super) is_finished: bool,
    pub(super) may_expire: bool,
    pub(super) attempt: u32,
    /// The first attempt whose workers it keeps.
    pub(super) kept_since: u32,
    pub(super) blacklist: Places,
    /// Since the last rest, as is `has_new_blacklist`.
    pub(super) has_new_attempt: bool,
    pub(super) has_new_blacklist: bool,
}

/// A finished app stays known until the engine has settled, since calls and grants may race it.
#[derive(Default)]
pub(super) struct Apps {
    pub(super) all: FxHashMap<AppId, App>,
    pub(super) finished: Vec<AppId>,
    /// Those whose expiry was foreseen in a turn that began before their submission.
    pub(super) expiring: FxHashSet<AppId>,
}

impl Apps {
    pub(super) fn running(&self) -> impl Iterator<Item = (AppId, &App)> + Clone {
        self.all.iter().filter(|(_, app)| !app.is_finished).map(|(&id, app)| (id, app))
    }

    pub(super) fn masters(&self, is_wanted: Wanted) -> i64 {
        let masters = self.running().filter_map(|(_, app)| app.master.as_ref());
        masters.filter(|master| master.is_wanted == is_wanted).count() as i64
    }

    pub(super) fn settle(&mut self) {
        self.finished.drain(..).for_each(|app| _ = self.all.remove(&app));
    }
}
