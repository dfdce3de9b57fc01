//! Following the asks: which are open, how much they want, and whose master has started.

use super::Core;
use crate::core::Change;
use crate::core::indices::{AskIndex, Class, LimitIndex};
use crate::core::requests::{AskState, LocalAsk, Obstacle};
use crate::model::{AppIndex, AppSlot, AskId, Partition, Resources, Size};
use crate::shared::{Ask, AskKind, signal};
use crate::sync::Arc;

impl Core {
    pub(crate) fn follow_asks(&mut self) {
        self.requests.note_changed(&self.cx);
        while let Some(slot) = self.requests.next_changed() {
            if !self.requests.open_at(slot).is_some_and(|known| self.recount(known))
                && let Some(ask) = self.cx.shared().asks.peek(slot, |ask| ask.cloned())
            {
                self.open_ask(ask);
            }
        }
    }

    fn open_ask(&mut self, open: Arc<Ask>) {
        if self.cx.attempt_of(open.app) < Some(open.attempt)
            || !self.cx.partitions().has(open.partition)
        {
            self.follow_registry();
        }
        if self.cx.attempt_of(open.app) != Some(open.attempt) {
            // Its attempt ended before this shard saw it.
            self.cx.shared().close_ask(&open);
            return;
        }
        let partition = open.partition;
        let local = self.entry_for(open, partition);
        let ask = self.insert_ask(local);
        if self.cx.lent().next().is_some() {
            self.add_borrowers(ask);
        }
        if !self.drop_if_needless_master(ask) {
            self.recount(ask);
        }
    }

    /// It joins a size class of the partition.
    #[inline]
    pub(super) fn entry_for(&mut self, open: Arc<Ask>, partition: Partition) -> LocalAsk {
        let (pool, mut class, mut floor) = (self.nodes.pool_mut(partition), Class::default(), None);
        if open.kind != AskKind::Opportunistic {
            let is_redefined;
            (class, is_redefined) = pool.join_class(&open, &open.gpu_models);
            floor = Some(pool.classes().floor(class)).filter(|it| ****it == open.size).cloned();
            if partition == open.partition {
                self.nodes.learn_shape(self.cx.config(), &open);
            }
            if is_redefined {
                self.limits.forget_refusals(&self.cx);
            }
        }
        let size = floor.unwrap_or_else(|| Arc::new(Size::new(open.size.clone())));
        let app = self.cx.partitions().app(open.app.slot(), partition);
        LocalAsk::open(open, app, class, size)
    }

    pub(in crate::core) fn insert_ask(&mut self, local: LocalAsk) -> AskIndex {
        let ask = self.requests.insert(local);
        self.containers.add_ask(ask);
        self.relink(ask);
        if self.requests[ask].has_terms {
            self.enter_terms(ask);
        }
        ask
    }

    #[inline(never)]
    fn enter_terms(&mut self, ask: AskIndex) {
        let local = &self.requests[ask];
        let is_open = local.shared.is_some() && !local.is_opportunistic();
        local.terms().filter(|_| is_open).inspect(|it| self.terms.open(ask, it));
        if local.gang().is_some() {
            self.gangs.asks.insert(ask);
            self.turn_gangs_on();
        }
    }

    /// Works out again what follows from the ask's app and its queues.
    pub(super) fn relink(&mut self, ask: AskIndex) {
        let local = &self.requests[ask];
        let first_limit = match local.is_opportunistic() {
            true => LimitIndex::NONE,
            false => self.limits.first_for(self.cx.home_of(local.app), local.is_master()),
        };
        self.requests.relink(&self.cx, ask, first_limit);
    }

    /// Reads the ask's count again, and tells whether it is still open.
    pub(in crate::core) fn recount(&mut self, ask: AskIndex) -> bool {
        let ask = self.requests.own_entry(ask);
        let count = self.requests.read_count(self.cx.id(), ask);
        match count {
            Some(count) => {
                self.set_count(ask, count);
                if self.requests.has_borrowers() {
                    self.count_borrowers(ask, count);
                }
                if self.requests[ask].has_terms {
                    self.follow_terms(ask);
                }
            }
            None => self.forget_ask(ask),
        }
        count.is_some()
    }

    /// After a claim whose effect on the count matters to every shard.
    #[inline(never)]
    pub(in crate::core) fn announce_count(&mut self, ask: AskIndex) {
        if let Some(open) = &self.requests[ask].shared {
            self.cx.shared().tell_of_ask(self.cx.others(), open, signal::ASK_SHRANK);
        }
        self.recount(ask);
    }

