//! The queues' quotas for GPU models, which hold over all partitions.

use allotter::ContainerId;

use super::Auditor;
use crate::audit::Violation;
use crate::audit::containers::Running;

impl Auditor {
    /// Judges a grant that has been entered, while the limits are steady.
    pub(super) fn check_gpu_quotas(&self, new: ContainerId) -> Result<(), Violation> {
        if self.types.gpu.is_none() || self.limits.steady_revision().is_none() {
            return Ok(());
        }
        let running = &self.containers.all[&new];
        let is_judged = running.standing.is_certain && self.types.gpu_in(&running.charge.size) > 0;
        let Some(model) = self.model_under(running).filter(|_| is_judged) else { return Ok(()) };
        self.quota_past(running.book, model, 0).map_or(Ok(()), Err)
    }

    /// The first quota at or above `book` that `more` of the model would pass.
    pub(super) fn quota_past(
        &self,
        book: Option<usize>,
        model: &str,
        more: i128,
    ) -> Option<Violation> {
        let books = &self.limits.books;
        books.lineage(book).map(|it| &books[it]).find_map(|queue| {
            let quota = *queue.rules.first()?.gpu_quotas.get(model)?;
            let counts = |it: &&Running| {
                it.standing.is_certain
                    && self.model_under(it) == Some(model)
                    && books.lineage(it.book).any(|above| books[above].holder == queue.holder)
            };
            let running = self.containers.all.values().filter(counts);
            let held = more + running.map(|it| self.types.gpu_in(&it.charge.size)).sum::<i128>();
            let (queue, model) = (queue.name(), model.into());
            (held > quota.into()).then_some(Violation::AboveGpuQuota { queue, model, held, quota })
        })
    }

    fn model_under(&self, running: &Running) -> Option<&str> {
        self.nodes.0.get(&running.node)?.gpu_model.as_deref()
    }
}
