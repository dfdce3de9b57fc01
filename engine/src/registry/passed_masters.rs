//! Keeping a capacity leaf's room for masters for an app that later ones have passed for too long.

use super::inactive::turn;
use super::{Admission, App, Registry};
use crate::model::{AppId, QueueSlot, Time};
use crate::rules::patience;

/// The first app of a leaf that a later one has been activated ahead of.
#[derive(Clone)]
pub(super) struct Passed {
    app: AppId,
    /// How often room has been kept for it in vain.
    tries: u32,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    /// No shard has given it a time yet.
    New,
    /// Nothing is kept for it before this time, nor unless it has been passed again.
    Resting {
        until: Time,
        is_passed: bool,
    },
    Holding {
        until: Time,
    },
}

impl Passed {
    fn due_at(&self) -> Option<Time> {
        match self.stage {
            Stage::New => Some(Time::ZERO),
            Stage::Resting { until, is_passed } => is_passed.then_some(until),
            Stage::Holding { until } => Some(until),
        }
    }
}

impl Registry {
    pub(super) fn note_passed(&mut self, leaf: QueueSlot, app: AppId) {
        let new = Passed { app, tries: 0, stage: Stage::New };
        let passed = self.passed.entry(leaf).or_insert(new.clone());
        match &mut passed.stage {
            Stage::Holding { .. } => {}
            _ if passed.app != app => *passed = new,
            Stage::Resting { is_passed, .. } => *is_passed = true,
            Stage::New => {}
        }
    }

    pub(super) fn forget_passed_if_gone(&mut self, leaf: QueueSlot) {
        if self.passed.contains_key(&leaf) && self.passed_in(leaf).is_none() {
            self.passed.remove(&leaf);
        }
    }

    fn passed_in(&self, leaf: QueueSlot) -> Option<&App> {
        let app = self.app(self.passed.get(&leaf)?.app).ok()?;
        (app.leaf == leaf && app.admission == Admission::Inactive).then_some(app)
    }

    /// The earlier app for which the room is kept that this inactive one would take.
    pub(crate) fn keeps_master_room_from(&self, app: &App) -> Option<AppId> {
        let first = self.holder_before(app)?;
        (!self.am_excess(first)?.is_users || first.home == app.home).then_some(first.id)
    }

    /// Whether that room is under the leaf's own limit, which every user shares.
    pub(super) fn keeps_leaf_room_from(&self, app: &App) -> bool {
        self.holder_before(app).and_then(|it| self.am_excess(it)).is_some_and(|it| !it.is_users)
    }

    fn holder_before(&self, app: &App) -> Option<&App> {
        self.passed.get(&app.leaf).filter(|it| matches!(it.stage, Stage::Holding { .. }))?;
        self.passed_in(app.leaf)
            .filter(|it| it.master_partition == app.master_partition && turn(it) < turn(app))
    }

    /// When room that is kept must be let go.
    #[inline]
    pub(crate) fn passed_masters_deadline(&self) -> Option<Time> {
        let passed = (!self.passed.is_empty()).then(|| self.passed.values())?;
        passed
            .filter(|it| matches!(it.stage, Stage::Holding { .. }))
            .filter_map(Passed::due_at)
            .min()
    }

    #[inline]
    pub(crate) fn has_passed_master_due(&self, now: Time) -> bool {
        !self.passed.is_empty()
            && self.passed.values().filter_map(Passed::due_at).any(|it| it <= now)
    }

    /// Takes each that is due to its next stage.
    pub(crate) fn review_passed_masters(&mut self, now: Time) {
        for (&leaf, passed @ &Passed { app, tries, stage }) in &self.passed.clone() {
            let (tries, stage) = match stage {
                _ if passed.due_at().is_none_or(|it| now < it) => continue,
                Stage::New => {
                    (0, Stage::Resting { until: now + patience::OVERDUE, is_passed: false })
                }
                Stage::Resting { .. } => {
                    (tries, Stage::Holding { until: now + patience::hold(tries) })
                }
                Stage::Holding { .. } => (
                    tries + 1,
                    Stage::Resting { until: now + patience::rest(tries), is_passed: false },
                ),
            };
            self.passed.insert(leaf, Passed { app, tries, stage });
            self.activate(leaf);
        }
    }
}
