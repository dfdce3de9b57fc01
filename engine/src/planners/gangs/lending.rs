//! Backfill for plain asks: one whose container will end in time may use the room that is kept.

use super::booking::Booking;
use super::lines::compare_apps;
use super::map::Map;
use crate::core::{AskIndex, AskState, Core, NodeIndex};

/// The first such ask in the order that has room on one of this shard's booked nodes, with that node.
pub(super) fn next_loan(
    core: &Core,
    map: &Map,
    booking: &Booking,
) -> Option<(AskIndex, NodeIndex)> {
    let (cx, partition, requests) = (core.cx(), booking.gang.partition, core.requests());
    let start = booking.start.filter(|&it| it > cx.now())?;
    let mut asks: Vec<_> = core.terms().ending_within(start.since(cx.now())).collect();
    asks.retain(|&ask| {
        requests[ask].state != AskState::Idle
            && cx.partitions().of_app(requests[ask].app) == partition
            && requests[ask].pending() > 0
            && core.is_past_gate(ask)
    });
    asks.first()?;
    let lenders = booking.spots.iter().filter(|spot| !spot.kept.is_zero()).filter_map(|spot| {
        Some((core.nodes().pool(partition).find(spot.node)?, &map.get(spot.node, partition)?.room))
    });
    let lenders: Vec<_> = lenders.collect();
    let with_node = |ask: AskIndex| {
        let size = &requests[ask].size;
        let mut nodes =
            lenders.iter().filter(|it| it.1.slots_for(size, cx.config().gpu_in(size)) > 0);
        let (node, _) = nodes.find(|it| core.allows(ask, it.0))?;
        core.limits_admit(ask, |_| true).then_some((ask, *node))
    };
    asks.into_iter().filter_map(with_node).min_by(|a, b| {
        let [a, b] = [a.0, b.0].map(|ask| &requests[ask]);
        compare_apps(core, a.app, b.app).then((a.priority, a.arrival).cmp(&(b.priority, b.arrival)))
    })
}
