//! The state that handles and shards share, and the protocols that keep it without locks.

mod apps;
mod asks;
mod demand;
mod gangs;
pub(crate) mod headroom;
mod ledger;
mod link;
mod listing;
mod node_names;
mod nodes;
mod opportunistic;
mod pacing;
mod pause;
mod preferences;
mod quota_reservation;
mod racks;
mod stamps;
mod tags;
mod terms;

use crossbeam_utils::CachePadded;

pub(crate) use asks::{Ask, AskKind, AskTable, Update};
pub use demand::Demand;
pub(crate) use demand::{Claim, MAX_PENDING, Refusal};
pub(crate) use gangs::{
    Attempt, Booked, Eviction, Gang, GangCounts, NodeState, Outcome, PATIENCE, Phase, Role, Tenant,
    Victims,
};
pub(crate) use ledger::{Holding, Ledger};
pub(crate) use link::{Link, Totals, signal};
pub use listing::ContainerStatus;
pub(crate) use listing::Stopping;
pub(crate) use nodes::{NodeRecord, NodeView};
pub(crate) use opportunistic::Count;
pub use opportunistic::{OpportunisticBoard, OpportunisticRecorder};
pub use pacing::Pacing;
#[cfg(any(loom, allotter_hooks))]
pub use pause::Pause;
pub use pause::PauseRequest;
pub(crate) use preferences::Preferences;
pub(crate) use quota_reservation::QuotaReservation;
pub(crate) use terms::Terms;

use crate::accounting::Tally;
use crate::collections::bits;
use crate::config::{Config, ConfigError};
use crate::lockfree::{IdPool, OnceBox, Versioned};
use crate::model::{
    AppId, AppSlot, AskId, AskSlot, Error, MAX_APPS, MAX_NODES, NodeId, Partition, QueueIndex,
    Resources, ShardId, Time,
};
use crate::registry::Registry;
use crate::sync::{AcqRel, Acquire, Arc, AtomicU64, Relaxed};
use crate::utilization::UtilizationBoard;

pub(crate) struct Shared {
    pub(crate) registry: Versioned<Registry, Shared>,
    pub(crate) app_ids: IdPool,
    pub(crate) node_ids: IdPool,
    pub(crate) apps: apps::AppBoard,
    pub(crate) nodes: nodes::NodeBoard,
    pub(crate) node_names: node_names::NodeNames,
    /// Padded, because every report writes to it.
    pub(crate) utilization: CachePadded<UtilizationBoard>,
    pub(crate) asks: AskTable,
    pub(crate) racks: racks::Racks,
    pub(crate) tags: tags::TagCounts,
    pub(crate) gangs: OnceBox<gangs::GangBoard>,
    pub(crate) links: Box<[CachePadded<Link>]>,
    /// A bit for each shard that has died.
    pub(crate) dead: AtomicU64,
    /// A bit for each shard whose death no event has reported yet.
    pub(crate) unannounced: AtomicU64,
    /// Orders the shards' reviews of the limits on masters. Its value means nothing.
    am_reviews: AtomicU64,
}

impl Shared {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        let registry = Versioned::new(Registry::new(config.clone())?);

