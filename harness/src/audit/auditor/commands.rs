//! The commands that the engine accepted.
//!
//! Where callers race, tell of a call that withdraws containers from an ask when it has returned,
//! and of any other when it began.

use allotter::{AppId, AskId, ContainerId, NodeId, Resources, Workers};

use super::Auditor;
use crate::audit::apps::{App, Master, Wanted};
use crate::audit::asks::{Ask, Charge};
use crate::audit::nodes::Node;
use crate::audit::{Applicant, Machine, Places, Request, Survivor, Violation};

impl Auditor {
    pub fn add_node(&mut self, node: NodeId, size: &Resources) {
        self.add_machine(node, Machine { size: size.clone(), ..Machine::default() });
    }

    pub fn add_machine(&mut self, id: NodeId, machine: Machine) {
        let node = Node::new(id, machine, &self.types);
        self.unanswered[id.shard().index()] += 1;
        self.limits.grow(node.partition, &node.size);
        self.nodes.0.insert(id, node);
    }

    /// A container that already runs on a node that is being added.
    pub fn add_running(&mut self, node: NodeId, app: AppId, size: &Resources, tag: u64) {
        self.add_survivor(node, Survivor { app, size: size.clone(), tag });
    }

    pub fn add_survivor(&mut self, node: NodeId, Survivor { app, size, tag }: Survivor) {
        let partition = self.nodes.0.get(&node).map_or(0, |node| node.partition);
        let request = Request { size, tag, partition, ..Request::default() };
        // It belongs to whichever attempt its shard knows of when it gets to it.
        let charge = Charge::new(app, u32::MAX, request, &self.types);
        self.awaiting_adoption.entry((node, app, tag)).or_default().push(charge);
    }

    pub fn resize_node(&mut self, id: NodeId, size: &Resources) {
        self.unanswered[id.shard().index()] += 1;
        if let Some(node) = self.nodes.0.get_mut(&id) {
            node.last_size = self.types.read(size);
            self.limits.grow(node.last_partition(), &node.last_size);
        }
    }

    pub fn drain_node(&mut self, id: NodeId) {
        self.unanswered[id.shard().index()] += 1;
    }

    /// Its drain must have been answered.
    pub fn resume_node(&mut self, id: NodeId) {
        self.nodes.0.entry(id).and_modify(|node| node.takes_grants = true);
    }

    pub fn remove_node(&mut self, id: NodeId) {
        self.unanswered[id.shard().index()] += 1;
        self.vacate(id);
    }

    pub(super) fn vacate(&mut self, id: NodeId) {
        if let Some(node) = self.nodes.0.get_mut(&id) {
            node.is_leaving = true;
            self.limits.unsettle();
            node.containers.clone().into_iter().for_each(|id| self.end(id));
        }
    }

    pub fn submit(&mut self, app: AppId, queue: &str) {
        self.admit(app, Applicant { queue: queue.into(), ..Applicant::default() });
    }

    pub fn admit(&mut self, id: AppId, applicant: Applicant) {
        self.digest.iter_mut().for_each(|digest| _ = digest.apps.of(id));
        let Applicant { queue, user, partition, master, is_recovered, may_expire } = applicant;
        let books = self.limits.books_for(&queue, &user);
        self.apps.all.insert(id, App { queue, user, books, may_expire, ..App::default() });
        if let Some(size) = master {
            self.manage(id, Request { size, partition, ..Request::default() }, !is_recovered);
        }
        if self.apps.expiring.remove(&id) {
            _ = self.expire(id);
        }
    }

    fn manage(&mut self, id: AppId, request: Request, is_asked_for: bool) {
        let master = Master {
            charge: Charge::new(id, u32::MAX, request, &self.types),
            is_wanted: if is_asked_for { Wanted::Yes } else { Wanted::No },
            due: is_asked_for.into(),
            revision: self.limits.steady_revision().filter(|_| is_asked_for),
        };
        self.apps.all.entry(id).and_modify(|app| app.master = Some(master));
    }

