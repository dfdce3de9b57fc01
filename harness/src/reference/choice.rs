//! Who gets the next container, and where.

use std::cmp::Reverse;

use super::partition::Partition;
use super::state::Ask;
use super::{AppKey, AskKey, Contender, Family, NodeKey, Placement, QueueKey, Scheduler};

const MEMORY: usize = 0;
const CPU: usize = 1;

/// One grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Who gets the container.
    pub app: AppKey,
    /// The ask that it answers.
    pub ask: AskKey,
    /// Where it runs.
    pub node: NodeKey,
    /// A bit for each of the node's GPUs that it gets.
    pub devices: u64,
}

impl Scheduler {
    /// The next grant: that of the first app, in the order of the tree, with an ask that fits
    /// some node and every maximum above it, and whose user is within their limit. The partitions are
    /// served one after another, and then the borrowers.
    pub fn choose(&self) -> Option<Choice> {
        self.partitions()
            .chain(self.lent_partitions())
            .find_map(|it| it.choose_in(Self::ROOT, &it.total()))
    }

    /// Whether the ask wants a container, and the node and every maximum have room for it.
    /// User limits are left out: they move with what other shards have yet to publish.
    pub fn allows(&self, choice: Choice) -> bool {
        let ask = &self.asks[choice.ask.0];
        let label = self.nodes[choice.node.0].traits.label;
        let partition =
            Partition { is_for_borrowers: label != ask.needs.label, ..self.partition(label) };
        ask.app == choice.app
            && (!partition.is_for_borrowers || (ask.needs.label == 0 && self.lent.contains(&label)))
            && ask.pending > 0
            && partition.takes(choice.node.0, choice.ask)
            && self.devices_for(choice.node.0, &ask.size) == Some(choice.devices)
            && partition.is_within_maxima(ask.app, &ask.size)
    }
}

impl Partition<'_> {
    fn choose_in(&self, queue: QueueKey, total: &[u64]) -> Option<Choice> {
        let queue = &self.queues[queue.0];
        let policy = queue.rules.policy;

        let mut children: Vec<_> = queue.children.iter().map(|&key| QueueView(self, key)).collect();
        children.sort_by(|a, b| match self.family {
            Family::Fair { .. } => policy.compare(a, b, total),
            Family::Capacity { .. } => self.compare_capacity_queues(a.1, b.1),
        });
        let mut apps: Vec<_> = queue.apps.iter().map(|&key| AppView(self, key)).collect();
        apps.retain(|app| self.wants_more(app.1));
        apps.sort_by(|a, b| match self.family {
            Family::Fair { .. } => self.apps[b.1.0]
                .priority
                .cmp(&self.apps[a.1.0].priority)
                .then_with(|| policy.compare(a, b, total)),
            Family::Capacity { .. } => self.compare_capacity_apps(a.1, b.1),
        });

        let in_a_child = children.iter().find_map(|child| self.choose_in(child.1, total));
        in_a_child.or_else(|| apps.iter().find_map(|app| self.choose_for(app.1)))
    }

    fn choose_for(&self, app: AppKey) -> Option<Choice> {
        if self.is_capacity() && !self.is_for_borrowers && !self.is_within_user_limit(app) {
            return None;
        }
        let mut asks: Vec<_> = self.asks_of(app).collect();
        asks.sort_by_key(|&ask| (self.asks[ask.0].priority, ask));
        asks.into_iter().find_map(|ask| {
            let size = &self.asks[ask.0].size;
            let node = self.best_node(ask)?;
            let devices = self.devices_for(node.0, size)?;
            self.is_within_maxima(app, size).then_some(Choice { app, ask, node, devices })
        })
    }

    fn best_node(&self, ask: AskKey) -> Option<NodeKey> {
        let fitting = (0..self.nodes.len()).filter(|&node| self.takes(node, ask));
        let free = |node: usize| (self.free(node, MEMORY), self.free(node, CPU));
        let best = match self.placement {
            Placement::Pack => fitting.min_by_key(|&node| (free(node), self.nodes[node].joined)),
            Placement::Spread => {
                fitting.min_by_key(|&node| (Reverse(free(node)), self.nodes[node].joined))
            }
        };
        best.map(NodeKey)
    }

    /// As in YARN, a queue that is past its maximum in one type gets nothing of any type.
    fn is_within_maxima(&self, app: AppKey, size: &[u64]) -> bool {
        self.is_for_borrowers
            || self.queues_over(app).all(|queue| {
                if self.is_capacity() {
                    return self.is_within_capacity(queue, size);
                }
                size.iter().enumerate().all(|(kind, amount)| {
                    let maximum = self.maximum(queue, kind);
                    maximum.is_none_or(|maximum| self.used(queue, kind) + amount <= maximum)
                })
            })
    }

    /// A node that was shrunk below what it runs has 0 free. Of a type that is not enforced,
    /// every node has the same boundless amount.
    fn free(&self, node: usize, kind: usize) -> u64 {
        let node = &self.nodes[node];
        let size = if kind < self.enforced_types() { node.size[kind] } else { u64::MAX };
        size.saturating_sub(node.used[kind])
    }

    fn takes(&self, node: usize, ask: AskKey) -> bool {
        let (Ask { app, size, needs, grows, .. }, traits) =
            (&self.asks[ask.0], self.nodes[node].traits);
        let has_model = |&model: &usize| traits.gpu_model == Some(model);
        self.nodes[node].takes_containers
            && size.iter().enumerate().all(|(kind, &amount)| amount <= self.free(node, kind))
            && traits.label == self.label
            && grows
                .is_none_or(|it| self.containers[it.0].as_ref().is_some_and(|it| it.node.0 == node))
            && self.is_within_gpu_quotas(*app, node, size)
            && (needs.gpu_models.is_empty() || needs.gpu_models.iter().any(has_model))
            && self.devices_for(node, size).is_some()
    }

    pub(super) fn wants_more(&self, app: AppKey) -> bool {
        self.asks_of(app).next().is_some()
    }

    /// To 32 significant bits, in units of 2^-52.
    pub(super) fn weight_by_size(&self, app: AppKey) -> u64 {
        let demand = AppView(self, app).memory_demand() as f64;
        let whole = ((1.0 + demand).log2() / f64::EPSILON) as u64;
        let cut = (64 - whole.leading_zeros()).saturating_sub(32);
        whole >> cut << cut
    }
}

