//! The event loop. Time jumps to the next arrival or end of a task; scheduling takes none.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Instant;

use allotter::{AppId, Container, ContainerId, Event, Resources, Shard, Time};
use anyhow::{Context, bail};
use rustc_hash::FxHashMap;

use super::statistics::Statistics;
use super::{Cluster, Job, Percentiles, Report, Stage, Stuck};
use crate::audit::AuditedHandle;

const QUEUE: &str = "root.default";
/// How many grants go by between calls of `progress`.
const PROGRESS_STEP: u64 = 4096;

/// Replays `jobs` until nothing more can happen. Jobs with the same submit time arrive in the
/// order given. `progress` is told how many containers were granted since it was last called.
pub fn run(jobs: &[Job], cluster: &Cluster, progress: impl Fn(u64)) -> anyhow::Result<Report> {
    let start = Instant::now();
    let mut simulation = Simulation::new(jobs, cluster)?;
    let mut reported = 0;
    while let Some(moment) = simulation.next_moment() {
        simulation.advance_to(moment)?;
        if simulation.statistics.containers - reported >= PROGRESS_STEP {
            progress(simulation.statistics.containers - reported);
            reported = simulation.statistics.containers;
        }
    }
    progress(simulation.statistics.containers - reported);
    simulation.into_report(cluster, start)
}

/// A job that has been submitted.
struct Submitted<'a> {
    job: &'a Job,
    app: AppId,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    AwaitingMaster,
    Running { stage: usize, unfinished_tasks: u32 },
    Finished,
}

impl<'a> Submitted<'a> {
    fn stage(&self) -> Option<&'a Stage> {
        match self.phase {
            Phase::Running { stage, .. } => Some(&self.job.stages[stage]),
            _ => None,
        }
    }

    /// The size of the containers that it asks for now.
    fn wants(&self) -> &'a Resources {
        self.stage().map_or(&self.job.master, |stage| &stage.size)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TaskEnd {
    at_ms: u64,
    job: usize,
    container: ContainerId,
}

struct Simulation<'a> {
    handle: AuditedHandle,
    shard: Shard,
    now_ms: u64,
    /// The next to arrive is last.
    arrivals: Vec<&'a Job>,
    /// A job's index here is the tag of its asks.
    submitted: Vec<Submitted<'a>>,
    /// A master has no tag.
    awaiting_master: FxHashMap<AppId, usize>,
    task_ends: BinaryHeap<Reverse<TaskEnd>>,
    /// When the engine wants a pass even if nothing else happens.
    deadline_ms: Option<u64>,
    /// The grants of one pass, kept for its allocation.
    grants: Vec<Container>,
    statistics: Statistics,
}

impl<'a> Simulation<'a> {
    fn new(jobs: &'a [Job], cluster: &Cluster) -> anyhow::Result<Self> {
        let (handle, shard) = cluster.start()?;
        let mut arrivals: Vec<&Job> = jobs.iter().rev().collect();
        arrivals.sort_by_key(|job| Reverse(job.submit_ms));
        Ok(Self {
            handle,
            shard,
            now_ms: 0,
            arrivals,
            submitted: Vec::with_capacity(jobs.len()),
            awaiting_master: FxHashMap::default(),
            task_ends: BinaryHeap::new(),
            deadline_ms: None,
            grants: Vec::new(),
            statistics: Statistics::default(),
        })
    }

    fn now(&self) -> Time {
        Time::from_millis(self.now_ms)
    }

    fn next_moment(&self) -> Option<u64> {
        let arrival = self.arrivals.last().map(|job| job.submit_ms);
        let task_end = self.task_ends.peek().map(|Reverse(end)| end.at_ms);
        let has_unfinished = self.statistics.completions_ms.len() < self.submitted.len();
        [arrival, task_end, self.deadline_ms.filter(|_| has_unfinished)].into_iter().flatten().min()
    }

    /// All that happens at one moment happens before the engine decides anything.
    fn advance_to(&mut self, moment: u64) -> anyhow::Result<()> {
        self.statistics.time_passed(moment - self.now_ms);
        self.now_ms = moment;
        while self.task_ends.peek().is_some_and(|Reverse(end)| end.at_ms == moment) {
            if let Some(Reverse(end)) = self.task_ends.pop() {
                self.end_task(&end)?;
            }
        }
        while let Some(job) = self.arrivals.pop_if(|job| job.submit_ms == moment) {
            self.submit(job).with_context(|| format!("cannot submit job {:?}", job.name))?;
        }
        self.schedule()
    }

    fn submit(&mut self, job: &'a Job) -> anyhow::Result<()> {
        let app = self.handle.submit_with_master(QUEUE, &job.master, self.now())?;
        self.awaiting_master.insert(app, self.submitted.len());
        self.submitted.push(Submitted { job, app, phase: Phase::AwaitingMaster });
        Ok(())
    }

