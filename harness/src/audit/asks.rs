//! Exactly once, as the asks see it: each container asked for is granted, withdrawn or pending.

use std::sync::Arc;

use allotter::{AppId, AskId, Container};
use rustc_hash::{FxHashMap, FxHashSet};

use super::amounts::Amounts;
use super::queues::Lineage;
use super::{Findings, Violation};

/// What a container costs, and whom. The containers of one ask share it.
pub(super) struct Charge {
    pub(super) app: AppId,
    pub(super) tag: u64,
    pub(super) size: Amounts,
    pub(super) lineage: Lineage,
}

struct Ask {
    charge: Arc<Charge>,
    /// Containers asked for, less those withdrawn and those seen granted.
    owed: i64,
}

struct App {
    lineage: Lineage,
    open_asks: FxHashSet<AskId>,
}

#[derive(Default)]
pub(super) struct Asks {
    running_apps: FxHashMap<AppId, App>,
    asks: FxHashMap<AskId, Ask>,
    /// Closed asks stay known until the engine has settled, since grants may be on their way.
    cancelled: Vec<AskId>,
    of_finished_apps: Vec<AskId>,
    /// The managed masters that have not been seen granted.
    masters: FxHashMap<AppId, Arc<Charge>>,
    finished_without_master: Vec<AppId>,
}

impl Asks {
    pub(super) fn submit(&mut self, app: AppId, lineage: Lineage) {
        self.running_apps.insert(app, App { lineage, open_asks: FxHashSet::default() });
    }

    pub(super) fn expect_master(&mut self, app: AppId, size: Amounts) {
        self.masters.extend(self.charge_for(app, 0, size).map(|charge| (app, charge)));
    }

    /// An app's master is granted only once.
    pub(super) fn take_master(&mut self, app: AppId) -> Option<Arc<Charge>> {
        self.masters.remove(&app)
    }

    pub(super) fn finish(&mut self, app: AppId) {
        if self.masters.contains_key(&app) {
            self.finished_without_master.push(app);
        }
        if let Some(app) = self.running_apps.remove(&app) {
            self.of_finished_apps.extend(app.open_asks);
        }
    }

    pub(super) fn is_running(&self, app: AppId) -> bool {
        self.running_apps.contains_key(&app)
    }

    pub(super) fn charge_for(&self, app: AppId, tag: u64, size: Amounts) -> Option<Arc<Charge>> {
        let lineage = self.running_apps.get(&app)?.lineage.clone();
        Some(Arc::new(Charge { app, tag, size, lineage }))
    }

    pub(super) fn open(&mut self, id: AskId, charge: Arc<Charge>, count: u32) {
        if let Some(app) = self.running_apps.get_mut(&charge.app) {
            app.open_asks.insert(id);
        }
        self.asks.insert(id, Ask { charge, owed: count.into() });
    }

    /// Fails if the engine has now granted or withdrawn more than was asked for.
    pub(super) fn change(&mut self, id: AskId, by: i64) -> Result<(), Violation> {
        let Some(ask) = self.asks.get_mut(&id) else { return Ok(()) };
        ask.owed += by;
        if ask.owed < 0 {
            ask.owed = 0;
            return Err(Violation::Overgranted(id));
        }
        Ok(())
    }

    pub(super) fn cancel(&mut self, id: AskId, withdrawn: u32) -> Result<(), Violation> {
        let app = self.asks.get(&id).and_then(|ask| self.running_apps.get_mut(&ask.charge.app));
        if app.is_some_and(|app| app.open_asks.remove(&id)) {
            self.cancelled.push(id);
        }
        self.change(id, -i64::from(withdrawn))
    }

    /// The ask that a granted container answers, if its app and tag are that ask's.
    pub(super) fn answered_by(&self, container: &Container) -> Option<(AskId, Arc<Charge>)> {
        let id = container.ask()?;
        let charge = &self.asks.get(&id)?.charge;
        (charge.app == container.app() && charge.tag == container.tag())
            .then(|| (id, charge.clone()))
    }

    /// Forgets the closed asks. A cancel says how many it withdrew, so the rest must have come.
    pub(super) fn settle(&mut self, findings: &mut Findings) {
        for app in self.finished_without_master.drain(..) {
            self.masters.remove(&app);
        }
        for id in self.of_finished_apps.drain(..) {
            self.asks.remove(&id);
        }
        for id in self.cancelled.drain(..) {
            if let Some(ask) = self.asks.remove(&id).filter(|ask| ask.owed > 0) {
                findings.note(Violation::GrantsLost { ask: id, missing: ask.owed });
            }
        }
    }

    pub(super) fn running_apps(&self) -> usize {
        self.running_apps.len()
    }

    pub(super) fn pending(&self) -> i64 {
        let open = self.running_apps.values().flat_map(|app| &app.open_asks);
        let masters = self.masters.keys().filter(|&&app| self.is_running(app)).count();
        open.map(|id| self.asks[id].owed).sum::<i64>() + masters as i64
    }
}
