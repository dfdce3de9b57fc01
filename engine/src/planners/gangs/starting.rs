//! Whether a gang can start now, and where, beside a booking that it must not delay.

use std::collections::BTreeMap;

use super::booking::Booking;
use super::want::Scene;
use crate::model::{ByName, Level, Member, NameKey};
use crate::rules::Room;
use crate::rules::gang_fit::{Offer, Placed};
use crate::shared::NodeState;

/// A gang that may run anywhere is placed on the first nodes that have so many times the room that it
/// needs, and some more, so that an empty cluster costs no look at every node.
const CHOICE_FACTOR: u64 = 2;
const LEAST_CHOICE: u64 = 64;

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
    fn room_on(self, scene: Scene<'_>, node: &NodeState) -> Room {
        let mut room = node.room.clone();
        if let Self::Beside(booking) = self
            && let Some(kept) = booking.kept_on(node.site.node)
        {
            room.set_aside(kept, scene.core.cx().config().gpu_in(kept));
        }
        room
    }
}

/// The first three types of a size, a level, and whether a booking is in the way.
type Shape = ([u64; 3], Option<Level>, bool);

/// At most how many containers of each shape fit in one domain. Many gangs wait and few differ, so most
/// are passed over without a look at any node. It holds for one partition, until a node gains room.
#[derive(Default)]
pub(super) struct Bounds(BTreeMap<Shape, u64>);

impl Bounds {
    /// It errs towards yes.
    pub(super) fn may_fit(&mut self, scene: Scene<'_>, way: Way<'_>) -> bool {
        let (want, gang) = (scene.want, &scene.want.gang);
        want.total.fits_in(scene.map.free())
            && gang.members.iter().zip(&want.counts).all(|(member, &count)| {
                let shape =
                    (member.size.first_three(), gang.required, matches!(way, Way::Beside(_)));
                let bound = || most_in_a_domain(scene, member, way);
                count == 0
                    || !member.size.is_inline()
                    || u64::from(count) <= *self.0.entry(shape).or_insert_with(bound)
            })
    }
}

fn most_in_a_domain(scene: Scene<'_>, member: &Member, way: Way<'_>) -> u64 {
    let nodes = scene.map.open_to(&member.size, scene.want.partition());
    let slots = |node: &NodeState| match way {
        Way::Beside(_) => u64::from(way.room_on(scene, node).slots(member)),
        _ => u64::from(node.room.slots(member)),
    };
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
    let nodes = open().filter(|it| is_here(it)).chain(
        open().filter(|it| !is_here(it)).take(if core.cx().others() == 0 { 0 } else { usize::MAX }),
    );
    let is_simple = matches!(way, Way::Open)
        && (gang.required, gang.preferred) == (None, None)
        && matches!(&gang.members[..], [only] if only.constraints.as_ref().is_none_or(|it| !it.counts()));
    scene.with_fit(|fit| {
        let (mut offers, mut slots) = (Vec::new(), 0);
        for node in nodes {
            let room = way.room_on(scene, node);
            let here = fit.kinds().map(|kind| u64::from(fit.slots(kind, &node.site, &room))).sum::<u64>();
            if here > 0 {
                let is_spare = matches!(way, Way::Before(booking) if booking.kept_on(node.site.node).is_none());
                offers.push(Offer::new(&node.site, room, u64::from(is_spare) << 1 | u64::from(!is_here(node))));
                slots += here;
            }
            if is_simple && slots >= CHOICE_FACTOR * fit.wanted() && offers.len() as u64 >= LEAST_CHOICE {
                break;
            }
        }
        (slots >= fit.wanted()).then(|| fit.tightest(&mut offers, gang.required, gang.preferred))?
    })
}
