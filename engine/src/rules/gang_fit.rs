//! Which nodes a gang's members take, of some that are offered.
//!
//! The kinds are placed one after another, the largest first, and none is moved again. For one kind
//! that finds a placement whenever there is one. For several it can miss a very tight one.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::Room;
use crate::model::{ByName, Level, Member, NameKey, NodeId, Site};

/// A node on offer.
#[derive(Clone)]
pub(crate) struct Offer<'a> {
    pub(crate) site: &'a Site,
    pub(crate) room: Room,
    /// A larger room, which is used only once every `room` is full.
    pub(crate) last_resort: Option<Box<Room>>,
    /// The lowest is taken first.
    pub(crate) rank: u64,
    /// At the level that the offers were last grouped by.
    domain: NameKey,
}

impl<'a> Offer<'a> {
    #[inline]
    pub(crate) fn new(site: &'a Site, room: Room, rank: u64) -> Self {
        Self { site, room, last_resort: None, rank, domain: NameKey::NONE }
    }

    pub(crate) fn largest_room(&self) -> &Room {
        self.last_resort.as_deref().unwrap_or(&self.room)
    }
}

/// So many members of one kind, on one node.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Placed {
    pub(crate) node: NodeId,
    pub(crate) kind: usize,
    pub(crate) count: u32,
}

/// The offers in each domain of the level, or all of them for none. Nodes that lack it are left out.
pub(crate) fn by_domain<'s, 'a>(
    offers: &'s mut [Offer<'a>],
    level: Option<Level>,
) -> impl Iterator<Item = &'s [Offer<'a>]> {
    let domain = |site: &Site| level.and_then(|it| site.domain(it)).unwrap_or(NameKey::NONE);
    offers.iter_mut().for_each(|offer| offer.domain = domain(offer.site));
    offers.sort_by_cached_key(|offer| offer.domain);
    let domains = offers.chunk_by(|a, b| a.domain == b.domain);
    domains.filter(move |it| level.is_none() || it[0].domain != NameKey::NONE)
}

/// What is to be placed.
pub(crate) struct Fit<'a> {
    pub(crate) members: &'a [Member],
    /// By kind.
    pub(crate) counts: &'a [u32],
    /// How many running containers count under a key of the constraints. With None nothing runs, and
    /// any company that a member needs is taken to be there.
    pub(crate) running: Option<&'a dyn Fn(NameKey) -> u32>,
}