struct AppView<'a>(&'a Partition<'a>, AppKey);

impl Contender for AppView<'_> {
    fn used(&self, kind: usize) -> u64 {
        let Self(partition, app) = self;
        partition.held(*app, kind)
    }

    fn memory_demand(&self) -> u64 {
        let Self(partition, app) = self;
        let as_either =
            [false, true].map(|is_for_borrowers| Partition { is_for_borrowers, ..**partition });
        let views = &as_either[..1 + usize::from(partition.lent.contains(&partition.label))];
        let asks = views.iter().flat_map(|it| it.asks_of(*app)).map(|ask| &partition.asks[ask.0]);
        let wanted = asks.map(|ask| ask.size[MEMORY].saturating_mul(ask.pending.into()));
        wanted.fold(self.used(MEMORY), u64::saturating_add)
    }

    fn minimum(&self, _: usize) -> u64 {
        0
    }

    fn weight(&self) -> u64 {
        let Self(partition, app) = *self;
        match partition.family {
            Family::Fair { weighs_by_size: true } => partition.weight_by_size(app),
            _ => 1,
        }
    }

    fn seniority(&self) -> impl Ord {
        self.1
    }
}

struct QueueView<'a>(&'a Partition<'a>, QueueKey);

impl Contender for QueueView<'_> {
    fn used(&self, kind: usize) -> u64 {
        let Self(partition, queue) = *self;
        partition.used(queue, kind)
    }

    fn memory_demand(&self) -> u64 {
        let Self(partition, queue) = *self;
        let queue = &partition.queues[queue.0];
        let of_apps = queue.apps.iter().map(|&app| AppView(partition, app).memory_demand());
        let of_children = queue.children.iter().map(|&it| Self(partition, it).memory_demand());
        let demand = of_apps.chain(of_children).fold(0, u64::saturating_add);
        demand.min(partition.maximum(self.1, MEMORY).unwrap_or(u64::MAX))
    }

    fn minimum(&self, kind: usize) -> u64 {
        let Self(partition, queue) = self;
        if partition.label == 0 { partition.queues[queue.0].rules.minimum(kind) } else { 0 }
    }

    fn weight(&self) -> u64 {
        let Self(partition, queue) = self;
        partition.weight(*queue)
    }

    fn seniority(&self) -> impl Ord {
        let Self(partition, queue) = *self;
        partition.scheduler.path(queue)
    }
}
