//! Apps, and the counts and lists that each is in.

use super::{Blocker, Record, Registry};
use crate::accounting::AppState;
use crate::histogram::Timings;
use crate::model::{
    AppId, AppSlot, Blacklist, Error, NameKey, NodeId, Partition, QueueSlot, Resources,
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
    /// Its place in the order of submission.
    pub(crate) arrival: u64,
    pub(crate) priority: i32,
    /// Where its asks that name no label run.
    pub(crate) partition: Partition,
    pub(crate) master_partition: Partition,
    pub(crate) master: Option<Resources>,
    pub(crate) is_recovered: bool,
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

    /// Enters an app. Every change to one is an `unlist` and then a `list`.
    pub(super) fn list(&mut self, app: App) {
        self.count(&app, 1);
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
        let app = App::clone(&self.apps.remove(slot).expect("the app is listed"));
        self.count(&app, -1);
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

    fn count(&mut self, app: &App, step: i64) {
        let was_running = self.load(app.leaf).running > 0;
        self.change_loads(app, |load| {
            let change =
                |count: u64, counts: bool| count.wrapping_add_signed(step * i64::from(counts));
            load.apps = change(load.apps, true);
            load.running = change(load.running, app.is_running());
            load.active = change(load.active, app.admission == Admission::Active);
        });
        self.share_changes += u64::from(was_running != (self.load(app.leaf).running > 0));
    }

    /// Changes the loads of the app's user and of each queue above it.
    pub(super) fn change_loads(&mut self, app: &App, change: impl Fn(&mut Load)) {
        change(&mut self.users[&app.user].load);
        let mut slot = app.home;
        while let Some(queue) = self.queues.get(slot) {
            change(self.loads.at(slot));
            slot = queue.parent;
        }
    }
}
