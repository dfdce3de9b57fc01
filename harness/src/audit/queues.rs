//! Hard limits hold.
//!
//! Events of different shards have no common order: one shard's grant can be read before the
//! other shard's release that made room for it. So a plain running sum would raise false alarms.
//! Each limited queue has two sums instead, and each is of containers that certainly ran together:
//!
//! - Across shards, those that were granted and that no command has yet been given to end.
//! - On each shard, those between their two events. With one shard this is exact.

use std::collections::BTreeMap;

use allotter::ShardId;

use super::Violation;
use super::amounts::{Amounts, Types};

struct LimitedQueue {
    path: String,
    maximum: Amounts,
    certainly_held: Amounts,
    held_by_shard: BTreeMap<ShardId, Amounts>,
}

/// The limited queues that an app is in or under.
#[derive(Clone)]
pub(super) struct Lineage(Vec<usize>);

#[derive(Default)]
pub(super) struct Queues(Vec<LimitedQueue>);

impl Queues {
    pub(super) fn limit(&mut self, path: &str, maximum: Amounts, types: &Types) {
        self.0.push(LimitedQueue {
            path: rooted(path),
            maximum,
            certainly_held: types.zero(),
            held_by_shard: BTreeMap::new(),
        });
    }

    pub(super) fn lineage(&self, leaf: &str) -> Lineage {
        let leaf = rooted(leaf);
        Lineage((0..self.0.len()).filter(|&at| is_within(&leaf, &self.0[at].path)).collect())
    }

    pub(super) fn charge_certain(&mut self, lineage: &Lineage, size: &Amounts) {
        lineage.0.iter().for_each(|&at| self.0[at].certainly_held.add(size));
    }

    pub(super) fn refund_certain(&mut self, lineage: &Lineage, size: &Amounts) {
        lineage.0.iter().for_each(|&at| self.0[at].certainly_held.subtract(size));
    }

    pub(super) fn charge_shard(&mut self, lineage: &Lineage, shard: ShardId, size: &Amounts) {
        for &at in &lineage.0 {
            let held = self.0[at].held_by_shard.entry(shard);
            held.and_modify(|held| held.add(size)).or_insert_with(|| size.clone());
        }
    }

    pub(super) fn refund_shard(&mut self, lineage: &Lineage, shard: ShardId, size: &Amounts) {
        for &at in &lineage.0 {
            self.0[at].held_by_shard.entry(shard).and_modify(|held| held.subtract(size));
        }
    }

    /// Judges a grant that has been charged.
    pub(super) fn check(
        &self,
        lineage: &Lineage,
        shard: ShardId,
        size: &Amounts,
        types: &Types,
    ) -> Result<(), Violation> {
        for queue in lineage.0.iter().map(|&at| &self.0[at]) {
            let sums = [&queue.certainly_held, &queue.held_by_shard[&shard]];
            if let Some(excess) = sums.iter().find_map(|sum| sum.excess(size, &queue.maximum)) {
                return Err(Violation::AboveMaximum {
                    queue: queue.path.clone(),
                    resource: types.name(excess.kind),
                    held: excess.held,
                    maximum: excess.bound,
                });
            }
        }
        Ok(())
    }
}

fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn rooted(path: &str) -> String {
    if is_within(path, "root") { path.into() } else { format!("root.{path}") }
}
