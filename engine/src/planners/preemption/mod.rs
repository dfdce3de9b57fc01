//! Preemption. In each round a shard finds who is starved, warns victims on its own nodes, holds
//! their room for the starved ask, and kills those whose time is up.

mod capacity;
mod entitlement;
mod fair;
mod precedence;
mod prospects;
mod round;
mod search;
mod threshold;
mod timers;
mod turns;
mod victims;
mod within;

use entitlement::Basis;
use precedence::Precedence;
use round::Round;
use timers::Timers;

use crate::collections::Table;
use crate::core::{Action, Core, HoldIndex};
use crate::model::Time;

#[derive(Default)]
pub(crate) struct Preemptor {
    /// None while it is off.
    on_since: Option<Time>,
    /// Whether anything has changed since the last round.
    is_stale: bool,
    changes_seen: usize,
    timers: Timers,
    precedence: Precedence,
    /// What entitles each of this shard's preemptions.
    bases: Table<HoldIndex, Basis>,
    round: Option<Box<Round>>,
}

impl Preemptor {
    /// After a pass has taken news, which may be a new configuration.
    pub(crate) fn note_news(&mut self, core: &Core) {
        let is_on = core.cx().config().preempts();
        if is_on != self.on_since.is_some() {
            *self = Self { on_since: is_on.then(|| core.cx().now()), ..Self::default() };
        }
        self.is_stale = true;
    }

    /// Whether what other shards publish could make a round due.
    #[inline]
    pub(crate) fn is_watching(&self) -> bool {
        self.on_since.is_some() && !self.is_stale
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.on_since?;
        self.timers
            .alarm()
            .into_iter()
            .chain(self.is_stale.then_some(self.timers.next_round()))
            .min()
    }

    /// For a pass that has yet to grant. Tells whether a leaf is owed room ahead of the order.
    #[inline]
    pub(crate) fn begin_owed(&mut self, core: &Core) -> bool {
        self.on_since.is_some() && self.precedence.begin(core)
    }

    /// The order must be up to date.
    pub(crate) fn next_owed(&mut self, core: &Core) -> Option<Action> {
        self.precedence.next(core)
    }

    /// For a pass that has made its grants. Tells whether a round has begun.
    #[inline]
    pub(crate) fn begin(&mut self, core: &Core) -> bool {
        self.is_stale |= self.changes_seen != core.usage().changes();
        let is_due = self.deadline().is_some_and(|due| due <= core.cx().now());
        if is_due {
            (self.is_stale, self.changes_seen) = (false, core.usage().changes());
            self.timers.begin_round(core.cx().now(), core.cx().config().preemption_interval());
            self.precedence.review(core);
            self.round = Some(Box::new(Round::new(core, &mut self.timers)));
        }
        is_due
    }

    pub(crate) fn next(&mut self, core: &Core) -> Option<Action> {
        let round = self.round.as_mut()?;
        let action = round.next(core, &mut self.timers, &mut self.bases, self.on_since?);
        if let Some(Action::Warn(hold)) = action {
            let app = core.requests()[core.holds()[hold].ask].app;
            self.precedence.note_preemption(core, app, self.bases[hold]);
        }
        if action.is_none() {
            self.is_stale |= round.is_cut_short() || self.changes_seen != core.usage().changes();
            self.round = None;
        }
        action
    }
}