        Ok(Self {
            registry,
            app_ids: IdPool::new(MAX_APPS),
            node_ids: IdPool::new(MAX_NODES),
            apps: apps::AppBoard::default(),
            nodes: nodes::NodeBoard::default(),
            node_names: node_names::NodeNames::default(),
            utilization: CachePadded::default(),
            asks: AskTable::new(),
            racks: racks::Racks::new(),
            tags: tags::TagCounts::default(),
            gangs: OnceBox::default(),
            links: (0..config.shards).map(|_| CachePadded::new(Link::new(config))).collect(),
            dead: AtomicU64::new(0),
            unannounced: AtomicU64::new(0),
            am_reviews: AtomicU64::new(0),
        })
    }

    pub(crate) fn shard_ids(&self) -> impl Iterator<Item = ShardId> + use<> {
        (0..self.links.len()).map(ShardId::new)
    }

    /// A bit for each shard.
    #[inline]
    pub(crate) fn all_shards(&self) -> u64 {
        u64::MAX >> (64 - self.links.len())
    }

    pub(crate) fn dead_shards(&self) -> u64 {
        // Acquire pairs with the shard's drop, and shows its ledger.
        self.dead.load(Acquire)
    }

    #[inline]
    pub(crate) fn link(&self, shard: ShardId) -> &Link {
        &self.links[shard.index()]
    }

    /// The links of the shards that have a bit in `shards`.
    #[inline]
    pub(crate) fn links_of(&self, shards: u64) -> impl Iterator<Item = &Link> {
        bits(shards).map(|index| &*self.links[index])
    }

    pub(crate) fn ring(&self, shards: u64, signal: u64) {
        self.links_of(shards).for_each(|link| link.ring(signal));
    }

    /// Tells `shards` that an ask changed.
    #[inline]
    pub(crate) fn tell_of_ask(&self, shards: u64, ask: &Ask, signal: u64) {
        for link in self.links_of(shards) {
            link.changed_asks.mark(ask.id.index());
            link.ring(signal);
        }
    }

    /// Tells `shards` that the app's master has started, or has gone back to its ask.
    pub(crate) fn tell_of_master(&self, shards: u64, app: AppSlot) {
        for link in self.links_of(shards) {
            link.started_apps.mark(app.0 as usize);
            link.ring(signal::MASTER_STARTED);
        }
    }

    /// Runs `act` on the ask, unless the id is stale or is one that no host was given.
    #[inline]
    pub(crate) fn with_ask<R>(
        &self,
        id: AskId,
        act: impl FnOnce(&Ask) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.asks.peek(id.slot(), |ask| match ask {
            Some(ask)
                if ask.id == id
                    && !ask.is_master
                    && ask.kind != AskKind::Update
                    && !self.apps.has_ended(ask.app, ask.attempt) =>
            {
                act(ask)
            }
            _ => Err(Error::UnknownAsk(id)),
        })
    }

    /// Visits each ask in these slots that still wants containers, with its count.
    pub(crate) fn for_each_pending(
        &self,
        slots: impl Iterator<Item = AskSlot>,
        mut visit: impl FnMut(&Arc<Ask>, u32),
    ) {
        for slot in slots {
            self.asks.peek(slot, |ask| {
                if let Some(ask) = ask
                    && let Some(count @ 1..) = ask.pending()
                    && !self.apps.has_ended(ask.app, ask.attempt)
                {
                    visit(ask, count);
                }
            });
        }
    }

    /// Opens an ask under an id that was reserved for it.
    pub(crate) fn open_ask(&self, ask: Ask) {
        let slot = ask.id.slot();
        self.asks.insert(ask);
        self.tell_of_asks(&[slot.0], signal::ASK_GREW);
    }

    /// Closes an ask and frees its id. Gives the count withdrawn, unless it was closed already.
    pub(crate) fn close_ask(&self, ask: &Ask) -> Option<u32> {
        self.asks.close(ask).inspect(|_| self.tell_of_asks(&[ask.id.slot().0], signal::ASK_SHRANK))
    }

    /// Tells every shard that the asks in these slots have opened or closed.
    pub(crate) fn tell_of_asks(&self, slots: &[u32], signal: u64) {
        for link in &self.links {
            link.changed_asks.mark_all(slots);
            link.ring(signal);
        }
    }

    pub(crate) fn find_ask(&self, id: AskId) -> Option<Arc<Ask>> {
        self.asks.peek(id.slot(), |ask| ask.filter(|ask| ask.id == id).cloned())
    }

    pub(crate) fn close_ask_by_id(&self, id: AskId) -> Option<u32> {
        self.close_ask(&*self.find_ask(id)?)
    }

    /// For a node that has gone, or never joined.
    pub(crate) fn forget_node(&self, node: NodeId) {
        self.nodes.close(node);
        self.nodes.set_record(node, None);
        self.node_names.give_up(node, self.node_ids.extent());
        self.utilization.close(node);
        if let Some(board) = self.gangs.get() {
            board.publish_node(node.slot(), None);
            self.tell_of_nodes(self.all_shards(), &[node.slot().0]);
        }
        self.node_ids.give_back(node.slot().0);
    }

    /// Tells `shards`, which a limit of `queue` refused, that it has more room. The index is that in
    /// `Partitions::WIDEST`.
    #[inline]
    pub(crate) fn tell_of_room(&self, shards: u64, queue: QueueIndex) {
        for link in self.links_of(shards) {
            link.eased_queues.mark(queue.0 as usize);
            link.ring(signal::LIMIT_EASED);
        }
    }

    /// Gives back a shard's part of a quota, and tells the shards that wait for it.
    pub(crate) fn give_back(&self, holding: &mut Holding) {
        let waiters = holding.quota.give_back(&holding.amount.clone(), &mut holding.amount);
        self.tell_of_room(waiters, holding.queue);
    }

    /// The size of a partition, as the shards have published it.
    pub(crate) fn size_of(&self, partition: Partition) -> Resources {
        Tally::sum(self.links.iter().map(|link| &link.totals.size[partition]))
    }

    /// What `shards` have published of their usage of a partition.
    pub(crate) fn used_by(&self, shards: u64, partition: Partition) -> Resources {
        Tally::sum(self.links_of(shards).map(|link| &link.totals.used[partition]))
    }

    /// The most that any app or queue holds on `shards` beyond the usage that is read next.
    pub(crate) fn unreported_by(&self, shards: u64, partition: Partition) -> Resources {
        let each = self.links_of(shards).map(|it| it.totals.unreported[partition].read_in_order());
        each.fold(Resources::ZERO, |sum, it| sum.plus(&it))
    }

    pub(crate) fn free_in(&self, partition: Partition) -> Resources {
        self.size_of(partition).less(&self.used_by(self.all_shards(), partition))
    }

    /// How many containers have been released, and how many run, as of each shard's last pass.
    pub(crate) fn turnover(&self) -> (u64, u64) {
        let all = self.links.iter().map(|link| &link.totals);
        all.fold((0, 0), |sum, it| {
            (sum.0 + it.released.load(Relaxed), sum.1 + it.live.load(Relaxed))
        })
    }

    /// How many containers these shards have released, as of their last passes.
    pub(crate) fn released_by(&self, shards: u64) -> u64 {
        self.links_of(shards).map(|link| link.totals.released.load(Relaxed)).sum()
    }

    /// Each partition's size.
    pub(crate) fn cluster(&self, config: &Config) -> Arc<[Resources]> {
        config.partitions().all().map(|partition| self.size_of(partition)).collect()
    }

    /// `change` may run on another caller's thread, with a copy of `input`.
    pub(crate) fn update_registry<A, R, E>(
        &self,
        input: &A,
        change: impl Fn(&mut Registry, &Self, &A) -> Result<R, E> + Send + Sync + 'static,
    ) -> Result<R, E>
    where
        A: Clone + Send + Sync + 'static,
        Result<R, E>: Clone + Send + Sync + 'static,
    {
        let result = self.registry.update_fairly((self, input), change)?;
        self.ring(self.all_shards(), signal::REGISTRY);
        Ok(result)
    }

    /// Of racing callers, one finishes the app. It alone runs `report`, before anything that could panic.
    pub(crate) fn finish(&self, app: AppId, report: impl FnOnce()) -> Result<(), Error> {
        self.registry.update_fairly((self, &app), |it, _, &app| it.finish(app))?;
        report();
        self.ring(self.all_shards(), signal::REGISTRY);
        self.apps.end_attempts(app, u32::MAX);
        self.app_ids.give_back(app.slot().0);
        Ok(())
    }

    #[cold]
    pub(crate) fn sample_usage(&self, now: Time) {
        // Ignored: an error only says that another shard came first.
        let _ = self.update_registry(&now, |it, shared, &now| {
            (it.history.due <= now)
                .then(|| it.sample_usage(now, &shared.cluster(&it.config), shared.turnover()))
                .ok_or(())
        });
    }

    /// Activates the apps that have room now that other queues are reported to hold less.
    #[cold]
    pub(crate) fn review_am_limits(&self) {
        // Of two shards that report at once, the later one here sees both reports.
        self.am_reviews.fetch_add(1, AcqRel);
        // Ignored: an error only says that there was nothing to change.
        let _ = self.update_registry(&(), |it, _, ()| {
            it.activate_under_risen_limits().then_some(()).ok_or(())
        });
    }

    #[cold]
    pub(crate) fn review_passed_masters(&self, now: Time) {
        // Ignored: an error only says that another shard came first.
        let _ = self.update_registry(&now, |it, _, &now| {
            it.has_passed_master_due(now).then(|| it.review_passed_masters(now)).ok_or(())
        });
    }

    /// Brings the registry's copy of the cluster's size up to date, if any queue depends on it.
    pub(crate) fn resize_registry(&self) {
        // The sizes are read after the registry, so an update that wins a race has seen them all.
        // Ignored: an error only says that there was nothing to change.
        let _ = self.update_registry(&(), |registry, shared, ()| {
            let cluster = shared.cluster(&registry.config);
            let is_news = registry.follows_cluster && cluster != registry.cluster;
            is_news.then(|| registry.resize(cluster)).ok_or(())
        });
    }
}
