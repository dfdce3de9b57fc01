//! The event loop. Time jumps to the next arrival or end of a task; scheduling takes none.

mod agenda;
mod gangs;
mod jobs;
mod nodes;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use allotter::{AppId, Event, ReleaseReason, Time};
use anyhow::{bail, ensure};
use rustc_hash::FxHashMap;

use self::agenda::Agenda;
use self::jobs::{Fit, Live};
use self::nodes::Fleet;
use super::engine::Engine;
use super::ledger::{Counter, Ledger};
use super::sampler::Sampler;
use super::unfinished::{Failure, Failures};
use super::{Cause, Job, Occupancy, Outcome, Replay, Report, Scenario};
use crate::input::Trace;
use crate::pack::DEVICE;

/// How many containers end between calls of `progress`.
const PROGRESS_STEP: u64 = 4096;
/// The engine's clock holds 584 years.
const MAX_YEARS: u64 = 500;
const MS_PER_YEAR: u64 = 365 * 86_400_000;
/// So many kills for each running container, with no task's end between them, is a livelock.
const MOST_FRUITLESS_KILLS: u64 = 1000;

/// How much a replay records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The exact figures alone, which is fastest.
    Exact,
    /// Also those that come from samples.
    Sampled,
    /// Also the jobs on each node.
    Nodes,
}

/// Replays the trace until nothing more can happen. Jobs with the same submit time arrive in the
/// order given. `progress` is told how many more of the jobs' containers are done with.
pub fn run(
    trace: &Trace,
    scenario: &Scenario<'_>,
    progress: impl Fn(u64),
) -> anyhow::Result<Replay> {
    run_with(trace, scenario, Detail::Sampled, &progress)
}

/// As [`run`]. If the trace has widest jobs, it replays those too.
pub fn run_with(
    trace: &Trace,
    scenario: &Scenario<'_>,
    detail: Detail,
    progress: &dyn Fn(u64),
) -> anyhow::Result<Replay> {
    let mut replay = run_jobs(trace, scenario, detail, progress)?;
    if let Some(jobs) = &trace.widest {
        let wide = Trace { hosts: trace.hosts.clone(), ..Trace::of_jobs(jobs.clone()) };
        let widest = run_jobs(&wide, scenario, detail, progress)?;
        replay.report.widest = Some(Box::new(widest.report.clone()));
        replay.widest = Some(Box::new(widest));
    }
    Ok(replay)
}

fn run_jobs(
    trace: &Trace,
    scenario: &Scenario<'_>,
    detail: Detail,
    progress: &dyn Fn(u64),
) -> anyhow::Result<Replay> {
    let start = Instant::now();
    let containers: u64 = trace.jobs.iter().map(Job::containers).sum();
    let has_totals = trace.jobs.iter().flat_map(Job::tasks).any(|it| it.total_gpu_milli.is_some());
    let split = has_totals.then(|| {
        let per_node = scenario.cluster.usual_gpus().unwrap_or(DEVICE);
        Trace {
            jobs: trace.jobs.iter().map(|job| job.on_nodes_of(per_node)).collect(),
            ..trace.clone()
        }
    });
    let mut simulation = Simulation::new(split.as_ref().unwrap_or(trace), scenario)?;
    simulation.is_sampled = detail != Detail::Exact;
    simulation.occupancy = (detail == Detail::Nodes)
        .then(|| Occupancy::new(scenario.cluster, simulation.sampler.horizon_ms()));
    let mut reported = 0;
    while let Some(moment) = simulation.next_moment() {
        simulation.advance_to(moment)?;
        let done = simulation.done.min(containers);
        if done - reported >= PROGRESS_STEP {
            progress(done - std::mem::replace(&mut reported, done));
        }
    }
    progress(containers - reported);
    simulation.into_replay(scenario, start)
}

/// What decides which nodes could hold a container.
type ContainerKind<'a> = (usize, Option<&'a str>, Vec<Fit<'a>>);

