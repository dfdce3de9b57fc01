//! "Why is it pending?": the rules of a pass, applied to what the shards have published.

mod borrowing;
mod facts;
mod gang;
mod gpu_quotas;
mod reason;
mod tally;

use std::borrow::Borrow;
use std::collections::HashMap;

use facts::{Answers, Facts};
pub use reason::{Reason, Shortfall};
pub(crate) use tally::by_reason;

use crate::accounting::Flow;
use crate::model::{
    AppId, AskId, AskSlot, Error, NodeId, Partition, Partitions, QueueSlot, ResourceType, Resources,
};
use crate::registry::{Admission, App, Blocker, Kind, Registry};
use crate::rules::measure::Measure;
use crate::shared::{Ask, AskKind, NodeView, Preferences, QuotaReservation, Shared, Terms};
use crate::sync::{Arc, Relaxed};

pub(crate) fn app(shared: &Shared, app: AppId) -> Result<Reason, Error> {
    let registry = shared.registry.load();
    let (facts, app) = (Facts::new(shared, &registry), registry.app(app)?);
    let first = first_asks(shared, shared.asks.slots_of(app));
    Ok(Inquiry::new(&facts, app).explain_app(&first))
}

pub(crate) fn all_apps(shared: &Shared) -> Vec<(AppId, Reason)> {
    let registry = shared.registry.load();
    let (facts, first) = (Facts::new(shared, &registry), first_asks(shared, shared.asks.slots()));
    let reasons = registry
        .apps_by_arrival()
        .into_iter()
        .map(|app| (app.id, Inquiry::new(&facts, app).explain_app(&first)));
    reasons.filter(|(_, reason)| !matches!(reason, Reason::NothingPending)).collect()
}

/// Of the asks in these slots that want containers, each app's first.
fn first_asks(shared: &Shared, slots: impl Iterator<Item = AskSlot>) -> HashMap<AppId, Arc<Ask>> {
    let (mut first, turn) = (HashMap::new(), |ask: &Ask| (ask.priority, ask.arrival));
    shared.for_each_pending(slots, |ask, _| {
        let first: &mut Arc<Ask> = first.entry(ask.app).or_insert_with(|| ask.clone());
        if turn(ask) < turn(first) {
            *first = ask.clone();
        }
    });
    first
}

/// The reason of each of these asks. They share what is worked out of the nodes.
pub(crate) fn asks(shared: &Shared, asks: &[Arc<Ask>]) -> Vec<Reason> {
    let registry = shared.registry.load();
    let facts = Facts::new(shared, &registry);
    let reason = |ask: &Arc<Ask>| match (registry.app(ask.app), ask.pending()) {
        (Ok(app), Some(1..)) => Inquiry::new(&facts, app).explain(&Want::of(ask)),
        _ => Reason::NothingPending,
    };
    asks.iter().map(reason).collect()
}

pub(crate) fn ask(shared: &Shared, ask: AskId) -> Result<Reason, Error> {
    shared.with_ask(ask, |open| {
        let registry = shared.registry.load();
        let app = registry.app(open.app).map_err(|_| Error::UnknownAsk(ask))?;
        Ok(match open.pending().ok_or(Error::UnknownAsk(ask))? {
            0 => Reason::NothingPending,
            _ => Inquiry::new(&Facts::new(shared, &registry), app).explain(&Want::of(open)),
        })
    })
}

struct Want<'a> {
    size: &'a Resources,
    partition: Partition,
    is_master: bool,
    ask: Option<&'a Ask>,
}

impl<'a> Want<'a> {
    fn preferences(&self) -> Option<&Preferences> {
        self.ask?.preferences.as_deref()
    }

    fn terms(&self) -> Option<&Terms> {
        self.ask?.terms.as_deref().filter(|it| it.constraints.is_some() || it.gang.is_some())
    }

    fn is_opportunistic(&self) -> bool {
        self.ask.is_some_and(|it| it.kind == AskKind::Opportunistic)
    }

    fn holds(&self, flow: Flow) -> Option<u64> {
        Some(self.ask?.holds.count(flow)).filter(|&count| count > 0)
    }

    fn opportunistic_wait(&self, dead_shards: u64) -> Option<Reason> {
        let until = self.ask?.pacing.as_ref()?.waits_until(dead_shards);
        Some(until.map_or(Reason::NodeQueuesFull, |until| Reason::Paced { until }))
    }

    fn of(ask: &'a Ask) -> Self {
        Self { size: &ask.size, partition: ask.partition, is_master: ask.is_master, ask: Some(ask) }
    }
}

struct Inquiry<'a, 'b> {
    shared: &'a Shared,
    registry: &'a Registry,
    app: &'a App,
    facts: &'b Facts<'a>,
}

