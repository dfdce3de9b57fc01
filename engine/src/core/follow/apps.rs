//! Following the apps: submissions, moves, attempts and finishes.

use super::Core;
use crate::core::Change;
use crate::core::indices::AskIndex;
use crate::core::requests::AskState;
use crate::model::{AppIndex, ReleaseReason, Resources};
use crate::registry::{App, Record};

impl Core {
    /// In each partition but the first `known`.
    pub(super) fn add_app(&mut self, record: &Record<App>, known: usize) {
        for app in self.cx.partitions().apps(record.id.slot()).skip(known) {
            self.requests.add_app(app);
            self.enter_queue(app, record);
            if record.moves > 0 {
                // Its submission counts as one, since it may be in any queue on another shard.
                self.limits.note_moves(&self.cx, app, record.moves + 1);
            }
            if self.usage.add_app(&self.cx, &mut self.order, app) {
                self.limits.touch_users(&self.cx, app);
            }
        }
    }

    fn enter_queue(&mut self, app: AppIndex, record: &Record<App>) {
        self.cx.set_app(app, record);
        self.order.add_app(app, self.cx.home_of(app), record.arrival, self.cx.terms_of(app));
        let leaf = self.cx.queue(self.cx.leaf_of(app));
        let timings = [&leaf.state.timings, &*record.user_timings];
        self.latencies.set_timings(app, Some(timings.map(|it| it.of(self.cx.id()))));
    }

    pub(super) fn drop_app(&mut self, record: &App) {
        self.conclude_parts(|part| part.attempt.gang.app == record.id);
        for app in self.cx.partitions().apps(record.id.slot()) {
            while let Some(ask) = { self.requests.all_of_app(app).next_back() } {
                self.end_ask(ask, Some(ReleaseReason::AppFinished));
            }
            self.usage.remove_app(&self.cx, app);
            self.limits.touch_users(&self.cx, app);
            self.order.remove_app(app);
            self.latencies.set_timings(app, None);
            self.cx.remove_app(app);
        }
    }

    /// Closes an ask and, given a reason, releases its containers.
    fn end_ask(&mut self, ask: AskIndex, reason: Option<ReleaseReason>) {
        self.close_ask(ask);
        if let Some(reason) = reason {
            self.evict_all(&self.containers.newest_first(self.containers.of_ask(ask)), reason);
        }
    }

    pub(super) fn update_app(&mut self, old: &App, new: &Record<App>) {
        // First, so that asks let go of limits that are gone before their containers are released.
        self.refresh_app(new);
        if old.attempt != new.attempt {
            self.conclude_parts(|part| part.attempt.gang.app == new.id);
        }
        for app in self.cx.partitions().apps(new.id.slot()).filter(|_| old.attempt != new.attempt) {
            for ask in self.requests.all_of_app(app).collect::<Vec<_>>() {
                let local = &self.requests[ask];
                let is_kept = !local.is_master() && local.attempt >= new.kept_since;
                self.end_ask(ask, (!is_kept).then_some(ReleaseReason::AttemptEnded));
            }
        }
    }

    /// Works out again all that follows from the app's record and its queues' settings.
    pub(super) fn refresh_app(&mut self, record: &Record<App>) {
        for app in self.cx.partitions().apps(record.id.slot()) {
            self.cx.set_app(app, record);
            self.order.set_app_terms(app, self.cx.terms_of(app));
            self.review_app(app, true);
            self.note(|_| Change::App(app));
            self.requests
                .all_of_app(app)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|ask| self.relink(ask));
            for ask in self.requests.of_app(app).to_vec() {
                if matches!(self.requests[ask].state, AskState::Parked(_)) {
                    self.requests.set_state(&mut self.order, ask, AskState::Ready);
                }
                if self.requests[ask].shared.is_some() {
                    self.recount(ask);
                }
            }
        }
    }

    /// Takes an app that has moved out of its queues. Gives its usage in each partition.
    pub(super) fn detach_app(&mut self, record: &App) -> Vec<Resources> {
        let apps = self.cx.partitions().apps(record.id.slot());
        let detach = |app| {
            let (home, here) = (self.cx.home_of(app), self.usage.published_by(app).clone());
            self.limits.leave(home, &here, &self.masters_of(app));
            self.limits.note_moves(&self.cx, app, record.moves - self.cx.app(app).moves);
            self.usage.shift_queues(home, &here, &Resources::ZERO);
            self.review_app(app, false);
            self.limits.touch_users(&self.cx, app);
            let usage = self.order.usage_of_app(app).clone();
            self.order.remove_app(app);
            usage
        };
        apps.map(detach).collect()
    }

    /// Call `refresh_app` afterwards.
    pub(super) fn attach_app(&mut self, record: &Record<App>, usage: &[Resources]) {
        for (app, usage) in self.cx.partitions().apps(record.id.slot()).zip(usage) {
            self.enter_queue(app, record);
            self.order.replace_usage(app, &Resources::ZERO, usage);
            self.requests.restate(&mut self.order, app);
            let (home, here) = (self.cx.home_of(app), self.usage.published_by(app).clone());
            self.usage.shift_queues(home, &Resources::ZERO, &here);
            self.limits.enter(home, &here, &self.masters_of(app));
            self.limits.touch_users(&self.cx, app);
        }
    }
}
