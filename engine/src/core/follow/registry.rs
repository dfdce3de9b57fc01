//! Following the registry: the queues and apps that came, changed and went since the last pass.

use super::Core;
use crate::collections::{Index, Trie};
use crate::config::Config;
use crate::core::Change;
use crate::core::order::Terms;
use crate::model::Time;
use crate::registry::{Kind, Queue, Record, Registry};
use crate::shared::signal;
use crate::sync::{Arc, Release};

/// The difference between two versions of a map by slot. A slot can be both gone and new.
struct Diff<'a, T> {
    gone: Vec<&'a Record<T>>,
    /// Each before and after.
    changed: Vec<(&'a Record<T>, &'a Record<T>)>,
    new: Vec<&'a Record<T>>,
}

impl<'a, T> Diff<'a, T> {
    fn between<K: Index>(
        old: &'a Trie<K, Record<T>>,
        new: &'a Trie<K, Record<T>>,
        is_same: impl Fn(&T, &T) -> bool,
    ) -> Self {
        let mut diff = Self { gone: Vec::new(), changed: Vec::new(), new: Vec::new() };
        old.each_difference(new, |old, new| match old.zip(new) {
            Some((old, new)) if is_same(old, new) => diff.changed.push((old, new)),
            _ => {
                diff.gone.extend(old);
                diff.new.extend(new);
            }
        });
        diff
    }
}

impl Core {
    pub(crate) fn follow_registry(&mut self) {
        self.follow_version(self.cx.shared().registry.load());
    }

    /// Tells whether the only news was a sample of recent usage that changed no weight. If that made the
    /// planners plan, their next pass would take the next sample, without end.
    #[inline]
    pub(crate) fn follow_idle_sample(&mut self) -> bool {
        self.cx.signals() == signal::REGISTRY
            && self.cx.registry().history.due != Time::NEVER
            && self.follow_if_only_sampled()
    }

    #[cold]
    fn follow_if_only_sampled(&mut self) -> bool {
        let (old, new) = (self.cx.registry(), self.cx.shared().registry.load());
        let mut is_idle = !Arc::ptr_eq(&old.history, &new.history)
            && Arc::ptr_eq(&old.config, &new.config)
            && (old.share_changes, old.transfers) == (new.share_changes, new.transfers);
        if is_idle {
            old.queues.each_difference(&new.queues, |_, _| is_idle = false);
            old.apps.each_difference(&new.apps, |_, _| is_idle = false);
        }
        if is_idle {
            self.cx.lower(signal::REGISTRY);
            self.follow_version(new);
        }
        is_idle
    }

    /// For the middle of a planner's turn, whose indices must stay as they are.
    pub(in crate::core) fn follow_registry_unless_wider(&mut self) {
        let new = self.cx.shared().registry.load();
        if new.cluster.len() == self.cx.partitions().len() {
            self.follow_version(new);
        }
    }

    fn follow_version(&mut self, new: Arc<Registry>) {
        let known = self.cx.partitions().len();
        if new.cluster.len() > known {
            self.reindex(new.config.partitions());
        }
        let old = self.cx.set_registry(new.clone());
        if Arc::ptr_eq(&old, &new) {
            return;
        }
        let queues =
            Diff::between(&old.queues, &new.queues, |a, b| Arc::ptr_eq(&a.state, &b.state));
        let mut apps = Diff::between(&old.apps, &new.apps, |a, b| a.id == b.id);
        let is_reload =
            queues.changed.iter().any(|(old, new)| !Arc::ptr_eq(&old.settings, &new.settings));
        let is_transfer = is_reload || old.transfers != new.transfers;
        let has_new_config = !Arc::ptr_eq(&old.config, &new.config);
        if has_new_config && !new.config.preempts() {
            self.drop_holds(|_, hold| !hold.is_reservation());
        }
        let moved: Vec<_> = apps
            .changed
            .iter()
            .filter(|(old, new)| old.moves != new.moves)
            .map(|it| it.1)
            .collect();
        // A hold is counted in the queues that its apps were in.
        for app in &moved {
            self.drop_holds(|core, hold| {
                core.requests[hold.ask].app_id == app.id
                    || hold.victims.iter().any(|it| it.container.app == app.id)
            });
        }
        if is_transfer {
            // What changes limits is counted from what is published.
            self.usage.publish(&self.cx, &self.order);
            self.usage.note_other_change();
            self.gpu_quotas.begin_recount(&self.cx);
        }

        // Apps leave before their queues do, and arrive after.
        apps.gone.iter().for_each(|app| self.drop_app(app));
        let usage: Vec<_> = moved.iter().map(|app| self.detach_app(app)).collect();
        self.remove_queues(&queues.gone);
        if new.cluster.len() > known {
            self.add_partitions();
        }
        if new.config.types.len() > old.config.types.len() {
            self.cx
                .partitions()
                .all()
                .for_each(|it| self.nodes.pool_mut(it).follow_types(&new.config));
        }
        self.follow_queues(&old, queues, is_reload);
        if new.reloads > old.reloads + 1 {
            self.limits.note_skipped_reload(&self.cx);
        }
        moved.iter().zip(usage).for_each(|(app, usage)| self.attach_app(app, &usage));
        if new.cluster.len() > known {
            let mut kept: Vec<_> = new.apps.values().filter(|it| old.app(it.id).is_ok()).collect();
            kept.sort_unstable_by_key(|app| app.arrival);
            kept.into_iter().for_each(|app| self.add_app(app, known));
            self.cx.raise(signal::CLUSTER_RESIZED);
        }
        apps.changed.iter().for_each(|(old, new)| self.update_app(old, new));
        // In order, each takes the last place in its leaf and moves nobody.
        apps.new.sort_unstable_by_key(|app| app.arrival);
        apps.new.iter().for_each(|app| self.add_app(app, 0));
        if is_reload {
            new.apps.values().for_each(|app| self.refresh_app(app));
        }
        let lending = |it: &Config| (it.lent().collect::<Vec<_>>(), it.capacity.lends_to_masters);
        if has_new_config && lending(&old.config) != lending(&new.config) {
            self.renew_borrowers();
        }
        if old.history.revision != new.history.revision {
            self.follow_history();
        }
        if is_transfer {
            self.recount_gpu_quotas();
        }
        self.limits.finish_transfers(&self.cx);

        if has_new_config {
            self.note(|_| Change::Reloaded);
        }
        if old.share_changes != new.share_changes {
            self.forget_shares();
        }
        if is_transfer {
            self.limits.end_leases(&self.cx);
            // Release pairs with `Limits::review_transfers`.
            self.cx.link().transfers.store(new.transfers, Release);
            self.cx.shared().ring(self.cx.others(), signal::CAUGHT_UP);
            self.limits.review_transfers(&self.cx, &self.usage);
        }
        // The change may have been worked out before this shard's last report.
        if new.has_inactive_apps() {
            self.cx.shared().review_am_limits();
        }
        // A reload may have begun to follow the cluster just as this shard's nodes changed.
        if new.follows_cluster && has_new_config {
            self.resize_registry();
        }
    }

