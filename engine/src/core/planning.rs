//! All that passes between the core and a planner. A planner reads `&Core` and returns actions.
//! One that follows the nodes' containers is also told of changes.

use super::Core;
use super::holds::Purpose;
use super::indices::{AskIndex, HoldIndex, LimitIndex, NodeIndex, Reindex};
use super::requests::{AskState, LocalAsk, Obstacle};
use crate::model::{
    AppIndex, AskId, ContainerId, ContainerIndex, GpuSet, Partition, ReleaseReason, Resources, Time,
};
use crate::shared::{Ask, Attempt, Gang, QuotaReservation};
use crate::sync::Arc;

pub(crate) enum Action {
    /// Keeps room for one of the ask's containers. A preemption displaces the node's reservations.
    Hold {
        ask: AskIndex,
        node: NodeIndex,
        purpose: Purpose,
        victims: Vec<ContainerIndex>,
    },
    /// Sets what is kept under a limit.
    ReserveQuota(LimitIndex, Option<QuotaReservation>),
    /// Tells the host of the hold's victims.
    Warn(HoldIndex),
    /// Drops a hold whose victims have not been warned.
    Abandon(HoldIndex),
    /// Drops a hold, and withdraws its warnings.
    Withdraw(HoldIndex),
    /// Withdraws one warning.
    Spare(HoldIndex, ContainerId),
    /// Kills the hold's victims and grants its room. Their work counts as lost from this time on.
    Kill(HoldIndex, Time),
    /// Reads what the other shards have published.
    FollowUsage,
    /// Sets the ask aside if its app's gate, or else one of its limits, holds it.
    Screen(AskIndex),
    /// Looks for a node for the ask, so that its class is known to be closed if there is none.
    Search(AskIndex),
    Park(AskIndex, Obstacle),
    Wake(AskIndex),
    /// Opens an ask of the planner's own.
    OpenAsk(Box<Ask>),
    /// Closes it, as a host would.
    CancelAsk(AskId),
    /// Closes it, and frees what is held for it at once.
    DropAsk(AskId),
    /// Grants one container wherever there is room, or sets aside what is in its way.
    Serve(AskIndex),
    /// Grants one container on this node.
    Grant(AskIndex, NodeIndex),
    /// Lets an opportunistic container run, on these devices.
    Start(ContainerIndex, GpuSet),
    /// Ends an opportunistic container.
    Evict(ContainerIndex, ReleaseReason),
    /// Makes a guaranteed container opportunistic.
    Demote(ContainerIndex),
    /// Grants a gang's members together, or puts that before the shards that own their nodes.
    Attempt(Box<Attempt>),
    /// Sets what the partition's nodes keep for its booked gang. They are sorted.
    Keep(Partition, Vec<(NodeIndex, Resources)>),
    /// Sets what the partition's maxima keep for gangs.
    Withhold(Partition, Vec<(LimitIndex, QuotaReservation)>),
    /// Grants one container out of what is kept on this node.
    Lend(AskIndex, NodeIndex),
    /// Ends a gang on every shard.
    Break(Arc<Gang>),
    /// These three are for the victims of a gang, as far as they run here.
    WarnForGang(Vec<ContainerId>, Time),
    SpareForGang(Vec<ContainerId>),
    KillForGang(Vec<ContainerId>),
    /// Passes on that the ask is owed room, and that only gangs might have it to spare.
    NoteStarved(AskIndex),
}

/// What has happened. By the time it is told, the indices that it names may be gone.
pub(crate) enum Change {
    /// A guaranteed container has left a node.
    Credited {
        node: NodeIndex,
        size: Resources,
        gpus: GpuSet,
    },
    /// An opportunistic container was granted.
    Granted {
        container: ContainerIndex,
        asked_at: Time,
    },
    /// An opportunistic container came with its node.
    Adopted(ContainerIndex),
    Promoted {
        container: ContainerIndex,
        node: NodeIndex,
    },
    Demoted(ContainerIndex),
    /// An opportunistic container has ended.
    Released {
        container: ContainerIndex,
        node: NodeIndex,
        reason: ReleaseReason,
    },
    /// An opportunistic ask's count was read. `open` is None if it wants nothing.
    Counted {
        ask: AskIndex,
        app: AppIndex,
        open: Option<Arc<Ask>>,
    },
    /// The app's record has changed, or its master has started.
    App(AppIndex),
    NodeAdded(NodeIndex),
    /// The node has a new size, and all the containers that it came with.
    NodeResized(NodeIndex),
    NodeDrainedOrResumed(NodeIndex),
    /// The node has a new label, and so a new index.
    NodeMoved {
        from: NodeIndex,
        to: NodeIndex,
    },
    /// A reload has added labels. Later changes have the new indices.
    Reindexed(Reindex),
    Reloaded,
}

