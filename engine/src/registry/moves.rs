//! Moving an app to another leaf, within the limits that it comes under there.

use super::priorities::allowed;
use super::{Admission, App, Blocker, Queue, Registry, Shares};
use crate::accounting::Tally;
use crate::model::{AppId, Error, Partition, QueueSlot, ResourceType, Resources, running_apps};
use crate::sync::Arc;

/// What the shards have published of the cluster, read before any app's usage.
pub(crate) struct ClusterUse {
    /// By partition, what they have granted and may not have added to an app's usage yet.
    pub(crate) unreported: Vec<Resources>,
    /// By partition, as is `free`.
    pub(crate) total: Arc<[Resources]>,
    pub(crate) free: Vec<Resources>,
}

impl Registry {
    pub(crate) fn move_app(
        &mut self,
        id: AppId,
        to: &str,
        cluster: &ClusterUse,
    ) -> Result<(), Error> {
        let leaf = self.leaf_at(&self.path_for(to)?)?;
        if self.app(id)?.leaf == leaf {
            return Ok(());
        }
        let old = self.take(id)?;
        let home = self.home_in(leaf, &old.user)?;
        self.check_access(leaf, &old.user, &old.groups)?;
        self.check_takes_app(leaf, home)?;
        allowed(self.queue(leaf), &old.user, &old.groups, old.priority)?;
        for partition in Partition::first(self.cluster.len()) {
            let held = &old.state.usage[partition];
            if [old.partition, old.master_partition].contains(&partition) || !held.read().is_zero()
            {
                self.partition_for(leaf, self.config.label_of(partition))?;
            }
        }
        let left: Vec<_> = self.lineage(old.leaf).map(|queue| queue.slot).collect();
        for queue in self.lineage(leaf).take_while(|queue| !left.contains(&queue.slot)) {
            self.check_entry(&old, queue, cluster)?;
        }

        let mut app = App { leaf, home, moves: old.moves + 1, ..old.clone() };
        // A master that has yet to start waits for the new leaf's limits. One that runs cannot.
        if app.is_running() && app.awaits_master() {
            app.admission = self.once_running(&app);
        } else if self.config.is_capacity() && app.admission == Admission::Active {
            self.check_charged_master(&app)?;
        }
        if app.is_running() {
            self.list(app)
        } else {
            self.admit(app)
        }
        self.activate(leaf);
        self.vacate(&old);
        if !self.config.is_capacity() && !old.state.masters.read().is_zero() {
            self.check_running_masters(self.queue(leaf), old.master_partition, cluster)?;
        }
        self.transfers += 1;
        Ok(())
    }

    /// A queue's own count lacks the apps that have only just moved in, so theirs are added up.
    fn apps_beneath(&self, queue: QueueSlot) -> impl Iterator<Item = &App> {
        let apps = self.apps.values().map(|app| &**app);
        apps.filter(move |app| self.lineage(app.leaf).any(|it| it.slot == queue))
    }

    fn check_entry(&self, app: &App, queue: &Queue, cluster: &ClusterUse) -> Result<(), Error> {
        if let Some(most) = self.reached(&Blocker::Queue(queue.slot)).filter(|_| app.is_running()) {
            return Err(refusal(queue, running_apps(most.into())));
        }
        for (partition, unreported) in Partition::first(self.cluster.len()).zip(&cluster.unreported)
        {
            let Some(max) = self.ceiling(queue, partition) else { continue };
            let held = app.state.usage[partition].read().plus(unreported);
            let others = self.apps_beneath(queue.slot).map(|it| &*it.state.usage[partition]);
            let mut needed = Tally::sum(others);
            needed.combine(&held, |others, held| if held > 0 { others + held } else { 0 });
            if let Some(limit) = self.first_passed(&needed, &max) {
                let is_certain = !needed.less(unreported).fits_in(&max);
                let doubt =
                    if is_certain { "" } else { ", with what busy shards have yet to report" };
                return Err(refusal(queue, limit + doubt));
            }
        }
        Ok(())
    }

    /// For an app that is about to be listed in a capacity leaf.
    fn check_charged_master(&mut self, app: &App) -> Result<(), Error> {
        self.activate(app.leaf);
        let limit = self.am_excess(app).and_then(|it| self.first_passed(&it.needed, &it.limit));
        limit.map_or(Ok(()), |it| Err(refusal(self.queue(app.leaf), it + " for masters")))
    }

    /// For a fair leaf that has the app already, so that its share is what it will be.
    fn check_running_masters(
        &self,
        leaf: &Queue,
        partition: Partition,
        cluster: &ClusterUse,
    ) -> Result<(), Error> {
        let (total, free) = (&cluster.total[partition], &cluster.free[..][partition]);
        let shares = Shares::instantaneous(self, partition, total.clone());
        let most =
            leaf.master_limit(partition, shares.of(self, leaf.slot), [total, free], &self.config);
        let apps = self.apps_beneath(leaf.slot).filter(|it| it.master_partition == partition);
        let needed = Tally::sum(apps.map(|it| &it.state.masters));
        let limit = self.first_passed(&needed, &most);
        limit.map_or(Ok(()), |it| Err(refusal(leaf, it + " for masters")))
    }

    /// The limit in the first type that `needed` passes, with its unit.
    fn first_passed(&self, needed: &Resources, limit: &Resources) -> Option<String> {
        let mut types = ResourceType::first(self.config.enforced_types());
        let kind = types.find(|&kind| needed.get(kind) > limit.get(kind))?;
        Some(format!("{} {}", limit.get(kind), self.config.types.unit(kind)))
    }
}

fn refusal(queue: &Queue, limit: String) -> Error {
    Error::MoveExceedsLimit { queue: queue.path.to_string(), limit }
}
