//! Telling the other shards and the metrics what this shard holds, and hearing what they do.

use super::Shard;
use crate::local::LocalApp;
use crate::shared::signal;
use crate::sync::Relaxed;

/// A busy shard publishes once its grants and releases reach this fraction of its containers.
/// That bounds how far the others' view can be off.
const BATCH_DIVISOR: usize = 64;

/// What has happened here that others do not know yet.
#[derive(Default)]
pub(super) struct News {
    pub(super) granted: u64,
    pub(super) released: u64,
    changed_apps: Vec<u32>,
    changes: usize,
    changes_at_last_pass: usize,
}

impl News {
    #[inline]
    pub(super) fn note_change(&mut self, app: u32, local: &mut LocalApp) {
        self.changes += 1;
        if !std::mem::replace(&mut local.has_changed, true) {
            self.changed_apps.push(app);
        }
    }

    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        self.changes > 0
    }
}

impl Shard {
    #[inline]
    pub(super) fn publish(&mut self) {
        self.publish_totals();
        let news = &mut self.news;
        let is_idle = news.changes == news.changes_at_last_pass;
        news.changes_at_last_pass = news.changes;
        if news.is_waiting() && (is_idle || news.changes * BATCH_DIVISOR >= self.containers.len()) {
            self.publish_usage();
        }
    }

    #[inline]
    pub(super) fn publish_totals(&self) {
        let totals = &self.link().totals;
        totals.used.write(&self.nodes.used);
        totals.nodes.store(self.nodes.len() as u64, Relaxed);
        totals.granted.store(self.news.granted, Relaxed);
        totals.released.store(self.news.released, Relaxed);
        totals.live.store(self.containers.len() as u64, Relaxed);
    }

    fn publish_usage(&mut self) {
        let others = self.others();
        let mut has_news = false;
        while let Some(app) = self.news.changed_apps.pop() {
            let Some(local) = self.apps.get_mut(app) else { continue };
            local.has_changed = false;
            let here = self.tree.usage_of_app(app).less(&local.elsewhere);
            // Under steady load an app mostly gets back what it released, and that is no news.
            if here != local.published {
                local.record.state.usage.contribute(&mut local.published, &here);
                self.shared.links_of(others).for_each(|link| link.changed_apps.mark(app as usize));
                has_news = true;
            }
        }
        (self.news.changes, self.news.changes_at_last_pass) = (0, 0);
        if has_news {
            self.shared.ring(others, signal::USAGE);
        }
    }

    pub(super) fn follow_usage(&mut self) {
        self.shared.link(self.id).changed_apps.drain(&mut self.scratch);
        while let Some(app) = self.scratch.pop() {
            self.read_usage_elsewhere(app);
        }
    }

    pub(super) fn read_usage_elsewhere(&mut self, app: u32) {
        let Some(local) = self.apps.get_mut(app) else { return };
        let elsewhere = local.record.state.usage.read().less(&local.published);
        if elsewhere != local.elsewhere {
            self.tree.replace_usage(app, &local.elsewhere, &elsewhere);
            local.elsewhere = elsewhere;
        }
    }
}
