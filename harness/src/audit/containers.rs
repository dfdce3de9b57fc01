//! The containers that run, and which of them have been told to end.

use std::sync::Arc;

use allotter::{AppId, Container, ContainerId, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Violation;
use super::asks::Charge;

pub(super) struct Running {
    pub(super) node: NodeId,
    pub(super) charge: Arc<Charge>,
    /// Whether it is in its queues' sums across shards.
    pub(super) is_certain: bool,
    pub(super) is_warned: bool,
}

#[derive(Default)]
pub(super) struct Containers {
    running: FxHashMap<ContainerId, Running>,
    by_app: FxHashMap<AppId, FxHashSet<ContainerId>>,
    ending: FxHashSet<ContainerId>,
}

impl Containers {
    pub(super) fn is_running(&self, id: ContainerId) -> bool {
        self.running.contains_key(&id)
    }

    pub(super) fn insert(&mut self, container: &Container, running: Running) {
        self.by_app.entry(running.charge.app).or_default().insert(container.id());
        self.running.insert(container.id(), running);
    }

    pub(super) fn mark_ending(&mut self, id: ContainerId) -> Option<&mut Running> {
        let running = self.running.get_mut(&id)?;
        self.ending.insert(id);
        Some(running)
    }

    pub(super) fn warn(&mut self, id: ContainerId) -> Result<(), Violation> {
        let running = self.running.get_mut(&id).filter(|it| !it.is_warned);
        running.map(|it| it.is_warned = true).ok_or(Violation::WarnedInVain(id))
    }

    pub(super) fn unwarn(&mut self, id: ContainerId) -> Result<(), Violation> {
        let running = self.running.get_mut(&id).filter(|it| it.is_warned);
        running.map(|it| it.is_warned = false).ok_or(Violation::NotWarned(id))
    }

    /// Also says whether it had been told to end.
    pub(super) fn remove(&mut self, id: ContainerId) -> Option<(Running, bool)> {
        let running = self.running.remove(&id)?;
        let app = running.charge.app;
        if self.by_app.get_mut(&app).is_some_and(|held| held.remove(&id) && held.is_empty()) {
            self.by_app.remove(&app);
        }
        Some((running, self.ending.remove(&id)))
    }

    pub(super) fn of_app(&self, app: AppId) -> Vec<ContainerId> {
        self.by_app.get(&app).into_iter().flatten().copied().collect()
    }

    /// A scan: nodes are removed too rarely to pay for an index at every grant.
    pub(super) fn on_node(&self, node: NodeId) -> Vec<ContainerId> {
        self.running.iter().filter(|(_, it)| it.node == node).map(|(&id, _)| id).collect()
    }

    pub(super) fn take_ending(&mut self) -> impl Iterator<Item = ContainerId> {
        self.ending.drain()
    }

    pub(super) fn all(&self) -> impl ExactSizeIterator<Item = &Running> {
        self.running.values()
    }
}
