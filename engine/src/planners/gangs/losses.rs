//! The grace period of gangs that are to be released when they have lost a member.

use std::collections::BTreeMap;

use super::map::Map;
use crate::core::Core;
use crate::model::{AskId, OnLoss, Time};
use crate::shared::{Gang, Phase, Role};
use crate::sync::Arc;

#[derive(Default)]
pub(super) struct Losses(BTreeMap<AskId, (Time, Arc<Gang>)>);

impl Losses {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.0.values().map(|it| it.0).min()
    }

    /// Tells whether the gang is short of a member.
    pub(super) fn follow(&mut self, core: &Core, gang: &Arc<Gang>) -> bool {
        let OnLoss::ReleaseAfter(grace) = gang.on_loss else { return false };
        let since = gang.peek(|it| {
            (it.phase == Phase::Running && !it.is_closed && it.is_short()).then_some(it.short_since)
        });
        let since = since.filter(|_| core.cx().attempt_of(gang.app) == Some(gang.attempt));
        self.0.remove(&gang.id());
        self.0.extend(since.map(|it| (gang.id(), (it + grace, gang.clone()))));
        since.is_some()
    }

    /// Those whose time is up, and whose elastic members do not make up for the loss.
    pub(super) fn take_broken(&mut self, core: &Core, map: &Map) -> Vec<Arc<Gang>> {
        let due: Vec<_> =
            self.0.values().filter(|it| it.0 <= core.cx().now()).map(|it| it.1.clone()).collect();
        let is_broken = |gang: &Arc<Gang>| {
            let is_short = self.follow(core, gang) && self.0[&gang.id()].0 <= core.cx().now();
            is_short && self.0.remove(&gang.id()).is_some() && !is_made_up_for(map, gang)
        };
        due.into_iter().filter(is_broken).collect()
    }
}

fn is_made_up_for(map: &Map, gang: &Arc<Gang>) -> bool {
    (0..gang.members.len()).all(|kind| {
        let tenants = map.everywhere().flat_map(|node| &node.tenants);
        let elastic = tenants.filter(|it| {
            it.role == Role::Worker
                && it.gang.as_ref().is_some_and(|it| Arc::ptr_eq(&it.0, gang) && it.1 == kind)
        });
        let missing = gang.peek(|state| state.missing(kind)) as usize;
        elastic.take(missing).count() == missing
    })
}
