//! Calls on apps.

use std::time::Duration;

use allotter::{AppId, AppSpec, AskId, Blacklist, Resources, Workers};

use super::Caller;
use crate::audit::Applicant;
use crate::stress::plan::{NURSERY, OPEN_LEAF, USERS};
use crate::stress::world::World;

pub(super) struct App {
    pub(super) id: AppId,
    pub(super) partition: usize,
    /// Some may be closed.
    pub(super) asks: Vec<AskId>,
    pub(super) is_in_open_leaf: bool,
    /// The size of a master that it has recovered without, which a joining node may bring.
    pub(super) missing_master: Option<Resources>,
}

impl Caller {
    fn draw_queue(&mut self, world: &World<'_>) -> String {
        let leaves = &world.plan.leaves;
        let leaf = leaves[self.dice.below(leaves.len())].clone();
        let name =
            if world.plan.is_soak { self.next_serial(world) } else { self.dice.within(0..=3) };
        match self.dice.below(16) {
            0 => "default".into(),
            1 => format!("{leaf}.a"),
            2 => format!("{NURSERY}.q{name}"),
            3 => format!("{NURSERY}.p{name}.q{}", self.dice.below(2)),
            4 => OPEN_LEAF.into(),
            _ => leaf,
        }
    }

    pub(super) fn submit(&mut self, world: &World<'_>) {
        let (plan, queue) = (world.plan, self.draw_queue(world));
        let user = match plan.is_soak && self.dice.one_in(2) {
            true => format!("user{}", self.next_serial(world)),
            false => self.dice.of(USERS).into(),
        };
        let (partition, label) = plan.draw_partition(&mut self.dice);
        let master = self.dice.maybe(2, |dice| Resources::new(dice.of([512, 1024, 2048]), 1));
        let is_recovered = self.dice.one_in(12);
        let spec = AppSpec::new().label(label).priority(self.dice.of([0, 0, 1, 7]));
        let spec = if is_recovered { spec.recovered() } else { spec };
        let lifetime = self.dice.maybe(12, |it| Duration::from_millis(it.scaled(1..=20_000)));
        let spec = lifetime.into_iter().fold(spec, AppSpec::lifetime);
        let applicant = Applicant {
            queue,
            user,
            partition,
            master,
            is_recovered,
            may_expire: lifetime.is_some(),
        };
        if let Some(app) = self.submit_as(world, spec, applicant) {
            (0..self.dice.within(1..=3)).for_each(|_| self.open_ask_of(world, app));
        }
    }

    /// Gives its place among this caller's apps.
    pub(super) fn submit_as(
        &mut self,
        world: &World<'_>,
        spec: AppSpec,
        mut applicant: Applicant,
    ) -> Option<usize> {
        let spec = spec.queue(&applicant.queue).user(&applicant.user).groups(["staff"]);
        let spec = applicant.master.iter().cloned().fold(spec, AppSpec::master);
        let begin = world.stamp();
        let id = world.handle.submit(&spec, world.now()).ok()?;
        // It may have expired already, and then it has held no more than a master.
        applicant.queue = world.handle.status(id).map_or(applicant.queue, |it| it.queue().into());
        applicant.master = applicant.master.map(|size| world.plan.rounded(&size));
        self.apps.push(App {
            id,
            partition: applicant.partition,
            asks: Vec::new(),
            is_in_open_leaf: applicant.user == OPEN_LEAF,
            missing_master: applicant.master.clone().filter(|_| applicant.is_recovered),
        });
        self.journal.command(begin, move |auditor| auditor.admit(id, applicant));
        Some(self.apps.len() - 1)
    }

    pub(super) fn finish_app(&mut self, world: &World<'_>, app: usize) {
        let app = self.apps.swap_remove(app);
        if self.finish(world, app.id) {
            (self.stale.app, self.stale.ask) = (Some(app.id), app.asks.last().copied());
        }
    }

