//! Telling the other shards and the metrics what this shard holds, and hearing what they do.

use super::Shard;
use crate::Resources;
use crate::local::Marks;
use crate::prefetch::prefetch_at;
use crate::shared::signal;
use crate::sync::Relaxed;

/// A busy shard publishes once its grants and releases reach this fraction of its containers.
/// That bounds how far the others' view can be off.
const BATCH_DIVISOR: usize = 64;
/// The same for a shard that has no others, whose usage only the metrics read.
const LONE_BATCH_DIVISOR: usize = 8;

const LOOK_AHEAD: usize = 16;

/// An app's usage, as it was last shared.
#[derive(Default)]
#[repr(align(64))]
struct Parts {
    here: Resources,
    elsewhere: Resources,
}

/// What has happened here, and how much of it the others know.
#[derive(Default)]
pub(super) struct News {
    pub(super) granted: u64,
    pub(super) released: u64,
    parts: Vec<Parts>,
    changed_apps: Marks,
    changes: usize,
    changes_at_last_pass: usize,
}

impl News {
    #[inline]
    pub(super) fn note_change(&mut self, app: u32) {
        self.changes += 1;
        self.changed_apps.mark(app);
    }

    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        self.changes > 0
    }

    /// This shard's part of each app's shared tally.
    pub(super) fn published(&self) -> impl Iterator<Item = (u32, Resources)> {
        (0..).zip(self.parts.iter().map(|parts| parts.here.clone()))
    }
}

impl Shard {
    #[inline]
    pub(super) fn publish(&mut self) {
        self.publish_totals();
        let divisor = if self.others() == 0 { LONE_BATCH_DIVISOR } else { BATCH_DIVISOR };
        let news = &mut self.news;
        let is_idle = news.changes == news.changes_at_last_pass;
        news.changes_at_last_pass = news.changes;
        if news.is_waiting() && (is_idle || news.changes * divisor >= self.containers.len()) {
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
        let mut changed = std::mem::take(&mut self.scratch);
        self.news.changed_apps.drain(&mut changed);
        let mut news = 0;
        for at in 0..changed.len() {
            changed.get(at + LOOK_AHEAD).inspect(|&&later| self.prefetch_usage(later));
            let app = changed[at];
            let parts = &mut self.news.parts[app as usize];
            let here = self.tree.usage_of_app(app).less(&parts.elsewhere);
            // Under steady load an app often gets back what it released, and that is no news.
            if here != parts.here {
                self.shared.apps.usage(app).contribute(&mut parts.here, &here);
                changed[news] = app;
                news += 1;
            }
        }
        changed.truncate(news);
        for link in self.shared.links_of(self.others()) {
            link.changed_apps.mark_all(&changed);
            link.ring(signal::USAGE);
        }
        (self.news.changes, self.news.changes_at_last_pass) = (0, 0);
        changed.clear();
        self.scratch = changed;
    }

    pub(super) fn follow_usage(&mut self) {
        let mut changed = std::mem::take(&mut self.scratch);
        self.link().changed_apps.drain(&mut changed);
        for (at, &app) in changed.iter().enumerate() {
            changed.get(at + LOOK_AHEAD).inspect(|&&later| self.prefetch_usage(later));
            if self.tree.has_app(app) {
                self.read_usage_elsewhere(app);
            }
        }
        changed.clear();
        self.scratch = changed;
    }

    #[inline]
    fn prefetch_usage(&self, app: u32) {
        self.tree.prefetch_app(app);
        prefetch_at(&self.news.parts, app);
        self.shared.apps.prefetch_usage(app);
    }

    /// For an app that is new here. Another shard may have granted to it, and said so, already.
    pub(super) fn open_usage(&mut self, app: u32) {
        if self.news.parts.len() <= app as usize {
            self.news.parts.resize_with(app as usize + 1, Parts::default);
        }
        self.read_usage_elsewhere(app);
    }

    /// For an app that has finished, before another takes its index.
    pub(super) fn withdraw_usage(&mut self, app: u32) {
        let others = self.others();
        let parts = &mut self.news.parts[app as usize];
        parts.elsewhere = Resources::ZERO;
        if !parts.here.is_zero() {
            self.shared.apps.usage(app).contribute(&mut parts.here, &Resources::ZERO);
            for link in self.shared.links_of(others) {
                link.changed_apps.mark(app as usize);
                link.ring(signal::USAGE);
            }
        }
    }

    #[inline]
    fn read_usage_elsewhere(&mut self, app: u32) {
        let parts = &mut self.news.parts[app as usize];
        let elsewhere = self.shared.apps.usage(app).read().less(&parts.here);
        if elsewhere != parts.elsewhere {
            self.tree.replace_usage(app, &parts.elsewhere, &elsewhere);
            parts.elsewhere = elsewhere;
        }
    }
}
