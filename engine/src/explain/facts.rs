//! What the reasons of many apps rest on, each worked out when it is first needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;

use super::Reason;
use crate::metrics::Census;
use crate::model::{NameKey, Partition, QueueSlot, ResourceType, Resources};
use crate::registry::{Queue, Registry, Shares};
use crate::rules::measure::Measure;
use crate::rules::user_limit::{ActiveUsers, UserLimit, UserTerms};
use crate::shared::Shared;

/// An ask's partition, size and GPU models.
type Like = (Partition, Vec<(ResourceType, u64)>, Box<[NameKey]>);
pub(super) type Answers = RefCell<HashMap<Like, Option<Reason>>>;

pub(super) struct Facts<'a> {
    pub(super) shared: &'a Shared,
    pub(super) registry: &'a Registry,
    /// Why no node could hold it, if none could.
    pub(super) unfit: Answers,
    pub(super) room: Answers,
    /// How often a node was looked at.
    pub(super) nodes_seen: Cell<u64>,
    /// By partition.
    shares: Box<[OnceCell<Shares>]>,
    census: OnceCell<Census<'a>>,
    user_limits: RefCell<HashMap<(QueueSlot, Partition), UserLimit>>,
}

impl<'a> Facts<'a> {
    pub(super) fn new(shared: &'a Shared, registry: &'a Registry) -> Self {
        Self {
            shared,
            registry,
            unfit: Answers::default(),
            room: Answers::default(),
            nodes_seen: Cell::new(0),
            shares: registry.cluster.iter().map(|_| OnceCell::new()).collect(),
            census: OnceCell::new(),
            user_limits: RefCell::default(),
        }
    }

    pub(super) fn share_of(&self, leaf: QueueSlot, partition: Partition) -> &Resources {
        let make =
            || Shares::instantaneous(self.registry, partition, self.shared.size_of(partition));
        let shares = self.shares[partition].get_or_init(make);
        shares.of(self.registry, leaf)
    }

    /// The user's limit, unless `used` is plainly within it. Only one that moves with who is active
    /// takes a look at every ask. `more` is the part of `used` that the user has yet to get.
    pub(super) fn user_limit_near(
        &self,
        user: &Queue,
        partition: Partition,
        used: &Resources,
        more: &Resources,
    ) -> Option<Resources> {
        let (registry, weight) = (self.registry, user.user_weight());
        let leaf = registry.queue(user.parent);
        let measure = Measure::new(&registry.config, &registry.cluster[partition]);
        let (terms, allotment) =
            (UserTerms::of(&leaf.settings), &registry.allotments(leaf)[partition]);
        if let Some(fixed) = UserLimit::if_fixed(terms, allotment, &measure) {
            return Some(fixed.of(weight, &measure));
        }
        let (usage, nobody) = (leaf.state.usage(partition).plus(more), ActiveUsers::default());
        let least = UserLimit::new(terms, allotment, &usage, &nobody, &measure);
        if measure.compare(&used.plus(measure.min), &least.of(weight, &measure)).is_le() {
            return None;
        }
        let census = self.census.get_or_init(|| Census::take(self.shared, registry));
        if !more.is_zero() {
            return Some(census.user_limit_with(leaf, partition, more).of(weight, &measure));
        }
        let mut limits = self.user_limits.borrow_mut();
        let limit = limits.entry((leaf.slot, partition));
        Some(limit.or_insert_with(|| census.user_limit(leaf, partition)).of(weight, &measure))
    }
}
