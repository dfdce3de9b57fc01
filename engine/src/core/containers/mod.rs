//! One shard's containers, at 16 bytes each and 4 more in a list of their ask's.
//!
//! A node's containers lie together, so an id tells the node, and a node's releases and the grants
//! that follow touch the same few cache lines. Each container is in its ask's list exactly once,
//! which is how an app that finishes finds them.

mod pages;

use std::cmp::Reverse;

use super::indices::{AskIndex, ByNode, NodeIndex};
use crate::collections::{Dense, prefetch_at};
use crate::model::{
    ContainerId, ContainerIndex, GpuSet, MAX_CONTAINERS_PER_SHARD, Partitions, ShardId, Time,
};
use pages::{Cell, List, Pages};

/// How many slots a node takes at a time.
const PAGE: u32 = 8;
const MOST_PAGES: usize = MAX_CONTAINERS_PER_SHARD / PAGE as usize;

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Slot {
    /// Odd while its id is good.
    generation: u32,
    ask: AskIndex,
    /// Its position in its ask's list. In a free slot, the node's next free one.
    link: u32,
    /// Higher for a container that started later.
    age: u32,
}

impl Cell for Slot {
    /// A slot whose generations have run out is set aside, so that no id comes twice.
    #[inline(always)]
    fn set_free(&mut self, next: u32) -> bool {
        self.link = next;
        self.generation != u32::MAX - 1
    }

    #[inline(always)]
    fn next_free(&self) -> u32 {
        self.link
    }

    fn is_used(&self) -> bool {
        self.generation % 2 == 1
    }
}

/// An entry of an ask's list. A free one is the complement of the next, so it has its top bit set.
impl Cell for ContainerIndex {
    #[inline(always)]
    fn set_free(&mut self, next: u32) -> bool {
        self.0 = !next;
        true
    }

    #[inline(always)]
    fn next_free(&self) -> u32 {
        !self.0
    }

    fn is_used(&self) -> bool {
        self.0 <= pages::END
    }
}

pub(crate) struct Containers {
    shard: ShardId,
    slots: Pages<Slot, PAGE>,
    by_node: ByNode<List>,
    /// By page of slots.
    nodes: Vec<NodeIndex>,
    entries: Pages<ContainerIndex, 8>,
    by_ask: Dense<AskIndex, List>,
    /// Written only for the containers that want GPUs.
    gpus: Dense<ContainerIndex, GpuSet>,
    /// Written only for containers with terms, and while preemption is on, which counts lost work.
    starts: Dense<ContainerIndex, Time>,
    live: usize,
    next_age: u32,
}

