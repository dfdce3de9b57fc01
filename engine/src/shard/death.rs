//! The end of a shard: by shutdown, or by a drop that leaves a ledger for whoever retires it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Shard;
use crate::collections::bits;
use crate::model::{Command, Error, Event, NodeId, ShardId};
use crate::shared::{Ledger, signal};
use crate::sync::{AcqRel, Arc, Release};

impl Shard {
    pub(super) fn announce_deaths(&mut self) {
        // Pairs with `drop`. Of the shards that were rung, one takes each bit.
        let dead = self.core.cx().shared().unannounced.swap(0, AcqRel);
        self.core.outbox().extend(bits(dead).map(|shard| Event::ShardDied(ShardId::new(shard))));
    }

    /// Stops taking commands, with an event for each that is left. The drop is then no death.
    pub(crate) fn shut_down(&mut self) {
        self.refuse_commands();
        self.is_shut_down = true;
    }

    /// Gives the nodes that were about to join.
    fn refuse_commands(&mut self) -> Vec<NodeId> {
        let (mut commands, id) = (std::mem::take(&mut self.commands), self.id());
        commands.reverse();
        self.core.cx().link().inbox.close(&mut commands);
        let joining = commands.iter().filter_map(|command| match command {
            Command::AddNode(node, _) => Some(*node),
            _ => None,
        });
        let joining = joining.collect();
        let refusal = |it| Event::Refused(Box::new(it), Box::new(Error::ShardDead(id)));
        self.core.outbox().extend(commands.into_iter().map(refusal));
        joining
    }

    fn ledger(&mut self) -> Ledger {
        let joining = self.refuse_commands();
        let mut ledger = self.core.ledger();
        ledger.nodes.extend(joining);
        self.opportunistic.publish(&self.core);
        ledger.updates.extend(self.opportunistic.promotions());
        ledger
    }
}

impl Drop for Shard {
    fn drop(&mut self) {
        self.core.cx().link().set_hook(None);
        if self.is_shut_down {
            return;
        }
        let ledger = self.ledger();
        let (cx, shared) = (self.core.cx(), self.core.cx().shared());
        cx.link().ledger.swap(Some(Arc::new(ledger)));
        // Release pairs with `Shared::dead_shards` and `announce_deaths`.
        shared.dead.fetch_or(cx.id().bit(), Release);
        shared.unannounced.fetch_or(cx.id().bit(), Release);
        // Every signal, since it may have died between a change and its ring. A host's hook may
        // panic, and a second panic in a drop would abort the process.
        for link in shared.links_of(cx.others()) {
            let _ = catch_unwind(AssertUnwindSafe(|| link.ring(signal::ALL)));
        }
    }
}
