//! One shard's containers as other threads read them, under `Config::list_containers`.

use std::sync::Arc;

use imbl::OrdMap;

use super::Terms;
use crate::lockfree::Segmented;
use crate::model::{Container, ContainerId, ReleaseReason, Time};
use crate::sync::{AcqRel, Acquire, AtomicU64, Release, Swap};

/// Where a container stands.
#[derive(Clone)]
pub struct ContainerStatus {
    pub(crate) container: Container,
    pub(crate) started_at: Option<Time>,
    pub(crate) preempted_at: Option<Time>,
    pub(crate) stop_reason: Option<ReleaseReason>,
    /// Higher for one that started later on its shard.
    pub(crate) sequence: u64,
    pub(crate) priority: i32,
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub(crate) terms: Option<Arc<Terms>>,
}

impl ContainerStatus {
    /// Its id, node, app and size, as its last event gave them.
    pub fn container(&self) -> &Container {
        &self.container
    }

    /// When it was granted, or started if it is opportunistic. None while it waits in its node's queue.
    pub fn started_at(&self) -> Option<Time> {
        self.started_at
    }

    /// When it will be preempted, if it has been [warned](crate::Event::PreemptionWarning).
    pub fn preempted_at(&self) -> Option<Time> {
        self.preempted_at
    }

    /// Why it [must stop](crate::Event::MustStop), if it must.
    pub fn stop_reason(&self) -> Option<ReleaseReason> {
        self.stop_reason
    }

    /// The [priority](crate::AskSpec::priority) of its ask.
    pub fn priority(&self) -> i32 {
        self.priority
    }
}

impl std::fmt::Debug for ContainerStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("ContainerStatus");
        fields.field("container", &self.container).field("started_at", &self.started_at);
        fields.field("preempted_at", &self.preempted_at).field("stop_reason", &self.stop_reason);
        fields.finish_non_exhaustive()
    }
}

pub(crate) type Stopping = OrdMap<ContainerId, ContainerStatus>;

/// Its shard alone writes it, and after it whoever retires the shard.
#[derive(Default)]
pub(crate) struct ContainerList {
    /// By the index of their ids.
    rows: Segmented<Swap<ContainerStatus>>,
    /// No row from here on is filled.
    extent: AtomicU64,
    /// These have given up their rows. One comes here before it leaves its row, and a reader looks at the
    /// row first, so it is never missed.
    stopping: Swap<Stopping>,
    /// Odd while the shard is in a pass.
    passes: AtomicU64,
}

impl ContainerList {
    pub(crate) fn set_row(&self, index: usize, status: Option<Arc<ContainerStatus>>) {
        self.rows.at(index).swap(status);
    }

    pub(crate) fn set_extent(&self, extent: usize) {
        // Release pairs with `extent`.
        self.extent.store(extent as u64, Release);
    }

    fn extent(&self) -> usize {
        // Acquire pairs with `set_extent`.
        self.extent.load(Acquire) as usize
    }

    pub(crate) fn set_stopping(&self, stopping: Stopping) {
        self.stopping.swap(Some(Arc::new(stopping)));
    }

    pub(crate) fn row(&self, index: usize) -> Option<ContainerStatus> {
        self.rows.get(index)?.peek(|row| row.map(|it| ContainerStatus::clone(it)))
    }

    pub(crate) fn find(&self, id: ContainerId) -> Option<ContainerStatus> {
        let row = self.row(id.index_in_shard()).filter(|it| it.container.id == id);
        self.stopping.peek(|all| all?.get(&id).cloned()).or(row)
    }

    /// Oldest first.
    pub(crate) fn all(&self) -> Vec<ContainerStatus> {
        let mut all: Vec<_> = (0..self.extent()).filter_map(|index| self.row(index)).collect();
        if let Some(stopping) = self.stopping.peek(|it| it.cloned()) {
            all.retain(|it| !stopping.contains_key(&it.container.id));
            all.extend(stopping.values().cloned());
        }
        all.sort_unstable_by_key(|it| it.sequence);
        all
    }

    pub(crate) fn clear(&self) {
        (0..self.extent()).for_each(|index| self.set_row(index, None));
        self.stopping.swap(None);
    }

    /// Counts the start or the end of a pass, and gives the count before. A reader that gets one even count
    /// before and after its reading has seen all of the passes so far, and nothing of another.
    pub(crate) fn count_passes(&self, more: u64) -> u64 {
        // Readers write too, so that each call is ordered with every other, and with what it brackets.
        self.passes.fetch_add(more, AcqRel)
    }
}
