//! The utilization threshold of fair queues: an ask preempts only if the nodes that it may run on
//! are busy. Drained nodes, or idle GPUs of another model, are no help to it and do not count.

use std::collections::HashMap;

use super::victims::could_run_on;
use crate::core::{AskIndex, Class, Core};
use crate::model::{Partition, Resources, floor};

/// It holds for one round.
#[derive(Default)]
pub(super) struct Threshold {
    /// For the asks whose size alone tells where they may run.
    by_class: HashMap<(Partition, Class), bool>,
}

impl Threshold {
    pub(super) fn is_passed(&mut self, core: &Core, ask: AskIndex) -> bool {
        let local = &core.requests()[ask];
        let partition = core.cx().partitions().of_app(local.app);
        let classes = core.nodes().pool(partition).classes();
        if local.is_restricted || !classes.is_uniform(local.class) {
            return are_nodes_busy(core, ask);
        }
        *self.by_class.entry((partition, local.class)).or_insert_with(|| are_nodes_busy(core, ask))
    }
}

/// Whether more than the threshold of some type is in use on them.
fn are_nodes_busy(core: &Core, ask: AskIndex) -> bool {
    let (cx, mut total, mut used) = (core.cx(), Resources::ZERO, Resources::ZERO);
    let partition = cx.partitions().of_app(core.requests()[ask].app);
    if cx.others() != 0 {
        for node in core.published_nodes_for(ask).filter(|it| it.id.shard() != cx.id()) {
            total.add(&node.size);
            used.add(&node.used);
        }
        // What is published of a node includes the room that is held there.

        used.combine(&cx.shared().used_by(cx.others(), partition), u64::min);
    }
    for (index, node) in core
        .nodes()
        .iter()
        .filter(|it| it.0.partition() == partition && could_run_on(core, ask, it.0))
    {
        total.add(&node.size);
        used.add(&node.used);
        if node.holds > 0 {
            core.holds().each_on(index).for_each(|hold| used.subtract(&hold.size));
        }
    }
    let threshold = cx.config().preemption.as_ref().map_or(1.0, |it| it.fair.utilization_threshold);
    total.amounts().any(|(kind, total)| used.get(kind) > floor(total as f64 * threshold))
}
