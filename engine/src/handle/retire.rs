//! Taking a dead shard out of the engine.

use std::collections::HashSet;

use super::Handle;
use crate::collections::bits;
use crate::model::{Container, ContainerId, Error, Event, NodeId, Resources, ShardId, Time};
use crate::shared::{Ledger, signal};
use crate::sync::{Relaxed, Release};

/// What the host must know of a shard that it has retired.
#[derive(Clone, Debug)]
#[must_use = "the shard's last events are here"]
pub struct Retired {
    nodes: Vec<NodeId>,
    events: Vec<Event>,
}

impl Retired {
    /// The nodes that it owned or was about to. Their ids are stale, as are their containers'.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// The events that were never read from it, and a refusal for each command that it never
    /// reached. A grant is among them only if it could not go back to its ask.
    pub fn events(&self) -> &[Event] {
        &self.events
    }
}

impl Handle {
    /// The shards that have died, retired or not. A shard dies when it is dropped, as it is when
    /// its thread panics.
    pub fn dead_shards(&self) -> impl Iterator<Item = ShardId> + use<> {
        bits(self.shared.dead_shards()).map(ShardId::new)
    }

    /// Whether the caller is the one to report the shard's death.
    pub(crate) fn take_announcement(&self, shard: ShardId) -> bool {
        // Relaxed: the caller is the thread that dropped the shard.
        self.shared.unannounced.fetch_and(!shard.bit(), Relaxed) & shard.bit() != 0
    }

    /// Returns all that a dead shard held: its usage, its claims on limits, and the grants that
    /// the host never read, which go back to their asks and are timed from `now`. The members of gangs'
    /// minimums do not go back: they count as [lost](crate::OnLoss).
    ///
    /// Its nodes leave the cluster. Add each again with the containers that run on it
    /// ([`NodeSpec::running`](crate::NodeSpec::running)), and it joins a living shard. If you add
    /// them before you retire, no queue is ever counted as holding less than it does.
    pub fn retire(&self, shard: ShardId, now: Time) -> Result<Retired, Error> {
        let shared = &*self.shared;
        let link = shared.links.get(shard.index()).ok_or(Error::UnknownShard(shard))?;
        let ledger = link.ledger.swap(None).ok_or(Error::NothingToRetire(shard))?;

        let totals = &link.totals;
        let tallies = totals.size.iter().chain(totals.used.iter()).chain(totals.unreported.iter());
        tallies.for_each(|tally| tally.write(&Resources::ZERO));
        for gauge in [&totals.nodes, &totals.live, &totals.backlogged] {
            gauge.store(0, Relaxed);
        }
        link.opportunistic.clear_gauges();
        link.quota_reservations.swap(None);
        link.containers.clear();
        ledger.updates.iter().for_each(|&ask| _ = shared.close_ask_by_id(ask));
        self.return_usage(&ledger);
        if !ledger.tags.is_empty() {
            shared.tags.remove(ledger.tags.iter().copied());
            shared.ring(shared.all_shards(), signal::TAGS);
        }
        ledger.members.iter().for_each(|(gang, kind, count)| gang.lose(*kind, *count, now));
        ledger.members.iter().for_each(|(gang, ..)| shared.tell_of_gang(shared.all_shards(), gang));
        // Release pairs with `Limits::review_transfers`.
        link.transfers.store(u64::MAX, Release);
        shared.resize_registry();
        shared
            .ring(shared.all_shards(), signal::CLUSTER_RESIZED | signal::USAGE | signal::CAUGHT_UP);
        ledger.nodes.iter().for_each(|&node| shared.forget_node(node));
        Ok(Retired {
            nodes: ledger.nodes.clone(),
            events: self.return_unread_grants(&ledger.events, now),
        })
    }

    fn return_usage(&self, ledger: &Ledger) {
        let shared = &*self.shared;
        for (app, partition, tally, published) in &ledger.published {
            tally.contribute(&mut published.clone(), &Resources::ZERO);
            shared.links.iter().for_each(|link| link.changed_apps[*partition].mark(app.0 as usize));
        }
        for (app, part) in &ledger.masters {
            app.masters.contribute(&mut part.clone(), &Resources::ZERO);
        }
        // Even where it held nothing: it may have died owing the waiters a wake-up.
        ledger.holdings.iter().for_each(|holding| shared.give_back(&mut holding.clone()));
        ledger.reports.iter().for_each(|report| report.write(&Resources::ZERO));
    }

    fn return_unread_grants(&self, events: &[Event], now: Time) -> Vec<Event> {
        let released: HashSet<ContainerId> = events
            .iter()
            .filter_map(|event| match event {
                Event::Released(container, _) | Event::MustStop(container, _) => Some(container.id),
                _ => None,
            })
            .collect();
        let goes_back = |event: &Event| match event {
            // The rest of a gang may have been read.
            Event::Granted(it) if !released.contains(&it.id) && !it.is_essential() => {
                self.ask_again(it, now).is_ok().then_some(it.id)
            }
            _ => None,
        };
        let gone_back: HashSet<ContainerId> = events.iter().filter_map(goes_back).collect();
        let is_void = |event: &Event| match event {
            Event::Granted(it)
            | Event::Started(it)
            | Event::PreemptionWarning(it, _)
            | Event::PreemptionWithdrawn(it) => gone_back.contains(&it.id),
            _ => false,
        };
        events.iter().filter(|event| !is_void(event)).cloned().collect()
    }

    fn ask_again(&self, container: &Container, now: Time) -> Result<(), Error> {
        if !container.is_master() {
            return self.add(container.ask.unmarked(), 1, now);
        }
        let (shared, id) = (&*self.shared, container.ask.unmarked());
        let ask = shared
            .find_ask(id)
            .filter(|ask| !shared.apps.has_ended(ask.app, ask.attempt))
            .ok_or(Error::UnknownAsk(id))?;
        shared.registry.load().app(ask.app)?.state.take_back_master(ask.attempt);
        ask.demand.change(now, |_| 1).map_err(|_| Error::UnknownAsk(id))?;
        shared.tell_of_ask(shared.all_shards(), &ask, signal::ASK_GREW);
        shared.tell_of_master(shared.all_shards(), ask.app.slot());
        Ok(())
    }
}
