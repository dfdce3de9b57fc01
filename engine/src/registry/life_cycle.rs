//! What can happen to an app: it is submitted, tried again and finished.

use super::{Admission, App, ROOT_SLOT, Record, Registry};
use crate::accounting::AppState;
use crate::config::ROOT;
use crate::model::{AppId, AppSpec, Blacklist, Error, Partition, QueueSlot, Time};
use crate::registry::max_apps;
use crate::registry::normalisation::normalise;
use crate::sync::Arc;

impl Registry {
    pub(crate) fn submit(
        &mut self,
        id: AppId,
        spec: &AppSpec,
        now: Time,
    ) -> Result<Record<App>, Error> {
        let leaf = self.place(spec)?;
        let user: Arc<str> = spec.user.as_str().into();
        let user_timings = self.enter_user(&user);
        let home = self.home_in(leaf, &user)?;
        // An app that was accepted before a restart is not refused after it.
        if !spec.is_recovered {
            self.check_access(leaf, &user, &spec.groups)?;
            self.check_takes_app(leaf, home)?;
            self.check_room_for_app()?;
        }
        let settings = &self.queue(leaf).settings;
        let label = spec.label.as_ref().or(settings.labels.default.as_ref());
        let partition = self.partition_for(leaf, label.map_or("", String::as_str))?;
        let master_partition = match self.config.labels.of_masters.as_str() {
            label if label.is_empty() || spec.master.is_none() => partition,
            label => self.partition_for(leaf, label)?,
        };
        let master =
            spec.master.as_ref().map(|size| match normalise(self, leaf, master_partition, size) {
                Err(Error::AboveMaximum { .. } | Error::QueueAllowsNone { .. })
                    if spec.is_recovered =>
                {
                    self.config.types.check(size, |_| u64::MAX).map(|()| size.clone())
                }
                normalised => normalised,
            });
        let app = App {
            id,
            leaf,
            home,
            user,
            groups: spec.groups[..].into(),
            name: (!spec.name.is_empty()).then(|| spec.name.as_str().into()),
            submitted_at: now,
            priority: self.priority_for(self.queue(leaf), spec)?,
            expires_at: settings.lifetimes.grant(spec.lifetime).map(|it| now + it),
            partition,
            master_partition,
            master: master.transpose()?,
            is_recovered: spec.is_recovered,
            blacklist: None,
            admission: Admission::Active,
            arrival: self.tick(),
            attempt: 1,
            kept_since: 1,
            moves: 0,
            state: Arc::new(AppState::new(spec.is_recovered, &self.config)),
            user_timings,
        };
        self.expiries.extend(app.expires_at.map(|it| (it, id)));
        self.admit_and_activate(app);
        self.app(id).cloned()
    }

    /// Replaces an app that was just submitted by what it was before a restart. Without an `admission` it is
    /// judged afresh. Later apps come after the first `arrivals`.
    #[cfg(feature = "save")]
    pub(crate) fn reinstate(
        &mut self,
        mut app: App,
        admission: Option<Admission>,
        arrivals: u64,
    ) -> Result<(), Error> {
        self.take(app.id)?.expires_at.inspect(|&it| _ = self.expiries.remove(&(it, app.id)));
        self.expiries.extend(app.expires_at.map(|it| (it, app.id)));
        self.ticks = self.ticks.max(arrivals);
        app.admission = match admission {
            Some(Admission::Active) => Admission::Active,
            Some(_) => self.once_running(&app),
            None => self.admission_of(&app),
        };
        self.list_and_activate(app);
        Ok(())
    }

    pub(crate) fn finish(&mut self, id: AppId) -> Result<(), Error> {
        self.app(id)?;
        let app = self.unlist_and_count(id.slot(), |load| load.finished += 1);
        app.expires_at.inspect(|&it| _ = self.expiries.remove(&(it, id)));
        self.vacate(&app);
        self.note_if_idle(&app.user);
        Ok(())
    }

    pub(crate) fn new_attempt(
        &mut self,
        id: AppId,
        keeps_others: bool,
    ) -> Result<Record<App>, Error> {
        let mut app = self.take(id)?;
        if app.attempt == u32::MAX - 1 {
            return Err(Error::too_many("attempts of one app", app.attempt));
        }
        app.attempt += 1;
        app.kept_since = if keeps_others { app.kept_since } else { app.attempt };
        app.is_recovered = false;
        if app.is_running() {
            app.admission = self.once_running(&app);
        }
        self.list_and_activate(app);
        self.app(id).cloned()
    }

    pub(crate) fn set_blacklist(
        &mut self,
        id: AppId,
        blacklist: Option<Arc<Blacklist>>,
    ) -> Result<(), Error> {
        let app = App { blacklist, ..App::clone(self.app(id)?) };
        self.apps.insert(id.slot(), Record::new(app));
        Ok(())
    }

    /// A capacity leaf refuses apps when it is stopped or has too many.
    pub(super) fn check_takes_app(
        &self,
        leaf: QueueSlot,
        user_queue: QueueSlot,
    ) -> Result<(), Error> {
        if !self.config.is_capacity() {
            return Ok(());
        }
        let (leaf, user_queue) = (self.queue(leaf), self.queue(user_queue));
        let queue = || leaf.path.to_string();
        if leaf.settings.capacity.is_stopped {
            return Err(Error::QueueStopped(queue()));
        }
        let (in_all, of_user) = (max_apps::of_queue(self, leaf), max_apps::of_user(self, leaf));
        if self.load(leaf.slot).apps >= in_all {
            return Err(Error::QueueFull { queue: queue(), user: None, most: in_all });
        }
        if self.load(user_queue.slot).apps >= of_user {
            let user = Some(user_queue.name.to_string());
            return Err(Error::QueueFull { queue: queue(), user, most: of_user });
        }
        Ok(())
    }

    fn check_room_for_app(&self) -> Result<(), Error> {
        match self.config.capacity.max_apps_in_all.map(u64::from) {
            Some(most) if self.load(ROOT_SLOT).apps >= most => {
                Err(Error::QueueFull { queue: ROOT.into(), user: None, most })
            }
            _ => Ok(()),
        }
    }

    /// The label's partition, if the leaf's apps may use it.
    pub(crate) fn partition_for(&self, leaf: QueueSlot, label: &str) -> Result<Partition, Error> {
        let (partition, leaf) = (self.config.partition_of(label)?, self.queue(leaf));
        if !leaf.settings.labels.can_access(label) {
            return Err(Error::LabelDenied { label: label.into(), queue: leaf.path.to_string() });
        }
        Ok(partition)
    }

    pub(super) fn take(&mut self, id: AppId) -> Result<App, Error> {
        self.app(id)?;
        Ok(self.unlist(id.slot()))
    }

    pub(super) fn list_and_activate(&mut self, app: App) {
        let leaf = app.leaf;
        self.list(app);
        self.activate(leaf);
    }

    /// Hands on what an app that has left its queue had there.
    pub(super) fn vacate(&mut self, gone: &App) {
        self.fill_place_of(gone);
        match self.prune(gone.home) {
            None => self.activate(gone.leaf),
            Some(_) if self.has_deferred_change => self.reconcile(),
            Some(parent) if self.config.is_capacity() => self.reallot_beneath(parent),
            Some(_) => {}
        }
    }
}
