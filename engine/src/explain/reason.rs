//! The answers to "why is it pending?".

use std::fmt;

use crate::model::{AppId, NodeId, ResourceType, ShardId, Time, running_apps};

figures! {
    /// By how much one resource falls short. CPU is in thousandths of a core.
    #[derive(PartialEq, Eq)]
    pub struct Shortfall {
        by value {
            /// The resource's type.
            kind: ResourceType,
            /// What it would take. Under a limit, that includes what is held already.
            needed: u64,
            /// What the limit allows, or what the node has.
            available: u64,
        }
        by reference {
            /// The resource's name.
            resource: String as str,
        }
    }
}

impl Shortfall {
    /// How much is missing.
    pub fn amount(&self) -> u64 {
        self.needed - self.available
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |amount: u64| match self.kind {
            ResourceType::CPU => (amount as f64 / 1000.0).to_string(),
            _ => amount.to_string(),
        };
        let [short, needed, available] = [self.amount(), self.needed, self.available].map(show);
        write!(f, "{short} {} short ({needed} needed, {available} available)", self.resource)
    }
}

/// Why an app or an ask waits. Of several reasons it is the first in this list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It wants no containers.
    NothingPending,
    /// No node with this label, which may be empty, takes containers.
    #[non_exhaustive]
    NoNodes {
        /// The label.
        label: String,
    },
    /// Its app's blacklist, its GPU models, the attributes that it selects or the preferences that it
    /// does not relax leave it no node.
    NoNodeAllowed,
    /// No present node could hold it, even if empty.
    #[non_exhaustive]
    NoNodeLargeEnough {
        /// The node that comes closest.
        node: NodeId,
        /// Its [name](crate::NodeSpec::name), or else its id as text.
        node_name: String,
        /// What that node lacks.
        shortfall: Shortfall,
    },
    /// The present nodes could not hold its gang's minimum, even if empty: in all, in one domain of
    /// the level that it requires, or under its constraints.
    #[non_exhaustive]
    GangTooLarge {
        /// How many members must be granted together.
        members: u64,
        /// At most how many of them would fit.
        room_for: u64,
    },
    /// Its user has as many apps running as they may.
    #[non_exhaustive]
    UserRunningApps {
        /// The user.
        user: String,
        /// The limit.
        most: u64,
    },
    /// Its leaf, or a queue above it, has as many apps running as it may.
    #[non_exhaustive]
    QueueRunningApps {
        /// The queue's path.
        queue: String,
        /// The limit.
        most: u64,
    },
    /// Its master would take the leaf's masters, or the user's there, past their limit.
    #[non_exhaustive]
    MasterLimit {
        /// The leaf's path.
        queue: String,
        /// The user, if the limit is theirs.
        user: Option<String>,
        /// What the masters would exceed the limit by.
        shortfall: Shortfall,
    },
    /// Its app's master has not started, for this reason.
    MasterPending(Box<Reason>),
    /// It is opportunistic, and has had its cap for one call, or is left for a moment to the
    /// shards that may have a better node.
    #[non_exhaustive]
    Paced {
        /// When it is tried again.
        until: Time,
    },
    /// It is opportunistic, and no node that it may use can start it or has room in its queue.
    NodeQueuesFull,
    /// Its user holds more of the capacity leaf than they may.
    #[non_exhaustive]
    UserLimit {
        /// The leaf's path.
        queue: String,
        /// The user.
        user: String,
        /// What the user holds, against the limit.
        shortfall: Shortfall,
    },
    /// Containers have been warned, and their room is held for it.
    #[non_exhaustive]
    Preempting {
        /// For how many of its containers room is being made.
        containers: u64,
    },
    /// It would take its leaf, or a queue above it, past its maximum. If it could never run, this
    /// comes right after `NoNodeLargeEnough`.
    #[non_exhaustive]
    QueueMaximum {
        /// The queue's path.
        queue: String,
        /// What the queue would exceed its maximum by.
        shortfall: Shortfall,
        /// Whether one container alone is too large, so that it waits until the maximum is raised.
        can_never_run: bool,
    },
    /// The nodes that could take it have a GPU model of which its leaf, or a queue above it, may have no more.
    #[non_exhaustive]
    GpuQuota {
        /// The queue's path.
        queue: String,
        /// The model.
        model: String,
        /// What the queue would exceed its quota by.
        shortfall: Shortfall,
    },
    /// What is left under a queue's maximum, or under its limit on masters, is reserved for an ask
    /// that is ahead of it.
    #[non_exhaustive]
    QuotaReserved {
        /// The queue's path.
        queue: String,
        /// The app whose ask that is.
        app: AppId,
    },
    /// Nodes are reserved for it, and their containers have yet to end.
    #[non_exhaustive]
    Reserved {
        /// How many nodes.
        nodes: u64,
    },
    /// Its gang is next, and nothing that would delay it may start.
    #[non_exhaustive]
    Booked {
        /// When it will fit, by the estimates of what runs. None if it waits for a container that has
        /// no estimate. It is in the past while one runs over its estimate.
        start: Option<Time>,
    },
    /// The nodes have no room now for the whole of its gang.
    #[non_exhaustive]
    NoRoomForGang {
        /// How many members must be granted together.
        members: u64,
        /// At most how many of them would fit.
        room_for: u64,
    },
    /// Its gang would fit, but might delay one that is ahead of it.
    #[non_exhaustive]
    BehindGang {
        /// The app whose gang that is.
        app: AppId,
    },
    /// The containers that run break one of its [constraints](crate::Constraint) on every node.
    Constrained,
    /// No node that it may use has room for it now. Room that is held for others is not free.
    #[non_exhaustive]
    NoRoom {
        /// The node that comes closest.
        node: NodeId,
        /// Its [name](crate::NodeSpec::name), or else its id as text.
        node_name: String,
        /// What is missing from that node's free space.
        shortfall: Shortfall,
    },
    /// Other nodes have room, but it is holding out for those that it prefers.
    #[non_exhaustive]
    LocalityDelay {
        /// When it widens its choice.
        until: Time,
    },
    /// The nodes with room are on a shard that has stopped until its events are read.
    Backlogged(ShardId),
    /// The nodes with room are on a dead shard.
    ShardDead(ShardId),
    /// The nodes with room are on a shard that is [paused](crate::Handle::pause).
    Paused(ShardId),
    /// Nothing holds it. It takes its turn when the shards next pass.
    NextPass,
}

