//! Gangs of whole nodes that end one after another on a simulated clock, each replaced by a new one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use allotter::{AppId, AskSpec, Event, GangSpec, Shard, Time};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::sweeps;
use crate::audit::{GangRequest, Request};
use crate::bench::setup::{HostedEngine, NODES_PER_RACK, expect_harmless};
use crate::bench::tally::{Tag, Tally};
use crate::bench::{Measurement, Plan, Settings};

/// No gang is wider than this part of the nodes, which is 256 of 10,000.
pub(in crate::bench) const WIDEST: f64 = 0.0256;

pub fn gangs(plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
    let auditor = settings.audit.then(|| plan.auditor(settings.shards));
    let (engine, shards) = HostedEngine::without_apps(plan, plan.config(settings.shards), auditor)?;
    let seats = plan.apps.iter().map(|_| Seat::default()).collect();
    let world = World {
        plan,
        engine,
        seats,
        ends: Mutex::default(),
        now: AtomicU64::new(0),
        shards: settings.shards,
    };
    let driver = |shard: Shard| Driver {
        random: SmallRng::seed_from_u64(shard.id().index() as u64),
        tally: Tally::new(plan.leaves.len()),
        shard,
    };
    let mut drivers: Vec<_> = shards.into_iter().map(driver).collect();
    (0..plan.apps.len()).try_for_each(|number| world.submit(number, &mut drivers[0].random))?;
    sweeps::measure(world, drivers, settings)
}

/// The app that now stands for one of the plan's. Relaxed: the engine orders a start after its ask, and
/// the lock on the ends orders a finish after that.
#[derive(Default)]
struct Seat {
    app: AtomicU64,
    length_ms: AtomicU64,
}

struct World<'a> {
    plan: &'a Plan,
    engine: HostedEngine,
    seats: Box<[Seat]>,
    /// When the gang in each seat ends. Any thread may end any.
    ends: Mutex<BinaryHeap<Reverse<(u64, usize)>>>,
    /// In milliseconds. Relaxed: it guards nothing.
    now: AtomicU64,
    shards: usize,
}

/// Aligned, so that two threads share no cache line.
#[repr(align(128))]
struct Driver {
    shard: Shard,
    random: SmallRng,
    tally: Tally,
}

impl World<'_> {
    fn now(&self) -> Time {
        Time::from_millis(self.now.load(Relaxed))
    }

    fn ends(&self) -> MutexGuard<'_, BinaryHeap<Reverse<(u64, usize)>>> {
        self.ends.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn submit(&self, number: usize, random: &mut SmallRng) -> anyhow::Result<()> {
        let (handle, plan, now) = (&self.engine.handle, &self.plan.apps[number], self.now());
        let width =
            (WIDEST * self.plan.nodes.len() as f64).powf(random.random()).round().max(1.0) as u32;
        let within = random.random::<bool>().then_some(if width as usize <= NODES_PER_RACK / 2 {
            "rack"
        } else {
            "block"
        });
        let length_ms = random.random_range(1000..24_000);
        let estimate = Duration::from_millis(length_ms).mul_f64(random.random_range(1.0..3.0));

        let app = handle.submit_as(
            &self.plan.leaves[plan.leaf].path,
            &self.plan.user_of(number),
            None,
            now,
        )?;
        self.seats[number].app.store(app.to_bits(), Relaxed);
        self.seats[number].length_ms.store(length_ms, Relaxed);
        let (size, tag) = (plan.size.clone(), Tag::of(number, plan).0);
        let members = AskSpec::new(size.clone()).count(width).tag(tag).estimate(estimate);
        let spec = within.into_iter().fold(GangSpec::new().members(members), GangSpec::within);
        let ask = || handle.engine().ask_gang(app, &spec, now).map(|asks| asks[0]);
        handle.run(ask, |auditor, ask| {
            let kinds = vec![(ask, Request { size, tag, ..Request::default() }, width)];
            auditor.gang(app, GangRequest { kinds, within, replaces_losses: true });
        })?;
        Ok(())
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

    fn pass(&self, Driver { shard, tally, .. }: &mut Driver) -> anyhow::Result<bool> {
        let mut is_busy = shard.pass(self.now()).has_work();
        for event in shard.events() {
            is_busy = true;
            self.engine.handle.observe(&event);
            match event {
                Event::Granted(member) => tally.granted(&member),
                Event::Released(member, _) => tally.released(&member),
                Event::GangStarted(members) => {
                    let number = Tag(members[0].tag()).app();
                    let end = self.now.load(Relaxed) + self.seats[number].length_ms.load(Relaxed);
                    self.ends().push(Reverse((end, number)));
                }
                other => expect_harmless(other)?,
            }
        }
        Ok(is_busy)
    }

    /// The threads together end about as many gangs as there are.
    fn sweep(&self, driver: &mut Driver) -> anyhow::Result<()> {
        for _ in 0..self.seats.len().div_ceil(self.shards) {
            let next = self.ends().pop();
            if let Some(Reverse((end, number))) = next {
                self.now.fetch_max(end, Relaxed);
                self.engine
                    .handle
                    .finish(AppId::from_bits(self.seats[number].app.load(Relaxed)))?;
                self.submit(number, &mut driver.random)?;
            }
            self.pass(driver)?;
        }
        Ok(())
    }

    fn tally(&self, drivers: &[Driver]) -> Tally {
        Tally::sum(self.plan.leaves.len(), drivers.iter().map(|it| &it.tally))
    }

    fn into_parts(self, drivers: Vec<Driver>) -> (HostedEngine, Vec<AppId>, Vec<Shard>) {
        let apps = self.seats.iter().map(|seat| AppId::from_bits(seat.app.load(Relaxed))).collect();
        (self.engine, apps, drivers.into_iter().map(|driver| driver.shard).collect())
    }
}
