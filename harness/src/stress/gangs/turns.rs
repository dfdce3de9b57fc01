//! The shards race until all sleep. Each passes only when it is woken or due, so a lost wake-up shows.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use allotter::{AskId, Event, Shard, ShardId, Time};

use super::host::Host;
use crate::audit::Violation;
use crate::stress::run::guarded;
use crate::stress::{Actor, Fault, pace, race};

const MOST_ROUNDS: usize = 2000;

/// A fault that strikes in one of a tick's first rounds, when attempts are under way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Upset {
    Cancel(AskId),
    Stall(usize),
    Death(usize),
}

struct Killed;

pub(super) struct Seat {
    pub(super) id: ShardId,
    shard: Option<Shard>,
    is_woken: Arc<AtomicBool>,
    deadline: Option<Time>,
    /// The first tick in which it passes again.
    stalled_until: u64,
    events: Vec<Event>,
    panic: Option<Violation>,
}

impl Seat {
    pub(super) fn new(mut shard: Shard) -> Self {
        let is_woken = Arc::new(AtomicBool::new(true));
        let flag = is_woken.clone();
        shard.on_wake(move || flag.store(true, SeqCst));
        Self {
            id: shard.id(),
            shard: Some(shard),
            is_woken,
            deadline: None,
            stalled_until: 0,
            events: Vec::new(),
            panic: None,
        }
    }

    pub(super) fn is_alive(&self) -> bool {
        self.shard.is_some()
    }

    pub(super) fn is_stalled(&self, tick: u64) -> bool {
        self.is_alive() && tick < self.stalled_until
    }

    pub(super) fn has_deadline(&self) -> bool {
        self.is_alive() && self.deadline.is_some()
    }

    fn is_due(&self, tick: u64, now: Time) -> bool {
        self.is_alive()
            && !self.is_stalled(tick)
            && (self.is_woken.load(SeqCst) || self.deadline.is_some_and(|it| it <= now))
    }

    fn pass(&mut self, now: Time) {
        let Some(shard) = &mut self.shard else { return };
        self.is_woken.store(false, SeqCst);
        let pass = shard.pass(now);
        self.is_woken.fetch_or(pass.has_work(), SeqCst);
        self.deadline = pass.deadline();
        self.events.extend(shard.events());
    }

    /// Panics at that access to shared state.
    fn die(&mut self, now: Time, access: u64) {
        let kill = || resume_unwind(Box::new(Killed));
        let last_pass = || pace::interrupted(access, kill, || self.pass(now));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(last_pass))
            && !panic.is::<Killed>()
        {
            resume_unwind(panic);
        }
        self.shard = None;
    }
}

impl Host {
    pub(super) fn take_turns(&mut self, mut upset: Option<Upset>) -> anyhow::Result<()> {
        let strikes_in = self.dice.below(3);
        for round in 0..MOST_ROUNDS {
            if upset.is_none() && !self.seats.iter().any(|seat| seat.is_due(self.tick, self.now()))
            {
                return Ok(());
            }
            self.race_once(upset.take_if(|_| round == strikes_in))?;
            if self.auditor.findings().count() > 0 {
                return Ok(());
            }
        }
        self.auditor.note(Violation::Restless("they pass again and again over gangs"));
        Ok(())
    }

    fn race_once(&mut self, upset: Option<Upset>) -> anyhow::Result<()> {
        let (tick, now, access) = (self.tick, self.now(), self.dice.scaled(1..=512));
        match upset {
            Some(Upset::Stall(shard)) => {
                self.seats[shard].stalled_until = tick + self.dice.within(1..=3)
            }
            Some(Upset::Death(shard)) => self.auditor.begin_death(self.seats[shard].id),
            _ => {}
        }
        let (handle, mut withdrawn) = (&self.handle, None);
        let is_doomed = |seat: &Seat| upset == Some(Upset::Death(seat.id.index()));
        let seats = self.seats.iter_mut().filter(|seat| seat.is_due(tick, now) || is_doomed(seat));
        let passes = seats.map(|seat| -> Actor<'_> {
            Box::new(move || {
                seat.panic =
                    guarded(|| if is_doomed(seat) { seat.die(now, access) } else { seat.pass(now) })
            })
        });
        let mut actors: Vec<_> = passes.collect();
        if let Some(Upset::Cancel(ask)) = upset {
            let withdrawn = &mut withdrawn;
            actors.push(Box::new(move || {
                *withdrawn = handle.cancel(ask).ok().map(|count| (ask, count))
            }));
        }
        race(self.mode, self.dice.seed(), actors);

        let dead = self.seats.iter().position(is_doomed);
        let retired = dead.map(|at| self.handle.retire(self.seats[at].id, now)).transpose()?;
        if let Some((at, retired)) = dead.zip(retired.as_ref()) {
            self.seats[at].events.extend_from_slice(retired.events());
        }
        let events: Vec<_> =
            self.seats.iter_mut().flat_map(|seat| std::mem::take(&mut seat.events)).collect();
        self.auditor.foresee(&events);
        events.iter().for_each(|event| self.follow(event));
        self.seats
            .iter_mut()
            .filter_map(|seat| seat.panic.take())
            .for_each(|panic| self.auditor.note(panic));
        if let Some((ask, count)) = withdrawn {
            self.auditor.cancel(ask, count);
            self.jobs
                .iter_mut()
                .filter(|job| job.ask == ask)
                .for_each(|job| job.ends_at = Some(tick + 2));
        }
        if let Some((at, retired)) = dead.zip(retired) {
            self.auditor.retire(self.seats[at].id);
            self.replace_nodes(retired.nodes())?;
        }
        upset.inspect(|upset| {
            self.count(match upset {
                Upset::Cancel(_) => Fault::Cancel,
                Upset::Stall(_) => Fault::StalledShard,
                Upset::Death(_) => Fault::DeadShard,
            })
        });
        Ok(())
    }
}