    /// Passes until the engine has nothing more to do at this moment.
    fn schedule(&mut self) -> anyhow::Result<()> {
        loop {
            let pass = self.shard.pass(self.now());
            for event in self.shard.events() {
                self.handle.observe(&event);
                match event {
                    Event::Granted(container) => self.grants.push(container),
                    Event::Refused(command, error) => {
                        bail!("the engine refused {command:?}: {error}")
                    }
                    _ => {}
                }
            }
            let mut is_busy = pass.has_work() || pass.is_backlogged();
            for at in 0..self.grants.len() {
                is_busy |= self.take_grant(self.grants[at])?;
            }
            self.grants.clear();
            if !is_busy {
                let deadline_ms = pass.deadline().map(|at| at.as_nanos().div_ceil(1_000_000));
                self.deadline_ms = deadline_ms.filter(|&at| at > self.now_ms);
                break;
            }
        }
        if let Some(mut auditor) = self.handle.auditor() {
            auditor.check_settled();
        }
        Ok(())
    }

    /// Says whether that gave the engine a new command.
    fn take_grant(&mut self, container: Container) -> anyhow::Result<bool> {
        let job = match container.is_master() {
            true => self.awaiting_master.remove(&container.app()).context("a second master")?,
            false => container.tag() as usize,
        };
        let submitted = &self.submitted[job];
        self.statistics.granted(submitted.wants());
        if let Some(stage) = submitted.stage() {
            let at_ms = self.now_ms.checked_add(stage.task_ms).context("simulated time ran out")?;
            self.task_ends.push(Reverse(TaskEnd { at_ms, job, container: container.id() }));
            return Ok(false);
        }
        self.statistics.waits_ms.push(self.now_ms - submitted.job.submit_ms);
        self.start_stage(job, 0).map(|()| true)
    }

    fn end_task(&mut self, end: &TaskEnd) -> anyhow::Result<()> {
        self.handle.release_on(&mut self.shard, end.container)?;
        let submitted = &mut self.submitted[end.job];
        self.statistics.released(submitted.wants());
        match &mut submitted.phase {
            &mut Phase::Running { stage, unfinished_tasks: 1 } => {
                self.start_stage(end.job, stage + 1)?
            }
            Phase::Running { unfinished_tasks, .. } => *unfinished_tasks -= 1,
            _ => bail!("job {:?} got a container that it did not ask for", submitted.job.name),
        }
        Ok(())
    }

    /// Starts the first stage from `first` on that has tasks, or else ends the job.
    fn start_stage(&mut self, index: usize, first: usize) -> anyhow::Result<()> {
        let now = self.now();
        let Submitted { job, app, phase } = &mut self.submitted[index];
        match job.stages.iter().enumerate().skip(first).find(|(_, stage)| stage.tasks > 0) {
            Some((stage, Stage { tasks, size, .. })) => {
                self.handle.ask(*app, size, *tasks, index as u64, now)?;
                *phase = Phase::Running { stage, unfinished_tasks: *tasks };
            }
            None => {
                self.handle.finish(*app)?;
                *phase = Phase::Finished;
                self.statistics.released(&job.master);
                self.statistics.completions_ms.push(self.now_ms - job.submit_ms);
            }
        }
        Ok(())
    }

    fn unfinished(&self) -> impl Iterator<Item = &Submitted<'a>> {
        self.submitted.iter().filter(|submitted| submitted.phase != Phase::Finished)
    }

    fn stuck(&self) -> anyhow::Result<Vec<Stuck>> {
        let why = |it: &Submitted<'a>| Ok((it.job.name.as_str(), self.handle.why_pending(it.app)?));
        Stuck::group(self.unfinished().map(why))
    }

    fn into_report(mut self, cluster: &Cluster, start: Instant) -> anyhow::Result<Report> {
        // Reasons are exact only after a pass that finds nothing to do.
        self.schedule()?;
        let stuck = self.stuck()?;
        // Ending the stuck jobs too lets the auditor check that every counter returns to 0.
        self.unfinished().try_for_each(|submitted| self.handle.finish(submitted.app))?;
        self.schedule()?;
        // Counters are exact only after a pass that finds nothing to do.
        self.schedule()?;
        let mut auditor = self.handle.take_auditor().context("the replay was not audited")?;
        auditor.check_counters(&self.handle.metrics());

        Ok(Report {
            nodes: cluster.nodes,
            jobs_submitted: self.submitted.len() as u64,
            jobs_finished: self.statistics.completions_ms.len() as u64,
            containers: self.statistics.containers,
            simulated_ms: self.now_ms,
            utilization: self.statistics.utilization(cluster, self.now_ms),
            wait_ms: Percentiles::of(self.statistics.waits_ms),
            completion_ms: Percentiles::of(self.statistics.completions_ms),
            stuck,
            violations: auditor.findings().clone(),
            wall_ms: start.elapsed().as_millis() as u64,
        })
    }
}
