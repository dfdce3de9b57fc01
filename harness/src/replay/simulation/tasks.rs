//! The tasks of a stage: asked for, started, and ended or killed.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use allotter::{AskId, Container, ContainerId, Resources};

use super::Simulation;
use super::agenda::RunningTask;
use super::jobs::Fit;
use crate::replay::ledger::{Counter, Meter};
use crate::replay::{Length, Tasks};

/// An ask holds no more, and any others are asked for as these end.
const MOST_AT_ONCE: u64 = 1_000_000_000;

pub(super) fn tag_of(job: usize, group: usize) -> u64 {
    (job as u64) << 32 | group as u64
}

/// The tasks of one ask.
pub(super) struct Group<'a> {
    pub(super) tasks: &'a Tasks,
    pub(super) meter: Meter,
    pub(super) ask: Option<AskId>,
    /// Those that have yet to start, in their order.
    left: VecDeque<Length>,
    /// Each task that has not ended is in one of these three.
    unasked: u64,
    wanted: u64,
    running: u64,
}

impl<'a> Group<'a> {
    pub(super) fn new(tasks: &'a Tasks) -> Self {
        let left = tasks.lengths.iter().copied().filter(|it| it.count > 0).collect();
        let (meter, unasked) = (Meter::default(), tasks.count());
        Self { tasks, meter, ask: None, left, unasked, wanted: 0, running: 0 }
    }

    pub(super) fn is_running(&self) -> bool {
        self.running > 0
    }

    pub(super) fn is_finished(&self) -> bool {
        self.unasked + self.wanted + self.running == 0
    }

    /// Gives how many it has not asked for yet, which it now has.
    pub(super) fn want_all(&mut self, now_ms: u64) -> u64 {
        let count = self.unasked;
        self.want(count, now_ms);
        count
    }

    fn want(&mut self, count: u64, now_ms: u64) {
        self.unasked -= count;
        self.wanted += count;
        self.meter.waited_ms -= i128::from(count) * i128::from(now_ms);
    }

    /// Returns the task's length.
    fn start(&mut self, now_ms: u64) -> u64 {
        self.wanted -= 1;
        self.running += 1;
        self.meter.containers += 1;
        self.meter.waited_ms += i128::from(now_ms);
        let next = &mut self.left[0];
        let ms = next.ms;
        next.count -= 1;
        if next.count == 0 {
            self.left.pop_front();
        }
        ms
    }

    /// The task is the next to start, with what it has not saved.
    pub(super) fn interrupt(&mut self, task: &RunningTask, now_ms: u64, is_work_lost: bool) {
        let ran_ms = now_ms - task.start_ms;
        let lost_ms = self.tasks.checkpoint_ms.map_or(ran_ms, |interval| ran_ms % interval);
        self.running -= 1;
        self.unasked += 1;
        self.meter.ran_ms += u128::from(ran_ms);
        self.meter.lost_ms += u128::from(if is_work_lost { lost_ms } else { 0 });
        let ms = task.end_ms - now_ms + lost_ms;
        match self.left.front_mut().filter(|next| next.ms == ms) {
            Some(next) => next.count += 1,
            None => self.left.push_front(Length { count: 1, ms }),
        }
    }

    /// Its ask has closed with the job's attempt.
    pub(super) fn withdraw(&mut self, now_ms: u64) {
        self.meter.waited_ms += i128::from(self.wanted) * i128::from(now_ms);
        self.unasked += std::mem::take(&mut self.wanted);
        self.ask = None;
    }
}

