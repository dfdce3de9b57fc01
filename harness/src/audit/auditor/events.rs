//! The events that the shards reported.

use std::sync::Arc;

use allotter::{AppId, Container, ContainerId, Event, NodeId, ReleaseReason};

use super::Auditor;
use crate::audit::Violation;
use crate::audit::asks::Charge;
use crate::audit::containers::Running;

impl Auditor {
    pub fn observe(&mut self, event: &Event) {
        let verdict = match event {
            Event::Granted(container) => self.granted(container),
            Event::Released(container, ReleaseReason::Preempted) => self.preempted(container.id()),
            Event::PreemptionWarning(container, _) => self.containers.warn(container.id()),
            Event::PreemptionWithdrawn(container) => self.containers.unwarn(container.id()),
            Event::Released(container, _) => self.released(container.id()),
            Event::Adopted(container) => self.adopted(container),
            Event::NotAdopted(node, app, tag) => {
                self.take_awaiting(*node, *app, *tag);
                Ok(())
            }
            Event::NodeAdded(node) => self.nodes.joined(*node),
            Event::NodeResized(node, size) => self.nodes.resized(*node, self.types.read(size)),
            Event::NodeDraining(node) => self.nodes.draining(*node),
            Event::NodeDrained(node) => self.nodes.drained(*node),
            Event::NodeRemoved(node) => self.nodes.removed(*node),
            // Refusals and a shard's own state change nothing in the cluster.
            _ => Ok(()),
        };
        self.judge(verdict);
    }

    fn granted(&mut self, container: &Container) -> Result<(), Violation> {
        let (id, node) = (container.id(), container.node());
        let answered = match container.is_master() {
            true => self.asks.take_master(container.app()).map(|charge| (None, charge)),
            false => self.asks.answered_by(container).map(|(ask, charge)| (Some(ask), charge)),
        };
        let (ask, charge) = answered.ok_or(Violation::Unasked(id))?;
        self.start(container, &charge, true)?;
        let verdicts = [
            ask.map_or(Ok(()), |ask| self.asks.change(ask, -1)),
            self.nodes.check(node, &charge.size, &self.types),
            self.queues.check(&charge.lineage, node.shard(), &charge.size, &self.types),
        ];
        verdicts.into_iter().for_each(|verdict| self.judge(verdict));
        Ok(())
    }

    /// An adoption may pass any limit, and may come after another shard's grant that is read
    /// later. So it counts only against the grants of its own shard.
    fn adopted(&mut self, container: &Container) -> Result<(), Violation> {
        self.adopted += 1;
        let charge = self.take_awaiting(container.node(), container.app(), container.tag());
        self.start(container, &charge.ok_or(Violation::Unasked(container.id()))?, false)
    }

    fn take_awaiting(&mut self, node: NodeId, app: AppId, tag: u64) -> Option<Arc<Charge>> {
        let mut alike = self.awaiting_adoption.remove(&(node, app, tag))?.into_iter();
        let first = alike.next();
        if alike.len() > 0 {
            self.awaiting_adoption.insert((node, app, tag), alike.collect());
        }
        first
    }

    fn start(
        &mut self,
        container: &Container,
        charge: &Arc<Charge>,
        is_certain: bool,
    ) -> Result<(), Violation> {
        let (id, node) = (container.id(), container.node());
        if self.containers.is_running(id) {
            return Err(Violation::GrantedTwice(id));
        }
        self.nodes.charge(node, &charge.size);
        self.queues.charge_shard(&charge.lineage, node.shard(), &charge.size);
        if is_certain {
            self.queues.charge_certain(&charge.lineage, &charge.size);
        }
        self.containers.insert(
            container,
            Running { node, charge: charge.clone(), is_certain, is_warned: false },
        );
        // It raced a finish or a node's loss, and may be gone already.
        if !self.asks.is_running(charge.app) || self.nodes.is_leaving(node) {
            self.release(id);
        }
        Ok(())
    }

    /// The warning stands in for the command that ends any other container.
    fn preempted(&mut self, id: ContainerId) -> Result<(), Violation> {
        let was_warned = self.containers.unwarn(id);
        self.containers.mark_ending(id);
        self.released(id).and(was_warned)
    }

    fn released(&mut self, id: ContainerId) -> Result<(), Violation> {
        let (running, was_told) = self.containers.remove(id).ok_or(Violation::ReleasedTwice(id))?;
        let Charge { lineage, size, .. } = &*running.charge;
        self.nodes.refund(running.node, size);
        self.queues.refund_shard(lineage, running.node.shard(), size);
        if running.is_certain {
            self.queues.refund_certain(lineage, size);
        }
        if was_told { Ok(()) } else { Err(Violation::ReleasedUnasked(id)) }
    }
}
