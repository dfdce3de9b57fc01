//! Apps that finish as soon as their turn comes, each replaced by a new one.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use allotter::{AppId, Event, Shard, Time};

use super::{FINISH_PER_STEP, MASTER, WORKERS, sweeps};
use crate::bench::setup::{HostedEngine, expect_harmless, part_of};
use crate::bench::tally::{Tag, Tally};
use crate::bench::{Measurement, Plan, Settings};

const APPS_PER_STEP: usize = FINISH_PER_STEP / (1 + WORKERS as usize);

/// Starts the apps and sweeps once, under the auditor's eye, and then times more sweeps.
pub fn short_apps(plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
    let auditor = settings.audit.then(|| plan.auditor(settings.shards));
    let (engine, shards) = HostedEngine::without_apps(plan, plan.config(settings.shards), auditor)?;
    let world = World { plan, engine, workers: plan.apps.iter().map(|_| 0.into()).collect() };
    let drivers = shards.into_iter().map(|shard| Driver::start(shard, &world, settings.shards));
    let drivers = drivers.collect::<anyhow::Result<_>>()?;
    sweeps::measure(world, drivers, settings)
}

struct World<'a> {
    plan: &'a Plan,
    engine: HostedEngine,
    /// How many workers the app that now stands for each of the plan's has, on any shard.
    /// Relaxed: it guards no other data, and is reset only once the last grant was counted.
    workers: Box<[AtomicU32]>,
}

impl World<'_> {
    fn submit(&self, number: usize, now: Time) -> anyhow::Result<AppId> {
        let (handle, plan) = (&self.engine.handle, &self.plan.apps[number]);
        let app =
            handle.submit_as(&self.plan.leaves[plan.leaf].path, "user", Some(&MASTER), now)?;
        handle.ask(app, &plan.size, WORKERS, Tag::of(number, plan).0, now)?;
        Ok(app)
    }
}

impl sweeps::World for World<'_> {
    type Driver = Driver;

    fn engine(&self) -> &HostedEngine {
        &self.engine
    }

    fn engine_mut(&mut self) -> &mut HostedEngine {
        &mut self.engine
    }

    fn pass(&self, driver: &mut Driver) -> anyhow::Result<bool> {
        driver.pass(self, self.engine.clock.now())
    }

    fn sweep(&self, driver: &mut Driver) -> anyhow::Result<()> {
        driver.sweep(self)
    }

    fn tally(&self, drivers: &[Driver]) -> Tally {
        Tally::sum(self.plan.leaves.len(), drivers.iter().map(|it| &it.tally))
    }

    fn into_parts(self, drivers: Vec<Driver>) -> (HostedEngine, Vec<AppId>, Vec<Shard>) {
        let apps = drivers.iter().flat_map(|driver| &driver.apps).copied().collect();
        (self.engine, apps, drivers.into_iter().map(|driver| driver.shard).collect())
    }
}

/// One shard, and the apps that its thread ends. Aligned, so that two threads share no cache line.
#[repr(align(128))]
struct Driver {
    shard: Shard,
    numbers: Range<usize>,
    apps: Vec<AppId>,
    tally: Tally,
}

impl Driver {
    fn start(shard: Shard, world: &World<'_>, shards: usize) -> anyhow::Result<Self> {
        let numbers = part_of(world.plan.apps.len(), shard.id(), shards);
        let apps =
            numbers.clone().map(|it| world.submit(it, Time::ZERO)).collect::<Result<_, _>>()?;
        Ok(Self { shard, numbers, apps, tally: Tally::new(world.plan.leaves.len()) })
    }

    /// An app that still waits for a container keeps its place until the next sweep.
    fn sweep(&mut self, world: &World<'_>) -> anyhow::Result<()> {
        for first in self.numbers.clone().step_by(APPS_PER_STEP) {
            let now = world.engine.clock.now();
            for number in first..self.numbers.end.min(first + APPS_PER_STEP) {
                if world.workers[number].compare_exchange(WORKERS, 0, Relaxed, Relaxed).is_ok() {
                    let app = &mut self.apps[number - self.numbers.start];
                    world.engine.handle.finish(*app)?;
                    *app = world.submit(number, now)?;
                }
            }
            self.pass(world, now)?;
        }
        Ok(())
    }

    /// Makes one pass and reads its events. Says whether another may find work.
    fn pass(&mut self, world: &World<'_>, now: Time) -> anyhow::Result<bool> {
        let mut is_busy = self.shard.pass(now).has_work();
        for event in self.shard.events() {
            is_busy = true;
            world.engine.handle.observe(&event);
            match event {
                Event::Granted(container) => {
                    self.tally.granted(&container);
                    if !container.is_master() {
                        world.workers[Tag(container.tag()).app()].fetch_add(1, Relaxed);
                    }
                }
                Event::Released(container, _) => self.tally.released(&container),
                other => expect_harmless(other)?,
            }
        }
        Ok(is_busy)
    }
}