impl Fit<'_> {
    /// At most so many of a kind go on the node.
    #[inline]
    pub(crate) fn slots(&self, kind: usize, site: &Site, room: &Room) -> u32 {
        let member = &self.members[kind];
        match (room.slots(member), &member.constraints) {
            (0, _) => 0,
            _ if !member.accepts(site) => 0,
            (slots, None) => slots,
            (slots, Some(it)) => slots.min(it.allowance(site, |key| self.count(key))),
        }
    }

    fn count(&self, key: NameKey) -> u32 {
        self.running.map_or(0, |count| count(key))
    }

    /// The kinds that are wanted.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(|&kind| self.counts[kind] > 0)
    }

    pub(crate) fn wanted(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }

    fn slots_in(&self, kind: usize, offers: &[Offer<'_>]) -> u64 {
        offers.iter().map(|it| u64::from(self.slots(kind, it.site, it.largest_room()))).sum()
    }

    /// At most so many of the members go on these nodes.
    pub(crate) fn most_in(&self, offers: &[Offer<'_>]) -> u64 {
        self.kinds().map(|kind| self.slots_in(kind, offers).min(self.counts[kind].into())).sum()
    }

    /// In the tightest domain that holds them all: of the `preferred` level, or else of the next wider
    /// one, up to that which is `required`.
    pub(crate) fn tightest(
        &self,
        offers: &mut Vec<Offer<'_>>,
        required: Option<Level>,
        preferred: Option<Level>,
    ) -> Option<Vec<Placed>> {
        if required.is_none() && preferred.is_none() {
            return self.by_rank(offers);
        }
        offers.retain(|offer| required.is_none_or(|it| offer.site.domain(it).is_some()));
        let narrower = preferred.map(|it| levels_from(it, required, offers)).unwrap_or_default();
        narrower.into_iter().map(Some).chain([required]).find_map(|level| {
            let roomy = by_domain(offers, level).filter(|it| self.most_in(it) == self.wanted());
            let mut domains: Vec<_> = roomy.collect();
            domains.sort_by_cached_key(|domain| {
                let slots: u64 = self.kinds().map(|kind| self.slots_in(kind, domain)).sum();
                (slots, domain.iter().map(|offer| offer.rank).max())
            });
            domains.into_iter().find_map(|domain| self.fill(domain, true))
        })
    }

    /// On the nodes of the lowest rank, and of equals in the smallest gaps.
    pub(crate) fn by_rank(&self, offers: &[Offer<'_>]) -> Option<Vec<Placed>> {
        self.fill(offers, false)
    }

    fn fill(&self, offers: &[Offer<'_>], is_compact: bool) -> Option<Vec<Placed>> {
        let mut kinds: Vec<_> = self.kinds().collect();
        // One whose place depends on other containers comes after them.
        kinds.sort_by_key(|&kind| {
            let Member { size, gpu, constraints, .. } = &self.members[kind];
            let follows = constraints.as_ref().is_some_and(|it| it.follows_others());
            (follows, Reverse((*gpu, size.memory_mb(), size.milli_cpu())))
        });
        let has_last_resort = offers.iter().any(|offer| offer.last_resort.is_some());
        let mut filling = Filling {
            fit: self,
            offers: Cow::Borrowed(offers),
            is_revisited: has_last_resort || kinds.len() > 1,
            is_compact,
            added: ByName::default(),
            placed: Vec::new(),
        };
        for kind in kinds {
            let mut left = filling.place(kind, self.counts[kind], |offer| &offer.room);
            if left > 0 && has_last_resort {
                left = filling.place(kind, left, |offer| offer.largest_room());
            }
            if left > 0 {
                return None;
            }
        }
        Some(filling.placed)
    }
}

/// `preferred` and each wider level, short of `required`.
fn levels_from(preferred: Level, required: Option<Level>, offers: &[Offer<'_>]) -> Vec<Level> {
    let Some(offer) = offers.iter().find(|it| it.site.domain(preferred).is_some()) else {
        return Vec::new();
    };
    let upwards = [Level::NODE].into_iter().chain(offer.site.path().rev().map(|it| it.0));
    upwards.take_while(|&it| Some(it) != required).skip_while(|&it| it != preferred).collect()
}

struct Filling<'f, 's, 'a> {
    fit: &'f Fit<'f>,
    offers: Cow<'s, [Offer<'a>]>,
    /// Whether a node's room is looked at again after members are placed in it.
    is_revisited: bool,
    is_compact: bool,
    /// What the members so far add under the keys of the constraints.
    added: ByName<u32>,
    placed: Vec<Placed>,
}

/// An offer's position, and how many members fit there.
type Gap = (usize, u32);

impl Filling<'_, '_, '_> {
    /// Gives how many are left over.
    fn place(
        &mut self,
        kind: usize,
        mut left: u32,
        room: for<'o> fn(&'o Offer<'_>) -> &'o Room,
    ) -> u32 {
        let (fit, offers) = (self.fit, &self.offers);
        let slots = offers.iter().map(|offer| fit.slots(kind, offer.site, room(offer)));
        let mut gaps: Vec<Gap> = Vec::with_capacity(offers.len());
        gaps.extend(slots.enumerate().filter(|gap| gap.1 > 0));
        // Offers come in long runs of equals, which a stable sort only has to find.
        gaps.sort_by_key(|&(at, slots)| (offers[at].rank, slots));
        self.placed.reserve(gaps.len().min(left as usize));
        if self.is_compact {
            gaps = compact(gaps, offers, 0, left.into());
        }
        for (at, slots) in gaps {
            left -= self.place_on(kind, at, slots.min(left));
            if left == 0 {
                break;
            }
        }
        left
    }

    fn place_on(&mut self, kind: usize, at: usize, mut count: u32) -> u32 {
        let (member, site) = (&self.fit.members[kind], self.offers[at].site);
        if let Some(constraints) = &member.constraints {
            let counted = |key| self.fit.count(key) + self.added.get(&key).unwrap_or(&0);
            let is_alone = self.fit.running.is_some() && !constraints.has_company(site, counted);
            count = if is_alone { 0 } else { count.min(constraints.allowance(site, counted)) };
            for key in constraints.keys(site) {
                *self.added.entry(key).or_default() += count;
            }
        }
        if count > 0 {
            self.placed.push(Placed { node: site.node, kind, count });
            if self.is_revisited {
                let Offer { room, last_resort, .. } = &mut self.offers.to_mut()[at];
                last_resort
                    .as_deref_mut()
                    .into_iter()
                    .chain([room])
                    .for_each(|it| it.take(member, count));
            }
        }
        count
    }
}

/// Orders the gaps so that the first `wanted` slots lie in few domains. At each depth of the paths it
/// takes the roomiest domains, and for the remainder the tightest that will do.
fn compact(mut gaps: Vec<Gap>, offers: &[Offer<'_>], depth: usize, mut wanted: u64) -> Vec<Gap> {
    let domain = |gap: &Gap| offers[gap.0].site.path().nth(depth).map(|it| it.1);
    gaps.sort_by_cached_key(domain);
    let slots = |group: &[Gap]| group.iter().map(|gap| u64::from(gap.1)).sum::<u64>();
    let groups = gaps.chunk_by(|a, b| domain(a).is_some() && domain(a) == domain(b));
    let mut groups: Vec<_> = groups.map(|group| (slots(group), group)).collect();
    groups.sort_by_key(|group| Reverse(group.0));
    let mut ordered = Vec::with_capacity(gaps.len());
    for at in 0..groups.len() {
        if (1..=groups[at].0).contains(&wanted) {
            let least = groups[at..].iter().rev().map(|it| it.0).find(|&it| it >= wanted);
            let tightest = groups[at..].iter().position(|it| Some(it.0) == least).unwrap_or(0);
            groups[at..=at + tightest].rotate_right(1);
        }
        match groups[at] {
            (slots, group) if group.len() > 1 && wanted > 0 && wanted < slots => {
                ordered.extend(compact(group.to_vec(), offers, depth + 1, wanted))
            }
            (_, group) => ordered.extend(group),
        }
        wanted = wanted.saturating_sub(groups[at].0);
    }
    ordered
}
