//! The events that the shards reported.

use std::sync::Arc;

use allotter::{AppId, Command, Container, ContainerId, Event, NodeId, ReleaseReason, ShardId};

use super::Auditor;
use crate::audit::apps::Wanted;
use crate::audit::asks::Charge;
use crate::audit::books::Standing;
use crate::audit::containers::{Kind, Running};
use crate::audit::{Places, Violation};

impl Auditor {
    pub fn observe(&mut self, event: &Event) {
        if let Some(shard) = answerer(event) {
            self.unanswered[shard.index()] -= 1;
        }
        if let Some(digest) = &mut self.digest {
            self.findings.event_digest = Some(digest.add(event));
        }
        let verdict = self.follow(event);
        self.judge(verdict);
    }

    fn follow(&mut self, event: &Event) -> Result<(), Violation> {
        match event {
            Event::Granted(container) => self.granted(container)?,
            Event::Released(container, reason) => self.released(container.id(), *reason)?,
            Event::PreemptionWarning(container, _) => {
                self.containers.warn(container.id())?;
                // A host that marks no turns does not tell of a kill before it is read, and another
                // shard's grant of that quota may be read first.
                if !self.turns.is_open(container.node().shard())
                    && let Some(running) = self.containers.all.get_mut(&container.id())
                {
                    running.doubt(&mut self.limits.books);
                }
                self.nodes.0.entry(container.node()).and_modify(|it| it.may_hold_room = true);
            }
            Event::PreemptionWithdrawn(container) => self.containers.unwarn(container.id())?,
            Event::GangStarted(members) => self.gangs.told(members, true)?,
            Event::GangRepaired(members) => self.gangs.told(members, false)?,
            Event::GangBroken(_, ask) => {
                self.gangs.broken(*ask).map(|()| _ = self.close_gang(*ask))?
            }
            Event::Started(container) => self.started(container)?,
            Event::Promoted(container) => self.promoted(container)?,
            Event::Demoted(container) => self.demoted(container)?,
            Event::Resized(container, size) => self.resized(container, size)?,
            Event::AppExpired(app) => self.expire(*app)?,
            Event::NodeLabelled(node, _) => self.labelled(*node)?,
            Event::Adopted(container) => self.adopted(container)?,
            Event::NotAdopted { node, app, tag, .. } => _ = self.take_awaiting(*node, *app, *tag),
            Event::NodeAdded(node) => _ = self.nodes.known(*node)?,
            Event::NodeResized(node, size) => {
                let node = self.nodes.known(*node)?;
                self.limits.shrink(node.partition, &node.size);
                node.size = self.types.read(size);
            }
            Event::NodeDraining(node) => self.nodes.known(*node)?.takes_grants = false,
            Event::NodeDrained(node) => self.nodes.expect_empty(*node)?,
            Event::NodeRemoved(id) => {
                let verdict = self.nodes.expect_empty(*id);
                self.nodes.0.remove(id).inspect(|it| self.limits.shrink(it.partition, &it.size));
                verdict?
            }
            Event::Refused(command, error) => match (&**command, &**error) {
                (Command::Release(id), allotter::Error::UnknownContainer(_))
                    if self.is_running(*id) =>
                {
                    return Err(Violation::RefusedInVain(*id));
                }
                _ => {}
            },
            // A shard's own state changes nothing in the cluster.
            _ => {}
        }
        Ok(())
    }

    fn granted(&mut self, container: &Container) -> Result<(), Violation> {
        let answered = match container.is_master() {
            true => self.take_master(container.app()).map(|charge| (None, charge)),
            false => self.asks.answered_by(container).map(|(ask, charge)| (Some(ask), charge)),
        };
        let (ask, charge) = answered.ok_or(Violation::Unasked(container.id()))?;
        let charge = self.as_borrower(container, charge)?;
        let book = self.start(container, &charge, true)?;
        // No limit on amounts refuses a borrower.
        let limited = book.filter(|_| !container.is_borrowed());
        let verdicts = [
            ask.filter(|_| !container.is_essential())
                .map_or(Ok(()), |ask| self.asks.change(ask, -1)),
            ask.map_or(Ok(()), |ask| self.gangs.granted(ask, container)),
            ask.map_or(Ok(()), |ask| self.check_domains(container, ask, &charge)),
            self.check_node(container, &charge),
            limited.map_or(Ok(()), |book| self.check_limits(container, &charge, book)),
            self.check_gpu_quotas(container.id()),
        ];
        verdicts.into_iter().for_each(|verdict| self.judge(verdict));
        Ok(())
    }

    fn check_node(&self, container: &Container, charge: &Charge) -> Result<(), Violation> {
        let (id, node) = (container.id(), container.node());
        let host = self.nodes.0.get(&node).ok_or(Violation::NodeClosed(node))?;
        if container.is_opportunistic() != charge.is_opportunistic {
            return Err(Violation::ChangedUnasked(id));
        } else if !charge.is_opportunistic {
            host.check(&charge.size, container.gpus(), &self.types)?;
            self.check_opportunistic(node)?;
        } else if !host.takes_grants {
            return Err(Violation::NodeClosed(node));
        }
        let app = self.apps.all.get(&charge.app).filter(|app| !app.has_new_blacklist);
        let objection = host.objection(charge, app.map_or(&Places::default(), |it| &it.blacklist));
        objection.map_or(Ok(()), |cause| Err(Violation::Misplaced { container: id, cause }))
    }

    /// Each attempt's master is granted only once.
    fn take_master(&mut self, app: AppId) -> Option<Arc<Charge>> {
        let master = self.apps.all.get_mut(&app)?.master.as_mut()?;
        master.due = master.due.checked_sub(1)?;
        master.is_wanted = if master.due == 0 { Wanted::No } else { Wanted::Perhaps };
        Some(master.charge.clone())
    }

