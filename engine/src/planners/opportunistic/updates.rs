//! Promotion and demotion. A container keeps its id, its node and its devices through both.

use super::{Allocator, Step};
use crate::core::{Action, Core};
use crate::model::{AskId, AskSpec, ContainerId, ContainerIndex, Error, Resources, Time};
use crate::shared::{Ask, AskKind, Demand, Preferences};

impl Allocator {
    /// Opens a guaranteed ask that only the container's own node can serve.
    pub(crate) fn promote(&mut self, core: &Core, id: ContainerId) -> Result<Action, Error> {
        let refuse = |cause| Err(Error::BadUpdate { container: id, cause });
        let container = core.containers().find(id).ok_or(Error::UnknownContainer(id))?;
        let (cx, local, node) =
            (core.cx(), core.ask_of(container), core.containers().node_of(container));
        if !local.is_opportunistic() {
            return refuse("it is guaranteed already");
        }
        if self.open_promotion(core, container).is_some() {
            return refuse("its promotion is under way");
        }
        let here = AskSpec::new(Resources::clone(&local.size)).prefer_host(core.nodes()[node].id);
        let preferences = Preferences::of(&here.relax_locality(false), cx.shared())?;
        let demand = Demand::new(1, cx.now(), cx.shared().all_shards()).expect("1 is not too many");
        let ask = Ask {
            partition: node.partition(),
            kind: AskKind::Promotion,
            priority: local.priority,
            tag: local.tag,
            preferences,
            promotes: Some(id),
            ..Ask::new(
                cx.shared().asks.reserve()?,
                cx.app(local.app),
                Resources::clone(&local.size),
                demand,
            )
        };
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
