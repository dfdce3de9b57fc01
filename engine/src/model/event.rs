//! What the shards report.

use crate::model::{
    AppId, AskId, ContainerId, Error, GpuSet, NodeId, NodeSpec, PackedSize, Resources, ShardId,
    Time,
};

/// Something that a shard did. One shard's events come in the order in which they happened.
///
/// Later releases add kinds, but only for features that a host has to turn on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
// With a tag of one byte, its copies are misaligned and stall the reader.
#[repr(u64)]
pub enum Event {
    /// An ask got a container. An [opportunistic](Container::is_opportunistic) one has joined its
    /// node's queue, and must not run until it is `Started`.
    Granted(Container),
    /// An opportunistic container may run now, on the GPUs that this names.
    Started(Container),
    /// An opportunistic container is guaranteed from here on. If it was queued, it may run now.
    Promoted(Container),
    /// A guaranteed container is opportunistic from here on, and runs on.
    Demoted(Container),
    /// A container has this size from here on.
    Resized(Container, Box<Resources>),
    /// A container that already ran on a joining node is now counted, under a new id.
    Adopted(Container),
    /// The host must stop the container, and release it once it has stopped. Its queues are rid of
    /// it already. Only a host that [confirms stops](crate::Config::confirm_stops) gets this.
    MustStop(Container, ReleaseReason),
    /// A container is gone. Each has this event exactly once, unless its shard dies.
    Released(Container, ReleaseReason),
    /// The container will be preempted at this time, unless it ends or the warning is withdrawn.
    PreemptionWarning(Container, Time),
    /// The container is no longer to be preempted.
    PreemptionWithdrawn(Container),
    /// A gang has its whole minimum, which is these containers. Each also has a `Granted` event, from
    /// the shard that owns its node.
    GangStarted(Box<[Container]>),
    /// These containers replace the members that a gang has lost. Each also has a `Granted` event.
    GangRepaired(Box<[Container]>),
    /// A gang was preempted, or has lacked a member for too long. Its asks, of which this is the
    /// first, are closed, and each shard releases its members.
    GangBroken(AppId, AskId),
    /// A container on a joining node was not adopted, because its app has finished.
    #[non_exhaustive]
    NotAdopted {
        /// Where it runs. The host must stop it.
        node: NodeId,
        /// The app that has finished.
        app: AppId,
        /// Its [tag](crate::RunningContainer::tag).
        tag: u64,
    },
    /// The app's [lifetime](crate::AppSpec::lifetime) is over, and it is finished as if the host had done so.
    AppExpired(AppId),
    /// The node has joined.
    NodeAdded(NodeId),
    /// The node has this size from here on, without its withdrawn GPUs.
    NodeResized(NodeId, Box<Resources>),
    /// The node has this label from here on, which may be empty.
    NodeLabelled(NodeId, Box<str>),
    /// The node has its new attributes from here on.
    NodeAttributesSet(NodeId),
    /// The node gets no more containers.
    NodeDraining(NodeId),
    /// The draining node is empty.
    NodeDrained(NodeId),
    /// The node gets containers again.
    NodeResumed(NodeId),
    /// The node is gone, and its containers have been released.
    NodeRemoved(NodeId),
    /// The shard could not carry out a command, and nothing changed.
    Refused(Box<Command>, Box<Error>),
    /// The shard has stopped granting until its events are read.
    Backlogged(ShardId),
    /// The shard is dead, and waits for [`Handle::retire`](crate::Handle::retire).
    ShardDied(ShardId),
}

/// A share of one node, held by one app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Container {
    pub(crate) id: ContainerId,
    pub(crate) node: NodeId,
    pub(crate) app: AppId,
    /// `NO_ASK` for an adopted container, and marked with its kind, to keep events small.
    pub(crate) ask: AskId,
    pub(crate) tag: u64,
    pub(crate) gpus: GpuSet,
    pub(crate) size: PackedSize,
}

/// No ask has generation 0.
pub(crate) const NO_ASK: AskId = AskId::from_bits(0);

impl Container {
    /// The id by which it is released.
    #[inline]
    pub fn id(&self) -> ContainerId {
        self.id
    }

    /// Where it runs.
    #[inline]
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// Who holds it.
    #[inline]
    pub fn app(&self) -> AppId {
        self.app
    }

    /// What it holds, as of this event: its ask's size, raised to the minimum and rounded up.
    #[inline]
    pub fn size(&self) -> Resources {
        self.size.unpack()
    }

    /// The ask that it answers. A master and an adopted container have none.
    #[inline]
    pub fn ask(&self) -> Option<AskId> {
        let ask = self.ask.unmarked();
        (ask != NO_ASK && !self.is_master()).then_some(ask)
    }

