//! What a shard keeps of one ask.

use crate::accounting::Flow;
use crate::core::indices::{AskIndex, Class, LimitIndex};
use crate::model::{
    AppId, AppIndex, AskId, Container, ContainerId, GpuSet, NameKey, NodeId, Partition,
    RunningContainer, Size, Time,
};
use crate::shared::{Ask, AskKind, Gang, Preferences, Terms};
use crate::sync::Arc;

/// What an ask waits for, when the rest of its size class need not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// A node with room.
    Room,
    /// Room under this limit.
    Limit(LimitIndex),
    /// Its app's admission, the start of its master, or that of its gang.
    Gate,
    /// Room on a node that it prefers, or this time.
    Locality(Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AskState {
    /// It wants nothing, or is closed.
    Idle,
    Ready,
    Parked(Obstacle),
}

/// Containers name their ask in place of their size, app and tag, so the entry stays until the
/// last of them is gone. Only `Requests` can change it.
///
/// All that a plain grant or a release reads is in its first cache line.
#[repr(C, align(64))]
pub(crate) struct LocalAsk {
    /// Shared with the other asks of its size, so that it is mostly in the cache.
    pub(crate) size: Arc<Size>,
    /// Marked with its kind.
    pub(crate) id: AskId,
    pub(crate) app_id: AppId,
    pub(crate) tag: u64,
    /// None once it is closed.
    pub(crate) shared: Option<Arc<Ask>>,
    pub(crate) app: AppIndex,
    /// The first limit that its containers count against, or `NONE`.
    pub(crate) first_limit: LimitIndex,
    /// Where the search for the time of its next container starts.
    pub(super) cursor: u32,
    pub(crate) class: Class,
    /// At least how many containers it wanted when its count was last read.
    pub(super) known_count: u8,
    /// How many of those are prepared and not yet claimed.
    pub(super) prepared: u8,
    pub(super) is_watched: bool,

    /// Whether a key depends on how many it wants, and not only on whether it wants any.
    pub(crate) needs_exact_count: bool,
    /// False once its app is known to be active, with its master started.
    pub(crate) is_gated: bool,
    /// Whether more than room decides its node.
    pub(crate) is_constrained: bool,
    /// Whether it may not run on some nodes, however empty.
    pub(crate) is_restricted: bool,

    pub(crate) has_gpus: bool,
    /// Whether it has GPUs, and one of its queues has a quota for a model.
    pub(crate) has_gpu_quota: bool,
    pub(crate) has_preferences: bool,
    pub(crate) has_terms: bool,

    pub(super) terms: Option<Arc<Terms>>,
    /// While it is parked for its preferences: whether only its hosts will do, and not their racks.
    pub(super) awaits_hosts: bool,
    /// Those of `shared`, so that they can be fetched without it.
    pub(super) preferences: Option<Arc<Preferences>>,
    pub(super) place_in_app: u32,
    /// An open ask that may borrow has an entry in each lent partition too. This is the next, or `NONE`.
    pub(crate) next_borrower: AskIndex,
    pub(super) is_update: bool,

    /// A bit for each of its pool's first GPU models that its class leaves out for want of quota.
    pub(crate) closed_models: u16,
    /// Set for an ask that was opened.
    pub(super) partition: Partition,
    pub(crate) state: AskState,
    /// What it adds to the pending memory of its app and queues.
    pub(crate) pending_memory: u64,
    pub(crate) arrival: u64,
    pub(crate) priority: i32,
    pub(crate) attempt: u32,
}

impl LocalAsk {
    pub(crate) fn open(ask: Arc<Ask>, app: AppIndex, class: Class, size: Arc<Size>) -> Self {
        let id = ask
            .id
            .marked_master(ask.is_master)
            .marked_opportunistic(ask.kind == AskKind::Opportunistic);
        let closed = Self::closed(id, (app, ask.app), size, ask.tag, ask.attempt);
        Self {
            class,
            is_watched: true,
            partition: ask.partition,
            priority: ask.priority,
            arrival: ask.arrival,
            has_preferences: ask.preferences.is_some(),
            is_update: ask.update.is_some(),
            preferences: ask.preferences.clone(),
            has_terms: ask.terms.is_some(),
            terms: ask.terms.clone(),
            shared: Some(ask),
            ..closed
        }
    }

    /// Stands for an open ask among the nodes of a lent partition.
    pub(crate) fn for_borrowing(self, partition: Partition) -> Self {
        Self { id: self.id.marked_borrowed(true), partition, ..self }
    }

    /// Stands for this ask, for its containers that have another size or partition now.
    pub(crate) fn changed(&self, app: AppIndex, size: Arc<Size>, is_borrowed: bool) -> Self {
        let closed = Self::closed(
            self.id.marked_borrowed(is_borrowed),
            (app, self.app_id),
            size,
            self.tag,
            self.attempt,
        );
        Self {
            priority: self.priority,
            has_terms: self.has_terms,
            terms: self.terms.clone(),
            ..closed
        }
    }

    /// Stands for a gang's ask, for the members that belong to its minimum.
    pub(crate) fn for_minimum(gang: &Arc<Gang>, kind: usize, app: AppIndex) -> Self {
        let member = &gang.members[kind];
        let (id, size) =
            (member.ask.marked_essential(true), Arc::new(Size::new(member.size.clone())));
        let closed = Self::closed(id, (app, gang.app), size, member.tag, gang.attempt);
        let terms = Some(Terms::of_member(gang, kind));
        Self { priority: member.priority, has_terms: true, terms, ..closed }
    }

    /// Stands for the ask of an adopted container, which shows that it `answers` one or `NO_ASK`.
    pub(crate) fn for_adopted(
        container: &RunningContainer,
        (app, attempt): (AppIndex, u32),
        (answers, terms): (AskId, Option<Arc<Terms>>),
        partition: Partition,
    ) -> Self {
        let may_borrow = partition != Partition::DEFAULT && !container.is_opportunistic;
        let id = answers
            .marked_borrowed(container.is_borrowed && may_borrow)
            .marked_essential(container.is_essential && terms.is_some())
            .marked_master(container.is_master)
            .marked_opportunistic(container.is_opportunistic);
        let size = Arc::new(Size::new(container.size.clone()));
        let closed = Self::closed(id, (app, container.app), size, container.tag, attempt);
        Self { priority: container.priority, has_terms: terms.is_some(), terms, ..closed }
    }

    /// Stands for this ask, for one of its containers that is promoted or demoted.
    pub(crate) fn of_other_kind(&self) -> Self {
        let id = self.id.marked_opportunistic(!self.is_opportunistic()).marked_borrowed(false);
        let closed =
            Self::closed(id, (self.app, self.app_id), self.size.clone(), self.tag, self.attempt);
        Self { priority: self.priority, ..closed }
    }

    fn closed(
        id: AskId,
        (app, app_id): (AppIndex, AppId),
        size: Arc<Size>,
        tag: u64,
        attempt: u32,
    ) -> Self {
        Self {
            size,
            shared: None,
            app,
            first_limit: LimitIndex::NONE,
            cursor: 0,
            place_in_app: 0,
            next_borrower: AskIndex::NONE,
            has_gpu_quota: false,
            closed_models: 0,
            partition: Partition::DEFAULT,
            class: Class::default(),
            known_count: 0,
            prepared: 0,
            is_watched: false,
            needs_exact_count: false,
            is_gated: true,
            is_constrained: false,
            has_gpus: false,
            is_restricted: false,
            has_preferences: false,
            has_terms: false,
            terms: None,
            awaits_hosts: false,
            is_update: false,
            preferences: None,
            id,
            app_id,
            tag,
            state: AskState::Idle,
            pending_memory: 0,
            arrival: 0,
            priority: 0,
            attempt,
        }
    }

    #[inline]
    pub(crate) fn is_master(&self) -> bool {
        self.id.is_marked_master()
    }

    #[inline]
    pub(crate) fn is_opportunistic(&self) -> bool {
        self.id.is_marked_opportunistic()
    }

    #[inline]
    pub(crate) fn is_essential(&self) -> bool {
        self.id.is_marked_essential()
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        self.id.is_marked_borrowed()
    }

    /// Whether it wants containers in its own partition, and so may be owed some.
    pub(crate) fn is_contender(&self) -> bool {
        self.state != AskState::Idle && !self.is_borrowed()
    }

    /// The first limit that can refuse it. As in YARN, none refuses a borrower, though they count it.
    #[inline]
    pub(crate) fn first_bound(&self) -> LimitIndex {
        if self.is_borrowed() { LimitIndex::NONE } else { self.first_limit }
    }

    #[inline]
    pub(crate) fn terms(&self) -> Option<&Terms> {
        self.has_terms.then_some(&self.terms)?.as_deref()
    }

    pub(crate) fn shared_terms(&self) -> Option<Arc<Terms>> {
        self.has_terms.then(|| self.terms.clone())?
    }

    /// With its kind of member.
    #[inline]
    pub(crate) fn gang(&self) -> Option<(&Arc<Gang>, usize)> {
        self.terms()?.gang.as_ref().map(|(gang, kind)| (gang, *kind))
    }

    /// For an entry that has become vacant.
    pub(super) fn drop_terms(&mut self) {
        (self.has_terms, self.terms) = (false, None);
    }

    /// How many of a gang's minimum it wants, beside those that are `pending`.
    #[inline]
    pub(crate) fn owed(&self) -> u32 {
        self.terms().filter(|_| self.shared.is_some()).map_or(0, Terms::owed)
    }

    /// Whether it promotes or grows a container. Such an ask prefers that container's node.
    #[inline]
    pub(crate) fn is_update(&self) -> bool {
        self.has_preferences && self.is_update
    }

    /// The container that it would make guaranteed.
    pub(crate) fn promotes(&self) -> Option<ContainerId> {
        self.shared
            .as_ref()
            .filter(|_| self.is_update())?
            .update
            .as_ref()
            .filter(|it| it.grows_to.is_none())
            .map(|it| it.container)
    }

    #[inline]
    pub(crate) fn preferences(&self) -> Option<&Preferences> {
        self.has_preferences.then_some(&self.preferences)?.as_deref()
    }

    pub(crate) fn gpu_models(&self) -> &[NameKey] {
        self.shared.as_ref().map_or(&[], |shared| &shared.gpu_models)
    }

    /// How many containers it still wants, on all shards, beyond those that are prepared here.
    pub(crate) fn pending(&self) -> u32 {
        let count = self.shared.as_ref().and_then(|shared| shared.demand.pending());
        count.unwrap_or(0).saturating_sub(self.prepared.into())
    }

    /// Whether the containers that are prepared may be its last.
    #[inline]
    pub(crate) fn may_run_out(&self) -> bool {
        self.known_count <= self.prepared
    }

    /// How many holds of a kind all shards have for it.
    pub(crate) fn holds(&self, flow: Flow) -> u64 {
        self.shared.as_ref().map_or(0, |shared| shared.holds.count(flow))
    }

    /// One of its containers, as an event shows it.
    #[inline(always)]
    pub(crate) fn describe(&self, id: ContainerId, node: NodeId, gpus: GpuSet) -> Container {
        Container {
            id,
            node,
            app: self.app_id,
            ask: self.id,
            tag: self.tag,
            gpus,
            size: self.size.packed,
        }
    }

    pub(super) fn turn(&self, ask: AskIndex) -> super::ready::Turn {
        super::ready::Turn::new(self.class, self.priority, self.arrival, ask)
    }
}
