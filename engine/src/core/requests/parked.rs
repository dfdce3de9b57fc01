//! The asks that are set aside, by what would wake them.

use std::collections::BTreeSet;

use super::{LocalAsk, Obstacle};
use crate::collections::Dense;
use crate::core::forest::AtMost;
use crate::core::indices::{AskIndex, LimitIndex};
use crate::model::{ByName, NameKey, Partition, Resources, Time};
use crate::shared::Preferences;

/// A rack or a host, as one key. Should two share it, an ask is only tried once more.
fn places(preferences: &Preferences, hosts_only: bool) -> impl Iterator<Item = NameKey> {
    let hosts =
        if hosts_only || !preferences.has_racks_of_hosts { &preferences.hosts[..] } else { &[] };
    let racks = if hosts_only { &[] } else { &preferences.racks[..] };
    hosts.iter().map(|&host| NameKey::of_node(host)).chain(racks.iter().copied())
}

#[derive(Default)]
pub(super) struct Parked {
    len: usize,
    /// In a group for each partition.
    for_room: AtMost<AskIndex>,
    for_limits: BTreeSet<(LimitIndex, AskIndex)>,
    for_preferences: BTreeSet<(Time, AskIndex)>,
    /// Those again, under each place whose room would wake them. An entry is struck off only when
    /// its list is next read, so it names the ask's `parkings` at the time.
    by_place: ByName<Vec<(AskIndex, u32)>>,
    parkings: Dense<AskIndex, u32>,
    /// How many entries `by_place` has, and had after it was last swept.
    entries: usize,
    after_last_sweep: usize,
}

impl Parked {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn awaits_room(&self) -> bool {
        !self.for_room.is_empty()
    }

    #[inline]
    pub(super) fn awaits_places(&self) -> bool {
        !self.for_preferences.is_empty()
    }

    pub(super) fn insert(&mut self, obstacle: Obstacle, ask: AskIndex, local: &LocalAsk) {
        self.len += 1;
        match obstacle {
            Obstacle::Gate => {}
            Obstacle::Room => {
                let rank = (local.size.memory_mb(), local.size.milli_cpu(), ask.0.into());
                self.for_room.insert(local.partition.0.into(), ask, rank, &local.size);
            }
            Obstacle::Limit(limit) => _ = self.for_limits.insert((limit, ask)),
            Obstacle::Locality(until) => {
                self.for_preferences.insert((until, ask));
                let entry = (ask, *self.parkings.at(ask));
                for place in
                    local.preferences().into_iter().flat_map(|it| places(it, local.awaits_hosts))
                {
                    self.by_place.entry(place).or_default().push(entry);
                    self.entries += 1;
                }
                if self.entries > 2 * self.after_last_sweep + self.parkings.extent() {
                    self.sweep();
                }
            }
        }
    }

    pub(super) fn remove(&mut self, obstacle: Obstacle, ask: AskIndex, local: &LocalAsk) {
        self.len -= 1;
        match obstacle {
            Obstacle::Gate => {}
            Obstacle::Room => self.for_room.remove(local.partition.0.into(), ask),
            Obstacle::Limit(limit) => _ = self.for_limits.remove(&(limit, ask)),
            Obstacle::Locality(until) => {
                self.for_preferences.remove(&(until, ask));
                self.parkings[ask] = self.parkings[ask].wrapping_add(1);
            }
        }
    }

    fn sweep(&mut self) {
        self.by_place.retain(|_, asks| {
            asks.retain(|&(ask, parking)| self.parkings[ask] == parking);
            !asks.is_empty()
        });
        self.entries = self.by_place.values().map(Vec::len).sum();
        self.after_last_sweep = self.entries;
    }

    /// In the order of their indices. Those at a gate are found through their app.
    pub(super) fn by(&self, obstacle: Obstacle) -> Vec<AskIndex> {
        fn under<K: Ord + Copy>(set: &BTreeSet<(K, AskIndex)>, key: K) -> Vec<AskIndex> {
            set.range((key, AskIndex(0))..).take_while(|it| it.0 == key).map(|it| it.1).collect()
        }
        match obstacle {
            Obstacle::Room => {
                let mut all = self.for_room.items();
                all.sort_unstable();
                all
            }
            Obstacle::Limit(limit) if !self.for_limits.is_empty() => under(&self.for_limits, limit),
            Obstacle::Locality(until) => under(&self.for_preferences, until),
            _ => Vec::new(),
        }
    }

    /// The asks that wait for room, and would fit in this much.
    pub(super) fn fitting(
        &self,
        partition: Partition,
        room: &Resources,
        found: &mut Vec<AskIndex>,
    ) {
        self.for_room.each(|group| group == u64::from(partition.0), room, |ask| found.push(ask));
    }

    /// The asks that prefer the place.
    pub(super) fn preferring(&mut self, place: NameKey, found: &mut Vec<AskIndex>) {
        let Some(asks) = self.by_place.get_mut(&place) else { return };
        self.entries -= asks.len();
        asks.retain(|&(ask, parking)| self.parkings[ask] == parking);
        self.entries += asks.len();
        found.extend(asks.iter().map(|it| it.0));
    }

    /// The ask whose delay ends first, and when.
    pub(super) fn next_delay_to_end(&self) -> Option<(Time, AskIndex)> {
        self.for_preferences.first().copied().filter(|it| it.0 != Time::NEVER)
    }
}
