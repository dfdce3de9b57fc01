//! Choosing a node for an ask, by room alone or also by preferences, a blacklist and GPUs.

use std::time::Duration;

use super::{AskIndex, Core, NodeIndex};
use crate::core::requests::Obstacle;
use crate::model::{ContainerIndex, GpuSet, Partition, ResourceType, Time};
use crate::rules::locality_delay;
use crate::shared::{NodeView, Preferences, Totals};
use crate::sync::Relaxed;

/// How long a shard leaves an ask to the shards that own what it prefers, if its delay is less.
pub(crate) const HEAD_START: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
pub(crate) enum Locality {
    Host,
    Rack,
    Elsewhere,
}

/// What an ask holds out for, and until when.
enum Miss {
    Hosts(Time),
    Racks(Time),
    Room,
}

impl Core {
    /// If it gives no node, it has closed the ask's class or set the ask aside.
    #[inline(always)]
    pub(super) fn place(&mut self, partition: Partition, ask: AskIndex) -> Option<NodeIndex> {
        let (local, pool) = (&self.requests[ask], self.nodes.pool_mut(partition));
        match pool.choose(&local.size, local.class) {
            Some(node) if !local.is_constrained => return Some(node),
            Some(node) => return self.place_constrained(ask, node),
            None if local.class.is_in(pool.open_classes()) => self.park(ask, Obstacle::Room),
            None => {}
        }
        None
    }

    /// `best` is the node that room alone would choose.
    #[inline(never)]
    fn place_constrained(&mut self, ask: AskIndex, best: NodeIndex) -> Option<NodeIndex> {
        if self.cx.config().placement.weighs_every_node() {
            self.nodes.update_scores(self.cx.config(), best.partition(), self.requests[ask].class);
        }
        let (obstacle, awaits_hosts) = match self.preferred_node(ask, best) {
            Ok(node) => return Some(node),
            Err(Miss::Hosts(until)) => (Obstacle::Locality(until), true),
            Err(Miss::Racks(until)) => (Obstacle::Locality(until), false),
            Err(Miss::Room) if self.requests[ask].has_gpu_quota && self.follow_gpu_quotas(ask) => {
                self.wake_under_gpu_quotas();
                return None;
            }
            Err(Miss::Room) => (Obstacle::Room, false),
        };
        self.requests.set_awaits_hosts(ask, awaits_hosts);
        self.park(ask, obstacle);
        if let (Obstacle::Locality(until), Some(preferences)) =
            (obstacle, self.requests[ask].preferences())
            && until != Time::NEVER
        {
            preferences.note_waits_until(until);
            Totals::count(&self.cx.link().totals.locality_waits, 1);
        }
        None
    }

    fn preferred_node(&self, ask: AskIndex, best: NodeIndex) -> Result<NodeIndex, Miss> {
        let (local, pool, now) =
            (&self.requests[ask], self.nodes.pool(best.partition()), self.cx.now());
        let allows = |node| self.allows(ask, node) && self.has_devices_for(ask, node);
        if let Some(preferences) = local.preferences() {
            if let Some(node) = pool.choose_among(pool.hosts(preferences), &local.size, allows) {
                return Ok(node);
            }
            let since = preferences.miss(now);
            let [racks_at, any_at] = self.waits_of(ask, preferences).map(|wait| since + wait);
            if now < racks_at && !preferences.racks.is_empty() {
                return Err(Miss::Hosts(racks_at));
            }
            if let Some(node) =
                pool.choose_in_racks(&preferences.racks, &local.size, local.class, allows)
            {
                return Ok(node);
            }
            if !preferences.relaxes {
                return Err(Miss::Racks(Time::NEVER));
            }
            if now < any_at {
                return Err(Miss::Racks(any_at));
            }
        }
        let node = match self.cx.config() {
            config if config.placement.weighs_every_node() => {
                self.nodes.best_scored(config, best.partition(), (&local.size, local.class), allows)
            }
            _ if allows(best) => Some(best),
            _ => {
                let gpu = self.cx.config().gpu_in(&local.size);
                let has_quota =
                    |model| !local.has_gpu_quota || gpu <= self.gpu_quota_left(local.app, model);
                pool.choose_allowed(&local.size, local.class, has_quota, allows)
            }
        };
        node.ok_or(Miss::Room)
    }

    /// Whether the ask may ever run on the node.
    pub(crate) fn allows(&self, ask: AskIndex, index: NodeIndex) -> bool {
        let (local, node) = (&self.requests[ask], &self.nodes[index]);
        !local.is_restricted
            || (!self.cx.app(local.app).avoids(node.id, node.rack)
                && local.shared.as_ref().is_none_or(|it| it.accepts(node.id, node.rack, node.gpu_model()))
                && (!local.has_terms || self.meets_terms(ask, index))
                // Nothing can make room on the very devices that a promoted container runs on.
                && (!local.has_gpus || self.devices_of_promoted(ask).is_none() || self.gpus_for(ask, index).is_some()))
    }

