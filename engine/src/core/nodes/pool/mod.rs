//! One shard's nodes in one partition.
//!
//! A node that can get containers is in one of three places. The few that changed last are in a
//! small cache, where a release and the grants that follow it cost no index update. Those with no
//! room for any size class are listed as full, and not searched. The rest are in the index.

mod membership;

use super::Devices;
use super::classes::SizeClasses;
use super::index::RoomIndex;
use super::node::{Location, Node};
use crate::collections::{Dense, Slab, Table};
use crate::config::{Config, Placement};
use crate::core::forest::Rank;
use crate::core::indices::{Class, NodeIndex};
use crate::model::{ByName, NameKey, NodeId, NodeSlot, Partition, ResourceType, Resources};
use crate::shared::{Ask, Preferences};

/// So that a bit for each, and one more, fits in 16.
const MOST_MODELS: usize = 15;
const RECENT: usize = 4;

#[derive(Default)]
struct Recent {
    node: NodeIndex,
    arrival: u64,
    free: Resources,
    /// The classes that take its GPU model.
    accepting: u64,
    /// Those of them that fit in `free`; none if there is no node.
    fits: u64,
}

pub(crate) struct Pool {
    partition: Partition,
    gpu_type: Option<ResourceType>,
    nodes: Slab<NodeIndex, Node>,
    /// With the id, so that a search for a host need not fetch it.
    by_id: Table<NodeSlot, (NodeId, NodeIndex)>,
    by_rack: ByName<Vec<NodeIndex>>,
    recent: [Recent; RECENT],
    next_to_put_back: usize,
    /// The one of them that changed last, and the classes for which another node may have room.
    latest: usize,
    fits_elsewhere: u64,
    index: RoomIndex,
    /// The classes for which the index may have room.
    fits_in_index: u64,
    full: Vec<NodeIndex>,
    /// It repeats `Node::location`, so that a search of a rack need not fetch its full nodes.
    is_full: Dense<NodeIndex, bool>,
    /// The GPU models that its nodes have had, in order of arrival.
    models: Vec<NameKey>,
    /// With the recent ones, the nodes whose usage has changed since it was reported.
    changed: Vec<NodeIndex>,
    /// All ones where more free space ranks first.
    flip: u64,
    arrivals: u64,
    classes: SizeClasses,
    size: Resources,
    used: Resources,
    unreported: Resources,
}

impl Pool {
    pub(super) fn new(partition: Partition, config: &Config) -> Self {
        Self {
            partition,
            gpu_type: config.gpu_type,
            nodes: Slab::default(),
            by_id: Table::default(),
            by_rack: ByName::default(),
            recent: Default::default(),
            next_to_put_back: 0,
            latest: 0,
            fits_elsewhere: 0,
            index: RoomIndex::new(config.placement.weighs_every_node()),
            fits_in_index: 0,
            full: Vec::new(),
            is_full: Dense::default(),
            models: Vec::new(),
            changed: Vec::new(),
            flip: if config.placement == Placement::Spread { u64::MAX } else { 0 },
            arrivals: 0,
            classes: SizeClasses::default(),
            size: Resources::ZERO,
            used: Resources::ZERO,
            unreported: Resources::ZERO,
        }
    }

    /// All that was charged since the last `report`, whatever has been released.
    #[inline]
    pub(crate) fn unreported(&self) -> &Resources {
        &self.unreported
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// One more than the highest position that a node has had.
    pub(crate) fn extent(&self) -> u32 {
        self.nodes.extent() as u32
    }

    /// The sum of the nodes' sizes.
    pub(crate) fn size(&self) -> &Resources {
        &self.size
    }

    /// What their guaranteed containers hold.
    #[inline]
    pub(crate) fn used(&self) -> &Resources {
        &self.used
    }

    #[inline]
    pub(crate) fn classes(&self) -> &SizeClasses {
        &self.classes
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (NodeIndex, &Node)> {
        self.nodes.iter().map(|(at, node)| (NodeIndex::at(self.partition, at.0), node))
    }

    #[inline]
    pub(crate) fn get(&self, node: NodeIndex) -> Option<&Node> {
        self.nodes.get(node)
    }

    pub(crate) fn find(&self, id: NodeId) -> Option<NodeIndex> {
        self.by_id.get(id.slot()).filter(|it| it.0 == id).map(|it| it.1)
    }

    /// Those of the hosts that are here.
    pub(crate) fn hosts<'a>(
        &'a self,
        preferences: &'a Preferences,
    ) -> impl Iterator<Item = NodeIndex> + Clone + 'a {
        preferences.hosts.iter().filter_map(|&host| self.find(host))
    }

