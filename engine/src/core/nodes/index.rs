//! The nodes that have room, in the order of the placement policy, apart for each GPU model.

use crate::core::forest::{AtLeast, Rank};
use crate::core::indices::NodeIndex;
use crate::model::{NameKey, Resources};

/// The journal keeps so many changes for each node that is in the index, and for a few more.
const KEPT_FOR_EACH: usize = 8;

#[derive(Default)]
pub(super) struct RoomIndex {
    forest: AtLeast<NodeIndex>,
    len: usize,
    /// The nodes that have lately entered or left, for the placements that keep scores.
    journal: Option<Vec<NodeIndex>>,
    /// How many changes came before those.
    forgotten: usize,
}

impl RoomIndex {
    pub(super) fn new(keeps_journal: bool) -> Self {
        Self { journal: keeps_journal.then(Vec::new), ..Self::default() }
    }

    /// The node of lowest rank with room for `size`, of a GPU model that is `searched`, that `allows`.
    #[inline]
    pub(super) fn first_fit(
        &self,
        size: &Resources,
        searched: impl Fn(NameKey) -> bool,
        allows: impl FnMut(NodeIndex) -> bool,
    ) -> Option<(Rank, NodeIndex)> {
        self.forest.first(|model| searched(NameKey(model)), size, allows)
    }

    pub(super) fn each_fit(
        &self,
        size: &Resources,
        models: &[NameKey],
        visit: impl FnMut(NodeIndex),
    ) {
        self.forest.each(|model| NameKey(model).is_among(models), size, visit);
    }

    #[inline]
    pub(super) fn prefetch(&self, node: NodeIndex) {
        self.forest.prefetch(node);
    }

    #[inline]
    pub(super) fn insert(&mut self, node: NodeIndex, model: NameKey, rank: Rank, room: &Resources) {
        self.forest.insert(model.0, node, rank, room);
        self.len += 1;
        self.note(node);
    }

    #[inline]
    pub(super) fn remove(&mut self, node: NodeIndex, model: NameKey) {
        self.forest.remove(model.0, node);
        self.len -= 1;
        self.note(node);
    }

    #[inline]
    fn note(&mut self, node: NodeIndex) {
        let Some(journal) = &mut self.journal else { return };
        if journal.len() > KEPT_FOR_EACH * (self.len + 16) {
            self.forgotten += journal.drain(..journal.len() / 2).len();
        }
        journal.push(node);
    }

    /// How many changes there have been.
    pub(super) fn changes(&self) -> usize {
        self.forgotten + self.journal.as_ref().map_or(0, Vec::len)
    }

    /// The nodes of the changes after the first `seen`, unless some are forgotten.
    pub(super) fn changed_since(&self, seen: usize) -> Option<&[NodeIndex]> {
        self.journal.as_ref()?.get(seen.checked_sub(self.forgotten)?..)
    }
}
