//! Which shard a joining node goes to.

use std::collections::HashSet;
use std::convert::Infallible;

use imbl::OrdMap;

use crate::collections::bits;
use crate::lockfree::Versioned;
use crate::model::{NameKey, ShardId};

/// Racks that have lost their nodes are not looked for while there are fewer in all.
const FEW: usize = 1024;

#[derive(Clone, Default)]
struct Homes {
    by_rack: OrdMap<NameKey, ShardId>,
    turns: usize,
    after_last_sweep: usize,
}

impl Homes {
    /// Each time that they have doubled, forgets the racks that are not `in_use`.
    fn sweep<I: Iterator<Item = NameKey>>(&mut self, in_use: impl Fn() -> I) {
        if self.by_rack.len() >= FEW.max(2 * self.after_last_sweep) {
            let in_use: HashSet<_> = in_use().collect();
            let kept = self.by_rack.iter().filter(|(rack, _)| in_use.contains(rack));
            self.by_rack = kept.map(|(&rack, &home)| (rack, home)).collect();
            self.after_last_sweep = self.by_rack.len();
        }
    }
}

pub(crate) struct Racks(Versioned<Homes>);

impl Racks {
    pub(super) fn new() -> Self {
        Self(Versioned::new(Homes::default()))
    }

    /// Gives a rack the shard that it had before a restart, unless it has one.
    #[cfg(feature = "save")]
    pub(crate) fn settle(&self, rack: NameKey, shard: ShardId) {
        let Ok(()) = self.0.update(|homes| {
            if rack != NameKey::NONE && !homes.by_rack.contains_key(&rack) {
                homes.by_rack.insert(rack, shard);
                homes.turns += 1;
            }
            Ok::<_, Infallible>(())
        });
    }

    /// The shard for a node, of those in `alive`, which is not 0. A rack keeps its shard while
    /// that lives and the rack is `in_use`; nodes with no rack are dealt out by `index`.
    pub(crate) fn home<I: Iterator<Item = NameKey>>(
        &self,
        rack: NameKey,
        index: usize,
        alive: u64,
        in_use: impl Fn() -> I,
    ) -> ShardId {
        let in_turn = |turn: usize| {
            ShardId::new(bits(alive).nth(turn % alive.count_ones() as usize).unwrap_or_default())
        };
        if rack == NameKey::NONE {
            return in_turn(index);
        }
        let known =
            |homes: &Homes| homes.by_rack.get(&rack).copied().filter(|it| alive & it.bit() != 0);
        self.0.peek(|homes| known(homes)).unwrap_or_else(|| {
            let Ok(home) = self.0.update(|homes| {
                homes.sweep(&in_use);
                let home = known(homes).unwrap_or_else(|| {
                    homes.turns += 1;
                    in_turn(homes.turns - 1)
                });
                homes.by_rack.insert(rack, home);
                Ok::<_, Infallible>(home)
            });
            home
        })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn racks_that_have_gone_are_forgotten_and_the_others_keep_their_shard() {
        let (racks, lasting) = (Racks::new(), NameKey(u64::MAX));
        let home = |rack| racks.home(rack, 0, u64::MAX, || [lasting].into_iter());
        let first = home(lasting);
        (1..10 * FEW as u64).for_each(|rack| _ = home(NameKey(rack)));
        assert!(racks.0.load().by_rack.len() <= FEW);
        assert_eq!(home(lasting), first);
    }
}
