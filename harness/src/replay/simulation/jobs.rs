//! A job's life: its submission, its master, its stages and its end.

use allotter::{AppId, AskId, NodeId, Reason, Resources};

use super::Simulation;
use super::agenda::Alarm;
use super::tasks::Group;
use crate::input::Size;
use crate::replay::ledger::{Counter, Meter, Owner};
use crate::replay::unfinished::Failure;
use crate::replay::{Cause, Tasks};

/// A job that has been submitted and has not ended.
pub(super) struct Live<'a> {
    pub(super) app: AppId,
    pub(super) owner: Owner,
    pub(super) master: Meter,
    /// Since when it has had its master, or has wanted one.
    master_since_ms: u64,
    /// Where its master runs.
    pub(super) master_node: Option<NodeId>,
    next_stage: usize,
    /// Those of the present stage.
    pub(super) groups: Vec<Group<'a>>,
    pub(super) unfinished_groups: usize,
    /// The containers that it has asked for and not got.
    pub(super) wanted: u64,
}

/// What decides whether the nodes could hold so many containers at once, beside their queue and label.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Fit<'a> {
    count: u64,
    size: &'a Size,
    gpu_models: &'a [String],
    spread: (Option<&'a str>, Option<u32>, Option<u32>),
}

impl<'a> Fit<'a> {
    pub(super) fn of(tasks: &'a Tasks, count: u64) -> Self {
        let spread = (tasks.within, tasks.max_per_node, tasks.max_per_rack);
        Self { count, size: &tasks.size, gpu_models: &tasks.gpu_models, spread }
    }
}

