//! Reloads, moves and dead shards, and the turns in which the shards learn of them.

use allotter::{AppId, Event, NodeId, ReleaseReason, ShardId};

use super::Auditor;
use crate::audit::Rules;
use crate::audit::books::Holder;

/// A move that not every shard has followed. The app has books of its own meanwhile.
pub(super) struct Move {
    pub(super) app: AppId,
    pub(super) change: u64,
    /// Both by partition.
    pub(super) own_books: Vec<usize>,
    pub(super) destination: Vec<usize>,
}

impl Auditor {
    /// When the call begins. Follow it with [`end_change`](Self::end_change) when it returns.
    pub fn begin_reload(&mut self, rules: Rules) {
        self.limits.reload(self.turns.begin_change(), rules);
    }

    /// As [`begin_reload`](Self::begin_reload).
    pub fn begin_move(&mut self, id: AppId, queue: &str) {
        let change = self.turns.begin_change();
        let Some(app) = self.apps.all.get_mut(&id) else { return };
        app.queue = queue.into();
        app.master.iter_mut().for_each(|master| master.revision = None);
        let destination = self.limits.books_for(queue, &app.user);
        let own_books = self.limits.open_books(&[Holder::Mover(change)]);
        self.rebook(id, own_books.clone());
        self.moves.retain(|earlier| earlier.app != id);
        self.moves.push(Move { app: id, change, own_books, destination });
    }

    pub fn end_change(&mut self) {
        self.turns.end_change();
    }

    fn rebook(&mut self, app: AppId, books: Vec<usize>) {
        for id in self.containers.of_app(app) {
            let running = self.containers.all.get_mut(&id).expect("its app lists it");
            running.post(&mut self.limits.books, -1);
            running.book = running.book.and(books.get(running.charge.partition).copied());
            running.post(&mut self.limits.books, 1);
        }
        self.apps.all.entry(app).and_modify(|app| app.books = books);
    }

    /// When a shard whose events have all been read starts to pass. `coming` are the events that
    /// will be read before the turn ends: what they preempt may be gone from now on.
    pub fn begin_turn(&mut self, shard: ShardId, coming: &[Event]) {
        self.turns.begin(shard, self.limits.shrinks());
        self.foresee(coming);
    }

    /// For events that may be read only after another shard's grant of the room that they free.
    pub fn foresee(&mut self, coming: &[Event]) {
        for event in coming {
            if let &Event::AppExpired(app) = event
                && self.expire(app).is_err()
            {
                self.apps.expiring.insert(app);
            }
            let Event::Released(container, ReleaseReason::Preempted | ReleaseReason::GangBroken) =
                event
            else {
                continue;
            };
            // It may also be granted or promoted in this very turn.
            self.containers.doomed.insert(container.id());
            if let Some(running) = self.containers.all.get_mut(&container.id()) {
                running.doubt(&mut self.limits.books);
            }
        }
    }

    /// After the turn's events. A backlogged shard has not followed the changes.
    pub fn end_turn(&mut self, shard: ShardId, has_followed: bool) {
        self.turns.end(shard, has_followed);
        while let Some(at) = self.moves.iter().position(|it| it.change <= self.turns.in_force()) {
            let Move { app, destination, .. } = self.moves.swap_remove(at);
            self.rebook(app, destination);
        }
    }

    fn nodes_of(&self, shard: ShardId) -> Vec<NodeId> {
        self.nodes.0.keys().copied().filter(|node| node.shard() == shard).collect()
    }

    /// Before the shard's room under the limits can go back.
    pub fn begin_death(&mut self, shard: ShardId) {
        self.has_lost_a_shard = true;
        self.nodes_of(shard).into_iter().for_each(|node| self.vacate(node));
    }

    /// When `Handle::retire` has returned, and after the events that it gave.
    pub fn retire(&mut self, shard: ShardId) {
        for id in self.nodes_of(shard) {
            let node = self.nodes.0.remove(&id).expect("it was just listed");
            self.limits.shrink(node.partition, &node.size);
            for &id in &node.containers {
                let Some((running, _)) = self.containers.remove(id) else { continue };
                running.ask.filter(|_| running.is_essential).inspect(|&ask| self.gangs.lost(ask));
                self.gangs.ended(running.ask, id, false);
                running.post(&mut self.limits.books, -1);
            }
        }
        self.awaiting_adoption.retain(|(node, ..), _| node.shard() != shard);
        // It may have died in the middle of a command.
        self.unanswered[shard.index()] = 0;
        self.turns.retire(shard);
    }
}
