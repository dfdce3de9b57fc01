//! Which containers must go for a whole gang to fit: those that can go alone before any gang, then as
//! few gangs as will do, and of equals those that have done the least work. Masters never go.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::super::booking::{gap, holds_all};
use super::super::want::Scene;
use super::entitlement::{Loss, Surplus};
use crate::model::{
    AppId, AppIndex, AskId, ContainerId, NameKey, NodeId, ResourceType, Resources, Time,
};
use crate::rules::Room;
use crate::rules::gang_fit::{Fit, Offer, Placed};
use crate::shared::{Gang, NodeState, Phase, Role, Tenant, Victims};
use crate::sync::Arc;

/// How often a domain is tried again with fewer candidates, because a leaf could not spare them all.
const MOST_TRIES: usize = 4;

/// What goes together: one container, or a gang with all its members.
struct Unit<'a> {
    app: AppIndex,
    gang: Option<&'a Arc<Gang>>,
    tenants: Vec<(&'a NodeState, &'a Tenant)>,
    size: Resources,
    /// Its dominant share of the partition, times how long it has run.
    work: f64,
}

impl Unit<'_> {
    fn loss(&self) -> Loss<'_> {
        (self.app, &self.size)
    }
}

/// Some units by their positions, and their containers.
#[derive(Clone, Default)]
struct Choice {
    units: Vec<usize>,
    containers: BTreeSet<ContainerId>,
}

impl Choice {
    fn add(&mut self, at: usize, unit: &Unit<'_>) {
        self.units.push(at);
        self.containers.extend(unit.tenants.iter().map(|it| it.1.id));
    }

    fn of(units: &[Unit<'_>], chosen: impl IntoIterator<Item = usize>) -> Self {
        let mut choice = Self::default();
        chosen.into_iter().for_each(|at| choice.add(at, &units[at]));
        choice
    }

    fn room_on(&self, node: &NodeState) -> Room {
        node.room_without(|it| self.containers.contains(&it.id))
    }
}

pub(super) struct Search<'a, 's> {
    scene: Scene<'a>,
    surplus: Surplus<'s>,
    units: Vec<Unit<'a>>,
    /// The positions of the single containers, and of the gangs that have a member, on each node.
    on_node: BTreeMap<NodeId, Vec<usize>>,
    /// When the first that it had to leave alone is old enough.
    pub(super) first_shield_to_end: Option<Time>,
}

impl<'a, 's> Search<'a, 's> {
    /// With `warned`, only among those.
    pub(super) fn new(scene: Scene<'a>, surplus: Surplus<'s>, warned: Option<&Victims>) -> Self {
        let mut search = Self {
            scene,
            surplus,
            units: Vec::new(),
            on_node: BTreeMap::new(),
            first_shield_to_end: None,
        };
        let (mut gangs, mut givers) = (BTreeMap::<AskId, Vec<_>>::new(), BTreeMap::new());
        for node in scene.map.everywhere().filter(|it| it.partition == scene.want.partition()) {
            for tenant in
                node.tenants.iter().filter(|it| matches!(it.role, Role::Worker | Role::Essential))
            {
                let is_needed = tenant.gang.as_ref().is_some_and(|(gang, kind)| {
                    gangs.entry(gang.id()).or_default().push((node, tenant));
                    tenant.role == Role::Essential || gang.peek(|state| state.missing(*kind) > 0)
                });
                if !is_needed
                    && warned.is_none_or(|it| it.containers.binary_search(&tenant.id).is_ok())
                {
                    search.consider(vec![(node, tenant)], None, &mut givers);
                }
            }
        }
        for tenants in gangs.into_values() {
            let gang = tenants[0].1.gang.as_ref().map(|it| &it.0).filter(|gang| {
                gang.peek(|state| state.phase == Phase::Running && state.is_told())
                    && warned.is_none_or(|it| it.gangs.iter().any(|it| Arc::ptr_eq(it, gang)))
            });
            if gang.is_some() {
                search.consider(tenants, gang, &mut givers);
            }
        }
        search
    }