impl Containers {
    pub(super) fn new(shard: ShardId, partitions: Partitions) -> Self {
        Self {
            shard,
            slots: Pages::default(),
            by_node: ByNode::new(partitions),
            nodes: Vec::new(),
            entries: Pages::default(),
            by_ask: Dense::default(),
            gpus: Dense::default(),
            starts: Dense::default(),
            live: 0,
            next_age: 0,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.live
    }

    /// How many more there is room for, even if each needs a page.
    #[inline]
    pub(crate) fn spare(&self) -> usize {
        MOST_PAGES.saturating_sub(self.slots.pages_in_use())
    }

    pub(super) fn has_room_on_a_new_node(&self, count: usize) -> bool {
        count <= self.spare() * PAGE as usize
    }

    #[inline(always)]
    fn slot(&self, container: ContainerIndex) -> &Slot {
        &self.slots.cells[container.0 as usize]
    }

    #[inline]
    pub(crate) fn id(&self, container: ContainerIndex) -> ContainerId {
        ContainerId::new(self.shard, container.0, self.slot(container).generation)
    }

    /// For an id that may be anything.
    #[inline]
    pub(crate) fn find(&self, id: ContainerId) -> Option<ContainerIndex> {
        let slot = self.slots.cells.get(id.index_in_shard())?;
        (slot.is_used() && self.id(id.slot()) == id).then_some(id.slot())
    }

    #[inline]
    pub(crate) fn ask_of(&self, container: ContainerIndex) -> AskIndex {
        self.slot(container).ask
    }

    #[inline]
    pub(crate) fn node_of(&self, container: ContainerIndex) -> NodeIndex {
        self.nodes[(container.0 / PAGE) as usize]
    }

    /// For a container that wants GPUs.
    pub(super) fn gpus_of(&self, container: ContainerIndex) -> GpuSet {
        self.gpus[container]
    }

    /// Its start, or an earlier time if it started while preemption was off.
    pub(crate) fn start_of(&self, container: ContainerIndex) -> Time {
        self.starts.get(container).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn count_on(&self, node: NodeIndex) -> u32 {
        self.by_node[node].len()
    }

    #[inline]
    pub(super) fn count_of(&self, ask: AskIndex) -> u32 {
        self.by_ask[ask].len()
    }

    /// In no order, as is `of_ask`.
    pub(crate) fn on_node(&self, node: NodeIndex) -> impl Iterator<Item = ContainerIndex> {
        self.slots.positions(&self.by_node[node]).map(ContainerIndex)
    }

    pub(crate) fn of_ask(&self, ask: AskIndex) -> impl Iterator<Item = ContainerIndex> {
        self.entries.positions(&self.by_ask[ask]).map(|at| self.entries.cells[at as usize])
    }

    pub(crate) fn newest_first(
        &self,
        containers: impl Iterator<Item = ContainerIndex>,
    ) -> Vec<ContainerIndex> {
        let mut containers: Vec<_> = containers
            .inspect(|&it| self.slots.prefetch(it.0))
            .inspect(|&it| self.prefetch_page(it))
            .collect();
        containers.sort_by_cached_key(|&it| Reverse(self.slot(it).age));
        containers
    }

    #[inline(always)]
    pub(super) fn prefetch_page(&self, container: ContainerIndex) {
        prefetch_at(&self.nodes, (container.0 / PAGE) as usize);
    }

    #[inline(always)]
    pub(super) fn prefetch_node(&self, node: NodeIndex) {
        self.by_node.prefetch(node);
    }

    #[inline(always)]
    pub(super) fn prefetch_removal(&self, container: ContainerIndex) {
        self.by_ask.prefetch(self.slot(container).ask);
        self.entries.prefetch(self.slot(container).link);
    }

    #[inline(always)]
    pub(super) fn prefetch_ask(&self, ask: AskIndex) {
        self.by_ask.prefetch(ask);
    }

    #[inline(always)]
    pub(super) fn prefetch_insertion(&self, ask: AskIndex) {
        self.entries.prefetch_free(&self.by_ask[ask]);
    }

    pub(super) fn add_node(&mut self, node: NodeIndex) {
        self.by_node.reset(node);
    }

    pub(super) fn add_ask(&mut self, ask: AskIndex) {
        self.by_ask.at(ask);
    }

    pub(super) fn set_gpus(&mut self, container: ContainerIndex, gpus: GpuSet) {
        *self.gpus.at(container) = gpus;
    }

    #[inline]
    pub(super) fn set_start(&mut self, container: ContainerIndex, now: Time) {
        *self.starts.at(container) = now;
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, ask: AskIndex, node: NodeIndex) -> ContainerId {
        let age = self.take_age();
        let (container, slot) = self.slots.insert(&mut self.by_node[node], |page| {
            assign_page(&mut self.nodes, page, node);
        });
        let (link, entry) = self.entries.insert(&mut self.by_ask[ask], drop);
        let generation = slot.generation + 1;
        (*slot, *entry) = (Slot { generation, ask, link, age }, ContainerIndex(container));
        self.live += 1;
        ContainerId::new(self.shard, container, generation)
    }

    /// An id that no other container has had or will have, and that is stale from the start.
    pub(super) fn stale_id(&mut self, node: NodeIndex) -> ContainerId {
        let (container, slot) = self.slots.insert(&mut self.by_node[node], |page| {
            assign_page(&mut self.nodes, page, node);
        });
        slot.generation += 2;
        let id = ContainerId::new(self.shard, container, slot.generation - 1);
        self.slots.remove(&mut self.by_node[node], container);
        id
    }

    /// Makes it a container of another ask.
    pub(super) fn reassign(&mut self, container: ContainerIndex, ask: AskIndex) {
        let slot = &mut self.slots.cells[container.0 as usize];
        self.entries.remove(&mut self.by_ask[slot.ask], slot.link);
        let (link, entry) = self.entries.insert(&mut self.by_ask[ask], drop);
        (*slot, *entry) = (Slot { ask, link, ..*slot }, container);
    }

    pub(super) fn make_newest(&mut self, container: ContainerIndex) {
        self.slots.cells[container.0 as usize].age = self.take_age();
    }

    pub(super) fn widen(&mut self, partitions: Partitions) {
        self.by_node.widen(partitions);
    }

    /// For a node that has a new label.
    pub(super) fn relocate(&mut self, from: NodeIndex, to: NodeIndex) {
        self.by_node.relocate(from, to);
        self.slots.pages(&self.by_node[to]).for_each(|page| self.nodes[page as usize] = to);
    }

    /// Makes the id stale, if it is good, ahead of `remove`.
    #[inline(always)]
    pub(super) fn revoke(&mut self, id: ContainerId) -> bool {
        let Some(slot) = self.slots.cells.get_mut(id.index_in_shard()) else { return false };
        let is_good = id.shard() == self.shard
            && id.generation() % 2 == 1
            && slot.generation == id.generation();
        if is_good {
            slot.generation = id.generation() + 1;
        }
        is_good
    }

    /// Its id must have been revoked. Gives how many containers its ask has left.
    #[inline(always)]
    pub(super) fn remove(&mut self, container: ContainerIndex, node: NodeIndex) -> u32 {
        let Slot { ask, link, .. } = *self.slot(container);
        self.slots.remove(&mut self.by_node[node], container.0);
        self.live -= 1;
        let list = &mut self.by_ask[ask];
        self.entries.remove(list, link);
        list.len()
    }

    #[inline(always)]
    fn take_age(&mut self) -> u32 {
        if self.next_age == u32::MAX {
            self.renumber_ages();
        }
        self.next_age += 1;
        self.next_age - 1
    }

    /// Closes the gaps between the ages, once in four billion grants.
    #[cold]
    fn renumber_ages(&mut self) {
        let mut live: Vec<_> = self.slots.cells.iter_mut().filter(|slot| slot.is_used()).collect();
        live.sort_by_cached_key(|slot| slot.age);
        self.next_age = live.len() as u32;
        (0..).zip(live).for_each(|(age, slot)| slot.age = age);
    }
}

#[inline(always)]
fn assign_page(nodes: &mut Vec<NodeIndex>, page: u32, node: NodeIndex) {
    assert!((page as usize) < MOST_PAGES, "the shard's ids have run out");
    nodes.resize(nodes.len().max(page as usize + 1), node);
    nodes[page as usize] = node;
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASK: AskIndex = AskIndex(0);
    const NODES: [NodeIndex; 2] = [NodeIndex(0), NodeIndex(1)];

    fn empty() -> Containers {
        let mut containers = Containers::new(ShardId::new(0), Partitions::new(1));
        NODES.into_iter().for_each(|node| containers.add_node(node));
        containers.add_ask(ASK);
        containers
    }

    fn release(containers: &mut Containers, container: ContainerIndex) {
        assert!(containers.revoke(containers.id(container)));
        containers.remove(container, containers.node_of(container));
    }

    #[test]
    fn the_newest_comes_first_when_slots_are_used_again_and_ages_wrap() {
        let (mut containers, mut model) = (empty(), Vec::new());
        containers.next_age = u32::MAX - 50;
        for step in 0..200 {
            model.insert(0, containers.insert(ASK, NODES[step % 2]).slot());
            if step % 3 == 2 {
                release(&mut containers, model.remove(step * 7 % model.len()));
            }
            assert_eq!(containers.newest_first(containers.of_ask(ASK)), model);
            let everywhere = NODES.into_iter().flat_map(|node| containers.on_node(node));
            assert_eq!(containers.newest_first(everywhere), model);
        }
    }

    #[test]
    fn an_empty_node_leaves_its_pages_to_others_and_their_ids_stay_stale() {
        let mut containers = empty();
        let first = containers.insert(ASK, NODES[0]).slot();
        let id = containers.id(first);
        release(&mut containers, first);
        assert_eq!(containers.insert(ASK, NODES[1]).slot(), first);
        assert_eq!((containers.node_of(first), containers.find(id)), (NODES[1], None));
    }

    #[test]
    fn a_slot_whose_generations_have_run_out_is_not_used_again() {
        let mut containers = empty();
        let worn = containers.insert(ASK, NODES[0]).slot();
        containers.slots.cells[worn.0 as usize].generation = u32::MAX - 2;
        release(&mut containers, worn);
        assert!((0..3 * PAGE).all(|_| containers.insert(ASK, NODES[0]).slot() != worn));
    }
}
