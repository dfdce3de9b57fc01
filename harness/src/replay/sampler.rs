//! Looks at the engine at even steps of simulated time, for what costs too much to follow at every
//! event: who is under their share, why jobs wait, and the timeline.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use allotter::{AppId, Metrics, QueueMetrics, ResourceType, Resources};
use rand::SeedableRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::engine::Engine;
use super::holders::{self, Holder};
use super::ledger::{Ledger, Owner};
use super::{Cause, Job};
use crate::input::{GPU, Size};
use crate::timeline::{MAX_SPANS, Timeline};

/// How many looks a replay gets at least and at most.
const LOOKS: Range<u64> = 50..10_000;
/// The looks times the queues and users. A look takes time in the number of both.
const EFFORT: u64 = 200_000;
/// So many nodes cost a look as much as one queue or one app.
const NODES_PER_QUEUE: u64 = 50;

const QUEUES_ASKED: usize = 4;
const JOBS_ASKED_PER_QUEUE: usize = 2;

pub(super) struct Sampler {
    pub(super) timeline: Timeline,
    horizon_ms: u64,
    next_look_ms: u64,
    /// By the account of their queue, the apps that want containers.
    waiting: BTreeMap<usize, Vec<(AppId, Owner)>>,
    positions: FxHashMap<AppId, usize>,
    random: ChaCha8Rng,
}

