//! One shard's state, and the one way in which it grants and releases containers.
//!
//! Each part below keeps its own invariants behind private fields, and knows nothing of `Core`.
//! What has to change several parts at once is in `pipeline/` and `follow/`.

mod containers;
mod context;
mod fairness;
mod follow;
mod forest;
mod gangs;
mod gpu_quotas;
mod growths;
mod holds;
mod indices;
mod latency;
mod limits;
mod nodes;
mod order;
mod outbox;
mod pipeline;
mod planning;
mod requests;
mod stopping;
mod terms;
mod usage;

pub(crate) use containers::Containers;
pub(crate) use context::Context;
pub(crate) use fairness::AppShares;
pub(crate) use gangs::News;
pub(crate) use holds::{Hold, Holds, Purpose};
pub(crate) use indices::{
    AskIndex, ByNode, Class, HoldIndex, LimitIndex, NodeIndex, Reindex, widen,
};
pub(crate) use limits::{Bound, Lump};
pub(crate) use nodes::{Devices, Node, Nodes};
pub(crate) use order::Order;
pub(crate) use pipeline::{HEAD_START, Locality, Need};
pub(crate) use planning::{Action, Change, Observer};
pub(crate) use requests::{AskState, LocalAsk, Obstacle, Requests};

use gangs::Gangs;
use latency::Latencies;
use limits::{Inputs, Limits};
use outbox::Outbox;
use pipeline::Batches;
use stopping::Stopping;
use terms::TermsIndex;
use usage::Usage;

use crate::model::{ContainerIndex, ShardId};
use crate::shared::Shared;
use crate::sync::Arc;

pub(crate) struct Core {
    cx: Context,
    order: Order,
    nodes: Nodes,
    requests: Requests,
    limits: Limits,
    gpu_quotas: gpu_quotas::GpuQuotas,
    growths: growths::Growths,
    containers: Containers,
    holds: Holds,
    stopping: Stopping,
    terms: TermsIndex,
    gangs: Gangs,
    usage: Usage,
    latencies: Latencies,
    outbox: Outbox,
    batches: Batches,
    /// What the observer has yet to be told, if there is an observer.
    changes: Option<Vec<Change>>,
    /// Whether the planners have yet to hear that a reload has added labels.
    has_new_indices: bool,
}

impl Core {
    pub(crate) fn new(id: ShardId, shared: Arc<Shared>) -> Self {
        let cx = Context::new(id, shared);
        Self {
            order: Order::default(),
            nodes: Nodes::new(cx.config()),
            requests: Requests::default(),
            limits: Limits::default(),
            gpu_quotas: gpu_quotas::GpuQuotas::default(),
            growths: growths::Growths::default(),
            containers: Containers::new(id, cx.partitions()),
            holds: Holds::default(),
            stopping: Stopping::default(),
            terms: TermsIndex::default(),
            gangs: Gangs::default(),
            usage: Usage::default(),
            latencies: Latencies::new(&cx.link().latency),
            outbox: Outbox::new(cx.config().event_capacity),
            batches: Batches::default(),
            has_new_indices: false,
            changes: cx.config().opportunistic.is_some().then(Vec::new),
            cx,
        }
    }

    #[inline]
    pub(crate) fn cx(&self) -> &Context {
        &self.cx
    }

    #[inline]
    pub(crate) fn order(&self) -> &Order {
        &self.order
    }

    #[inline]
    pub(crate) fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    #[inline]
    pub(crate) fn requests(&self) -> &Requests {
        &self.requests
    }

    #[inline]
    pub(crate) fn containers(&self) -> &Containers {
        &self.containers
    }

    #[inline]
    pub(crate) fn holds(&self) -> &Holds {
        &self.holds
    }

    pub(crate) fn stopping(&self) -> &Stopping {
        &self.stopping
    }

    pub(crate) fn terms(&self) -> &TermsIndex {
        &self.terms
    }

    #[inline]
    pub(crate) fn gangs(&self) -> &Gangs {
        &self.gangs
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    #[inline]
    pub(crate) fn usage(&self) -> &Usage {
        &self.usage
    }

    #[inline]
    pub(crate) fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    /// The ask that a container was granted to.
    #[inline]
    pub(crate) fn ask_of(&self, container: ContainerIndex) -> &LocalAsk {
        &self.requests[self.containers.ask_of(container)]
    }

    /// A node's guaranteed containers, in no order.
    pub(crate) fn guaranteed_on(&self, node: NodeIndex) -> impl Iterator<Item = ContainerIndex> {
        self.containers.on_node(node).filter(|&it| !self.ask_of(it).is_opportunistic())
    }

    /// Whether any ask wants containers that the limits have not refused.
    pub(crate) fn has_waiting_asks(&self) -> bool {
        self.requests.has_parked()
            || self.cx.partitions().all().any(|it| self.order.waiting(it) != 0)
    }

    #[inline(always)]
    fn limit_inputs(&self) -> Inputs<'_> {
        Inputs { cx: &self.cx, order: &self.order, requests: &self.requests, nodes: &self.nodes }
    }

    /// The limits, and the parts that a limit which moves is worked out from.
    #[inline(always)]
    fn limits_mut(&mut self) -> (&mut Limits, Inputs<'_>) {
        let Self { cx, order, requests, nodes, limits, .. } = self;
        (limits, Inputs { cx, order, requests, nodes })
    }

    #[inline(always)]
    fn note(&mut self, change: impl FnOnce(&Self) -> Change) {
        if self.changes.is_some() {
            let change = change(self);
            self.changes.get_or_insert_default().push(change);
        }
    }
}