/// A job goes by its index in the trace.
struct Simulation<'a> {
    jobs: &'a [Job],
    engine: Engine<'a>,
    now_ms: u64,
    arrivals: VecDeque<usize>,
    agenda: Agenda,
    /// When the engine wants a pass even if nothing else happens.
    deadline_ms: Option<u64>,
    live: Vec<Option<Box<Live<'a>>>>,
    by_app: FxHashMap<AppId, usize>,
    /// Why no node could hold a kind of container, if none could.
    fits: HashMap<ContainerKind<'a>, Option<Failure>>,
    /// The events of one pass, kept for its allocation.
    events: Vec<Event>,
    /// Whether the engine has been given a command since its last pass.
    has_news: bool,
    done: u64,
    fruitless_kills: u64,
    ledger: Ledger,
    sampler: Sampler,
    is_sampled: bool,
    occupancy: Option<Occupancy>,
    fleet: Fleet<'a>,
    failures: Failures,
    outcomes: Vec<Outcome>,
}

impl<'a> Simulation<'a> {
    fn new(trace: &'a Trace, scenario: &Scenario<'a>) -> anyhow::Result<Self> {
        let (jobs, engine) = (&trace.jobs[..], Engine::start(trace, scenario)?);
        let metrics = engine.handle.brief_metrics();
        let mut arrivals: Vec<usize> = (0..jobs.len()).collect();
        arrivals.sort_by_key(|&job| jobs[job].submit_ms);
        Ok(Self {
            jobs,
            engine,
            now_ms: 0,
            arrivals: arrivals.into(),
            agenda: Agenda::default(),
            deadline_ms: None,
            live: jobs.iter().map(|_| None).collect(),
            by_app: FxHashMap::default(),
            fits: HashMap::new(),
            events: Vec::new(),
            has_news: false,
            done: 0,
            fruitless_kills: 0,
            ledger: Ledger::new(&metrics),
            sampler: Sampler::new(jobs, &metrics),
            is_sampled: true,
            occupancy: None,
            fleet: Fleet::new(scenario.cluster, &metrics),
            failures: Failures::default(),
            outcomes: vec![Outcome::default(); jobs.len()],
        })
    }

    fn now(&self) -> Time {
        Time::from_millis(self.now_ms)
    }

    fn is_livelocked(&self) -> bool {
        self.arrivals.is_empty()
            && self.fruitless_kills > MOST_FRUITLESS_KILLS * (self.agenda.running() as u64 + 100)
    }

    fn next_moment(&mut self) -> Option<u64> {
        let arrival = self.arrivals.front().map(|&job| self.jobs[job].submit_ms);
        let deadline = self.deadline_ms.filter(|_| !self.by_app.is_empty());
        let change =
            self.fleet.next_moment().filter(|_| arrival.is_some() || !self.by_app.is_empty());
        let next =
            [arrival, self.agenda.next_moment(), deadline, change].into_iter().flatten().min();
        next.filter(|_| !self.is_livelocked())
    }

    /// All that happens at one moment happens before the engine decides anything.
    fn advance_to(&mut self, moment: u64) -> anyhow::Result<()> {
        ensure!(moment < MAX_YEARS * MS_PER_YEAR, "the jobs would take over {MAX_YEARS} years");
        if self.is_sampled
            && let Some(period) = self.sampler.look_until(moment, &self.engine, &mut self.ledger)
        {
            self.draw_opportunistic(&period);
        }
        self.draw_nodes(moment);
        self.now_ms = moment;
        self.agenda.take_ends(moment).into_iter().try_for_each(|it| self.end_task(it))?;
        while let Some((job, alarm)) = self.agenda.take_alarm(moment) {
            self.wake(job, alarm)?;
        }
        while let Some(&job) =
            self.arrivals.front().filter(|&&it| self.jobs[it].submit_ms == moment)
        {
            self.arrivals.pop_front();
            self.submit(job)?;
        }
        self.change_nodes()?;
        self.schedule()
    }

