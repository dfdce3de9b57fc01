//! Whether a gang can start now, and where, beside a booking that it must not delay.

use std::borrow::Cow;

use super::booking::Booking;
use super::want::{Scene, Shape, Widest};
use crate::model::{ByName, Member, NameKey};
use crate::rules::Room;
use crate::rules::gang_fit::{Offer, Placed};
use crate::shared::NodeState;

/// A gang that may run anywhere is placed on the first nodes that have so many times the room that it
/// needs, and some more, so that an empty cluster costs no look at every node.
const CHOICE_FACTOR: u64 = 2;
const LEAST_CHOICE: usize = 64;

/// What a gang may use of the free room.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    /// All of it.
    Open,
    /// All of it, since it ends in time. It takes the booked nodes first.
    Before(&'a Booking),
    /// What the booking does not keep.
    Beside(&'a Booking),
}

impl Way<'_> {
    #[inline]
    fn room_on<'n>(self, scene: Scene<'_>, node: &'n NodeState) -> Cow<'n, Room> {
        let mut room = Cow::Borrowed(&node.room);
        if let Self::Beside(booking) = self
            && let Some(kept) = booking.kept_on(node.site.node)
        {
            room.to_mut().set_aside(kept, scene.core.cx().config().gpu_in(kept));
        }
        room
    }
}

struct Bound {
    shape: Shape,
    is_beside_booking: bool,
    most: u64,
    /// After a grant it still holds, but may be too high.
    is_loose: bool,
}

/// At most how many containers of each shape fit in one domain. Many gangs wait and few differ, so most
/// are passed over without a look at any node. It holds for one partition, until a node gains room.
#[derive(Default)]
pub(super) struct Bounds(Vec<Bound>);

/// Further shapes are left to the placement, so that the search of the list stays short.
const MOST_BOUNDS: usize = 64;

impl Bounds {
    pub(super) fn note_grant(&mut self) {
        self.0.iter_mut().for_each(|it| it.is_loose = true);
    }

    pub(super) fn note_new_booking(&mut self) {
        self.0.retain(|it| !it.is_beside_booking);
    }

    /// It goes by the widest kind of member, and errs towards yes.
    #[inline]
    pub(super) fn may_fit(&mut self, scene: Scene<'_>, way: Way<'_>) -> bool {
        let (want, is_beside_booking) = (scene.want, matches!(way, Way::Beside(_)));
        if !want.total.fits_in(scene.map.free()) {
            return false;
        }
        let Some(Widest { kind, count, shape }) = want.widest else { return true };
        let at = self
            .0
            .iter()
            .position(|it| (it.shape, it.is_beside_booking) == (shape, is_beside_booking));
        match at.map(|at| &self.0[at]) {
            Some(bound) if !bound.is_loose || bound.most < count => return count <= bound.most,
            None if self.0.len() == MOST_BOUNDS => return true,
            _ => _ = at.map(|at| self.0.swap_remove(at)),
        }
        let most = most_in_a_domain(scene, &want.gang.members[kind], way);
        self.0.push(Bound { shape, is_beside_booking, most, is_loose: false });
        count <= most
    }
}

fn most_in_a_domain(scene: Scene<'_>, member: &Member, way: Way<'_>) -> u64 {
    let nodes = scene.map.open_to(&member.size, scene.want.partition());
    let slots = |node: &NodeState| u64::from(way.room_on(scene, node).slots(member));
    let Some(level) = scene.want.gang.required else { return nodes.map(slots).sum() };
    let mut domains = ByName::<u64>::default();
    for node in nodes {
        *domains.entry(node.site.domain(level).unwrap_or(NameKey::NONE)).or_default() +=
            slots(node);
    }
    domains.into_values().max().unwrap_or(0)
}

/// Of equals it takes this shard's nodes, which need no vote.
pub(super) fn place(scene: Scene<'_>, way: Way<'_>) -> Option<Vec<Placed>> {
    let Scene { core, map, want } = scene;
    let (gang, here) = (&want.gang, core.cx().id());
    let open = || map.open_to(&want.least, want.partition()).filter(scene.allows());
    let is_here = |node: &NodeState| node.site.node.shard() == here;
    let elsewhere = (core.cx().others() != 0).then(|| open().filter(|it| !is_here(it)));
    let nodes = open().filter(|it| is_here(it)).chain(elsewhere.into_iter().flatten());
    let is_simple = matches!(way, Way::Open)
        && (gang.required, gang.preferred) == (None, None)
        && matches!(&gang.members[..], [only] if only.constraints.as_ref().is_none_or(|it| !it.counts()));
    let rank_of = |node: &NodeState| {
        let is_spare = matches!(way, Way::Before(it) if it.kept_on(node.site.node).is_none());
        u64::from(is_spare) << 1 | u64::from(!is_here(node))
    };
    scene.with_fit(|fit| {
        let (mut offers, mut slots) = (Vec::with_capacity(LEAST_CHOICE), 0);
        let enough = if is_simple { CHOICE_FACTOR * fit.wanted() } else { u64::MAX };
        for node in nodes {
            let room = way.room_on(scene, node);
            let here = fit.kinds().map(|kind| u64::from(fit.slots(kind, &node.site, &room)));
            if let here @ 1.. = here.sum::<u64>() {
                offers.push(Offer::new(&node.site, room.into_owned(), rank_of(node)));
                slots += here;
            }
            if slots >= enough && offers.len() >= LEAST_CHOICE {
                break;
            }
        }
        (slots >= fit.wanted()).then(|| fit.tightest(&mut offers, gang.required, gang.preferred))?
    })
}