impl<'a, 'b> Inquiry<'a, 'b> {
    fn new(facts: &'b Facts<'a>, app: &'a App) -> Self {
        Self { shared: facts.shared, registry: facts.registry, app, facts }
    }

    fn explain_app(&self, first_asks: &HashMap<AppId, Arc<Ask>>) -> Reason {
        match first_asks.get(&self.app.id) {
            Some(ask) => self.explain(&Want::of(ask)),
            None => self.admission().unwrap_or(Reason::NothingPending),
        }
    }

    /// Whether only its size and its GPU models decide which nodes would do, and nothing else delays it.
    fn is_like_others(&self, want: &Want<'_>) -> bool {
        let yields = |it: &Preferences| it.relaxes && it.waits_until().is_none();
        self.app.blacklist.is_none()
            && want.preferences().is_none_or(yields)
            && want.terms().is_none()
    }

    /// For an answer that rests on the nodes alone, and so is the same for like asks.
    fn once_for_like(
        &self,
        answers: &Answers,
        want: &Want<'_>,
        work_out: impl FnOnce() -> Option<Reason>,
    ) -> Option<Reason> {
        if !self.is_like_others(want) {
            return work_out();
        }
        let models = want.ask.map(|it| it.gpu_models[..].into()).unwrap_or_default();
        let like = (want.partition, want.size.amounts().collect(), models);
        answers.borrow_mut().entry(like).or_insert_with(work_out).clone()
    }

    fn explain(&self, want: &Want<'_>) -> Reason {
        // The registry was read before the ask, which may name a label that is newer.
        if !self.registry.config.partitions().has(want.partition) {
            return Reason::NextPass;
        }
        self.with_lent_nodes(want, self.explain_in_partition(want))
    }

    fn explain_in_partition(&self, want: &Want<'_>) -> Reason {
        let room = || Some(self.room(want, &self.nodes_within_rules(want)));
        (want.ask.and_then(|ask| self.gang(ask)))
            .or_else(|| self.once_for_like(&self.facts.unfit, want, || self.no_node_could(want)))
            .or_else(|| self.maximum(want, true).filter(|_| !want.is_opportunistic()))
            .or_else(|| self.admission())
            .or_else(|| if want.is_master { self.am_share(want) } else { self.master() })
            .or_else(|| {
                let wait = want.opportunistic_wait(self.shared.dead_shards())?;
                Some(self.stopped_shard(self.nodes_that_could(want)).unwrap_or(wait))
            })
            .or_else(|| self.user_limit(want, &Resources::ZERO))
            .or_else(|| {
                want.holds(Flow::Incoming).map(|containers| Reason::Preempting { containers })
            })
            .or_else(|| self.maximum(want, false))
            .or_else(|| self.gpu_quota(want))
            .or_else(|| self.reserved_quota(want, false))
            .or_else(|| want.holds(Flow::Reserved).map(|nodes| Reason::Reserved { nodes }))
            .or_else(|| self.once_for_like(&self.facts.room, want, room))
            .unwrap_or(Reason::NextPass)
    }

    fn name_of(&self, node: NodeId) -> String {
        self.shared.node_names.name_of(node).map_or_else(|| node.to_string(), |it| it.to_string())
    }

    fn serving_nodes(&self, want: &Want<'_>) -> impl Iterator<Item = NodeView> {
        self.shared
            .nodes
            .serving(want.partition, self.shared.node_ids.extent())
            .inspect(|_| self.facts.nodes_seen.update(|it| it + 1))
    }

    fn allowed_nodes(&self, want: &Want<'_>) -> impl Iterator<Item = NodeView> {
        self.serving_nodes(want).filter(move |node| {
            !self.app.avoids(node.id, node.rack)
                && want.ask.is_none_or(|it| it.accepts(node.id, node.rack, node.gpu_model))
                && want.terms().is_none_or(|it| it.accepts(&self.shared.nodes.site_of(node)))
        })
    }

    /// Those of the nodes that could hold it where its constraints allow one more container now.
    fn nodes_within_rules(&self, want: &Want<'_>) -> Vec<NodeView> {
        let (shared, counted) = (self.shared, want.terms().and_then(Terms::counted));
        let admits = |node: &NodeView| {
            counted.is_none_or(|it| shared.tags.admit(it, &shared.nodes.site_of(node)))
        };
        self.nodes_that_could(want).filter(admits).collect()
    }

    /// Those of the allowed nodes that would hold it if they were empty.
    fn nodes_that_could(&self, want: &Want<'_>) -> impl Iterator<Item = NodeView> {
        self.allowed_nodes(want).filter(move |node| self.worst_gap(want.size, &node.size).is_none())
    }

