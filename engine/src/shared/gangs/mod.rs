//! What the shards share of gangs: each gang's state, the attempt to start one across shards, the
//! bookings, and every node's containers.

mod attempt;
mod gang;
mod lengths;
mod node_state;

pub(crate) use attempt::{Attempt, Outcome};
pub(crate) use gang::{Gang, Phase};
pub(crate) use node_state::{NodeState, Role, Tenant};

use std::time::Duration;

use super::{Shared, signal};
use crate::lockfree::{DirtySet, OnceBox, Segmented, Versioned};
use crate::model::{ContainerId, NodeSlot, Partition, ShardId, Time};
use crate::rules::gang_fit::Placed;
use crate::sync::{AcqRel, Acquire, Arc, AtomicU64, Relaxed, Swap};
use lengths::Lengths;

/// How long a shard waits for another before it plans gangs without it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(1);

/// The gang for which a partition keeps room.
#[derive(Clone)]
pub(crate) struct Booked {
    pub(crate) gang: Arc<Gang>,
    pub(crate) eviction: Option<Arc<Eviction>>,
    /// The gang whose booking an eviction has taken. It gets it back, or a wide gang would lose what
    /// has come free for it to every small one that preempts.
    pub(crate) displaced: Option<Arc<Gang>>,
    /// When that gang, or else this one, was first displaced in its present booking.
    pub(crate) displaced_since: Option<Time>,
}

impl Booked {
    pub(crate) fn new(gang: Arc<Gang>) -> Self {
        Self { gang, eviction: None, displaced: None, displaced_since: None }
    }

    /// What takes its place when it ends.
    pub(crate) fn successor(&self) -> Option<Self> {
        Some(Self { displaced_since: self.displaced_since, ..Self::new(self.displaced.clone()?) })
    }

    /// Whether what was kept for another gang is to stay so, until the eviction is over.
    pub(crate) fn interrupts(&self) -> bool {
        self.eviction.is_some() && self.displaced.is_some()
    }
}

impl PartialEq for Booked {
    fn eq(&self, other: &Self) -> bool {
        let eviction = |it: &Self| it.eviction.as_ref().map(Arc::as_ptr);
        Arc::ptr_eq(&self.gang, &other.gang) && eviction(self) == eviction(other)
    }
}

/// Containers that must go, and the room that they make.
pub(crate) struct Victims {
    /// Sorted, with the members of `gangs`.
    pub(crate) containers: Vec<ContainerId>,
    pub(crate) gangs: Vec<Arc<Gang>>,
    pub(crate) room: Vec<Placed>,
}

/// A preemption for a booked gang. Every shard warns its own victims, and none kills before all that
/// are concerned have, and one has found that the whole gang will still fit.
pub(crate) struct Eviction {
    pub(crate) warned: Victims,
    pub(crate) kill_at: Time,
    /// A bit for each shard that has warned, and published its nodes before.
    acknowledged: AtomicU64,
    /// Those that are to die, or None if it is withdrawn. The first to decide does so for all.
    pub(crate) verdict: OnceBox<Option<Victims>>,
}

impl Eviction {
    pub(crate) fn new(warned: Victims, kill_at: Time) -> Self {
        Self { warned, kill_at, acknowledged: AtomicU64::new(0), verdict: OnceBox::default() }
    }

    /// Where its gang is to go.
    pub(crate) fn room(&self) -> &[Placed] {
        &self.verdict.get().and_then(Option::as_ref).unwrap_or(&self.warned).room
    }

    pub(crate) fn acknowledge(&self, shard: ShardId) {
        // Pairs with `acknowledged`.
        self.acknowledged.fetch_or(shard.bit(), AcqRel);
    }

    pub(crate) fn acknowledged(&self) -> u64 {
        // Acquire pairs with `acknowledge`.
        self.acknowledged.load(Acquire)
    }
}

#[derive(Clone, Default)]
struct Agenda {
    /// The last that spans shards. Another may take its place only once it is decided, so no two gangs
    /// ever hold room that the other waits for.
    attempt: Option<Arc<Attempt>>,
    booked: Vec<Booked>,
}

/// Counts since the start. They guard no memory, so every access is Relaxed.
#[derive(Default)]
pub(crate) struct GangCounts {
    pub(crate) started: AtomicU64,
    pub(crate) backfilled: AtomicU64,
    pub(crate) repaired: AtomicU64,
    pub(crate) broken: AtomicU64,
}

pub(crate) struct GangBoard {
    agenda: Versioned<Agenda>,
    /// A bit for each shard that has not answered in time, until it passes again. Relaxed: each change
    /// is followed by a ring, which orders it.
    silent: AtomicU64,
    /// A bit for each shard whose nodes have changed since it published them, which it does only while
    /// they are needed. Relaxed: a stale bit costs a plan that is voted down, and a ring follows a clear.
    unpublished: AtomicU64,
    /// Each is written by its node's shard, and only where there are several.
    nodes: Segmented<Swap<NodeState>>,
    /// By the shard that has yet to read them.
    changed_nodes: Box<[DirtySet]>,
    pub(crate) lengths: Lengths,
    pub(crate) counts: GangCounts,
}

