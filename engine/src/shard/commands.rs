//! Carrying out what came through the inbox.

use super::Shard;
use crate::ids::{MAX_CONTAINERS_PER_SHARD, NONE};
use crate::local::LocalAsk;
use crate::shared::signal;
use crate::{Command, Error, Event, NodeId, NodeSpec, ReleaseReason, Resources, RunningContainer};

impl Shard {
    pub(super) fn take_commands(&mut self) {
        self.shared.link(self.id).inbox.receive(&mut self.commands);
        self.commands.reverse();
        let size_before = self.nodes.size.clone();
        while let Some(next) = self.commands.last() {
            if matches!(next, Command::AddNode(_, spec) if !spec.running.is_empty()) {
                self.settle_releases();
                self.follow_roster();
            }
            let command = self.commands.pop().expect("it was just seen");
            if !matches!(command, Command::Release(_)) {
                self.settle_releases();
            }
            if let Err(error) = self.carry_out(&command) {
                self.settle_releases();
                self.events.push(Event::Refused(Box::new(command), Box::new(error)));
            }
        }
        self.settle_releases();
        if self.nodes.size != size_before {
            self.link().totals.size.write(&self.nodes.size);
            self.shared.ring(self.others(), signal::CLUSTER_RESIZED);
            self.signals |= signal::CLUSTER_RESIZED;
        }
    }

    fn carry_out(&mut self, command: &Command) -> Result<(), Error> {
        let find = |id: &NodeId| self.nodes.find(*id).ok_or(Error::UnknownNode(*id));
        match command {
            Command::Release(container) => self.release(*container)?,
            Command::AddNode(id, spec) => self.add_node(*id, spec)?,
            Command::ResizeNode(id, size) => self.resize_node(find(id)?, size),
            Command::DrainNode(id) => self.drain_node(find(id)?),
            Command::RemoveNode(id) => self.remove_node(find(id)?),
        }
        Ok(())
    }

    fn add_node(&mut self, id: NodeId, spec: &NodeSpec) -> Result<(), Error> {
        if spec.running.len() > self.containers.spare() {
            self.shared.node_ids.give_back(id.slot());
            return Err(Error::too_many("containers on a shard", MAX_CONTAINERS_PER_SHARD as u32));
        }
        let node = self.nodes.add(id, spec.size.clone());
        self.has_gained_room = true;
        self.events.push(Event::NodeAdded(id));
        spec.running.iter().for_each(|container| self.adopt(node, container));
        Ok(())
    }

    fn adopt(&mut self, node: u32, running: &RunningContainer) {
        if !self.apps.knows(running.app) {
            let event = Event::NotAdopted(self.nodes[node].id, running.app, running.tag);
            return self.events.push(event);
        }
        self.impose_on_limits(self.apps[running.app.slot()].first_limit, &running.size);
        let ask = self.asks.insert(LocalAsk::for_adopted(running), &mut self.apps);
        self.charge(running.app.slot(), ask, node);
        let container = self.enter(running.app.slot(), ask, node);
        self.events.push(Event::Adopted(container));
    }

    fn resize_node(&mut self, node: u32, size: &Resources) {
        self.nodes.resize(node, size);
        self.has_gained_room = true;
        self.events.push(Event::NodeResized(self.nodes[node].id, Box::new(size.clone())));
    }

    fn drain_node(&mut self, node: u32) {
        self.nodes.drain(node);
        let id = self.nodes[node].id;
        self.events.push(Event::NodeDraining(id));
        if self.nodes[node].newest_container == NONE {
            self.events.push(Event::NodeDrained(id));
        }
    }

    fn remove_node(&mut self, node: u32) {
        self.nodes.drain(node);
        while self.nodes[node].newest_container != NONE {
            self.evict(self.nodes[node].newest_container, ReleaseReason::NodeLost);
        }
        let id = self.nodes[node].id;
        self.nodes.remove(node);
        self.events.push(Event::NodeRemoved(id));
        self.shared.node_ids.give_back(id.slot());
    }
}