impl Reason {
    /// The variant's name in snake case, such as `no_room`, for metrics and for other languages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NothingPending => "nothing_pending",
            Self::NoNodes { .. } => "no_nodes",
            Self::NoNodeAllowed => "no_node_allowed",
            Self::NoNodeLargeEnough { .. } => "no_node_large_enough",
            Self::GangTooLarge { .. } => "gang_too_large",
            Self::UserRunningApps { .. } => "user_running_apps",
            Self::QueueRunningApps { .. } => "queue_running_apps",
            Self::MasterLimit { .. } => "master_limit",
            Self::MasterPending(_) => "master_pending",
            Self::Paced { .. } => "paced",
            Self::NodeQueuesFull => "node_queues_full",
            Self::UserLimit { .. } => "user_limit",
            Self::Preempting { .. } => "preempting",
            Self::QueueMaximum { .. } => "queue_maximum",
            Self::GpuQuota { .. } => "gpu_quota",
            Self::QuotaReserved { .. } => "quota_reserved",
            Self::Reserved { .. } => "reserved",
            Self::Booked { .. } => "booked",
            Self::NoRoomForGang { .. } => "no_room_for_gang",
            Self::BehindGang { .. } => "behind_gang",
            Self::Constrained => "constrained",
            Self::NoRoom { .. } => "no_room",
            Self::LocalityDelay { .. } => "locality_delay",
            Self::Backlogged(_) => "backlogged",
            Self::ShardDead(_) => "shard_dead",
            Self::Paused(_) => "paused",
            Self::NextPass => "next_pass",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingPending => write!(f, "it wants no containers"),
            Self::NoNodes { label } if label.is_empty() => {
                write!(f, "no node without a label takes containers")
            }
            Self::NoNodes { label } => write!(f, "no node with label {label:?} takes containers"),
            Self::NoNodeLargeEnough { node_name: node, shortfall, .. } => {
                write!(f, "no node could ever hold it: the closest, {node}, is {shortfall}")
            }
            Self::UserRunningApps { user, most } => {
                write!(f, "user {user:?} is at their limit of {}", running_apps(*most))
            }
            Self::QueueRunningApps { queue, most } => {
                write!(f, "queue {queue:?} is at its limit of {}", running_apps(*most))
            }
            Self::MasterLimit { queue, user: None, shortfall } => {
                write!(f, "the limit on masters in queue {queue:?} is {shortfall}")
            }
            Self::MasterLimit { queue, user: Some(user), shortfall } => {
                write!(f, "the limit on masters of user {user:?} in queue {queue:?} is {shortfall}")
            }
            Self::MasterPending(reason) => write!(f, "its master has not started: {reason}"),
            Self::UserLimit { queue, user, shortfall } => {
                write!(f, "the limit of user {user:?} in queue {queue:?} is {shortfall}")
            }
            Self::QueueMaximum { queue, shortfall, can_never_run: true } => {
                write!(
                    f,
                    "it can never run: for one container, the maximum of queue {queue:?} is {shortfall}"
                )
            }
            Self::QueueMaximum { queue, shortfall, .. } => {
                write!(f, "the maximum of queue {queue:?} is {shortfall}")
            }
            Self::GpuQuota { queue, model, shortfall } => {
                write!(f, "the quota of queue {queue:?} for {model:?} GPUs is {shortfall}")
            }
            Self::QuotaReserved { queue, app } => {
                write!(f, "the room that is left in queue {queue:?} is reserved for {app}")
            }
            Self::NoRoom { node_name: node, shortfall, .. } => {
                write!(f, "no node has room: the closest, {node}, is {shortfall}")
            }
            Self::Backlogged(shard) => write!(f, "{shard} has room, but its events are not read"),
            Self::ShardDead(shard) => write!(f, "{shard} has room, but is dead"),
            Self::Paused(shard) => write!(f, "{shard} has room, but is paused"),
            Self::NoNodeAllowed => {
                write!(
                    f,
                    "its blacklist, GPU models, attributes or preferences rule out every node"
                )
            }
            Self::Preempting { containers } => {
                write!(f, "preemption is making room for {containers} of its containers")
            }
            Self::Reserved { nodes } => write!(f, "it has reserved room on {nodes} of the nodes"),
            Self::LocalityDelay { until } => {
                write!(
                    f,
                    "it holds out for the nodes that it prefers until {:?}",
                    until.since(Time::ZERO)
                )
            }
            Self::Paced { until } => {
                write!(
                    f,
                    "its next opportunistic container is due at {:?}",
                    until.since(Time::ZERO)
                )
            }
            Self::GangTooLarge { members, room_for } => {
                write!(
                    f,
                    "its gang can never fit: it needs {members} members together, and empty nodes would hold at most {room_for}"
                )
            }
            Self::NoRoomForGang { members, room_for } => {
                write!(
                    f,
                    "its gang needs {members} members together, and there is room for at most {room_for}"
                )
            }
            Self::Booked { start: Some(start) } => {
                write!(f, "its gang is booked to start at {:?}", start.since(Time::ZERO))
            }
            Self::Booked { start: None } => {
                write!(f, "its gang is next, and room is kept for it as it comes free")
            }
            Self::BehindGang { app } => {
                write!(f, "its gang might delay that of {app}, which is ahead of it")
            }
            Self::Constrained => {
                write!(f, "the containers that run break its constraints on every node")
            }
            Self::NodeQueuesFull => write!(f, "no node can start or queue another container"),
            Self::NextPass => write!(f, "nothing holds it: it waits for the next pass"),
        }
    }
}
