//! Who this shard is, what time it is, and the queues and apps as it knows them.
//!
//! Once a new version of the registry has been followed, `apps` and `queues` have each of its
//! entries once for each partition.

use std::sync::OnceLock;

use super::indices::{Reindex, widen};
use crate::accounting::{Flow, PartitionState};
use crate::collections::{Dense, Table, Vectors, bits};
use crate::config::{Config, Policy};
use crate::model::{
    AppId, AppIndex, Partition, Partitions, QueueIndex, QueueSlot, ResourceType, Resources,
    ShardId, Time,
};
use crate::registry::{App, Kind, Queue, Record, Registry, Shares};
use crate::rules::Allotment;
use crate::rules::am_share;
use crate::rules::fair_share::Family;
use crate::rules::measure::Measure;
use crate::rules::user_limit::UserTerms;
use crate::shared::{Link, Shared, signal};
use crate::sync::Arc;

/// Dividing a share among more children than this takes longer than a grant may.
const LARGE_FAMILY: usize = 32;

struct LocalQueue {
    record: Record<Queue>,
    parent: QueueIndex,
    allotment: Allotment,
    /// A user's, and a capacity leaf's. The record has them too, but several cache misses away.
    user_weight: f64,
    user_terms: UserTerms,
    /// Whether a key depends on how much its apps want, and not only on whether they want any.
    needs_exact_demand: bool,
    /// Of a fair parent's children.
    family: Family,
}

pub(crate) struct Context {
    id: ShardId,
    others: u64,
    partitions: Partitions,
    now: Time,
    vectors: Vectors,
    /// Those that were taken from the doorbell or raised here, and not yet acted on.
    signals: u64,
    tracks_containers: bool,
    has_gangs: bool,
    shared: Arc<Shared>,
    registry: Arc<Registry>,
    queues: Table<QueueIndex, LocalQueue>,
    apps: Table<AppIndex, Record<App>>,
    homes: Dense<AppIndex, QueueIndex>,
    /// By partition. Made when first read, and dropped when anything that they rest on changes.
    shares: Box<[OnceLock<Shares>]>,
    /// A bit for each partition whose idle nodes are lent.
    lent: u64,
}

impl Context {
    pub(super) fn new(id: ShardId, shared: Arc<Shared>) -> Self {
        let config = shared.registry.peek(|registry| registry.config.clone());
        Self {
            id,
            others: shared.all_shards() & !id.bit(),
            partitions: config.partitions(),
            shares: config.labels().map(|_| OnceLock::new()).collect(),
            lent: 0,
            now: Time::ZERO,
            vectors: Vectors::detect(),
            signals: signal::REGISTRY,
            tracks_containers: false,
            has_gangs: false,
            shared,
            registry: Arc::new(Registry::blank(config)),
            queues: Table::default(),
            apps: Table::default(),
            homes: Dense::default(),
        }
    }

    #[inline]
    pub(crate) fn id(&self) -> ShardId {
        self.id
    }

    /// A bit for each shard but this one.
    #[inline]
    pub(crate) fn others(&self) -> u64 {
        self.others
    }

    #[inline]
    pub(crate) fn partitions(&self) -> Partitions {
        self.partitions
    }

    /// How many resource types there are.
    #[inline]
    pub(crate) fn types(&self) -> usize {
        self.config().types.len()
    }

    #[inline]
    pub(crate) fn lent(&self) -> impl Iterator<Item = Partition> + use<> {
        bits(self.lent).map(|it| Partition(it as u8))
    }

    /// The queue's index as other shards know it.
    #[inline]
    pub(crate) fn shared_index(&self, queue: QueueIndex) -> QueueIndex {
        self.partitions.queue_among(Partitions::WIDEST, queue)
    }

    /// Its priority, if that counts, and what its user's recent usage multiplies its weight by.
    pub(crate) fn terms_of(&self, app: AppIndex) -> (i32, f64) {
        let (record, partition) = (self.app(app), self.partitions.of_app(app));
        let leaf = &self.queue(self.home_of(app)).path;
        let priority = if self.config().fair.ignores_priorities { 0 } else { record.priority };
        (priority, self.registry.history.factor_of_user(partition, leaf, &record.user))
    }

    pub(crate) fn queues(&self) -> impl Iterator<Item = QueueIndex> {
        self.queues.iter().map(|(queue, _)| queue)
    }

    pub(crate) fn apps(&self) -> impl Iterator<Item = AppIndex> {
        self.apps.iter().map(|(app, _)| app)
    }

    #[inline]
    pub(super) fn vectors(&self) -> Vectors {
        self.vectors
    }

