//! Following the gangs: their starts, their losses and their ends.

use super::Core;
use crate::core::gangs::News;
use crate::core::indices::{AskIndex, NodeIndex};
use crate::core::requests::{AskState, Obstacle};
use crate::model::{ContainerId, Error, Event, ReleaseReason, Time};
use crate::shared::{Gang, Outcome, Phase, signal};
use crate::sync::{Arc, Relaxed};

impl Core {
    /// From the first gang on, it notes each node that changes.
    pub(crate) fn turn_gangs_on(&mut self) {
        if !self.gangs.is_on() && self.cx.shared().gangs.get().is_some() {
            self.gangs.turn_on(self.cx.partitions());
            self.cx.track_containers();
            self.nodes.iter().for_each(|(node, _)| self.gangs.note_node(node));
        }
    }

    pub(crate) fn take_gang_news(&mut self) -> News {
        std::mem::take(&mut self.gangs.news)
    }

    pub(crate) fn take_changed_nodes(&mut self, nodes: &mut Vec<NodeIndex>) {
        self.gangs.take_nodes(nodes);
    }

    pub(in crate::core) fn note_gang_of(&mut self, ask: AskIndex) {
        self.gangs.news.changed.extend(self.requests[ask].gang().map(|it| it.0.clone()));
    }

    /// For an ask with terms whose count was just read. Only elastic members are served in turn.
    #[inline(never)]
    pub(super) fn follow_terms(&mut self, ask: AskIndex) {
        let local = &self.requests[ask];
        if local.gang().is_some() && local.state != AskState::Idle {
            let is_at_gate = local.state == AskState::Parked(Obstacle::Gate);
            match self.gang_lets_pass(ask) {
                true if is_at_gate => {
                    self.requests.set_state(&mut self.order, ask, AskState::Ready)
                }
                false if !is_at_gate => self.park(ask, Obstacle::Gate),
                _ => {}
            }
        }
        self.note_gang_of(ask);
    }

    pub(in crate::core) fn gang_lets_pass(&self, ask: AskIndex) -> bool {
        let local = &self.requests[ask];
        local.gang().is_none_or(|(gang, _)| {
            local.pending() > 0 && gang.peek(|it| it.phase == Phase::Running)
        })
    }

    /// For a gang whose state this shard has changed, or found changed.
    pub(in crate::core) fn follow_gang(&mut self, gang: &Arc<Gang>) {
        for member in &gang.members {
            self.requests.open_at(member.ask.slot()).inspect(|&known| _ = self.recount(known));
        }
        self.gangs.news.changed.push(gang.clone());
    }

    /// For a container with terms that has ended, and has its event. `left` is how many its ask has.
    #[inline(never)]
    pub(in crate::core) fn leave_terms(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        reason: ReleaseReason,
        left: u32,
    ) {
        self.uncount_tags(ask, node);
        let local = &self.requests[ask];
        match reason {
            ReleaseReason::NodeLost => self.note_loss(ask),
            ReleaseReason::Requested | ReleaseReason::AppFinished
                if left == 0 && local.is_essential() =>
            {
                self.gangs.news.ended.extend(local.gang().map(|it| it.0.clone()))
            }
            _ => {}
        }
    }

    fn note_loss(&mut self, ask: AskIndex) {
        let local = &self.requests[ask];
        if let Some((gang, kind)) = local.gang() {
            gang.lose(kind, local.is_essential().into(), self.cx.now());
            self.cx.shared().tell_of_gang(self.cx.shared().all_shards(), gang);
            // At once, or this pass would give its room to new work.
            self.note_gang_of(ask);
        }
    }

    pub(crate) fn release_failed(&mut self, id: ContainerId) -> Result<(), Error> {
        self.containers.find(id).inspect(|&it| self.note_loss(self.containers.ask_of(it)));
        self.release_soon(id)
    }

    /// For a member of a minimum that came with its node.
    pub(super) fn note_regained(&mut self, ask: AskIndex, node: NodeIndex, start: Time) {
        if let Some((gang, kind)) = self.requests[ask].gang() {
            gang.regain(
                kind,
                gang.required.and_then(|it| self.nodes[node].site().domain(it)),
                start,
            );
            self.cx.shared().tell_of_gang(self.cx.shared().all_shards(), gang);
        }
    }

    pub(in crate::core) fn break_gang(&mut self, gang: &Gang) {
        if gang.break_up() {
            self.outbox.push(Event::GangBroken(gang.app, gang.id()));
            let shared = self.cx.shared();
            shared.gang_board().counts.broken.fetch_add(1, Relaxed);
            shared.close_asks_of(gang);
            shared.ring(shared.all_shards(), signal::GANG_BROKEN);
        }
    }

    /// Releases what is left of the gangs that are broken. It reads every gang again, since a shard that
    /// has died may not have told of its last change.
    pub(crate) fn follow_broken_gangs(&mut self) {
        let is_broken = |gang: &Gang| gang.peek(|state| state.phase == Phase::Broken);
        self.conclude_parts(|part| is_broken(&part.attempt.gang));
        for ask in self.gangs.asks.clone() {
            let local = &self.requests[ask];
            if !local.gang().is_some_and(|it| self.gangs.asks.contains(&ask) && is_broken(it.0)) {
                if local.shared.is_some() && self.cx.shared().dead_shards() != 0 {
                    self.recount(ask);
                }
                continue;
            }
            // Another shard may have broken it for a kill that this one has yet to hear of.
            let is_due = |id: &_| self.gangs.warned.get(id).is_some_and(|&it| it <= self.cx.now());
            let members = self.containers.newest_first(self.containers.of_ask(ask));
            let (victims, others): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|&it| is_due(&self.containers.id(it)));
            let victims: Vec<_> = victims.into_iter().map(|it| self.containers.id(it)).collect();
            self.close_ask(ask);
            self.kill_for_gang(&victims);
            self.evict_all(&others, ReleaseReason::GangBroken);
        }
    }

    /// For a shard that is dying. Gives the members of minimums that die with it.
    pub(super) fn members_for_ledger(&mut self) -> Vec<(Arc<Gang>, usize, u32)> {
        for at in 0..self.gangs.parts.len() {
            let part = &self.gangs.parts[at];
            part.attempt.give_up();
            if part.has_events || part.attempt.outcome() == Outcome::Won {
                self.report_part(at);
            }
        }
        let is_void =
            |ask| self.gangs.parts.iter().any(|it| !it.has_events && it.asks.contains(ask));
        let essential = self
            .gangs
            .asks
            .iter()
            .filter(|&ask| self.requests[*ask].is_essential() && !is_void(ask));
        let with_count = |&ask: &AskIndex| {
            let (gang, kind) = self.requests[ask].gang()?;
            Some((gang.clone(), kind, self.containers.count_of(ask)))
        };
        essential.filter_map(with_count).collect()
    }
}
