//! Why a call was refused.

use crate::{AppId, AskId, Command, ContainerId, NodeId, ResourceType, ShardId};

/// Why a call was refused. A refused call has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The app has finished, or never was.
    #[error("{0} has finished or was never submitted")]
    UnknownApp(AppId),
    /// The ask was cancelled, or its app has finished.
    #[error("{0} is not open: it was cancelled, or its app has finished")]
    UnknownAsk(AskId),
    /// The node was removed, or never was.
    #[error("{0} was removed or was never added")]
    UnknownNode(NodeId),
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

impl Error {
    pub(crate) fn too_many(what: &'static str, most: u32) -> Self {
        Self::TooMany { what, most: most.into() }
    }
}
