//! Where an ask would like its containers, and how long it has held out.

use std::time::Duration;

use super::Shared;
use crate::collections::SmallSet;
use crate::model::{AskSpec, Error, NameKey, NodeId, Time};
use crate::sync::{Arc, AtomicU64, Relaxed};

const NOT_WAITING: u64 = u64::MAX;

pub(crate) struct Preferences {
    pub(crate) hosts: SmallSet<NodeId>,
    /// Those that it names and, if it relaxes, those of its hosts.
    pub(crate) racks: SmallSet<NameKey>,
    pub(crate) relaxes: bool,
    /// Whether `racks` has the rack of each host.
    pub(crate) has_racks_of_hosts: bool,
    /// A bit for each shard that owns one of its hosts.
    pub(crate) owners: u64,

    /// When it first passed up a node. Relaxed, as is `waits_until`: a shard that reads a stale
    /// time only waits a little more or less, and each sets a deadline of its own.
    missed_since: AtomicU64,
    waits_until: AtomicU64,
}

impl Preferences {
    pub(crate) fn of(spec: &AskSpec, shared: &Shared) -> Result<Option<Arc<Self>>, Error> {
        if spec.hosts.is_empty() && spec.racks.is_empty() {
            return if spec.relaxes_locality { Ok(None) } else { Err(Error::NowhereToRun) };
        }
        let implied = spec.hosts.iter().filter(|_| spec.relaxes_locality);
        let (implied, mut found) = (implied.filter_map(|&host| shared.nodes.rack_of(host)), 0);
        let racks = implied.inspect(|_| found += 1).chain(spec.racks.iter().copied()).collect();
        Ok(Some(shared.asks.share_preferences(Self {
            has_racks_of_hosts: found == spec.hosts.len(),
            hosts: spec.hosts.iter().copied().collect(),
            racks,
            relaxes: spec.relaxes_locality,
            owners: spec.hosts.iter().fold(0, |owners, host| owners | host.shard().bit()),

            missed_since: AtomicU64::new(NOT_WAITING),
            waits_until: AtomicU64::new(0),
        })))
    }

    pub(crate) fn names(&self, node: NodeId, rack: NameKey) -> bool {
        self.hosts.binary_search(&node).is_ok() || self.racks.binary_search(&rack).is_ok()
    }

    pub(crate) fn allows(&self, node: NodeId, rack: NameKey) -> bool {
        self.relaxes || self.names(node, rack)
    }

    #[cfg(feature = "save")]
    pub(crate) fn missed_since(&self) -> Option<Time> {
        Some(self.missed_since.load(Relaxed)).filter(|&it| it != NOT_WAITING).map(Time::from_nanos)
    }

    /// Starts the wait unless it has started, and gives its start.
    pub(crate) fn miss(&self, now: Time) -> Time {
        let before =
            self.missed_since.compare_exchange(NOT_WAITING, now.as_nanos(), Relaxed, Relaxed);
        before.err().map_or(now, Time::from_nanos)
    }

    /// After a grant on a host, or once it wants nothing: the next container holds out afresh.
    pub(crate) fn restart(&self) {
        self.missed_since.store(NOT_WAITING, Relaxed);
    }

    /// After a grant in a rack: the wait for a host stays over, and that for a rack starts again.
    pub(crate) fn restart_at_racks(&self, now: Time, host_delay: Duration) {
        let since = Time::ZERO + now.since(Time::ZERO).saturating_sub(host_delay);
        self.missed_since.store(since.as_nanos(), Relaxed);
    }

    pub(crate) fn note_waits_until(&self, until: Time) {
        self.waits_until.store(until.as_nanos(), Relaxed);
    }

    /// When a shard last set out to try it more widely. A restart leaves this, since that shard
    /// still sleeps until then.
    pub(crate) fn waits_until(&self) -> Option<Time> {
        Some(self.waits_until.load(Relaxed)).filter(|&until| until > 0).map(Time::from_nanos)
    }
}