    /// `givers` has the answers for the single containers of each app and size so far.
    fn consider(
        &mut self,
        tenants: Vec<(&'a NodeState, &'a Tenant)>,
        gang: Option<&'a Arc<Gang>>,
        givers: &mut BTreeMap<(AppId, [u64; 3], bool), bool>,
    ) {
        let (cx, partition, first) =
            (self.scene.core.cx(), self.scene.want.partition(), tenants[0].1);
        let app = cx.partitions().app(first.app.slot(), partition);
        let size = tenants.iter().fold(Resources::ZERO, |sum, it| sum.plus(&it.1.size));
        let can_spare = || {
            cx.attempt_of(first.app).is_some()
                && self.surplus.can_spare((app, &size), first.is_borrowed, [].into_iter())
        };
        if !*givers
            .entry((first.app, size.first_three(), first.is_borrowed))
            .or_insert_with(can_spare)
        {
            return;
        }
        let start = gang.and_then(|it| it.peek(|state| state.started_at)).unwrap_or(first.start);
        let shield =
            start + cx.queue(cx.leaf_of(app)).settings.preemption.min_runtime.unwrap_or_default();
        if shield > cx.now() {
            self.first_shield_to_end = self.first_shield_to_end.into_iter().chain([shield]).min();
            return;
        }
        let cluster = cx.shared().size_of(partition);
        let shares = ResourceType::first(cx.config().enforced_types())
            .map(|it| size.get(it) as f64 / cluster.get(it).max(1) as f64);
        let work = shares.fold(0.0, f64::max) * (1.0 + cx.now().since(start).as_secs_f64());
        // What is borrowed goes first.
        let work = if first.is_borrowed { 0.0 } else { work };
        for (node, _) in &tenants {
            let there = self.on_node.entry(node.site.node).or_default();
            there.extend(Some(self.units.len()).filter(|it| there.last() != Some(it)));
        }
        self.units.push(Unit { app, gang, tenants, size, work });
    }

    /// None unless the whole gang then fits, under its limits too.
    pub(super) fn run(&mut self) -> Option<Victims> {
        let (scene, want) = (self.scene, self.scene.want);
        let first = self.for_limits()?;
        let mut domains = BTreeMap::<NameKey, Vec<&NodeState>>::new();
        for node in scene.map.all(want.partition()).filter(scene.allows()) {
            let domain = want.gang.required.and_then(|it| node.site.domain(it));
            domains.entry(domain.unwrap_or(NameKey::NONE)).or_default().push(node);
        }
        let plans = scene.with_fit(|fit| {
            domains.values().filter_map(|it| self.in_domain(fit, it, &first)).collect::<Vec<_>>()
        });
        let (choice, room) = plans.into_iter().min_by_key(|(choice, _)| {
            let units = choice.units.iter().map(|&at| &self.units[at]);
            (
                units.clone().filter(|it| it.gang.is_some()).count(),
                units.map(|it| it.work).sum::<f64>().to_bits(),
            )
        })?;
        let gangs = choice.units.iter().filter_map(|&at| self.units[at].gang.cloned()).collect();
        Some(Victims { containers: choice.containers.into_iter().collect(), gangs, room })
    }

    fn can_spare(&mut self, at: usize, earlier: &[usize]) -> bool {
        let units = &self.units;
        // An elastic member that goes alone is counted with its gang, if that goes too.
        let is_within = |single: &Unit<'_>| {
            single.gang.is_none()
                && units[at].tenants.iter().any(|it| it.1.id == single.tenants[0].1.id)
        };
        let earlier = earlier
            .iter()
            .map(|&it| &units[it])
            .filter(|it| units[at].gang.is_none() || !is_within(it));
        self.surplus.can_spare(
            units[at].loss(),
            units[at].tenants[0].1.is_borrowed,
            earlier.map(Unit::loss),
        )
    }