    /// The time of the last pass.
    #[inline]
    pub(crate) fn now(&self) -> Time {
        self.now
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    #[inline]
    pub(crate) fn link(&self) -> &Link {
        self.shared.link(self.id)
    }

    #[inline]
    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    #[inline]
    pub(crate) fn config(&self) -> &Config {
        &self.registry.config
    }

    #[inline]
    pub(crate) fn app(&self, app: AppIndex) -> &App {
        &self.apps[app]
    }

    pub(crate) fn has_app(&self, app: AppIndex) -> bool {
        self.apps.get(app).is_some()
    }

    /// The app's attempt, if this shard knows the app.
    pub(crate) fn attempt_of(&self, app: AppId) -> Option<u32> {
        let record = self.apps.get(self.partitions.app(app.slot(), Partition::DEFAULT))?;
        (record.id == app).then_some(record.attempt)
    }

    #[inline]
    pub(crate) fn queue(&self, queue: QueueIndex) -> &Queue {
        &self.queues[queue].record
    }

    pub(crate) fn has_leaf(&self, queue: QueueIndex) -> bool {
        self.queues.get(queue).is_some_and(|it| it.record.kind == Kind::Leaf)
    }

    pub(crate) fn leaves(&self) -> impl Iterator<Item = QueueIndex> {
        self.queues.iter().filter(|(_, it)| it.record.kind == Kind::Leaf).map(|(leaf, _)| leaf)
    }

    /// `NONE` for a root.
    #[inline]
    pub(crate) fn parent_of(&self, queue: QueueIndex) -> QueueIndex {
        self.queues[queue].parent
    }

    /// What the app is directly in: its fair leaf, or its user in its capacity leaf.
    #[inline]
    pub(crate) fn home_of(&self, app: AppIndex) -> QueueIndex {
        self.homes[app]
    }

    pub(crate) fn leaf_of(&self, app: AppIndex) -> QueueIndex {
        let home = self.home_of(app);
        if self.config().is_capacity() { self.parent_of(home) } else { home }
    }

    /// The queue and those above it.
    pub(crate) fn lineage(&self, queue: QueueIndex) -> impl Iterator<Item = QueueIndex> {
        let parent = |&it: &_| Some(self.parent_of(it)).filter(|&it| it != QueueIndex::NONE);
        std::iter::successors(Some(queue), parent)
    }

    /// Every app is within `NONE`.
    pub(crate) fn is_within(&self, app: AppIndex, queue: QueueIndex) -> bool {
        queue == QueueIndex::NONE || self.lineage(self.home_of(app)).any(|it| it == queue)
    }

    pub(crate) fn allotment(&self, queue: QueueIndex) -> &Allotment {
        &self.queues[queue].allotment
    }

    pub(crate) fn user_weight(&self, user: QueueIndex) -> f64 {
        self.queues[user].user_weight
    }

    pub(crate) fn user_terms(&self, leaf: QueueIndex) -> UserTerms {
        self.queues[leaf].user_terms
    }

    #[inline]
    pub(super) fn prefetch_queue(&self, queue: QueueIndex) {
        self.queues.prefetch(queue);
    }

    /// What all shards have counted for the queue.
    pub(crate) fn state_of(&self, queue: QueueIndex) -> &PartitionState {
        self.queue(queue).state.of(self.partitions.of_queue(queue))
    }

    pub(crate) fn in_flight(&self, queue: QueueIndex, flow: Flow) -> Resources {
        self.state_of(queue).in_flight.amount(flow)
    }

    /// The calculator of the queue's partition.
    pub(crate) fn measure(&self, queue: QueueIndex) -> Measure<'_> {
        Measure::new(self.config(), &self.registry.cluster[self.partitions.of_queue(queue)])
    }

    pub(crate) fn fair_share_of(&self, queue: QueueIndex) -> &Resources {
        let partition = self.partitions.of_queue(queue);
        let shares = self.shares[partition].get_or_init(|| {
            Shares::instantaneous(&self.registry, partition, self.shared.size_of(partition))
        });
        shares.of(&self.registry, self.queue(queue).slot)
    }

    /// At most the fair share of an active leaf, in the same types. It takes no time in the number
    /// of queues, and is given only where the share itself would.
    pub(super) fn quick_bound_on_share(&self, leaf: QueueIndex) -> Option<Resources> {
        let mut parents = self.lineage(leaf).skip(1);
        parents
            .any(|it| self.queues[it].family.len() > LARGE_FAMILY)
            .then(|| self.least_share(leaf))?
    }

