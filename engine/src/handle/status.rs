//! Reading one app's state.

use super::Handle;
use crate::explain;
use crate::explain::Reason;
use crate::metrics::Census;
use crate::model::{AppId, AppSpec, AskId, Error, MAX_APPS, Resources, Time};
use crate::registry::capacities::terms_along;
use crate::registry::{Admission, App, Registry, Shares};
use crate::shared::headroom;

figures! {
    /// Where an app stands.
    pub struct AppStatus {
        by value {
            /// Its id. That of a [preview](Handle::preview) names no app.
 id: AppId,
/// When it was submitted.
 submitted_at: Time,
/// Its attempt, counted from 1.
            attempt: u32,
            /// Its priority, after the default and the cap.
            priority: i32,
            /// Whether it is past the limits on running apps and, in a capacity queue, on masters.
            is_active: bool,
        }
        by reference {
            /// The host's [name](AppSpec::name) for it, which may be empty.
 name: String as str,
/// The full path of its leaf.
            queue: String as str,
            /// Its user.
            user: String as str,
            /// What its containers hold, as the shards have published it.
            used: Resources as Resources,
        }
        optional {
            /// The size of its master, raised to the minimum and rounded up, if it is managed.
            master: Resources,
        }
    }
}

impl AppStatus {
    fn of(app: &App, registry: &Registry, used: Resources) -> Self {
        Self {
            id: app.id,
            submitted_at: app.submitted_at,
            name: app.name.as_deref().unwrap_or_default().into(),
            attempt: app.attempt,
            priority: app.priority,
            is_active: app.admission == Admission::Active,
            queue: registry.queue(app.leaf).path.to_string(),
            user: app.user.to_string(),
            used,
            master: app.master.clone(),
        }
    }
}

impl Handle {
    /// Where an app stands: its queue, its attempt and what it holds.
    pub fn status(&self, app: AppId) -> Result<AppStatus, Error> {
        let registry = self.shared.registry.load();
        let app = registry.app(app)?;
        Ok(AppStatus::of(app, &registry, app.state.used()))
    }

    /// Every app that has not finished, oldest first.
    pub fn apps(&self) -> Vec<AppStatus> {
        let registry = self.shared.registry.load();
        registry
            .apps_by_arrival()
            .into_iter()
            .map(|app| AppStatus::of(app, &registry, app.state.used()))
            .collect()
    }

    /// Where the app would stand if it were submitted now, or why it would be refused. It changes
    /// nothing, so a host can store an app's queue first and then submit it as
    /// [placed](AppSpec::placed).
    pub fn preview(&self, spec: &AppSpec) -> Result<AppStatus, Error> {
        let mut registry = Registry::clone(&self.shared.registry.load());
        // No app has this index.
        let app = registry.submit(AppId::new(MAX_APPS, 0), spec, Time::ZERO)?;
        Ok(AppStatus::of(&app, &registry, Resources::ZERO))
    }

    /// The path that a mapping or a placement rule gives the app, or None if none applies to it.
    /// No ACL and no limit is looked at, and the queue need not exist yet. As in YARN, mappings
    /// apply to a [recovered](AppSpec::recovered) app whichever queue it names.
    pub fn queue_by_rules(&self, spec: &AppSpec) -> Result<Option<String>, Error> {
        self.shared.registry.load().path_by_rules(spec)
    }

    /// How much more the app could get before a limit stops it or, in a fair queue, before its
    /// leaf is above its fair share. For a capacity queue it takes time in the number of asks;
    /// [`Shard::headroom`](crate::Shard::headroom) does not.
    pub fn headroom(&self, app: AppId) -> Result<Resources, Error> {
        let (shared, registry) = (&*self.shared, self.shared.registry.load());
        let app = registry.app(app)?;
        let bound = match registry.config.is_capacity() {
            true => Census::take(shared, &registry)
                .user_limit_of(registry.queue(app.home), app.partition),
            false => Shares::instantaneous(&registry, app.partition, shared.size_of(app.partition))
                .of(&registry, app.leaf)
                .clone(),
        };
        let lineage = terms_along(&registry, app.home, app.partition);
        let home = registry.queue(app.home);
        Ok(headroom::of_app(shared, &registry, (app, home), app.partition, &bound, lineage))
    }

    /// What the app waits for: a limit on apps, or else whatever holds its master or the first
    /// of its asks. It takes time in the number of nodes and, for a user who is near a limit that
    /// is split among users, in the number of asks.
    ///
    /// The answer is exact once every shard has passed until it has no work.
    pub fn why_pending(&self, app: AppId) -> Result<Reason, Error> {
        explain::app(&self.shared, app)
    }

    /// [`why_pending`](Self::why_pending) for every app that waits, in the order of submission.
    /// It looks at each ask once, and at the nodes once for each size and for each app with
    /// preferences or a blacklist.
    pub fn why_all_pending(&self) -> Vec<(AppId, Reason)> {
        explain::all_apps(&self.shared)
    }

    /// As [`why_pending`](Self::why_pending), for one ask.
    pub fn why_ask_pending(&self, ask: AskId) -> Result<Reason, Error> {
        explain::ask(&self.shared, ask)
    }
}
