//! Every shard's nodes and containers, as this shard last heard of them.
//!
//! Its own are always up to date. A plan that rests on a stale node of another shard is voted down there.

use std::collections::BTreeSet;

use crate::collections::{Table, bits};
use crate::core::{Core, NodeIndex};
use crate::model::{NodeId, NodeSlot, Partition, Resources, Time, WHOLE};
use crate::rules::Room;
use crate::shared::{NodeState, Role, Tenant};
use crate::sync::Arc;

#[derive(Default)]
pub(super) struct Map {
    nodes: Table<NodeSlot, Arc<NodeState>>,
    /// For each 64 nodes, a bit for those that have anything free of each of the first three types.
    has_free: Vec<[u64; 3]>,
    /// The sum of all rooms, in every partition.
    free: Resources,
    /// When some container of each node is expected to end.
    ends: BTreeSet<(Time, NodeSlot)>,
    /// A bit for each shard that is dead or does not answer.
    unusable: u64,
    /// Grows whenever a gang that fitted nowhere, however long it waited, might.
    version: u64,
    /// The last state that was replaced, for its memory.
    spare: Option<Arc<NodeState>>,
}

impl Map {
    pub(super) fn version(&self) -> u64 {
        self.version
    }

    pub(super) fn free(&self) -> &Resources {
        &self.free
    }

    pub(super) fn set_unusable(&mut self, shards: u64) {
        self.version += u64::from(shards != std::mem::replace(&mut self.unusable, shards));
    }

    fn serves(&self, node: &NodeState, partition: Partition) -> bool {
        node.partition == partition
            && !node.is_draining
            && node.site.node.shard().bit() & self.unusable == 0
    }

    /// None unless it takes containers in the partition.
    pub(super) fn at(&self, slot: NodeSlot, partition: Partition) -> Option<&NodeState> {
        self.nodes.get(slot).map(|it| &**it).filter(|it| self.serves(it, partition))
    }

    pub(super) fn get(&self, id: NodeId, partition: Partition) -> Option<&NodeState> {
        self.at(id.slot(), partition).filter(|it| it.site.node == id)
    }

    /// With those that take no containers.
    pub(super) fn everywhere(&self) -> impl Iterator<Item = &NodeState> {
        self.nodes.iter().map(|it| &**it.1)
    }

    pub(super) fn all(&self, partition: Partition) -> impl Iterator<Item = &NodeState> {
        self.everywhere().filter(move |it| self.serves(it, partition))
    }

    /// Those that may have room for `size`.
    pub(super) fn open_to(
        &self,
        size: &Resources,
        partition: Partition,
    ) -> impl Iterator<Item = &NodeState> {
        let unneeded = size.first_three().map(|amount| if amount == 0 { u64::MAX } else { 0 });
        let slots = self.has_free.iter().enumerate().flat_map(move |(word, free)| {
            let open = (0..3).fold(u64::MAX, |open, kind| open & (free[kind] | unneeded[kind]));
            bits(open).map(move |bit| NodeSlot((word * 64 + bit) as u32))
        });
        slots.filter_map(move |slot| self.at(slot, partition))
    }

    /// Earliest first.
    pub(super) fn ends(&self, partition: Partition) -> impl Iterator<Item = (Time, &NodeState)> {
        self.ends.iter().filter_map(move |&(end, slot)| Some((end, self.at(slot, partition)?)))
    }

    /// Reads one of this shard's nodes again.
    pub(super) fn refresh(&mut self, core: &Core, node: NodeIndex) -> Option<Arc<NodeState>> {
        core.nodes().get(node)?;
        let mut spare = self.spare.take().filter(|it| Arc::strong_count(it) == 1);
        let state = match spare.as_mut().and_then(Arc::get_mut) {
            Some(old) => {
                *old = read(core, node, std::mem::take(&mut old.tenants));
                spare.expect("it was just filled")
            }
            None => Arc::new(read(core, node, Vec::new())),
        };
        self.set(state.site.node.slot(), Some(state.clone()));
        Some(state)
    }