    pub(crate) fn in_racks<'a>(
        &'a self,
        preferences: &'a Preferences,
    ) -> impl Iterator<Item = NodeIndex> + Clone + 'a {
        preferences.racks.iter().filter_map(|rack| self.by_rack.get(rack)).flatten().copied()
    }

    #[inline]
    pub(crate) fn prefetch(&self, node: NodeIndex) {
        self.nodes.prefetch(node);
    }

    /// For a node that is likely to go into the index.
    #[inline]
    pub(crate) fn prefetch_entry(&self, node: NodeIndex) {
        self.index.prefetch(node);
    }

    /// Gives the class for a new ask, and whether what that class stands for has changed.
    pub(crate) fn join_class(&mut self, ask: &Ask, models: &[NameKey]) -> (Class, bool) {
        let (class, is_redefined) = self.classes.join(
            &ask.size,
            models,
            [ask.is_master, ask.partition != self.partition, self.partition != Partition::DEFAULT],
        );
        if is_redefined {
            self.index_full_nodes();
            self.fits_in_index |= class.bit();
            for recent in self.recent.iter_mut().filter(|it| it.node != NodeIndex::NONE) {
                recent.accepting = self.classes.accepting(self.nodes[recent.node].gpu_model());
                recent.fits = self.classes.fitting(&recent.free) & recent.accepting;
            }
            self.sum_up_fits();
        }
        (class, is_redefined)
    }

    /// It rises whenever `models` changes.
    pub(crate) fn models_seen(&self) -> usize {
        self.models.len()
    }

    /// Empty once its nodes have had more models than it lists.
    pub(crate) fn models(&self) -> &[NameKey] {
        if self.models.len() > MOST_MODELS { &[] } else { &self.models }
    }

    pub(crate) fn leave_class(&mut self, class: Class) {
        self.classes.leave(class);
    }

    /// Counts a container, whether it fits or not.
    #[inline(always)]
    pub(crate) fn charge(&mut self, node: NodeIndex, size: &Resources) {
        self.used.add(size);
        self.unreported.add(size);
        let (entry, recent) = (&mut self.nodes[node], &mut self.recent[self.latest % RECENT]);
        entry.used.add(size);
        if recent.node == node {
            recent.free.reduce(size);
            recent.fits = self.classes.fitting(&recent.free) & recent.accepting;
        } else {
            self.room_changed(node);
        }
    }

    /// Call `room_changed` afterwards: once will do for several in a row.
    #[inline(always)]
    pub(crate) fn credit(&mut self, node: NodeIndex, size: &Resources) -> &Node {
        self.used.subtract(size);
        let entry = &mut self.nodes[node];
        entry.used.subtract(size);
        entry
    }

    /// Keeps room from others, for no container that is counted. It may be more than is free yet.
    pub(crate) fn keep(&mut self, node: NodeIndex, size: &Resources) {
        self.nodes[node].used.add(size);
        self.room_changed(node);
    }

    pub(crate) fn stop_keeping(&mut self, node: NodeIndex, size: &Resources) {
        self.nodes[node].used.subtract(size);
        self.room_changed(node);
    }

    pub(crate) fn hold(&mut self, node: NodeIndex, size: &Resources) {
        self.nodes[node].holds += 1;
        self.nodes[node].gpu_holds += u32::from(self.has_gpus(size));
        self.keep(node, size);
    }

    pub(crate) fn unhold(&mut self, node: NodeIndex, size: &Resources) {
        self.nodes[node].holds -= 1;
        self.nodes[node].gpu_holds -= u32::from(self.has_gpus(size));
        self.stop_keeping(node, size);
    }

    fn has_gpus(&self, size: &Resources) -> bool {
        self.gpu_type.is_some_and(|kind| size.get(kind) > 0)
    }

    /// None for a node that has none. Call `room_changed` afterwards.
    pub(crate) fn change_devices<R>(
        &mut self,
        config: &Config,
        node: NodeIndex,
        change: impl FnOnce(&mut Devices) -> R,
    ) -> Option<R> {
        let Node { devices, size, .. } = &mut self.nodes[node];
        let (devices, kind) = (devices.as_mut()?, config.gpu_type?);
        let result = change(devices);
        size.set(kind, devices.room());
        Some(result)
    }

    #[inline(never)]
    pub(crate) fn room_changed(&mut self, node: NodeIndex) {
        let at = match self[node].location {
            Location::Recent(at) => usize::from(at),
            Location::Draining => return self.note_changed(node),
            Location::Indexed | Location::Full => self.make_recent(node),
        };
        let recent = &mut self.recent[at % RECENT];
        self.nodes[node].write_room(self.gpu_type, &mut recent.free);
        recent.fits = self.classes.fitting(&recent.free) & recent.accepting;
        self.latest = at;
        self.sum_up_fits();
    }

    /// For `report`, which otherwise visits only the nodes that have been recent.
    #[cold]
    fn note_changed(&mut self, node: NodeIndex) {
        if !std::mem::replace(&mut self.nodes[node].has_changed, true) {
            self.changed.push(node);
        }
    }

    fn sum_up_fits(&mut self) {
        let others = (1..RECENT).map(|step| self.recent[(self.latest + step) % RECENT].fits);
        self.fits_elsewhere = others.fold(self.fits_in_index, |all, fits| all | fits);
    }

    fn make_recent(&mut self, node: NodeIndex) -> usize {
        let at = self.next_to_put_back;
        self.next_to_put_back = (at + 1) % RECENT;
        self.put_back(at);
        self.is_full[node] = false;
        let entry = &mut self.nodes[node];
        if std::mem::replace(&mut entry.location, Location::Recent(at as u8)) == Location::Indexed {
            self.index.remove(node, entry.gpu_model());
        }
        self.recent[at].accepting = self.classes.accepting(entry.gpu_model());
        (self.recent[at].node, self.recent[at].arrival) = (node, entry.arrival);
        at
    }

    fn put_back(&mut self, at: usize) {
        let Recent { node, arrival, ref free, fits, .. } = self.recent[at];
        let rank = self.rank(free, arrival);
        let Some(entry) = self.nodes.get_mut(node) else { return };
        if !std::mem::replace(&mut entry.has_changed, true) {
            self.changed.push(node);
        }
        if fits == 0 {
            (entry.location, self.is_full[node]) = (Location::Full, true);
            if !std::mem::replace(&mut entry.is_listed, true) {
                self.full.push(node);
            }
        } else {
            entry.location = Location::Indexed;
            self.index.insert(node, entry.gpu_model(), rank, free);
            self.fits_in_index |= fits;
        }
    }

    #[inline]
    fn rank(&self, free: &Resources, arrival: u64) -> Rank {
        (free.memory_mb() ^ self.flip, free.milli_cpu() ^ self.flip, arrival)
    }

    fn index_full_nodes(&mut self) {
        let mut free = Resources::ZERO;
        while let Some(node) = self.full.pop() {
            let Some(entry) = self.nodes.get_mut(node) else { continue };
            entry.is_listed = false;
            if entry.location == Location::Full {
                (entry.location, self.is_full[node]) = (Location::Indexed, false);
                entry.write_room(self.gpu_type, &mut free);
                let rank = self.rank(&free, self[node].arrival);
                self.index.insert(node, self.nodes[node].gpu_model(), rank, &free);
            }
        }
    }

    /// Visits each node whose usage may have changed since the last call.
    pub(crate) fn report(&mut self, mut visit: impl FnMut(&Node)) {
        self.unreported.assign(&Resources::ZERO);
        for node in self.changed.drain(..).chain(self.recent.iter().map(|it| it.node)) {
            if let Some(entry) = self.nodes.get_mut(node) {
                entry.has_changed = false;
                visit(entry);
            }
        }
    }

    /// The largest container that the node has room for, which is none if it is draining.
    pub(crate) fn room_on(&self, node: NodeIndex) -> Resources {
        let mut room = Resources::ZERO;
        if !self[node].is_draining() {
            self[node].write_room(self.gpu_type, &mut room);
        }
        room
    }

    /// The classes for which some node may have room.
    #[inline]
    pub(crate) fn open_classes(&self) -> u64 {
        self.fits_elsewhere | self.recent[self.latest % RECENT].fits
    }

    /// The node for a container. If there is none for the floor of `class` either, that closes.
    #[inline(always)]
    pub(crate) fn choose(&mut self, size: &Resources, class: Class) -> Option<NodeIndex> {
        let latest = &self.recent[self.latest % RECENT];
        // On a full cluster, only the node that has just released has room.
        if class.is_in(latest.fits & !self.fits_elsewhere) && self.classes.is_uniform(class) {
            return Some(latest.node);
        }
        self.search_and_close(size, class)
    }

    #[inline(never)]
    fn search_and_close(&mut self, size: &Resources, class: Class) -> Option<NodeIndex> {
        let indexed = self.search_index(size, class);
        if indexed.is_none()
            && (self.classes.is_uniform(class)
                || self.search_index(self.classes.floor(class), class).is_none())
        {
            self.fits_in_index &= !class.bit();
            self.sum_up_fits();
        }
        self.best_with_recent(indexed, size, class)
    }

    pub(super) fn indexed(&self) -> &RoomIndex {
        &self.index
    }

    /// The nodes outside the index that have room for the class.
    pub(super) fn recent_for(&self, class: Class) -> impl Iterator<Item = NodeIndex> {
        self.recent.iter().filter(move |it| class.is_in(it.fits)).map(|it| it.node)
    }

    /// Whether `choose` would find a node.
    pub(crate) fn has_room(&self, size: &Resources, class: Class) -> bool {
        self.best_with_recent(None, size, class).is_some()
            || self.search_index(size, class).is_some()
    }

    fn search_index(&self, size: &Resources, class: Class) -> Option<(Rank, NodeIndex)> {
        let search = || {
            self.index.first_fit(size, |model| model.is_among(self.classes.models(class)), |_| true)
        };
        class.is_in(self.fits_in_index).then(search).flatten()
    }

    fn best_with_recent(
        &self,
        indexed: Option<(Rank, NodeIndex)>,
        size: &Resources,
        class: Class,
    ) -> Option<NodeIndex> {
        let recent = self.recent.iter().filter(|it| class.is_in(it.fits) && size.fits_in(&it.free));
        let ranked = recent.map(|it| (self.rank(&it.free, it.arrival), it.node));
        ranked.chain(indexed).min().map(|(_, node)| node)
    }

    /// As `choose`, among the nodes that `allows`. It allows none of a GPU model that is not `searched`.
    pub(crate) fn choose_allowed(
        &self,
        size: &Resources,
        class: Class,
        searched: impl Fn(NameKey) -> bool,
        allows: impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        let searched =
            |model: NameKey| model.is_among(self.classes.models(class)) && searched(model);
        let search = || self.index.first_fit(size, searched, &allows);
        let indexed = class.is_in(self.fits_in_index).then(search);
        let recent = self.recent_for(class);
        self.choose_among(recent.chain(indexed.flatten().map(|(_, node)| node)), size, allows)
    }

    /// As `choose`, in some racks.
    pub(crate) fn choose_in_racks(
        &self,
        racks: &[NameKey],
        size: &Resources,
        class: Class,
        allows: impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        if class.is_in(self.fits_in_index) {
            let nodes = racks.iter().filter_map(|rack| self.by_rack.get(rack));
            let best =
                nodes.filter_map(|nodes| self.choose_among(nodes.iter().copied(), size, &allows));
            return best.min_by_key(|&node| self.rank(&self[node].free(), self[node].arrival));
        }
        let recent = self.recent_for(class);
        self.choose_among(
            recent.filter(|&it| racks.binary_search(&self[it].rack).is_ok()),
            size,
            allows,
        )
    }

    /// As `choose`, by looking at each of a few nodes.
    pub(crate) fn choose_among(
        &self,
        nodes: impl Iterator<Item = NodeIndex>,
        size: &Resources,
        allows: impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        let ranked = nodes.filter(|&node| !self.is_full[node]).filter_map(|node| {
            let (entry, free) = (&self[node], self[node].free());
            let can_take = size.fits_in(&free) && !entry.is_draining() && allows(node);
            can_take.then(|| (self.rank(&free, entry.arrival), node))
        });
        ranked.min().map(|(_, node)| node)
    }
}

impl std::ops::Index<NodeIndex> for Pool {
    type Output = Node;

    #[inline(always)]
    fn index(&self, node: NodeIndex) -> &Node {
        &self.nodes[node]
    }
}
