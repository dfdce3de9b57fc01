//! Granting: descend the tree, find a node, claim the limits and the ask, commit.

use super::Shard;
use crate::ids::NONE;
use crate::local::{AskState, Obstacle};
use crate::shared::signal;
use crate::{Container, Event, Time};

impl Shard {
    /// Grants up to `most` containers, and tells how many.
    #[inline]
    pub(super) fn grant(&mut self, most: usize, now: Time) -> usize {
        let mut granted = 0;
        while granted < most && !self.containers.is_full() {
            let open = self.nodes.open_classes() & self.tree.waiting();
            if open == 0 {
                break;
            }
            let (app, open) = self.tree.first(open).expect("the root waits for what an app does");
            let ask = self.apps[app].ready.first(open).expect("an app waits for what its asks do");
            granted += usize::from(self.try_to_grant(app, ask, now));
        }
        granted
    }

    /// If it fails, it has set aside what was in the way, so the next descent goes elsewhere.
    #[inline]
    fn try_to_grant(&mut self, app: u32, ask: u32, now: Time) -> bool {
        let local = &self.asks[ask];
        let Some(node) = self.nodes.choose(&local.size, local.class) else {
            if self.nodes.open_classes() >> local.class & 1 != 0 {
                self.set_ask_state(ask, AskState::Parked(Obstacle::Room));
            }
            return false;
        };
        let first_limit = self.apps[app].first_limit;
        if first_limit != NONE && !self.claim_limits(first_limit, ask) {
            return false;
        }
        // The ask is claimed last because that cannot be undone: its caller may have cancelled.
        let local = &mut self.asks[ask];
        let demand = &local.shared.as_ref().expect("a ready ask is open").demand;
        let Some(claim) = demand.claim(&mut local.cursor) else {
            self.return_to_limits(first_limit, NONE, ask);
            self.recount(ask);
            return false;
        };

        // Nothing shared is touched between the claim and its event, so a shard that dies owes
        // no container that its events do not show.
        let container = self.place(ask, node);
        self.events.push_back(Event::Granted(container));
        self.news.granted += 1;
        self.latency.record(now.as_nanos().saturating_sub(claim.asked_at.as_nanos()));

        if claim.left == 0 || self.apps[app].needs_exact_demand {
            let others = self.others();
            if let Some(shared) = &self.asks[ask].shared {
                self.shared.tell_of_ask(others, shared, signal::ASK_SHRANK);
            }
            self.recount(ask);
        }
        true
    }

    /// Enters a container in this shard's tables.
    #[inline]
    pub(super) fn place(&mut self, ask: u32, node: u32) -> Container {
        let local = &mut self.asks[ask];
        let app = local.app.slot();
        let owner = &mut self.apps[app];
        let newest = &mut self.nodes[node].newest_container;
        let container = self.containers.insert(ask, node, owner.containers.len() as u32, newest);
        owner.containers.push(container);
        self.news.note_change(app, owner);
        local.live += 1;
        self.nodes.charge(node, &local.size);
        self.tree.charge(app, &local.size);
        Container {
            id: self.containers.id(container),
            node: self.nodes[node].id,
            app: local.app,
            ask: local.id,
            tag: local.tag,
        }
    }
}