impl<'a> Simulation<'a> {
    fn group(&mut self, task: &RunningTask) -> &mut Group<'a> {
        &mut self.live(task.job as usize).groups[task.group as usize]
    }

    pub(super) fn ask(&mut self, job: usize, group: usize) -> anyhow::Result<()> {
        let live = self.live(job);
        let (app, tasks) = (live.app, live.groups[group].tasks);
        let (ask, size) = match self.engine.open(app, tasks, tag_of(job, group), self.now()) {
            Ok(opened) => opened,
            Err(error) => return self.give_up(job, error.into()),
        };
        let opened = &mut self.live(job).groups[group];
        (opened.ask, opened.meter.size) = (Some(ask), size);
        self.top_up(job, group)?;
        self.check_fit(job, Some(ask), vec![Fit::of(tasks, 1)])
    }

    /// Asks for as many more as the group may have at once.
    fn top_up(&mut self, job: usize, group: usize) -> anyhow::Result<()> {
        let (now, now_ms) = (self.now(), self.now_ms);
        let group = &mut self.live(job).groups[group];
        let at_once = group.tasks.at_once.unwrap_or(MOST_AT_ONCE).min(MOST_AT_ONCE);
        let count = group.unasked.min(at_once - group.wanted - group.running);
        let Some(ask) = group.ask.filter(|_| count > 0 && !group.tasks.is_gang) else {
            return Ok(());
        };
        group.want(count, now_ms);
        self.engine.add(ask, count as u32, now)?;
        self.want(job, count);
        Ok(())
    }

    pub(super) fn start_task(&mut self, container: &Container) {
        let (job, group) = ((container.tag() >> 32) as u32, container.tag() as u32);
        self.serve(job as usize);
        self.end_task_wait(job as usize);
        let live = self.live[job as usize].as_mut().expect("it has just been served");
        let (started, start_ms) = (&mut live.groups[group as usize], self.now_ms);
        let end_ms = start_ms + started.start(start_ms);
        if let Some(host) = started.tasks.host {
            self.engine.count_locality(host, container.node(), &mut started.meter.locality);
        }
        self.agenda.start(RunningTask {
            container: container.id(),
            node: container.node(),
            job,
            group,
            start_ms,
            end_ms,
        });
    }

    pub(super) fn end_task(&mut self, id: ContainerId) -> anyhow::Result<()> {
        let Some(task) = self.agenda.take_task(id) else { return Ok(()) };
        self.engine.release(id)?;
        (self.done, self.fruitless_kills) = (self.done + 1, 0);
        let (job, group) = (task.job as usize, self.group(&task));
        group.running -= 1;
        group.meter.ran_ms += u128::from(task.end_ms - task.start_ms);
        if group.unasked > 0 {
            return self.top_up(job, task.group as usize);
        }
        if let Some(ask) = group.ask.filter(|_| group.is_finished()) {
            // A gang's asks close together.
            let is_gang = group.tasks.is_gang;
            if !is_gang
                || self.live(job).groups.iter().all(|it| !it.tasks.is_gang || it.is_finished())
            {
                self.engine.close(ask)?;
            }
            self.live(job).unfinished_groups -= 1;
            if self.live(job).unfinished_groups == 0 {
                self.go_on(job)?;
            }
        }
        Ok(())
    }

    /// The task is asked for again. `counter` picks what the kill counts as.
    pub(super) fn kill_task(&mut self, id: ContainerId, counter: Counter) -> anyhow::Result<()> {
        let Some(task) = self.agenda.take_task(id) else { return Ok(()) };
        self.fruitless_kills += 1;
        self.outcomes[task.job as usize].kills += 1;
        let (now_ms, group) = (self.now_ms, self.group(&task));
        group.interrupt(&task, now_ms, true);
        *counter(&mut group.meter) += 1;
        self.top_up(task.job as usize, task.group as usize)
    }

    /// The engine's figures for a queue leave these containers out.
    pub(super) fn draw_opportunistic(&mut self, period: &Range<u64>) {
        if !self.engine.has_opportunistic {
            return;
        }
        let timeline = &mut self.sampler.timeline;
        let mut by_queue = BTreeMap::<&str, [Resources; 2]>::new();
        for &job in self.by_app.values() {
            let groups = self.live[job].iter().flat_map(|live| &live.groups);
            for group in groups.filter(|group| group.tasks.is_opportunistic) {
                let sums = by_queue.entry(self.outcomes[job].queue.as_deref().unwrap_or("root"));
                for (sum, count) in sums.or_default().iter_mut().zip([group.running, group.wanted])
                {
                    *sum = timeline.types.iter().fold(sum.clone(), |sum, &(kind, ..)| {
                        let amount = group.meter.size.get(kind).saturating_mul(count);
                        let amount = sum.get(kind).saturating_add(amount);
                        sum.with(kind, amount)
                    });
                }
            }
        }
        for (leaf, [used, pending]) in by_queue {
            for path in leaf.match_indices('.').map(|(at, _)| &leaf[..at]).chain([leaf]) {
                timeline.add(path, [&used, &Resources::ZERO, &pending], period);
            }
        }
    }
}
