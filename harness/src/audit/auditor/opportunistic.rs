//! Opportunistic containers. They are in no book, and give way to the rest.

use allotter::{Container, ContainerId, NodeId};

use super::Auditor;
use crate::audit::Violation;
use crate::audit::books::Standing;
use crate::audit::containers::Kind;

impl Auditor {
    pub fn promote(&mut self, container: ContainerId) {
        self.containers.all.entry(container).and_modify(|it| it.may_be_promoted = true);
    }

    pub fn demote(&mut self, container: ContainerId) {
        if let Some(running) = self.containers.all.get_mut(&container) {
            running.may_be_demoted = true;
            running.doubt(&mut self.limits.books);
        }
    }

    pub(super) fn started(&mut self, container: &Container) -> Result<(), Violation> {
        self.change_kind(container, Kind::Opportunistic)?;
        self.check_opportunistic(container.node())
    }

    pub(super) fn promoted(&mut self, container: &Container) -> Result<(), Violation> {
        let book = self.change_kind(container, Kind::Guaranteed)?;
        let charge = self.containers.all[&container.id()].charge.clone();
        self.nodes.known(container.node())?.check(&charge.size, container.gpus(), &self.types)?;
        self.check_opportunistic(container.node())?;
        self.check_gpu_quotas(container.id())?;
        book.map_or(Ok(()), |book| self.check_limits(container, &charge, book))
    }

    pub(super) fn demoted(&mut self, container: &Container) -> Result<(), Violation> {
        self.change_kind(container, Kind::Opportunistic).map(drop)
    }

    /// Gives the book that it is now in.
    fn change_kind(&mut self, shown: &Container, kind: Kind) -> Result<Option<usize>, Violation> {
        let (id, is_guaranteed) = (shown.id(), kind == Kind::Guaranteed);
        let is_ending = self.containers.is_ending(id) || self.containers.doomed.contains(&id);
        let running = self.containers.all.get_mut(&id).filter(|it| match it.kind {
            Kind::Guaranteed => !is_guaranteed && it.may_be_demoted && !it.is_master,
            Kind::Queued | Kind::Opportunistic if is_guaranteed => it.may_be_promoted,
            Kind::Queued => true,
            Kind::Opportunistic => false,
        });
        let running = running.ok_or(Violation::ChangedUnasked(id))?;
        let node = self.nodes.known(running.node)?;
        node.leave(id, running, &self.types);
        running.post(&mut self.limits.books, -1);

        let app = self.apps.all.get(&running.charge.app).filter(|_| is_guaranteed);
        running.book = app.and_then(|app| app.books.get(running.charge.partition).copied());
        let is_changing = running.may_be_demoted
            || !running.may_become.is_empty()
            || !node.coming_partitions.is_empty();
        let is_certain = !(is_ending || running.may_end || is_changing);
        running.standing = Standing { is_certain, is_published: false };
        (running.kind, running.gpus) = (kind, shown.gpus());
        running.post(&mut self.limits.books, 1);
        node.enter(id, running, &self.types);
        Ok(running.book)
    }

    /// After a start, or a guaranteed grant, whose evictions come before it.
    pub(super) fn check_opportunistic(&self, node: NodeId) -> Result<(), Violation> {
        let host = self.nodes.0.get(&node);
        let excess =
            host.and_then(|it| it.opportunistic_excess(self.limits.may_lend(), &self.types));
        excess.map_or(Ok(()), |resource| Err(Violation::TooManyOpportunistic { node, resource }))
    }
}
