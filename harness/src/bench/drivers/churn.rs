//! Keeps the cluster full while its containers turn over, node by node.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use allotter::{ContainerId, Event, Shard, Time};

use super::{BACKLOG, FINISH_PER_STEP, OPEN_TASKS};
use crate::audit::{AuditedHandle, Replacement};
use crate::bench::setup::{HostedEngine, expect_harmless, part_of, take_turns};
use crate::bench::tally::{Tag, Tally};
use crate::bench::{
    AppPlan, Length, Measurement, Plan, Role, Scheduler, Settings, lockstep, memory, watch,
};

/// Fills the cluster and sweeps it once, under the auditor's eye, and then times more sweeps.
pub fn churn(plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
    let is_locked = settings.scheduler == Scheduler::OneMutex;
    let threads = settings.shards;
    let settings = &Settings { shards: if is_locked { 1 } else { threads }, ..*settings };
    let (mut engine, shards) = HostedEngine::start(plan, settings)?;
    let mut drivers: Vec<_> =
        shards.into_iter().map(|shard| Driver::new(shard, plan, settings.shards)).collect();
    let tally =
        |drivers: &[Driver]| Tally::sum(plan.leaves.len(), drivers.iter().map(|it| &it.tally));

    fill_cluster(plan, &engine, &mut drivers)?;
    sweep(&engine, &mut drivers, Length::Sweeps(1))?;
    settle(&engine, &mut drivers)?;
    let before = engine.handle.metrics();
    let auditor = engine.handle.take_auditor().map(|mut auditor| {
        auditor.check_counters(&before);
        auditor.forget_cluster()
    });
    let untimed_grants = tally(&drivers).grants();

    let timed = || {
        let start = Instant::now();
        if is_locked {
            sweep_behind_a_mutex(&engine, &mut drivers[0], threads, settings.length)?;
        } else {
            sweep(&engine, &mut drivers, settings.length)?;
        }
        anyhow::Ok(start.elapsed())
    };
    let (elapsed, timeline) = watch::during(settings, || engine.handle.metrics(), timed);
    let elapsed = elapsed?;

    let tally = tally(&drivers);
    settle(&engine, &mut drivers)?;
    let after = engine.handle.metrics();
    let peak_rss_bytes = memory::peak_rss_bytes();
    let shards = drivers.into_iter().map(|driver| driver.shard).collect();
    Ok(Measurement {
        allocations: tally.grants() - untimed_grants,
        elapsed,
        latency: after.latency().since(before.latency()),
        live_containers: after.live_containers(),
        peak_rss_bytes,
        findings: auditor.map(|auditor| engine.wind_up(shards, auditor)).transpose()?,
        timeline,
        tally: Some(tally),
        hurdles: None,
    })
}

/// Apps that hold ask first. Otherwise a GPU could stay free behind containers that churn.
fn fill_cluster(plan: &Plan, engine: &HostedEngine, drivers: &mut [Driver]) -> anyhow::Result<()> {
    for role in [Role::Holds, Role::Churns] {
        let now = engine.clock.now();
        for (number, app) in plan.apps.iter().enumerate().filter(|(_, app)| app.role == role) {
            let (asks, count) = if plan.asks_by_task { (OPEN_TASKS, 1) } else { (1, BACKLOG) };
            for _ in 0..asks {
                engine.handle.ask(
                    engine.apps[number],
                    &app.size,
                    count,
                    Tag::of(number, app).0,
                    now,
                )?;
            }
        }
        settle(engine, drivers)?;
    }
    Ok(())
}

fn settle(engine: &HostedEngine, drivers: &mut [Driver]) -> anyhow::Result<()> {
    take_turns(drivers, |driver| driver.pass(&engine.handle, engine.clock.now()))
}

fn sweep(engine: &HostedEngine, drivers: &mut [Driver], length: Length) -> anyhow::Result<()> {
    lockstep::sweep(drivers, length, |driver| {
        (0..driver.running.len())
            .try_for_each(|node| driver.step(&engine.handle, node, engine.clock.now()))
    })
}

