//! Keeping each node's queue and the line of apps in step with the core.

use super::node::Entry;
use super::ranking::Ranking;
use super::{Allocator, Step, settings};
use crate::core::widen;
use crate::core::{Change, Core, Locality, NodeIndex, Observer};
use crate::model::{ContainerIndex, ReleaseReason, Resources};
use crate::shared::Count;

impl Observer for Allocator {
    fn observe(&mut self, core: &Core, changes: &mut Vec<Change>) {
        for change in &*changes {
            if let Change::Credited { node, .. } | Change::Released { node, .. } = *change {
                self.nodes.prefetch(node);
            }
        }
        changes.drain(..).for_each(|change| self.follow(core, change));
    }

    fn make_room(
        &mut self,
        core: &Core,
        node: NodeIndex,
        size: &Resources,
    ) -> Option<ContainerIndex> {
        self.nodes[node].guaranteed.add(size);
        self.next_to_evict(core, node)
    }

    fn next_to_evict(&mut self, core: &Core, node: NodeIndex) -> Option<ContainerIndex> {
        self.note_change(node);
        self.nodes[node].next_to_evict(&core.nodes()[node])
    }
}

impl Allocator {
    fn follow(&mut self, core: &Core, change: Change) {
        let (cx, config) = (core.cx(), core.cx().config());
        match change {
            Change::Credited { node, size, gpus } => {
                self.nodes[node].note_guaranteed_left(&size, config.gpu_in(&size), gpus);
                self.note_change(node);
            }
            Change::Granted { container, asked_at } => {
                let (node, entry) = self.admit(core, container, Count::Queued);
                self.nodes[node].enqueue(entry);
                self.recorder.add(
                    match core.locality_of(core.containers().ask_of(container), node) {
                        Some(Locality::Host) => Count::HostLocal,
                        Some(Locality::Rack) => Count::RackLocal,
                        Some(Locality::Elsewhere) | None => Count::OffRack,
                    },
                );
                self.review(core, node);
                self.recorder.record(
                    asked_at,
                    cx.now(),
                    settings(core).latency_window,
                    &cx.link().opportunistic,
                );
                self.turn.note_grant();
            }
            Change::Adopted(container) => {
                let (node, entry) = self.admit(core, container, Count::Running);
                self.nodes[node].run(entry);
            }
            Change::Promoted { container, node } => {
                self.dismiss(container, node);
                self.recorder.add(Count::Promoted);
            }
            Change::Demoted(container) => {
                let (node, entry) = self.admit(core, container, Count::Running);
                self.nodes[node].run_as_oldest(entry);
                self.recorder.add(Count::Demoted);
                // What it had lent is no longer there to borrow.
                let reason =
                    config.borrowing().map_or(ReleaseReason::Evicted, |_| ReleaseReason::Reclaimed);
                self.steps.push_back(Step::Fit(node, reason));
            }
            Change::Released { container, node, reason } => {
                let promotion = self.dismiss(container, node).promotion;
                self.needless_promotions.extend(promotion);
                self.recorder.add(Count::Released);
                match reason {
                    ReleaseReason::Evicted => self.recorder.add(Count::Evicted),
                    ReleaseReason::Reclaimed => self.recorder.add(Count::Reclaimed),
                    _ => {}
                }
            }
            Change::Counted { ask, app, open: Some(open) } => self.line.want(app, ask, open),
            Change::Counted { ask, app, open: None } => self.line.drop_ask(cx.id(), app, ask),
            Change::App(app) => self.line.wake(app),
            Change::NodeAdded(node) => {
                self.nodes.reset(node);
                self.note_change(node);
            }
            Change::NodeResized(node) => self
                .steps
                .extend([Step::DropTooLarge(node), Step::Fit(node, ReleaseReason::Evicted)]),
            Change::NodeDrainedOrResumed(node) => self.note_change(node),
            Change::NodeMoved { from, to } => {
                let loans = self.set_loans(from, None);
                self.rerank(from, None);
                self.nodes.relocate(from, to);
                self.set_loans(to, loans);
                self.nodes[to].has_changed = false;
                self.note_change(to);
                self.renew_promotions(core, to);
            }
            Change::Reindexed(change) => {
                self.nodes.widen(change.new);
                widen(&mut self.rankings, change.new, |_| Ranking::default());
                self.line.reindex(change);
            }
            Change::Reloaded => {
                for (node, _) in core.nodes().iter() {
                    match config.borrowing() {
                        Some(_) => self.note_change(node),
                        None => self.replace_loans(node, None),
                    }
                }
                self.line.wake_all();
            }
        }
    }

    /// Counts a container that has become opportunistic. Gives its node, and its entry for there.
    fn admit(
        &mut self,
        core: &Core,
        container: ContainerIndex,
        gauge: Count,
    ) -> (NodeIndex, Entry) {
        self.recorder.add(Count::Allocated);
        self.recorder.add(gauge);
        let (size, gpus) =
            (Resources::clone(&core.ask_of(container).size), core.gpus_of(container));
        let entry =
            Entry { container, gpu: core.cx().config().gpu_in(&size), size, gpus, promotion: None };
        (core.containers().node_of(container), entry)
    }

    /// The reverse of `admit`.
    fn dismiss(&mut self, container: ContainerIndex, node: NodeIndex) -> Entry {
        let (entry, has_run) = self.nodes[node].remove(container);
        self.recorder.subtract(if has_run { Count::Running } else { Count::Queued });
        self.note_change(node);
        entry
    }
}
