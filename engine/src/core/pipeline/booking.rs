//! Keeping room for a booked gang, and preempting for it.
//!
//! Kept room counts as usage of its node, so no plain grant sees it. Holds are served from it all the
//! same: one that is older would otherwise wait for the gang, and the gang for it.

use super::{AskIndex, Core, NodeIndex, Observer};
use crate::model::{ContainerId, ContainerIndex, Event, Partition, ReleaseReason, Resources, Time};

impl Core {
    #[inline]
    pub(crate) fn free_with_kept(&self, index: NodeIndex) -> Resources {
        let node = &self.nodes[index];
        self.gangs
            .kept_on(index)
            .map_or_else(|| node.free(), |kept| node.size.less(&node.used.less(kept)))
    }

    /// Replaces all that is kept in the partition. The nodes must be sorted.
    pub(in crate::core) fn keep_for_gang(
        &mut self,
        partition: Partition,
        new: Vec<(NodeIndex, Resources)>,
    ) {
        let is_dropped = |node: &NodeIndex| {
            node.partition() == partition && new.binary_search_by_key(node, |it| it.0).is_err()
        };
        for node in self.gangs.kept.keys().copied().filter(is_dropped).collect::<Vec<_>>() {
            self.set_kept(node, None);
        }
        new.into_iter().for_each(|(node, amount)| self.set_kept(node, Some(amount)));
    }

    pub(in crate::core) fn set_kept(&mut self, node: NodeIndex, new: Option<Resources>) {
        let old = match new.clone() {
            Some(new) => self.gangs.kept.insert(node, new),
            None => self.gangs.kept.remove(&node),
        };
        let [old, new] = [old, new].map(Option::unwrap_or_default);
        if old != new {
            self.nodes.around(node).keep(node, &new);
            self.nodes.around(node).stop_keeping(node, &old);
            self.usage.note_other_change();
            if !old.fits_in(&new) {
                self.offer_node(node);
            }
        }
    }

    /// Grants one container out of what is kept on the node. Tells whether it could.
    pub(in crate::core) fn lend_kept(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        let size = self.requests[ask].size.clone();
        let is_granted = size.fits_in(&self.free_with_kept(node))
            && self.allows(ask, node)
            && self.has_devices_for(ask, node)
            && self.containers.spare() > 0
            && self.pass_gate(ask)
            && self.grant_on(ask, node, observer);
        if let Some(kept) = self.gangs.kept_on(node).filter(|_| is_granted) {
            self.set_kept(node, Some(kept.less(&size)));
        }
        is_granted
    }

    /// Until when preemption for a plain ask must leave the container alone.
    pub(crate) fn shielded_until(&self, container: ContainerIndex) -> Time {
        let local = self.ask_of(container);
        // An elastic member may be what makes up for a lost one.
        let is_needed = local.gang().is_some_and(|(gang, kind)| {
            local.is_essential() || gang.peek(|it| it.missing(kind) > 0)
        });
        if is_needed || self.gangs.warned.contains_key(&self.containers.id(container)) {
            return Time::NEVER;
        }
        let min_runtime = self.cx.queue(self.cx.leaf_of(local.app)).settings.preemption.min_runtime;
        min_runtime.map_or(Time::ZERO, |it| self.containers.start_of(container) + it)
    }

    pub(in crate::core) fn warn_for_gang(&mut self, victims: &[ContainerId], kill_at: Time) {
        for victim in victims.iter().filter_map(|&id| self.containers.find(id)).collect::<Vec<_>>()
        {
            self.gangs.warned.insert(self.containers.id(victim), kill_at);
            self.outbox.push(Event::PreemptionWarning(self.describe(victim), kill_at));
        }
    }

    pub(in crate::core) fn spare_for_gang(&mut self, victims: &[ContainerId]) {
        for victim in self.take_warned(victims) {
            self.outbox.push(Event::PreemptionWithdrawn(self.describe(victim)));
        }
    }

    pub(in crate::core) fn kill_for_gang(&mut self, victims: &[ContainerId]) {
        let victims = self.take_warned(victims);
        victims.iter().for_each(|&victim| self.count_preempted(victim, Time::ZERO));
        self.evict_all(&victims, ReleaseReason::Preempted);
    }

    /// Those that were warned and still run.
    fn take_warned(&mut self, victims: &[ContainerId]) -> Vec<ContainerIndex> {
        let warned = victims.iter().filter(|id| self.gangs.warned.remove(id).is_some());
        warned.filter_map(|&id| self.containers.find(id)).collect()
    }
}
