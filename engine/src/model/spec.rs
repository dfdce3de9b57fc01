//! What callers say about apps, asks and nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::model::{AppId, AskId, ConstraintSpec, GpuSet, NameKey, NodeId, Resources, ShardId};

/// An app to submit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct AppSpec {
    pub(crate) queue: Option<String>,
    pub(crate) user: String,
    pub(crate) groups: Vec<String>,
    pub(crate) name: String,
    pub(crate) master: Option<Resources>,
    pub(crate) priority: Option<i32>,
    pub(crate) label: Option<String>,
    pub(crate) workflow: Option<String>,
    pub(crate) lifetime: Option<Duration>,
    pub(crate) is_placed: bool,
    pub(crate) defers_master: bool,
    pub(crate) is_recovered: bool,
}

impl Default for AppSpec {
    fn default() -> Self {
        Self {
            queue: None,
            user: "default".into(),
            groups: Vec::new(),
            name: String::new(),
            master: None,
            priority: None,
            label: None,
            workflow: None,
            lifetime: None,
            is_placed: false,
            defers_master: false,
            is_recovered: false,
        }
    }
}

impl AppSpec {
    /// An app of the user `default`, for the queue `default`, whose master is not managed.
    pub fn new() -> Self {
        Self::default()
    }

    /// The leaf queue that it asks for, with or without the leading `root.`. Placement rules or
    /// mappings may choose another.
    pub fn queue(mut self, path: impl Into<String>) -> Self {
        self.queue = Some(path.into());
        self
    }

    /// Who submits it. The engine takes the host's word.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = name.into();
        self
    }

    /// The user's groups, the primary one first.
    pub fn groups(mut self, groups: impl IntoIterator<Item: Into<String>>) -> Self {
        self.groups = groups.into_iter().map(Into::into).collect();
        self
    }

    /// The host's name for it, which [`QueueMapping::app`](crate::QueueMapping::app) can match. It need not be unique.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Gives it a managed application master. The engine asks for that container, under the
    /// limits on masters, and the app's own asks wait until it is granted.
    pub fn master(mut self, size: Resources) -> Self {
        self.master = Some(size);
        self
    }

    /// Its master is not asked for until [`Handle::new_attempt`](crate::Handle::new_attempt),
    /// for a host that accepts an app before it is ready to start it.
    pub fn defer_master(mut self) -> Self {
        self.defers_master = true;
        self
    }

    /// Marks its queue as the one that the rules chose in a [preview](crate::Handle::preview).
    /// They are not applied again; ACLs and limits are.
    pub fn placed(mut self) -> Self {
        self.is_placed = true;
        self
    }

    /// The more urgent app goes first in its leaf. It is the app's [`priority`](Self::priority).
    pub fn urgency(self, urgency: i32) -> Self {
        self.priority(urgency)
    }

    /// Its priority in its leaf: the higher goes first, unlike an ask's.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = Some(priority);
        self
    }

    /// The workflow that it is a part of, for which its queue may [set](crate::QueueConfig::workflow_priority)
    /// the priority.
    pub fn workflow(mut self, name: &str) -> Self {
        self.workflow = Some(name.to_lowercase());
        self
    }

    /// How long after its submission it [expires](crate::Event::AppExpired), within its queue's
    /// [limit](crate::QueueConfig::max_app_lifetime). For a recovered app, give what is left.
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = Some(lifetime);
        self
    }

    /// The node label of its asks that name none and, unless there is a
    /// [`master_label`](crate::Config::master_label), of its master. The default is its queue's.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Marks it as an app that ran before the host restarted. It goes to the queue that it names
    /// without rules, ACLs or refusals for too many apps or queues or too large a master. No master is
    /// asked for: that comes with its node, as a [`RunningContainer::master`], or with a new attempt.
    pub fn recovered(mut self) -> Self {
        self.is_recovered = true;
        self
    }

    /// The queue that it asks for, unless that is just `default`.
    pub(crate) fn named_queue(&self) -> Option<&str> {
        self.queue.as_deref().filter(|&queue| queue != "default")
    }
}

/// What becomes of an app's other containers when it starts a new attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Workers {
    /// They run on, for the new master to take over.
    Keep,
    /// They are released.
    Release,
}

