//! The indexed nodes in the order of their scores for one size class. Only a node that has changed
//! is scored again.

use std::collections::BTreeSet;

use super::node::Location;
use super::{Node, NodeIndex, Pool};
use crate::collections::Table;
use crate::core::indices::Class;
use crate::model::{NameKey, Resources};

/// Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Score(i64);

impl Score {
    pub(super) fn new(value: f64) -> Self {
        // The bits of a float's magnitude order it.
        let magnitude = value.abs().to_bits() as i64;
        Self(if value < 0.0 { -magnitude } else { magnitude })
    }
}

#[derive(Default)]
pub(super) struct Scores {
    /// What they were worked out for: a size, GPU models, and a version of the known asks.
    basis: Option<(Resources, Box<[NameKey]>, u64)>,
    /// How many of the index's changes they have followed.
    seen: usize,
    in_order: BTreeSet<(Score, NodeIndex)>,
    by_node: Table<NodeIndex, Score>,
}

impl Scores {
    pub(super) fn in_order(&self) -> impl Iterator<Item = NodeIndex> {
        self.in_order.iter().map(|it| it.1)
    }

    pub(super) fn update(
        &mut self,
        pool: &Pool,
        class: Class,
        version: u64,
        score: impl Fn(&Node) -> Option<Score>,
    ) {
        let (size, models) = (&***pool.classes().floor(class), pool.classes().models(class));
        let is_same =
            |it: &(Resources, Box<[_]>, u64)| (&it.0, &*it.1, it.2) == (size, models, version);
        let changed = pool.indexed().changed_since(self.seen);
        self.seen = pool.indexed().changes();
        // Where few nodes have room, it is quicker to find those than to follow the others.
        match changed.filter(|it| {
            it.len() <= self.in_order.len() && self.basis.as_ref().is_some_and(is_same)
        }) {
            Some(changed) => {
                let is_wanted = |it: &&Node| {
                    it.location == Location::Indexed && it.gpu_model().is_among(models)
                };
                for &node in changed {
                    self.set(node, pool.get(node).filter(is_wanted).and_then(&score));
                }
            }
            None => {
                self.in_order.iter().for_each(|it| _ = self.by_node.remove(it.1));
                let mut all = Vec::new();
                let add = |node| all.extend(score(&pool[node]).map(|it| (it, node)));
                pool.indexed().each_fit(size, models, add);
                all.iter().for_each(|&(score, node)| self.by_node.insert(node, score));
                self.in_order = all.into_iter().collect();
                self.basis = Some((size.clone(), models.into(), version));
            }
        }
    }

    fn set(&mut self, node: NodeIndex, new: Option<Score>) {
        if self.by_node.get(node) == new.as_ref() {
            return;
        }
        self.by_node.remove(node).inspect(|&old| _ = self.in_order.remove(&(old, node)));
        if let Some(new) = new {
            self.by_node.insert(node, new);
            self.in_order.insert((new, node));
        }
    }
}
