//! How other threads reach one shard, and read what it publishes.

use crossbeam_utils::CachePadded;

use super::listing::ContainerList;
use super::pause::Pause;
use super::{Ledger, OpportunisticBoard, QuotaReservation};
use crate::accounting::{ByPartition, Tally};
use crate::config::Config;
use crate::histogram::LatencyReader;
use crate::lockfree::{DirtySet, Doorbell, Mailbox};
use crate::model::Command;
use crate::sync::{Arc, AtomicU64, Relaxed, Swap};

/// Why a shard's doorbell rings.
pub(crate) mod signal {
    pub(crate) const INBOX: u64 = 1 << 0;
    pub(crate) const REGISTRY: u64 = 1 << 1;
    pub(crate) const ASK_GREW: u64 = 1 << 2;
    pub(crate) const LIMIT_EASED: u64 = 1 << 3;
    pub(crate) const CLUSTER_RESIZED: u64 = 1 << 4;
    pub(crate) const DEATH: u64 = 1 << 5;
    pub(crate) const ASK_SHRANK: u64 = 1 << 6;
    pub(crate) const MASTER_STARTED: u64 = 1 << 7;
    pub(crate) const CAUGHT_UP: u64 = 1 << 8;
    pub(crate) const REPORT: u64 = 1 << 9;
    pub(crate) const LEASE_RECALLED: u64 = 1 << 10;
    /// An attempt, a booking or a node has changed, while gangs are planned.
    pub(crate) const GANGS: u64 = 1 << 11;
    pub(crate) const GANG_BROKEN: u64 = 1 << 12;
    pub(crate) const TAGS: u64 = 1 << 13;
    pub(crate) const PAUSE: u64 = 1 << 14;
    pub(crate) const USAGE: u64 = 1 << 15;

    pub(crate) const ALL: u64 = (USAGE << 1) - 1;
    /// Those that can give a shard work. The others mostly just change its order, so they wake it
    /// only while it waits for a limit that they can move.
    pub(crate) const URGENT: u64 = ALL & !(ASK_SHRANK | USAGE);
}

pub(crate) type WakeHook = Box<dyn Fn() + Send + Sync>;

pub(crate) struct Link {
    pub(crate) bell: CachePadded<Doorbell>,
    pub(crate) inbox: CachePadded<Mailbox<Command>>,
    pub(crate) changed_asks: DirtySet,
    /// Apps whose usage another shard has published, by their slots.
    pub(crate) changed_apps: ByPartition<DirtySet>,
    /// By their indices in `Partitions::WIDEST`.
    pub(crate) eased_queues: DirtySet,
    /// Apps whose master has started.
    pub(crate) started_apps: DirtySet,
    /// Nodes with a new report, while borrowing is on.
    pub(crate) reported_nodes: DirtySet,
    /// How many of the registry's transfers it has counted under the limits.
    pub(crate) transfers: AtomicU64,
    pub(crate) totals: CachePadded<Totals>,
    pub(crate) latency: LatencyReader,
    pub(crate) pause: Pause,
    pub(crate) containers: ContainerList,
    pub(crate) opportunistic: CachePadded<OpportunisticBoard>,
    /// As of its last report.
    pub(crate) quota_reservations: Swap<Vec<QuotaReservation>>,
    /// Filled when the shard dies, and emptied by whoever retires it.
    pub(crate) ledger: Swap<Ledger>,
    hook: Swap<WakeHook>,
}

/// One shard's figures. It alone writes them, and after it whoever retires it. But for
/// `unreported` they guard no other memory, so every access is Relaxed.
pub(crate) struct Totals {
    /// By partition, as are `used` and `unreported`.
    pub(crate) size: ByPartition<Tally>,
    pub(crate) used: ByPartition<Tally>,
    /// All that it has granted since it last reported its apps' and queues' usage.
    pub(crate) unreported: ByPartition<Tally>,
    pub(crate) adopted: AtomicU64,
    pub(crate) borrowed: AtomicU64,
    pub(crate) resized: AtomicU64,
    pub(crate) expired: AtomicU64,
    /// The grants to asks with preferences, by `Locality`.
    pub(crate) localities: [AtomicU64; 3],
    pub(crate) locality_waits: AtomicU64,
    pub(crate) limit_refusals: AtomicU64,
    pub(crate) nodes: AtomicU64,
    pub(crate) granted: AtomicU64,
    pub(crate) released: AtomicU64,
    pub(crate) live: AtomicU64,
    pub(crate) backlogged: AtomicU64,
    /// That of its last pass, in nanoseconds.
    pub(crate) time: AtomicU64,
}

impl Totals {
    /// Adds to a figure that its shard alone writes.
    #[cfg_attr(allotter_hooks, track_caller)]
    pub(crate) fn count(figure: &AtomicU64, more: usize) {
        figure.store(figure.load(Relaxed) + more as u64, Relaxed);
    }
}

impl Link {
    pub(super) fn new(config: &Config) -> Self {
        let tallies = || ByPartition::new(config);
        Self {
            bell: CachePadded::default(),
            inbox: CachePadded::new(Mailbox::new(config.inbox_capacity)),
            changed_asks: DirtySet::default(),
            changed_apps: ByPartition::new(config),
            eased_queues: DirtySet::default(),
            started_apps: DirtySet::default(),
            reported_nodes: DirtySet::default(),
            transfers: AtomicU64::new(0),
            totals: CachePadded::new(Totals {
                size: tallies(),
                used: tallies(),
                unreported: tallies(),
                adopted: AtomicU64::new(0),
                borrowed: AtomicU64::new(0),
                resized: AtomicU64::new(0),
                expired: AtomicU64::new(0),
                localities: Default::default(),
                locality_waits: AtomicU64::new(0),
                limit_refusals: AtomicU64::new(0),
                nodes: AtomicU64::new(0),
                granted: AtomicU64::new(0),
                released: AtomicU64::new(0),
                live: AtomicU64::new(0),
                backlogged: AtomicU64::new(0),
                time: AtomicU64::new(0),
            }),
            latency: LatencyReader::new(),
            pause: Pause::default(),
            containers: ContainerList::default(),
            opportunistic: CachePadded::default(),
            quota_reservations: Swap::default(),
            ledger: Swap::default(),
            hook: Swap::default(),
        }
    }

    pub(crate) fn set_hook(&self, hook: Option<WakeHook>) {
        self.hook.swap(hook.map(Arc::new));
    }

    /// Raises `signal`, and wakes the shard if it sleeps and would want to know.
    #[inline]
    pub(crate) fn ring(&self, signal: u64) {
        let is_urgent = signal & signal::URGENT != 0;
        let must_wake = if is_urgent { self.bell.ring(signal) } else { self.bell.whisper(signal) };
        if must_wake {
            self.wake();
        }
    }

    pub(crate) fn wake(&self) {
        self.hook.peek(|hook| hook.map(|wake| wake()));
    }
}
