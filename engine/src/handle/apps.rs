//! Calls on apps.

use super::Handle;
use crate::model::{AppId, AppSpec, AskSpec, Blacklist, Error, MAX_APPS, Resources, Time, Workers};
use crate::registry::{App, ClusterUse, Record};
use crate::shared::{Ask, Demand, Preferences};
use crate::sync::Arc;

impl Handle {
    /// Puts an app in its queue. Its master, if it has one, is timed from `now`.
    ///
    /// An app that a running-app limit or an application-master limit holds is no error: it waits.
    pub fn submit(&self, spec: &AppSpec, now: Time) -> Result<AppId, Error> {
        let ids = &self.shared.app_ids;
        let (slot, generation) = ids.take().ok_or(Error::too_many("apps", MAX_APPS))?;
        let app = AppId::new(slot, generation);
        let wants_master = spec.master.is_some() && !spec.defers_master;
        let submit =
            || self.shared.update_registry(spec, move |it, _, spec| it.submit(app, spec, now));
        self.start_attempt(wants_master, None, now, submit).inspect_err(|_| ids.give_back(slot))?;
        Ok(app)
    }

    /// Ends an app: its asks are cancelled, and each shard releases its containers.
    ///
    /// A pass that is under way may still grant it a container, which that shard's next pass
    /// releases like the others.
    pub fn finish(&self, app: AppId) -> Result<(), Error> {
        self.shared.finish(app, || {})
    }

    /// Starts the app again after its master has failed, and returns the attempt's number.
    ///
    /// Its asks are cancelled, the old master is released if it still runs, and a new one is
    /// asked for. The app keeps its id, its queue and its place in every order.
    pub fn new_attempt(&self, app: AppId, workers: Workers, now: Time) -> Result<u32, Error> {
        self.new_attempt_near(app, workers, &AskSpec::new(Resources::ZERO), now)
    }

    /// As [`new_attempt`](Self::new_attempt), for a master that has the preferred hosts and racks of `near`, and
    /// relaxes locality as that does. Nothing else of `near` counts.
    pub fn new_attempt_near(
        &self,
        app: AppId,
        workers: Workers,
        near: &AskSpec,
        now: Time,
    ) -> Result<u32, Error> {
        let preferences = Preferences::of(near, &self.shared)?;
        let is_managed = self
            .shared
            .registry
            .peek(|registry| registry.app(app).map(|it| it.master.is_some()))?;
        let keeps_others = workers == Workers::Keep;
        self.start_attempt(is_managed, preferences, now, || {
            self.shared.update_registry(&app, move |it, _, &app| it.new_attempt(app, keeps_others))
        })
    }

    /// Moves an app, with its containers and its asks, to an existing leaf.
    ///
    /// It is refused if the leaf would refuse the app, or if the move would take a queue past its
    /// running-app limit, its maximum or its limit on masters. What busy shards have granted and
    /// not yet reported counts as the app's, so a move that is refused for that may be tried again.
    pub fn move_app(&self, app: AppId, queue: &str) -> Result<(), Error> {
        self.shared.update_registry(&queue.to_owned(), move |registry, shared, queue| {
            let all = registry.config.partitions().all();
            let cluster = ClusterUse {
                unreported: all
                    .clone()
                    .map(|it| shared.unreported_by(shared.all_shards(), it))
                    .collect(),
                total: shared.cluster(&registry.config),
                free: all.map(|it| shared.free_in(it)).collect(),
            };
            registry.move_app(app, queue, &cluster)
        })
    }

    /// Changes an app's [priority](AppSpec::priority), whether it runs or waits, within its user's
    /// [limit](crate::QueueConfig::priority_acl).
    pub fn set_priority(&self, app: AppId, priority: i32) -> Result<(), Error> {
        self.shared.update_registry(&app, move |it, _, &app| it.set_priority(app, priority))
    }

    /// Replaces the nodes and racks on which the app, its master included, gets no containers.
    /// Those that it has there run on.
    pub fn set_blacklist(&self, app: AppId, blacklist: Blacklist) -> Result<(), Error> {
        let blacklist = (blacklist != Blacklist::new()).then(|| Arc::new(blacklist));
        self.shared
            .update_registry(&blacklist, move |it, _, new| it.set_blacklist(app, new.clone()))
    }

    fn start_attempt(
        &self,
        wants_master: bool,
        preferences: Option<Arc<Preferences>>,
        now: Time,
        enter: impl FnOnce() -> Result<Record<App>, Error>,
    ) -> Result<u32, Error> {
        let shared = &*self.shared;
        let reserved = wants_master.then(|| shared.asks.reserve()).transpose()?;
        let unreserve = || reserved.into_iter().for_each(|id| shared.asks.unreserve(id));
        let app = enter().inspect_err(|_| unreserve())?;
        if app.attempt > 1 {
            shared.apps.end_attempts(app.id, app.attempt - 1);
        }
        match (reserved, &app.master) {
            (Some(id), Some(size)) if !app.is_recovered => {
                let demand = Demand::new(1, now, shared.all_shards()).expect("1 is not too many");
                let ask = Ask::new(id, &app, size.clone(), demand);
                shared.open_ask(Ask {
                    is_master: true,
                    priority: i32::MIN,
                    partition: app.master_partition,
                    preferences,
                    ..ask
                });
            }
            _ => unreserve(),
        }
        Ok(app.attempt)
    }
}
