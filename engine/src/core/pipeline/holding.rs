//! A grant that waits for its room: keeping that room, and granting it once it is free.
//!
//! A hold counts as usage of its node, so what comes free there goes to nobody else, while room
//! beyond it stays in use.

use super::{AskIndex, Core, NodeIndex, Observer};
use crate::accounting::Flow;
use crate::core::holds::{Hold, Purpose};
use crate::core::indices::HoldIndex;
use crate::model::{
    AppIndex, ContainerId, ContainerIndex, Event, QueueIndex, ReleaseReason, Resources, Time,
};

/// Room that is missing on a node, or under a limit of the queue `within`.
pub(crate) struct Need {
    pub(crate) within: QueueIndex,
    pub(crate) missing: Resources,
}

impl Core {
    /// What is free on the node if its holds, and what is kept for a gang, are left out.
    pub(crate) fn really_free(&self, node: NodeIndex) -> Resources {
        let held = self
            .holds
            .room_on(node, |_| true)
            .plus(self.gangs.kept_on(node).unwrap_or(&Resources::ZERO));
        self.nodes[node].size.less(&self.nodes[node].used.less(&held))
    }

    /// What the ask would still lack on the node after every kill that is planned or under way, with `more`
    /// held beside what is, and one victim `spared`. Reservations and bookings give way.
    pub(crate) fn needs(
        &self,
        ask: AskIndex,
        index: NodeIndex,
        more: &Resources,
        spared: Option<(AppIndex, &Resources)>,
    ) -> Vec<Need> {
        let node = &self.nodes[index];
        let reserved = self
            .holds
            .room_on(index, Hold::is_reservation)
            .plus(self.gangs.kept_on(index).unwrap_or(&Resources::ZERO));
        let room = node.size.plus(&reserved).plus(&self.stopping.room_on(index));
        let room = self.holds.victims_on(index).fold(room, |sum, it| sum.plus(&it.size));
        let need = |within, used: &Resources, room: &Resources| {
            let spared = spared.filter(|&(app, _)| self.cx.is_within(app, within));
            Need {
                within,
                missing: used
                    .plus(more)
                    .plus(spared.map_or(&Resources::ZERO, |it| it.1))
                    .less(room),
            }
        };
        let mut on_node = need(QueueIndex::NONE, &node.used, &room);
        on_node.missing.combine(
            &self.requests[ask].size,
            |missing, wanted| if wanted > 0 { missing } else { 0 },
        );
        let under_maxima = self.maxima_of(ask).map(|(queue, used, room)| need(queue, &used, &room));
        let others = self
            .needs_under_gpu_quotas(ask, index, more, spared)
            .into_iter()
            .chain(self.need_of_user(ask, more, spared, &[]));
        [on_node]
            .into_iter()
            .chain(under_maxima)
            .chain(others)
            .filter(|need| !need.missing.is_zero())
            .collect()
    }

    /// Whether its maxima and its user's limit have room for one more of its containers, beside those that are planned.
    pub(crate) fn needs_only_a_node(&self, ask: AskIndex) -> bool {
        let size = &self.requests[ask].size;
        self.maxima_of(ask).all(|(_, used, room)| used.plus(size).fits_in(&room))
            && self.need_of_user(ask, size, None, &[]).is_none_or(|it| it.missing.is_zero())
    }

    /// Whether its user's limit will admit one more of its containers once `losses` have gone too.
    pub(crate) fn user_has_room_after(
        &self,
        ask: AskIndex,
        losses: &[(AppIndex, &Resources)],
    ) -> bool {
        let need = self.need_of_user(ask, &self.requests[ask].size, None, losses);
        need.is_none_or(|it| it.missing.is_zero())
    }

    /// As `needs`, under the user's limit. Only preemption within a leaf can make room there.
    fn need_of_user(
        &self,
        ask: AskIndex,
        more: &Resources,
        spared: Option<(AppIndex, &Resources)>,
        losses: &[(AppIndex, &Resources)],
    ) -> Option<Need> {
        let (cx, local) = (&self.cx, &self.requests[ask]);
        cx.config().within_queues().filter(|_| cx.config().is_capacity())?;
        let user = cx.home_of(local.app);
        let gone = |queue| {
            let is_within = |it: &&(AppIndex, &Resources)| cx.is_within(it.0, queue);
            let all = losses.iter().filter(is_within);
            let all = all.fold(cx.in_flight(queue, Flow::Warned), |sum, it| sum.plus(it.1));
            spared.iter().filter(is_within).fold(all, |left, it| left.less(it.1))
        };
        // A user's last container may pass the limit.
        let incoming = |queue| cx.in_flight(queue, Flow::Incoming).plus(more).less(&local.size);
        let used = cx.state_of(user).quota.used().plus(&incoming(user)).less(&gone(user));
        // The limit falls with what any of the leaf's users loses.
        let leaf = cx.parent_of(user);
        let lost = gone(leaf).less(&incoming(leaf));
        let missing = self.limits.excess_of_user(self.limit_inputs(), user, &used, &lost);
        Some(Need { within: user, missing })
    }

