//! The part of an app that the shards write.

use super::{ByPartition, HoldCounts, InFlight, SharedTally, Tally};
use crate::config::Config;
use crate::model::{Resources, Time};
use crate::sync::{AtomicU64, Relaxed};

/// The part of an app that goes with its record. It guards no other memory, and a dirty set
/// orders the news of a master, so every access is Relaxed.
pub(crate) struct AppState {
    asks_made: AtomicU64,
    /// A bit for each stripe of the table of asks in which it has had one.
    ask_stripes: AtomicU64,
    /// The last attempt whose master has started.
    master_started: AtomicU64,
    /// What the shards have published of its usage, by partition. It is not kept by the app's index,
    /// which the next app may take while a shard still counts this one.
    pub(crate) usage: ByPartition<SharedTally>,
    /// What its running master holds, in a fair queue. For a moment two attempts may have one.
    pub(crate) masters: Tally,
    /// The second until which it reserves no quota, above a byte for its tries that were in vain.
    quota_rest: AtomicU64,
    pub(crate) in_flight: InFlight,
    pub(crate) holds: HoldCounts,
}

impl AppState {
    pub(crate) fn new(has_master_started: bool, config: &Config) -> Self {
        Self {
            asks_made: AtomicU64::new(0),
            ask_stripes: AtomicU64::new(0),
            master_started: AtomicU64::new(has_master_started.into()),
            usage: ByPartition::new(config),
            masters: Tally::default(),
            quota_rest: AtomicU64::new(0),
            in_flight: InFlight::default(),
            holds: HoldCounts::default(),
        }
    }

    /// What it holds in all partitions.
    pub(crate) fn used(&self) -> Resources {
        Tally::sum(self.usage.iter().map(|it| &**it))
    }

    pub(crate) fn next_ask_arrival(&self) -> u64 {
        self.asks_made.fetch_add(1, Relaxed)
    }

    pub(crate) fn note_ask_in(&self, stripe: usize) {
        if self.ask_stripes() >> stripe & 1 == 0 {
            self.ask_stripes.fetch_or(1 << stripe, Relaxed);
        }
    }

    pub(crate) fn ask_stripes(&self) -> u64 {
        self.ask_stripes.load(Relaxed)
    }

    pub(crate) fn has_master_started(&self, attempt: u32) -> bool {
        self.master_started.load(Relaxed) >= attempt.into()
    }

    pub(crate) fn note_master_started(&self, attempt: u32) {
        self.master_started.fetch_max(attempt.into(), Relaxed);
    }

    /// For a master whose grant the host never read.
    pub(crate) fn take_back_master(&self, attempt: u32) {
        let attempt = u64::from(attempt);
        // Ignored: it fails if the master never got so far, or a later one has started.
        let _ = self.master_started.compare_exchange(attempt, attempt - 1, Relaxed, Relaxed);
    }

    /// Until when it reserves no quota, and how often it has in vain.
    pub(crate) fn quota_rest(&self) -> (Time, u32) {
        let word = self.quota_rest.load(Relaxed);
        (Time::from_millis((word >> 8) * 1000), u32::from(word as u8))
    }

    /// Of shards that give up at once, the longest rest stands.
    pub(crate) fn rest_from_quota(&self, until: Time, tries: u32) {
        let second = until.as_nanos() / 1_000_000_000;
        self.quota_rest.fetch_max(second << 8 | u64::from(tries.min(255)), Relaxed);
    }
}
