//! Passing the shards, and judging what they grant.

use std::sync::atomic::Ordering::Relaxed;

use allotter::{Command, Container, Event, Time};
use allotter_harness::reference::{Choice, ContainerKey, Scheduler};

use super::{Driver, Outcome, Pair, agree};

/// Far more rounds than any history needs to fall quiet.
const MOST_ROUNDS: usize = 1000;

impl Pair {
    pub(super) fn mark_due(&self, shard: usize) {
        self.is_due[shard].store(true, Relaxed);
    }

    pub(super) fn pass(&mut self, shard: usize) -> Outcome {
        if !self.is_due[shard].swap(false, Relaxed) && self.driver == Driver::Woken {
            return Ok(());
        }
        let pass = self.shards[shard].pass(Time::ZERO);
        if pass.has_work() {
            self.mark_due(shard);
        }
        let before = self.grants.len();
        let events: Vec<Event> = self.shards[shard].events().collect();
        let grown = events.iter().filter(|it| matches!(it, Event::Resized(..))).count();
        events.into_iter().try_for_each(|event| self.follow(event))?;
        agree("grants in a pass and its events", pass.granted(), self.grants.len() - before + grown)
    }

    /// Passes until the engine is quiet, when nothing that fits may be left waiting.
    pub(super) fn settle(&mut self, first: usize) -> Outcome {
        let shards = self.shards.len();
        for _ in 0..MOST_ROUNDS {
            (first..first + shards).try_for_each(|shard| self.pass(shard % shards))?;
            if !self.is_due.iter().any(|is_due| is_due.load(Relaxed)) {
                let next = self.reference.choose();

                agree("the next grant on a quiet engine", None, next).map_err(|cause| {
                    let app = self.apps.iter().find(|it| Some(it.1) == next.map(|it| it.app));
                    format!(
                        "{cause}, of which the engine says {:?}",
                        app.map(|it| self.handle.why_pending(it.0))
                    )
                })?;
                return self.compare_figures();
            }
        }
        Err("the engine never falls quiet".into())
    }

    /// Frees one container on a quiet engine, and tells whether it could check who got its place.
    ///
    /// It cannot when the release eases a maximum and the reference picks another shard's node:
    /// then there is more than the one slot to give.
    pub fn free_one_slot(&mut self, container: usize, by_inbox: bool) -> Outcome<bool> {
        let Some(owner) = self.release(container, by_inbox) else { return Ok(false) };
        let is_owners =
            |node| self.nodes.iter().any(|it| it.1 == node && it.0.shard().index() == owner);
        let expected = self.reference.choose().filter(|choice| is_owners(choice.node));
        let before = self.grants.len();
        self.settle(owner)?;
        if expected.is_some() {
            agree("who gets the freed slot", self.grants.get(before).copied(), expected)?;
        }
        Ok(expected.is_some())
    }

    fn follow(&mut self, event: Event) -> Outcome {
        match event {
            Event::Granted(container) => return self.follow_grant(container),
            Event::Resized(container, _) => {
                let growth = self.growths.iter().rfind(|it| it.0 == container.id());
                return self.grant(growth.ok_or("it grew unasked")?.1).map(drop);
            }
            Event::Adopted(container) => {
                let key = self.adoptions.remove(&container.tag()).ok_or("adopted twice")?;
                if self.reference.is_running(key) {
                    self.containers.push((container.id(), key));
                }
            }
            Event::Released(gone, reason) if self.containers.iter().any(|it| it.0 == gone.id()) => {
                return Err(format!("{gone:?} should still run, but ended: {reason:?}"));
            }
            // A release in the inbox can be overtaken by its app's finish.
            Event::Refused(command, error) if !matches!(*command, Command::Release(_)) => {
                return Err(format!("{command:?} was refused: {error}"));
            }
            _ => {}
        }
        Ok(())
    }

    fn follow_grant(&mut self, container: Container) -> Outcome {
        let choice = self.as_choice(container).ok_or(format!("{container:?} has a stale id"))?;
        let key = self.grant(choice)?;
        self.containers.push((container.id(), key));
        self.choices.insert(key, choice);
        self.grants.push(choice);
        Ok(())
    }

    fn grant(&mut self, choice: Choice) -> Outcome<ContainerKey> {
        if self.shards.len() == 1 {
            let which = format!("grant {}", self.grants.len());
            agree(&which, Some(choice), self.reference.choose())?;
        } else if !self.reference.allows(choice) {
            return Err(format!("{choice:?} is past its ask, its node or a maximum"));
        }
        Ok(self.reference.grant(choice))
    }

    fn as_choice(&self, container: Container) -> Option<Choice> {
        Some(Choice {
            app: self.apps.iter().find(|it| it.0 == container.app())?.1,
            ask: self.asks.iter().find(|it| Some(it.0) == container.ask())?.1,
            node: self.nodes.iter().find(|it| it.0 == container.node())?.1,
            devices: container.gpus().to_bits(),
        })
    }

    fn compare_figures(&self) -> Outcome {
        let (metrics, reference) = (self.handle.metrics(), &self.reference);
        let used: Vec<u64> =
            (0..self.types.len()).map(|kind| reference.used(Scheduler::ROOT, kind)).collect();
        let asks = self.asks.iter().map(|it| it.1).chain(self.growths.iter().map(|it| it.1.ask));
        let pending = asks.map(|it| u64::from(reference.pending(it))).sum();
        agree("usage", metrics.used(), &self.resources(&used))?;
        agree("the cluster's size", metrics.total(), &self.resources(&reference.total()))?;
        agree("pending containers", metrics.pending_containers(), pending)?;
        agree("live containers", metrics.live_containers(), self.containers.len() as u64)
    }
}
