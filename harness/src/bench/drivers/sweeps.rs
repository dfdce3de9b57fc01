//! The frame of a workload whose apps come and go: an audited sweep, the timed ones, and the end.

use std::time::Instant;

use allotter::{AppId, Shard};

use crate::bench::setup::{HostedEngine, take_turns};
use crate::bench::tally::Tally;
use crate::bench::{Length, Measurement, Settings, lockstep, memory, watch};

/// What the threads of a workload share.
pub(super) trait World: Sync {
    /// One thread's part.
    type Driver: Send;

    fn engine(&self) -> &HostedEngine;

    fn engine_mut(&mut self) -> &mut HostedEngine;

    /// Makes one pass and reads its events. Says whether another may find work.
    fn pass(&self, driver: &mut Self::Driver) -> anyhow::Result<bool>;

    fn sweep(&self, driver: &mut Self::Driver) -> anyhow::Result<()>;

    fn tally(&self, drivers: &[Self::Driver]) -> Tally;

    /// With the apps that have not finished.
    fn into_parts(self, drivers: Vec<Self::Driver>) -> (HostedEngine, Vec<AppId>, Vec<Shard>);
}

pub(super) fn measure<W: World>(
    mut world: W,
    mut drivers: Vec<W::Driver>,
    settings: &Settings,
) -> anyhow::Result<Measurement> {
    let settle = |world: &W, drivers: &mut [W::Driver]| take_turns(drivers, |it| world.pass(it));
    settle(&world, &mut drivers)?;
    lockstep::sweep(&mut drivers, Length::Sweeps(1), |it| world.sweep(it))?;
    settle(&world, &mut drivers)?;
    let before = world.engine().handle.metrics();
    let auditor = world.engine_mut().handle.take_auditor().map(|mut auditor| {
        auditor.check_counters(&before);
        auditor.forget_cluster()
    });
    let untimed_grants = world.tally(&drivers).grants();

    let timed = || {
        let start = Instant::now();
        lockstep::sweep(&mut drivers, settings.length, |it| world.sweep(it))
            .map(|()| start.elapsed())
    };
    let (elapsed, timeline) = watch::during(settings, || world.engine().handle.metrics(), timed);
    let elapsed = elapsed?;

    let tally = world.tally(&drivers);
    settle(&world, &mut drivers)?;
    let after = world.engine().handle.metrics();
    let peak_rss_bytes = memory::peak_rss_bytes();
    let (engine, apps, shards) = world.into_parts(drivers);
    let engine = HostedEngine { apps, ..engine };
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