    fn least_share(&self, queue: QueueIndex) -> Option<Resources> {
        let partition = self.partitions.of_queue(queue);
        let Some(above) = self.queues.get(self.parent_of(queue)) else {
            return Some(self.shared.size_of(partition));
        };
        let is_drf = above.record.settings.fair.policy() == Policy::Drf;
        let (whole, own) = (self.least_share(self.parent_of(queue))?, self.queue(queue));
        let types = if is_drf { self.types() } else { 1 };
        let mut least =
            above.family.least_share(&whole, self.registry.weight_of(own, partition), types);
        least.combine(&self.allotment(queue).max, u64::min);
        // No share at all means something else to the limit on masters.
        let is_absent = |it| whole.get(it) | self.allotment(queue).min.get(it) == 0;
        ResourceType::first(types)
            .all(|it| am_share::has_share(&least, it) || is_absent(it))
            .then_some(least)
    }

    pub(super) fn needs_exact_demand(&self, queue: QueueIndex) -> bool {
        self.queues[queue].needs_exact_demand
    }

    #[inline]
    pub(super) fn set_now(&mut self, now: Time) {
        self.now = now;
    }

    #[inline]
    pub(super) fn signals(&self) -> u64 {
        self.signals
    }

    #[inline]
    pub(super) fn raise(&mut self, signals: u64) {
        self.signals |= signals;
    }

    #[inline]
    pub(super) fn lower(&mut self, signals: u64) -> bool {
        let raised = self.signals & signals;
        self.signals ^= raised;
        raised != 0
    }

    /// Whether a planner needs to know of each container that starts.
    #[inline]
    pub(super) fn tracks_containers(&self) -> bool {
        self.tracks_containers
    }

    /// From the first gang on.
    pub(super) fn track_containers(&mut self) {
        (self.has_gangs, self.tracks_containers) = (true, true);
    }

    /// Gives the version that it replaces.
    pub(super) fn set_registry(&mut self, new: Arc<Registry>) -> Arc<Registry> {
        self.lent = new.config.lent().fold(0, |all, it| all | 1 << it.0);
        self.tracks_containers =
            self.has_gangs || new.config.preemption.is_some() || new.config.opportunistic.is_some();
        std::mem::replace(&mut self.registry, new)
    }

    pub(super) fn forget_shares(&mut self) {
        self.shares.iter_mut().for_each(|it| drop(it.take()));
    }

    pub(super) fn reindex(&mut self, change: Reindex) {
        self.queues.reindex(|it| change.queue(it));
        self.queues.values_mut().for_each(|it| it.parent = change.queue(it.parent));
        self.apps.reindex(|it| change.app(it));
        self.homes.reindex(|it| change.app(it));
        self.homes.values_mut().for_each(|it| *it = change.queue(*it));
        self.partitions = change.old.spaced_as(change.new);
    }

    /// The queues and apps are yet to be set in the new partitions.
    pub(super) fn widen(&mut self) {
        self.partitions = self.config().partitions();
        widen(&mut self.shares, self.partitions, |_| OnceLock::new());
    }

    /// Its parent must be set already. Tells whether the queue is new.
    pub(super) fn set_queue(&mut self, queue: QueueIndex, record: &Record<Queue>) -> bool {
        let partition = self.partitions.of_queue(queue);
        let parent = match record.parent {
            QueueSlot::NONE => QueueIndex::NONE,
            parent => self.partitions.queue(parent, partition),
        };
        let needs_exact_demand = self.queues.get(parent).is_some_and(|above| {
            above.needs_exact_demand || record.weighs_demand(&above.record, self.config())
        });
        let old = self.take_queue(queue);
        let is_new = old.is_none();
        let family = old.map(|it| it.family).unwrap_or_default();
        let allotment = self.registry.allotments(record)[partition].clone();
        if let Some(above) = self.queues.get_mut(parent) {
            above.family.add(allotment.weight, &allotment.min);
        }
        let user_weight = if record.kind == Kind::User { record.user_weight() } else { 1.0 };
        let (user_terms, record) = (UserTerms::of(&record.settings), record.clone());
        self.queues.insert(
            queue,
            LocalQueue {
                record,
                parent,
                allotment,
                user_weight,
                user_terms,
                needs_exact_demand,
                family,
            },
        );

        if is_new {
            self.forget_shares();
        }
        is_new
    }

    pub(super) fn remove_queue(&mut self, queue: QueueIndex) {
        self.take_queue(queue).expect("the old registry had it");
    }

    fn take_queue(&mut self, queue: QueueIndex) -> Option<LocalQueue> {
        let entry = self.queues.remove(queue)?;
        if let Some(above) = self.queues.get_mut(entry.parent) {
            above.family.remove(entry.allotment.weight, &entry.allotment.min);
        }
        Some(entry)
    }

    pub(super) fn set_app(&mut self, app: AppIndex, record: &Record<App>) {
        self.apps.insert(app, record.clone());
        *self.homes.at(app) = self.partitions.queue(record.home, self.partitions.of_app(app));
    }

    pub(super) fn remove_app(&mut self, app: AppIndex) {
        self.apps.remove(app);
    }
}
