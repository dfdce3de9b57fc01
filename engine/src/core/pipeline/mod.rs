//! The way of every grant, and of every release.
//!
//! 1. `select` descends the order to the ask that is next.
//! 2. `place` finds its node.
//! 3. `prepare` claims its limits, and charges its node and its queues.
//! 4. `commit` claims the container from the ask, gives it an id and reports it. If the ask has
//!    gone meanwhile, `abort` undoes step 3.
//!
//! A step that fails sets aside what was in its way, so the next descent goes elsewhere. Held room,
//! gangs, opportunistic containers and recovered ones have their nodes already, and join at step 3.
//!
//! On a large cluster step 4 is a chain of cache misses. So several grants are prepared first, and
//! their memory is fetched meanwhile. Step 3 leaves all that a later choice reads as a whole grant
//! would, and a grant whose commit could change a later choice ends its batch. Batching therefore
//! changes no decision.

mod booking;
mod commit;
mod gang;
mod gpu_quotas;
mod holding;
mod place;
mod prepare;
mod release;
mod resize;
mod select;
mod stop;
mod tags;

pub(crate) use holding::Need;
pub(crate) use place::{HEAD_START, Locality};

use super::indices::{AskIndex, NodeIndex};
use super::{Core, Observer};
use crate::model::{ContainerId, GpuSet, Partition};
use crate::shared::Totals;

const BATCH: usize = 16;
/// How many grants it takes for a cache line to arrive.
const LAG: usize = 2;
/// Bounds how long commands, events and the other shards' usage wait for a pass to end.
const MOST_GRANTS: usize = 1024;

/// What a grant takes its container from.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Source {
    /// An ask's count.
    Ask,
    /// An ask's count, and a place under its constraints and its quotas for GPU models.
    ConstrainedAsk,
    /// A gang's minimum.
    Minimum,
    /// The container that the ask promotes or grows.
    Update,
    /// A container that already runs.
    Recovery,
}

/// A grant that is prepared.
#[derive(Clone, Copy)]
struct Grant {
    ask: AskIndex,
    node: NodeIndex,
    source: Source,
}

/// Whether another grant may be prepared before the batch is committed.
#[derive(PartialEq, Eq)]
enum Batch {
    Open,
    Closed,
}

/// The work that waits for its memory to arrive.
#[derive(Default)]
pub(super) struct Batches {
    /// Empty between the calls of `grant`.
    grants: Vec<Grant>,
    /// The devices of the last of them. No other takes any.
    gpus: GpuSet,
    /// The containers whose ids are stale already.
    releases: Vec<ContainerId>,
    /// Where the next pass starts: with the first partition that a full pass did not reach.
    first_partition: Partition,
    has_gained_room: bool,
    /// The nodes that have gained room, while a hold or a parked ask waits for some.
    roomier: Vec<NodeIndex>,
    /// Empty, and kept for its memory.
    fitting: Vec<AskIndex>,
}

impl Core {
    /// How many containers one step of a pass may grant, by the room that is left for events.
    #[inline]
    pub(crate) fn most_grants(&self) -> usize {
        MOST_GRANTS.min(self.outbox.room())
    }

    #[inline]
    pub(crate) fn has_gained_room(&self) -> bool {
        self.batches.has_gained_room
    }

    /// Whether a pass serves no other partition before this one.
    pub(super) fn is_served_first(&self, partition: Partition) -> bool {
        partition == self.batches.first_partition
    }

    /// Grants up to `most` containers in their turn, and tells how many.
    #[inline]
    pub(crate) fn grant(&mut self, most: usize, observer: &mut dyn Observer) -> usize {
        let (most, mut granted) = (most.min(self.containers.spare()), 0);
        let mut first = self.batches.first_partition;
        for partition in self.cx.partitions().starting_at(self.batches.first_partition) {
            if granted == most {
                first = partition;
                break;
            }
            granted += self.grant_to_owners(partition, most - granted, observer);
        }
        // Last, so that an ask takes a node with no label if it can.
        for partition in self.cx.lent() {
            granted += self.lend(partition, most - granted, observer);
        }
        self.batches.first_partition = if granted == most { first } else { Partition::DEFAULT };
        self.wake_eased();
        granted
    }

