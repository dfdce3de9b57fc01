//! Why a gang waits for its minimum.

use super::{Inquiry, Reason, Want};
use crate::model::{Level, NameKey, ResourceType, Resources, Site, WHOLE, least_of, total_of};
use crate::rules::Room;
use crate::rules::gang_fit::{Fit, Offer, by_domain};
use crate::shared::{Ask, Gang, NodeView};

impl Inquiry<'_, '_> {
    /// None unless the ask's gang is owed members.
    pub(super) fn gang(&self, ask: &Ask) -> Option<Reason> {
        let gang = ask.gang()?;
        let (counts, domain) = gang.peek(|state| (state.all_owed(), state.domain));
        let empty = Fit { members: &gang.members, counts: &counts, running: None };
        empty.kinds().next()?;
        let running = |key| self.shared.tags.count(key);
        let (total, now) =
            (total_of(&gang.members, &counts), Fit { running: Some(&running), ..empty });
        let whole = Want { size: &total, partition: gang.partition, is_master: false, ask: None };
        let (nodes, members) = (self.sites(gang, &whole, domain), empty.wanted());

        let mut asks =
            empty.kinds().filter_map(|kind| self.shared.find_ask(gang.members[kind].ask));
        let too_large = || shortage(&empty, gang.required, &nodes, |node| self.room_of(node, true));
        let reason = asks
            .find_map(|ask| self.no_node_could(&Want::of(&ask)))
            .or_else(|| too_large().map(|room_for| Reason::GangTooLarge { members, room_for }))
            .or_else(|| self.maximum(&whole, true))
            .or_else(|| self.admission())
            .or_else(|| self.master())
            .or_else(|| self.user_limit(&whole, &total.less(&least_of(&gang.members))))
            .or_else(|| {
                self.booking(gang, members).filter(|it| matches!(it, Reason::Preempting { .. }))
            })
            .or_else(|| self.maximum(&whole, false))
            .or_else(|| {
                let full = |node: &(NodeView, Site)| self.full_quota(&total, node.0.gpu_model);
                let first = nodes.iter().filter(|_| self.has_gpu_quotas()).find_map(full)?;
                let room = |node: &NodeView| match self.full_quota(&total, node.gpu_model) {
                    Some(_) => Room::default(),
                    None => self.room_of(node, false),
                };
                shortage(&now, gang.required, &nodes, room).and(Some(first))
            })
            .or_else(|| self.booking(gang, members))
            .or_else(|| {
                let room_for =
                    shortage(&now, gang.required, &nodes, |node| self.room_of(node, false))?;
                Some(Reason::NoRoomForGang { members, room_for })
            })
            .or_else(|| self.reserved_quota(&whole, true))
            .or_else(|| {
                gang.notes
                    .behind()
                    .filter(|&it| self.registry.app(it).is_ok())
                    .map(|app| Reason::BehindGang { app })
            })
            .or_else(|| nodes.iter().find_map(|(node, _)| self.stopped_shard([node].into_iter())));
        Some(reason.unwrap_or(Reason::NextPass))
    }

    fn sites(
        &self,
        gang: &Gang,
        want: &Want<'_>,
        domain: Option<NameKey>,
    ) -> Vec<(NodeView, Site)> {
        let with_site = |node| {
            let site = self.shared.nodes.site_of(&node);
            (node, site)
        };
        let is_inside = |site: &Site| {
            domain.is_none() || gang.required.and_then(|it| site.domain(it)) == domain
        };
        self.allowed_nodes(want).map(with_site).filter(|it| is_inside(&it.1)).collect()
    }

    fn booking(&self, gang: &Gang, containers: u64) -> Option<Reason> {
        let booked = self
            .shared
            .gang_board()
            .booked(gang.partition)
            .filter(|it| it.gang.id() == gang.id())?;
        Some(match booked.eviction {
            Some(_) => Reason::Preempting { containers },
            None => Reason::Booked { start: gang.notes.booked_start() },
        })
    }

    /// Of the devices that are partly used, only the one with the most free is published.
    fn room_of(&self, node: &NodeView, is_empty: bool) -> Room {
        let (config, spare) = (&self.registry.config, node.spare_gpus);
        let free = if is_empty { node.size.clone() } else { node.size.less(&node.used) };
        let amount = |kind: ResourceType| match kind.index() < config.enforced_types() {
            true => free.get(kind),
            false => Resources::MAX_AMOUNT,
        };
        let idle = if is_empty { config.gpu_in(&node.size) / WHOLE } else { spare.idle_devices };
        let share = (!is_empty && idle == 0).then_some((0, spare.largest_share));
        Room {
            free: Resources::from_fn(self.registry.config.types.len(), amount),
            idle: !u64::MAX.unbounded_shl(idle as u32),
            shares: share.into_iter().collect(),
        }
    }
}

/// At most how many members fit in one domain, unless all do.
fn shortage(
    fit: &Fit<'_>,
    level: Option<Level>,
    nodes: &[(NodeView, Site)],
    room: impl Fn(&NodeView) -> Room,
) -> Option<u64> {
    let mut offers: Vec<_> =
        nodes.iter().map(|(node, site)| Offer::new(site, room(node), 0)).collect();
    let mut most = 0;
    for domain in by_domain(&mut offers, level) {
        let bound = fit.most_in(domain);
        if bound == fit.wanted() && fit.by_rank(domain).is_some() {
            return None;
        }
        most = most.max(bound.min(fit.wanted() - 1));
    }
    Some(most)
}
