//! Which node to reserve.

use super::stalls::Stalls;
use crate::core::{AskIndex, Core, NodeIndex};
use crate::model::{Resources, floor};

/// How many nodes one reservation is chosen from. The next looks at the nodes after them.
const SAMPLE: u32 = 256;

/// Of some nodes that have no hold or booking, and on which the ask has stalled least often, the one that is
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
    let (first, count) = (start % extent.max(1), SAMPLE.min(extent));
    let wrapped = (first + count).saturating_sub(extent);
    let sample =
        (0..wrapped).chain(first..first + count - wrapped).map(|at| NodeIndex::at(partition, at));
    let times_left = stalls.times_left(core, ask);
    let rank = |is_unpreferred, node| {
        let entry =
            core.nodes().get(node).filter(|it| it.holds == 0 && local.size.fits_in(&it.size))?;
        core.gangs().kept_on(node).is_none().then_some(())?;
        let free = entry.free();
        let gap =
            |(kind, wanted): (_, u64)| wanted.saturating_sub(free.get(kind)) as f64 / wanted as f64;
        let gap = local.size.amounts().map(gap).fold(0.0, f64::max);
        Some((times_left(entry.id)?, is_unpreferred, gap.to_bits(), node))
    };
    let of_preferred = preferred.filter_map(|node| rank(false, node));
    // The first nearly always will do. The sample ascends, so only a node with more free than the
    // best so far can beat it.
    let (mut best, mut least_free) = (of_preferred.clone().min(), [0; 2]);
    sample.clone().for_each(|node| {
        let may_lead = pool.get(node).is_some_and(|it| {
            (it.holds == 0)
                & (it.size.memory_mb().saturating_sub(it.used.memory_mb()) >= least_free[0])
                & (it.size.milli_cpu().saturating_sub(it.used.milli_cpu()) >= least_free[1])
        });
        if may_lead
            && let Some(ranked) = rank(true, node).filter(|it| best.is_none_or(|best| *it < best))
        {
            best = Some(ranked);
            if let (0, _, gap, _) = ranked {
                let as_much = |wanted: u64| floor(wanted as f64 * (1.0 - f64::from_bits(gap)));
                least_free = [local.size.memory_mb(), local.size.milli_cpu()]
                    .map(|it| it.min(as_much(it) + 1));
            }
        }
    });
    let (.., first) = best?;
    if could_come_free(core, ask, first) {
        return Some(first);
    }
    let mut ranked: Vec<_> =
        of_preferred.chain(sample.filter_map(|node| rank(true, node))).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., node)| node).find(|&node| could_come_free(core, ask, node))
}

/// Whether the ask would fit there once all but the masters, which outlast the rest, have ended.
pub(super) fn could_come_free(core: &Core, ask: AskIndex, index: NodeIndex) -> bool {
    let (node, size) = (&core.nodes()[index], &core.requests()[ask].size);
    let (mut asks, mut lasting) =
        (core.containers().on_node(index).map(|it| core.ask_of(it)), node.used.clone());
    // The first few workers mostly leave enough.
    let mut workers_leave_room = || {
        asks.any(|it| {
            if !it.is_master() && !it.is_opportunistic() {
                lasting.reduce(&it.size);
            }
            size.fits_in(&node.size.less(&lasting))
        })
    };
    let masters = || {
        let asks = core.containers().on_node(index).map(|it| core.ask_of(it));
        asks.filter(|it| it.is_master()).fold(Resources::ZERO, |sum, it| sum.plus(&it.size))
    };
    !node.is_draining()
        && core.allows(ask, index)
        && core.is_within_gpu_quota(ask, index)
        && (size.fits_in(&node.free())
            || workers_leave_room()
            || size.fits_in(&node.size.less(&masters())))
}
