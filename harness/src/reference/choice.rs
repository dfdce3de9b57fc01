//! Who gets the next container, and where.

use std::cmp::Reverse;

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
}

impl Scheduler {
    /// The next grant: that of the first app, in the order of the tree, with an ask that fits
    /// some node and every maximum above it, and whose user is within their limit.
    pub fn choose(&self) -> Option<Choice> {
        self.choose_in(Self::ROOT, &self.total())
    }

    /// Whether the ask wants a container, and the node and every maximum have room for it.
    /// User limits are left out: they move with what other shards have yet to publish.
    pub fn allows(&self, choice: Choice) -> bool {
        let ask = &self.asks[choice.ask.0];
        ask.app == choice.app
            && ask.pending > 0
            && self.takes(choice.node.0, &ask.size)
            && self.is_within_maxima(ask.app, &ask.size)
    }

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
            Family::Fair { .. } => policy.compare(a, b, total),
            Family::Capacity { .. } => self.compare_capacity_apps(a.1, b.1),
        });

        let in_a_child = children.iter().find_map(|child| self.choose_in(child.1, total));
        in_a_child.or_else(|| apps.iter().find_map(|app| self.choose_for(app.1)))
    }

    fn choose_for(&self, app: AppKey) -> Option<Choice> {
        if self.is_capacity() && !self.is_within_user_limit(app) {
            return None;
        }
        let mut asks = self.apps[app.0].asks.clone();
        asks.retain(|&ask| self.pending(ask) > 0);
        asks.sort_by_key(|&ask| (self.asks[ask.0].priority, ask));
        asks.into_iter().find_map(|ask| {
            let size = &self.asks[ask.0].size;
            let node = self.best_node(size)?;
            self.is_within_maxima(app, size).then_some(Choice { app, ask, node })
        })
    }

    fn best_node(&self, size: &[u64]) -> Option<NodeKey> {
        let fitting = (0..self.nodes.len()).filter(|&node| self.takes(node, size));
        let free = |node: usize| (self.free(node, MEMORY), self.free(node, CPU));
        let best = match self.placement {
            Placement::Pack => fitting.min_by_key(|&node| (free(node), node)),
            Placement::Spread => fitting.min_by_key(|&node| (Reverse(free(node)), node)),
        };
        best.map(NodeKey)
    }

    /// As in YARN, a queue that is past its maximum in one type gets nothing of any type.
    fn is_within_maxima(&self, app: AppKey, size: &[u64]) -> bool {
        let leaf = self.apps[app.0].queue;
        std::iter::successors(Some(leaf), |queue| self.queues[queue.0].parent).all(|queue| {
            if self.is_capacity() {
                return self.is_within_capacity(queue, size);
            }
            size.iter().enumerate().all(|(kind, amount)| {
                let maximum = self.queues[queue.0].rules.maximum(kind);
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

    fn takes(&self, node: usize, size: &[u64]) -> bool {
        self.nodes[node].takes_containers
            && size.iter().enumerate().all(|(kind, &amount)| amount <= self.free(node, kind))
    }

    pub(super) fn wants_more(&self, app: AppKey) -> bool {
        self.apps[app.0].asks.iter().any(|&ask| self.pending(ask) > 0)
    }

    /// In units of 2^-52, which keep every digit of a logarithm that is 1 or more.
    pub(super) fn weight_by_size(&self, app: AppKey) -> u64 {
        let demand = AppView(self, app).memory_demand() as f64;
        ((1.0 + demand).log2() / f64::EPSILON) as u64
    }
}

struct AppView<'a>(&'a Scheduler, AppKey);

impl Contender for AppView<'_> {
    fn used(&self, kind: usize) -> u64 {
        let Self(scheduler, app) = self;
        scheduler.apps[app.0].used[kind]
    }

    fn memory_demand(&self) -> u64 {
        let Self(scheduler, app) = self;
        let asks = scheduler.apps[app.0].asks.iter().map(|ask| &scheduler.asks[ask.0]);
        let wanted = asks.map(|ask| ask.size[MEMORY].saturating_mul(ask.pending.into()));
        wanted.fold(self.used(MEMORY), u64::saturating_add)
    }

    fn minimum(&self, _: usize) -> u64 {
        0
    }

    fn weight(&self) -> u64 {
        let Self(scheduler, app) = *self;
        match scheduler.family {
            Family::Fair { weighs_by_size: true } => scheduler.weight_by_size(app),
            _ => 1,
        }
    }

    fn seniority(&self) -> impl Ord {
        self.1
    }
}

struct QueueView<'a>(&'a Scheduler, QueueKey);

impl Contender for QueueView<'_> {
    fn used(&self, kind: usize) -> u64 {
        let Self(scheduler, queue) = *self;
        scheduler.used(queue, kind)
    }

    fn memory_demand(&self) -> u64 {
        let Self(scheduler, queue) = *self;
        let queue = &scheduler.queues[queue.0];
        let of_apps = queue.apps.iter().map(|&app| AppView(scheduler, app).memory_demand());
        let of_children = queue.children.iter().map(|&it| Self(scheduler, it).memory_demand());
        let demand = of_apps.chain(of_children).fold(0, u64::saturating_add);
        demand.min(queue.rules.maximum(MEMORY).unwrap_or(u64::MAX))
    }

    fn minimum(&self, kind: usize) -> u64 {
        let Self(scheduler, queue) = self;
        scheduler.queues[queue.0].rules.minimum(kind)
    }

    fn weight(&self) -> u64 {
        let Self(scheduler, queue) = self;
        scheduler.queues[queue.0].rules.weight
    }

    fn seniority(&self) -> impl Ord {
        let Self(scheduler, queue) = *self;
        scheduler.path(queue)
    }
}
