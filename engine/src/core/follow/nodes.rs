//! Nodes that join, change and leave.

use std::cmp::Reverse;

use super::Core;
use crate::core::indices::NodeIndex;
use crate::core::requests::LocalAsk;
use crate::core::{Change, Devices, Observer};
use crate::model::{
    AskId, ContainerId, Error, Event, MAX_CONTAINERS_PER_SHARD, NO_ASK, NameKey, NodeId, NodeSpec,
    ReleaseReason, Resources, RunningContainer, Time, Traits,
};
use crate::shared::{NodeRecord, Terms};
use crate::sync::Arc;

impl Core {
    /// Call `publish_size` after the last of several such changes.
    pub(crate) fn add_node(
        &mut self,
        id: NodeId,
        spec: &NodeSpec,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        if !self.containers.has_room_on_a_new_node(spec.running.len()) {
            self.cx.shared().forget_node(id);
            return Err(Error::too_many("containers on a shard", MAX_CONTAINERS_PER_SHARD as u32));
        }
        let partition = self.cx.config().partition_of(&spec.label)?;
        let devices = Devices::of(spec, self.cx.config().gpu_in(&spec.size));
        let (rack, traits) = (NameKey::of(spec.rack.as_deref()), Traits::of(spec));
        let node = self.nodes.pool_mut(partition).add(id, rack, devices, traits.clone());
        let record = NodeRecord {
            id,
            spec: NodeSpec { running: Vec::new(), ..spec.clone() },
            joined_at: self.cx.now(),
            arrival: self.nodes[node].arrival,
            traits,
        };
        self.cx.shared().nodes.set_record(id, Some(record));
        self.containers.add_node(node);
        self.outbox.push(Event::NodeAdded(id));
        self.set_size(node, &Resources::ZERO, &spec.size);
        self.cx.shared().nodes.open(id, partition);
        self.note(|_| Change::NodeAdded(node));
        // The guaranteed ones first, so that which of the others stay does not depend on their order.
        let mut oldest_first: Vec<_> = spec.running.iter().collect();
        oldest_first.sort_by_key(|it| (it.is_opportunistic, Reverse(it.age)));
        for running in oldest_first {
            let terms = running.ask.and_then(|ask| self.cx.shared().find_ask(ask)?.terms.clone());
            self.adopt_running(running, node, (NO_ASK, terms), observer);
        }
        if !spec.withdrawn_gpus.is_empty() {
            self.note_room(node);
        }
        self.note(|_| Change::NodeResized(node));
        if spec.is_drained {
            self.drain_node(node);
        }
        Ok(())
    }

    /// Counts a container that already runs, as one that answers this ask and has these terms. Gives its
    /// id, unless it is not adopted.
    pub(crate) fn adopt_running(
        &mut self,
        running: &RunningContainer,
        node: NodeIndex,
        (answers, terms): (AskId, Option<Arc<Terms>>),
        observer: &mut dyn Observer,
    ) -> Option<ContainerId> {
        let Some(attempt) = self.cx.attempt_of(running.app) else {
            if self.cx.config().confirms_stops {
                return Some(self.order_stop_of_unadopted(
                    running,
                    node,
                    (NO_ASK, ReleaseReason::AppFinished),
                    observer,
                ));
            }
            let (node, app, tag) = (self.nodes[node].id, running.app, running.tag);
            self.outbox.push(Event::NotAdopted { node, app, tag });
            return None;
        };
        let app = self.cx.partitions().app(running.app.slot(), node.partition());
        let ask = self.insert_ask(LocalAsk::for_adopted(
            running,
            (app, attempt),
            (answers, terms),
            node.partition(),
        ));
        self.adopt(ask, node, running.gpus, observer);
        let container = self.containers.of_ask(ask).next()?;
        let start = Time::ZERO + self.cx.now().since(Time::ZERO + running.age);
        self.containers.set_start(container, start);
        if self.requests[ask].is_essential() {
            self.note_regained(ask, node, start);
        }
        Some(self.containers.id(container))
    }

    /// Changes what other threads read of the node.
    pub(super) fn republish(&self, node: NodeIndex, change: impl FnOnce(&mut NodeSpec)) {
        let (board, node) = (&self.cx.shared().nodes, &self.nodes[node]);
        let mut record = NodeRecord::clone(&board.record(node.id.index()).expect("it has joined"));
        change(&mut record.spec);
        board.set_record(
            node.id,
            Some(NodeRecord { arrival: node.arrival, traits: Traits::of(&record.spec), ..record }),
        );
    }

