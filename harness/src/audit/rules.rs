//! A configuration's limits, as plain data with every default and inheritance filled in.

use std::collections::BTreeMap;
use std::sync::Arc;

use allotter::{Calculator, ResourceType, Resources};

/// A bound on one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cap {
    Amount(u64),
    /// Of the cluster for a fair queue, and of the parent's maximum for a capacity queue.
    Percent(u8),
}

/// A capacity queue's claim to its parent's guarantee.
#[derive(Clone, Debug)]
pub enum Guarantee {
    Percent(f64),
    Weight(f64),
    Amounts(Resources),
}

#[derive(Clone, Debug, Default)]
pub struct QueueRules {
    /// If set, a queue of the other kind at this path counts as undeclared.
    pub is_leaf: Option<bool>,
    /// By partition. Types and partitions that are left out are unlimited.
    pub maxima: Vec<Vec<(ResourceType, Cap)>>,
    /// A fair queue's minimum on the nodes with no label, to which its maximum there is raised.
    pub min: Resources,
    /// A fair queue's weight, if it is not 1.
    pub weight: Option<f64>,
    /// Whether a fair queue shares out every type, and not memory alone.
    pub is_drf: bool,
    /// By partition. The default is a weight of 1 on the nodes with no label, and of 0 elsewhere.
    pub guarantees: Vec<Guarantee>,
    /// The partitions that a leaf may not ask for.
    pub barred: Vec<usize>,
    /// By model, in thousandths.
    pub gpu_quotas: BTreeMap<String, u64>,
    pub am_share: Option<f64>,
    pub user_limit_factor: Option<f64>,
    /// If it is not 100.
    pub min_user_limit_percent: Option<f64>,
    pub user_weights: BTreeMap<String, f64>,
    /// For the dynamic queues directly beneath a fair queue, or the leaves beneath a capacity one.
    pub dynamic: Option<Arc<QueueRules>>,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// By full path.
    pub queues: BTreeMap<String, Arc<QueueRules>>,
    /// For any other queue.
    pub undeclared: Arc<QueueRules>,
    /// For capacity queues: the calculator and the minimum container.
    pub capacity: Option<(Calculator, Resources)>,
    /// How many labels there are.
    pub labels: usize,
    /// The partitions whose labels are non-exclusive.
    pub lent: Vec<usize>,
    /// Whether recent usage lowers weights.
    pub has_half_life: bool,
    /// How many opportunistic containers may wait on a node.
    pub max_queue_length: usize,
    /// Whether they are known to borrow nothing that is allocated.
    pub never_lends: bool,
}

impl Rules {
    pub(super) fn of(&self, path: &str, is_leaf: bool) -> Arc<QueueRules> {
        let declared = |path: &str, is_leaf| {
            self.queues.get(path).filter(|rules| rules.is_leaf.is_none_or(|it| it == is_leaf))
        };
        let levels = if self.capacity.is_some() { usize::from(is_leaf) * usize::MAX } else { 1 };
        let above = || ancestors(path).take(levels).find_map(|it| declared(it, false));
        let rules = declared(path, is_leaf).or_else(|| above()?.dynamic.as_ref());
        rules.unwrap_or(&self.undeclared).clone()
    }
}

/// Nearest first.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('.').map(|(at, _)| &path[..at])
}

impl QueueRules {
    pub(super) fn min_in(&self, partition: usize, kind: ResourceType) -> i128 {
        if partition == 0 { self.min.get(kind).into() } else { 0 }
    }
}
