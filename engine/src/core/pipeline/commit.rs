//! The part of a grant that cannot be undone: its claim on the ask, its id and its event.
//!
//! Nothing shared is touched between the claim and its event, so a shard that dies owes no
//! container that its events do not show.

use super::{AskIndex, Core, Grant, NodeIndex, Observer, Source};
use crate::core::Change;
use crate::model::{Container, ContainerIndex, Event, GpuSet, ReleaseReason, Resources};

impl Core {
    /// Tells whether the ask still wanted it.
    #[inline(always)]
    pub(super) fn commit(&mut self, grant: Grant, observer: &mut dyn Observer) -> bool {
        self.tell(observer);
        match grant.source {
            Source::Ask => self.commit_new(grant.ask, grant.node, observer),
            Source::ConstrainedAsk => self.commit_constrained(grant.ask, grant.node, observer),
            Source::Minimum => self.commit_member(grant.ask, grant.node, observer),
            Source::Update => self.commit_update(grant.ask, grant.node, observer),
            Source::Recovery => self.commit_recovery(grant.ask, grant.node, observer),
        }
    }

    #[inline(always)]
    fn commit_new(&mut self, ask: AskIndex, node: NodeIndex, observer: &mut dyn Observer) -> bool {
        let Some((local, claim)) = self.requests.claim(ask) else { return false };
        let id = self.containers.insert(ask, node);
        let mut granted = local.describe(id, self.nodes[node].id, GpuSet::NONE);
        let (app, has_preferences) = (local.app, local.has_preferences);
        let has_shrunk = claim.left == 0 || local.needs_exact_count;
        if local.has_gpus | local.has_terms | self.cx.tracks_containers() {
            granted.gpus = self.settle_in(id.slot(), ask, node, observer);
        }
        self.outbox.push_grant(granted);
        self.usage.counts().granted += 1;

        if granted.is_opportunistic() {
            self.note(|_| Change::Granted {
                container: granted.id.slot(),
                asked_at: claim.asked_at,
            });
        } else {
            self.usage.note_change(app);
            self.latencies
                .record(app, self.cx.now().as_nanos().saturating_sub(claim.asked_at.as_nanos()));
        }
        if has_preferences && !granted.is_opportunistic() {
            self.count_locality(ask, node);
        }
        if has_shrunk {
            self.announce_count(ask);
        }
        if granted.is_master() {
            self.announce_master(app);
        }
        true
    }

    #[inline(never)]
    fn commit_constrained(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        self.count_on_node(ask, node, false)
            && (self.commit_new(ask, node, observer) || {
                self.uncount_tags(ask, node);
                self.release_gpu_quota(ask, node);
                false
            })
    }

    /// Counts a container under its tags and its quotas for GPU models, and tells whether they still allowed
    /// it. One that `is_running` is counted regardless.
    pub(super) fn count_on_node(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        is_running: bool,
    ) -> bool {
        self.claim_gpu_quota(ask, node, is_running)
            && (self.count_tags(ask, node, is_running) || {
                self.release_gpu_quota(ask, node);
                false
            })
    }

    /// The container keeps its id, its node and its devices.
    #[inline(never)]
    fn commit_update(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        if !self.claim_gpu_quota(ask, node, false) {
            return false;
        }
        let open = self.requests[ask].shared.clone().expect("a ready ask is open");
        let is_done = self.cx.shared().close_ask(&open).is_some()
            && (self.commit_growth(&open, node, observer)
                || self.commit_promotion(ask, node, observer));
        if is_done {
            self.forget_ask(ask)
        } else {
            self.release_gpu_quota(ask, node)
        }
        is_done
    }

    fn commit_promotion(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        let Some(container) = self.promoted_by(ask) else { return false };
        observer.observe(self, &mut vec![Change::Promoted { container, node }]);
        let guaranteed = self.change_kind(container);
        self.settle_in(container, guaranteed, node, observer);
        self.outbox.push(Event::Promoted(self.describe(container)));
        self.usage.note_change(self.requests[ask].app);
        true
    }

    #[inline(never)]
    fn commit_recovery(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        self.count_on_node(ask, node, true);
        let id = self.containers.insert(ask, node);
        self.settle_in(id.slot(), ask, node, observer);
        let (adopted, app) = (self.describe(id.slot()), self.requests[ask].app);
        self.outbox.push(Event::Adopted(adopted));
        self.usage.counts().adopted += 1;
        if adopted.is_opportunistic() {
            self.note(|_| Change::Adopted(id.slot()));
        } else {
            self.usage.note_change(app);
        }
        if adopted.is_master() {
            self.announce_master(app);
        }
        true
    }

    /// Gives a container its time of start and its devices, which it tells, and evicts what is in
    /// its way.
    #[inline(never)]
    pub(super) fn settle_in(
        &mut self,
        container: ContainerIndex,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> GpuSet {
        let (local, config, mut gpus) = (&self.requests[ask], self.cx.config(), GpuSet::NONE);
        if local.has_gpus {
            gpus = std::mem::take(&mut self.batches.gpus);
            self.containers.set_gpus(container, gpus);
        }
        if local.is_opportunistic() {
            return gpus;
        }
        self.gangs.note_node(node);
        if config.preemption.is_some() || local.has_terms {
            self.containers.set_start(container, self.cx.now());
        }
        if local.has_gpus {
            let amount = config.gpu_in(&local.size);
            self.nodes.around(node).change_devices(config, node, |it| it.take(gpus, amount));
            self.nodes.around(node).room_changed(node);
        }
        if self.changes.is_some() {
            self.evict_for(node, &self.requests[ask].size.clone(), observer);
        }
        gpus
    }

    /// Evicts the opportunistic containers that are in the way of so much more that is guaranteed.
    pub(super) fn evict_for(
        &mut self,
        node: NodeIndex,
        size: &Resources,
        observer: &mut dyn Observer,
    ) {
        let mut next =
            self.changes.is_some().then(|| observer.make_room(self, node, size)).flatten();
        while let Some(evicted) = next {
            self.end(evicted, ReleaseReason::Evicted);
            self.tell(observer);
            next = observer.next_to_evict(self, node);
        }
    }

    /// Moves a container to a closed ask of the other kind, which it gives.
    pub(super) fn change_kind(&mut self, container: ContainerIndex) -> AskIndex {
        let old = self.containers.ask_of(container);
        let new = self.insert_ask(self.requests[old].of_other_kind());
        self.containers.reassign(container, new);
        self.containers.make_newest(container);
        self.remove_if_unused(old);
        new
    }

    pub(in crate::core) fn start(&mut self, container: ContainerIndex, gpus: GpuSet) {
        if self.ask_of(container).has_gpus {
            self.containers.set_gpus(container, gpus);
        }
        self.outbox.push(Event::Started(self.describe(container)));
    }

    #[inline]
    pub(crate) fn gpus_of(&self, container: ContainerIndex) -> GpuSet {
        if self.ask_of(container).has_gpus {
            self.containers.gpus_of(container)
        } else {
            GpuSet::NONE
        }
    }

    /// The container as an event shows it.
    pub(crate) fn describe(&self, container: ContainerIndex) -> Container {
        let node = self.nodes[self.containers.node_of(container)].id;
        self.ask_of(container).describe(
            self.containers.id(container),
            node,
            self.gpus_of(container),
        )
    }
}
