//! Granting a gang's members together: this shard's side of an attempt.
//!
//! Each member is prepared and committed as any grant is, but its event is withheld until the attempt
//! has won. Whatever would end such a container has the attempt decided first.

use super::{AskIndex, Core, NodeIndex, Observer, Source};
use crate::core::gangs::Part;
use crate::core::requests::LocalAsk;
use crate::model::{Container, Event};
use crate::rules::gang_fit::Placed;
use crate::shared::{Attempt, Outcome, PATIENCE, signal};
use crate::sync::{Arc, Relaxed};

/// The wait for votes doubles with the gang's rounds, for slow hosts.
const MOST_DOUBLINGS: u64 = 6;

impl Core {
    /// Tells how many containers it granted here.
    pub(in crate::core) fn make_attempt(
        &mut self,
        attempt: Attempt,
        observer: &mut dyn Observer,
    ) -> usize {
        let (attempt, shared) = (Arc::new(attempt), self.cx.shared());
        if attempt.shards == self.cx.id().bit() {
            self.vote(&attempt, observer);
            return self.conclude_parts(|it| Arc::ptr_eq(&it.attempt, &attempt));
        }
        if shared.gang_board().propose(&attempt) {
            shared.ring(self.cx.others(), signal::GANGS);
        }
        self.follow_attempt(observer)
    }

    /// Votes on the attempt across shards, if there is one. Tells how many containers it granted.
    pub(crate) fn follow_attempt(&mut self, observer: &mut dyn Observer) -> usize {
        let (id, now) = (self.cx.id(), self.cx.now());
        if self.cx.others() == 0 {
            return 0;
        }
        self.cx.shared().end_silence(id);
        let open = self.cx.shared().gang_board().open_attempt();
        // After that look, so that the attempt before it is seen to be decided.
        let mut granted = self.conclude_parts(|_| false);
        let awaited = self.gangs.awaited.take();
        let Some(attempt) = open else { return granted };
        let until = match awaited {
            Some((known, until)) if Arc::ptr_eq(&known, &attempt) => until,
            _ => now + PATIENCE * (1 << attempt.round.min(MOST_DOUBLINGS)),
        };
        if attempt.yet_to_vote() & id.bit() != 0 {
            self.vote(&attempt, observer);
        }
        let late = attempt.yet_to_vote();
        if (until <= now || attempt.shards & self.cx.shared().dead_shards() != 0)
            && attempt.give_up()
        {
            self.cx.shared().note_silence(late & self.cx.others());
        }
        granted += self.conclude_parts(|_| false);
        self.gangs.awaited = attempt.is_open().then_some((attempt, until));
        granted
    }

    fn vote(&mut self, attempt: &Arc<Attempt>, observer: &mut dyn Observer) {
        let (id, now) = (self.cx.id(), self.cx.now());
        let gang = &attempt.gang;
        if self.cx.attempt_of(gang.app) < Some(gang.attempt) {
            self.follow_registry_unless_wider();
        }
        let part = Part {
            attempt: attempt.clone(),
            asks: Vec::new(),
            containers: Vec::new(),
            has_events: false,
        };
        self.gangs.parts.push(part);
        // The planner has left room for whatever is ahead of this gang.
        let reserved = self.limits.lift_reservations();
        let is_prepared = self.cx.attempt_of(gang.app) == Some(gang.attempt)
            && self.cx.partitions().has(gang.partition)
            && self.prepare_part(attempt, observer);
        self.limits.restore_reservations(reserved);
        let has_decided = match self.gangs.parts.last() {
            Some(part) if is_prepared => attempt.vote(id, &part.containers, now),
            _ => attempt.give_up(),
        };
        if has_decided {
            self.cx.shared().ring(self.cx.others(), signal::GANGS);
        }
    }

    fn prepare_part(&mut self, attempt: &Attempt, observer: &mut dyn Observer) -> bool {
        let (gang, id) = (&attempt.gang, self.cx.id());
        let app = self.cx.partitions().app(gang.app.slot(), gang.partition);
        attempt.placed.chunk_by(|a, b| a.kind == b.kind).all(|of_kind| {
            let ask = self.insert_ask(LocalAsk::for_minimum(gang, of_kind[0].kind, app));
            self.newest_part().asks.push(ask);
            of_kind.iter().filter(|it| it.node.shard() == id).all(
                |&Placed { node, count, .. }| {
                    let node = self.nodes.pool(gang.partition).find(node);
                    node.is_some_and(|node| {
                        (0..count).all(|_| self.prepare_member(ask, node, observer))
                    })
                },
            )
        })
    }

