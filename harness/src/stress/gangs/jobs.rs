//! The work of the gang phase.

use allotter::{AppId, AppSpec, AskId, AskSpec, Constraint, GangSpec, OnLoss, Reason};

use super::host::Host;
use super::scene::{TEAMS, TICK};
use crate::audit::{Applicant, GangRequest, Request};

const MOST_TICKS: u64 = 6;

/// An app with one gang, or with one plain ask.
pub(super) struct Job {
    pub(super) app: AppId,
    pub(super) ask: AskId,
    pub(super) is_gang: bool,
    /// That of its minimum, with a whole node for each member that is spread out.
    memory_mb: u64,
    pub(super) ticks: u64,
    pub(super) submitted_at: u64,
    /// Set once it has started, or is over.
    pub(super) ends_at: Option<u64>,
}

impl Host {
    pub(super) fn submit(&mut self, may_be_wide: bool) -> anyhow::Result<()> {
        let (queue, ticks) = (self.dice.of(TEAMS), self.dice.within(1..=MOST_TICKS));
        let app = self.handle.submit(&AppSpec::new().queue(queue), self.now())?;
        let applicant =
            Applicant { queue: queue.into(), user: "default".into(), ..Applicant::default() };
        self.auditor.admit(app, applicant);
        // Some overrun their estimates, and some have none.
        let estimate = self
            .dice
            .of([None, Some(ticks), Some(2 * ticks), Some(ticks / 2)])
            .map(|it| TICK * it as u32);
        let widest = if may_be_wide { self.scene.nodes as u64 } else { 2 };
        let kind = |host: &mut Self| {
            let (size, count) =
                (host.scene.size(&mut host.dice), host.dice.scaled(1..=widest) as u32);
            let max_per: Vec<_> = host
                .dice
                .of([None, None, None, Some(("node", 1)), Some(("block", 5))])
                .into_iter()
                .collect();
            let spec = estimate.into_iter().fold(AskSpec::new(size.clone()), AskSpec::estimate);
            let spec = max_per
                .iter()
                .fold(spec, |spec, it| spec.constraint(Constraint::max_per(it.0, it.1)));
            (spec, Request { size, max_per, ..Request::default() }, count)
        };
        let is_gang = !self.dice.one_in(4);
        let kinds: Vec<_> =
            (0..if is_gang { self.dice.of([1, 1, 2]) } else { 1 }).map(|_| kind(self)).collect();
        let span = |it: &Request| if it.max_per.is_empty() { it.size.memory_mb() } else { 4096 };
        let memory_mb = kinds.iter().map(|it| span(&it.1) * u64::from(it.2)).sum();
        let ask = if is_gang {
            self.open_gang(app, kinds)?
        } else {
            self.open_plain(app, kinds[0].clone())?
        };
        self.jobs.push(Job {
            app,
            ask,
            is_gang,
            memory_mb,
            ticks,
            submitted_at: self.tick,
            ends_at: None,
        });
        Ok(())
    }

    fn open_plain(
        &mut self,
        app: AppId,
        (spec, request, count): (AskSpec, Request, u32),
    ) -> anyhow::Result<AskId> {
        let ask = self.handle.ask(app, &spec.count(count), self.now())?;
        self.auditor.request(ask, app, Request { count, ..request });
        Ok(ask)
    }

    fn open_gang(
        &mut self,
        app: AppId,
        mut kinds: Vec<(AskSpec, Request, u32)>,
    ) -> anyhow::Result<AskId> {
        let within = self.dice.of([None, None, Some("rack"), Some("block")]);
        let on_loss = self.dice.of([
            OnLoss::Replace,
            OnLoss::ReleaseAfter(TICK),
            OnLoss::ReleaseAfter(TICK / 60),
        ]);
        let mut gang = within.into_iter().fold(GangSpec::new().on_loss(on_loss), GangSpec::within);
        gang = if self.dice.one_in(4) { gang.prefer_within("rack") } else { gang };
        for (spec, request, min) in &mut kinds {
            request.count = self.dice.of([0, 0, 3]);
            gang = gang.elastic_members(spec.clone().count(*min + request.count), *min);
        }
        let asks = self.handle.ask_gang(app, &gang, self.now())?;
        let kinds =
            asks.iter().zip(kinds).map(|(&ask, (_, request, min))| (ask, request, min)).collect();
        self.auditor
            .gang(app, GangRequest { kinds, within, replaces_losses: on_loss == OnLoss::Replace });
        Ok(asks[0])
    }

    /// Whether the engine says that no wait will help it.
    pub(super) fn is_hopeless(&self, job: &Job) -> bool {
        matches!(
            self.handle.why_ask_pending(job.ask),
            Ok(Reason::GangTooLarge { .. } | Reason::QueueMaximum { can_never_run: true, .. })
        )
    }

    /// Of those that were submitted before the tick, and have not started.
    pub(super) fn oldest_hopeful_gang(&self, tick: u64, most_mb: u64) -> Option<AskId> {
        let mut waiting = self
            .jobs
            .iter()
            .filter(|job| job.is_gang && job.memory_mb <= most_mb && job.ends_at.is_none());
        waiting.find(|job| job.submitted_at < tick && !self.is_hopeless(job)).map(|job| job.ask)
    }
}