    /// What must go to make room under the maxima over the gang.
    fn for_limits(&mut self) -> Option<Choice> {
        let Scene { core, want, .. } = self.scene;
        let mut choice = Choice::default();
        for limit in core.limits().over(core.cx().home_of(want.app)) {
            let is_under = |unit: &Unit<'_>| core.cx().is_within(unit.app, limit.queue());
            let lack = |units: &[Unit<'_>], chosen: &[usize]| {
                let tenants = chosen
                    .iter()
                    .map(|&at| &units[at])
                    .filter(|it| is_under(it))
                    .flat_map(|it| &it.tenants);
                let sizes: BTreeMap<_, _> = tenants.map(|it| (it.1.id, &it.1.size)).collect();
                core.lack_under(
                    limit,
                    &want.lump(),
                    &sizes.values().fold(Resources::ZERO, |sum, it| sum.plus(it)),
                )
            };
            let mut left = lack(&self.units, &choice.units);
            if left.is_zero() {
                continue;
            }
            let mut candidates: Vec<_> = (0..self.units.len())
                .filter(|&at| {
                    (core.limits().is_maximum(limit)
                        || core.cx().config().within_queues().is_some())
                        && is_under(&self.units[at])
                })
                .collect();
            candidates.sort_by_key(|&at| {
                let unit = &self.units[at];
                (
                    unit.gang.is_some(),
                    unit.gang.is_some() && !left.fits_in(&unit.size),
                    unit.work.to_bits(),
                )
            });
            let (mut chosen, before) = (choice.units.clone(), choice.units.len());
            for at in candidates {
                if left.less(&self.units[at].size) != left
                    && !chosen.contains(&at)
                    && self.can_spare(at, &chosen)
                {
                    chosen.push(at);
                    left = lack(&self.units, &chosen);
                }
            }
            left.is_zero().then_some(())?;
            drop_needless(&mut chosen, before, |rest| lack(&self.units, rest).is_zero());
            choice = Choice::of(&self.units, chosen);
        }
        Some(choice)
    }

