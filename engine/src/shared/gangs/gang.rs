//! One gang. All that changes about it is one value, so a start, a cancel, a loss and a break each
//! take effect at one compare-and-swap, and a race between them has one outcome.

use std::convert::Infallible;
use std::time::Duration;

use crate::lockfree::Versioned;
use crate::model::{AppId, AskId, Level, Member, NameKey, OnLoss, Partition, ShardId, Time};
use crate::registry::App;
use crate::sync::{AtomicU64, Relaxed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Waiting,
    /// The host has been told that it has its minimum.
    Running,
    Broken,
}

#[derive(Clone)]
pub(crate) struct State {
    pub(crate) phase: Phase,
    /// Whether the host has cancelled it, or it is broken. It then gets no more members.
    pub(crate) is_closed: bool,
    /// An attempt can win only in the round that it was made in, and each decision ends a round.
    pub(crate) round: u64,
    /// The attempts that have won, by round and proposer, until all their shards know.
    pub(super) winners: Vec<(u64, ShardId)>,
    /// By kind. A member that is adopted before its loss is known takes it below 0.
    pub(super) missing: Box<[i64]>,
    replaces_losses: bool,
    /// Its domain of the level that it requires, once it has one.
    pub(crate) domain: Option<NameKey>,
    pub(crate) started_at: Option<Time>,
    /// When it was asked for, or last fell short.
    pub(crate) short_since: Time,
}

impl State {
    pub(crate) fn missing(&self, kind: usize) -> u32 {
        self.missing[kind].max(0) as u32
    }

    /// Whether the host has been told of every member that it has won.
    pub(crate) fn is_told(&self) -> bool {
        self.winners.is_empty()
    }

    pub(crate) fn is_short(&self) -> bool {
        self.missing.iter().any(|&count| count > 0)
    }

    /// How many of a kind are to be granted together.
    pub(crate) fn owed(&self, kind: usize) -> u32 {
        let is_wanted = !self.is_closed && (self.started_at.is_none() || self.replaces_losses);
        if is_wanted { self.missing(kind) } else { 0 }
    }

    pub(crate) fn all_owed(&self) -> Vec<u32> {
        (0..self.missing.len()).map(|kind| self.owed(kind)).collect()
    }
}

pub(crate) struct Gang {
    pub(crate) app: AppId,
    pub(crate) attempt: u32,
    pub(crate) partition: Partition,
    pub(crate) user: NameKey,
    /// Its place among its app's asks.
    pub(crate) arrival: u64,
    pub(crate) members: Box<[Member]>,
    pub(crate) required: Option<Level>,
    pub(crate) preferred: Option<Level>,
    pub(crate) on_loss: OnLoss,
    /// That of the kind that runs longest, if each has one.
    pub(crate) estimate: Option<Duration>,
    /// What its user's last gangs suggest, within the estimate.
    pub(crate) likely_length: Option<Duration>,
    /// Whether it only stands for one container of a plain ask, for which a gang is preempted.
    pub(crate) is_stand_in: bool,
    state: Versioned<State>,
    pub(crate) notes: Notes,
}

/// What the shards tell readers and each other of a gang's wait. None of it guards memory, and a stale
/// value only changes a reason or a delay, so every access is Relaxed.
#[derive(Default)]
pub(crate) struct Notes {
    /// One more than its booked start, or 0 if that is not known.
    booked_start: AtomicU64,
    /// The app whose gang it last had to leave room for.
    behind: AtomicU64,
    /// The second until which nothing is kept for it, above a byte for its tries that were in vain.
    rest: AtomicU64,
    has_ended: AtomicU64,
}

impl Gang {
    /// A gang that waits, with no other terms.
    pub(crate) fn new(app: &App, partition: Partition, members: Box<[Member]>, now: Time) -> Self {
        let estimates = members.iter().filter(|it| it.min > 0).map(|it| it.estimate);
        let estimate = estimates.reduce(|a, b| Some(a?.max(b?))).flatten();
        let state = State {
            phase: Phase::Waiting,
            is_closed: false,
            round: 0,
            winners: Vec::new(),
            missing: members.iter().map(|member| member.min.into()).collect(),
            replaces_losses: true,
            domain: None,
            started_at: None,
            short_since: now,
        };
        Self {
            app: app.id,
            attempt: app.attempt,
            partition,
            user: NameKey::of(Some(&app.user)),
            arrival: app.state.next_ask_arrival(),
            members,
            required: None,
            preferred: None,
            on_loss: OnLoss::Replace,
            estimate,
            likely_length: estimate,
            is_stand_in: false,
            state: Versioned::new(state),
            notes: Notes::default(),
        }
    }