    fn set_count(&mut self, ask: AskIndex, count: u32) {
        let app = self.requests[ask].app;
        if self.requests[ask].is_opportunistic() {
            let open =
                |core: &Self| core.requests[ask].shared.as_ref().filter(|_| count > 0).cloned();
            self.note(|core| Change::Counted { ask, app, open: open(core) });
        } else if self.requests.set_count(&mut self.order, ask, count) {
            if !self.requests.has_several_wanting(app) {
                self.review_app(app, true);
            }
            while let Some(hold) = self.holds.newest_of(ask) {
                self.drop_hold(hold);
            }
        }
    }

    /// Keeps the app's queue told of whether the app is admitted and wants containers.
    pub(super) fn review_app(&mut self, app: AppIndex, is_in_queue: bool) {
        if self.requests.review_app(&self.cx, app, is_in_queue) {
            self.limits.touch_users(&self.cx, app);
        }
    }

    /// Closes the ask for all shards, if it is open.
    pub(in crate::core) fn close_ask(&mut self, ask: AskIndex) {
        if let Some(open) = &self.requests[ask].shared {
            self.cx.shared().close_ask(open);
            self.forget_ask(self.requests.own_entry(ask));
        }
    }

    /// For an ask that this shard may not have seen yet.
    pub(in crate::core) fn close_ask_by_id(&mut self, id: AskId) {
        self.cx.shared().close_ask_by_id(id);
        self.requests.open_at(id.slot()).inspect(|&known| _ = self.recount(known));
    }

    /// Drops an ask that is closed.
    pub(in crate::core) fn forget_ask(&mut self, ask: AskIndex) {
        if self.requests.has_borrowers() {
            self.forget_borrowers(ask);
        }
        self.set_count(ask, 0);
        let local = &self.requests[ask];
        if !local.is_opportunistic() {
            self.nodes.pool_mut(self.cx.partitions().of_app(local.app)).leave_class(local.class);
        }
        if let Some(terms) = local.terms() {
            self.terms.close(ask, terms);
            self.note_gang_of(ask);
        }
        self.requests.close(&self.cx, ask);
        self.remove_if_unused(ask);
    }

    #[inline(always)]
    pub(in crate::core) fn remove_if_unused(&mut self, ask: AskIndex) {
        if self.requests[ask].shared.is_none() && self.containers.count_of(ask) == 0 {
            if self.requests[ask].has_terms {
                self.gangs.asks.remove(&ask);
            }
            self.growths.note_removal(ask);
            self.requests.remove(ask);
        }
    }

    /// What the app's masters hold on this shard.
    pub(super) fn masters_of(&self, app: AppIndex) -> Resources {
        let is_running =
            |&&ask: &&AskIndex| self.requests[ask].is_master() && self.containers.count_of(ask) > 0;
        let masters = self.requests.of_app(app).iter().filter(is_running);
        masters.fold(Resources::ZERO, |sum, &ask| sum.plus(&self.requests[ask].size))
    }

    /// After one of the app's masters has started or ended here.
    #[cold]
    pub(in crate::core) fn publish_masters(&mut self, app: AppIndex) {
        self.limits.publish_masters(&self.cx, app, &self.masters_of(app));
    }

    /// For a master that was just granted or adopted here.
    #[cold]
    pub(in crate::core) fn announce_master(&mut self, app: AppIndex) {
        self.publish_masters(app);
        let record = self.cx.app(app);
        record.state.note_master_started(record.attempt);
        let slot = record.id.slot();
        self.cx.shared().tell_of_master(self.cx.others(), slot);
        self.open_gates(slot);
        // This pass is done with the earlier partitions, where its workers may be.
        if !self.is_served_first(self.cx.partitions().of_app(app)) {
            self.cx.raise(signal::MASTER_STARTED);
        }
    }

    pub(crate) fn follow_masters(&mut self) {
        let mut started = Vec::new();
        self.cx.link().started_apps.drain(&mut started);
        started.into_iter().for_each(|slot| self.open_gates(AppSlot(slot)));
    }

    fn open_gates(&mut self, slot: AppSlot) {
        for app in self.cx.partitions().apps(slot) {
            if !self.cx.has_app(app) {
                return;
            }
            self.note(|_| Change::App(app));
            // A dead shard's grant of the master can go back to its ask.
            let awaits_master = self.cx.app(app).awaits_master();
            for ask in self.requests.of_app(app).to_vec() {
                if awaits_master {
                    self.relink(ask);
                }
                self.note_gang_of(ask);
                let is_at_gate = self.requests[ask].state == AskState::Parked(Obstacle::Gate)
                    && self.gang_lets_pass(ask);
                if !self.drop_if_needless_master(ask) && is_at_gate {
                    self.requests.set_state(&mut self.order, ask, AskState::Ready);
                }
            }
        }
    }
}