    fn finish(&mut self, world: &World<'_>, app: AppId) -> bool {
        let begin = world.stamp();
        let is_accepted = world.handle.finish(app).is_ok();
        if is_accepted {
            self.journal.command(begin, move |auditor| auditor.finish(app));
        }
        is_accepted
    }

    /// Perhaps another caller's, which may be in a call on it.
    pub(super) fn kill_app(&mut self, world: &World<'_>) {
        let victim = self.dice.take(&mut world.exposed.open());
        victim.map(|(app, _)| self.finish(world, app));
        self.apps.retain(|app| victim.is_none_or(|it| it.0 != app.id));
        if self.apps.len() < world.plan.apps {
            self.submit(world);
        }
    }

    pub(super) fn any_app(&mut self) -> Option<usize> {
        (!self.apps.is_empty()).then(|| self.dice.below(self.apps.len()))
    }

    pub(super) fn move_app(&mut self, world: &World<'_>) {
        let (Some(at), queue) = (self.any_app(), self.draw_queue(world)) else { return };
        let (app, begin) = (self.apps[at].id, world.stamp());
        if queue != "default" && world.handle.move_app(app, &queue).is_ok() {
            self.apps[at].is_in_open_leaf = false;
            self.journal.command(begin, move |auditor| auditor.begin_move(app, &queue));
            self.journal.remark(world.stamp(), |auditor| auditor.end_change());
        }
    }

    pub(super) fn new_attempt(&mut self, world: &World<'_>) {
        let Some(at) = self.any_app() else { return };
        let (app, workers) = (self.apps[at].id, self.dice.of([Workers::Keep, Workers::Release]));
        let begin = world.stamp();
        if world.handle.new_attempt(app, workers, world.now()).is_ok() {
            self.journal.command(begin, move |auditor| auditor.new_attempt(app, workers));
            self.stale.ask = self.apps[at].asks.drain(..).next_back();
            self.open_ask_of(world, at);
        }
    }

    /// One caller alone reloads, so that the configurations have a known order.
    pub(super) fn reload(&mut self, world: &World<'_>) {
        if self.index > 0 {
            return;
        }
        let (config, rules) = world.plan.configure(&mut self.dice);
        let begin = world.stamp();
        if world.handle.reload(config).is_ok() {
            self.journal.command(begin, move |auditor| auditor.begin_reload(rules));
            self.journal.remark(world.stamp(), |auditor| auditor.end_change());
        }
    }

    pub(super) fn set_priority(&mut self, world: &World<'_>) {
        let Some(at) = self.any_app() else { return };
        let outcome = world.handle.set_priority(self.apps[at].id, self.dice.of([i32::MIN, 0, 3]));
        self.journal.tally.operations += u64::from(outcome.is_ok());
    }

    pub(super) fn set_blacklist(&mut self, world: &World<'_>) {
        let Some(at) = self.any_app() else { return };
        let (app, places) = (self.apps[at].id, self.draw_places());
        let blacklist = places.nodes.iter().copied().fold(Blacklist::new(), Blacklist::node);
        let blacklist = places.racks.iter().fold(blacklist, |list, rack| list.rack(rack));
        let begin = world.stamp();
        if world.handle.set_blacklist(app, blacklist).is_ok() {
            self.journal.command(begin, move |auditor| auditor.set_blacklist(app, places));
        }
    }

    /// Reads while the shards write. No answer is exact then, but none may panic.
    pub(super) fn inquire(&mut self, world: &World<'_>) {
        let Some(app) = self.any_app().map(|at| self.apps[at].id) else { return };
        // Each of these takes time in the number of nodes.
        match self.dice.below(16 + world.plan.nodes / 16) {
            0 => drop(world.handle.metrics()),
            1..4 => drop(world.handle.why_pending(app)),
            4..7 => drop(world.handle.headroom(app)),
            _ => drop(world.handle.status(app)),
        }
    }
}