    /// An adoption may pass any limit, and may come after another shard's grant that is read
    /// later. So until the next rest it counts only against the grants of its own shard.
    fn adopted(&mut self, container: &Container) -> Result<(), Violation> {
        self.adopted += 1;
        let charge = self.take_awaiting(container.node(), container.app(), container.tag());
        let app = self.apps.all.get_mut(&container.app()).filter(|_| container.is_master());
        if let Some(master) = app.and_then(|app| app.master.as_mut()).filter(|it| it.due > 0) {
            (master.is_wanted, master.revision) = (Wanted::Perhaps, None);
        }
        self.start(container, &charge.ok_or(Violation::Unasked(container.id()))?, false).map(drop)
    }

    fn take_awaiting(&mut self, node: NodeId, app: AppId, tag: u64) -> Option<Arc<Charge>> {
        let mut alike = self.awaiting_adoption.remove(&(node, app, tag))?.into_iter();
        let first = alike.next();
        if alike.len() > 0 {
            self.awaiting_adoption.insert((node, app, tag), alike.collect());
        }
        first
    }

    /// Gives the book that it is entered in.
    fn start(
        &mut self,
        container: &Container,
        charge: &Arc<Charge>,
        is_granted: bool,
    ) -> Result<Option<usize>, Violation> {
        let (id, node) = (container.id(), container.node());
        if self.is_running(id) {
            return Err(Violation::GrantedTwice(id));
        }
        let (app, host) = (self.apps.all.get(&charge.app), self.nodes.0.get_mut(&node));
        // It raced a finish, a new attempt or a node's loss, and may be gone already.
        let must_end = app.is_none_or(|app| app.is_finished || charge.attempt < app.kept_since)
            || host.as_ref().is_some_and(|host| host.is_leaving);
        let may_end = container.ask().is_none() && app.is_some_and(|app| app.has_new_attempt);
        let kind = match (container.is_opportunistic(), is_granted) {
            (false, _) => Kind::Guaranteed,
            (true, true) => Kind::Queued,
            (true, false) => Kind::Opportunistic,
        };
        let book = app.and_then(|app| app.books.get(charge.partition).copied());
        let book = book.filter(|_| kind == Kind::Guaranteed);
        // Another shard may grant up to a limit that a borrower has just passed, or that the node has left.
        let is_apart = container.is_borrowed()
            || host.as_ref().is_some_and(|it| !it.coming_partitions.is_empty());
        let is_certain =
            is_granted && !may_end && !is_apart && !self.containers.doomed.contains(&id);
        let running = Running {
            kind,
            ask: container.ask(),
            is_essential: container.is_essential(),
            has_failed: false,
            may_be_promoted: false,
            may_be_demoted: false,
            may_become: Vec::new(),
            node,
            charge: charge.clone(),
            gpus: container.gpus(),
            book,
            standing: Standing { is_certain, is_published: false },
            is_master: container.is_master(),
            is_warned: false,
            may_end,
        };
        host.into_iter().for_each(|host| host.enter(id, &running, &self.types));
        running.post(&mut self.limits.books, 1);
        self.containers.insert(id, running);
        if must_end {
            self.end(id);
        }
        Ok(book)
    }

    fn released(&mut self, id: ContainerId, reason: ReleaseReason) -> Result<(), Violation> {
        let (running, was_told) = self.containers.remove(id).ok_or(Violation::ReleasedTwice(id))?;
        if let Some(node) = self.nodes.0.get_mut(&running.node) {
            node.leave(id, &running, &self.types);
        }
        running.post(&mut self.limits.books, -1);
        let is_lost = reason == ReleaseReason::NodeLost
            || (running.has_failed && reason == ReleaseReason::Requested);
        running
            .ask
            .filter(|_| is_lost && running.is_essential)
            .inspect(|&ask| self.gangs.lost(ask));
        let needs_a_break = reason == ReleaseReason::GangBroken
            || (reason == ReleaseReason::Preempted && running.is_essential);
        let is_member = self.gangs.ended(running.ask, id, needs_a_break);
        match reason {
            ReleaseReason::GangBroken if is_member => Ok(()),
            // The warning stands in for the command that ends any other container.
            ReleaseReason::Preempted if running.is_warned => Ok(()),
            ReleaseReason::Preempted => Err(Violation::NotWarned(id)),
            ReleaseReason::Evicted | ReleaseReason::Reclaimed => (running.kind != Kind::Guaranteed)
                .then_some(())
                .ok_or(Violation::ReleasedUnasked(id)),
            ReleaseReason::AttemptEnded if running.may_end => Ok(()),
            _ => was_told.then_some(()).ok_or(Violation::ReleasedUnasked(id)),
        }
    }
}

/// The shard whose command the event answers, if it answers one.
fn answerer(event: &Event) -> Option<ShardId> {
    match event {
        Event::Released(container, ReleaseReason::Requested) => Some(container.id().shard()),
        Event::NodeAdded(node)
        | Event::NodeResized(node, _)
        | Event::NodeDraining(node)
        | Event::NodeLabelled(node, _)
        | Event::NodeRemoved(node) => Some(node.shard()),
        Event::Refused(command, _) => match &**command {
            Command::Release(container) | Command::ReleaseFailed(container) => {
                Some(container.shard())
            }
            Command::AddNode(node, _)
            | Command::ResizeNode(node, _)
            | Command::DrainNode(node)
            | Command::SetLabel(node, _)
            | Command::RemoveNode(node) => Some(node.shard()),
            _ => None,
        },
        _ => None,
    }
}