    fn in_domain(
        &mut self,
        fit: &Fit<'_>,
        nodes: &[&'a NodeState],
        first: &Choice,
    ) -> Option<(Choice, Vec<Placed>)> {
        let there =
            nodes.iter().filter_map(|node| self.on_node.get(&node.site.node)).flatten().copied();
        let there: BTreeSet<_> = there.filter(|at| !first.units.contains(at)).collect();
        let (gangs, mut singles): (Vec<_>, Vec<_>) =
            there.into_iter().partition(|&at| self.units[at].gang.is_some());
        let all =
            Choice::of(&self.units, first.units.iter().chain(&gangs).chain(&singles).copied());
        self.place(fit, nodes, first, &all)?;
        for _ in 0..MOST_TRIES {
            let spare = Choice::of(&self.units, singles.iter().copied());
            let (mut choice, placed) = self.with_gangs(fit, nodes, first, &spare, &gangs)?;
            let mut needed = self.singles_for(fit, &placed, &choice, &singles);
            // Each must be spared before the larger losses are counted.
            needed.sort_by_key(|&at| self.units[at].work.to_bits());
            let (mut accepted, mut exhausted) = (first.units.clone(), BTreeSet::new());
            for at in needed.into_iter().chain(choice.units[first.units.len()..].iter().copied()) {
                match self.can_spare(at, &accepted) {
                    true => accepted.push(at),
                    false => _ = exhausted.insert(self.scene.core.cx().leaf_of(self.units[at].app)),
                }
            }
            if exhausted.is_empty() {
                choice = Choice::of(&self.units, accepted);
                return Some((choice, placed));
            }
            let before = singles.len();
            singles.retain(|at| {
                accepted.contains(at)
                    || !exhausted.contains(&self.scene.core.cx().leaf_of(self.units[*at].app))
            });
            // With all that a leaf could spare alone gone, none of its gangs could follow.
            if singles.len() == before {
                singles.retain(|&at| {
                    !exhausted.contains(&self.scene.core.cx().leaf_of(self.units[at].app))
                });
            }
        }
        None
    }

    /// Where the gang fits once `gone` has gone and, as a last resort, `spare` too.
    fn place(
        &self,
        fit: &Fit<'_>,
        nodes: &[&'a NodeState],
        gone: &Choice,
        spare: &Choice,
    ) -> Option<Vec<Placed>> {
        let offers = nodes.iter().map(|node| {
            let singles =
                self.on_node.get(&node.site.node).into_iter().flatten().map(|&at| &self.units[at]);
            let work: f64 = singles.filter(|it| it.gang.is_none()).map(|it| it.work).sum();
            let mut offer = Offer::new(&node.site, gone.room_on(node), work.abs().to_bits());
            offer.last_resort = Some(Box::new(room_without_both(node, gone, spare)));
            offer
        });
        fit.by_rank(&offers.collect::<Vec<_>>())
    }

    /// Adds gangs to `first` until there is room, if all of `spare` may go too.
    fn with_gangs(
        &mut self,
        fit: &Fit<'_>,
        nodes: &[&'a NodeState],
        first: &Choice,
        spare: &Choice,
        gangs: &[usize],
    ) -> Option<(Choice, Vec<Placed>)> {
        let (mut choice, inside): (_, BTreeSet<_>) =
            (first.clone(), nodes.iter().map(|it| it.site.node).collect());
        while self.place(fit, nodes, &choice, spare).is_none() {
            let slots = |kind| -> i64 {
                nodes
                    .iter()
                    .map(|it| {
                        i64::from(fit.slots(kind, &it.site, &room_without_both(it, &choice, spare)))
                    })
                    .sum()
            };
            let lacking: Vec<(usize, i64)> =
                fit.kinds().map(|kind| (kind, i64::from(fit.counts[kind]) - slots(kind))).collect();
            let mut ranked: Vec<_> = gangs
                .iter()
                .filter(|at| !choice.units.contains(at))
                .map(|&at| (self.merit(fit, at, &lacking, &inside, [&choice, spare]), at))
                .collect();
            ranked.sort_unstable();
            let (_, at) = ranked.into_iter().find(|it| self.can_spare(it.1, &choice.units))?;
            choice.add(at, &self.units[at]);
        }
        let mut chosen = choice.units;
        drop_needless(&mut chosen, first.units.len(), |rest| {
            self.place(fit, nodes, &Choice::of(&self.units, rest.iter().copied()), spare).is_some()
        });
        let choice = Choice::of(&self.units, chosen);
        self.place(fit, nodes, &choice, spare).map(|placed| (choice, placed))
    }

    /// Less for a better gang to take next: by the members that still lack room afterwards, then by how
    /// near it brings nodes to having room, and then by its work.
    fn merit(
        &self,
        fit: &Fit<'_>,
        at: usize,
        lacking: &[(usize, i64)],
        inside: &BTreeSet<NodeId>,
        [gone, spare]: [&Choice; 2],
    ) -> (i64, Reverse<u64>, u64) {
        let (unit, mut left, mut nearer) = (&self.units[at], lacking.to_vec(), 0.0);
        for on_node in unit
            .tenants
            .chunk_by(|a, b| a.0.site.node == b.0.site.node)
            .filter(|it| inside.contains(&it[0].0.site.node))
        {
            let node = on_node[0].0;
            let before = room_without_both(node, gone, spare);
            let is_gone = |it: &Tenant| {
                [gone, spare].iter().any(|choice| choice.containers.contains(&it.id))
                    || on_node.iter().any(|own| own.1.id == it.id)
            };
            let after = node.room_without(is_gone);
            for (kind, lack) in &mut left {
                *lack -= i64::from(fit.slots(*kind, &node.site, &after))
                    - i64::from(fit.slots(*kind, &node.site, &before));
                let nearness = |room| (1.0 - gap(&fit.members[*kind].size, room)).powi(2);
                nearer += nearness(&after) - nearness(&before);
            }
        }
        let left: i64 = left.iter().map(|it| it.1.max(0)).sum();
        (left, Reverse(if left == 0 { 0 } else { (nearer * 1e6) as u64 }), unit.work.to_bits())
    }

    /// Those of the `singles` that must go for the members to fit where they are placed.
    fn singles_for(
        &self,
        fit: &Fit<'_>,
        placed: &[Placed],
        gone: &Choice,
        singles: &[usize],
    ) -> Vec<usize> {
        let (mut by_node, mut needed) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        placed.iter().for_each(|&it| by_node.entry(it.node).or_default().push(it));
        for (id, members) in by_node {
            let Some(node) = self.scene.map.get(id, self.scene.want.partition()) else { continue };
            let mut chosen: Vec<_> = self
                .on_node
                .get(&id)
                .into_iter()
                .flatten()
                .copied()
                .filter(|at| singles.binary_search(at).is_ok())
                .collect();
            chosen.sort_by_key(|&at| self.units[at].work.to_bits());
            drop_needless(&mut chosen, 0, |rest| {
                let rest = Choice::of(&self.units, rest.iter().copied());
                holds_all(fit.members, &members, |_| Some(room_without_both(node, gone, &rest)))
            });
            needed.extend(chosen);
        }
        needed
    }
}

fn room_without_both(node: &NodeState, one: &Choice, other: &Choice) -> Room {
    node.room_without(|it| one.containers.contains(&it.id) || other.containers.contains(&it.id))
}

/// Drops each from `first` on without which the rest still `suffice`, the last first.
fn drop_needless(chosen: &mut Vec<usize>, first: usize, suffice: impl Fn(&[usize]) -> bool) {
    for at in (first..chosen.len()).rev() {
        let unit = chosen.remove(at);
        if !suffice(chosen) {
            chosen.insert(at, unit);
        }
    }
}
