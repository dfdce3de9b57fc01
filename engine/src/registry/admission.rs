//! Running-app limits.
//!
//! An app that is held back is filed under one limit that is full. When a place opens, only the
//! apps under the limits that gained it are looked at.

use super::{Admission, App, Registry};
use crate::model::{AppSlot, QueueSlot};
use crate::sync::Arc;

/// A running-app limit.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blocker {
    User(Arc<str>),
    Queue(QueueSlot),
}

impl Registry {
    /// The running-app limit, if there is one and it is reached.
    pub(crate) fn reached(&self, blocker: &Blocker) -> Option<u32> {
        let (most, running) = match blocker {
            Blocker::User(name) => (self.config.max_running_apps_of(name)?, self.users[name].load),
            Blocker::Queue(slot) => {
                (self.queue(*slot).settings.max_running_apps?, self.load(*slot))
            }
        };
        (running.running >= most.into()).then_some(most)
    }

    fn blockers(&self, app: &App) -> impl Iterator<Item = Blocker> {
        let queues = self.lineage(app.leaf).map(|queue| Blocker::Queue(queue.slot));
        [Blocker::User(app.user.clone())].into_iter().chain(queues)
    }

    /// What an app is once no running-app limit holds it.
    pub(super) fn once_running(&self, app: &App) -> Admission {
        let needs_activation = self.config.is_capacity() && app.master.is_some();
        if needs_activation { Admission::Inactive } else { Admission::Active }
    }

    /// For an app that is not listed.
    pub(super) fn admission_of(&self, app: &App) -> Admission {
        let blocker = self.blockers(app).find(|blocker| self.reached(blocker).is_some());
        blocker.map_or_else(|| self.once_running(app), Admission::HeldBack)
    }

    /// Lists an app as running, or as held back.
    pub(super) fn admit(&mut self, mut app: App) {
        app.admission = self.admission_of(&app);
        self.list(app);
    }

    /// Lets in, oldest first, the apps that have room now that `gone` has left its place.
    pub(super) fn fill_place_of(&mut self, gone: &App) {
        if self.held_back.is_empty() {
            return;
        }
        let eased: Vec<_> = self.blockers(gone).collect();
        loop {
            let with_room = eased.iter().filter(|blocker| self.reached(blocker).is_none());
            let oldest_under = |blocker: &Blocker| {
                let mut filed =
                    self.held_back.range((blocker.clone(), 0)..=(blocker.clone(), u64::MAX));
                filed.next().map(|((_, arrival), &app)| (*arrival, app))
            };
            let Some((_, app)) = with_room.filter_map(oldest_under).min() else { return };
            self.readmit(app);
        }
    }

    /// After the limits have changed.
    pub(super) fn readmit_all(&mut self) {
        let mut apps: Vec<_> =
            self.held_back.iter().map(|((_, arrival), &app)| (*arrival, app)).collect();
        apps.sort_unstable();
        apps.into_iter().for_each(|(_, app)| self.readmit(app));
    }

    fn readmit(&mut self, slot: AppSlot) {
        let app = self.unlist(slot);
        let leaf = app.leaf;
        self.admit(app);
        if self.apps[slot].admission == Admission::Inactive {
            self.activate(leaf);
        }
    }
}
