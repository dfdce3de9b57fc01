//! Backfill for plain asks: one may use the room that is kept if its container will end in time, or if the
//! booked gang waits for its app to finish.

use super::booking::Booking;
use super::lines::compare_apps;
use super::map::Map;
use crate::config::Backfill;
use crate::core::{AskIndex, AskState, Core, NodeIndex};
use crate::model::AppId;

/// The first such ask in the order that has room on one of this shard's booked nodes, with that node.
pub(super) fn next_loan(
    core: &Core,
    map: &Map,
    booking: &Booking,
    awaited: &[AppId],
) -> Option<(AskIndex, NodeIndex)> {
    let (cx, partition, requests) = (core.cx(), booking.gang.partition, core.requests());
    let start = booking.start.filter(|&it| it > cx.now() && cx.config().backfill != Backfill::Off);
    let in_time = start.into_iter().flat_map(|it| core.terms().ending_within(it.since(cx.now())));
    let known = awaited.iter().filter(|&&app| cx.attempt_of(app).is_some());
    let of_awaited =
        known.flat_map(|app| requests.of_app(cx.partitions().app(app.slot(), partition)));
    let of_awaited = of_awaited
        .copied()
        .filter(|&it| !requests[it].is_opportunistic() && requests[it].gang().is_none());
    let mut asks: Vec<_> = in_time.chain(of_awaited).collect();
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