    pub fn finish(&mut self, id: AppId) {
        let Some(app) = self.apps.all.get_mut(&id).filter(|app| !app.is_finished) else {
            return self.findings.note(Violation::Accepted("the finish of a finished app"));
        };
        app.is_finished = true;
        self.gangs.close_all_of(id);
        self.asks.ended.extend(app.open_asks.drain());
        self.apps.finished.push(id);
        self.containers.of_app(id).into_iter().for_each(|id| self.end(id));
    }

    /// It is told twice of an expiry that it has foreseen.
    pub(super) fn expire(&mut self, id: AppId) -> Result<(), Violation> {
        let app = self
            .apps
            .all
            .get(&id)
            .filter(|it| it.may_expire)
            .ok_or(Violation::ExpiredUnasked(id))?;
        if !app.is_finished {
            self.finish(id);
        }
        Ok(())
    }

    pub fn new_attempt(&mut self, id: AppId, workers: Workers) {
        let Some(app) = self.apps.all.get_mut(&id) else { return };
        self.gangs.close_all_of(id);
        (app.attempt, app.has_new_attempt) = (app.attempt + 1, true);
        if workers == Workers::Release {
            app.kept_since = app.attempt;
        }
        if let Some(master) = &mut app.master {
            (master.is_wanted, master.due) = (Wanted::Yes, master.due + 1);
            master.revision = self.limits.steady_revision();
        }
        self.asks.ended.extend(app.open_asks.drain());
        for id in self.containers.of_app(id) {
            if workers == Workers::Release || self.containers.all[&id].is_master {
                self.end(id);
            }
        }
    }

    pub fn set_blacklist(&mut self, app: AppId, blacklist: Places) {
        if let Some(app) = self.apps.all.get_mut(&app) {
            (app.blacklist, app.has_new_blacklist) = (blacklist, true);
        }
    }

    pub fn ask(&mut self, ask: AskId, app: AppId, size: &Resources, count: u32, tag: u64) {
        self.request(ask, app, Request { size: size.clone(), count, tag, ..Request::default() });
    }

    pub fn request(&mut self, ask: AskId, id: AppId, request: Request) {
        self.digest.iter_mut().for_each(|digest| _ = digest.asks.of(ask));
        // The ask of an app that is not known stays unknown, so a grant to it is a violation.
        let Some(app) = self.apps.all.get_mut(&id) else { return };
        match app.is_finished {
            true => self.asks.ended.push(ask),
            false => _ = app.open_asks.insert(ask),
        }
        let owed = request.count.into();
        let charge = Charge::new(id, app.attempt, request, &self.types);
        self.asks.all.insert(ask, Ask { charge, owed, by_domain: Default::default() });
    }

    pub fn add(&mut self, ask: AskId, count: u32) {
        self.set(ask, count, 0);
    }

    /// `before` is what the engine answered.
    pub fn set(&mut self, ask: AskId, count: u32, before: u32) {
        let verdict = self.asks.change(ask, i64::from(count) - i64::from(before));
        self.judge(verdict);
    }

    /// `withdrawn` is what the engine answered.
    pub fn cancel(&mut self, ask: AskId, withdrawn: u32) {
        if self.close_gang(ask) {
            return;
        }
        let app = self.asks.all.get(&ask).and_then(|it| self.apps.all.get_mut(&it.charge.app));
        app.map(|app| app.open_asks.remove(&ask));
        self.asks.cancelled.push(ask);
        self.set(ask, 0, withdrawn);
    }

    pub fn release(&mut self, container: ContainerId) {
        self.unanswered[container.shard().index()] += 1;
        self.end(container);
    }

    /// The container must be gone once the engine has settled.
    pub(super) fn end(&mut self, container: ContainerId) {
        if let Some(running) = self.containers.mark_ending(container) {
            running.doubt(&mut self.limits.books);
        }
    }

    /// For a call that cannot be right, described by `what`.
    pub fn expect_refusal(&mut self, what: &'static str, was_refused: bool) {
        self.judge(was_refused.then_some(()).ok_or(Violation::Accepted(what)));
    }
}
