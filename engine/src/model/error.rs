//! Why a call was refused.

use crate::model::{AppId, AskId, Command, ContainerId, NodeId, ResourceType, ShardId};

/// Why a call was refused. A refused call has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The app has finished, or never was.
    #[error("{0} has finished or was never submitted")]
    UnknownApp(AppId),
    /// The ask was cancelled, or its attempt or its app has ended.
    #[error("{0} is not open: it was cancelled, or its attempt or its app has ended")]
    UnknownAsk(AskId),
    /// The node was removed, or never was.
    #[error("{0} was removed or was never added")]
    UnknownNode(NodeId),
    /// Another node has this [name](crate::NodeSpec::name).
    #[error("there is already a node named {0:?}")]
    NodeNameTaken(String),
    /// The configuration does not [`list_containers`](crate::Config::list_containers).
    #[error("containers are not listed: turn on list_containers in the configuration")]
    ListingOff,
    /// The state cannot be saved while it changes.
    #[error("a shard is at work or has calls to carry out: pause the engine and let it pass first")]
    Busy,
    /// The node has no GPU with this [id](crate::NodeSpec::gpu_ids).
    #[error("the node has no GPU {0:?}")]
    UnknownGpu(String),
    /// The container was already released, or is another shard's.
    #[error("{0} is not running on this shard")]
    UnknownContainer(ContainerId),
    /// The engine has fewer shards.
    #[error("this engine has no {0}")]
    UnknownShard(ShardId),
    /// No queue has this path.
    #[error("there is no queue {0:?}")]
    UnknownQueue(String),
    /// The queue holds other queues, so it cannot hold apps.
    #[error("queue {0:?} is a parent, and apps run only in leaves")]
    NotALeaf(String),
    /// More than one capacity queue has this name.
    #[error("several queues are named {0:?}: give the full path")]
    AmbiguousQueue(String),
    /// No queue can have this path.
    #[error("a name in {0:?} is empty, or starts or ends with a space")]
    BadQueueName(String),
    /// The queue would have to be created beneath a leaf.
    #[error("queue {queue:?} cannot be created, because {leaf:?} is a leaf")]
    #[non_exhaustive]
    BeneathALeaf {
        /// The path that was wanted.
        queue: String,
        /// The leaf above it.
        leaf: String,
    },
    /// The placement rules or the mappings give the app no queue.
    #[error("no queue for an app of user {user:?}: {cause}")]
    #[non_exhaustive]
    NotPlaced {
        /// The app's user.
        user: String,
        /// What was in the way.
        cause: &'static str,
    },
    /// The user is on no ACL of the queue or of one above it.
    #[error("user {user:?} may not submit to queue {queue:?}")]
    #[non_exhaustive]
    AccessDenied {
        /// The app's user.
        user: String,
        /// The queue's path.
        queue: String,
    },
    /// No [list](crate::QueueConfig::priority_acl) of the queue allows the user this priority.
    #[error("user {user:?} may not use priority {priority} in queue {queue:?}")]
    #[non_exhaustive]
    PriorityDenied {
        /// The app's user.
        user: String,
        /// The priority, after the default and the cap.
        priority: i32,
        /// The queue's path.
        queue: String,
    },
    /// The [history](crate::Handle::restore_usage) cannot be taken, for this reason.
    #[error("the recent usage is refused: {0}")]
    BadHistory(&'static str),
    /// The capacity queue, or one above it, is stopped.
    #[error("queue {0:?} is stopped")]
    QueueStopped(String),
    /// The capacity queue has as many apps as it takes, in all or from this user.
    #[error("queue {queue:?} takes at most {most} apps{}", of_user(.user))]
    #[non_exhaustive]
    QueueFull {
        /// The queue's path.
        queue: String,
        /// The user, if the limit is the one for each user.
        user: Option<String>,
        /// The limit.
        most: u64,
    },
    /// The app's queue would have to be created under a parent that is full.
    #[error("no queue is created under {queue:?}, which may have {most} children")]
    #[non_exhaustive]
    TooManyChildren {
        /// The parent's path.
        queue: String,
        /// Its [limit](crate::QueueConfig::max_children).
        most: u32,
    },
    /// The app would take its new queue, or one above it, past a limit.
    #[error("the move would take queue {queue:?} past its maximum of {limit}")]
    #[non_exhaustive]
    MoveExceedsLimit {
        /// The queue's path.
        queue: String,
        /// The limit, with its unit.
        limit: String,
    },
    /// The configuration declares no such label.
    #[error("label {0:?} is not declared")]
    UnknownLabel(String),
    /// The label is not among the queue's accessible ones.
    #[error("queue {queue:?} has no access to label {label:?}")]
    #[non_exhaustive]
    LabelDenied {
        /// The label.
        label: String,
        /// The queue's path.
        queue: String,
    },
    /// The ask does not relax locality, and names no host and no rack.
    #[error("an ask that does not relax locality must name a host or a rack")]
    NowhereToRun,
    /// The [gang](crate::GangSpec) cannot be, for this reason.
    #[error("the gang is refused: {0}")]
    BadGang(&'static str),
    /// The ask cannot have one of its [constraints](crate::Constraint), for this reason.
    #[error("a constraint is refused: {0}")]
    BadConstraint(&'static str),
    /// The node's [path](crate::NodeSpec::domain) has this level twice. Every path ends in `node`.
    #[error("the node's path has the level {0:?} twice")]
    RepeatedLevel(String),
    /// The configuration does not have [`opportunistic`](crate::Config::opportunistic) containers.
    #[error("opportunistic containers are not turned on")]
    OpportunisticOff,
    /// The container cannot be of the kind or the size that was asked for.
    #[error("{container} stays as it is: {cause}")]
    #[non_exhaustive]
    BadUpdate {
        /// The container.
        container: ContainerId,
        /// What is in the way.
        cause: &'static str,
    },
    /// A running container is said to be both a master and opportunistic.
    #[error("a master cannot be opportunistic")]
    OpportunisticMaster,
    /// The amount of GPU is no whole number of devices where it must be.
    #[error("{amount} gpu-milli: {cause}")]
    #[non_exhaustive]
    BadGpus {
        /// What was given.
        amount: u64,
        /// The rule that it breaks.
        cause: &'static str,
    },
    /// The size uses a type from another engine's configuration.
    #[error("resource type {} is not declared in this engine's configuration", .0.index())]
    UndeclaredType(ResourceType),
    /// The size is 0 in every type.
    #[error("a container needs more than 0 of some resource")]
    EmptySize,
    /// The size is above the most that is allowed.
    #[error("{resource}: {amount} is above the maximum of {maximum}")]
    #[non_exhaustive]
    AboveMaximum {
        /// The type's name.
        resource: String,
        /// What was given.
        amount: u64,
        /// The most that is allowed.
        maximum: u64,
    },
    /// The size needs a type of which the app's queue, or one above it, may have none.
    #[error("queue {queue:?} has a maximum of 0 in {resource}")]
    #[non_exhaustive]
    QueueAllowsNone {
        /// The queue's path.
        queue: String,
        /// The type's name.
        resource: String,
    },
    /// The call would take a count past what the engine can hold.
    #[error("there can be at most {most} {what}")]
    #[non_exhaustive]
    TooMany {
        /// What is counted.
        what: &'static str,
        /// The most there can be.
        most: u64,
    },
    /// No machine could have measured what the node reports.
    #[error("the report is impossible: {0}")]
    ImpossibleReport(String),
    /// The shard has not passed for a while. Here is the command, to be made again when it has.
    #[error("the shard's inbox is full")]
    InboxFull(Box<Command>),
    /// The shard was dropped, by a panic or otherwise.
    #[error("{0} is dead")]
    ShardDead(ShardId),
    /// Only a dead shard can be retired, and only once.
    #[error("{0} is alive or has already been retired")]
    NothingToRetire(ShardId),
}

fn of_user(user: &Option<String>) -> String {
    user.as_ref().map(|user| format!(" of user {user:?}")).unwrap_or_default()
}

impl Error {
    pub(crate) fn too_many(what: &'static str, most: u32) -> Self {
        Self::TooMany { what, most: most.into() }
    }
}

pub(crate) fn running_apps(count: u64) -> String {
    format!("{count} running app{}", if count == 1 { "" } else { "s" })
}