    /// The type in which `needed` is furthest above `available`, as a fraction of itself.
    fn shortfall(&self, needed: &Resources, available: &Resources) -> Option<Shortfall> {
        let (kind, _) = self.worst_gap(needed, available)?;
        let resource = self.registry.config.types.name(kind).into();
        Some(Shortfall { kind, needed: needed.get(kind), available: available.get(kind), resource })
    }

    fn worst_gap(&self, needed: &Resources, available: &Resources) -> Option<(ResourceType, f64)> {
        let short = ResourceType::first(self.registry.config.enforced_types())
            .filter(|&kind| needed.get(kind) > available.get(kind));
        let gap = |kind| {
            (kind, (needed.get(kind) - available.get(kind)) as f64 / needed.get(kind) as f64)
        };
        short.map(gap).reduce(|worst, next| if next.1 > worst.1 { next } else { worst })
    }

    /// The node that lacks the least, unless one lacks nothing.
    fn closest(
        &self,
        size: &Resources,
        nodes: &[NodeView],
        room: impl Fn(&NodeView) -> Resources,
    ) -> Option<(NodeId, Shortfall)> {
        let gap = |node: &NodeView| self.worst_gap(size, &room(node)).map_or(0.0, |(_, gap)| gap);
        let (node, _) =
            nodes.iter().map(|node| (node, gap(node))).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((node.id, self.shortfall(size, &room(node))?))
    }

    /// It stops at the first node that could, so a wait under a limit needs no look at them all.
    fn no_node_could(&self, want: &Want<'_>) -> Option<Reason> {
        if self.nodes_that_could(want).next().is_some() {
            return None;
        }
        if self.serving_nodes(want).next().is_none() {
            let label = self.registry.config.label_of(want.partition).into();
            return Some(Reason::NoNodes { label });
        }
        let nodes: Vec<_> = self.allowed_nodes(want).collect();
        if nodes.is_empty() {
            return Some(Reason::NoNodeAllowed);
        }
        let (node, shortfall) = self.closest(want.size, &nodes, |node| node.size.clone())?;
        Some(Reason::NoNodeLargeEnough { node, node_name: self.name_of(node), shortfall })
    }

    fn path(&self, queue: QueueSlot) -> String {
        self.registry.queue(queue).path.to_string()
    }

    fn admission(&self) -> Option<Reason> {
        let (app, registry) = (self.app, self.registry);
        match &app.admission {
            Admission::Active => None,
            Admission::HeldBack(blocker) => {
                let most = registry.reached(blocker)?.into();
                Some(match blocker {
                    Blocker::User(user) => Reason::UserRunningApps { user: user.to_string(), most },
                    Blocker::Queue(queue) => {
                        Reason::QueueRunningApps { queue: self.path(*queue), most }
                    }
                })
            }
            Admission::Inactive => {
                let Some(excess) = registry.am_excess(app) else {
                    if let Some(first) = registry.keeps_master_room_from(app) {
                        return Some(Reason::QuotaReserved {
                            queue: self.path(app.leaf),
                            app: first,
                        });
                    }
                    return Some(Reason::NoNodes {
                        label: registry.config.label_of(app.master_partition).into(),
                    });
                };
                let user = excess.is_users.then(|| app.user.to_string());
                let shortfall = self.shortfall(&excess.needed, &excess.limit)?;
                Some(Reason::MasterLimit { queue: self.path(app.leaf), user, shortfall })
            }
        }
    }

    fn master(&self) -> Option<Reason> {
        let size = self.app.master.as_ref().filter(|_| self.app.awaits_master())?;
        let want = Want { size, partition: self.app.master_partition, is_master: true, ask: None };
        Some(Reason::MasterPending(Box::new(self.explain(&want))))
    }

    fn am_share(&self, want: &Want<'_>) -> Option<Reason> {
        let [used, limit] = self.fair_masters(want.partition)?;
        let shortfall = self.shortfall(&used.plus(want.size), &limit)?;
        Some(Reason::MasterLimit { queue: self.path(self.app.leaf), user: None, shortfall })
    }

    /// What the masters of its leaf hold, and may hold, if that is a fair one.
    fn fair_masters(&self, partition: Partition) -> Option<[Resources; 2]> {
        let (shared, leaf) = (self.shared, self.registry.queue(self.app.leaf));
        if self.registry.config.is_capacity() {
            return None;
        }
        let total = shared.size_of(partition);
        let share = self.facts.share_of(leaf.slot, partition);
        let limit = leaf.master_limit(
            partition,
            share,
            [&total, &shared.free_in(partition)],
            &self.registry.config,
        );
        Some([leaf.state.of(partition).masters.used(), limit])
    }

