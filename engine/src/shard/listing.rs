//! Keeps the shard's published list of containers in step with its events, before the host reads them.

use std::sync::Arc;

use crate::core::Core;
use crate::model::{Container, Event};
use crate::shared::{ContainerStatus, Stopping};

#[derive(Default)]
pub(super) struct Lister {
    /// What is published, by the index of the ids.
    rows: Vec<Option<Arc<ContainerStatus>>>,
    stopping: Stopping,
    starts: u64,
    /// These are kept for their memory.
    events: Vec<Event>,
    changed: Vec<usize>,
}

impl Lister {
    #[inline(never)]
    pub(super) fn follow(&mut self, core: &mut Core) {
        let (mut events, extent) = (std::mem::take(&mut self.events), self.rows.len());
        core.outbox().take_unlisted(&mut events);
        let mut have_stops_changed = false;
        events.drain(..).for_each(|event| have_stops_changed |= self.take(core, event));
        self.events = events;

        let list = &core.cx().link().containers;
        if have_stops_changed {
            list.set_stopping(self.stopping.clone());
        }
        // A row that was freed and filled again is written once.
        self.changed.sort_unstable();
        self.changed.dedup();
        self.changed.drain(..).for_each(|index| list.set_row(index, self.rows[index].clone()));
        if self.rows.len() != extent {
            list.set_extent(self.rows.len());
        }
    }

    /// Tells whether `stopping` has changed.
    fn take(&mut self, core: &Core, event: Event) -> bool {
        let now = core.cx().now();
        match event {
            Event::Granted(it) => self.insert(core, it, false),
            Event::Adopted(it) => self.insert(core, it, true),
            Event::Started(it) | Event::Promoted(it) => {
                self.change(it, |it| _ = it.started_at.get_or_insert(now))
            }
            Event::Demoted(it) | Event::Resized(it, _) => self.change(it, |_| {}),
            Event::PreemptionWarning(it, time) => {
                self.change(it, |it| it.preempted_at = Some(time))
            }
            Event::PreemptionWithdrawn(it) => self.change(it, |it| it.preempted_at = None),
            Event::NodeLabelled(node, _) => {
                // Whether they are borrowed may have changed.
                let running = core
                    .nodes()
                    .find(node)
                    .into_iter()
                    .flat_map(|it| core.containers().on_node(it));
                running.for_each(|it| self.change(core.describe(it), |_| {}));
            }
            Event::MustStop(it, reason) => {
                let status = self
                    .remove(it)
                    .map_or_else(|| self.status_of(core, it, true), Arc::unwrap_or_clone);
                self.stopping.insert(
                    it.id,
                    ContainerStatus { stop_reason: Some(reason), preempted_at: None, ..status },
                );
                return true;
            }
            Event::Released(it, _) => {
                return self.remove(it).is_none() && self.stopping.remove(&it.id).is_some();
            }
            _ => {}
        }
        false
    }

    fn status_of(
        &mut self,
        core: &Core,
        container: Container,
        is_adopted: bool,
    ) -> ContainerStatus {
        let index = core.containers().find(container.id);
        let ask = index.map(|it| core.ask_of(it));
        self.starts += 1;
        ContainerStatus {
            container,
            started_at: match index {
                Some(index) if is_adopted => Some(core.containers().start_of(index)),
                _ => (is_adopted || !container.is_opportunistic()).then(|| core.cx().now()),
            },
            preempted_at: None,
            stop_reason: None,
            sequence: self.starts,
            priority: ask.map_or(0, |it| it.priority),
            terms: ask.and_then(|it| it.shared_terms()),
        }
    }

    fn insert(&mut self, core: &Core, container: Container, is_adopted: bool) {
        let index = container.id.index_in_shard();
        self.rows.resize(self.rows.len().max(index + 1), None);
        self.rows[index] = Some(Arc::new(self.status_of(core, container, is_adopted)));
        self.changed.push(index);
    }

    fn row_of(&mut self, container: Container) -> Option<&mut Option<Arc<ContainerStatus>>> {
        let index = container.id.index_in_shard();
        let row = self
            .rows
            .get_mut(index)
            .filter(|row| row.as_ref().is_some_and(|it| it.container.id == container.id))?;
        self.changed.push(index);
        Some(row)
    }

    fn change(&mut self, container: Container, change: impl FnOnce(&mut ContainerStatus)) {
        if let Some(Some(status)) = self.row_of(container) {
            let status = Arc::make_mut(status);
            status.container = container;
            change(status);
        }
    }

    fn remove(&mut self, container: Container) -> Option<Arc<ContainerStatus>> {
        self.row_of(container)?.take()
    }
}