/// A request for containers of one size.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct AskSpec {
    pub(crate) size: Resources,
    pub(crate) count: u32,
    pub(crate) priority: i32,
    pub(crate) tag: u64,
    pub(crate) label: Option<String>,
    pub(crate) hosts: Vec<NodeId>,
    pub(crate) racks: Vec<NameKey>,
    pub(crate) relaxes_locality: bool,
    pub(crate) gpu_models: Vec<NameKey>,
    pub(crate) is_opportunistic: bool,
    pub(crate) estimate: Option<Duration>,
    pub(crate) constraints: Option<Box<ConstraintSpec>>,
}

impl AskSpec {
    /// One container of `size`, at priority 0 and with tag 0.
    pub fn new(size: Resources) -> Self {
        Self {
            size,
            count: 1,
            priority: 0,
            tag: 0,
            label: None,
            hosts: Vec::new(),
            racks: Vec::new(),
            relaxes_locality: true,
            gpu_models: Vec::new(),
            is_opportunistic: false,
            estimate: None,
            constraints: None,
        }
    }

    /// How many containers, for a start. It may be 0.
    pub fn count(mut self, count: u32) -> Self {
        self.count = count;
        self
    }

    /// The more urgent of an app's asks goes first. It sets the [`priority`](Self::priority) to its negative.
    pub fn urgency(self, urgency: i32) -> Self {
        self.priority(urgency.saturating_neg())
    }

    /// As in YARN: of an app's asks that fit, the lowest number is served first, and then the oldest.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// The label of the nodes that it needs, or `""` for nodes with none. The default is its app's.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Adds a node that its containers prefer. That node's rack is then their second choice.
    /// An id that names no node matches none and is no error, since a node can be lost at any time.
    pub fn prefer_host(mut self, node: NodeId) -> Self {
        self.hosts.push(node);
        self
    }

    /// Adds a rack that its containers prefer, after any hosts.
    pub fn prefer_rack(mut self, name: &str) -> Self {
        self.racks.push(NameKey::of(Some(name)));
        self
    }

    /// If false, its containers run only on the hosts and in the racks that it names. If true,
    /// as by default, they take others after the [delay](crate::LocalityDelay).
    pub fn relax_locality(mut self, relaxes: bool) -> Self {
        self.relaxes_locality = relaxes;
        self
    }

    /// Its containers run only on nodes with one of these [GPU models](NodeSpec::gpu_model).
    pub fn gpu_models(mut self, models: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let models: BTreeSet<_> =
            models.into_iter().map(|it| NameKey::of(Some(it.as_ref()))).collect();
        self.gpu_models = models.into_iter().collect();
        self
    }

    /// Its containers count against no queue, and are granted at once, even on a full node. Each
    /// waits there until it is [started](crate::Event::Started), and is evicted when its room is
    /// needed. It needs [`Config::opportunistic`](crate::Config::opportunistic).
    pub fn opportunistic(mut self) -> Self {
        self.is_opportunistic = true;
        self
    }

    /// The longest that each of its containers is expected to run, for [backfill](crate::Backfill).
    /// One that runs longer is not stopped.
    pub fn estimate(mut self, run_time: Duration) -> Self {
        self.estimate = Some(run_time);
        self
    }

    /// Any value of the caller's. It comes back in the events of this ask's containers.
    pub fn tag(mut self, tag: u64) -> Self {
        self.tag = tag;
        self
    }
}

/// The nodes and racks on which an app is to get no containers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Blacklist {
    pub(crate) nodes: BTreeSet<NodeId>,
    pub(crate) racks: BTreeSet<NameKey>,
}

impl Blacklist {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node.
    pub fn node(mut self, node: NodeId) -> Self {
        self.nodes.insert(node);
        self
    }

    /// Adds a rack.
    pub fn rack(mut self, name: &str) -> Self {
        self.racks.insert(NameKey::of(Some(name)));
        self
    }

    pub(crate) fn bars(&self, node: NodeId, rack: NameKey) -> bool {
        self.nodes.contains(&node) || self.racks.contains(&rack)
    }
}

/// A node to add.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct NodeSpec {
    pub(crate) name: Option<String>,
    pub(crate) size: Resources,
    pub(crate) rack: Option<String>,
    /// Each with its level.
    pub(crate) domains: Vec<(String, String)>,
    pub(crate) attributes: BTreeMap<String, String>,
    pub(crate) label: String,
    pub(crate) gpu_model: Option<String>,
    pub(crate) gpu_ids: Vec<String>,
    pub(crate) withdrawn_gpus: Vec<String>,
    pub(crate) is_drained: bool,
    pub(crate) shard: Option<ShardId>,
    pub(crate) running: Vec<RunningContainer>,
}