impl Sampler {
    pub(super) fn new(jobs: &[Job], metrics: &Metrics) -> Self {
        let horizon_ms = least_length_ms(jobs).max(least_busy_ms(jobs, metrics));
        Self {
            timeline: Timeline::new(metrics, round_up(horizon_ms.div_ceil(MAX_SPANS))),
            horizon_ms,
            next_look_ms: 0,
            waiting: BTreeMap::new(),
            positions: FxHashMap::default(),
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    pub(super) fn horizon_ms(&self) -> u64 {
        self.horizon_ms
    }

    pub(super) fn start_waiting(&mut self, app: AppId, owner: Owner) {
        let apps = self.waiting.entry(owner.queue).or_default();
        self.positions.insert(app, apps.len());
        apps.push((app, owner));
    }

    pub(super) fn stop_waiting(&mut self, app: AppId, owner: Owner) {
        let found = self.positions.remove(&app).zip(self.waiting.get_mut(&owner.queue));
        let Some((position, apps)) = found else { return };
        apps.swap_remove(position);
        self.positions.extend(apps.get(position).map(|&(moved, _)| (moved, position)));
        if apps.is_empty() {
            self.waiting.remove(&owner.queue);
        }
    }

    /// For an engine that stays as it is until `moment`. If a look falls before that, it returns
    /// the time that the look stands for.
    pub(super) fn look_until(
        &mut self,
        moment: u64,
        engine: &Engine<'_>,
        ledger: &mut Ledger,
    ) -> Option<Range<u64>> {
        if moment <= self.next_look_ms {
            return None;
        }
        let metrics = engine.handle.brief_metrics();
        let (start, step) = (self.next_look_ms, self.step_ms(&metrics));
        self.next_look_ms += (moment - start).next_multiple_of(step);
        let period = start..self.next_look_ms;
        self.timeline.observe(&metrics, |queue| share_of(queue, engine), &period);
        self.time_under_share(&metrics, engine, ledger, period.end - start);
        self.ask_why(&metrics, engine, ledger, period.end - start);
        Some(period)
    }

    fn step_ms(&self, metrics: &Metrics) -> u64 {
        let cost = (metrics.queues().len() + metrics.users().len()) as u64
            + metrics.nodes() / NODES_PER_QUEUE
            + metrics.apps();
        let looks = (EFFORT / cost).clamp(LOOKS.start, LOOKS.end);
        round_up(self.horizon_ms.max(self.next_look_ms) / looks)
    }

    fn time_under_share(
        &self,
        metrics: &Metrics,
        engine: &Engine<'_>,
        ledger: &mut Ledger,
        ms: u64,
    ) {
        // One more container of the mean size that it wants would keep it within its share.
        let is_under = |used: &Resources, pending: &Resources, count: u64, share: &Resources| {
            let shared = self.timeline.types.iter().map(|it| it.0).filter(|&it| share.get(it) > 0);
            let mut shared = shared.peekable();
            count > 0
                && shared.peek().is_some()
                && shared.all(|it| used.get(it) + pending.get(it) / count <= share.get(it))
        };
        let mut accounts = BTreeSet::new();
        for it in metrics.queues() {
            if is_under(it.used(), it.pending(), it.pending_containers(), &share_of(it, engine)) {
                accounts.insert(ledger.queue(it.path()));
                // A capacity leaf's users have no shares, but a limit.
                let wanting = it.users().iter().filter(|user| !user.pending().is_zero());
                let owed =
                    wanting.filter(|user| user.used().memory_mb() < user.limit().memory_mb());
                accounts.extend(owed.map(|user| ledger.user(user.name())));
            }
        }
        for it in metrics.users() {
            if is_under(it.used(), it.pending(), it.pending_containers(), it.share()) {
                accounts.insert(ledger.user(it.name()));
            }
        }
        accounts.into_iter().for_each(|account| ledger.account(account).under_share_ms += ms);
    }

    /// Each job that is asked stands for those that are not.
    fn ask_why(&mut self, metrics: &Metrics, engine: &Engine<'_>, ledger: &mut Ledger, ms: u64) {
        let of_the_room =
            LazyCell::new(|| holders::of_the_room(metrics, |it| share_of(it, engine)));
        let queues = self.waiting.values().choose_multiple(&mut self.random, QUEUES_ASKED);
        let queue_ms = ms as f64 * self.waiting.len() as f64 / queues.len() as f64;
        for apps in queues {
            let asked = apps.choose_multiple(&mut self.random, JOBS_ASKED_PER_QUEUE);
            let job_ms = queue_ms * apps.len() as f64 / asked.len() as f64;
            for &(app, owner) in asked {
                let Ok(why) = engine.handle.why_pending(app) else { continue };
                let Some(cause) = Cause::of(&why) else { continue };
                let setting = Holder::of(&why).map(|it| (it, 1.0));
                let holders = match cause {
                    Cause::NoRoom | Cause::Preempting | Cause::BehindAGang => &of_the_room[..],
                    _ => setting.as_slice(),
                };
                ledger.book(owner, |it| {
                    *it.waiting_job_ms.entry(cause).or_default() += job_ms;
                    holders.iter().for_each(|(holder, part)| {
                        *it.held_job_ms.entry(holder.clone()).or_default() += job_ms * part
                    });
                });
            }
        }
    }
}

fn share_of(queue: &QueueMetrics, engine: &Engine<'_>) -> Resources {
    match engine.is_capacity() {
        false => queue.share().clone(),
        true if engine.enforces(ResourceType::CPU) => queue.guarantee().clone(),
        true => Resources::new(queue.guarantee().memory_mb(), 0),
    }
}

/// When the last job would end if nothing had to wait.
fn least_length_ms(jobs: &[Job]) -> u64 {
    let end = |job: &Job| {
        let stages = job.stages.iter().map(|stage| stage.iter().flat_map(|it| &it.lengths));
        let longest = stages.filter_map(|lengths| lengths.map(|it| it.ms).max());
        job.submit_ms + longest.sum::<u64>().max(job.least_ms)
    };
    jobs.iter().map(end).max().unwrap_or(0)
}

/// How long the jobs' work would fill the cluster, in memory or in GPUs.
fn least_busy_ms(jobs: &[Job], metrics: &Metrics) -> u64 {
    let busy_ms = |amount: fn(&Size) -> u64, total: u64| {
        let tasks = jobs
            .iter()
            .flat_map(Job::tasks)
            .filter(|it| amount(&it.size) <= total && !it.is_opportunistic);
        let work = tasks.flat_map(|it| {
            it.lengths
                .iter()
                .map(move |length| amount(&it.size) as f64 * length.count as f64 * length.ms as f64)
        });
        (work.sum::<f64>() / total.max(1) as f64) as u64
    };
    let gpus = metrics
        .resource_types()
        .iter()
        .find(|it| it.1 == GPU)
        .map_or(0, |it| metrics.total().get(it.0));
    // Jobs that are refused do no work, so this may be too long, and may not blur the charts by much.
    busy_ms(|it| it.memory_mb, metrics.total().memory_mb())
        .max(busy_ms(Size::gpu_milli, gpus))
        .min(8 * least_length_ms(jobs))
}

/// To 1, 2 or 5 times a power of ten, so that round times fall on a step.
fn round_up(ms: u64) -> u64 {
    let power = 10u64.pow(ms.max(1).ilog10());
    [1, 2, 5].map(|it| it * power).into_iter().find(|&it| it >= ms).unwrap_or(10 * power)
}
