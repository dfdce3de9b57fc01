//! The tasks of a stage that start together.

use super::Simulation;
use super::jobs::Fit;
use super::tasks::{Group, tag_of};

impl Simulation<'_> {
    /// For all of them that have not ended. A gang that was preempted is asked for again in this way.
    pub(super) fn ask_for_gang(&mut self, job: usize) -> anyhow::Result<()> {
        let (now, now_ms) = (self.now(), self.now_ms);
        let Some(live) = &mut self.live[job] else { return Ok(()) };
        let is_wanted = |group: &Group<'_>| group.tasks.is_gang && !group.is_finished();
        let kinds = live.groups.iter_mut().enumerate().filter(|it| is_wanted(it.1));
        let kinds: Vec<_> = kinds
            .map(|(at, group)| (group.tasks, group.want_all(now_ms), tag_of(job, at)))
            .collect();
        if kinds.is_empty() {
            return Ok(());
        }
        let opened = match self.engine.open_gang(live.app, &kinds, now) {
            Ok(opened) => opened,
            Err(error) => return self.give_up(job, error.into()),
        };
        let first = opened[0].0;
        for (group, (ask, size)) in live.groups.iter_mut().filter(|it| is_wanted(it)).zip(opened) {
            (group.ask, group.meter.size) = (Some(ask), size);
        }
        self.want(job, kinds.iter().map(|it| it.1).sum());
        self.check_fit(job, Some(first), kinds.iter().map(|it| Fit::of(it.0, it.1)).collect())
    }
}