    /// From the leaf up, each queue with a maximum over the ask: what it will hold once the planned
    /// grants are made, and may hold until the planned kills are.
    ///
    /// A queue that can shed its excess counts as just full, since no one node may have all of that.
    /// Its victims then die without a grant, until it is back under.
    pub(crate) fn maxima_of(
        &self,
        ask: AskIndex,
    ) -> impl Iterator<Item = (QueueIndex, Resources, Resources)> {
        let local = &self.requests[ask];
        self.limits.maxima(&self.cx, local).map(move |(queue, used, max)| {
            let (in_flight, mut max) = (|flow| self.cx.in_flight(queue, flow), max.clone());
            if self.can_shed(ask, queue, &used, &max) {
                max.combine(&used, u64::max);
            }
            (queue, used.plus(&in_flight(Flow::Incoming)), max.plus(&in_flight(Flow::Warned)))
        })
    }

    /// Whether the queue is above its maximum, and kills for the ask can bring it back under for good.
    fn can_shed(
        &self,
        ask: AskIndex,
        queue: QueueIndex,
        used: &Resources,
        max: &Resources,
    ) -> bool {
        let (cx, size) = (&self.cx, &self.requests[ask].size);
        let is_protected = |leaf| {
            !cx.queue(leaf).settings.preemption.is_preemptable()
                && !self.order.usage_of_queue(leaf).is_zero()
                && cx.lineage(leaf).any(|it| it == queue)
        };
        !used.fits_in(max)
            && size.fits_in(max)
            && used.less(max).amounts().all(|(kind, _)| size.get(kind) > 0)
            // Borrowers pass a maximum, and would fill it again.
            && cx.lent().all(|it| it != cx.partitions().of_queue(queue))
            // A capacity leaf's ideal share leaves out what is protected. A fair share does not.
            && (cx.config().is_capacity() || !cx.leaves().any(is_protected))
    }

    /// The ask must be open.
    pub(in crate::core) fn add_hold(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        purpose: Purpose,
        victims: &[ContainerIndex],
    ) {
        for hold in self.holds.on(node).to_vec() {
            if self.holds[hold].is_reservation() {
                self.drop_hold(hold);
            }
        }
        let open = self.requests[ask].shared.as_ref().expect("it is open");
        let usage = self.usage_behind(ask).map(Resources::clone);
        let hold = self.holds.insert(&self.cx, (ask, open), node, purpose, usage);
        self.nodes.around(node).hold(node, &open.size);
        self.gangs.note_node(node);
        self.usage.note_other_change();
        for &victim in victims {
            let (container, local) =
                (self.describe(victim), &self.requests[self.containers.ask_of(victim)]);
            self.holds.add_victim(&self.cx, hold, container, local.app, &local.size);
        }
        // A hold that was dropped in this pass may have left it enough already.
        if (purpose == Purpose::Reservation || self.gangs.kept_on(node).is_some())
            && self.holds[hold].size.fits_in(&self.really_free(node))
        {
            self.note_room(node);
        }
    }

    pub(in crate::core) fn warn(&mut self, hold: HoldIndex) {
        let (victims, kill_at) = (&self.holds[hold].victims, self.holds[hold].kill_at());
        self.outbox.extend(
            victims.iter().filter_map(|it| Some(Event::PreemptionWarning(it.container, kill_at?))),
        );
    }

    pub(in crate::core) fn abandon_hold(&mut self, hold: HoldIndex) {
        self.holds.take_victims(hold, |_| true);
        self.return_counts();
        self.drop_hold(hold);
    }

    pub(in crate::core) fn drop_hold(&mut self, hold: HoldIndex) {
        self.lift_hold(hold);
        self.return_counts();
    }

    pub(in crate::core) fn drop_holds(&mut self, wanted: impl Fn(&Self, &Hold) -> bool) {
        self.holds
            .select(|hold| wanted(self, hold))
            .into_iter()
            .for_each(|hold| self.drop_hold(hold));
    }

    pub(in crate::core) fn spare(&mut self, hold: HoldIndex, victim: ContainerId) {
        self.withdraw_warnings(hold, |it| it == victim);
        self.return_counts();
    }

    /// Frees the hold's room and spares its victims. Call `return_counts` afterwards.
    fn lift_hold(&mut self, hold: HoldIndex) {
        self.withdraw_warnings(hold, |_| true);
        let Hold { node, size, .. } = self.holds.remove(hold);
        self.nodes.around(node).unhold(node, &size);
        self.note_room(node);
        self.usage.note_other_change();
    }

    /// Tells whether any victim was `wanted`. Call `return_counts` afterwards.
    pub(super) fn withdraw_warnings(
        &mut self,
        hold: HoldIndex,
        wanted: impl Fn(ContainerId) -> bool,
    ) -> bool {
        let spared = self.holds.take_victims(hold, wanted);
        let running = spared.iter().filter(|it| self.containers.find(it.id).is_some());
        self.outbox.extend(running.copied().map(Event::PreemptionWithdrawn));
        !spared.is_empty()
    }