    /// The nodes of all shards that could hold the ask, as they were last reported.
    pub(crate) fn published_nodes_for(&self, ask: AskIndex) -> impl Iterator<Item = NodeView> {
        let (local, shared) = (&self.requests[ask], self.cx.shared());
        let nodes =
            shared.nodes.serving(self.cx.partitions().of_app(local.app), shared.node_ids.extent());
        nodes.filter(move |node| {
            let mut enforced = ResourceType::first(self.cx.config().enforced_types());
            enforced.all(|kind| local.size.get(kind) <= node.size.get(kind))
                && !self.cx.app(local.app).avoids(node.id, node.rack)
                && local
                    .shared
                    .as_ref()
                    .is_none_or(|it| it.accepts(node.id, node.rack, node.gpu_model))
                && local.terms().is_none_or(|it| it.accepts(&shared.nodes.site_of(node)))
        })
    }

    /// Whether the node's devices, and the quotas for their model, have room for the ask in its turn.
    pub(super) fn has_devices_for(&self, ask: AskIndex, node: NodeIndex) -> bool {
        !self.requests[ask].has_gpus
            || (self.nodes[node].gpu_holds == 0
                && self.is_within_gpu_quota(ask, node)
                && self.gpus_for(ask, node).is_some())
    }

    /// The devices that the ask would get on the node: none if it wants none.
    pub(super) fn gpus_for(&self, ask: AskIndex, node: NodeIndex) -> Option<GpuSet> {
        let (config, node) = (self.cx.config(), &self.nodes[node]);
        match (config.gpu_in(&self.requests[ask].size), self.devices_of_promoted(ask)) {
            (0, _) => Some(GpuSet::NONE),
            (amount, Some(set)) => node.devices.as_deref()?.has_room_on(set, amount).then_some(set),
            (amount, None) => self.nodes.choose_devices(config, node, amount),
        }
    }

    /// The opportunistic container that the ask promotes, unless that has gone.
    #[inline]
    pub(super) fn promoted_by(&self, ask: AskIndex) -> Option<ContainerIndex> {
        let container = self.containers.find(self.requests[ask].promotes()?)?;
        self.ask_of(container).is_opportunistic().then_some(container)
    }

    /// The devices that the ask must have, if it promotes a container that runs on some.
    fn devices_of_promoted(&self, ask: AskIndex) -> Option<GpuSet> {
        Some(self.gpus_of(self.promoted_by(ask)?)).filter(|gpus| !gpus.is_empty())
    }

    /// How long after its first miss the ask takes a rack here, and how long until any node.
    fn waits_of(&self, ask: AskIndex, preferences: &Preferences) -> [Duration; 2] {
        let (places, others) =
            (preferences.hosts.len() + preferences.racks.len(), self.cx.others());
        let count = || self.requests[ask].pending();
        let [racks, any] =
            locality_delay::waits(self.cx.config(), self.cluster_nodes(), count, places);
        // Another shard may own a host or a part of a rack, and each of those gets its turn.
        let head_start = |is_owed: bool| if is_owed { HEAD_START } else { Duration::ZERO };
        let (for_hosts, for_racks) =
            (head_start(preferences.owners & others != 0), head_start(others != 0));
        match (preferences.hosts.is_empty(), preferences.racks.is_empty()) {
            (true, _) => [Duration::ZERO, any.max(for_racks)],
            (false, true) => [racks.max(for_hosts), any.max(for_hosts)],
            (false, false) => [racks.max(for_hosts), any.max(2 * for_racks)],
        }
    }

    pub(crate) fn cluster_nodes(&self) -> u64 {
        let elsewhere =
            self.cx.shared().links_of(self.cx.others()).map(|link| link.totals.nodes.load(Relaxed));
        elsewhere.sum::<u64>() + self.nodes.len() as u64
    }

    /// None for an ask with no preferences.
    pub(crate) fn locality_of(&self, ask: AskIndex, node: NodeIndex) -> Option<Locality> {
        let (preferences, node) = (self.requests[ask].preferences()?, &self.nodes[node]);
        Some(match preferences.hosts.binary_search(&node.id) {
            Ok(_) => Locality::Host,
            Err(_) if preferences.names(node.id, node.rack) => Locality::Rack,
            Err(_) => Locality::Elsewhere,
        })
    }

    /// After a grant near what the ask prefers, its next container holds out for as much.
    pub(super) fn narrow_choice(&self, ask: AskIndex, node: NodeIndex) {
        let Some(preferences) = self.requests[ask].preferences() else { return };
        match self.locality_of(ask, node) {
            Some(Locality::Host) => preferences.restart(),
            Some(Locality::Rack) => {
                preferences.restart_at_racks(self.cx.now(), self.waits_of(ask, preferences)[0])
            }
            _ => {}
        }
    }

    #[inline(never)]
    pub(super) fn count_locality(&self, ask: AskIndex, node: NodeIndex) {
        if let Some(locality) = self.locality_of(ask, node) {
            Totals::count(&self.cx.link().totals.localities[locality as usize], 1);
        }
    }
}
