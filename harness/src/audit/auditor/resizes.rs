//! Containers that change their size. What one gains is judged as a grant.

use std::sync::Arc;

use allotter::{Container, ContainerId, Resources};

use super::Auditor;
use crate::audit::Violation;
use crate::audit::amounts::Amounts;
use crate::audit::asks::Charge;

impl Auditor {
    /// `size` is as it will be once rounded.
    pub fn resize(&mut self, container: ContainerId, size: &Resources) {
        if let Some(running) = self.containers.all.get_mut(&container) {
            running.may_become.push(self.types.read(size));
            running.doubt(&mut self.limits.books);
        }
    }

    pub(super) fn resized(&mut self, shown: &Container, size: &Resources) -> Result<(), Violation> {
        let (id, size) = (shown.id(), self.types.read(size));
        let running = self.containers.all.get_mut(&id).ok_or(Violation::ResizedUnasked(id))?;
        let asked = running.may_become.iter().position(|it| *it == size);
        running.may_become.drain(..=asked.ok_or(Violation::ResizedUnasked(id))?);
        let node = self.nodes.known(running.node)?;
        let more = self.types.each(|kind| (size[kind] - running.charge.size[kind]).max(0));
        node.leave(id, running, &self.types);
        running.post(&mut self.limits.books, -1);
        running.charge = Arc::new(Charge { size, ..Charge::clone(&running.charge) });
        running.post(&mut self.limits.books, 1);
        node.enter(id, running, &self.types);
        if more == self.types.zero() {
            return Ok(());
        }
        node.check_room(&more, &self.types)?;
        let (book, growth) =
            (running.book, Charge { size: more, ..Charge::clone(&running.charge) });
        self.check_opportunistic(shown.node())?;
        book.map_or(Ok(()), |book| self.check_limits(shown, &growth, book))
    }

    /// What the containers may be waiting to gain.
    pub(super) fn growths(&self) -> Vec<Charge> {
        let all = self.containers.all.values();
        let wanted = all.flat_map(|it| it.may_become.iter().map(|size| (size, &*it.charge)));
        let growth = |(size, charge): (&Amounts, &Charge)| Charge {
            size: self.types.each(|kind| (size[kind] - charge.size[kind]).max(0)),
            ..charge.clone()
        };
        wanted.map(growth).collect()
    }
}