    /// Passes until the engine has nothing more to do at this moment.
    fn schedule(&mut self) -> anyhow::Result<()> {
        let mut events = std::mem::take(&mut self.events);
        let pass = loop {
            let pass = self.engine.pass(self.now(), &mut events);
            self.has_news = false;
            let (mut beheaded, mut broken) = (Vec::<(usize, Counter)>::new(), Vec::new());
            for event in events.drain(..) {
                match event {
                    Event::Granted(it) if it.is_master() => {
                        self.start_master(self.by_app[&it.app()], it.node())?
                    }
                    Event::Granted(it) if it.is_opportunistic() => {}
                    Event::Granted(it) | Event::Started(it) => self.start_task(&it),
                    Event::Released(it, ReleaseReason::Evicted) => {
                        self.kill_task(it.id(), |it| &mut it.evictions)?
                    }
                    Event::Released(it, ReleaseReason::Preempted) if it.is_master() => {
                        beheaded.push((self.by_app[&it.app()], |it| &mut it.preemptions));
                    }
                    Event::Released(it, ReleaseReason::NodeLost) if it.is_master() => {
                        beheaded.extend(
                            self.by_app
                                .get(&it.app())
                                .map(|&job| (job, (|it| &mut it.node_losses) as Counter)),
                        );
                    }
                    Event::Released(it, ReleaseReason::NodeLost) => {
                        self.kill_task(it.id(), |it| &mut it.node_losses)?
                    }
                    Event::AppExpired(app) => self.expire(self.by_app[&app]),
                    Event::GangBroken(app, _) => broken.push(self.by_app[&app]),
                    Event::Released(it, ReleaseReason::Preempted | ReleaseReason::GangBroken) => {
                        self.kill_task(it.id(), |it| &mut it.preemptions)?
                    }
                    Event::Refused(command, error) => {
                        bail!("the engine refused {command:?}: {error}")
                    }
                    _ => {}
                }
            }
            // Only now, since the same pass may have granted tasks to the old attempt.
            broken.retain(|job| beheaded.iter().all(|it| it.0 != *job));
            broken.into_iter().try_for_each(|job| self.ask_for_gang(job))?;
            beheaded.into_iter().try_for_each(|(job, counter)| self.restart(job, counter))?;
            if !(self.has_news || pass.has_work() || pass.is_backlogged()) {
                break pass;
            }
        };
        self.events = events;
        let deadline_ms = pass.deadline().map(|at| at.as_nanos().div_ceil(1_000_000));
        self.deadline_ms = deadline_ms.filter(|&at| at > self.now_ms);
        self.engine.auditor.check_settled();
        Ok(())
    }

    fn why_stuck(&self, app: AppId) -> anyhow::Result<Failure> {
        if self.is_livelocked() {
            let explanation = "containers are killed over and over, and no task ends";
            return Ok(Failure::stuck(Cause::EndlessPreemption, explanation));
        }
        let why = self.engine.handle.why_pending(app)?;
        match Cause::of(&why) {
            Some(Cause::NoRoom) => Ok(Failure::stuck(Cause::MastersFillTheCluster, why)),
            Some(cause) => Ok(Failure::stuck(cause, why)),
            None => {
                bail!("job {:?} never finished, though {why}", self.jobs[self.by_app[&app]].name)
            }
        }
    }

    fn into_replay(mut self, scenario: &Scenario<'_>, start: Instant) -> anyhow::Result<Replay> {
        // Reasons are exact only after a pass that finds nothing to do.
        self.schedule()?;
        let left =
            self.live.iter().enumerate().filter_map(|(job, it)| Some((job, it.as_ref()?.app)));
        let stuck: Vec<_> = left.map(|(job, app)| (job, self.why_stuck(app))).collect();
        // Ending the stuck jobs too lets the auditor check that every counter returns to 0.
        stuck.into_iter().try_for_each(|(job, why)| self.give_up(job, why?))?;
        self.schedule()?;
        // Counters are exact only after a pass that finds nothing to do.
        self.schedule()?;
        let metrics = self.engine.handle.brief_metrics();
        self.engine.auditor.check_counters(&metrics);

        let (figures, queues, users) =
            self.ledger.report(&self.fleet.mean_size(self.now_ms), self.now_ms);
        let (refused, stuck) = self.failures.into_lists();
        let report = Report {
            name: scenario.name.clone(),
            nodes: scenario.cluster.nodes.len() as u64,
            figures,
            simulated_ms: self.now_ms,
            queues,
            users,
            refused,
            stuck,
            notes: self.engine.notes.into_iter().collect(),
            violations: self.engine.auditor.findings().clone(),
            wall_ms: start.elapsed().as_millis() as u64,
            widest: None,
        };
        let (outcomes, timeline) = (self.outcomes, self.sampler.timeline);
        Ok(Replay {
            report,
            outcomes,
            timeline,
            container_waits: metrics.latency().clone(),
            occupancy: self.occupancy,
            widest: None,
        })
    }
}