    /// Whether it is [opportunistic](crate::AskSpec::opportunistic), as of this event.
    #[inline]
    pub fn is_opportunistic(&self) -> bool {
        self.ask.is_marked_opportunistic()
    }

    /// Whether it is its app's application master.
    #[inline]
    pub fn is_master(&self) -> bool {
        self.ask.is_marked_master()
    }

    /// Whether it belongs to the minimum of a [gang](crate::GangSpec).
    #[inline]
    pub fn is_essential(&self) -> bool {
        self.ask.is_marked_essential()
    }

    /// Whether its ask names no label, and it runs on a node with a
    /// [non-exclusive](crate::Config::non_exclusive_label) one. It is the first to be preempted there.
    #[inline]
    pub fn is_borrowed(&self) -> bool {
        self.ask.is_marked_borrowed()
    }

    /// The [GPUs](crate::Config::gpus) of its node that it holds, whole or in part.
    #[inline]
    pub fn gpus(&self) -> GpuSet {
        self.gpus
    }

    /// The caller's tag, from the ask or the adoption.
    #[inline]
    pub fn tag(&self) -> u64 {
        self.tag
    }
}

/// Why a container is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
// A whole word, so that an `Event` has no padding: its odd-sized copies stall the reader.
#[repr(u64)]
pub enum ReleaseReason {
    /// The host released it.
    Requested,
    /// Its app finished.
    AppFinished,
    /// Its app started a new attempt, and it was the old master or was not kept.
    AttemptEnded,
    /// It was preempted. The host must stop it. Unless the host
    /// [confirms stops](crate::Config::confirm_stops), its room has already been given to another.
    Preempted,
    /// Its node was removed.
    NodeLost,
    /// It was opportunistic, and a guaranteed container needs its room, or its node has shrunk.
    /// The host must stop it.
    Evicted,
    /// It was opportunistic, and what it borrowed is no longer known to be idle. The host must
    /// stop it.
    Reclaimed,
    /// Its gang is [broken](Event::GangBroken). The host must stop it.
    GangBroken,
}

impl ReleaseReason {
    /// The variant's name in snake case, such as `node_lost`.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Requested => "requested",
            Self::AppFinished => "app_finished",
            Self::AttemptEnded => "attempt_ended",
            Self::Preempted => "preempted",
            Self::NodeLost => "node_lost",
            Self::Evicted => "evicted",
            Self::Reclaimed => "reclaimed",
            Self::GangBroken => "gang_broken",
        }
    }
}

/// A call that only the owning shard can carry out, as it comes back when it is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// [`Handle::add_node`](crate::Handle::add_node).
    AddNode(NodeId, Box<NodeSpec>),
    /// [`Handle::resize_node`](crate::Handle::resize_node).
    ResizeNode(NodeId, Box<Resources>),
    /// [`Handle::withdraw_gpu`](crate::Handle::withdraw_gpu).
    WithdrawGpu(NodeId, Box<str>),
    /// [`Handle::restore_gpu`](crate::Handle::restore_gpu).
    RestoreGpu(NodeId, Box<str>),
    /// [`Handle::set_label`](crate::Handle::set_label).
    SetLabel(NodeId, Box<str>),
    /// [`Handle::set_attributes`](crate::Handle::set_attributes).
    SetAttributes(NodeId, Box<[(String, String)]>),
    /// [`Handle::drain_node`](crate::Handle::drain_node).
    DrainNode(NodeId),
    /// [`Handle::resume_node`](crate::Handle::resume_node).
    ResumeNode(NodeId),
    /// [`Handle::remove_node`](crate::Handle::remove_node).
    RemoveNode(NodeId),
    /// [`Handle::release`](crate::Handle::release).
    Release(ContainerId),
    /// [`Handle::release_failed`](crate::Handle::release_failed).
    ReleaseFailed(ContainerId),
    /// [`Handle::resize`](crate::Handle::resize).
    Resize(ContainerId, Box<Resources>),
    /// [`Handle::promote`](crate::Handle::promote).
    Promote(ContainerId),
    /// [`Handle::demote`](crate::Handle::demote).
    Demote(ContainerId),
}

impl Command {
    /// The node that it is a call on, unless it is one on a container.
    pub fn node(&self) -> Option<NodeId> {
        match *self {
            Self::AddNode(node, _)
            | Self::ResizeNode(node, _)
            | Self::WithdrawGpu(node, _)
            | Self::RestoreGpu(node, _)
            | Self::SetLabel(node, _)
            | Self::SetAttributes(node, _)
            | Self::DrainNode(node)
            | Self::ResumeNode(node)
            | Self::RemoveNode(node) => Some(node),
            Self::Release(_)
            | Self::ReleaseFailed(_)
            | Self::Resize(..)
            | Self::Promote(_)
            | Self::Demote(_) => None,
        }
    }
}