    /// For a gang that is not shared yet.
    pub(crate) fn set_life(&mut self, on_loss: OnLoss, is_recovered: bool) {
        self.on_loss = on_loss;
        if on_loss != OnLoss::Replace || is_recovered {
            self.change(|state| {
                state.replaces_losses = on_loss == OnLoss::Replace;
                if is_recovered {
                    (state.phase, state.started_at) = (Phase::Running, Some(state.short_since));
                }
            });
        }
    }

    /// For a gang that is not shared yet, as it was before a restart.
    #[cfg(feature = "save")]
    pub(crate) fn resume(
        &self,
        missing: impl Iterator<Item = u32>,
        domain: Option<NameKey>,
        started_at: Option<Time>,
    ) {
        let missing: Box<[i64]> = missing.map(i64::from).collect();
        self.change(|state| {
            (state.missing, state.domain, state.started_at) = (missing.clone(), domain, started_at)
        });
    }

    /// Comes before the `regain` of a member that was never lost.
    #[cfg(feature = "save")]
    pub(crate) fn expect_member(&self, kind: usize) {
        self.change(|state| state.missing[kind] += 1);
    }

    /// That of its first ask.
    pub(crate) fn id(&self) -> AskId {
        self.members[0].ask
    }

    pub(crate) fn peek<R>(&self, read: impl FnOnce(&State) -> R) -> R {
        self.state.peek(|state| read(state))
    }

    /// None leaves it as it is.
    pub(super) fn try_change<R>(
        &self,
        mut change: impl FnMut(&mut State) -> Option<R>,
    ) -> Option<R> {
        self.state.update(|state| change(state).ok_or(())).ok()
    }

    fn change(&self, mut change: impl FnMut(&mut State)) {
        let Ok(()) = self.state.update(|state| {
            change(state);
            Ok::<_, Infallible>(())
        });
    }

    /// Gives the first caller how many of its minimum that withdrew.
    pub(crate) fn cancel(&self) -> Option<u32> {
        self.try_change(|state| {
            let withdrawn = state.all_owed().iter().sum();
            state.round += 1;
            (!std::mem::replace(&mut state.is_closed, true)).then_some(withdrawn)
        })
    }

    /// Tells whether it was running until now.
    pub(crate) fn break_up(&self) -> bool {
        let change = |state: &mut State| {
            (state.round, state.is_closed) = (state.round + 1, true);
            (std::mem::replace(&mut state.phase, Phase::Broken) == Phase::Running).then_some(())
        };
        self.try_change(change).is_some()
    }

    /// With a `count` of 0 for an elastic member, which may have made up for an earlier loss.
    pub(crate) fn lose(&self, kind: usize, count: u32, now: Time) {
        self.change(|state| {
            if !state.is_short() || (count == 0 && !state.replaces_losses) {
                state.short_since = now;
            }
            state.missing[kind] += i64::from(count);
        });
    }

    /// For a member of its minimum that came with its node.
    pub(crate) fn regain(&self, kind: usize, domain: Option<NameKey>, started_at: Time) {
        self.change(|state| {
            // An attempt that is under way would replace it.
            (state.round, state.domain) = (state.round + 1, state.domain.or(domain));
            state.started_at = state.started_at.map(|it| it.min(started_at));
            state.missing[kind] -= 1;
        });
    }
}

impl Notes {
    pub(crate) fn booked_start(&self) -> Option<Time> {
        self.booked_start.load(Relaxed).checked_sub(1).map(Time::from_nanos)
    }

    pub(crate) fn set_booked_start(&self, start: Option<Time>) {
        self.booked_start.store(start.map_or(0, |it| it.as_nanos().wrapping_add(1)), Relaxed);
    }

    pub(crate) fn behind(&self) -> Option<AppId> {
        Some(self.behind.load(Relaxed)).filter(|&bits| bits != 0).map(AppId::from_bits)
    }

    pub(crate) fn set_behind(&self, app: AppId) {
        if self.behind() != Some(app) {
            self.behind.store(app.to_bits(), Relaxed);
        }
    }

    /// Until when nothing is kept for it, and how often that was in vain.
    pub(crate) fn rest(&self) -> (Time, u32) {
        let word = self.rest.load(Relaxed);
        (Time::from_millis((word >> 8) * 1000), u32::from(word as u8))
    }

    pub(crate) fn start_rest(&self, until: Time, tries: u32) {
        let second = until.as_nanos() / 1_000_000_000;
        self.rest.fetch_max(second << 8 | u64::from(tries.min(255)), Relaxed);
    }

    /// Tells the first caller yes.
    pub(crate) fn note_end(&self) -> bool {
        self.has_ended.swap(1, Relaxed) == 0
    }
}