impl NodeSpec {
    /// An empty node of `size`, in no rack.
    pub fn new(size: Resources) -> Self {
        Self {
            name: None,
            is_drained: false,
            size,
            rack: None,
            domains: Vec::new(),
            attributes: BTreeMap::new(),
            label: String::new(),
            gpu_model: None,
            gpu_ids: Vec::new(),
            withdrawn_gpus: Vec::new(),
            shard: None,
            running: Vec::new(),
        }
    }

    /// The host's name for it, which reasons, [events](crate::Handle::describe) and metrics show. No two nodes
    /// may have one name, but it is free again once its node is being removed or its shard has died.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// It joins [drained](crate::Handle::drain_node), and gets no container until it is resumed.
    pub fn drained(mut self) -> Self {
        self.is_drained = true;
        self
    }

    /// Its rack. A rack's nodes go to one shard, and racks take turns among the shards.
    pub fn rack(mut self, name: impl Into<String>) -> Self {
        self.rack = Some(name.into());
        self
    }

    /// Its label. It then serves only the asks that name it, unless the label is
    /// [non-exclusive](crate::Config::non_exclusive_label).
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    /// The model of its [GPUs](crate::Config::gpus), for asks that accept only some.
    pub fn gpu_model(mut self, model: impl Into<String>) -> Self {
        self.gpu_model = Some(model.into());
        self
    }

    /// The host's own id for each of its GPUs, such as a UUID. A [`GpuSet`] holds positions in this
    /// list. By default a device's id is its position: "0", "1" and so on.
    pub fn gpu_ids(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.gpu_ids = ids.into_iter().map(Into::into).collect();
        self
    }

    /// A device that is [withdrawn](crate::Handle::withdraw_gpu) from the start. The node's size
    /// includes it.
    pub fn withdrawn_gpu(mut self, id: impl Into<String>) -> Self {
        self.withdrawn_gpus.push(id.into());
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
    pub(crate) is_master: bool,
    pub(crate) is_opportunistic: bool,
    pub(crate) gpus: GpuSet,
    pub(crate) priority: i32,
    pub(crate) age: Duration,
    pub(crate) ask: Option<AskId>,
    pub(crate) is_essential: bool,
    pub(crate) is_borrowed: bool,
}

impl RunningContainer {
    /// A container of `size` that belongs to `app`.
    pub fn new(app: AppId, size: Resources) -> Self {
        Self {
            app,
            size,
            tag: 0,
            is_master: false,
            is_opportunistic: false,
            gpus: GpuSet::NONE,
            priority: 0,
            age: Duration::ZERO,
            ask: None,
            is_essential: false,
            is_borrowed: false,
        }
    }

    /// The [priority](AskSpec::priority) of the ask that it was granted to. Of an app's containers
    /// on a node, preemption takes the least urgent first.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// How long it has run. Of equals the newest is preempted or evicted first, and of those that
    /// have one age, the last in the node's list.
    pub fn age(mut self, age: Duration) -> Self {
        self.age = age;
        self
    }

    /// The devices that it holds, which it must name if its size has [GPUs](crate::Config::gpus).
    pub fn gpus(mut self, devices: GpuSet) -> Self {
        self.gpus = devices;
        self
    }

    /// An open ask of its app, whose placement tags, estimate and gang it has again. The ask's count
    /// does not change.
    pub fn ask(mut self, ask: AskId) -> Self {
        self.ask = Some(ask);
        self
    }

    /// Marks it as [essential](crate::Container::is_essential) to the gang of its [`ask`](Self::ask).
    pub fn essential(mut self) -> Self {
        self.is_essential = true;
        self
    }

    /// Marks it as [borrowed](crate::Container::is_borrowed). On a node with no label that has no effect.
    pub fn borrowed(mut self) -> Self {
        self.is_borrowed = true;
        self
    }

    /// Marks it as its app's master.
    pub fn master(mut self) -> Self {
        self.is_master = true;
        self
    }

    /// Marks it as [opportunistic](AskSpec::opportunistic). It is evicted if the node has no room
    /// for it, the [newest](Self::age) first.
    pub fn opportunistic(mut self) -> Self {
        self.is_opportunistic = true;
        self
    }

    /// Any value of the caller's, by which to know it in [`Event::Adopted`](crate::Event::Adopted).
    pub fn tag(mut self, tag: u64) -> Self {
        self.tag = tag;
        self
    }
}
