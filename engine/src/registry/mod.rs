//! The registry: the queues, the users and the apps, as one immutable value.
//!
//! A call copies the registry, changes the copy and swaps it in. The maps share their structure,
//! so a copy costs O(log n), and a shard finds what changed between two versions without looking
//! at what did not. The code here is therefore plain sequential code, and one that fails
//! half-way has changed nothing.

mod activation;
mod admission;
mod allotments;
pub(crate) mod am_limit;
mod apps;
pub(crate) mod capacities;
mod dynamic;
mod expiry;
mod families;
mod gpu_quotas;
mod history;
mod inactive;
mod life_cycle;
mod mappings;
pub(crate) mod max_apps;
mod moves;
pub(crate) mod normalisation;
mod passed_masters;
mod placement_rules;
mod priorities;
mod queues;
mod record;
mod reload;
mod shares;
mod users;

use imbl::{OrdMap, OrdSet};

pub(crate) use admission::Blocker;
pub(crate) use apps::{Admission, App, Load};
pub(crate) use gpu_quotas::GpuQuota;
pub use history::RecentUsage;
pub(crate) use moves::ClusterUse;
pub(crate) use queues::{Kind, Queue, ROOT_SLOT};
pub(crate) use record::Record;
pub(crate) use shares::Shares;
pub(crate) use users::User;

use crate::collections::Trie;
use crate::config::Config;
use crate::histogram::Latency;
use crate::model::{
    AppId, AppSlot, NameKey, Partition, Partitions, QueueIndex, QueueSlot, Resources, Time,
};
use crate::rules::Allotment;
use crate::sync::Arc;

#[derive(Clone)]
pub(crate) struct Registry {
    pub(crate) config: Arc<Config>,
    /// Each partition's size. It is kept current only if `follows_cluster`.
    pub(crate) cluster: Arc<[Resources]>,
    pub(crate) follows_cluster: bool,

    /// By slot, as are the other maps of queues. A slot is used again once its queue is gone.
    pub(crate) queues: Trie<QueueSlot, Record<Queue>>,
    paths: OrdMap<Arc<str>, QueueSlot>,
    /// By parent, and by path or user.
    children: OrdMap<(QueueSlot, Arc<str>), QueueSlot>,
    /// Capacity queues, by the last parts of their paths.
    names: OrdSet<(NameKey, QueueSlot)>,
    pub(crate) families: families::Families,
    loads: Trie<QueueSlot, Load>,
    /// The latency of the queues that were removed from beneath each.
    pub(crate) removed_latency: OrdMap<QueueSlot, Arc<Latency>>,
    free_slots: OrdSet<QueueSlot>,
    /// Whether a queue is waiting to be empty before it changes between leaf and parent.
    has_deferred_change: bool,

    pub(crate) users: OrdMap<Arc<str>, User>,
    idle_users: OrdMap<u64, Arc<str>>,

    /// By the index of their ids.
    pub(crate) apps: Trie<AppSlot, Record<App>>,
    /// The apps that a running-app limit holds, each under one that is full, by arrival.
    held_back: OrdMap<(Blocker, u64), AppSlot>,
    inactive: inactive::Inactive,
    /// By leaf.
    passed: OrdMap<QueueSlot, passed_masters::Passed>,
    am_used: Trie<QueueIndex, Resources>,
    am_limits: Trie<QueueIndex, Resources>,

    /// The apps that have a lifetime, by its end.
    expiries: OrdSet<(Time, AppId)>,
    pub(crate) history: Arc<history::History>,
    /// Orders submissions, and users' going idle.
    ticks: u64,
    /// Counts the changes that can move a fair share.
    pub(crate) share_changes: u64,
    /// Counts the reloads and the moves, which bring usage under other limits.
    pub(crate) transfers: u64,
    /// How many of those were reloads.
    pub(crate) reloads: u64,
}

impl Registry {
    /// A registry without even a root, which is what a new shard has seen.
    pub(crate) fn blank(config: Arc<Config>) -> Self {
        Self {
            cluster: config.labels().map(|_| Resources::ZERO).collect(),
            follows_cluster: config.follows_cluster(),
            config,
            queues: Trie::default(),
            paths: OrdMap::new(),
            children: OrdMap::new(),
            names: OrdSet::new(),
            families: families::Families::default(),
            loads: Trie::default(),
            removed_latency: OrdMap::new(),
            free_slots: OrdSet::new(),
            has_deferred_change: false,
            users: OrdMap::new(),
            idle_users: OrdMap::new(),
            apps: Trie::default(),
            held_back: OrdMap::new(),
            inactive: inactive::Inactive::default(),
            passed: OrdMap::new(),
            am_used: Trie::default(),
            am_limits: Trie::default(),
            expiries: OrdSet::new(),
            history: Arc::default(),
            ticks: 0,
            share_changes: 0,
            transfers: 0,
            reloads: 0,
        }
    }

    fn index_of(&self, queue: QueueSlot, partition: Partition) -> QueueIndex {
        Partitions::new(self.cluster.len()).queue(queue, partition)
    }

    fn tick(&mut self) -> u64 {
        self.ticks += 1;
        self.ticks
    }
}
