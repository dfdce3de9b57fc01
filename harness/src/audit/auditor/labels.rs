//! Containers that borrow the nodes of a non-exclusive label, and nodes that change their label.

use std::sync::Arc;

use allotter::{Container, NodeId};

use super::Auditor;
use crate::audit::Violation;
use crate::audit::asks::Charge;

impl Auditor {
    /// A borrowed container counts in its node's partition.
    pub(super) fn as_borrower(
        &self,
        container: &Container,
        charge: Arc<Charge>,
    ) -> Result<Arc<Charge>, Violation> {
        // An auditor that is not told the labels sees one partition.
        let host = container.is_borrowed().then(|| self.nodes.0.get(&container.node())).flatten();
        let Some(&partition) =
            host.map(|it| &it.partition).filter(|_| self.limits.rules().labels > 0)
        else {
            return Ok(charge);
        };
        if charge.partition != 0 || !self.limits.may_be_lent(partition) {
            let cause = "a node that it may not borrow";
            return Err(Violation::Misplaced { container: container.id(), cause });
        }
        Ok(Arc::new(Charge { partition, ..Charge::clone(&charge) }))
    }

    pub fn set_label(&mut self, id: NodeId, partition: usize) {
        self.unanswered[id.shard().index()] += 1;
        let Some(node) = self.nodes.0.get_mut(&id) else { return };
        node.coming_partitions.push_back(partition);
        self.limits.grow(partition, &node.last_size);
        for container in &node.containers {
            self.containers.all.entry(*container).and_modify(|it| it.doubt(&mut self.limits.books));
        }
    }

    pub(super) fn labelled(&mut self, id: NodeId) -> Result<(), Violation> {
        let node = self.nodes.known(id)?;
        let partition = node.coming_partitions.pop_front().ok_or(Violation::LabelledUnasked(id))?;
        self.limits.shrink(std::mem::replace(&mut node.partition, partition), &node.size);
        for container in &node.containers {
            let running = self.containers.all.get_mut(container).expect("its node lists it");
            let app = self.apps.all.get(&running.charge.app);
            running.post(&mut self.limits.books, -1);
            running.charge = Arc::new(Charge { partition, ..Charge::clone(&running.charge) });
            running.book = running.book.and(app.and_then(|it| it.books.get(partition).copied()));
            running.post(&mut self.limits.books, 1);
        }
        Ok(())
    }
}
