//! A thread of the host's that gives commands. It owns some apps and nodes, and meddles with the
//! others'. A refusal is no fault here: the queue, the app or the node may have gone meanwhile.

mod apps;
mod asks;
mod mischief;
mod nodes;
mod uniform;

use std::sync::atomic::Ordering::Relaxed;

use allotter::{Command, Container, ContainerId, Error, ResourceType};

use super::faults::{Round, Task};
use super::journal::Journal;
use super::world::World;
use super::{Dice, Fault, pace};
use crate::audit::Auditor;

/// Over a quarter of an hour on threads, which is far longer than any stall or pass.
const MOST_PAUSES: u64 = 2_000_000;

pub(super) struct Caller {
    index: usize,
    dice: Dice,
    pub(super) journal: Journal,
    apps: Vec<apps::App>,
    nodes: Vec<nodes::Node>,
    /// Some may have ended.
    containers: Vec<Container>,
    stale: mischief::Stale,
    /// Counts the names and tags that it has made up.
    serial: u64,
}

impl Caller {
    pub(super) fn new(index: usize, dice: Dice) -> Self {
        Self {
            index,
            dice,
            journal: Journal::default(),
            apps: Vec::new(),
            nodes: Vec::new(),
            containers: Vec::new(),
            stale: mischief::Stale::default(),
            serial: 0,
        }
    }

    pub(super) fn play(&mut self, world: &World<'_>, round: &Round) {
        world.bells[self.index].attend();
        match round.task {
            Task::Work => self.replenish(world),
            Task::TurnOver => self.load_uniformly(world),
            Task::FinishApps => (0..self.apps.len()).for_each(|_| self.finish_app(world, 0)),
            Task::RemoveNodes => (0..self.nodes.len()).for_each(|_| self.lose_node(world, 0)),
        }
        if matches!(round.task, Task::Work | Task::TurnOver) {
            self.work(world, round);
        }
    }

    fn replenish(&mut self, world: &World<'_>) {
        // Sometimes apps come before any node does.
        let are_apps_first = self.dice.one_in(2);
        for is_apps in [are_apps_first, !are_apps_first] {
            match is_apps {
                true => (self.apps.len()..world.plan.apps).for_each(|_| self.submit(world)),
                false => self.replenish_nodes(world),
            }
        }
    }

    /// Releases about as many containers as it is given, so the cluster stays as full as it is.
    fn work(&mut self, world: &World<'_>, round: &Round) {
        let mut credit = 0;
        for _ in (0..round.steps).take_while(|_| !world.progress.is_broken.load(Relaxed)) {
            if credit == 0 || self.containers.is_empty() {
                credit = self.await_containers(world, round.burst);
            }
            credit -= 1;
            world.tick();
            let is_release = !self.containers.is_empty() && !self.dice.one_in(round.odds);
            if is_release || round.task == Task::TurnOver {
                self.release_any(world, round.task == Task::Work);
            } else if let Some(fault) = round.draw(&mut self.dice) {
                self.cause(fault, world);
            } else {
                self.go_about_business(world);
            }
        }
    }

    /// Gives how many steps to take next.
    fn await_containers(&mut self, world: &World<'_>, most: u64) -> u64 {
        for pauses in 0.. {
            let is_idle = world.are_shards_idle() || world.progress.is_broken.load(Relaxed);
            let before = self.containers.len();
            self.containers.append(&mut world.deliveries[self.index].open());
            match (self.containers.len() - before) as u64 {
                0 if is_idle => break,
                0 => pace::pause(pauses),
                new => return new.min(most),
            }
        }
        most
    }

    fn go_about_business(&mut self, world: &World<'_>) {
        match self.dice.below(32) {
            0..3 if self.apps.len() < world.plan.apps => self.submit(world),
            0..3 => {
                let app = self.dice.below(self.apps.len());
                self.finish_app(world, app);
            }
            3..6 => self.feed_open_leaf(world),
            6..12 => self.open_ask(world),
            12..19 => self.set_count(world),
            19 => self.set_priority(world),
            20 => self.set_blacklist(world),
            21..26 if world.plan.is_opportunistic => self.change_kind(world),
            26 | 27 => self.resize_container(world),
            21..30 => self.report(world),
            _ => self.inquire(world),
        }
    }