    /// Takes the holds and victims that have gone out of the shared counts.
    pub(super) fn return_counts(&mut self) {
        // First, so that whoever sees a count fall also sees the grant or the kill that ended it.
        self.usage.publish_if_changed(&self.cx, &self.order);
        self.holds.return_counts(self.cx.shared());
        // The report of it wakes the shards that these counts held back.
        self.usage.note_other_change();
    }

    /// Tells whether the hold became a grant.
    pub(in crate::core) fn kill(
        &mut self,
        hold: HoldIndex,
        since: Time,
        observer: &mut dyn Observer,
    ) -> bool {
        let victims: Vec<_> =
            self.holds[hold].victims.iter().map(|it| it.container.id.slot()).collect();
        victims.iter().for_each(|&victim| self.count_preempted(victim, since));
        self.evict_all(&victims, ReleaseReason::Preempted);
        self.forget_ended_victims(self.holds[hold].node);
        self.serve_hold(hold, observer)
    }

    /// Its work counts as lost from `since` on.
    pub(super) fn count_preempted(&self, victim: ContainerIndex, since: Time) {
        let ask = self.ask_of(victim);
        let ran = self.cx.now().since(self.containers.start_of(victim).max(since));
        let queues = self.cx.lineage(self.cx.home_of(ask.app));
        queues.for_each(|it| self.cx.state_of(it).count_preempted(&ask.size, ran));
    }

    /// Tells how many of the node's holds became grants.
    #[inline]
    pub(super) fn serve_holds_on(&mut self, node: NodeIndex, observer: &mut dyn Observer) -> usize {
        if self.nodes[node].holds == 0 {
            return 0;
        }
        self.forget_ended_victims(node);
        // Serving one can end others of the same ask.
        let holds = self.holds.on(node).to_vec();
        holds
            .into_iter()
            .filter(|&it| self.holds.get(it).is_some() && self.serve_hold(it, observer))
            .count()
    }

    fn forget_ended_victims(&mut self, node: NodeIndex) {
        for hold in self.holds.on(node).to_vec() {
            if !self.holds.take_victims(hold, |id| self.containers.find(id).is_none()).is_empty() {
                self.return_counts();
            }
        }
    }

    /// Grants the held room if it is free and the limits allow it. Tells whether it did.
    fn serve_hold(&mut self, hold: HoldIndex, observer: &mut dyn Observer) -> bool {
        let Hold { ask, node, ref size, ref victims, .. } = self.holds[hold];
        let fits = size.fits_in(&self.really_free(node))
            && self.gpus_for(ask, node).is_some()
            && (victims.is_empty() || self.is_within_gpu_quota(ask, node));
        // Its victims may be needed for room under a maximum, although the node has enough.
        if !fits || (!victims.is_empty() && !self.limits_admit(ask, |_| true)) {
            return false;
        }
        let stays = self.is_mere_replacement(hold);
        if !stays {
            self.hand_over_victims(hold);
            self.lift_hold(hold);
        }
        let is_granted =
            self.allows(ask, node) && self.pass_gate(ask) && self.grant_on(ask, node, observer);
        if stays && is_granted {
            // More may have come free, which only this hold can take.
            self.note_room(node);
        }
        self.return_counts();
        is_granted
    }

    /// Of the ask's app, and of its leaf.
    fn usage_behind(&self, ask: AskIndex) -> [&Resources; 2] {
        let app = self.requests[ask].app;
        [self.order.usage_of_app(app), self.order.usage_of_queue(self.cx.leaf_of(app))]
    }

    /// Whether a grant would only make up for a container of the taker's own that has ended. The
    /// preemption then goes on, or tasks that are shorter than its wait would put it off for ever.
    fn is_mere_replacement(&self, hold: HoldIndex) -> bool {
        let Hold { ask, size, victims, usage_then, .. } = &self.holds[hold];
        let (local, leaf) = (&self.requests[*ask], self.cx.leaf_of(self.requests[*ask].app));
        let taker = usize::from(victims.iter().all(|it| self.cx.leaf_of(it.app) != leaf));
        let lost = usage_then[taker].less(self.usage_behind(*ask)[taker]);
        !victims.is_empty()
            && size.amounts().any(|(kind, amount)| lost.get(kind) >= amount)
            && local.holds(Flow::Incoming) < local.pending().into()
    }

    /// A hold that is served early may take room that came free for another on its node. That one
    /// then gets its victims, which would otherwise be spared only to be warned anew.
    fn hand_over_victims(&mut self, hold: HoldIndex) {
        let Hold { node, ref victims, .. } = self.holds[hold];
        let spared = victims.iter().fold(Resources::ZERO, |sum, it| sum.plus(&it.size));
        let is_heir = |&other: &HoldIndex| {
            let entry = &self.holds[other];
            other != hold
                && !entry.is_reservation()
                && !self.needs(entry.ask, node, &spared, None).is_empty()
        };
        if !victims.is_empty()
            && let Some(heir) = self.holds.on(node).iter().rev().copied().find(is_heir)
        {
            self.holds.hand_over_victims(hold, heir);
        }
    }
}