    fn lend(&mut self, partition: Partition, most: usize, observer: &mut dyn Observer) -> usize {
        let (borrowers, mut granted) = (self.nodes.pool(partition).classes().borrowers(), 0);
        loop {
            // A user limit moves with what the leaf holds and who wants more, so each loan may let someone in.
            let may_ease = self.limits.blocks_a_user();
            let step = if may_ease { (most - granted).min(1) } else { most - granted };
            let borrowed = self.grant_in(partition, borrowers, step, observer);
            Totals::count(&self.cx.link().totals.borrowed, borrowed);
            granted += borrowed;
            if borrowed == 0 || !may_ease {
                return granted;
            }
            for own in [Partition::DEFAULT, partition] {
                granted += self.grant_to_owners(own, most - granted, observer);
            }
        }
    }

    #[inline]
    fn grant_to_owners(
        &mut self,
        partition: Partition,
        most: usize,
        observer: &mut dyn Observer,
    ) -> usize {
        self.grant_in(partition, !self.nodes.pool(partition).classes().borrowers(), most, observer)
    }

    #[inline]
    fn grant_in(
        &mut self,
        partition: Partition,
        classes: u64,
        most: usize,
        observer: &mut dyn Observer,
    ) -> usize {
        let mut granted = 0;
        while self.prepare_batch(partition, classes, BATCH.min(most - granted)) {
            granted += self.commit_batch(observer);
        }
        granted
    }

    /// Grants one of a ready ask's containers out of its turn, and tells whether it could.
    pub(super) fn grant_now(&mut self, ask: AskIndex, observer: &mut dyn Observer) -> bool {
        let partition = self.cx.partitions().of_app(self.requests[ask].app);
        self.containers.spare() > 0
            && self.pass_gate(ask)
            && self.place(partition, ask).is_some_and(|node| self.grant_on(ask, node, observer))
    }

    /// Grants one of the ask's containers on a node that has room, and tells whether it could.
    pub(super) fn grant_on(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        self.prepare(ask, node).is_some() && self.commit_batch(observer) == 1
    }

    /// Counts a container that already runs, under an ask that stands for it.
    pub(super) fn adopt(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        gpus: GpuSet,
        observer: &mut dyn Observer,
    ) {
        self.prepare_recovery(ask, node, gpus);
        self.commit_batch(observer);
    }

    /// Tells whether there is anything to commit.
    #[inline]
    fn prepare_batch(&mut self, partition: Partition, classes: u64, most: usize) -> bool {
        self.cx.vectors().run(
            #[inline(always)]
            |vectors| {
                while self.batches.grants.len() < most
                    && let Some(ask) = self.select(vectors, partition, classes)
                {
                    if self.place(partition, ask).and_then(
                        #[inline(always)]
                        |node| self.prepare(ask, node),
                    ) == Some(Batch::Closed)
                    {
                        break;
                    }
                }
            },
        );
        !self.batches.grants.is_empty()
    }

    /// Tells how many of the batch became grants.
    #[inline(never)]
    fn commit_batch(&mut self, observer: &mut dyn Observer) -> usize {
        self.cx.vectors().run(
            #[inline(always)]
            |_| self.commit_each(observer),
        )
    }

    #[inline(always)]
    fn commit_each(&mut self, observer: &mut dyn Observer) -> usize {
        // As late as will do, since the counts of the last grants are still on their way.
        let catch_up = self.batches.grants.len().saturating_sub(3 * LAG);
        let mut granted = 0;
        while let Some(&grant) = self.batches.grants.get(granted) {
            if granted == catch_up {
                let grants = &self.batches.grants;
                for late in &grants[grants.len().saturating_sub(LAG)..] {
                    self.prefetch_claim(late.ask);
                }
            }
            if !self.commit(grant, observer) {
                self.abort(granted);
                break;
            }
            granted += 1;
        }
        self.batches.grants.clear();
        granted
    }

    /// It reads what `select` began to fetch, so it comes `LAG` grants later.
    #[inline(always)]
    fn prefetch_claim(&self, ask: AskIndex) {
        let local = &self.requests[ask];
        if let Some(shared) = &local.shared {
            shared.demand.prefetch_stamps();
        }
        self.containers.prefetch_insertion(ask);
        // For the increase that tends to follow.
        self.cx.shared().asks.prefetch(local.id);
    }
}
