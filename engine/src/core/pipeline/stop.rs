//! The two moments of a container that the engine ends, for a host that confirms stops.
//!
//! At the first it leaves its queues, and at the second its node. A hold that was made for its
//! room lasts in between, and is served like any other once that room is free.

use super::{Core, NodeIndex, Observer};
use crate::core::Change;
use crate::core::stopping::Stop;
use crate::model::{
    AskId, Container, ContainerId, Error, Event, PackedSize, ReleaseReason, Resources,
    RunningContainer,
};

impl Core {
    /// For a container that is counted nowhere else.
    pub(super) fn order_stop(
        &mut self,
        container: Container,
        node: NodeIndex,
        size: &Resources,
        reason: ReleaseReason,
    ) {
        let room = if container.is_opportunistic() { Resources::ZERO } else { size.clone() };
        let (config, pool) = (self.cx.config(), self.nodes.around(node));
        pool.change_devices(config, node, |it| it.take(container.gpus, config.gpu_in(&room)));
        pool.keep(node, &room);
        self.gangs.note_node(node);
        self.stopping.insert(node, Stop { container, reason, room });
        self.outbox.push(Event::MustStop(container, reason));
    }

    /// For a container on a joining node whose app has finished, or that was stopping before a restart.
    pub(crate) fn order_stop_of_unadopted(
        &mut self,
        running: &RunningContainer,
        node: NodeIndex,
        (ask, reason): (AskId, ReleaseReason),
        observer: &mut dyn Observer,
    ) -> ContainerId {
        let container = Container {
            id: self.containers.stale_id(node),
            node: self.nodes[node].id,
            app: running.app,
            ask: ask
                .marked_master(running.is_master)
                .marked_opportunistic(running.is_opportunistic),
            tag: running.tag,
            gpus: running.gpus,
            size: PackedSize::of(&running.size),
        };
        self.order_stop(container, node, &running.size, reason);
        if self.changes.is_some() && !running.is_opportunistic {
            self.tell(observer);
            // Nothing has to give way: the opportunistic containers come last.
            observer.make_room(self, node, &running.size);
        }
        container.id
    }

    pub(crate) fn has_container(&self, id: ContainerId) -> bool {
        self.containers.find(id).is_some() || self.stopping.contains(id)
    }

    #[cold]
    pub(super) fn confirm_stop(&mut self, id: ContainerId) -> Result<(), Error> {
        let (node, stop) = self.stopping.remove(id).ok_or(Error::UnknownContainer(id))?;
        self.settle_releases();
        self.free_stopped(node, stop);
        self.report_if_drained(node);
        Ok(())
    }

    /// For a node that is lost, where no stop will be confirmed.
    pub(in crate::core) fn forget_stops_on(&mut self, node: NodeIndex) {
        while let Some(id) = { self.stopping.on(node).next().map(|it| it.container.id) } {
            let (_, stop) = self.stopping.remove(id).expect("it was just seen");
            self.free_stopped(node, stop);
        }
    }

    fn free_stopped(&mut self, node: NodeIndex, Stop { container, reason, room }: Stop) {
        let (config, pool, gpus) = (self.cx.config(), self.nodes.around(node), container.gpus);
        pool.change_devices(config, node, |it| it.give_back(gpus, config.gpu_in(&room)));
        pool.stop_keeping(node, &room);
        self.note_room(node);
        self.usage.note_other_change();
        self.outbox.push_release(container, reason);
        if !container.is_opportunistic() {
            self.note(|_| Change::Credited { node, size: room, gpus });
        }
    }
}
