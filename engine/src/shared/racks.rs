//! Which shard a joining node goes to.

use std::convert::Infallible;

use imbl::OrdMap;

use crate::ShardId;
use crate::lockfree::{Versioned, bits};
use crate::sync::Arc;

#[derive(Clone, Default)]
struct Homes {
    by_rack: OrdMap<Arc<str>, ShardId>,
    turns: usize,
}

pub(crate) struct Racks(Versioned<Homes>);

impl Racks {
    pub(super) fn new() -> Self {
        Self(Versioned::new(Homes::default()))
    }

    /// The shard for a node, of those in `alive`, which is not 0. A rack keeps its shard while
    /// that lives; nodes with no rack are dealt out by `index`.
    pub(crate) fn home(&self, rack: Option<&str>, index: usize, alive: u64) -> ShardId {
        let in_turn = |turn: usize| {
            ShardId::new(bits(alive).nth(turn % alive.count_ones() as usize).unwrap_or_default())
        };
        let Some(rack) = rack else { return in_turn(index) };
        let known =
            |homes: &Homes| homes.by_rack.get(rack).copied().filter(|it| alive & it.bit() != 0);
        self.0.peek(|homes| known(homes)).unwrap_or_else(|| {
            let Ok(home) = self.0.update(|homes| {
                let home = known(homes).unwrap_or_else(|| {
                    homes.turns += 1;
                    in_turn(homes.turns - 1)
                });
                homes.by_rack.insert(rack.into(), home);
                Ok::<_, Infallible>(home)
            });
            home
        })
    }
}