fn sweep_behind_a_mutex(
    engine: &HostedEngine,
    driver: &mut Driver,
    threads: usize,
    length: Length,
) -> anyhow::Result<()> {
    let nodes = driver.running.len();
    let mut parts: Vec<_> =
        (0..threads).map(|at| nodes * at / threads..nodes * (at + 1) / threads).collect();
    let driver = Mutex::new(driver);
    lockstep::sweep(&mut parts, length, |part| {
        part.clone().try_for_each(|node| {
            let mut driver = driver.lock().unwrap_or_else(PoisonError::into_inner);
            driver.step(&engine.handle, node, engine.clock.now())
        })
    })
}

/// One shard and what its thread knows. Aligned, so that two threads share no cache line.
#[repr(align(128))]
struct Driver<'a> {
    shard: Shard,
    /// The apps, if each container has an ask of its own.
    by_task: Option<&'a [AppPlan]>,
    /// Those of such asks that a pass has granted.
    served: Vec<Replacement<'a>>,
    first_node: usize,
    /// For each of the shard's nodes, the containers that will finish, oldest first.
    running: Vec<VecDeque<ContainerId>>,
    tally: Tally,
}

impl<'a> Driver<'a> {
    fn new(shard: Shard, plan: &'a Plan, shards: usize) -> Self {
        let nodes = part_of(plan.nodes.len(), shard.id(), shards);
        let smallest = plan.apps.iter().map(|app| app.size.memory_mb()).min().unwrap_or(u64::MAX);
        // Room for the most that a node can hold, so that no step allocates.
        let running = plan.nodes[nodes.clone()]
            .iter()
            .map(|node| VecDeque::with_capacity((node.memory_mb() / smallest) as usize))
            .collect();
        let by_task = plan.asks_by_task.then_some(&plan.apps[..]);
        Self {
            shard,
            by_task,
            served: Vec::new(),
            first_node: nodes.start,
            running,
            tally: Tally::new(plan.leaves.len()),
        }
    }

    #[inline]
    fn step(&mut self, handle: &AuditedHandle, node: usize, now: Time) -> anyhow::Result<()> {
        if let Some(next) = self.running.get(node + 1) {
            [next.front(), next.get(FINISH_PER_STEP - 1), next.back()]
                .into_iter()
                .for_each(prefetch);
        }
        for _ in 0..FINISH_PER_STEP {
            let Some(oldest) = self.running[node].pop_front() else { break };
            handle.release_on(&mut self.shard, oldest)?;
        }
        self.pass(handle, now).map(drop)
    }

    /// Makes one pass, reads its events and asks again. Says whether another may find work.
    #[inline]
    fn pass(&mut self, handle: &AuditedHandle, now: Time) -> anyhow::Result<bool> {
        let pass = self.shard.pass(now);
        for event in self.shard.events() {
            // Not lending the event out keeps it in registers, and spares its drop.
            match event {
                Event::Granted(container) => {
                    handle.observe_with(|| Event::Granted(container));
                    self.tally.granted(&container);
                    if Tag(container.tag()).churns() {
                        let node = container.node().index() - self.first_node;
                        self.running[node].push_back(container.id());
                    }
                    match (container.ask(), self.by_task) {
                        (Some(ask), None) => handle.add(ask, 1, now)?,
                        (Some(ask), Some(apps)) => {
                            let (app, tag) = (container.app(), container.tag());
                            let size = &apps[Tag(tag).app()].size;
                            self.served.push(Replacement { old: ask, app, size, tag });
                        }
                        (None, _) => {}
                    }
                }
                Event::Released(container, reason) => {
                    handle.observe_with(|| Event::Released(container, reason));
                    self.tally.released(&container);
                }
                other => {
                    handle.observe(&other);
                    expect_harmless(other)?;
                }
            }
        }
        if !self.served.is_empty() {
            handle.replace_asks(&self.served, now)?;
            self.served.clear();
        }
        Ok(pass.has_work() || pass.granted() > 0 || pass.is_backlogged())
    }
}

/// Lets the driver's own cache misses overlap with the engine's work.
#[inline]
fn prefetch(id: Option<&ContainerId>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(id) = id {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads no memory, and every x86-64 has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(id).cast()) };
    }
    let _ = id;
}
