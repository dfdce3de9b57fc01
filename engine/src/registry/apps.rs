//! Apps, and the counts and lists that each is in.

use super::{Blocker, Queue, Record, Registry};
use crate::accounting::AppState;
use crate::collections::{prefetch, prefetch_all};
use crate::histogram::Timings;
use crate::model::{
    AppId, AppSlot, Blacklist, Error, NameKey, NodeId, Partition, QueueSlot, Resources, Time,
};
use crate::sync::Arc;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Admission {
    /// A running-app limit holds it.
    HeldBack(Blocker),
    /// It counts as running, but an application-master limit of a capacity queue holds it.
    Inactive,
    Active,
}

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) id: AppId,
    pub(crate) leaf: QueueSlot,
    /// Its parent in the tree: its leaf, or its user's queue there.
    pub(crate) home: QueueSlot,
    pub(crate) user: Arc<str>,
    pub(crate) groups: Arc<[String]>,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) submitted_at: Time,
    /// Its place in the order of submission.
    pub(crate) arrival: u64,
    pub(crate) priority: i32,
    /// Where its asks that name no label run.
    pub(crate) partition: Partition,
    pub(crate) master_partition: Partition,
    pub(crate) master: Option<Resources>,
    pub(crate) is_recovered: bool,
    pub(crate) expires_at: Option<Time>,
    pub(crate) blacklist: Option<Arc<Blacklist>>,
    pub(crate) admission: Admission,
    /// Counted from 1.
    pub(crate) attempt: u32,
    /// The first attempt whose containers it still has.
    pub(crate) kept_since: u32,
    pub(crate) moves: u64,
    pub(crate) state: Arc<AppState>,
    pub(crate) user_timings: Arc<Timings>,
}

impl App {
    pub(crate) fn is_running(&self) -> bool {
        !matches!(self.admission, Admission::HeldBack(_))
    }

    pub(crate) fn avoids(&self, node: NodeId, rack: NameKey) -> bool {
        self.blacklist.as_ref().is_some_and(|blacklist| blacklist.bars(node, rack))
    }

    /// Whether its asks wait for its master.
    pub(crate) fn awaits_master(&self) -> bool {
        self.master.is_some() && !self.state.has_master_started(self.attempt)
    }
}

/// The apps of a user, or beneath a queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) apps: u64,
    /// Those that no running-app limit holds.
    pub(crate) running: u64,
    pub(crate) active: u64,
    pub(crate) submitted: u64,
    pub(crate) finished: u64,
    /// A parent's queues, or a capacity leaf's user queues.
    pub(crate) children: u64,
}

impl Registry {
    pub(crate) fn app(&self, id: AppId) -> Result<&Record<App>, Error> {
        self.apps.get(id.slot()).filter(|app| app.id == id).ok_or(Error::UnknownApp(id))
    }

    pub(crate) fn apps_by_arrival(&self) -> Vec<&Record<App>> {
        let mut apps: Vec<_> = self.apps.values().collect();
        apps.sort_unstable_by_key(|app| app.arrival);
        apps
    }

    /// Starts to fetch what opening an ask reads of each app. Each round reads what the last fetched.
    pub(crate) fn prefetch_for_asks(&self, ids: impl Iterator<Item = AppId> + Clone) {
        let apps = ids.filter_map(|id| self.apps.get(id.slot()));
        apps.clone().for_each(|app| prefetch_all::<App>(&**app, 1));
        for app in apps.clone() {
            prefetch_all::<AppState>(&*app.state, 1);
            prefetch_all::<Queue>(self.queue(app.leaf), 1);
        }
        for settings in apps.map(|app| &self.queue(app.leaf).settings) {
            prefetch(&settings.max);
            prefetch(&settings.max_container);
        }
    }

    /// Enters an app. Every change to one is an `unlist` and then a `list`.
    pub(super) fn list(&mut self, app: App) {
        self.list_and_count(app, |_| {});
    }

    /// It also applies `count` to the loads that the app is in.
    pub(super) fn list_and_count(&mut self, app: App, count: impl Fn(&mut Load)) {
        self.change_loads(&app, 1, count);
        match &app.admission {
            Admission::HeldBack(by) => {
                _ = self.held_back.insert((by.clone(), app.arrival), app.id.slot())
            }
            Admission::Inactive => self.inactive.insert(&app),
            Admission::Active => self.count_master(&app, Resources::add),
        }
        self.apps.insert(app.id.slot(), Record::new(app));
    }

    pub(super) fn unlist(&mut self, slot: AppSlot) -> App {
        App::clone(&self.unlist_and_count(slot, |_| {}))
    }

    pub(super) fn unlist_and_count(
        &mut self,
        slot: AppSlot,
        count: impl Fn(&mut Load),
    ) -> Record<App> {
        let app = self.apps.remove(slot).expect("the app is listed");
        self.change_loads(&app, -1, count);
        match &app.admission {
            Admission::HeldBack(by) => _ = self.held_back.remove(&(by.clone(), app.arrival)),
            Admission::Inactive => self.inactive.remove(&app),
            Admission::Active => {
                self.count_master(&app, Resources::subtract);
                self.inactive.retry_user_of(&app);
            }
        }
        app
    }

    /// Those of the app's user and of each queue above it.
    fn change_loads(&mut self, app: &App, step: i64, count: impl Fn(&mut Load)) {
        let change = |load: &mut Load| {
            let stepped =
                |count: u64, counts: bool| count.wrapping_add_signed(step * i64::from(counts));
            load.apps = stepped(load.apps, true);
            load.running = stepped(load.running, app.is_running());
            load.active = stepped(load.active, app.admission == Admission::Active);
            count(load);
        };
        let was_running = self.load(app.leaf).running > 0;
        change(&mut self.users[&app.user].load);
        let mut slot = app.home;
        while let Some(queue) = self.queues.get(slot) {
            change(self.loads.at(slot));
            slot = queue.parent;
        }
        self.share_changes += u64::from(was_running != (self.load(app.leaf).running > 0));
    }
}