    pub(crate) fn set_attributes(&mut self, node: NodeIndex, attributes: &[(String, String)]) {
        let (id, was_draining) = (self.nodes[node].id, self.nodes[node].is_draining());
        // Its room may be held for an ask that no longer selects it.
        self.stop_placing_on(node);
        self.republish(node, |it| it.attributes = attributes.iter().cloned().collect());
        let traits = self.cx.shared().nodes.record(id.index()).and_then(|it| it.traits.clone());
        self.nodes.pool_mut(node.partition()).set_traits(node, traits);
        if !was_draining {
            self.resume_placing_on(node);
        }
        self.outbox.push(Event::NodeAttributesSet(id));
    }

    pub(crate) fn resize_node(&mut self, node: NodeIndex, size: &Resources) {
        let id = self.nodes[node].id;
        self.conclude_parts(|part| part.containers.iter().any(|member| member.node == id));
        let installed = size;
        let size = self.set_size(node, &self.cx.shared().nodes.size(id).read(), size);
        let (ids, withdrawn) =
            self.nodes[node].devices.as_deref().map(Devices::ids).unwrap_or_default();
        self.republish(node, |it| {
            (it.size, it.gpu_ids, it.withdrawn_gpus) = (installed.clone(), ids, withdrawn)
        });
        self.cx.shared().utilization.resize(id, size.milli_cpu());
        self.outbox.push(Event::NodeResized(id, Box::new(size)));
        self.note(|_| Change::NodeResized(node));
    }

    pub(crate) fn set_withdrawn(
        &mut self,
        node: NodeIndex,
        gpu: &str,
        is_withdrawn: bool,
    ) -> Result<(), Error> {
        self.conclude_parts(|_| true);
        let config = self.cx.config();
        let change =
            |it: &mut Devices| it.set_withdrawn(gpu, is_withdrawn).map(|()| it.installed());
        let installed = self.nodes.around(node).change_devices(config, node, change);
        let (installed, kind) =
            installed.zip(config.gpu_type).ok_or_else(|| Error::UnknownGpu(gpu.into()))?;
        let mut size = self.cx.shared().nodes.size(self.nodes[node].id).read();
        size.set(kind, installed?);
        self.resize_node(node, &size);
        Ok(())
    }

    /// Gives the size without the withdrawn GPUs.
    fn set_size(&mut self, node: NodeIndex, old: &Resources, new: &Resources) -> Resources {
        let size = self.nodes.around(node).resize(self.cx.config(), node, old, new);
        self.note_room(node);
        let (board, node) = (&self.cx.shared().nodes, &self.nodes[node]);
        board.size(node.id).write(&size);
        board.write_devices(node.id, node.spare_gpus());
        size
    }

    pub(crate) fn drain_node(&mut self, node: NodeIndex) {
        self.republish(node, |it| it.is_drained = true);
        self.stop_placing_on(node);
        self.outbox.push(Event::NodeDraining(self.nodes[node].id));
        self.report_if_drained(node);
        self.note(|_| Change::NodeDrainedOrResumed(node));
    }

    pub(super) fn stop_placing_on(&mut self, node: NodeIndex) {
        while let Some(&hold) = self.holds.on(node).last() {
            self.drop_hold(hold);
        }
        // A member that is prepared there would be granted after the node has closed.
        let id = self.nodes[node].id;
        self.conclude_parts(|part| part.containers.iter().any(|member| member.node == id));
        self.set_kept(node, None);
        self.gangs.note_node(node);
        self.nodes.around(node).drain(node);
        self.cx.shared().nodes.close(self.nodes[node].id);
    }

    pub(crate) fn resume_node(&mut self, node: NodeIndex) {
        self.republish(node, |it| it.is_drained = false);
        self.outbox.push(Event::NodeResumed(self.nodes[node].id));
        self.resume_placing_on(node);
    }

    pub(super) fn resume_placing_on(&mut self, node: NodeIndex) {
        self.nodes.around(node).resume(node);
        self.note_room(node);
        let (board, id) = (&self.cx.shared().nodes, self.nodes[node].id);
        board.open(id, node.partition());
        board.used(id).write(&self.nodes[node].used);
        self.note(|_| Change::NodeDrainedOrResumed(node));
    }

    /// Releases the guaranteed containers of a node that is to be removed.
    pub(crate) fn lose_node(&mut self, node: NodeIndex) {
        self.stop_placing_on(node);
        self.forget_stops_on(node);
        self.evict_all(
            &self.containers.newest_first(self.guaranteed_on(node)),
            ReleaseReason::NodeLost,
        );
    }

    /// It must be lost, and empty.
    pub(crate) fn remove_node(&mut self, node: NodeIndex) {
        let (shared, id) = (self.cx.shared(), self.nodes[node].id);
        self.nodes.around(node).remove(node, &shared.nodes.size(id).read());
        self.outbox.push(Event::NodeRemoved(id));
        shared.forget_node(id);
    }

    /// Comes before any command but a release.
    pub(crate) fn begin_command(&mut self) {
        self.settle_releases();
        self.usage.note_other_change();
    }
}
