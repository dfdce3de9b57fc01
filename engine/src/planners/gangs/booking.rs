//! When and where the booked gang will fit, and what must stay free until then.
//!
//! It books the nodes that are busy now before those that are free, so that as much as can be is left
//! for others. If it must wait for a container with no estimate, it books those nearest to having room.

use std::collections::BTreeMap;

use super::map::Map;
use super::want::Scene;
use crate::collections::Dense;
use crate::model::{AppId, ByName, Member, NameKey, NodeId, NodeSlot, Resources, Time};
use crate::rules::Room;
use crate::rules::gang_fit::{Fit, Offer, Placed, by_domain};
use crate::shared::{Gang, NodeState, Role, Tenant};
use crate::sync::Arc;

/// A booking that took a look at more nodes than this is made again only after so many of them have
/// changed. Its start may meanwhile be later than it need be.
const ALWAYS_AFRESH: usize = 512;
const CHANGES_DIVISOR: usize = 8;

/// One booked node.
pub(super) struct Spot {
    pub(super) node: NodeId,
    /// What the members there add up to.
    claim: Resources,
    /// The part of that which no container will give back in time.
    pub(super) kept: Resources,
    /// The part of the claim that is not free, from 0 to 1.
    gap: f64,
}

pub(super) struct Booking {
    pub(super) gang: Arc<Gang>,
    pub(super) placed: Vec<Placed>,
    /// None if no estimate tells.
    pub(super) start: Option<Time>,
    /// Sorted by their slots.
    pub(super) spots: Vec<Spot>,
    /// Whether the core has yet to be told what is kept.
    pub(super) is_news: bool,
    effort: usize,
    changes: usize,
    is_void: bool,
}

/// Where each node is among the offers of a search, for its memory.
pub(super) type Scratch = Dense<NodeSlot, usize>;

impl Booking {
    /// None if the gang would not fit even once every other app has ended. It waits for masters, which
    /// last longest, only if it must.
    pub(super) fn make(scene: Scene<'_>, scratch: &mut Scratch) -> Option<Self> {
        let gang = &scene.want.gang;
        let (placed, start, effort) = scene.with_fit(|fit| {
            let by_estimates = Forecast::new(scene, fit, scratch).earliest();
            by_estimates
                .or_else(|| nearest(scene, fit, |it| it.role != Role::Master))
                .or_else(|| nearest(scene, fit, |it| it.role != Role::Master || it.app != gang.app))
        })?;
        Some(Self { effort, ..Self::of(scene.map, gang, placed, start) })
    }

    /// The apps whose masters must end before the gang fits. They may use what is kept, or they could
    /// not finish.
    pub(super) fn awaited_apps(&self, map: &Map) -> Vec<AppId> {
        let is_master = |it: &Tenant| it.role == Role::Master;
        let spots = self.spots.iter().filter(|it| self.start.is_none() && it.gap > 0.0);
        let blocked = spots.filter_map(|spot| {
            let node = map.get(spot.node, self.gang.partition)?;
            let fits = || spot.claim.fits_in(&node.room_without(|it| !is_master(it)).free);
            (node.tenants.iter().any(is_master) && !fits()).then_some(&node.tenants)
        });
        let apps = blocked.flatten().filter(|it| is_master(it)).map(|it| it.app);
        let mut apps: Vec<_> = apps.filter(|&it| it != self.gang.app).collect();
        apps.sort_unstable();
        apps
    }

    pub(super) fn of(
        map: &Map,
        gang: &Arc<Gang>,
        placed: Vec<Placed>,
        start: Option<Time>,
    ) -> Self {
        let mut by_slot = placed.clone();
        by_slot.sort_by_key(|it| it.node.slot());
        let spot = |it: &Placed| Spot {
            node: it.node,
            claim: gang.members[it.kind].size.times(it.count),
            kept: Resources::ZERO,
            gap: 0.0,
        };
        let mut spots: Vec<_> = by_slot.iter().map(spot).collect();
        spots.dedup_by(|later, first| {
            let is_same = later.node == first.node;
            if is_same {
                first.claim.add(&later.claim);
            }
            is_same
        });
        let mut booking = Self {
            gang: gang.clone(),
            placed,
            start,
            spots,
            is_news: true,
            effort: 0,
            changes: 0,
            is_void: false,
        };
        (0..booking.spots.len()).for_each(|at| booking.refresh(map, at));
        booking
    }

