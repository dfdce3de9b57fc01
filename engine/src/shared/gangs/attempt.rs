//! One try at granting a gang what it is owed, on the nodes of one shard or of several.
//!
//! Each shard prepares its part in silence, and votes. The last vote decides for it, and any shard may
//! decide against it meanwhile, so nobody waits for one that has stalled. Either is one change of the
//! gang's state. Each shard then reports its part, or undoes it, and the last to report tells the host
//! of the whole.

use super::{Gang, Phase};
use crate::lockfree::OnceBox;
use crate::model::{Container, NameKey, ShardId, Time};
use crate::rules::gang_fit::Placed;
use crate::sync::{AcqRel, Acquire, Arc, AtomicU64};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Open,
    Won,
    Lost,
}

pub(crate) struct Attempt {
    pub(crate) gang: Arc<Gang>,
    pub(crate) placed: Vec<Placed>,
    /// A bit for each shard that owns some of those nodes.
    pub(crate) shards: u64,
    pub(crate) round: u64,
    /// Whether it passes a booked gang.
    pub(crate) is_backfill: bool,
    proposer: ShardId,
    domain: Option<NameKey>,
    /// By the rank of the shard among `shards`. Each is filled before its vote.
    parts: Box<[OnceBox<Box<[Container]>>]>,
    votes: AtomicU64,
    reports: AtomicU64,
}

impl Attempt {
    /// A shard makes at most one for a gang's round that the others see.
    pub(crate) fn new(
        gang: Arc<Gang>,
        (round, proposer): (u64, ShardId),
        placed: Vec<Placed>,
        domain: Option<NameKey>,
        is_backfill: bool,
    ) -> Self {
        let shards = placed.iter().fold(0, |shards, it| shards | it.node.shard().bit());
        let parts = (0..shards.count_ones()).map(|_| OnceBox::default()).collect();
        let (votes, reports) = (AtomicU64::new(0), AtomicU64::new(0));
        Self { gang, placed, shards, round, is_backfill, proposer, domain, parts, votes, reports }
    }

    fn name(&self) -> (u64, ShardId) {
        (self.round, self.proposer)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.outcome() == Outcome::Open
    }

    /// `Won` holds only until every shard has reported.
    pub(crate) fn outcome(&self) -> Outcome {
        self.gang.peek(|state| match () {
            () if state.round == self.round => Outcome::Open,
            () if state.winners.contains(&self.name()) => Outcome::Won,
            () => Outcome::Lost,
        })
    }

    pub(crate) fn yet_to_vote(&self) -> u64 {
        // Acquire pairs with `vote`.
        self.shards & !self.votes.load(Acquire)
    }

    /// Tells whether this decided it. The caller must then ring the other shards.
    pub(crate) fn vote(&self, shard: ShardId, part: &[Container], now: Time) -> bool {
        self.parts[(self.shards & (shard.bit() - 1)).count_ones() as usize]
            .get_or_init(|| part.into());
        // Of two votes the later sees the earlier, so the last sees them all.
        let votes = self.votes.fetch_or(shard.bit(), AcqRel) | shard.bit();
        votes == self.shards && self.win(now)
    }

    fn win(&self, now: Time) -> bool {
        let won = self.gang.try_change(|state| {
            (state.round == self.round).then_some(())?;
            state.round += 1;
            state.winners.push(self.name());
            self.placed.iter().for_each(|it| state.missing[it.kind] -= i64::from(it.count));
            (state.domain, state.started_at) =
                (state.domain.or(self.domain), state.started_at.or(Some(now)));
            Some(())
        });
        won.is_some()
    }

    /// Tells whether this decided it. The caller must then ring the other shards.
    pub(crate) fn give_up(&self) -> bool {
        self.gang
            .try_change(|state| (state.round == self.round).then(|| state.round += 1))
            .is_some()
    }

    /// For a shard whose part has its events. The last gets the whole, and whether that starts the gang.
    pub(crate) fn report(&self, shard: ShardId) -> Option<(Box<[Container]>, bool)> {
        // Of two reports the later sees the earlier, and with it that shard's part.
        let reports = self.reports.fetch_or(shard.bit(), AcqRel) | shard.bit();
        (reports == self.shards).then_some(())?;
        let parts = self.parts.iter().map(|part| part.get().expect("each shard has voted"));
        let whole = parts.flatten().copied().collect();
        let is_start = self.gang.try_change(|state| {
            let at = state.winners.iter().position(|&it| it == self.name())?;
            state.winners.remove(at);
            // A replacement is not planned before the start has been told.
            let is_start = state.phase == Phase::Waiting;
            state.phase = if is_start { Phase::Running } else { state.phase };
            Some(is_start)
        })?;
        Some((whole, is_start))
    }
}