    pub(super) fn set(&mut self, slot: NodeSlot, new: Option<Arc<NodeState>>) {
        let old = self.nodes.remove(slot);
        let ends = |state: &Option<Arc<NodeState>>,
                    other: &Option<Arc<NodeState>>,
                    visit: &mut dyn FnMut(Time)| {
            let others = other.as_ref().map_or(&[][..], |it| &it.tenants);
            let known = state
                .iter()
                .flat_map(|it| &it.tenants)
                .map(|it| it.end)
                .take_while(|&end| end != Time::NEVER);
            known
                .filter(|end| others.binary_search_by_key(end, |it| it.end).is_err())
                .for_each(visit);
        };
        ends(&old, &new, &mut |end| _ = self.ends.remove(&(end, slot)));
        ends(&new, &old, &mut |end| _ = self.ends.insert((end, slot)));
        old.iter().for_each(|it| self.free.subtract(&it.room.free));
        new.iter().for_each(|it| self.free.add(&it.room.free));

        let (word, bit) = (slot.0 as usize / 64, slot.0 % 64);
        self.has_free.resize(self.has_free.len().max(word + 1), [0; 3]);
        let free = new.as_ref().map_or([0; 3], |it| it.room.free.first_three());
        for (mask, amount) in self.has_free[word].iter_mut().zip(free) {
            *mask = *mask & !(1 << bit) | u64::from(amount > 0) << bit;
        }
        let is_as_before =
            old.as_deref().zip(new.as_deref()).is_some_and(|(old, new)| offers_no_more(old, new));
        self.version += u64::from(!is_as_before);
        new.into_iter().for_each(|it| self.nodes.insert(slot, it));
        self.spare = old;
    }
}

/// Whether the node could hold no more than before, once its workers have ended.
fn offers_no_more(old: &NodeState, new: &NodeState) -> bool {
    let masters = |it: &NodeState| it.tenants.iter().filter(|it| it.role == Role::Master).count();
    (old.site.node, old.partition, old.is_draining)
        == (new.site.node, new.partition, new.is_draining)
        && old.size == new.size
        && new.holds >= old.holds
        && masters(new) >= masters(old)
}

/// `tenants` is taken for its memory. They come sorted by their ends.
fn read(core: &Core, index: NodeIndex, mut tenants: Vec<Tenant>) -> NodeState {
    let (node, config, containers) = (&core.nodes()[index], core.cx().config(), core.containers());
    let serving = |set| node.devices.as_ref().map(|it| it.serving(set)).unwrap_or_default();
    let is_warned =
        |id| node.holds > 0 && core.holds().victims_on(index).any(|it| it.container.id == id);
    tenants.clear();
    tenants.extend(core.guaranteed_on(index).map(|container| {
        let (id, ask, start) =
            (containers.id(container), core.ask_of(container), containers.start_of(container));
        let role = match () {
            () if ask.is_essential() => Role::Essential,
            () if ask.is_master() => Role::Master,
            () if is_warned(id) => Role::Leaving,
            () => Role::Worker,
        };
        Tenant {
            id,
            app: ask.app_id,
            size: Resources::clone(&ask.size),
            gpu: config.gpu_in(&ask.size),
            devices: serving(core.gpus_of(container)),
            start,
            end: ask.terms().and_then(|it| it.estimate).map_or(Time::NEVER, |it| start + it),
            role,
            is_borrowed: ask.is_borrowed(),
            gang: ask.gang().map(|(gang, kind)| (gang.clone(), kind)),
        }
    }));
    if config.confirms_stops {
        tenants.extend(core.stopping().on(index).filter(|it| !it.room.is_zero()).map(|stop| {
            Tenant {
                id: stop.container.id,
                app: stop.container.app,
                size: stop.room.clone(),
                gpu: config.gpu_in(&stop.room),
                devices: serving(stop.container.gpus),
                start: Time::ZERO,
                end: Time::ZERO,
                role: Role::Leaving,
                is_borrowed: false,
                gang: None,
            }
        }));
    }
    tenants.sort_unstable_by_key(|it| it.end);
    let mut room = Room { free: core.free_with_kept(index), ..Room::default() };
    for (device, free) in
        node.devices.iter().filter(|_| node.gpu_holds == 0).flat_map(|it| it.free().enumerate())
    {
        match free {
            0 => {}
            WHOLE => room.idle |= 1 << device,
            _ => room.shares.push((device, free)),
        }
    }
    NodeState {
        site: node.site(),
        partition: index.partition(),
        size: node.size.clone(),
        room,
        is_draining: node.is_draining(),
        holds: node.holds,
        tenants,
    }
}