    fn cause(&mut self, fault: Fault, world: &World<'_>) {
        let before = self.journal.tally.operations;
        match fault {
            Fault::LostNode => self.replace_node(world),
            Fault::LostRack => self.lose_rack(world),
            Fault::ChangedNode => self.change_node(world),
            Fault::KilledApp => self.kill_app(world),
            Fault::MovedApp => self.move_app(world),
            Fault::NewAttempt => self.new_attempt(world),
            Fault::Reload => self.reload(world),
            Fault::Cancel => self.cancel(world),
            Fault::BadCommand => self.give_bad_command(world),
            Fault::Extreme => self.go_to_extremes(world),
            Fault::StalledCaller => {
                let (progress, steps) = (world.progress.clone(), self.dice.scaled(4..=64));
                let access = self.dice.scaled(1..=32);
                pace::interrupted(
                    access,
                    move || progress.stall(steps),
                    || {
                        self.go_about_business(world);
                    },
                );
            }
            Fault::FullInbox | Fault::SlowReader | Fault::StalledShard | Fault::DeadShard => {}
        }
        if self.journal.tally.operations > before || fault == Fault::BadCommand {
            self.journal.fault(fault);
        }
    }

    fn release_any(&mut self, world: &World<'_>, asks_again: bool) {
        let Some(container) = self.dice.take(&mut self.containers) else { return };
        if self.dice.one_in(3) {
            let post = &world.posts[container.id().shard().index()];
            post.to_release.open().push(container.id());
            post.wake();
        } else {
            self.release(world, container.id());
        }
        if let Some(ask) = container.ask().filter(|_| asks_again && self.dice.one_in(4)) {
            let begin = world.stamp();
            if world.handle.add(ask, 4, world.now()).is_ok() {
                self.journal.add(begin, ask, 4);
            }
        }
    }

    /// Its kind may have changed since the grant, so it may get either command.
    fn change_kind(&mut self, world: &World<'_>) {
        let sample = [0; 3].map(|_| self.dice.pick(&self.containers).copied());
        let Some(container) = sample.into_iter().flatten().max_by_key(Container::is_opportunistic)
        else {
            return;
        };
        let (id, promotes) = (container.id(), container.is_opportunistic() != self.dice.one_in(4));
        let command = if promotes { Command::Promote(id) } else { Command::Demote(id) };
        let call = || if promotes { world.handle.promote(id) } else { world.handle.demote(id) };
        if let Some((begin, ())) = self.send(world, |it| *it == command, call) {
            let tell = if promotes { Auditor::promote } else { Auditor::demote };
            self.journal.command(begin, move |auditor| tell(auditor, id));
        }
    }

    fn resize_container(&mut self, world: &World<'_>) {
        let Some(container) = self.dice.pick(&self.containers).copied() else { return };
        let Some(size) = container.ask().and_then(|it| world.handle.size_of(it).ok()) else {
            return;
        };
        let (id, size) =
            (container.id(), size.with(ResourceType::MEMORY, 1024 * self.dice.within(1..=4)));
        let is_it = |command: &Command| matches!(command, Command::Resize(it, _) if *it == id);
        if let Some((begin, ())) = self.send(world, is_it, || world.handle.resize(id, size.clone()))
        {
            self.journal.command(begin, move |auditor| auditor.resize(id, &size));
        }
    }

    fn release(&mut self, world: &World<'_>, container: ContainerId) {
        let is_it = |command: &Command| *command == Command::Release(container);
        if let Some((begin, ())) = self.send(world, is_it, || world.handle.release(container)) {
            self.journal.release(begin, container);
            self.stale.container = Some(container);
        }
    }

    /// Makes a call again for as long as the inbox is full. Gives when the one that was accepted began.
    fn send<T>(
        &mut self,
        world: &World<'_>,
        is_it: impl Fn(&Command) -> bool,
        call: impl Fn() -> Result<T, Error>,
    ) -> Option<(u64, T)> {
        for pauses in (0..).take_while(|_| !world.progress.is_broken.load(Relaxed)) {
            let begin = world.stamp();
            match call() {
                Err(Error::InboxFull(command)) if pauses == 0 => {
                    self.journal.fault(Fault::FullInbox);
                    self.expect(world, "a command for a full inbox, and kept it", is_it(&command));
                }
                Err(Error::InboxFull(_)) => {}
                outcome => return outcome.ok().map(|answer| (begin, answer)),
            }
            assert!(pauses < MOST_PAUSES, "an inbox stays full");
            pace::pause(pauses);
        }
        None
    }

    fn expect(&mut self, world: &World<'_>, what: &'static str, was_refused: bool) {
        self.journal.remark(world.stamp(), move |it| it.expect_refusal(what, was_refused));
    }

    fn next_serial(&mut self, world: &World<'_>) -> u64 {
        self.serial += 1;
        self.serial * world.plan.callers as u64 + self.index as u64
    }

    /// Between rounds, forgets what has gone.
    pub(super) fn tidy(&mut self, world: &World<'_>, auditor: &Auditor) {
        self.containers.append(&mut world.deliveries[self.index].open());
        self.containers.retain(|container| auditor.is_running(container.id()));
        for shard in world.handle.dead_shards() {
            self.nodes.retain(|node| node.id.shard() != shard);
            world.posts[shard.index()].to_release.open().clear();
        }
    }
}
