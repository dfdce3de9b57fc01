//! Changing a container's size in place. It keeps its id, its node, its devices and its age.
//!
//! Growth is an ask for the difference, which only the container's own node can serve. The container has a
//! closed ask to itself meanwhile, so its end is seen where that ask is removed, and costs no other release.

use std::sync::Arc;

use crate::core::{AskIndex, Change, Core, NodeIndex, Observer};
use crate::model::{
    AskId, AskSpec, ContainerId, ContainerIndex, Error, Event, GpuSet, Resources, Size, Time,
};
use crate::registry::normalisation::normalise;
use crate::shared::{Ask, AskKind, Demand, Preferences, Totals, Update};

impl Core {
    pub(crate) fn resize(&mut self, id: ContainerId, asked: &Resources) -> Result<(), Error> {
        let container = self.containers.find(id).ok_or(Error::UnknownContainer(id))?;
        let (cx, local) = (&self.cx, self.ask_of(container));
        let partition = cx.partitions().of_app(local.app);
        let size = normalise(cx.registry(), cx.app(local.app).leaf, partition, asked)?;
        let more = size.less(&local.size);
        let refusals = [
            (local.is_opportunistic(), "only a guaranteed container is resized"),
            (local.is_master(), "a master keeps its size"),
            (local.gang().is_some(), "a member of a gang keeps its size"),
            (
                cx.config().gpu_in(&size) != cx.config().gpu_in(&local.size),
                "its GPUs cannot change",
            ),
            (local.is_borrowed() && !more.is_zero(), "a borrowed container cannot grow"),
            (self.shielded_until(container) == Time::NEVER, "it is to be preempted for a gang"),
        ];
        if let Some(&(_, cause)) = refusals.iter().find(|it| it.0) {
            return Err(Error::BadUpdate { container: id, cause });
        }
        if more.is_zero() {
            self.set_container_size(container, size, &Resources::ZERO);
            return Ok(());
        }
        let ask = self.ask_to_update(container, more, Some(size))?;
        let own = self.give_own_ask(container, self.ask_of(container).size.clone());
        self.growths.insert(own, ask.id);
        self.cx.shared().open_ask(ask);
        Ok(())
    }

    /// An ask for `size` on the container's node, at its priority. Without `grows_to` it is a promotion.
    pub(crate) fn ask_to_update(
        &self,
        container: ContainerIndex,
        size: Resources,
        grows_to: Option<Resources>,
    ) -> Result<Ask, Error> {
        let (cx, local, node) =
            (&self.cx, self.ask_of(container), self.containers.node_of(container));
        let here = AskSpec::new(size).prefer_host(self.nodes[node].id).relax_locality(false);
        let demand = Demand::new(1, cx.now(), cx.shared().all_shards()).expect("1 is not too many");
        Ok(Ask {
            partition: node.partition(),
            kind: AskKind::Update,
            priority: local.priority,
            tag: local.tag,
            preferences: Preferences::of(&here, cx.shared())?,
            update: Some(Box::new(Update { container: self.containers.id(container), grows_to })),
            ..Ask::new(cx.shared().asks.reserve()?, cx.app(local.app), here.size, demand)
        })
    }

    /// For an ask that is prepared, and that this shard has closed. Tells whether it was still wanted.
    pub(super) fn commit_growth(
        &mut self,
        ask: &Ask,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        let Some(Update { container, grows_to: Some(size) }) = ask.update.as_deref() else {
            return false;
        };
        let is_current =
            |&it: &ContainerIndex| self.growths.get(self.containers.ask_of(it)) == Some(ask.id);
        let Some(container) = self.containers.find(*container).filter(is_current) else {
            return false;
        };
        self.evict_for(node, &ask.size, observer);
        self.set_container_size(container, size.clone(), &ask.size);
        true
    }

    /// The container is counted with its present size and `more`. What it has beyond `size` comes free.
    fn set_container_size(&mut self, container: ContainerIndex, size: Resources, more: &Resources) {
        let (id, node) = (self.containers.id(container), self.containers.node_of(container));
        let spare = self.ask_of(container).size.plus(more).less(&size);
        // The next round judges it by its new size.
        let holds = self.holds.on(node).to_vec();
        let was_warned = holds.into_iter().any(|hold| self.withdraw_warnings(hold, |it| it == id));
        let ask = self.give_own_ask(container, Arc::new(Size::new(size.clone())));
        self.outbox.push(Event::Resized(self.describe(container), Box::new(size)));
        let local = &self.requests[ask];
        self.usage.note_change(local.app);
        self.gangs.note_node(node);
        if !spare.is_zero() {
            self.order.credit(local.app, &spare);
            self.nodes.around(node).credit(node, &spare);
            self.limits.release_part(&self.cx, local, &spare);
            self.note_room(node);
            self.note(|_| Change::Credited { node, size: spare, gpus: GpuSet::NONE });
        }
        Totals::count(&self.cx.link().totals.resized, 1);
        if was_warned {
            self.return_counts();
        }
    }

    /// Moves the container to a closed ask of its own, which ends any growth that waits.
    fn give_own_ask(&mut self, container: ContainerIndex, size: Arc<Size>) -> AskIndex {
        let (old, local) = (self.containers.ask_of(container), self.ask_of(container));
        let new = self.insert_ask(local.changed(local.app, size, local.is_borrowed()));
        self.containers.reassign(container, new);
        self.remove_if_unused(old);
        new
    }

    /// The size that the container waits to grow to.
    pub(in crate::core) fn awaited_size(&self, container: ContainerIndex) -> Option<Resources> {
        let ask =
            self.cx.shared().find_ask(self.growths.get(self.containers.ask_of(container))?)?;
        ask.update.as_ref()?.grows_to.clone()
    }

    #[inline]
    pub(super) fn close_needless_growths(&mut self) {
        while let Some(ask) = self.growths.next_needless() {
            self.close_growth(ask);
        }
    }

    #[cold]
    fn close_growth(&mut self, ask: AskId) {
        self.close_ask_by_id(ask);
        self.growths.note_closed();
    }
}
