//! Promotion and demotion. A container keeps its id, its node and its devices through both.

use super::{Allocator, Step};
use crate::core::{Action, Core, NodeIndex};
use crate::model::{AskId, ContainerId, ContainerIndex, Error, Resources, Time};

impl Allocator {
    /// Opens a guaranteed ask that only the container's own node can serve.
    pub(crate) fn promote(&mut self, core: &Core, id: ContainerId) -> Result<Action, Error> {
        let refuse = |cause| Err(Error::BadUpdate { container: id, cause });
        let container = core.containers().find(id).ok_or(Error::UnknownContainer(id))?;
        let (local, node) = (core.ask_of(container), core.containers().node_of(container));
        if !local.is_opportunistic() {
            return refuse("it is guaranteed already");
        }
        if self.open_promotion(core, container).is_some() {
            return refuse("its promotion is under way");
        }
        let ask = core.ask_to_update(container, Resources::clone(&local.size), None)?;
        self.nodes[node].get_mut(container).promotion = Some(ask.id);
        Ok(Action::OpenAsk(Box::new(ask)))
    }

    /// For an opportunistic container, it withdraws the promotion that is under way.
    pub(crate) fn demote(&mut self, core: &Core, id: ContainerId) -> Result<Action, Error> {
        let refuse = |cause| Error::BadUpdate { container: id, cause };
        let container = core.containers().find(id).ok_or(Error::UnknownContainer(id))?;
        match core.ask_of(container) {
            ask if ask.is_master() => Err(refuse("a master is always guaranteed")),
            ask if ask.terms().is_some_and(|it| it.gang.is_some() || it.counted().is_some()) => {
                Err(refuse(
                    "a member of a gang, or one that constraints count, is always guaranteed",
                ))
            }
            _ if core.shielded_until(container) == Time::NEVER => {
                Err(refuse("it is to be preempted for a gang"))
            }
            ask if ask.is_opportunistic() => self
                .open_promotion(core, container)
                .map(Action::CancelAsk)
                .ok_or(refuse("it is opportunistic already")),
            _ => Ok(Action::Demote(container)),
        }
    }

    /// For a node that has a new label, where each promotion that is under way is asked for anew.
    pub(super) fn renew_promotions(&mut self, core: &Core, node: NodeIndex) {
        for container in self.nodes[node].all().map(|it| it.container).collect::<Vec<_>>() {
            if let Some(old) = self.open_promotion(core, container) {
                self.nodes[node].get_mut(container).promotion = None;
                let new = self.promote(core, core.containers().id(container));
                self.steps.extend([Action::DropAsk(old)].into_iter().chain(new).map(Step::Act));
            }
        }
    }

    fn open_promotion(&mut self, core: &Core, container: ContainerIndex) -> Option<AskId> {
        let promotion =
            self.nodes[core.containers().node_of(container)].get_mut(container).promotion;
        promotion.filter(|&ask| core.cx().shared().find_ask(ask).is_some())
    }

    /// Has the promotions of the containers that have ended closed.
    pub(crate) fn close_needless_promotions(&mut self) {
        let asks = self.needless_promotions[self.closing..].iter().rev();
        self.steps.extend(asks.map(|&ask| Step::Act(Action::DropAsk(ask))));
        self.closing = self.needless_promotions.len();
    }

    /// The asks that this shard has opened for promotions. Some may be closed.
    pub(crate) fn promotions(&self) -> impl Iterator<Item = AskId> {
        let live = self.nodes.values().flat_map(|node| node.all()).filter_map(|it| it.promotion);
        live.chain(self.needless_promotions.iter().copied())
    }
}
