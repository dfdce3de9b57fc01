//! Nothing waits for nothing.
//!
//! The auditor looks for a node with room and for room under the maxima itself. Only if it finds
//! both does it ask the engine, which must then name a rule that the rebuilt cluster bears out.

use std::collections::BTreeMap;

use allotter::{AppId, AskId, Handle, Metrics, NodeId, Reason};

use super::Auditor;
use super::excuses::Excuses;
use super::rest::partitions;
use crate::audit::Violation;
use crate::audit::amounts::MEMORY;
use crate::audit::apps::{App, Wanted};
use crate::audit::asks::Charge;
use crate::audit::nodes::Node;

/// Containers that are wanted: an ask's, or a master.
pub(super) struct Wait<'a> {
    pub(super) app: &'a App,
    pub(super) ask: Option<AskId>,
    pub(super) charge: &'a Charge,
}

impl Auditor {
    /// Call after [`check_at_rest`](Self::check_at_rest). `has_deadlines` says whether some shard
    /// still waits for a time: without one, no delay or preemption can be under way.
    pub fn check_waiting(&mut self, handle: &Handle, metrics: &Metrics, has_deadlines: bool) {
        if !has_deadlines {
            self.nodes.0.values_mut().for_each(|node| node.may_hold_room = false);
        }
        let books = self.limits.books.iter().count();
        let ceilings: Vec<_> = (0..books).map(|book| self.limits.ceiling(book).clone()).collect();
        let is_capped = |wait: &Wait<'_>| {
            let (books, size) = (&self.limits.books, &wait.charge.size);
            books.lineage(wait.app.books.get(wait.charge.partition).copied()).any(|book| {
                let is_above = |kind| books[book].certain[kind] + size[kind] > ceilings[book][kind];
                (0..self.types.enforced).any(is_above)
            })
        };
        let waits = self.waits();
        let (opportunistic, waits): (Vec<_>, Vec<_>) =
            waits.into_iter().partition(|it| it.charge.is_opportunistic);
        let least = self
            .types
            .each(|kind| waits.iter().map(|wait| wait.charge.size[kind]).min().unwrap_or_default());
        let is_open = |node: &&Node| node.takes_grants && node.has_room_for(&least, &self.types);
        let open: Vec<_> = self.nodes.0.values().filter(is_open).collect();
        let mut with_room = BTreeMap::new();
        // A node has one reservation, and the engine tells only what they add up to.
        let growths = self.growths();
        let smallest = self
            .unseen_waits()
            .chain(&growths)
            .map(|it| it.size[MEMORY])
            .fold(least[MEMORY], i128::min);
        let reservations: Vec<_> = partitions(metrics)
            .map(|queues| i128::from(queues[0].reserved().memory_mb()) / smallest.max(1))
            .collect();

