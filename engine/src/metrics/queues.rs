//! The figures of each queue.

use std::collections::HashMap;
use std::time::Duration;

use super::AppCounts;
use super::census::{Census, Pending};
use crate::accounting::Flow;
use crate::config::Limit;
use crate::histogram::Latency;
use crate::model::{Partition, QueueSlot, Resources, Time};
use crate::registry::{Kind, Queue, Registry, Shares, am_limit, capacities, max_apps};
use crate::shared::Shared;
use crate::sync::{Arc, Relaxed};

figures! {
    /// One queue's figures in one partition. A parent's include the queues beneath it.
    ///
    /// The app counts, the limits on apps and the latency are those of all partitions together.
    pub struct QueueMetrics {
        by value {
            /// Whether it holds apps, and not queues.
            is_leaf: bool,
            /// Whether it goes when it is empty.
            is_dynamic: bool,
            /// Containers that are asked for and not yet granted.
            pending_containers: u64,
            /// How long the oldest of those has waited, as of [`Metrics::time`](crate::Metrics::time).
            oldest_wait: Duration,
            /// Containers that it has lost to preemption.
            preempted_containers: u64,
            /// Its apps.
            apps: AppCounts,
            /// Its dominant share of the partition, averaged by its parent's [half-life](crate::QueueConfig::usage_half_life).
            recent_usage: Option<f64>,
            /// How many of its apps may run at once.
            max_running_apps: Option<u64>,
            /// How many apps a capacity leaf takes.
            max_apps: Option<u64>,
            /// How many apps a capacity leaf takes from one user.
            max_apps_per_user: Option<u64>,
        }
        by reference {
            /// Its full path.
            path: String as str,
            /// The partition's label, which is empty for nodes that have none.
            label: String as str,
            /// What its containers hold.
            used: Resources as Resources,
            /// What its apps ask for.
            pending: Resources as Resources,
            /// The room that its apps' reservations wait for.
            reserved: Resources as Resources,
            /// What its containers hold that have been warned of preemption.
            warned: Resources as Resources,
            /// The work that it has lost: each preempted container's size times the seconds that
            /// it had run.
            preempted_seconds: Resources as Resources,
            /// A fair queue's instantaneous share, among the queues that have a running app. For
            /// a capacity queue, its current limit: what it could grow to now.
            share: Resources as Resources,
            /// A fair queue's steady share, among all queues, or a capacity queue's guarantee.
            guarantee: Resources as Resources,
            /// A fair queue's minimum, or a capacity queue's guarantee.
            min: Resources as Resources,
            /// A fair queue's own maximum, or a capacity queue's effective one, in amounts.
            max: Limit as Limit,
            /// What its masters hold or, in a capacity queue, are charged from their activation.
            am_used: Resources as Resources,
            /// A capacity leaf's users, by name: those who have apps in it, and those who had
            /// lately.
            users: Vec<QueueUserMetrics> as [QueueUserMetrics],
            /// Its quotas for GPU models, which are over all partitions.
            gpu_quotas: Vec<GpuQuotaMetrics> as [GpuQuotaMetrics],
            /// From ask to grant, to within 13%.
            latency: Latency as Latency,
        }
        optional {
            /// The limit on a leaf's masters.
            am_limit: Resources,
            /// The limit on the masters of a user of weight 1 in a capacity leaf.
            user_am_limit: Resources,
        }
    }
}

figures! {
    /// One user's figures in one partition of one capacity leaf.
    pub struct QueueUserMetrics {
        by value {
            /// How many apps they have there.
            apps: u64,
            /// How many of those are active.
            active_apps: u64,
        }
        by reference {
            /// The user's name.
            name: String as str,
            /// What their containers hold.
            used: Resources as Resources,
            /// What their apps ask for.
            pending: Resources as Resources,
            /// They are served until they hold more than this.
            limit: Resources as Resources,
            /// What the masters of their active apps are charged.
            am_used: Resources as Resources,
        }
        optional {
            /// The limit on their masters.
            am_limit: Resources,
        }
    }
}

