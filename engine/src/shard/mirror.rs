//! Following the roster: the queues and apps that came and went since the last pass.

use imbl::ordmap::DiffItem;

use super::Shard;
use crate::ReleaseReason;
use crate::local::LocalApp;
use crate::roster::{App, Record};
use crate::sync::Arc;

impl Shard {
    pub(super) fn follow_roster(&mut self) {
        let new = self.shared.roster.load();
        let old = std::mem::replace(&mut self.roster, new.clone());
        if Arc::ptr_eq(&old, &new) {
            return;
        }
        for change in old.queues.diff(&new.queues) {
            if let DiffItem::Add(_, record) = change {
                let queue = self.queues.insert(record.clone(), self.shared.types);
                self.tree.add_queue(queue, self.queues[queue].parent, self.queues[queue].terms());
            }
        }

        let mut submitted = Vec::new();
        for change in old.apps.diff(&new.apps) {
            if let DiffItem::Remove(&app, _) | DiffItem::Update { old: (&app, _), .. } = change {
                self.drop_app(app);
            }
            if let DiffItem::Add(_, record) | DiffItem::Update { new: (_, record), .. } = change {
                submitted.push(record);
            }
        }
        // In order, each takes the last seat of its leaf and moves nobody.
        submitted.sort_unstable_by_key(|record| record.arrival);
        submitted.into_iter().for_each(|record| self.add_app(record));
    }

    fn add_app(&mut self, record: &Record<App>) {
        let (app, leaf) = (record.id.slot(), self.queues.find(record.queue));
        let queue = &self.queues[leaf];
        let local = LocalApp::new(record.clone(), queue.first_limit, queue.needs_exact_demand);
        self.apps.insert(app, local);
        self.tree.add_app(app, leaf, record.arrival);
        self.open_usage(app);
    }

    fn drop_app(&mut self, app: u32) {
        while let Some(&ask) = self.apps[app].asks.last() {
            if let Some(shared) = &self.asks[ask].shared {
                self.shared.close_ask(shared);
                self.forget_ask(ask);
            } else {
                self.evict(self.asks[ask].newest_container, ReleaseReason::AppFinished);
            }
        }
        self.withdraw_usage(app);
        self.tree.remove_app(app);
        self.apps.remove(app);
    }
}
