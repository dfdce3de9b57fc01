//! Nodes that join a pool, change their size and leave it.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::{Pool, Recent};
use crate::collections::Index;
use crate::config::Config;
use crate::core::indices::NodeIndex;
use crate::core::nodes::devices::Devices;
use crate::core::nodes::node::{Location, Node};
use crate::model::{NameKey, NodeId, Partition, ResourceType, Resources, Traits};

impl Pool {
    pub(crate) fn set_traits(&mut self, node: NodeIndex, traits: Option<Arc<Traits>>) {
        self.nodes[node].traits = traits;
    }

    /// It has no room until it is resized.
    pub(crate) fn add(
        &mut self,
        id: NodeId,
        rack: NameKey,
        devices: Option<Box<Devices>>,
        traits: Option<Arc<Traits>>,
    ) -> NodeIndex {
        self.arrivals += 1;
        let position = self.nodes.insert(Node {
            id,
            size: Resources::ZERO,
            used: Resources::ZERO,
            rack,
            devices,
            traits,
            holds: 0,
            gpu_holds: 0,
            arrival: self.arrivals,
            location: Location::Full,
            is_listed: false,
            has_changed: false,
        });
        let node = NodeIndex::at(self.partition, position.0);
        if rack != NameKey::NONE {
            self.by_rack.entry(rack).or_default().push(node);
        }
        self.by_id.insert(id.slot(), (id, node));
        *self.is_full.at(node) = true;
        if self.models.len() <= super::MOST_MODELS && !self.models.contains(&self[node].gpu_model())
        {
            self.models.push(self[node].gpu_model());
        }
        node
    }

    /// Gives its size without its withdrawn GPUs, which `new` includes and `old` does not.
    pub(crate) fn resize(
        &mut self,
        config: &Config,
        node: NodeIndex,
        old: &Resources,
        new: &Resources,
    ) -> Resources {
        let (entry, gpus) = (&mut self.nodes[node], config.gpu_in(new));
        let room = |kind: ResourceType| {
            if kind.index() < config.enforced_types() {
                new.get(kind)
            } else {
                Resources::MAX_AMOUNT
            }
        };
        entry.size = Resources::from_fn(config.types.len(), room);
        let mut in_service = new.clone();
        if let Some(kind) = config.gpu_type.filter(|_| gpus > 0 || entry.devices.is_some()) {
            let devices =
                entry.devices.get_or_insert_with(|| Box::new(Devices::new(NameKey::NONE)));
            devices.resize(gpus);
            in_service.set(kind, devices.in_service());
        }
        self.size.add(&in_service);
        self.size.subtract(old);
        self.change_devices(config, node, |_| ());
        self.room_changed(node);
        in_service
    }

    pub(crate) fn drain(&mut self, node: NodeIndex) {
        match std::mem::replace(&mut self.nodes[node].location, Location::Draining) {
            Location::Recent(at) => self.recent[usize::from(at)] = Recent::default(),
            Location::Indexed => self.index.remove(node, self.nodes[node].gpu_model()),
            Location::Full | Location::Draining => {}
        }
        self.note_changed(node);
        self.sum_up_fits();
    }

    pub(crate) fn resume(&mut self, node: NodeIndex) {
        if self[node].is_draining() {
            self.make_recent(node);
            self.room_changed(node);
        }
    }

    /// The node must be drained and empty.
    pub(crate) fn remove(&mut self, node: NodeIndex, size: &Resources) -> Node {
        self.size.subtract(size);
        self.by_id.remove(self.nodes[node].id.slot());
        let position = NodeIndex::at(Partition::DEFAULT, node.position() as u32);
        let gone = self.nodes.remove(position);
        if let Entry::Occupied(mut rack) = self.by_rack.entry(gone.rack) {
            rack.get_mut().retain(|&other| other != node);
            if rack.get().is_empty() {
                rack.remove();
            }
        }
        if self.full.len() > 2 * self.nodes.len() {
            self.index_full_nodes();
        }
        gone
    }

    /// Takes a drained node out, with the containers that hold `counted` there, for `take_in`.
    pub(crate) fn hand_over(
        &mut self,
        node: NodeIndex,
        size: &Resources,
        counted: &Resources,
    ) -> Node {
        self.used.subtract(counted);
        self.remove(node, size)
    }

    /// It stays drained.
    pub(crate) fn take_in(
        &mut self,
        node: Node,
        size: &Resources,
        counted: &Resources,
    ) -> NodeIndex {
        let index = self.add(node.id, node.rack, node.devices, node.traits);
        (self.nodes[index].size, self.nodes[index].used) = (node.size, node.used);
        self.size.add(size);
        self.used.add(counted);
        self.unreported.add(counted);
        self.drain(index);
        index
    }

    /// After a reload has added resource types, of which no node has any yet.
    pub(crate) fn follow_types(&mut self, config: &Config) {
        self.gpu_type = config.gpu_type;
        for node in self.iter().map(|it| it.0).collect::<Vec<_>>() {
            for kind in ResourceType::first(config.types.len()).skip(config.enforced_types()) {
                self.nodes[node].size.set(kind, Resources::MAX_AMOUNT);
            }
            self.room_changed(node);
        }
    }
}