figures! {
    /// A queue's quota for one GPU model, in thousandths of a device.
    pub struct GpuQuotaMetrics {
        by value {
            /// What its containers hold.
            used: u64,
            /// What they may hold.
            most: u64,
        }
        by reference {
            /// The model.
            model: String as str,
        }
    }
}

impl QueueMetrics {
    /// One user's figures in a capacity leaf.
    pub fn user(&self, name: &str) -> Option<&QueueUserMetrics> {
        self.users.iter().find(|user| user.name == name)
    }
}

/// What a queue's children add up to.
#[derive(Default)]
struct Sums {
    pending: Pending,
    masters: Resources,
    latency: Option<Latency>,
}

pub(super) struct QueueReader<'a> {
    registry: &'a Registry,
    census: &'a Census<'a>,
    now: Time,
    /// By partition, as are the next three.
    pub(super) shares: Box<[Shares]>,
    steady_shares: Box<[Shares]>,
    total: Arc<[Resources]>,
    free: Box<[Resources]>,
    /// By path, the users whom a capacity leaf has had.
    known_users: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> QueueReader<'a> {
    pub(super) fn new(shared: &Shared, census: &'a Census<'a>, now: Time) -> Self {
        let mut known_users: HashMap<_, Vec<_>> = HashMap::new();
        for (name, user) in &census.registry.users {
            user.leaves
                .iter()
                .for_each(|path| known_users.entry(&**path).or_default().push(&**name));
        }
        let (registry, all) = (census.registry, census.registry.config.partitions().all());
        let total = shared.cluster(&registry.config);
        Self {
            registry,
            census,
            now,
            shares: all
                .clone()
                .map(|it| Shares::instantaneous(registry, it, total[it].clone()))
                .collect(),
            steady_shares: all
                .clone()
                .map(|it| Shares::steady(registry, it, total[it].clone()))
                .collect(),
            total,
            free: all.map(|it| shared.free_in(it)).collect(),
            known_users,
        }
    }

    /// By label, and then by path.
    pub(super) fn read_all(&self) -> Vec<QueueMetrics> {
        let registry = self.registry;
        let mut queues: Vec<_> =
            registry.paths().filter_map(|path| registry.queue_at(path)).collect();
        queues.reverse();
        let mut all = Vec::with_capacity(queues.len() * registry.cluster.len());
        let mut partitions: Vec<_> = registry.config.partitions().all().collect();
        partitions.sort_by_key(|&it| registry.config.label_of(it));
        for partition in partitions.into_iter().rev() {
            // Children come before their parents here.
            let mut sums: HashMap<QueueSlot, Sums> = HashMap::new();
            for queue in &queues {
                let own =
                    self.with_own(sums.remove(&queue.slot).unwrap_or_default(), queue, partition);
                let above = sums.entry(queue.parent).or_default();
                above.pending.add(&own.pending);
                above.masters.add(&own.masters);
                match (&mut above.latency, &own.latency) {
                    (Some(above), Some(own)) => above.merge(own),
                    (above, own) => above.clone_from(own),
                }
                all.push(self.read(queue, partition, own));
            }
        }
        all.reverse();
        all
    }

    fn with_own(&self, mut sums: Sums, queue: &Queue, partition: Partition) -> Sums {
        let latency = sums.latency.get_or_insert_with(|| queue.state.timings.read());
        self.registry.removed_latency.get(&queue.slot).inspect(|removed| latency.merge(removed));
        if queue.kind == Kind::Leaf {
            let homes = self.registry.children(queue.slot).chain([queue]);
            homes.for_each(|home| sums.pending.add(&self.census.in_home(home.slot, partition)));
            let running = queue.state.of(partition).masters.used();
            sums.masters = running.plus(&self.registry.am_used(queue.slot, partition));
        }
        sums
    }

    fn read(&self, queue: &Queue, partition: Partition, sums: Sums) -> QueueMetrics {
        let (registry, allotment) = (self.registry, &self.registry.allotments(queue)[partition]);
        let types = registry.config.types.len();
        let state = queue.state.of(partition);
        let mut metrics = QueueMetrics {
            preempted_containers: state.preempted.load(Relaxed),
            reserved: state.in_flight.amount(Flow::Reserved),
            warned: state.in_flight.amount(Flow::Warned),
            preempted_seconds: state.seconds_lost.read(),
            is_leaf: queue.kind == Kind::Leaf,
            is_dynamic: queue.is_dynamic,
            pending_containers: sums.pending.containers,
            oldest_wait: self.now.since(sums.pending.since.unwrap_or(self.now)),
            apps: AppCounts::of(registry.load(queue.slot)),
            max_running_apps: queue.settings.max_running_apps.map(u64::from),
            max_apps: None,
            max_apps_per_user: None,
            path: queue.path.to_string(),
            label: registry.config.label_of(partition).into(),
            used: queue.state.usage(partition),
            pending: sums.pending.resources,
            share: Resources::ZERO,
            guarantee: allotment.min.clone(),
            min: allotment.min.clone(),
            max: Limit::from_ceiling(&allotment.max, types),
            am_used: sums.masters,
            am_limit: None,
            user_am_limit: None,
            users: Vec::new(),
            recent_usage: registry
                .queues
                .get(queue.parent)
                .and_then(|it| it.settings.usage_half_life)
                .map(|_| registry.history.average_of_queue(partition, queue)),
            gpu_quotas: queue
                .gpu_quotas
                .iter()
                .map(|it| GpuQuotaMetrics {
                    used: it.used(),
                    most: it.most,
                    model: it.name.to_string(),
                })
                .collect(),
            latency: sums.latency.unwrap_or_default(),
        };
        if !registry.config.is_capacity() {
            metrics.share = self.shares[partition].of(registry, queue.slot).clone();
            metrics.guarantee = self.steady_shares[partition].of(registry, queue.slot).clone();
            let is_limited = metrics.is_leaf && queue.settings.max_am_share.flatten().is_some();
            metrics.am_limit = is_limited.then(|| {
                queue.master_limit(
                    partition,
                    &metrics.share,
                    [&self.total[partition], &self.free[partition]],
                    &registry.config,
                )
            });
            return metrics;
        }
        metrics.share = capacities::current_limit(registry, queue.slot, partition);
        if metrics.is_leaf {
            metrics.max_apps = Some(max_apps::of_queue(registry, queue));
            metrics.max_apps_per_user = Some(max_apps::of_user(registry, queue));
            metrics.am_limit = am_limit::of_queue(registry, queue, partition);
            let of_user = |weight| {
                let of_queue = metrics.am_limit.as_ref()?;
                Some(am_limit::of_user(registry, queue, partition, weight, of_queue))
            };
            metrics.users = self.read_users(queue, partition, of_user);
            metrics.user_am_limit = of_user(1.0);
        }
        metrics
    }

    fn read_users(
        &self,
        leaf: &Queue,
        partition: Partition,
        am_limit_of: impl Fn(f64) -> Option<Resources>,
    ) -> Vec<QueueUserMetrics> {
        let (registry, limit) = (self.registry, self.census.user_limit(leaf, partition));
        let user_queues: HashMap<_, _> =
            registry.children(leaf.slot).map(|it| (&*it.name, it)).collect();
        let read = |&name: &&str| {
            let (user_queue, weight) =
                (user_queues.get(name), leaf.settings.capacity.user_weight(name));
            let load = user_queue.map(|it| registry.load(it.slot)).unwrap_or_default();
            let figure =
                |of: &dyn Fn(&Queue) -> Resources| user_queue.map(|it| of(it)).unwrap_or_default();
            QueueUserMetrics {
                apps: load.apps,
                active_apps: load.active,
                name: name.into(),
                used: figure(&|it| it.state.usage(partition)),
                pending: figure(&|it| self.census.in_home(it.slot, partition).resources),
                limit: limit.of(weight, &self.census.measure(partition)),
                am_used: figure(&|it| registry.am_used(it.slot, partition)),
                am_limit: am_limit_of(weight),
            }
        };
        self.known_users.get(&*leaf.path).into_iter().flatten().map(read).collect()
    }
}
