//! Times single asks on the threaded runtime, from when each was due until its event is read.

mod reader;
mod schedule;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use allotter::{AppId, AskId, Clock, Latency, LatencyRecorder, Runtime, ShardId};

use self::reader::Reader;
use self::schedule::Schedule;
use super::{FINISH_PER_STEP, PATIENCE};
use crate::audit::{AuditedHandle, Auditor, Findings};
use crate::bench::setup::{add_nodes, submit_apps};
use crate::bench::{Length, Measurement, Plan, Settings, memory, watch};

/// The part of the cluster's memory that is in use.
const FULLNESS: f64 = 0.8;
/// Asks outstanding in the untimed stretch. Few, so that sizes arrive mixed, as they will later.
const WARM_UP_BATCH: usize = 64;
/// Time for the asking thread to start before its first ask is due.
const HEAD_START: Duration = Duration::from_millis(5);

/// A sweep here is as many asks as a sweep of `churn` ends containers.
pub fn latency(plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
    let sweep = plan.nodes.len() * FINISH_PER_STEP;
    let asks = match settings.length {
        Length::Time(length) => (length.as_secs_f64() * settings.rate).ceil() as u64,
        Length::Sweeps(count) => count.saturating_mul(sweep as u64),
    };
    let (runtime, mut run) = Run::start(plan, settings)?;
    run.warm_up(containers_to_keep(plan) + sweep)?;
    let auditor = run.handle.take_auditor().map(|mut auditor| {
        run.check_counters(&mut auditor);
        auditor.forget_cluster()
    });

    let (handle, time) = (runtime.handle(), || run.time(asks, settings));
    let (timed, timeline) = watch::during(settings, || handle.metrics(), time);
    let (elapsed, latency) = timed?;

    let measurement = Measurement {
        allocations: latency.count(),
        elapsed,
        latency,
        live_containers: run.reader.read_releases(&run.handle)? as u64,
        peak_rss_bytes: memory::peak_rss_bytes(),
        findings: auditor.map(|auditor| run.wind_up(auditor)).transpose()?,
        timeline,
        tally: None,
        hurdles: None,
    };
    runtime.shutdown();
    Ok(measurement)
}

/// The apps ask in turn, so the containers have the mean of their sizes.
fn containers_to_keep(plan: &Plan) -> usize {
    let one_each: u64 = plan.apps.iter().map(|app| app.size.memory_mb()).sum();
    (FULLNESS * plan.total_memory_mb() as f64 / one_each as f64 * plan.apps.len() as f64) as usize
}

struct Run {
    handle: AuditedHandle,
    clock: Clock,
    reader: Reader,
    apps: Vec<AppId>,
    /// One for each app, tagged with its index here.
    asks: Vec<AskId>,
}

impl Run {
    fn start(plan: &Plan, settings: &Settings) -> anyhow::Result<(Runtime, Self)> {
        let builder = Runtime::builder(plan.config(settings.shards));
        let (runtime, events) = match settings.spin {
            Some(spin) => builder.spin(spin).start()?,
            None => builder.start()?,
        };
        let shards: Vec<ShardId> = runtime.handle().shards().collect();
        let auditor = settings.audit.then(|| plan.auditor(settings.shards));
        let handle = AuditedHandle::new(runtime.handle().clone(), auditor);
        let (clock, mut reader) = (runtime.clock(), Reader::new(events, containers_to_keep(plan)));

        add_nodes(plan, &handle, &shards, |nodes| {
            (0..nodes).try_for_each(|_| reader.read(&handle).map(drop))
        })?;
        let apps = submit_apps(plan, &handle)?;
        let asks = (apps.iter().zip(&plan.apps).zip(0..))
            .map(|((&id, app), index)| handle.ask(id, &app.size, 0, index, clock.now()))
            .collect::<Result<_, _>>()?;
        Ok((runtime, Self { handle, clock, reader, apps, asks }))
    }

    /// Asks for `containers` as fast as they are granted.
    fn warm_up(&mut self, containers: usize) -> anyhow::Result<()> {
        let mut turns = self.asks.iter().cycle();
        for done in (0..containers).step_by(WARM_UP_BATCH) {
            let (batch, now) = (WARM_UP_BATCH.min(containers - done), self.clock.now());
            turns.by_ref().take(batch).try_for_each(|&ask| self.handle.add(ask, 1, now))?;
            self.reader.read_grants(&self.handle, batch as u64, |_| Ok(()))?;
        }
        self.reader.read_releases(&self.handle).map(drop)
    }

    fn time(&mut self, asks: u64, settings: &Settings) -> anyhow::Result<(Duration, Latency)> {
        let (handle, clock, apps) = (&self.handle, self.clock, self.asks.len() as u64);
        let mut recorder = LatencyRecorder::new();
        // An app's grants answer its asks in order, so this is the number that each gets next.
        let mut next_number: Vec<u64> = (0..apps).collect();
        let schedule = Schedule {
            start: clock.now() + HEAD_START,
            interval_ns: 1e9 / settings.rate,
            asks,
            only_sleeps: settings.spin == Some(Duration::ZERO),
        };
        let stop = AtomicBool::new(false);

        thread::scope(|scope| {
            let asker = scope.spawn(|| schedule.follow(handle, clock, &self.asks, &stop));
            let read = self.reader.read_grants(handle, asks, |container| {
                let number = &mut next_number[container.tag() as usize];
                let latency = clock.now().since(schedule.due(*number));
                *number += apps;
                recorder.record(latency.as_nanos() as u64);
                anyhow::ensure!(latency < PATIENCE, "the engine cannot keep up; lower --rate");
                Ok(())
            });
            // Relaxed, as is the asker's load: the flag guards no other memory.
            stop.store(true, Relaxed);
            asker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            read
        })?;
        // The last ask's interval belongs to the run too, or a short one would beat its rate.
        let end = clock.now().max(schedule.due(asks));
        Ok((end.since(schedule.start), recorder.reader().read()))
    }

    /// The runtime does not say when its shards are at rest, so their counters get time to agree.
    fn check_counters(&self, auditor: &mut Auditor) {
        let start = Instant::now();
        while !auditor.agrees_with(&self.handle.metrics()) && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        auditor.check_counters(&self.handle.metrics());
    }

    fn wind_up(&mut self, mut auditor: Auditor) -> anyhow::Result<Findings> {
        self.apps.iter().try_for_each(|&app| self.handle.finish(app))?;
        self.reader.read_until_empty(&self.handle)?;
        self.check_counters(&mut auditor);
        Ok(auditor.findings().clone())
    }
}
