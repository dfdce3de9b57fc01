//! Which limits a shard may have been going by when it made a grant.
//!
//! A turn lasts from the start of a pass until all of the shard's events have been read. A reload
//! or a move is a change. A shard knows of every change that returned before its turn began, and
//! may know of any that has begun.

use allotter::ShardId;

/// How much had certainly happened.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub(super) changes: u64,
    /// How often the cluster had lost room since the last rest.
    pub(super) shrinks: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Turn {
    /// What this shard knows.
    pub(super) own: Moment,
    /// What every shard knows.
    pub(super) common: Moment,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    open: Option<Turn>,
    /// The changes under which it has counted its containers.
    followed: u64,
}

#[derive(Default)]
pub(super) struct Turns {
    shards: Vec<Progress>,
    begun: u64,
    under_way: u32,
    /// All changes up to this one have returned.
    returned: u64,
}

impl Turns {
    pub(super) fn new(shards: usize) -> Self {
        Self { shards: vec![Progress::default(); shards], ..Self::default() }
    }

    /// Gives the change's number.
    pub(super) fn begin_change(&mut self) -> u64 {
        self.under_way += 1;
        self.begun += 1;
        self.begun
    }

    pub(super) fn end_change(&mut self) {
        self.under_way -= 1;
        if self.under_way == 0 {
            self.returned = self.begun;
        }
    }

    fn open_turns(&self) -> impl Iterator<Item = Turn> {
        self.shards.iter().filter_map(|shard| shard.open)
    }

    fn followed_by_all(&self) -> u64 {
        self.shards.iter().map(|shard| shard.followed).fold(self.returned, u64::min)
    }

    pub(super) fn begin(&mut self, shard: ShardId, shrinks: usize) {
        let common = Moment {
            changes: self.followed_by_all(),
            shrinks: self.open_turns().map(|turn| turn.own.shrinks).fold(shrinks, usize::min),
        };
        let own = Moment { changes: self.returned, shrinks };
        self.shards[shard.index()].open = Some(Turn { own, common });
    }

    pub(super) fn end(&mut self, shard: ShardId, has_followed: bool) {
        let shard = &mut self.shards[shard.index()];
        if let Some(turn) = shard.open.take().filter(|_| has_followed) {
            shard.followed = turn.own.changes;
        }
    }

    pub(super) fn retire(&mut self, shard: ShardId) {
        if let Some(shard) = self.shards.get_mut(shard.index()) {
            *shard = Progress { open: None, followed: u64::MAX };
        }
    }

    pub(super) fn is_open(&self, shard: ShardId) -> bool {
        self.shards.get(shard.index()).is_some_and(|shard| shard.open.is_some())
    }

    /// Outside a turn, a shard may know of nothing.
    pub(super) fn of(&self, shard: ShardId) -> Turn {
        self.shards.get(shard.index()).and_then(|shard| shard.open).unwrap_or_default()
    }

    /// The changes that are in force for every grant that is yet to be shown.
    pub(super) fn in_force(&self) -> u64 {
        self.open_turns().map(|turn| turn.common.changes).fold(self.followed_by_all(), u64::min)
    }

    pub(super) fn rest(&mut self) {
        self.shards.iter_mut().for_each(|shard| shard.followed = shard.followed.max(self.begun));
    }
}
