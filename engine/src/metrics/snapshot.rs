//! The figures of the whole engine.

use super::census::Census;
use super::nodes::{LabelMetrics, NodeStatus, WaitMetrics, read_labels};
use super::queues::QueueReader;
use super::{GangMetrics, OpportunisticMetrics, QueueMetrics, UserMetrics, users};
use crate::accounting::Tally;
use crate::config::full_path;
use crate::histogram::Latency;
use crate::model::{ResourceType, Resources, Time};
use crate::shared::{Shared, Totals};
use crate::sync::{AtomicU64, Relaxed};
use crate::utilization::ClusterUtilization;

figures! {
    /// An engine's figures.
    ///
    /// They are exact once every shard has passed until it has no work. While shards are busy,
    /// each figure is recent but they are not all from the same instant.
    pub struct Metrics {
        by value {
            /// The time of a [`Runtime`](crate::Runtime)'s clock. Without one, the newest that was given to a pass, with
            /// a report or to [`age_reports`](crate::Handle::age_reports).
            time: Time,
            /// Containers granted since the start, opportunistic ones included.
            granted: u64,
            /// Containers adopted since the start.
            adopted: u64,
            /// Containers granted since the start on the nodes of a lent label, to asks that name none.
            borrowed: u64,
            /// How often a container has been resized.
            resized: u64,
            /// Apps that have outlived their lifetime.
            expired_apps: u64,
            /// Containers released since the start, for any reason.
            released: u64,
            /// Containers granted on a host that their ask prefers.
            host_local: u64,
            /// Containers granted on another node of a rack that their ask prefers.
            rack_local: u64,
            /// Containers granted on a node outside their ask's preferences.
            off_rack: u64,
            /// How often a shard has set an ask aside to hold out for its preferences.
            locality_waits: u64,
            /// How often a shard has set asks aside because a maximum, a user limit or a limit on
            /// masters had no room.
            limit_refusals: u64,
            /// Containers that exist, adopted and opportunistic ones included.
            live_containers: u64,
            /// Guaranteed containers that are asked for and not yet granted, promotions included.
            pending_containers: u64,
            /// Apps that are submitted and not finished.
            apps: u64,
            /// Nodes in the cluster, draining ones included.
            nodes: u64,
            /// Shards that have stopped granting until their events are read.
            backlogged_shards: u64,
            /// Shards that have died, retired or not.
            dead_shards: u64,
        }
        by reference {
            /// What the guaranteed containers hold.
            used: Resources as Resources,
            /// The sum of the nodes' sizes.
            total: Resources as Resources,
            /// For each guaranteed grant, the time from the increase that asked for it to its
            /// grant, to within 1%.
            latency: Latency as Latency,
            /// The figures of opportunistic containers.
            opportunistic: OpportunisticMetrics as OpportunisticMetrics,
            /// Every node, by [index](crate::NodeId::index).
            by_node: Vec<NodeStatus> as [NodeStatus],
            /// Every label, in order. The first is that of the nodes with none.
            by_label: Vec<LabelMetrics> as [LabelMetrics],
            /// What waits, for each kind of reason that some app has.
            by_reason: Vec<WaitMetrics> as [WaitMetrics],
            /// The figures of gangs.
            gangs: GangMetrics as GangMetrics,
            /// Every queue in every partition, by label and then by path.
            queues: Vec<QueueMetrics> as [QueueMetrics],
            /// By name, every user who has apps, and the last 1,024 who had.
            users: Vec<UserMetrics> as [UserMetrics],
            /// What the nodes report that they use. Staleness is judged by the newest time given
            /// with a report, or to [`age_reports`](crate::Handle::age_reports).
            utilization: ClusterUtilization as ClusterUtilization,
            /// Every resource type, with its name.
            resource_types: Vec<(ResourceType, String)> as [(ResourceType, String)],
        }
    }
}

impl Metrics {
    pub(crate) fn with_nodes_and_reasons(
        self,
        shared: &Shared,
        by_reason: Vec<WaitMetrics>,
    ) -> Self {
        let by_node = NodeStatus::all(shared);
        Self {
            by_label: read_labels(shared, &shared.registry.load().config, &by_node),
            by_node,
            by_reason,
            ..self
        }
    }

    pub(crate) fn read(shared: &Shared, now: Time) -> Self {
        let totals = || shared.links.iter().map(|link| &*link.totals);
        let sum =
            |figure: fn(&Totals) -> &AtomicU64| totals().map(|it| figure(it).load(Relaxed)).sum();
        let mut latency = Latency::default();
        shared.links.iter().for_each(|link| latency.merge(&link.latency.read()));

        let registry = shared.registry.load();
        let census = Census::take(shared, &registry);
        let passes = totals().map(|it| Time::from_nanos(it.time.load(Relaxed)));
        let time = passes.fold(now.max(shared.utilization.newest_time()), Time::max);
        let reader = QueueReader::new(shared, &census, time);
        let queues = reader.read_all();
        let users = users::read_all(&census, &reader.shares);
        let names = registry.config.types.names().map(String::from);
        Self {
            time,
            by_label: Vec::new(),
            by_node: Vec::new(),
            by_reason: Vec::new(),
            granted: sum(|it| &it.granted),
            adopted: sum(|it| &it.adopted),
            borrowed: sum(|it| &it.borrowed),
            resized: sum(|it| &it.resized),
            expired_apps: sum(|it| &it.expired),
            host_local: sum(|it| &it.localities[0]),
            rack_local: sum(|it| &it.localities[1]),
            off_rack: sum(|it| &it.localities[2]),
            locality_waits: sum(|it| &it.locality_waits),
            limit_refusals: sum(|it| &it.limit_refusals),
            released: sum(|it| &it.released),
            live_containers: sum(|it| &it.live),
            pending_containers: users.iter().map(UserMetrics::pending_containers).sum(),
            apps: registry.apps.len() as u64,
            nodes: sum(|it| &it.nodes),
            backlogged_shards: sum(|it| &it.backlogged),
            dead_shards: shared.dead_shards().count_ones().into(),
            used: Tally::sum(totals().flat_map(|it| it.used.iter())),
            total: Tally::sum(totals().flat_map(|it| it.size.iter())),
            latency,
            opportunistic: OpportunisticMetrics::read(shared, census.opportunistic),
            gangs: GangMetrics::read(shared, census.gangs),
            queues,
            users,
            utilization: shared.utilization.cluster(
                shared.utilization.newest_time(),
                &registry.config.reporting,
                shared.node_ids.extent(),
            ),
            resource_types: ResourceType::first(registry.config.types.len()).zip(names).collect(),
        }
    }

    /// A queue's figures on the nodes that have no label. The leading `root.` is optional.
    pub fn queue(&self, path: &str) -> Option<&QueueMetrics> {
        self.labelled_queue(path, "")
    }

    /// A queue's figures in a label's partition.
    pub fn labelled_queue(&self, path: &str, label: &str) -> Option<&QueueMetrics> {
        let path = full_path(path);
        let at = self.queues.binary_search_by(|it| (it.label(), it.path()).cmp(&(label, &path)));
        at.ok().map(|at| &self.queues[at])
    }

    /// A user's figures.
    pub fn user(&self, name: &str) -> Option<&UserMetrics> {
        self.users.binary_search_by(|it| it.name().cmp(name)).ok().map(|at| &self.users[at])
    }
}
