//! The apps that want opportunistic containers. They take turns, a container at a time.

use std::collections::BTreeSet;

use crate::collections::Table;
use crate::core::AskIndex;
use crate::core::Reindex;
use crate::model::{AppIndex, ShardId, Time};
use crate::shared::{Ask, Pacing};
use crate::sync::Arc;

/// An ask that wants containers.
pub(super) struct Waiting {
    pub(super) ask: AskIndex,
    open: Arc<Ask>,
    /// When this shard first left it to the others.
    pub(super) missed_at: Option<Time>,
    /// When to try again, if a time and not a node is what it waits for.
    pub(super) retry_at: Option<Time>,
}

impl Waiting {
    pub(super) fn pacing(&self) -> &Pacing {
        self.open.pacing.as_deref().expect("every opportunistic ask has one")
    }

    /// Keeps `why_pending` up to date too.
    pub(super) fn set_retry(&mut self, shard: ShardId, at: Option<Time>) {
        match at {
            _ if at == self.retry_at => {}
            Some(until) => self.pacing().note_wait(shard.bit(), until),
            None => self.pacing().end_wait(shard.bit()),
        }
        self.retry_at = at;
    }
}

struct Member {
    ticket: u64,
    /// By priority, and then oldest first.
    asks: Vec<Waiting>,
    alarm: Option<Time>,
}

#[derive(Default)]
pub(super) struct Line {
    /// One that is in neither set waits for its admission or its master.
    members: Table<AppIndex, Member>,
    ready: BTreeSet<(u64, AppIndex)>,
    /// Those that no node would take.
    blocked: BTreeSet<(u64, AppIndex)>,
    alarms: BTreeSet<(Time, AppIndex)>,
    tickets: u64,
}

impl Line {
    pub(super) fn want(&mut self, app: AppIndex, ask: AskIndex, open: Arc<Ask>) {
        if self.members.get(app).is_none() {
            let ticket = self.next_ticket();
            self.members.insert(app, Member { ticket, asks: Vec::new(), alarm: None });
        }
        let (asks, order) = (&mut self.members[app].asks, |it: &Ask| (it.priority, it.arrival));
        if let Err(at) = asks.binary_search_by_key(&order(&open), |it| order(&it.open)) {
            asks.insert(at, Waiting { ask, open, missed_at: None, retry_at: None });
        }
        self.wake(app);
    }

    pub(super) fn drop_ask(&mut self, shard: ShardId, app: AppIndex, ask: AskIndex) {
        let Some(member) = self.members.get_mut(app) else { return };
        member.asks.extract_if(.., |it| it.ask == ask).for_each(|mut it| it.set_retry(shard, None));
        if member.asks.is_empty() {
            self.step_aside(app);
            self.members.remove(app);
        }
    }

    pub(super) fn asks_of(&self, app: AppIndex) -> &[Waiting] {
        self.members.get(app).map_or(&[], |member| &member.asks)
    }

    pub(super) fn ask_mut(&mut self, app: AppIndex, at: usize) -> &mut Waiting {
        &mut self.members[app].asks[at]
    }

    /// Has it try again, without losing its place.
    pub(super) fn wake(&mut self, app: AppIndex) {
        let entry = self.step_aside(app);
        self.ready.extend(entry);
    }

    pub(super) fn wake_all(&mut self) {
        let apps: Vec<_> = self.members.iter().map(|(app, _)| app).collect();
        apps.into_iter().for_each(|app| self.wake(app));
    }

    pub(super) fn reindex(&mut self, change: Reindex) {
        self.members.reindex(|it| change.app(it));
        for set in [&mut self.ready, &mut self.blocked] {
            *set = set.iter().map(|&(ticket, app)| (ticket, change.app(app))).collect();
        }
        self.alarms = self.alarms.iter().map(|&(time, app)| (time, change.app(app))).collect();
    }

    /// After it was served.
    pub(super) fn send_to_back(&mut self, app: AppIndex) {
        if self.step_aside(app).is_some() {
            self.members[app].ticket = self.next_ticket();
            self.ready.insert((self.tickets, app));
        }
    }

    /// Until a node opens, or the first of its asks is to be tried again.
    pub(super) fn block(&mut self, app: AppIndex) {
        if let Some(entry) = self.step_aside(app) {
            self.blocked.insert(entry);
            let member = &mut self.members[app];
            member.alarm = member.asks.iter().filter_map(|it| it.retry_at).min();
            self.alarms.extend(member.alarm.map(|time| (time, app)));
        }
    }

    /// Until it is woken. Gives its place, if it is in line.
    pub(super) fn step_aside(&mut self, app: AppIndex) -> Option<(u64, AppIndex)> {
        let member = self.members.get_mut(app)?;
        let entry = (member.ticket, app);
        if !self.ready.remove(&entry) {
            self.blocked.remove(&entry);
        }
        member.alarm.take().inspect(|&time| _ = self.alarms.remove(&(time, app)));
        Some(entry)
    }

    pub(super) fn first_ready(&self) -> Option<AppIndex> {
        self.ready.first().map(|&(_, app)| app)
    }

    pub(super) fn blocked(&self) -> impl Iterator<Item = AppIndex> {
        self.blocked.iter().map(|&(_, app)| app)
    }

    pub(super) fn next_alarm(&self) -> Option<Time> {
        self.alarms.first().map(|&(time, _)| time)
    }

    pub(super) fn ring_alarms(&mut self, now: Time) {
        while let Some(&(_, app)) = self.alarms.first().filter(|&&(time, _)| time <= now) {
            self.wake(app);
        }
    }

    fn next_ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }
}