    /// Follows the registry even if it was up to date, since whoever wrote it may not have rung yet.
    pub(super) fn resize_registry(&mut self) {
        self.cx.shared().resize_registry();
        self.follow_registry();
    }

    /// After what the queues and the users have used lately has changed.
    fn follow_history(&mut self) {
        let cx = &self.cx;
        for queue in cx.queues() {
            self.order.set_terms(
                queue,
                Terms::new(cx.registry(), cx.queue(queue), cx.partitions().of_queue(queue)),
            );
        }
        cx.apps().for_each(|app| self.order.set_app_terms(app, cx.terms_of(app)));
    }

    fn remove_queues(&mut self, gone: &[&Record<Queue>]) {
        let (mut gone, partitions) = (gone.to_vec(), self.cx.partitions());
        gone.sort_unstable_by_key(|queue| queue.depth_rank());
        for record in gone.into_iter().rev() {
            for queue in partitions.queues(record.slot) {
                self.limits.remove_queue(&self.cx, queue);
                self.wake_eased();
                self.order.remove_queue(queue);
                self.usage.remove_queue(queue);
                self.cx.remove_queue(queue);
            }
            if !self.gpu_quotas.is_empty() {
                self.gpu_quotas.remove_queue(&self.cx, record.slot);
            }
        }
    }

    fn follow_queues(&mut self, old: &Registry, diff: Diff<'_, Queue>, is_reload: bool) {
        let (registry, partitions) = (self.cx.registry().clone(), self.cx.partitions());
        // A capacity queue's key rests on its partition's size, even where its allotment stays.
        let is_resized = registry.config.is_capacity() && old.cluster != registry.cluster;
        let mut present: Vec<_> = match is_reload || is_resized {
            true => registry.queues.values().collect(),
            false => with_new_terms(old, &registry, diff),
        };
        present.sort_by(|a, b| {
            (a.depth_rank(), &a.name, a.slot).cmp(&(b.depth_rank(), &b.name, b.slot))
        });
        present.dedup();
        for record in present {
            for queue in partitions.queues(record.slot) {
                let terms = Terms::new(&registry, record, partitions.of_queue(queue));
                if self.cx.set_queue(queue, record) {
                    self.order.add_queue(queue, self.cx.parent_of(queue), terms);
                    self.usage.add_queue(&self.cx, queue);
                } else {
                    self.order.set_terms(queue, terms);
                }
                self.limits.set_queue(&self.cx, queue, self.usage.published_in(queue));
            }
        }
        self.wake_eased();
    }
}

/// The queues that are new or have other allotments, and the users in such leaves. Some may repeat.
fn with_new_terms<'a>(
    old: &'a Registry,
    new: &'a Registry,
    diff: Diff<'a, Queue>,
) -> Vec<&'a Record<Queue>> {
    let children = |parent| new.children(parent).map(|it| &new.queues[it.slot]);
    let changed = diff.changed.iter().filter(|(was, is)| old.allotments(was) != new.allotments(is));
    let mut queues: Vec<_> = changed.map(|it| it.1).collect();
    old.families.by_parent.each_difference(&new.families.by_parent, |was, is| {
        if let Some((_, family)) = was.zip(is).filter(|(was, is)| was.allotments != is.allotments) {
            queues.extend(children(family.parent).filter(|it| it.own_allotments.is_empty()));
        }
    });
    let users: Vec<_> =
        queues.iter().filter(|it| it.kind == Kind::Leaf).flat_map(|it| children(it.slot)).collect();
    [queues, users, diff.new].concat()
}