/// A planner whose containers give way to guaranteed ones.
pub(crate) trait Observer {
    /// Takes the changes, oldest first.
    fn observe(&mut self, core: &Core, changes: &mut Vec<Change>);

    /// Notes a guaranteed container that has come to the node, and gives the first that must go.
    /// This and `next_to_evict` come between a claim and its event, and touch nothing shared.
    fn make_room(
        &mut self,
        core: &Core,
        node: NodeIndex,
        size: &Resources,
    ) -> Option<ContainerIndex>;

    fn next_to_evict(&mut self, core: &Core, node: NodeIndex) -> Option<ContainerIndex>;
}

impl Core {
    /// Tells the observer what has happened since it was last told.
    #[inline(always)]
    pub(crate) fn tell(&mut self, observer: &mut dyn Observer) {
        if self.changes.as_ref().is_some_and(|changes| !changes.is_empty()) {
            self.tell_all(observer);
        }
    }

    #[inline(never)]
    fn tell_all(&mut self, observer: &mut dyn Observer) {
        let mut changes = self.changes.take().unwrap_or_default();
        observer.observe(self, &mut changes);
        self.changes = Some(changes);
    }

    /// With the order brought up to date, for a planner that asks who is first.
    pub(crate) fn in_order(&mut self) -> &Self {
        self.review_put_off_limits();
        self.order.refresh();
        self
    }

    /// Tells how many containers it granted.
    pub(crate) fn apply(&mut self, action: Action, observer: &mut dyn Observer) -> usize {
        let (mut is_granted, mut members) = (false, 0);
        match action {
            Action::Hold { ask, node, purpose, victims } => {
                self.add_hold(ask, node, purpose, &victims)
            }
            Action::ReserveQuota(limit, new) => self.reserve_quota(limit, new),
            Action::Warn(hold) => self.warn(hold),
            Action::Abandon(hold) => self.abandon_hold(hold),
            Action::Withdraw(hold) => self.drop_hold(hold),
            Action::Spare(hold, victim) => self.spare(hold, victim),
            Action::Kill(hold, since) => is_granted = self.kill(hold, since, observer),
            Action::FollowUsage => self.read_usage_elsewhere(),
            Action::Screen(ask) => self.screen(ask),
            Action::Search(ask) => {
                let LocalAsk { ref size, app, class, .. } = self.requests[ask];
                self.nodes.pool_mut(self.cx.partitions().of_app(app)).choose(size, class);
            }
            Action::Park(ask, obstacle) => self.park(ask, obstacle),
            Action::Wake(ask) => self.requests.set_state(&mut self.order, ask, AskState::Ready),
            Action::OpenAsk(ask) => self.cx.shared().open_ask(*ask),
            Action::CancelAsk(id) => _ = self.cx.shared().close_ask_by_id(id),
            Action::DropAsk(id) => self.close_ask_by_id(id),
            Action::Serve(ask) => is_granted = self.grant_now(ask, observer),
            Action::Grant(ask, node) => is_granted = self.grant_on(ask, node, observer),
            Action::Start(container, gpus) => self.start(container, gpus),
            Action::Evict(container, reason) => self.end(container, reason),
            Action::Demote(container) => self.demote(container),
            Action::Attempt(attempt) => members = self.make_attempt(*attempt, observer),
            Action::Keep(partition, new) => self.keep_for_gang(partition, new),
            Action::Withhold(partition, new) => self.withhold_quota(partition, new),
            Action::Lend(ask, node) => is_granted = self.lend_kept(ask, node, observer),
            Action::Break(gang) => self.break_gang(&gang),
            Action::WarnForGang(victims, kill_at) => self.warn_for_gang(&victims, kill_at),
            Action::SpareForGang(victims) => self.spare_for_gang(&victims),
            Action::KillForGang(victims) => self.kill_for_gang(&victims),
            Action::NoteStarved(ask) => self.gangs.news.starved.push(self.requests[ask].id),
        }
        self.wake_eased();
        usize::from(is_granted) + members
    }
}