    fn reserved_quota(&self, want: &Want<'_>, is_gang: bool) -> Option<Reason> {
        let reason = |reserved: &QuotaReservation, all: &[QuotaReservation]| {
            let index_of = |slot| Partitions::WIDEST.queue(slot, want.partition);
            let queue = self
                .registry
                .lineage(self.app.leaf)
                .find(|it| index_of(it.slot) == reserved.queue)?;
            let [used, limit] = match reserved.is_for_masters {
                true => want.is_master.then(|| self.fair_masters(want.partition))??,
                false => [
                    queue.state.of(want.partition).quota.used(),
                    self.registry.ceiling(queue, want.partition)?,
                ],
            };
            let room = limit.less(&used);
            let is_held_back = if is_gang || reserved.is_for_gang {
                !want.size.fits_in(&room.less(&reserved.size))
            } else {
                // What is withheld for a gang counts as used.
                let withheld = all.iter().find(|it| it.is_for_gang && it.queue == reserved.queue);
                let withheld = withheld.filter(|_| !reserved.is_for_masters);
                let room = withheld.map_or(room.clone(), |it| room.less(&it.size));
                reserved.holds_back(self.app.id, want.size, &room)
            };

            is_held_back
                .then(|| Reason::QuotaReserved { queue: self.path(queue.slot), app: reserved.app })
        };
        let first = |all: &[QuotaReservation]| {
            all.iter().filter(|it| !(is_gang && it.is_for_gang)).find_map(|it| reason(it, all))
        };
        self.shared.links.iter().find_map(|link| link.quota_reservations.peek(|all| first(all?)))
    }

    /// With `more` held than now.
    fn user_limit(&self, want: &Want<'_>, more: &Resources) -> Option<Reason> {
        let user_queue =
            Some(self.registry.queue(self.app.home)).filter(|it| it.kind == Kind::User)?;
        let used = user_queue.state.of(want.partition).quota.used().plus(more);
        let limit = self.facts.user_limit_near(user_queue, want.partition, &used, more)?;
        let measure = Measure::new(&self.registry.config, &self.registry.cluster[want.partition]);
        measure.compare(&used, &limit).is_gt().then_some(())?;
        let (queue, user) = (self.path(user_queue.slot), user_queue.name.to_string());
        Some(Reason::UserLimit { queue, user, shortfall: self.shortfall(&used, &limit)? })
    }

    /// With `is_alone`, as if the queues held nothing else.
    fn maximum(&self, want: &Want<'_>, is_alone: bool) -> Option<Reason> {
        self.registry.lineage(self.app.leaf).find_map(|queue| {
            let ceiling = self.registry.ceiling(queue, want.partition)?;
            let quota = &queue.state.of(want.partition).quota;
            let used = if is_alone { Resources::ZERO } else { quota.used() };
            let shortfall = self.shortfall(&used.plus(want.size), &ceiling)?;
            Some(Reason::QueueMaximum {
                queue: queue.path.to_string(),
                shortfall,
                can_never_run: is_alone,
            })
        })
    }

    fn free_on(&self, want: &Want<'_>, node: &NodeView) -> Resources {
        let mut free = node.size.less(&node.used);
        if let Some(gpu) = self.registry.config.gpu_type {
            free.set(gpu, free.get(gpu).min(node.spare_gpus.usable_for(want.size.get(gpu))));
        }
        free
    }

    fn room(&self, want: &Want<'_>, nodes: &[NodeView]) -> Reason {
        if nodes.is_empty() && want.terms().is_some() {
            return Reason::Constrained;
        }
        let free = |node: &NodeView| self.free_on(want, node);
        if let Some((node, shortfall)) = self.closest(want.size, nodes, free) {
            return Reason::NoRoom { node, node_name: self.name_of(node), shortfall };
        }
        if let Some(until) = want.preferences().and_then(Preferences::waits_until) {
            return Reason::LocalityDelay { until };
        }
        let with_room =
            nodes.iter().filter(|node| self.worst_gap(want.size, &free(node)).is_none());
        self.stopped_shard(with_room).unwrap_or(Reason::NextPass)
    }

    /// Why the last node's shard grants nothing, if none of the nodes' shards does.
    fn stopped_shard(&self, nodes: impl Iterator<Item = impl Borrow<NodeView>>) -> Option<Reason> {
        let mut reason = None;
        for shard in nodes.map(|node| node.borrow().id.shard()) {
            let totals = &self.shared.link(shard).totals;
            reason = Some(if self.shared.dead_shards() & shard.bit() != 0 {
                Reason::ShardDead(shard)
            } else if totals.backlogged.load(Relaxed) != 0 {
                Reason::Backlogged(shard)
            } else if self.shared.link(shard).pause.wanted().is_paused() {
                Reason::Paused(shard)
            } else {
                return None;
            });
        }
        reason
    }
}
