//! The users who have apps, and the last few who had.

use imbl::OrdSet;

use super::{Load, Registry};
use crate::histogram::Timings;
use crate::model::QueueSlot;
use crate::sync::Arc;

/// So many users without apps keep their figures, so that those are seen to return to 0.
const IDLE_USERS_KEPT: usize = 1024;

#[derive(Clone)]
pub(crate) struct User {
    pub(crate) load: Load,
    pub(crate) timings: Arc<Timings>,
    /// The paths of the capacity leaves that they have used.
    pub(crate) leaves: OrdSet<Arc<str>>,
    /// How many of those existed when the rest were last struck off.
    leaves_kept: usize,
    idle_since: Option<u64>,
}

impl Registry {
    /// For a user who is about to have an app.
    pub(super) fn enter_user(&mut self, name: &Arc<str>) -> Arc<Timings> {
        let user = self.users.entry(name.clone()).or_insert_with(|| User {
            load: Load::default(),
            timings: Arc::new(Timings::new(self.config.shards)),
            leaves: OrdSet::new(),
            leaves_kept: 0,
            idle_since: None,
        });
        if let Some(since) = user.idle_since.take() {
            self.idle_users.remove(&since);
        }
        user.timings.clone()
    }

    pub(super) fn note_leaf_of_user(&mut self, name: &Arc<str>, leaf: QueueSlot) {
        let path = self.queue(leaf).path.clone();
        let User { leaves, leaves_kept, .. } = &mut self.users[name];
        if leaves.insert(path).is_none()
            && leaves.len().is_power_of_two()
            && leaves.len() > *leaves_kept + *leaves_kept / 4
        {
            *leaves = leaves.iter().filter(|it| self.paths.contains_key(*it)).cloned().collect();
            *leaves_kept = leaves.len();
        }
    }

    /// For a user one of whose apps has finished.
    pub(super) fn note_if_idle(&mut self, name: &Arc<str>) {
        if self.users[name].load.apps > 0 {
            return;
        }
        let now = self.tick();
        self.users[name].idle_since = Some(now);
        self.idle_users.insert(now, name.clone());
        if self.idle_users.len() > IDLE_USERS_KEPT
            && let Some((since, longest_idle)) = self.idle_users.get_min().cloned()
        {
            self.idle_users.remove(&since);
            self.users.remove(&longest_idle);
        }
    }
}
