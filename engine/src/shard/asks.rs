//! Following the asks: which are open, and which of those want containers.
//!
//! A shard watches an ask only while it is empty. One that wants containers stays ready until a
//! claim finds it empty, so raising its count tells nobody.

use super::Shard;
use crate::local::{AskState, LocalAsk, Obstacle};
use crate::shared::Ask;
use crate::sync::Arc;

/// The most memory that one ask adds to a queue's demand, 512 PB, so that the sum cannot overflow.
const MOST_PENDING_MEMORY: u64 = 1 << 39;

impl Shard {
    pub(super) fn follow_asks(&mut self) {
        let mut changed = std::mem::take(&mut self.scratch);
        self.link().changed_asks.drain(&mut changed);
        for slot in changed.drain(..) {
            if let Some(&known) = self.asks.open.get(slot)
                && self.recount(known)
            {
                continue;
            }
            if let Some(ask) = self.shared.asks.peek(slot as usize, |ask| ask.cloned()) {
                self.open_ask(ask);
            }
        }
        self.scratch = changed;
    }

    fn open_ask(&mut self, ask: Arc<Ask>) {
        if !self.apps.knows(ask.app) {
            self.follow_roster();
        }
        if !self.apps.knows(ask.app) {
            // Its app finished before this shard saw it.
            self.shared.close_ask(&ask);
            return;
        }
        let (class, is_redefined) = self.nodes.classes.join(&ask.size);
        if is_redefined {
            self.nodes.reopen(class);
            self.forget_refusals();
        }
        let (slot, size) = (ask.id.slot(), self.nodes.classes.shared_size(class, &ask.size));
        let local = self.asks.insert(LocalAsk::new(ask, class, size), &mut self.apps);
        self.asks.open.insert(slot, local);
        self.recount(local);
    }

    /// Reads the ask's count again, and tells whether it is still open.
    pub(super) fn recount(&mut self, ask: u32) -> bool {
        let local = &mut self.asks[ask];
        let is_exact = self.apps[local.app.slot()].needs_exact_demand;
        let demand = &local.shared.as_ref().expect("only open asks are counted").demand;

        let mut count = demand.pending();
        if !local.is_watched && (is_exact || count == Some(0)) {
            local.is_watched = true;
            count = demand.watch(self.id.bit());
        }
        let Some(count) = count else {
            self.forget_ask(ask);
            return false;
        };
        if local.is_watched && !is_exact && count > 0 {
            local.is_watched = false;
            demand.unwatch(self.id.bit());
        }
        self.set_count(ask, if is_exact { count } else { count.min(1) });
        true
    }

    fn set_count(&mut self, ask: u32, count: u32) {
        let local = &mut self.asks[ask];
        let memory = local.size.memory_mb().saturating_mul(count.into()).min(MOST_PENDING_MEMORY);
        let before = std::mem::replace(&mut local.waiting.pending_memory, memory);
        if before != memory {
            self.tree.replace_pending(local.app.slot(), before, memory);
        }
        match (count, local.waiting.state) {
            (1.., AskState::Idle) => self.set_ask_state(ask, AskState::Ready),
            (0, AskState::Ready | AskState::Parked(_)) => self.set_ask_state(ask, AskState::Idle),
            _ => {}
        }
    }

    pub(super) fn set_ask_state(&mut self, ask: u32, state: AskState) {
        let local = &mut self.asks[ask];
        let (app, turn) = (local.app.slot(), local.turn(ask));
        self.tree.set_plain_ask(app, None);
        let ready = &mut self.apps[app].ready;
        let classes = ready.classes();
        match std::mem::replace(&mut local.waiting.state, state) {
            AskState::Idle => {}
            AskState::Ready => ready.remove(turn),
            AskState::Parked(obstacle) => drop(self.asks.parked.remove(&(obstacle, ask))),
        }
        match state {
            AskState::Idle => {}
            AskState::Ready => ready.insert(turn),
            AskState::Parked(obstacle) => drop(self.asks.parked.insert((obstacle, ask))),
        }
        if ready.classes() != classes {
            self.tree.set_waiting(app, ready.classes());
        }
    }

    pub(super) fn unpark(&mut self, obstacle: Obstacle) {
        for ask in self.asks.parked_by(obstacle) {
            self.set_ask_state(ask, AskState::Ready);
        }
    }

    pub(super) fn unpark_what_fits(&mut self) {
        for ask in self.asks.parked_by(Obstacle::Room) {
            if self.nodes.choose(&self.asks[ask].size, self.asks[ask].class).is_some() {
                self.set_ask_state(ask, AskState::Ready);
            }
        }
    }

    /// Drops an ask that is closed.
    pub(super) fn forget_ask(&mut self, ask: u32) {
        self.set_count(ask, 0);
        let local = &mut self.asks[ask];
        local.shared = None;
        self.nodes.classes.leave(local.class);
        let slot = local.id.slot();
        self.asks.open.remove(slot);
        self.asks.remove_if_unused(ask, &mut self.apps);
    }
}
