//! The commands that the engine accepted.

use allotter::{AppId, AskId, ContainerId, NodeId, Resources};

use super::Auditor;

impl Auditor {
    pub fn add_node(&mut self, node: NodeId, size: &Resources) {
        self.nodes.add(node, self.types.read(size), &self.types);
    }

    /// A container that already runs on a node that is being added.
    pub fn add_running(&mut self, node: NodeId, app: AppId, size: &Resources, tag: u64) {
        let charge = self.asks.charge_for(app, tag, self.types.read(size));
        self.awaiting_adoption.entry((node, app, tag)).or_default().extend(charge);
    }

    pub fn remove_node(&mut self, node: NodeId) {
        self.nodes.mark_leaving(node);
        self.containers.on_node(node).into_iter().for_each(|id| self.release(id));
    }

    pub fn submit(&mut self, app: AppId, queue: &str) {
        self.asks.submit(app, self.queues.lineage(queue));
    }

    /// For an app that was just submitted with a managed master.
    pub fn expect_master(&mut self, app: AppId, size: &Resources) {
        self.asks.expect_master(app, self.types.read(size));
    }

    pub fn finish(&mut self, app: AppId) {
        self.asks.finish(app);
        self.containers.of_app(app).into_iter().for_each(|id| self.release(id));
    }

    pub fn ask(&mut self, ask: AskId, app: AppId, size: &Resources, count: u32, tag: u64) {
        // The ask of an app that is not running stays unknown, so a grant to it is a violation.
        if let Some(charge) = self.asks.charge_for(app, tag, self.types.read(size)) {
            self.asks.open(ask, charge, count);
        }
    }

    pub fn add(&mut self, ask: AskId, count: u32) {
        self.set(ask, count, 0);
    }

    /// `before` is what the engine answered.
    pub fn set(&mut self, ask: AskId, count: u32, before: u32) {
        let verdict = self.asks.change(ask, i64::from(count) - i64::from(before));
        self.judge(verdict);
    }

    /// `withdrawn` is what the engine answered.
    pub fn cancel(&mut self, ask: AskId, withdrawn: u32) {
        let verdict = self.asks.cancel(ask, withdrawn);
        self.judge(verdict);
    }

    /// From here on another shard may use the container's room under a limit.
    pub fn release(&mut self, container: ContainerId) {
        if let Some(running) = self.containers.mark_ending(container).filter(|it| it.is_certain) {
            running.is_certain = false;
            self.queues.refund_certain(&running.charge.lineage, &running.charge.size);
        }
    }
}
