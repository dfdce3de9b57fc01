//! One engine, from its first round to its last.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::caller::Caller;
use super::driver::Driver;
use super::faults::{Round, Task};
use super::world::{Tray, World};
use super::{Actor, Dice, Fault, Mode, Plan, Tally, deadlines, journal, race};
use crate::audit::{Auditor, Violation};

/// So many that have no effect count as one.
const DEADLINES_UNDER_A_HALF_LIFE: usize = 8;

pub(super) struct Run<'a> {
    pub(super) world: World<'a>,
    pub(super) auditor: Auditor,
    pub(super) tally: Tally,
    callers: Vec<Caller>,
    drivers: Vec<Driver>,
    mode: Mode,
    dice: Dice,
}

impl<'a> Run<'a> {
    pub(super) fn start(plan: &'a Plan, mode: Mode, mut dice: Dice) -> anyhow::Result<Self> {
        let (config, rules) = plan.configure(&mut Dice::new(plan.first_configuration));
        let (handle, shards) = allotter::start(config)?;
        let world = World::new(plan, handle);
        Ok(Self {
            auditor: plan.auditor().with_rules(rules, plan.shards),
            tally: Tally::default(),
            callers: (0..plan.callers).map(|index| Caller::new(index, dice.fork())).collect(),
            drivers: shards.into_iter().map(|it| Driver::new(it, &world, dice.fork())).collect(),
            world,
            mode,
            dice,
        })
    }

    pub(super) fn has_failed(&self) -> bool {
        self.auditor.findings().count() > 0
    }

    /// Enough to outweigh the checks at the end of the round, whose cost follows the cluster.
    fn steps(&mut self) -> u64 {
        let (plan, scale) = (self.world.plan, self.dice.scaled(1..=8));
        (scale * 400).max(plan.nodes as u64) / plan.callers as u64
    }

    pub(super) fn round_of_faults(&mut self) {
        let mut round = Round::with_faults(self.steps(), &mut self.dice);
        let alive: Vec<_> =
            (0..self.drivers.len()).filter(|&it| self.drivers[it].is_alive()).collect();
        // Two stay, so that there is still a race.
        if round.has(Fault::DeadShard) && alive.len() > 2.min(self.drivers.len() - 1).max(1) {
            round.doomed = self.dice.pick(&alive).copied().filter(|_| !self.world.plan.is_soak);
        }
        let lets_time_pass = self.dice.one_in(8);
        self.play(&round, lets_time_pass);
    }

    /// The faults stop, everything that fits must be granted, and then all must drain to 0.
    pub(super) fn wind_up(&mut self) {
        for task in [Task::Work, Task::FinishApps, Task::RemoveNodes] {
            self.calm_round(task, 100, u64::MAX);
        }
        if !self.has_failed() {
            self.auditor.check_drained(&self.world.handle.metrics());
        }
    }

    pub(super) fn calm_round(&mut self, task: Task, steps: u64, largest_burst: u64) {
        let round = Round::calm(task, steps, &mut self.dice);
        if !self.has_failed() {
            self.play(&Round { burst: round.burst.min(largest_burst), ..round }, true);
        }
    }

    fn play(&mut self, round: &Round, lets_time_pass: bool) {
        let (world, panics) = (&self.world, Tray::default());
        world.progress.callers_left.store(self.callers.len(), SeqCst);
        self.drivers.iter().for_each(Driver::report_for_round);
        let guard = |work: &mut dyn FnMut()| {
            if let Some(panic) = guarded(work) {
                panics.open().push(panic);
                world.progress.is_broken.store(true, Relaxed);
            }
        };
        let guard = &guard;
        let callers = self.callers.iter_mut().map(|caller| -> Actor<'_> {
            Box::new(move || {
                guard(&mut || caller.play(world, round));
                world.progress.callers_left.fetch_sub(1, SeqCst);
            })
        });
        let drivers = self.drivers.iter_mut().map(|driver| -> Actor<'_> {
            Box::new(move || guard(&mut || driver.drive(world, round)))
        });
        race(self.mode, self.dice.seed(), callers.chain(drivers).collect());

        let mut unrest = None;
        guard(&mut || {
            settle(world, &mut self.drivers);
            if lets_time_pass {
                let reach_next = || reach_next_deadline(world, &mut self.drivers);
                unrest = deadlines::follow(world.plan.nodes, reach_next);
            }
        });
        // A panic leaves a gap in a journal, and all that follows from it would be noise.
        if panics.open().is_empty() {
            let callers = self.callers.iter_mut().map(|caller| &mut caller.journal);
            let drivers = self.drivers.iter_mut().map(|driver| &mut driver.journal);
            journal::read(callers.chain(drivers), &mut self.auditor, &mut self.tally);
        }
        if !world.progress.is_broken.load(Relaxed) {
            guard(&mut || {
                let metrics = world.handle.metrics();
                self.auditor.check_at_rest(&metrics);
                let has_deadlines = self.drivers.iter().any(|driver| driver.deadline.is_some());
                self.auditor.check_waiting(&world.handle, &metrics, has_deadlines);
            });
        }
        panics.open().drain(..).for_each(|panic| self.auditor.note(panic));
        unrest.into_iter().for_each(|violation| self.auditor.note(violation));
        self.callers.iter_mut().for_each(|caller| caller.tidy(world, &self.auditor));
        self.tally.rounds += 1;
    }
}

/// Gives the panic of `work`, if it has one.
pub(super) fn guarded(work: impl FnOnce()) -> Option<Violation> {
    let panic = catch_unwind(AssertUnwindSafe(work)).err()?;
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
    Some(Violation::Panicked(text.into()))
}

/// Passes whichever shards are still due, until none is.
fn settle(world: &World<'_>, drivers: &mut [Driver]) {
    while drivers.iter().any(|it| it.is_due(world)) && !world.progress.is_broken.load(Relaxed) {
        drivers.iter_mut().filter(|it| it.is_due(world)).for_each(|it| it.take_turn(world));
    }
}

/// Runs the clock to the next deadline, if there is one, and tells whether a container was granted
/// or preempted there.
fn reach_next_deadline(world: &World<'_>, drivers: &mut [Driver]) -> Option<bool> {
    let work = |drivers: &[Driver]| -> u64 {
        drivers.iter().map(|it| it.journal.tally.allocations + it.journal.tally.preemptions).sum()
    };
    let before = work(drivers);
    // Recent usage takes a few hundred samples to settle, each with a round of preemption on each shard.
    for _ in 0..DEADLINES_UNDER_A_HALF_LIFE {
        let deadline = drivers.iter().filter_map(|driver| driver.deadline).min();
        let deadline = deadline.filter(|_| !world.progress.is_broken.load(Relaxed))?;
        world.skip_to(deadline.max(world.now() + Duration::from_millis(100)));
        settle(world, drivers);
        if work(drivers) != before || world.handle.recent_usage().is_empty() {
            break;
        }
    }
    Some(work(drivers) != before)
}
