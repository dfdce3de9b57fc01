//! Listing and looking up asks, nodes and containers. No call here stalls a shard.

use super::Handle;
use crate::explain::{self, Reason};
use crate::metrics::NodeStatus;
use crate::model::{AppId, AskId, AskSlot, ContainerId, Error, NodeId, Resources, Time};
use crate::shared::{Ask, AskKind, ContainerStatus};
use crate::sync::Arc;

figures! {
    /// Where an open ask stands.
    pub struct AskStatus {
        by value {
            /// Its id.
            id: AskId,
            /// Whose it is.
            app: AppId,
            /// How many containers it still wants.
            pending: u32,
            /// When the oldest of those was asked for.
            waiting_since: Option<Time>,
            /// Its [priority](crate::AskSpec::priority).
            priority: i32,
            /// The caller's tag.
            tag: u64,
            /// Whether it is for a kind of member of a gang.
            is_in_gang: bool,
        }
        by reference {
            /// The size of its containers, raised to the minimum and rounded up.
            size: Resources as Resources,
            /// Why it waits.
            reason: Reason as Reason,
        }
    }
}

impl Handle {
    /// Every open ask, by app and then oldest first. It takes as long as [`why_all_pending`](Self::why_all_pending)
    /// would with an app for each.
    pub fn asks(&self) -> Vec<AskStatus> {
        let mut asks: Vec<_> =
            self.shared.asks.slots().filter_map(|slot| self.open_ask_in(slot)).collect();
        asks.sort_unstable_by_key(|it| (it.app.index(), it.arrival));
        self.statuses_of(&asks)
    }

    /// Where one ask stands.
    pub fn ask_status(&self, ask: AskId) -> Result<AskStatus, Error> {
        let open = self.open_ask_in(ask.slot()).filter(|it| it.id == ask);
        self.statuses_of(open.as_slice()).pop().ok_or(Error::UnknownAsk(ask))
    }

    /// Only one that the host has opened.
    fn open_ask_in(&self, slot: AskSlot) -> Option<Arc<Ask>> {
        let ask = self.shared.asks.peek(slot, |it| it.cloned())?;
        let is_hosts = !ask.is_master && ask.kind != AskKind::Update;
        (is_hosts && !self.shared.apps.has_ended(ask.app, ask.attempt)).then_some(ask)
    }

    fn statuses_of(&self, asks: &[Arc<Ask>]) -> Vec<AskStatus> {
        let status = |(ask, reason): (&Arc<Ask>, _)| {
            Some(AskStatus {
                id: ask.id,
                app: ask.app,
                pending: ask.pending()?,
                waiting_since: ask.waiting_since(),
                priority: ask.priority,
                tag: ask.tag,
                is_in_gang: ask.gang().is_some(),
                size: ask.size.clone(),
                reason,
            })
        };
        asks.iter().zip(explain::asks(&self.shared, asks)).filter_map(status).collect()
    }

    /// Every node that its shard has taken in, by [index](NodeId::index). What a busy shard's nodes hold
    /// can lag a few passes behind.
    pub fn nodes(&self) -> Vec<NodeStatus> {
        NodeStatus::all(&self.shared)
    }

    /// Where one node stands, once its shard has taken it in.
    pub fn node_status(&self, node: NodeId) -> Result<NodeStatus, Error> {
        NodeStatus::at(&self.shared, node.index())
            .filter(|it| it.id() == node)
            .ok_or(Error::UnknownNode(node))
    }

    /// The node that has this [name](crate::NodeSpec::name), from the call that adds it until the call that removes it.
    pub fn node_named(&self, name: &str) -> Option<NodeId> {
        self.shared.node_names.holder_of(name)
    }

    /// A node's [name](crate::NodeSpec::name). It outlasts the node for a while, so that its last events can
    /// show it: until 1,024 more nodes have left than the cluster has ever had at once.
    pub fn node_name(&self, node: NodeId) -> Option<String> {
        self.shared.node_names.name_of(node).map(|it| it.to_string())
    }

    /// Every container, by shard and then oldest first. One is listed before its first event can be read,
    /// and is gone before its last can. It needs [`Config::list_containers`](crate::Config::list_containers).
    pub fn containers(&self) -> Result<Vec<ContainerStatus>, Error> {
        self.check_listing_is_on()?;
        Ok(self.shared.links.iter().flat_map(|link| link.containers.all()).collect())
    }

    /// Where one of the [`containers`](Self::containers) stands.
    pub fn container_status(&self, container: ContainerId) -> Result<ContainerStatus, Error> {
        self.check_listing_is_on()?;
        let link = self.shared.links.get(container.shard().index());
        link.and_then(|it| it.containers.find(container)).ok_or(Error::UnknownContainer(container))
    }

    pub(crate) fn check_listing_is_on(&self) -> Result<(), Error> {
        self.shared
            .registry
            .peek(|it| it.config.lists_containers)
            .then_some(())
            .ok_or(Error::ListingOff)
    }
}