    fn refresh(&mut self, map: &Map, at: usize) {
        let spot = &mut self.spots[at];
        let Some(node) = map.get(spot.node, self.gang.partition) else {
            self.is_void = true;
            return;
        };
        let mut kept = spot.claim.clone();
        let ending = node.tenants.iter().take_while(|it| Some(it.end) <= self.start);
        ending.for_each(|tenant| kept.reduce(&tenant.size));
        self.is_void |= self.start.is_some() && !kept.fits_in(&node.room.free);
        self.is_news |= kept != spot.kept;
        (spot.kept, spot.gap) = (kept, gap(&spot.claim, &node.room));
    }

    pub(super) fn note_change(&mut self, map: &Map, node: NodeSlot) {
        self.changes += 1;
        if let Ok(at) = self.spots.binary_search_by_key(&node, |spot| spot.node.slot()) {
            self.refresh(map, at);
        }
    }

    /// For one of its own grants, after which it stands as it is.
    pub(super) fn forget_changes(&mut self) {
        if self.effort <= ALWAYS_AFRESH {
            self.changes = 0;
        }
    }

    pub(super) fn is_out_of_date(&self, now: Time, must_be_exact: bool) -> bool {
        let tolerated = if must_be_exact || self.effort <= ALWAYS_AFRESH {
            0
        } else {
            self.effort / CHANGES_DIVISOR
        };
        let is_overdue = self.start.is_some_and(|it| it <= now);
        self.is_void
            || self.changes > if is_overdue { tolerated / CHANGES_DIVISOR } else { tolerated }
    }

    /// None for a node that is not booked.
    pub(super) fn kept_on(&self, node: NodeId) -> Option<&Resources> {
        let at = self.spots.binary_search_by_key(&node.slot(), |spot| spot.node.slot());
        at.ok().map(|at| &self.spots[at].kept)
    }

    /// It falls as the booked nodes come free.
    pub(super) fn gap(&self) -> f64 {
        self.spots.iter().map(|spot| spot.gap).sum()
    }

    /// Whether every booked node has room now.
    pub(super) fn has_come_free(&self, map: &Map) -> bool {
        self.spots.iter().all(|spot| spot.gap == 0.0)
            && holds_all(&self.gang.members, &self.placed, |node| {
                map.get(node, self.gang.partition).map(|it| it.room.clone())
            })
    }
}

/// Whether the members fit where they are placed.
pub(super) fn holds_all(
    members: &[Member],
    placed: &[Placed],
    room_of: impl Fn(NodeId) -> Option<Room>,
) -> bool {
    let mut rooms = BTreeMap::new();
    placed.iter().all(|&Placed { node, kind, count }| {
        let room = rooms.entry(node).or_insert_with(|| room_of(node).unwrap_or_default());
        let fits = room.slots(&members[kind]) >= count;
        room.take(&members[kind], count);
        fits
    })
}

/// The largest part of any type of `size` that is missing.
pub(super) fn gap(size: &Resources, room: &Room) -> f64 {
    let missing = |(kind, wanted): (_, u64)| match room.free.get(kind) {
        0 => 1.0,
        free if free >= wanted => 0.0,
        free => (wanted - free) as f64 / wanted as f64,
    };
    size.amounts().map(missing).fold(0.0, f64::max)
}

/// Where the members go, when, and how many nodes were looked at.
type Found = (Vec<Placed>, Option<Time>, usize);

/// The nodes' rooms, as their containers end one after another.
struct Forecast<'a> {
    scene: Scene<'a>,
    fit: &'a Fit<'a>,
    offers: Vec<Offer<'a>>,
    /// By offer and kind, how many members fit.
    on_node: Vec<u32>,
    positions: &'a mut Scratch,
    /// For each domain, the position of its first count in `slots`.
    domains: ByName<usize>,
    /// By domain and kind, at most how many members fit. Those of the whole partition come first.
    slots: Vec<u64>,
    /// The domains that may hold them all, and have changed since they were tried.
    promising: Vec<NameKey>,
}

impl<'a> Forecast<'a> {
    fn new(scene: Scene<'a>, fit: &'a Fit<'a>, positions: &'a mut Scratch) -> Self {
        let likely = 2 * fit.wanted().min(ALWAYS_AFRESH as u64) as usize + 64;
        Self {
            scene,
            fit,
            offers: Vec::with_capacity(likely),
            on_node: Vec::with_capacity(likely),
            positions,
            domains: ByName::default(),
            slots: vec![0; fit.members.len()],
            promising: Vec::new(),
        }
    }