impl GangBoard {
    /// The attempt across shards that is undecided.
    pub(crate) fn open_attempt(&self) -> Option<Arc<Attempt>> {
        self.agenda.peek(|it| it.attempt.as_ref().filter(|it| it.is_open()).cloned())
    }

    /// Tells whether it could be put before the shards. The caller must ring them.
    pub(crate) fn propose(&self, attempt: &Arc<Attempt>) -> bool {
        let update = self.agenda.update(|agenda| {
            let last = agenda.attempt.replace(attempt.clone());
            if last.is_some_and(|it| it.is_open()) { Err(()) } else { Ok(()) }
        });
        update.is_ok()
    }

    pub(crate) fn booked(&self, partition: Partition) -> Option<Booked> {
        self.agenda.peek(|it| it.booked.iter().find(|it| it.gang.partition == partition).cloned())
    }

    /// Tells whether `old` was still what the partition had. The caller must ring the other shards.
    pub(crate) fn rebook(
        &self,
        partition: Partition,
        old: Option<&Booked>,
        new: Option<&Booked>,
    ) -> bool {
        let update = self.agenda.update(|Agenda { booked, .. }| {
            let at = booked.iter().position(|it| it.gang.partition == partition);
            let present = at.map(|at| booked.swap_remove(at));
            booked.extend(new.cloned());
            if present.as_ref() == old { Ok(()) } else { Err(()) }
        });
        update.is_ok()
    }

    pub(crate) fn silent(&self) -> u64 {
        self.silent.load(Relaxed)
    }

    pub(crate) fn unpublished(&self) -> u64 {
        self.unpublished.load(Relaxed)
    }

    pub(crate) fn node(&self, node: NodeSlot) -> Option<Arc<NodeState>> {
        self.nodes.get(node.0 as usize)?.peek(|state| state.cloned())
    }

    /// Call `tell_of_nodes` afterwards.
    pub(crate) fn publish_node(&self, node: NodeSlot, state: Option<Arc<NodeState>>) {
        self.nodes.at(node.0 as usize).swap(state);
    }

    pub(crate) fn take_changed_nodes(&self, shard: ShardId, nodes: &mut Vec<u32>) {
        let changed = &self.changed_nodes[shard.index()];
        if !changed.is_empty() {
            changed.drain(nodes);
        }
    }
}

impl Shared {
    /// It is made with the first gang.
    pub(crate) fn gang_board(&self) -> &GangBoard {
        self.gangs.get_or_init(|| GangBoard {
            agenda: Versioned::new(Agenda::default()),
            silent: AtomicU64::new(0),
            unpublished: AtomicU64::new(self.all_shards()),
            nodes: Segmented::default(),
            changed_nodes: self.links.iter().map(|_| DirtySet::default()).collect(),
            lengths: Lengths::default(),
            counts: GangCounts::default(),
        })
    }

    pub(crate) fn tell_of_nodes(&self, shards: u64, nodes: &[u32]) {
        for shard in crate::collections::bits(shards) {
            self.gang_board().changed_nodes[shard].mark_all(nodes);
        }
        self.ring(shards, signal::GANGS);
    }

    pub(crate) fn note_unpublished(&self, shard: ShardId) {
        if self.gang_board().unpublished() & shard.bit() == 0 {
            self.gang_board().unpublished.fetch_or(shard.bit(), Relaxed);
        }
    }

    pub(crate) fn note_published(&self, shard: ShardId) {
        if self.gang_board().unpublished() & shard.bit() != 0 {
            self.gang_board().unpublished.fetch_and(!shard.bit(), Relaxed);
            self.ring(self.all_shards() & !shard.bit(), signal::GANGS);
        }
    }

    /// Tells `shards` that the gang's state has changed.
    pub(crate) fn tell_of_gang(&self, shards: u64, gang: &Gang) {
        for link in self.links_of(shards) {
            gang.members.iter().for_each(|member| link.changed_asks.mark(member.ask.index()));
            link.ring(signal::ASK_GREW | signal::GANGS);
        }
    }

    /// Closes the gang's asks, and gives how many elastic members that withdrew.
    pub(crate) fn close_asks_of(&self, gang: &Gang) -> u32 {
        let withdrawn = gang.members.iter().filter_map(|member| self.close_ask_by_id(member.ask));
        let withdrawn = withdrawn.fold(0, u32::saturating_add);
        // What it held back may go now.
        self.ring(self.all_shards(), signal::GANGS);
        withdrawn
    }

    /// Gangs are planned without these shards' nodes until each has passed again.
    pub(crate) fn note_silence(&self, shards: u64) {
        self.gang_board().silent.fetch_or(shards, Relaxed);
        self.ring(self.all_shards(), signal::GANGS);
    }

    pub(crate) fn end_silence(&self, shard: ShardId) {
        if self.gang_board().silent() & shard.bit() != 0 {
            self.gang_board().silent.fetch_and(!shard.bit(), Relaxed);
            self.ring(self.all_shards(), signal::GANGS);
        }
    }
}
