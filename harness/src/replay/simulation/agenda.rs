//! What is going to happen: the ends of running tasks, and the jobs' alarms.

use std::collections::{BTreeMap, BTreeSet};

use allotter::{ContainerId, NodeId};

#[derive(Clone, Copy)]
pub(super) struct RunningTask {
    pub(super) container: ContainerId,
    pub(super) node: NodeId,
    pub(super) job: u32,
    /// Among those of the job's stage.
    pub(super) group: u32,
    pub(super) start_ms: u64,
    pub(super) end_ms: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    /// The delay of this group of tasks is over.
    Ask(usize),
    /// The job has lasted as long as it must.
    End,
}

#[derive(Default)]
pub(super) struct Agenda {
    /// By the index of the container.
    tasks: Vec<Option<RunningTask>>,
    running: usize,
    /// Many tasks end together. One that is killed stays here until its turn comes.
    ends: BTreeMap<u64, Vec<ContainerId>>,
    alarms: BTreeSet<(u64, usize, Alarm)>,
    alarms_by_job: BTreeMap<(usize, Alarm), u64>,
}

impl Agenda {
    pub(super) fn running(&self) -> usize {
        self.running
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = &RunningTask> {
        self.tasks.iter().flatten()
    }

    pub(super) fn next_moment(&mut self) -> Option<u64> {
        while let Some(mut first) = self.ends.first_entry() {
            let is_killed = |id: &mut ContainerId| {
                self.tasks[id.index_in_shard()].is_none_or(|task| task.container != *id)
            };
            while first.get_mut().pop_if(is_killed).is_some() {}
            if !first.get().is_empty() {
                break;
            }
            first.remove();
        }
        let end = self.ends.keys().next().copied();
        end.into_iter().chain(self.alarms.first().map(|alarm| alarm.0)).min()
    }

    pub(super) fn start(&mut self, task: RunningTask) {
        let index = task.container.index_in_shard();
        self.tasks.resize(self.tasks.len().max(index + 1), None);
        self.tasks[index] = Some(task);
        self.running += 1;
        self.ends.entry(task.end_ms).or_default().push(task.container);
    }

    /// The containers whose tasks end now, if they still run.
    pub(super) fn take_ends(&mut self, now_ms: u64) -> Vec<ContainerId> {
        self.ends.remove(&now_ms).unwrap_or_default()
    }

    pub(super) fn take_task(&mut self, container: ContainerId) -> Option<RunningTask> {
        let slot = self.tasks.get_mut(container.index_in_shard())?;
        slot.take_if(|task| task.container == container).inspect(|_| self.running -= 1)
    }

    /// It takes time in the number of all running tasks.
    pub(super) fn take_tasks_of(&mut self, job: usize) -> Vec<RunningTask> {
        let tasks = self.tasks.iter_mut().filter_map(|it| it.take_if(|it| it.job as usize == job));
        tasks.inspect(|_| self.running -= 1).collect()
    }

    pub(super) fn set_alarm(&mut self, job: usize, alarm: Alarm, at_ms: u64) {
        self.alarms.insert((at_ms, job, alarm));
        self.alarms_by_job.insert((job, alarm), at_ms);
    }

    pub(super) fn clear_alarms(&mut self, job: usize) {
        let of_job = (job, Alarm::Ask(0))..=(job, Alarm::End);
        while let Some((&(_, alarm), &at_ms)) = self.alarms_by_job.range(of_job.clone()).next() {
            self.alarms_by_job.remove(&(job, alarm));
            self.alarms.remove(&(at_ms, job, alarm));
        }
    }

    pub(super) fn take_alarm(&mut self, now_ms: u64) -> Option<(usize, Alarm)> {
        self.alarms.first().filter(|alarm| alarm.0 == now_ms)?;
        let (_, job, alarm) = self.alarms.pop_first()?;
        self.alarms_by_job.remove(&(job, alarm));
        Some((job, alarm))
    }
}