    fn earliest(mut self) -> Option<Found> {
        let Scene { core, map, want } = self.scene;
        let (allows, now) = (self.scene.allows(), core.cx().now());
        map.ends(want.partition()).next()?;
        map.open_to(&want.least, want.partition())
            .filter(allows)
            .for_each(|node| self.advance(node, None));
        let mut time = now;
        for (end, node) in map.ends(want.partition()).filter(|it| allows(&it.1)) {
            if end > time
                && let Some(found) = self.try_promising(time)
            {
                return Some(found);
            }
            time = time.max(end);
            self.advance(node, Some(end));
        }
        self.try_promising(time)
    }

    fn domain_of(&self, offer: &Offer<'_>) -> NameKey {
        self.scene.want.gang.required.and_then(|it| offer.site.domain(it)).unwrap_or(NameKey::NONE)
    }

    /// Offers the room that the node will have at that time.
    fn advance(&mut self, node: &'a NodeState, time: Option<Time>) {
        let (position, fit) = (self.positions.at(node.site.node.slot()), self.fit);
        let (kinds, room) = (fit.members.len(), node.room_without(|it| Some(it.end) <= time));
        match self.offers.get_mut(*position).filter(|it| std::ptr::eq(it.site, &node.site)) {
            Some(known) => known.room = room,
            None => {
                *position = self.offers.len();
                let rank = fit.kinds().map(|kind| u64::from(node.room.slots(&fit.members[kind])));
                self.offers.push(Offer::new(&node.site, room, rank.sum()));
                self.on_node.resize(self.offers.len() * kinds, 0);
            }
        }
        let at = *position;
        let (domain, mut first, mut holds_all) = (self.domain_of(&self.offers[at]), 0, true);
        if domain != NameKey::NONE {
            first = *self.domains.entry(domain).or_insert(self.slots.len());
            self.slots.resize(self.slots.len().max(first + kinds), 0);
        }
        for kind in fit.kinds() {
            let new = fit.slots(kind, &node.site, &self.offers[at].room);
            let old = std::mem::replace(&mut self.on_node[at * kinds + kind], new);
            let slots = &mut self.slots[first + kind];
            *slots = *slots + u64::from(new) - u64::from(old);
            holds_all &= *slots >= fit.counts[kind].into();
        }
        if holds_all && !self.promising.contains(&domain) {
            self.promising.push(domain);
        }
    }

    fn try_promising(&mut self, time: Time) -> Option<Found> {
        self.promising.sort_unstable();
        let placed =
            std::mem::take(&mut self.promising).into_iter().find_map(|domain| match domain {
                NameKey::NONE => self.fit.by_rank(&self.offers),
                _ => self.fit.by_rank(
                    &self
                        .offers
                        .iter()
                        .filter(|it| self.domain_of(it) == domain)
                        .cloned()
                        .collect::<Vec<_>>(),
                ),
            })?;
        Some((placed, Some(time), self.offers.len()))
    }
}

/// Of the nodes that will have room once some containers have ended, those that are nearest to it.
fn nearest(scene: Scene<'_>, fit: &Fit<'_>, ends: impl Fn(&Tenant) -> bool) -> Option<Found> {
    let Scene { map, want, .. } = scene;
    let largest = fit
        .kinds()
        .map(|kind| &fit.members[kind])
        .max_by_key(|it| (it.gpu, it.size.memory_mb()))?;
    let rank_of = |node: &NodeState| (gap(&largest.size, &node.room) * 1e6) as u64;
    let offers = map.all(want.partition()).filter(scene.allows()).map(|node| {
        let mut offer = Offer::new(&node.site, node.room.clone(), rank_of(node));
        offer.last_resort = Some(Box::new(node.room_without(&ends)));
        offer
    });
    let mut offers: Vec<_> = offers.collect();
    let effort = offers.len();
    let placements =
        by_domain(&mut offers, want.gang.required).filter_map(|domain| fit.by_rank(domain));
    let missing = |it: &Placed| {
        let room = map.get(it.node, want.partition()).map(|node| &node.room)?;
        Some(
            (gap(&fit.members[it.kind].size.times(it.count), room) * 1e6) as u64
                * u64::from(it.count),
        )
    };
    let placed = placements.min_by_key(|placed| placed.iter().filter_map(missing).sum::<u64>());
    // Of several kinds, the first may have taken a bit of each node that the next needs whole.
    let placed = placed.or_else(|| {
        offers.iter_mut().for_each(|it| *it = Offer::new(it.site, it.largest_room().clone(), 0));
        by_domain(&mut offers, want.gang.required).find_map(|domain| fit.by_rank(domain))
    })?;
    Some((placed, None, effort))
}
