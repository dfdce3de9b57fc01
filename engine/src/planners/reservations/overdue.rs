//! Finding the asks that smaller ones keep passing. They may reserve whatever the settings say of
//! their size, and also where reservations were never turned on.

use std::collections::HashMap;

use super::stalls;
use crate::core::{AskIndex, Core};
use crate::model::{AskId, Partition, Resources, Time};
use crate::rules::patience::OVERDUE;

#[derive(Default)]
pub(super) struct Overdue {
    next_look: Time,
    /// The cluster's count of releases at the last look.
    released: u64,
    /// How many containers each ask that can be passed had been granted then.
    granted: HashMap<AskId, u32>,
    /// Those that had got nothing since the look before.
    asks: HashMap<AskIndex, AskId>,
    /// The size classes that no node could hold.
    hopeless: HashMap<Partition, u64>,
}

impl Overdue {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.asks.is_empty()
    }

    pub(super) fn has(&self, core: &Core, ask: AskIndex) -> bool {
        self.asks.get(&ask) == Some(&core.requests()[ask].id)
    }

    /// Whether a ready ask is overdue, and comes before every other that some node could hold.
    pub(super) fn is_next(&self, core: &Core, ask: AskIndex) -> bool {
        let partition = core.cx().partitions().of_app(core.requests()[ask].app);
        let classes = || !self.hopeless.get(&partition).copied().unwrap_or(0);
        self.has(core, ask) && core.first_ask(partition.root(), classes()) == Some(ask)
    }

    /// It sets no deadline: nothing is passed unless containers end, and those bring passes.
    #[inline]
    pub(super) fn look_if_due(&mut self, core: &Core) {
        if self.next_look <= core.cx().now() {
            self.look(core);
        }
    }

    #[cold]
    fn look(&mut self, core: &Core) {
        let cx = core.cx();
        let released = cx.shared().turnover().0;
        if released - self.released < stalls::patience(core, 0) {
            self.next_look = cx.now() + OVERDUE / 10;
            return;
        }
        (self.next_look, self.released) = (cx.now() + OVERDUE, released);
        self.asks.clear();
        let before = std::mem::take(&mut self.granted);
        cx.partitions().all().for_each(|partition| self.look_in(core, partition, &before));
    }

    fn look_in(&mut self, core: &Core, partition: Partition, before: &HashMap<AskId, u32>) {
        let (requests, apps) = (core.requests(), core.order().apps_beneath(partition.root()));
        // With those that only have containers: a small ask that always fits never waits.
        let asks = || apps.iter().flat_map(|&app| requests.of_app(app));
        let sizes = asks().map(|&ask| Resources::clone(&requests[ask].size));
        let least = sizes.chain(mean_container(core)).reduce(|mut least, size| {
            least.combine(&size, u64::min);
            least
        });
        let (classes, mut judged, mut hopeless) = (core.nodes().pool(partition).classes(), 0, 0);
        for &ask in asks().filter(|&&ask| requests[ask].is_contender()) {
            let local = &requests[ask];
            if !local.is_restricted && classes.is_uniform(local.class) && !local.class.is_in(judged)
            {
                judged |= local.class.bit();
                hopeless |= core.published_nodes_for(ask).next().map_or(local.class.bit(), |_| 0);
            }
            // The smallest that runs anywhere fits in whatever comes free.
            let is_smallest = least.as_ref().is_some_and(|least| local.size.fits_in(least));
            let can_be_passed =
                (local.is_restricted || !is_smallest) && !local.class.is_in(hopeless);
            if let Some(open) = local.shared.as_ref().filter(|_| can_be_passed) {
                let granted = open.demand.granted();
                self.granted.insert(local.id, granted);
                self.asks
                    .extend((before.get(&local.id) == Some(&granted)).then_some((ask, local.id)));
            }
        }
        self.hopeless.insert(partition, hopeless);
    }
}

/// It stands for the containers of asks that closed on other shards, which this one never sees.
fn mean_container(core: &Core) -> Option<Resources> {
    let shared = core.cx().shared();
    let used = core.cx().partitions().all().map(|it| shared.used_by(shared.all_shards(), it));
    let (used, live) = (used.reduce(|sum, it| sum.plus(&it))?, shared.turnover().1);
    (live > 0).then(|| Resources::from_fn(used.width(), |kind| used.get(kind).div_ceil(live)))
}
