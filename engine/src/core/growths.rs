//! The asks that this shard has opened to grow its containers.

use std::collections::BTreeMap;

use super::indices::AskIndex;
use crate::model::AskId;

#[derive(Default)]
pub(super) struct Growths {
    /// By the closed ask that the container has to itself.
    waiting: BTreeMap<AskIndex, AskId>,
    /// Those whose container has ended or changed. Each stays until it is closed, for a ledger.
    needless: Vec<AskId>,
}

impl Growths {
    pub(super) fn get(&self, own: AskIndex) -> Option<AskId> {
        self.waiting.get(&own).copied()
    }

    pub(super) fn insert(&mut self, own: AskIndex, growth: AskId) {
        self.waiting.insert(own, growth);
    }

    /// For any ask that is removed.
    #[inline(always)]
    pub(super) fn note_removal(&mut self, ask: AskIndex) {
        if !self.waiting.is_empty() {
            self.needless.extend(self.waiting.remove(&ask));
        }
    }

    #[inline]
    pub(super) fn next_needless(&self) -> Option<AskId> {
        self.needless.last().copied()
    }

    /// For the one that `next_needless` gave.
    pub(super) fn note_closed(&mut self) {
        self.needless.pop();
    }

    /// Some may be closed.
    pub(super) fn all(&self) -> impl Iterator<Item = AskId> {
        self.waiting.values().chain(&self.needless).copied()
    }
}
