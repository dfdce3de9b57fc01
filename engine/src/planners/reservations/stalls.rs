//! Noticing that a reserved node is not coming free.
//!
//! Nobody tells how long a container will run, so the clock here is the number of releases. A
//! reservation has stalled once the cluster has turned over twice and its node has gained nothing.
//! Each move doubles that wait, so the ask comes to outlast any container that does end.

use std::collections::HashMap;

use crate::core::{AskIndex, AskState, Core, Hold, NodeIndex};
use crate::model::{AskId, NodeId, Resources};

const TURNOVERS: u64 = 2;
/// On a cluster of a few containers, a turnover says too little.
const LEAST_RELEASES: u64 = 16;

/// How many releases to wait for, after so many earlier stalls.
pub(super) fn patience(core: &Core, stalls: u32) -> u64 {
    (TURNOVERS * core.cx().shared().turnover().1).max(LEAST_RELEASES) << stalls.min(24)
}

#[derive(Default)]
pub(super) struct Stalls(HashMap<(AskIndex, AskId), History>);

#[derive(Default)]
struct History {
    /// Since one of the ask's reservations last ended in another way.
    moves: u32,
    /// Of each reserved node: what it lacks, and since how many releases.
    reserved: HashMap<NodeIndex, (Resources, u64)>,
    /// Of each node that it has left: how often, and until how many releases it stays away.
    left: HashMap<NodeId, (u32, u64)>,
}

impl Stalls {
    /// Tells whether the reservation should be dropped, to be made again elsewhere.
    pub(super) fn must_move(&mut self, core: &Core, hold: &Hold) -> bool {
        let history = self.0.entry((hold.ask, core.requests()[hold.ask].id)).or_default();
        let (released, patience) = (core.cx().shared().turnover().0, patience(core, history.moves));
        let missing = hold.size.less(&core.really_free(hold.node));
        let (lacked, since) =
            history.reserved.entry(hold.node).or_insert((missing.clone(), released));
        let has_stalled = *lacked == missing && released - *since >= patience;
        if *lacked != missing || has_stalled {
            (*lacked, *since) = (missing, released);
        }
        let node = core.nodes()[hold.node].id;
        let must_move = has_stalled && core.published_nodes_for(hold.ask).any(|it| it.id != node);
        if must_move {
            history.reserved.remove(&hold.node);
            history.moves += 1;
            let (times, until) = history.left.entry(node).or_default();
            // Long enough for each other shard to have a turn of twice the length. Two that each
            // have a bad node could otherwise pass the reservation between them for ever.
            let turns = 2 * core.cx().shared().links.len() as u64 - 1;
            (*times, *until) = (*times + 1, released + patience * turns);
        }
        must_move
    }

    /// How often the ask has left a node, or None while it must stay away.
    pub(super) fn times_left(&self, core: &Core, ask: AskIndex) -> impl Fn(NodeId) -> Option<u32> {
        let history = self.0.get(&(ask, core.requests()[ask].id));
        move |node| match history.and_then(|it| it.left.get(&node)) {
            Some(&(times, until)) => (core.cx().shared().turnover().0 >= until).then_some(times),
            None => Some(0),
        }
    }

    /// Comes before a review makes new reservations.
    pub(super) fn forget_ended(&mut self, core: &Core) {
        self.0.retain(|&(ask, id), history| {
            let before = history.reserved.len();
            history.reserved.retain(|&node, _| core.holds().each_on(node).any(|it| it.ask == ask));
            if history.reserved.len() < before {
                history.moves = 0;
            }
            core.requests()[ask].id == id && core.requests()[ask].state != AskState::Idle
        });
    }
}