    fn newest_part(&mut self) -> &mut Part {
        self.gangs.parts.last_mut().expect("one is being prepared")
    }

    fn prepare_member(
        &mut self,
        ask: AskIndex,
        index: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        let (local, node) = (&self.requests[ask], &self.nodes[index]);
        let fits = local.size.fits_in(&self.free_with_kept(index))
            && !node.is_draining()
            && !(local.is_restricted && self.cx.app(local.app).avoids(node.id, node.rack))
            && self.has_devices_for(ask, index)
            && self.containers.spare() > 0;
        let (limits, inputs) = self.limits_mut();
        if !fits || limits.claim(inputs, &inputs.requests[ask]).is_err() {
            return false;
        }
        self.charge(ask, index, Source::Minimum);
        self.commit_batch(observer) == 1
    }

    #[inline(never)]
    pub(super) fn commit_member(
        &mut self,
        ask: AskIndex,
        node: NodeIndex,
        observer: &mut dyn Observer,
    ) -> bool {
        if !self.count_on_node(ask, node, false) {
            return false;
        }
        self.requests.note_unprepared(ask);
        let id = self.containers.insert(ask, node);
        let gpus = self.settle_in(id.slot(), ask, node, observer);
        let member = self.requests[ask].describe(id, self.nodes[node].id, gpus);
        self.newest_part().containers.push(member);
        self.usage.note_change(self.requests[ask].app);
        true
    }

    /// Reports or undoes each part whose attempt is decided, and first has those decided that `must`
    /// be. Tells how many containers it granted.
    pub(in crate::core) fn conclude_parts(&mut self, must: impl Fn(&Part) -> bool) -> usize {
        let mut granted = 0;
        for at in (0..self.gangs.parts.len()).rev() {
            let part = &self.gangs.parts[at];
            if must(part) && part.attempt.is_open() && part.attempt.give_up() {
                self.cx.shared().ring(self.cx.others(), signal::GANGS);
            }
            let outcome = part.attempt.outcome();
            if outcome == Outcome::Open {
                continue;
            } else if outcome == Outcome::Won {
                granted += self.report_part(at);
            }
            // It stays listed meanwhile, for a ledger.
            while outcome == Outcome::Lost
                && let Some(member) = self.gangs.parts[at].containers.pop()
            {
                self.withdraw(member.id);
            }
            let part = self.gangs.parts.remove(at);
            part.asks.into_iter().for_each(|ask| self.remove_if_unused(ask));
            self.follow_gang(&part.attempt.gang);
        }
        granted
    }

    /// For a paused shard, which votes on nothing.
    pub(crate) fn conclude_all_parts(&mut self) -> usize {
        self.gangs.awaited = None;
        self.conclude_parts(|_| true)
    }

    /// It may be done again for a part, by a shard that died in the middle of it.
    pub(in crate::core) fn report_part(&mut self, at: usize) -> usize {
        let Part { attempt, containers, asks, has_events } = &mut self.gangs.parts[at];
        let (attempt, count) = (attempt.clone(), containers.len());
        if !std::mem::replace(has_events, true) {
            containers.iter().for_each(|&member| self.outbox.push_grant(member));
            self.usage.counts().granted += count as u64;
            self.usage.note_other_change();
            let waited = self.cx.now().since(attempt.gang.peek(|state| state.short_since));
            let app = self.requests[asks[0]].app;
            (0..count).for_each(|_| self.latencies.record(app, waited.as_nanos() as u64));
        }
        if let Some((whole, is_start)) = attempt.report(self.cx.id()) {
            self.announce(&attempt, whole, is_start);
        }
        count
    }

    fn announce(&mut self, attempt: &Attempt, whole: Box<[Container]>, is_start: bool) {
        self.outbox.push(if is_start {
            Event::GangStarted(whole)
        } else {
            Event::GangRepaired(whole)
        });
        let counts = &self.cx.shared().gang_board().counts;
        if is_start { &counts.started } else { &counts.repaired }.fetch_add(1, Relaxed);
        counts.backfilled.fetch_add(u64::from(is_start && attempt.is_backfill), Relaxed);
        self.cx.shared().tell_of_gang(self.cx.others(), &attempt.gang);
    }
}