impl<'a> Simulation<'a> {
    pub(super) fn live(&mut self, job: usize) -> &mut Live<'a> {
        self.live[job].as_mut().expect("events and alarms are those of live jobs")
    }

    pub(super) fn submit(&mut self, job: usize) -> anyhow::Result<()> {
        let (spec, now_ms) = (&self.jobs[job], self.now_ms);
        let submitted = self.engine.submit(spec, self.now());
        let queue = submitted.as_ref().ok().map(|(_, status)| status.queue());
        let owner = self.ledger.owner(queue, &spec.user);
        self.ledger.book(owner, |account| account.submitted += 1);
        self.outcomes[job].queue = queue.map(Into::into);
        let (app, status) = match submitted {
            Ok(submitted) => submitted,
            Err(error) => {
                self.record_failure(job, owner, error.into());
                return Ok(());
            }
        };
        self.by_app.insert(app, job);
        self.live[job] = Some(Box::new(Live {
            app,
            owner,
            master: Meter {
                size: status.master().cloned().unwrap_or(Resources::ZERO),
                ..Meter::default()
            },
            master_since_ms: now_ms,
            master_node: None,
            next_stage: 0,
            groups: Vec::new(),
            unfinished_groups: 0,
            wanted: 0,
        }));
        let Some(master) = &spec.master else { return self.go_on(job) };
        self.want(job, 1);
        self.check_fit(
            job,
            None,
            vec![Fit { count: 1, size: master, gpu_models: &[], spread: Default::default() }],
        )
    }

    /// Gives the job up if no node could hold the container that it has just asked for. It would
    /// otherwise keep its master and its place under the limits for ever.
    pub(super) fn check_fit(
        &mut self,
        job: usize,
        ask: Option<AskId>,
        kinds: Vec<Fit<'a>>,
    ) -> anyhow::Result<()> {
        if self.fleet.may_grow() {
            return Ok(());
        }
        let &mut Live { app, owner, .. } = self.live(job);
        let gpu_models = kinds[0].gpu_models;
        let fit = (owner.queue, self.jobs[job].label.as_deref(), kinds);
        let handle = &self.engine.handle;
        let verdict = self.fits.entry(fit).or_insert_with(|| {
            let why = ask.map_or_else(|| handle.why_pending(app), |it| handle.why_ask_pending(it));
            let why = why.ok()?;
            let cause = Cause::of(&why).filter(|it| it.is_hopeless())?;
            Some(match why {
                // A replay has no blacklists and no strict preferences.
                Reason::NoNodeAllowed => Failure::stuck(
                    cause,
                    format!("no node has the GPU model {}", gpu_models.join(" or ")),
                ),
                why => Failure::stuck(cause, why),
            })
        });
        verdict.clone().map_or(Ok(()), |failure| self.give_up(job, failure))
    }

    pub(super) fn want(&mut self, job: usize, count: u64) {
        self.has_news = true;
        let live = self.live(job);
        let (app, owner, before) = (live.app, live.owner, live.wanted);
        live.wanted += count;
        if before == 0 {
            self.sampler.start_waiting(app, owner);
        }
    }

    /// The job has got one of the containers that it wanted.
    pub(super) fn serve(&mut self, job: usize) {
        let live = self.live(job);
        live.wanted -= 1;
        let &mut Live { app, owner, wanted, .. } = live;
        if wanted == 0 {
            self.sampler.stop_waiting(app, owner);
        }
        if self.outcomes[job].wait_ms.is_none() {
            let wait_ms = self.now_ms - self.jobs[job].submit_ms;
            self.outcomes[job].wait_ms = Some(wait_ms);
            self.ledger.book(owner, |account| account.waits_ms.push(wait_ms));
        }
    }

    pub(super) fn end_task_wait(&mut self, job: usize) {
        if self.outcomes[job].task_wait_ms.is_none() {
            let (owner, wait_ms) = (self.live(job).owner, self.now_ms - self.jobs[job].submit_ms);
            self.outcomes[job].task_wait_ms = Some(wait_ms);
            self.ledger.book(owner, |account| account.task_waits_ms.push(wait_ms));
        }
    }

    pub(super) fn start_master(&mut self, job: usize, node: NodeId) -> anyhow::Result<()> {
        self.serve(job);
        let now_ms = self.now_ms;
        let live = self.live(job);
        live.master.containers += 1;
        live.master.waited_ms += i128::from(now_ms - live.master_since_ms);
        (live.master_since_ms, live.master_node) = (now_ms, Some(node));
        if live.unfinished_groups == 0 { self.go_on(job) } else { self.ask_for_stage(job) }
    }

    /// Starts the next stage, or else ends the job once it has lasted as long as it must.
    pub(super) fn go_on(&mut self, job: usize) -> anyhow::Result<()> {
        let spec = &self.jobs[job];
        self.book_groups(job);
        let live = self.live(job);
        while let Some(stage) = spec.stages.get(live.next_stage) {
            live.next_stage += 1;
            live.groups = stage.iter().filter(|it| it.count() > 0).map(Group::new).collect();
            live.unfinished_groups = live.groups.len();
            if live.unfinished_groups > 0 {
                return self.ask_for_stage(job);
            }
        }
        self.end_task_wait(job);
        let end_ms = spec.submit_ms + self.outcomes[job].wait_ms.unwrap_or(0) + spec.least_ms;
        if self.now_ms < end_ms {
            self.agenda.set_alarm(job, Alarm::End, end_ms);
            return Ok(());
        }
        let (owner, completion_ms) = (self.end(job)?, self.now_ms - spec.submit_ms);
        self.outcomes[job].completion_ms = Some(completion_ms);
        let run_ms = spec.unhindered_ms();
        self.ledger.book(owner, |account| account.complete(completion_ms, run_ms));
        self.done += u64::from(spec.master.is_some());
        Ok(())
    }

    fn ask_for_stage(&mut self, job: usize) -> anyhow::Result<()> {
        for group in 0..self.live(job).groups.len() {
            // An ask that is refused ends the job.
            let Some(live) = &self.live[job] else { break };
            match live.groups[group].tasks.delay_ms {
                _ if live.groups[group].is_finished() || live.groups[group].tasks.is_gang => {}
                0 => self.ask(job, group)?,
                delay_ms => self.agenda.set_alarm(job, Alarm::Ask(group), self.now_ms + delay_ms),
            }
        }
        self.ask_for_gang(job)
    }

    pub(super) fn wake(&mut self, job: usize, alarm: Alarm) -> anyhow::Result<()> {
        match alarm {
            Alarm::Ask(group) => self.ask(job, group),
            Alarm::End => self.go_on(job),
        }
    }

    /// It has lost its master, or a member of its gang. The tasks that have ended stay done, and the others start
    /// again. `counter` picks what the kill counts as.
    pub(super) fn restart(&mut self, job: usize, counter: Counter) -> anyhow::Result<()> {
        self.stop(job, true);
        let (now, live) = (self.now(), self.live(job));
        *counter(&mut live.master) += 1;
        let app = live.app;
        self.outcomes[job].kills += 1;
        self.fruitless_kills += 1;
        self.engine.restart(app, now)?;
        if self.jobs[job].master.is_none() {
            return self.ask_for_stage(job);
        }
        self.want(job, 1);
        Ok(())
    }

    /// Takes all that the job holds and wants out of the books.
    fn stop(&mut self, job: usize, is_work_lost: bool) {
        let now_ms = self.now_ms;
        let is_running = self.live(job).groups.iter().any(Group::is_running);
        let tasks = if is_running { self.agenda.take_tasks_of(job) } else { Vec::new() };
        self.agenda.clear_alarms(job);
        let live = self.live(job);
        for task in tasks {
            live.groups[task.group as usize].interrupt(&task, now_ms, is_work_lost);
        }
        live.groups.iter_mut().for_each(|group| group.withdraw(now_ms));
        let since_ms = std::mem::replace(&mut live.master_since_ms, now_ms);
        if live.master_node.take().is_some() {
            live.master.ran_ms += u128::from(now_ms - since_ms);
        }
        live.wanted = 0;
        let &mut Live { app, owner, .. } = live;
        self.sampler.stop_waiting(app, owner);
    }

    fn book_groups(&mut self, job: usize) {
        let live = self.live(job);
        let (owner, groups) = (live.owner, std::mem::take(&mut live.groups));
        groups.iter().for_each(|group| self.ledger.book_meter(owner, &group.meter));
    }

    fn end(&mut self, job: usize) -> anyhow::Result<Owner> {
        let app = self.live(job).app;
        self.engine.finish(app)?;
        Ok(self.close_books(job))
    }

    /// The engine has finished it.
    pub(super) fn expire(&mut self, job: usize) {
        let owner = self.close_books(job);
        self.record_failure(
            job,
            owner,
            Failure::stuck(Cause::Expired, "the engine ended it with its lifetime"),
        );
    }

    fn close_books(&mut self, job: usize) -> Owner {
        self.stop(job, false);
        self.book_groups(job);
        let live = self.live[job].take().expect("it has just been stopped");
        self.ledger.book_meter(live.owner, &live.master);
        self.by_app.remove(&live.app);
        self.has_news = true;
        live.owner
    }

    pub(super) fn give_up(&mut self, job: usize, failure: Failure) -> anyhow::Result<()> {
        self.end(job).map(|owner| self.record_failure(job, owner, failure))
    }

    fn record_failure(&mut self, job: usize, owner: Owner, failure: Failure) {
        self.outcomes[job].failure = Some(failure.cause);
        let refused = u64::from(failure.cause == Cause::Refused);
        self.ledger.book(owner, |account| account.refused += refused);
        let queue = self.ledger.queue_of(owner).unwrap_or_default();
        self.failures.add(&self.jobs[job].name, queue, failure);
    }
}
