//! Which node to reserve.

use super::stalls::Stalls;
use crate::core::{AskIndex, Core, NodeIndex};
use crate::model::Resources;

/// How many nodes one reservation is chosen from. The next looks at the nodes after them.
const SAMPLE: u32 = 256;

/// Of some nodes that have no hold, and on which the ask has stalled least often, the one that is
/// nearest to having room.
pub(super) fn node_for(
    core: &Core,
    stalls: &Stalls,
    ask: AskIndex,
    next_node: &mut u32,
) -> Option<NodeIndex> {
    let local = &core.requests()[ask];
    let partition = core.cx().partitions().of_app(local.app);
    let pool = core.nodes().pool(partition);
    let (start, extent) = (*next_node, pool.extent());
    *next_node = (start + SAMPLE) % extent.max(1);
    let preferred =
        local.preferences().into_iter().flat_map(|it| pool.hosts(it).chain(pool.in_racks(it)));
    let sample =
        (0..SAMPLE.min(extent)).map(|step| NodeIndex::at(partition, (start + step) % extent));
    let candidates = preferred.map(|node| (false, node)).chain(sample.map(|node| (true, node)));
    let times_left = stalls.times_left(core, ask);
    let ranked = candidates.filter_map(|(is_unpreferred, node)| {
        let entry =
            core.nodes().get(node).filter(|it| it.holds == 0 && local.size.fits_in(&it.size))?;
        let free = entry.free();
        let gap =
            |(kind, wanted): (_, u64)| wanted.saturating_sub(free.get(kind)) as f64 / wanted as f64;
        let gap = local.size.amounts().map(gap).fold(0.0, f64::max);
        Some((times_left(entry.id)?, is_unpreferred, gap.to_bits(), node))
    });
    // The first nearly always will do, so the others are not sorted.
    let (.., first) = ranked.clone().min()?;
    if could_come_free(core, ask, first) {
        return Some(first);
    }
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., node)| node).find(|&node| could_come_free(core, ask, node))
}

/// Whether the ask would fit there once all but the masters, which outlast the rest, have ended.
pub(super) fn could_come_free(core: &Core, ask: AskIndex, index: NodeIndex) -> bool {
    let (node, size) = (&core.nodes()[index], &core.requests()[ask].size);
    let masters = || {
        let asks = core.containers().on_node(index).map(|it| core.ask_of(it));
        asks.filter(|it| it.is_master()).fold(Resources::ZERO, |sum, it| sum.plus(&it.size))
    };
    !node.is_draining()
        && core.allows(ask, index)
        && (size.fits_in(&node.free()) || size.fits_in(&node.size.less(&masters())))
}
