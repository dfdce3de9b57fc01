//! An event as flat fields.

use allotter::{Command, Container, Event, ReleaseReason, Time};

use crate::Ids;

/// What an event tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum EventKind {
    /// An ask got a container.
    Granted = 1,
    /// A container is gone.
    Released,
    /// Stop the container, and then release it. Only under `confirm-stops`.
    MustStop,
    /// The container will be preempted at the event's time.
    PreemptionWarning,
    /// It is no longer to be.
    PreemptionWithdrawn,
    /// A gang has its whole minimum. Each member also has its own grant.
    GangStarted,
    /// A gang has new members in place of those that it lost.
    GangRepaired,
    /// A gang was preempted, and its asks are closed.
    GangBroken,
    /// An app has outlived its lifetime, and is finished.
    AppExpired,
    /// The node has joined.
    NodeAdded,
    /// The node gets no more containers.
    NodeDraining,
    /// The draining node is empty.
    NodeDrained,
    /// The node gets containers again.
    NodeResumed,
    /// The node is gone, and its containers are released.
    NodeRemoved,
    /// The shard could not carry out a call on this node or container.
    Refused,
    /// The shard grants nothing until its events are read.
    Backlogged,
    /// One that no call of this interface causes.
    Other,
}

impl EventKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Granted => "granted",
            Self::Released => "released",
            Self::MustStop => "must_stop",
            Self::PreemptionWarning => "preemption_warning",
            Self::PreemptionWithdrawn => "preemption_withdrawn",
            Self::GangStarted => "gang_started",
            Self::GangRepaired => "gang_repaired",
            Self::GangBroken => "gang_broken",
            Self::AppExpired => "app_expired",
            Self::NodeAdded => "node_added",
            Self::NodeDraining => "node_draining",
            Self::NodeDrained => "node_drained",
            Self::NodeResumed => "node_resumed",
            Self::NodeRemoved => "node_removed",
            Self::Refused => "refused",
            Self::Backlogged => "backlogged",
            Self::Other => "other",
        }
    }
}

/// An id that the event does not have is 0.
pub struct Fields<'a> {
    pub kind: EventKind,
    /// The one that it is about.
    pub held: Option<&'a Container>,
    pub container: u64,
    pub app: u64,
    pub ask: u64,
    pub node: u64,
    pub reason: Option<ReleaseReason>,
    pub time: Option<Time>,
    /// Those that a gang has got.
    pub members: &'a [Container],
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn of(event: &'a Event, ids: &Ids) -> Self {
        let blank = |kind| Self {
            kind,
            held: None,
            container: 0,
            app: 0,
            ask: 0,
            node: 0,
            reason: None,
            time: None,
            members: &[],
        };
        let of_container = |kind, it: &'a Container| Self {
            held: Some(it),
            container: ids.of_container(it.id()),
            app: ids.of_app(it.app()),
            ask: it.ask().map_or(0, |it| ids.of_ask(it)),
            node: ids.of_node(it.node()),
            ..blank(kind)
        };
        let of_gang = |kind, members: &'a [Container]| {
            let Self { app, ask, .. } =
                members.first().map_or(blank(kind), |it| of_container(kind, it));
            Self { app, ask, members, ..blank(kind) }
        };
        let of_node = |kind, node| Self { node: ids.of_node(node), ..blank(kind) };
        match event {
            Event::Granted(it) => of_container(EventKind::Granted, it),
            Event::Released(it, reason) => {
                Self { reason: Some(*reason), ..of_container(EventKind::Released, it) }
            }
            Event::MustStop(it, reason) => {
                Self { reason: Some(*reason), ..of_container(EventKind::MustStop, it) }
            }
            Event::PreemptionWarning(it, time) => {
                Self { time: Some(*time), ..of_container(EventKind::PreemptionWarning, it) }
            }
            Event::PreemptionWithdrawn(it) => of_container(EventKind::PreemptionWithdrawn, it),
            Event::GangStarted(members) => of_gang(EventKind::GangStarted, members),
            Event::GangRepaired(members) => of_gang(EventKind::GangRepaired, members),
            Event::GangBroken(app, ask) => Self {
                app: ids.of_app(*app),
                ask: ids.of_ask(*ask),
                ..blank(EventKind::GangBroken)
            },
            Event::AppExpired(app) => {
                Self { app: ids.of_app(*app), ..blank(EventKind::AppExpired) }
            }
            Event::NodeAdded(node) => of_node(EventKind::NodeAdded, *node),
            Event::NodeDraining(node) => of_node(EventKind::NodeDraining, *node),
            Event::NodeDrained(node) => of_node(EventKind::NodeDrained, *node),
            Event::NodeResumed(node) => of_node(EventKind::NodeResumed, *node),
            Event::NodeRemoved(node) => of_node(EventKind::NodeRemoved, *node),
            Event::Refused(command, _) => match **command {
                Command::ReleaseFailed(it) => {
                    Self { container: ids.of_container(it), ..blank(EventKind::Refused) }
                }
                _ => command
                    .node()
                    .map_or(blank(EventKind::Refused), |it| of_node(EventKind::Refused, it)),
            },
            Event::Backlogged(_) => blank(EventKind::Backlogged),
            _ => blank(EventKind::Other),
        }
    }
}
