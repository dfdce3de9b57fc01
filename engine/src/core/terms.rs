//! The open asks that have an estimate or that watch a placement tag, and this shard's part of the
//! counts of tags.

use std::collections::BTreeSet;
use std::time::Duration;

use super::indices::AskIndex;
use crate::model::{ByName, NameKey};
use crate::shared::Terms;

#[derive(Default)]
pub(crate) struct TermsIndex {
    /// Without those of gangs.
    estimated: BTreeSet<(Duration, AskIndex)>,
    watchers: BTreeSet<(NameKey, AskIndex)>,
    /// It has no key with a count of 0.
    counted: ByName<u32>,
}

fn estimate_of(terms: &Terms) -> Option<Duration> {
    terms.estimate.filter(|_| terms.gang.is_none())
}

fn watched_by(terms: &Terms) -> impl Iterator<Item = NameKey> {
    terms.constraints.iter().flat_map(|it| it.watched_tags())
}

impl TermsIndex {
    pub(super) fn open(&mut self, ask: AskIndex, terms: &Terms) {
        self.estimated.extend(estimate_of(terms).map(|it| (it, ask)));
        self.watchers.extend(watched_by(terms).map(|it| (it, ask)));
    }

    pub(super) fn close(&mut self, ask: AskIndex, terms: &Terms) {
        estimate_of(terms).inspect(|&it| _ = self.estimated.remove(&(it, ask)));
        watched_by(terms).for_each(|it| _ = self.watchers.remove(&(it, ask)));
    }

    /// Those whose containers run for no longer than `most`.
    pub(crate) fn ending_within(&self, most: Duration) -> impl Iterator<Item = AskIndex> {
        self.estimated.range(..=(most, AskIndex::NONE)).map(|it| it.1)
    }

    pub(super) fn watchers_of(&self, tag: NameKey) -> impl Iterator<Item = AskIndex> {
        self.watchers.range((tag, AskIndex(0))..=(tag, AskIndex::NONE)).map(|it| it.1)
    }

    pub(super) fn all_watchers(&self) -> impl Iterator<Item = AskIndex> {
        self.watchers.iter().map(|it| it.1)
    }

    pub(super) fn count(&mut self, keys: &[NameKey]) {
        keys.iter().for_each(|&key| *self.counted.entry(key).or_default() += 1);
    }

    pub(super) fn uncount(&mut self, keys: &[NameKey]) {
        for key in keys {
            let left = self.counted.remove(key).expect("it was counted") - 1;
            self.counted.extend((left > 0).then_some((*key, left)));
        }
    }

    pub(super) fn counted(&self) -> Vec<(NameKey, u32)> {
        self.counted.iter().map(|(&key, &count)| (key, count)).collect()
    }
}
