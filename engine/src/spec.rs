//! What callers say about apps, asks and nodes.

use crate::{AppId, Resources, ShardId};

/// An app to submit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct AppSpec {
    pub(crate) queue: Option<String>,
}

impl AppSpec {
    /// An app for `root.default`.
    pub fn new() -> Self {
        Self::default()
    }

    /// The leaf queue that it asks for, with or without the leading `root.`.
    pub fn queue(mut self, path: impl Into<String>) -> Self {
        self.queue = Some(path.into());
        self
    }
}

/// A request for containers of one size.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct AskSpec {
    pub(crate) size: Resources,
    pub(crate) count: u32,
    pub(crate) priority: i32,
    pub(crate) tag: u64,
}

impl AskSpec {
    /// One container of `size`, at priority 0 and with tag 0.
    pub fn new(size: Resources) -> Self {
        Self { size, count: 1, priority: 0, tag: 0 }
    }

    /// How many containers, for a start. It may be 0.
    pub fn count(mut self, count: u32) -> Self {
        self.count = count;
        self
    }

    /// Of an app's asks that fit, the lowest number is served first, and then the oldest.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// Any value of the caller's. It comes back in the events of this ask's containers.
    pub fn tag(mut self, tag: u64) -> Self {
        self.tag = tag;
        self
    }
}

/// A node to add.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct NodeSpec {
    pub(crate) size: Resources,
    pub(crate) rack: Option<String>,
    pub(crate) shard: Option<ShardId>,
    pub(crate) running: Vec<RunningContainer>,
}

impl NodeSpec {
    /// An empty node of `size`, in no rack.
    pub fn new(size: Resources) -> Self {
        Self { size, rack: None, shard: None, running: Vec::new() }
    }

    /// Its rack. A rack's nodes go to one shard, and racks take turns among the shards.
    pub fn rack(mut self, name: impl Into<String>) -> Self {
        self.rack = Some(name.into());
        self
    }

    /// The shard that is to own it, whatever its rack.
    pub fn shard(mut self, shard: ShardId) -> Self {
        self.shard = Some(shard);
        self
    }

    /// Adds a container that already runs there. It is adopted before the node gets any other,
    /// even if that takes the node or a queue past its limit.
    pub fn running(mut self, container: RunningContainer) -> Self {
        self.running.push(container);
        self
    }
}

/// A container that already runs on a node that joins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct RunningContainer {
    pub(crate) app: AppId,
    pub(crate) size: Resources,
    pub(crate) tag: u64,
}

impl RunningContainer {
    /// A container of `size` that belongs to `app`.
    pub fn new(app: AppId, size: Resources) -> Self {
        Self { app, size, tag: 0 }
    }

    /// Any value of the caller's, by which to know it in [`Event::Adopted`](crate::Event::Adopted).
    pub fn tag(mut self, tag: u64) -> Self {
        self.tag = tag;
        self
    }
}
