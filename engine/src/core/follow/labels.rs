//! Labels that a reload adds, and nodes that change theirs.

use std::collections::BTreeMap;

use crate::core::indices::Reindex;
use crate::core::order::{Order, Terms};
use crate::core::{Change, Core, LimitIndex, NodeIndex};
use crate::model::{Command, ContainerIndex, Error, Event, Partition, Partitions, Resources};

impl Core {
    /// Gives each app and queue the index that it will have among `new` partitions. What plans with the
    /// old ones is dropped, and made again by the planners.
    #[cold]
    pub(super) fn reindex(&mut self, new: Partitions) {
        let change = Reindex { old: self.cx.partitions(), new };
        self.conclude_parts(|_| true);
        self.drop_holds(|_, _| true);
        change.old.all().for_each(|it| self.keep_for_gang(it, Vec::new()));
        self.limits.drop_reservations();
        self.limits.end_leases(&self.cx);
        self.limits.forget_refusals(&self.cx);
        self.wake_eased();
        self.usage.report(&self.cx, &self.order);
        self.usage.note_other_change();

        let old = std::mem::take(&mut self.order);
        self.cx.reindex(change);
        self.requests.reindex(change);
        self.limits.reindex(change);
        self.usage.reindex(change);
        self.latencies.reindex(change);
        self.rebuild_order(&old, change);
        self.note(|_| Change::Reindexed(change));
        self.has_new_indices = true;
    }

    fn rebuild_order(&mut self, old: &Order, change: Reindex) {
        let (cx, order) = (&self.cx, &mut self.order);
        let mut queues: Vec<_> = cx.queues().collect();
        queues.sort_by_key(|&it| (cx.queue(it).depth_rank(), &cx.queue(it).name));
        for queue in queues {
            let terms = Terms::new(cx.registry(), cx.queue(queue), cx.partitions().of_queue(queue));
            order.add_queue(queue, cx.parent_of(queue), terms);
        }
        let mut apps: Vec<_> = cx.apps().collect();
        apps.sort_by_key(|&it| cx.app(it).arrival);
        for app in apps {
            order.add_app(app, cx.home_of(app), cx.app(app).arrival, cx.terms_of(app));
            let usage = old.usage_of_app(change.new.app_among(change.old, app));
            order.replace_usage(app, &Resources::ZERO, usage);
            self.requests.restate(order, app);
        }
    }

    /// After `reindex`, once the new configuration is set.
    #[cold]
    pub(super) fn add_partitions(&mut self) {
        self.cx.widen();
        self.nodes.widen(self.cx.config());
        self.containers.widen(self.cx.partitions());
        if self.gangs.is_on() {
            self.gangs.turn_on(self.cx.partitions());
            self.gangs.asks.clone().into_iter().for_each(|ask| self.note_gang_of(ask));
        }
    }

    /// Tells once that the indices of apps and queues have changed.
    #[inline]
    pub(crate) fn take_new_indices(&mut self) -> bool {
        std::mem::take(&mut self.has_new_indices)
    }

    /// Call `publish_size` afterwards.
    pub(crate) fn set_label(&mut self, from: NodeIndex, label: &str) -> Result<(), Error> {
        let (partition, id) = (self.cx.config().partition_of(label)?, self.nodes[from].id);
        let mut growths = Vec::new();
        if partition != from.partition() {
            let awaited = |it| Some((self.containers.id(it), self.awaited_size(it)?));
            growths.extend(self.containers.on_node(from).filter_map(awaited));
            self.move_node(from, partition);
        }
        self.republish(self.nodes.find(id)?, |it| it.label = label.into());
        self.outbox.push(Event::NodeLabelled(id, label.into()));
        for (container, size) in growths {
            if let Err(error) = self.resize(container, &size) {
                let command = Command::Resize(container, Box::new(size));
                self.outbox.push(Event::Refused(Box::new(command), Box::new(error)));
            }
        }
        Ok(())
    }

    fn move_node(&mut self, from: NodeIndex, partition: Partition) {
        let (id, was_draining) = (self.nodes[from].id, self.nodes[from].is_draining());
        self.stop_placing_on(from);
        let counted = self.recharge(self.containers.on_node(from).collect(), partition);
        let size = self.cx.shared().nodes.size(id).read();
        let node = self.nodes.around(from).hand_over(from, &size, &counted);
        let to = self.nodes.pool_mut(partition).take_in(node, &size, &counted);
        self.containers.relocate(from, to);
        self.stopping.relocate(from, to);
        self.gangs.note_node(to);
        self.note(|_| Change::NodeMoved { from, to });
        if !was_draining {
            self.resume_placing_on(to);
        }
    }

    /// Counts the containers in another partition's queues and under its limits. Gives what they hold.
    fn recharge(&mut self, containers: Vec<ContainerIndex>, partition: Partition) -> Resources {
        let (mut counted, mut successors) = (Resources::ZERO, BTreeMap::new());
        let is_lent = self.cx.lent().any(|it| it == partition);
        for container in containers {
            let old = self.containers.ask_of(container);
            let new = *successors.entry(old).or_insert_with(|| {
                let (local, partitions) = (&self.requests[old], self.cx.partitions());
                let has_no_label =
                    local.is_borrowed() || partitions.of_app(local.app) == Partition::DEFAULT;
                let may_borrow =
                    !local.is_opportunistic() && !local.is_master() && local.gang().is_none();
                let app = partitions.app(local.app_id.slot(), partition);
                self.insert_ask(local.changed(
                    app,
                    local.size.clone(),
                    is_lent && has_no_label && may_borrow,
                ))
            });
            self.containers.reassign(container, new);
            let (before, after) = (&self.requests[old], &self.requests[new]);
            if !before.is_opportunistic() {
                counted.add(&before.size);
                self.order.credit(before.app, &before.size);
                self.order.charge(after.app, &after.size);
                self.limits.impose(after.first_limit, LimitIndex::NONE, &after.size);
                self.limits.touch_users(&self.cx, after.app);
                self.limits.release(&self.cx, before);
                [before.app, after.app].into_iter().for_each(|app| self.usage.note_change(app));
            }
        }
        for (old, new) in successors {
            if self.requests[old].is_master() {
                [new, old].into_iter().for_each(|ask| self.publish_masters(self.requests[ask].app));
            }
            self.remove_if_unused(old);
        }
        counted
    }
}
