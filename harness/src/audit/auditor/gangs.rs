//! Gangs and constraints: the commands, the placement of members, and a gang that waits for nothing.

use allotter::{AppId, AskId, Container, ContainerId, Handle, Metrics, Reason};

use super::Auditor;
use crate::audit::asks::Charge;
use crate::audit::gangs::Kind;
use crate::audit::{GangRequest, Violation};

impl Auditor {
    pub fn gang(
        &mut self,
        app: AppId,
        GangRequest { kinds, within, replaces_losses }: GangRequest,
    ) {
        self.gangs.insert(
            app,
            kinds.iter().map(|it| Kind::new(it.0, it.2)).collect(),
            within,
            replaces_losses,
        );
        kinds.into_iter().for_each(|(ask, request, _)| self.request(ask, app, request));
        if self.apps.all.get(&app).is_none_or(|it| it.is_finished) {
            self.gangs.close_all_of(app);
        }
    }

    pub fn release_failed(&mut self, container: ContainerId) {
        let running = self.containers.all.get_mut(&container);
        running.into_iter().for_each(|it| it.has_failed = true);
        self.release(container);
    }

    /// Tells whether the ask is of a gang. A cancel or a break gives no count for each kind.
    pub(super) fn close_gang(&mut self, ask: AskId) -> bool {
        let Some(gang) = self.gangs.of(Some(ask)) else { return false };
        gang.is_closed = true;
        for kind in &gang.kinds {
            let app =
                self.asks.all.get(&kind.ask).and_then(|it| self.apps.all.get_mut(&it.charge.app));
            app.map(|app| app.open_asks.remove(&kind.ask));
            self.asks.ended.push(kind.ask);
        }
        true
    }

    /// For a container that was just granted.
    pub(super) fn check_domains(
        &mut self,
        container: &Container,
        ask: AskId,
        charge: &Charge,
    ) -> Result<(), Violation> {
        let Some(node) = self.nodes.0.get(&container.node()) else { return Ok(()) };
        let misplaced = |cause| Err(Violation::Misplaced { container: container.id(), cause });
        if let Some(level) = self.gangs.get(ask).and_then(|gang| gang.within) {
            let (domain, gang) =
                (node.domain(level), self.gangs.of(Some(ask)).expect("it was just read"));
            if domain.is_none()
                || *gang.domain.get_or_insert_with(|| domain.clone().unwrap_or_default())
                    != domain.unwrap_or_default()
            {
                return misplaced("a node outside its gang's domain");
            }
        }
        for &(level, most) in &charge.max_per {
            let domain = node.domain(level).or(node.domain("node")).unwrap_or_default();
            let there = self
                .asks
                .all
                .get_mut(&ask)
                .expect("it was just answered")
                .by_domain
                .entry((level, domain))
                .or_default();
            // One that was told to end may have made room, on a shard whose events are read later.
            there.retain(|id| self.containers.all.get(id).is_some_and(|it| it.standing.is_certain));
            there.push(container.id());
            if there.len() > most as usize {
                return misplaced("a node or in a domain that has the most that its ask allows");
            }
        }
        Ok(())
    }

    /// Call at rest. No gang may be told that nothing holds it. And while no gang is booked, none that
    /// has one kind of member and no constraint may be told that there is no room, if there is.
    pub fn check_gangs_waiting(&mut self, handle: &Handle, metrics: &Metrics) {
        let waiting: Vec<_> = self.gangs.all.values().filter(|gang| gang.all_owed() > 0).collect();
        let mut found = Vec::new();
        if waiting.len() as u64 != metrics.gangs().waiting() {
            let (engine, expected) =
                (vec![metrics.gangs().waiting().into()], vec![waiting.len() as i128]);
            found.push(Violation::WrongFigure {
                figure: "gangs that wait".into(),
                engine,
                expected,
            });
        }
        let is_any_room_held = metrics.gangs().booked() > 0
            || metrics.queues().iter().any(|it| !it.reserved().is_zero());
        for gang in waiting {
            let kind =
                gang.kinds.iter().find(|it| gang.owed(it) > 0).expect("it is owed something");
            let charge = &self.asks.all[&kind.ask].charge;
            let has_room = || {
                let open = self.nodes.0.values().filter(|it| {
                    it.takes_grants
                        && !it.may_hold_room
                        && it.objection(charge, &self.apps.all[&charge.app].blacklist).is_none()
                });
                open.filter(|it| it.has_room_for(&charge.size, &self.types)).count() as i64
                    >= gang.owed(kind)
            };
            let is_simple =
                gang.kinds.len() == 1 && gang.within.is_none() && charge.max_per.is_empty();
            let excuse = match handle.why_ask_pending(kind.ask) {
                Ok(Reason::NoRoomForGang { .. } | Reason::GangTooLarge { .. })
                    if is_simple && !is_any_room_held && has_room() =>
                {
                    "there is no room".into()
                }
                Ok(reason @ (Reason::NextPass | Reason::NothingPending)) => reason.to_string(),
                Err(error) => error.to_string(),
                Ok(_) => continue,
            };
            found.push(Violation::GangWaitsForNothing { gang: kind.ask, excuse });
        }
        found.into_iter().for_each(|violation| self.findings.note(violation));
    }
}
