//! The figures of gangs.

use crate::model::Partitions;
use crate::shared::{GangCounts, Shared};
use crate::sync::{AtomicU64, Relaxed};

figures! {
    /// The figures of gangs. Their members count among the containers too.
    pub struct GangMetrics {
        by value {
            /// Gangs that wait for their minimum, or for a lost member.
            waiting: u64,
            /// Those of them for which nodes are booked: at most one in each partition.
            booked: u64,
            /// Gangs that have got their minimum since the start.
            started: u64,
            /// Those of them that passed a booked gang.
            backfilled: u64,
            /// How often lost members were replaced.
            repaired: u64,
            /// Gangs that were preempted, or lacked a member for too long.
            broken: u64,
        }
        by reference {}
    }
}

impl GangMetrics {
    pub(super) fn read(shared: &Shared, waiting: u64) -> Self {
        let board = shared.gangs.get();
        let count = |figure: fn(&GangCounts) -> &AtomicU64| {
            board.map_or(0, |it| figure(&it.counts).load(Relaxed))
        };
        let booked = Partitions::WIDEST.all().filter_map(|partition| board?.booked(partition));
        Self {
            waiting,
            booked: booked.count() as u64,
            started: count(|it| &it.started),
            backfilled: count(|it| &it.backfilled),
            repaired: count(|it| &it.repaired),
            broken: count(|it| &it.broken),
        }
    }
}
