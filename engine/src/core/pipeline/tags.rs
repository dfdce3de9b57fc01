//! Counting containers under their placement tags, and waking the asks that watch those.

use super::{AskIndex, Core, NodeIndex};
use crate::core::requests::{AskState, Obstacle};
use crate::model::{Constraints, NameKey};
use crate::shared::signal;
use crate::sync::Arc;

impl Core {
    /// Whether the ask's terms let one more container go to the node now.
    #[inline(never)]
    pub(super) fn meets_terms(&self, ask: AskIndex, node: NodeIndex) -> bool {
        let (terms, site) = (self.requests[ask].terms(), self.nodes[node].site());
        let admits = |constraints| self.cx.shared().tags.admit(constraints, &site);
        terms.is_none_or(|it| it.accepts(&site) && it.counted().is_none_or(admits))
    }

    fn counted(&self, ask: AskIndex) -> Option<Arc<Constraints>> {
        self.requests[ask].terms()?.constraints.clone().filter(|it| it.counts())
    }

    /// Tells whether the upper bounds still allowed it. One that `is_running` is counted regardless.
    pub(super) fn count_tags(&mut self, ask: AskIndex, node: NodeIndex, is_running: bool) -> bool {
        let Some(constraints) = self.counted(ask) else { return true };
        let site = self.nodes[node].site();
        let is_allowed =
            |count: &dyn Fn(NameKey) -> u32| is_running || constraints.allowance(&site, count) > 0;
        let keys = constraints.keys(&site);
        let is_counted = keys.is_empty() || self.cx.shared().tags.add_if(&keys, is_allowed);
        if is_counted {
            self.terms.count(&keys);
            // Its own tag has only upper bounds.
            if constraints.carried_tags().nth(1).is_some() {
                self.tell_of_tags(&constraints);
            }
        }
        is_counted
    }

    pub(in crate::core) fn uncount_tags(&mut self, ask: AskIndex, node: NodeIndex) {
        let Some(constraints) = self.counted(ask) else { return };
        let keys = constraints.keys(&self.nodes[node].site());
        if !keys.is_empty() {
            self.cx.shared().tags.remove(keys.iter().map(|&key| (key, 1)));
            self.terms.uncount(&keys);
            self.tell_of_tags(&constraints);
        }
    }

    fn tell_of_tags(&mut self, constraints: &Constraints) {
        let watchers = constraints.carried_tags().flat_map(|tag| self.terms.watchers_of(tag));
        self.wake_watchers(watchers.collect());
        if constraints.reaches_beyond_node() {
            self.cx.shared().ring(self.cx.others(), signal::TAGS);
        }
    }

    /// After another shard has changed some count.
    pub(crate) fn follow_tags(&mut self) {
        self.wake_watchers(self.terms.all_watchers().collect());
    }

    fn wake_watchers(&mut self, asks: Vec<AskIndex>) {
        for ask in asks {
            let local = &self.requests[ask];
            if matches!(local.state, AskState::Parked(Obstacle::Room | Obstacle::Locality(_))) {
                self.requests.set_state(&mut self.order, ask, AskState::Ready);
                self.batches.has_gained_room = true;
            }
            self.note_gang_of(ask);
        }
    }
}