        let (excuses, mut found) = (Excuses::new(self, handle, &ceilings, &growths), Vec::new());
        for wait in waits.iter().filter(|wait| !is_capped(wait)) {
            let (book, gpu) =
                (wait.app.books.get(wait.charge.partition), self.types.gpu_in(&wait.charge.size));
            let mut is_past_quota = BTreeMap::new();
            let mut has_quota = |model: &String| {
                !*is_past_quota
                    .entry(model.clone())
                    .or_insert_with(|| self.quota_past(book.copied(), model, gpu).is_some())
            };
            let could_take = |node: &&&Node| {
                node.objection(wait.charge, &wait.app.blacklist).is_none()
                    && (gpu == 0 || node.gpu_model.as_ref().is_none_or(&mut has_quota))
                    && !node.may_hold_room
                    && node.containers.iter().all(|id| !self.containers.all[id].is_warned)
            };
            // Many asks are of one size, and there may be 100,000 nodes.
            let with_room = with_room.entry(wait.charge.size.to_vec()).or_insert_with(|| {
                let has_room = |node: &&Node| node.has_room_for(&wait.charge.size, &self.types);
                open.iter().copied().filter(has_room).collect::<Vec<_>>()
            });
            let mut nodes = with_room.iter().filter(could_take).map(|node| node.id);
            let Some(node) = nodes.next() else { continue };
            let reason = match wait.ask {
                Some(ask) => handle.why_ask_pending(ask),
                None => handle.why_pending(wait.charge.app),
            };
            let may_hold_out = has_deadlines && wait.charge.has_preferences;
            let is_confined = !wait.charge.max_per.is_empty()
                || wait.ask.and_then(|it| self.gangs.get(it)).is_some_and(|it| it.within.is_some());
            let holds = match &reason {
                // An ask that has reserved room says so, although it is holding out as well.
                Ok(Reason::LocalityDelay { .. } | Reason::Reserved { .. }) if may_hold_out => true,
                // It does not follow which nodes are booked, or which constraints have room.
                Ok(Reason::NoRoom { .. } | Reason::Reserved { .. })
                    if metrics.gangs().booked() > 0 =>
                {
                    true
                }
                Ok(
                    Reason::NoRoom { .. }
                    | Reason::Reserved { .. }
                    | Reason::Constrained
                    | Reason::NoNodes { .. }
                    | Reason::NoNodeAllowed
                    | Reason::NoNodeLargeEnough { .. },
                ) if is_confined => true,
                Ok(Reason::QuotaReserved { .. }) if metrics.gangs().waiting() > 0 => true,
                // It names a quota if the nodes within it that have room are reserved.
                Ok(Reason::NoRoom { .. } | Reason::Reserved { .. } | Reason::GpuQuota { .. }) => {
                    let reserved = reservations[wait.charge.partition] as usize;
                    reserved > 0 && nodes.nth(reserved - 1).is_none()
                }
                Ok(Reason::Preempting { .. }) => has_deadlines,
                Ok(Reason::QuotaReserved { .. }) if !has_deadlines => false,
                Ok(reason) => excuses.bears_out(reason, wait),
                Err(_) => false,
            };
            if !holds {
                found.push(needless(wait.charge.app, wait.ask, node, reason));
            }
        }
        let longest = self.limits.rules().max_queue_length;
        let open: Vec<_> =
            self.nodes.0.values().filter(|it| it.takes_grants && it.queued < longest).collect();
        found.extend(
            opportunistic
                .iter()
                .filter_map(|it| self.judge_opportunistic(it, &open, &excuses, has_deadlines)),
        );
        found.into_iter().for_each(|violation| self.findings.note(violation));
    }

    fn judge_opportunistic(
        &self,
        wait: &Wait<'_>,
        with_short_queue: &[&Node],
        excuses: &Excuses<'_>,
        has_deadlines: bool,
    ) -> Option<Violation> {
        let size = &wait.charge.size;
        let node = with_short_queue.iter().find(|node| {
            self.types.used_by(size).all(|kind| size[kind] <= node.size[kind])
                && node.objection(wait.charge, &wait.app.blacklist).is_none()
        })?;
        match excuses.handle.why_ask_pending(wait.ask?) {
            Ok(Reason::Paced { .. }) if has_deadlines => None,
            Ok(reason) if excuses.bears_out(&reason, wait) => None,
            reason => Some(needless(wait.charge.app, wait.ask, node.id, reason)),
        }
    }

    /// Promotions and masters that may be wanted, and the asks behind such a master. They can reserve as any ask does.
    pub(super) fn unseen_waits(&self) -> impl Iterator<Item = &Charge> {
        let promotions = self.containers.all.values().filter(|it| it.may_be_promoted);
        let masters = self.apps.running().filter_map(|(_, app)| app.master.as_ref());
        let masters = masters.filter(|it| it.is_wanted == Wanted::Perhaps);
        let asks = masters
            .clone()
            .flat_map(|it| &self.apps.all[&it.charge.app].open_asks)
            .map(|id| &self.asks.all[id]);
        let asks =
            asks.filter(|it| it.owed > 0 && !it.charge.is_opportunistic).map(|it| &*it.charge);
        promotions.map(|it| &*it.charge).chain(masters.map(|it| &*it.charge)).chain(asks)
    }

    pub(super) fn waits(&self) -> Vec<Wait<'_>> {
        let mut waits = Vec::new();
        for (_, app) in self.apps.running() {
            match app.master.as_ref().filter(|master| master.is_wanted != Wanted::No) {
                Some(master) if master.is_wanted == Wanted::Perhaps => {}
                Some(master) => waits.push(Wait { app, ask: None, charge: &master.charge }),
                None => {
                    let asks = app.open_asks.iter().map(|id| (*id, &self.asks.all[id]));
                    let asks = asks.filter(|(id, ask)| {
                        ask.owed > 0
                            && self
                                .gangs
                                .get(*id)
                                .is_none_or(|it| it.has_started && it.all_owed() == 0)
                    });
                    waits.extend(asks.map(|(id, it)| Wait {
                        app,
                        ask: Some(id),
                        charge: &it.charge,
                    }));
                }
            }
        }
        waits
    }
}

fn needless(
    app: AppId,
    ask: Option<AskId>,
    node: NodeId,
    reason: Result<Reason, allotter::Error>,
) -> Violation {
    Violation::WaitsForNothing {
        who: ask.map_or_else(|| format!("the master of {app}"), |ask| format!("{ask} of {app}")),
        node,
        excuse: reason.map_or_else(|error| error.to_string(), |reason| reason.to_string()),
    }
}
