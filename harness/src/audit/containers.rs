//! The containers that run, and which of them have been told to end.

use std::sync::Arc;

use allotter::{AppId, AskId, ContainerId, GpuSet, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Violation;
use super::asks::Charge;
use super::books::{Books, Standing};
use crate::audit::amounts::Amounts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Guaranteed,
    /// Opportunistic, and not started.
    Queued,
    Opportunistic,
}

pub(super) struct Running {
    pub(super) kind: Kind,
    pub(super) node: NodeId,
    pub(super) charge: Arc<Charge>,
    pub(super) gpus: GpuSet,
    pub(super) book: Option<usize>,
    pub(super) standing: Standing,
    pub(super) is_master: bool,
    pub(super) ask: Option<AskId>,
    pub(super) is_essential: bool,
    pub(super) has_failed: bool,
    pub(super) is_warned: bool,
    /// It raced a new attempt, which may or may not end it.
    pub(super) may_end: bool,
    pub(super) may_be_promoted: bool,
    /// Since the last rest.
    pub(super) may_be_demoted: bool,
    /// The sizes that it has been told to take, oldest first.
    pub(super) may_become: Vec<Amounts>,
}

impl Running {
    #[inline]
    pub(super) fn post(&self, books: &mut Books, sign: i8) {
        books.post(self.book, (self.node.shard(), self.standing), &self.charge.size, sign);
    }

    /// From here on another shard may use its room under a limit.
    #[inline]
    pub(super) fn doubt(&mut self, books: &mut Books) {
        if self.standing.is_certain {
            self.post(books, -1);
            self.standing = Standing { is_certain: false, is_published: false };
            self.post(books, 1);
        }
    }
}

#[derive(Default)]
pub(super) struct Containers {
    pub(super) all: FxHashMap<ContainerId, Running>,
    /// Preempted in a turn whose events have yet to be read.
    pub(super) doomed: FxHashSet<ContainerId>,
    by_app: FxHashMap<AppId, FxHashSet<ContainerId>>,
    masters: FxHashSet<ContainerId>,
    ending: FxHashSet<ContainerId>,
}

impl Containers {
    pub(super) fn insert(&mut self, id: ContainerId, running: Running) {
        self.by_app.entry(running.charge.app).or_default().insert(id);
        if running.is_master {
            self.masters.insert(id);
        }
        self.all.insert(id, running);
    }

    pub(super) fn mark_ending(&mut self, id: ContainerId) -> Option<&mut Running> {
        let running = self.all.get_mut(&id)?;
        self.ending.insert(id);
        Some(running)
    }

    pub(super) fn is_ending(&self, id: ContainerId) -> bool {
        self.ending.contains(&id)
    }

    pub(super) fn warn(&mut self, id: ContainerId) -> Result<(), Violation> {
        let running =
            self.all.get_mut(&id).filter(|it| !it.is_warned && it.kind == Kind::Guaranteed);
        running.map(|it| it.is_warned = true).ok_or(Violation::WarnedInVain(id))
    }

    pub(super) fn unwarn(&mut self, id: ContainerId) -> Result<(), Violation> {
        let running = self.all.get_mut(&id).filter(|it| it.is_warned);
        running.map(|it| it.is_warned = false).ok_or(Violation::NotWarned(id))
    }

    /// Also says whether it had been told to end.
    pub(super) fn remove(&mut self, id: ContainerId) -> Option<(Running, bool)> {
        let running = self.all.remove(&id)?;
        self.doomed.remove(&id);
        let app = running.charge.app;
        if self.by_app.get_mut(&app).is_some_and(|held| held.remove(&id) && held.is_empty()) {
            self.by_app.remove(&app);
        }
        if running.is_master {
            self.masters.remove(&id);
        }
        Some((running, self.ending.remove(&id)))
    }

    pub(super) fn of_app(&self, app: AppId) -> Vec<ContainerId> {
        self.by_app.get(&app).into_iter().flatten().copied().collect()
    }

    pub(super) fn masters(&self) -> impl Iterator<Item = &Running> {
        self.masters.iter().map(|id| &self.all[id])
    }

    pub(super) fn take_ending(&mut self) -> impl Iterator<Item = ContainerId> {
        self.ending.drain()
    }
}
