//! Which node to preempt on: one that the ask prefers, at the cost of the fewest masters.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::entitlement::{Basis, Entitlements};
use super::fair::custom_types;
use super::prospects::Prospects;
use super::round::Claim;
use super::victims;
use super::within;
use crate::collections::Table;
use crate::core::{AskIndex, Class, Core, NodeIndex};
use crate::model::{AppIndex, ContainerIndex, Partition, QueueIndex, Time, TypeSet};
use crate::sync::Arc;

/// A plan that costs a master needs a look at every node, so a round makes only so many.
const MOST_FULL_SCANS: u32 = 16;

pub(super) struct Plan {
    pub(super) node: NodeIndex,
    pub(super) victims: Vec<ContainerIndex>,
    pub(super) masters: u32,
    pub(super) basis: Basis,
}

/// The asks for which the same nodes will do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AskGroup {
    Class { partition: Partition, class: Class, basis: Basis, leaf: QueueIndex },
    Ask(AskIndex, Basis),
}

/// Whose containers a search may take.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Givers {
    Any,
    /// The app that is last in each capacity leaf.
    Last,
    /// The apps that are above their fair share of one of these custom types.
    Above(TypeSet),
    /// Those that have borrowed, and only what they have.
    Borrowers,
    /// The apps of one leaf that can lose something on this basis, up to a priority.
    Within(QueueIndex, Basis, i32),
}

type Losers = BTreeMap<i32, Vec<AppIndex>>;

/// What one round has learned, so that it looks at each node about once for each size.
#[derive(Default)]
pub(super) struct Search {
    /// The first node that may still do without a master, or None if none will do at all.
    cursors: HashMap<(AskGroup, Givers), Option<NodeIndex>>,
    /// By leaf and basis, the apps that can lose something within it, by ascending priority.
    losers: HashMap<(QueueIndex, Basis), Arc<Losers>>,
    /// As `cursors`, for the searches that take only from the last app of each capacity leaf.
    cursors_of_last: HashMap<AskGroup, NodeIndex>,
    has_surplus: Table<AppIndex, bool>,
    /// By capacity leaf, for the present basis and until the next plan.
    has_budget: Table<QueueIndex, bool>,
    budgets_are_for_balance: bool,
    /// The custom types in which each app is above its share.
    custom_surplus: Table<AppIndex, TypeSet>,
    /// The nodes, in order, on which an app beneath the queue may have a container to spare.
    nodes_of_queue: HashMap<(QueueIndex, Basis), Arc<[NodeIndex]>>,
    /// Surpluses only shrink in a round, so a node that has none is of no use to any later ask.
    prospects: HashMap<(Partition, Givers), Prospects>,
    full_scans: u32,
    /// Of the containers that it had to leave alone.
    pub(super) first_shield_to_end: Option<Time>,
    is_cut_short: bool,
}

/// The search for one container of one ask.
struct Query<'a> {
    core: &'a Core,
    known: &'a mut Search,
    entitlements: &'a mut Entitlements,
    claim: Claim,
    partition: Partition,
    /// While set, only the app that is last in its capacity leaf can lose containers.
    takes_only_from_last: bool,
    /// Within a leaf, the highest priority that it takes from for now.
    level: i32,
}

impl Search {
    pub(super) fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    pub(super) fn find(
        &mut self,
        core: &Core,
        entitlements: &mut Entitlements,
        claim: Claim,
    ) -> Option<Plan> {
        let partition = core.cx().partitions().of_app(core.requests()[claim.ask].app);
        if std::mem::replace(&mut self.budgets_are_for_balance, claim.basis == Basis::Balance)
            != (claim.basis == Basis::Balance)
        {
            self.has_budget = Table::default();
        }
        let mut query = Query {
            core,
            known: self,
            entitlements,
            claim,
            partition,
            takes_only_from_last: false,
            level: 0,
        };
        let plan =
            if claim.basis.is_within_leaf() { query.lowest_plan() } else { query.best_plan() }?;
        // Its victims may leave room over, which costs nobody else anything.
        let all = self.prospects.iter_mut().filter(|it| it.0.0 == partition);
        all.for_each(|(_, prospects)| prospects.insert(plan.node));
        self.has_budget = Table::default();
        Some(plan)
    }
}

impl Query<'_> {
    /// Within a leaf, a plan that takes from no higher priority than it must.
    fn lowest_plan(&mut self) -> Option<Plan> {
        let taker = self.core.requests()[self.claim.ask].app;
        let ceiling = within::ceiling(self.core, (taker, self.claim.basis));
        self.losers().keys().take_while(|&&it| i64::from(it) <= ceiling).find_map(|&level| {
            self.level = level;
            self.best_plan()
        })
    }

    fn losers(&mut self) -> Arc<Losers> {
        let (core, basis) = (self.core, self.claim.basis);
        let leaf = core.cx().leaf_of(core.requests()[self.claim.ask].app);
        let work_out = || {
            let mut losers = Losers::new();
            for app in core
                .order()
                .apps_beneath(leaf)
                .into_iter()
                .filter(|&it| within::may_lose(core, basis, it))
            {
                losers.entry(core.order().priority_of(app)).or_default().push(app);
            }
            Arc::new(losers)
        };
        self.known.losers.entry((leaf, basis)).or_insert_with(work_out).clone()
    }

    fn best_plan(&mut self) -> Option<Plan> {
        let Some(preferences) = self.core.requests()[self.claim.ask].preferences() else {
            return self.search_last_apps().or_else(|| self.search_all());
        };
        let (pool, useful) = (self.core.nodes().pool(self.partition), self.useful_nodes());
        let preferred = pool.hosts(preferences).chain(pool.in_racks(preferences));
        let mut preferred = preferred
            .filter(|node| useful.as_ref().is_none_or(|it| it.binary_search(node).is_ok()));
        match self.best_of(|_| preferred.next()) {
            Some(plan) if plan.masters == 0 => Some(plan),
            plan if preferences.relaxes => fewer_masters(plan, self.search_all()),
            plan => plan,
        }
    }

    /// A plan that costs only workers of the apps that their capacity leaves would serve last.
    fn search_last_apps(&mut self) -> Option<Plan> {
        if !self.claim.basis.is_capacity() {
            return None;
        }
        if self.entitlements.targets.shorten_lines(self.core) {
            self.known.cursors_of_last.clear();
            self.known.prospects.retain(|&(_, givers), _| givers != Givers::Last);
        }
        let (group, end) = (self.group(), self.end());
        let start = self.known.cursors_of_last.get(&group).copied().unwrap_or(self.first());
        self.takes_only_from_last = true;
        let plan = self.best_in(start..end).filter(|it| it.masters == 0);
        self.takes_only_from_last = false;
        self.known.cursors_of_last.insert(group, plan.as_ref().map_or(end, |it| it.node));
        plan
    }

    fn search_all(&mut self) -> Option<Plan> {
        let (group, end) = ((self.group(), self.givers()), self.end());
        let start = self.known.cursors.get(&group).copied().unwrap_or(Some(self.first()))?;
        let mut best = self.best_in(start..end);
        if let Some(plan) = best.as_ref().filter(|plan| plan.masters == 0) {
            self.known.cursors.insert(group, Some(plan.node));
            return best;
        }
        if self.known.full_scans == MOST_FULL_SCANS {
            (self.known.is_cut_short, best) = (true, None);
        } else {
            best = fewer_masters(self.best_in(self.first()..start), best);
            self.known.full_scans += u32::from(best.is_some());
        }
        self.known.cursors.insert(group, best.is_some().then_some(end));
        best
    }

    fn best_in(&mut self, mut nodes: Range<NodeIndex>) -> Option<Plan> {
        // What is useful is worked out once, and for all apps.
        let useful = (!self.takes_only_from_last && nodes.start < nodes.end)
            .then(|| self.useful_nodes())
            .flatten();
        self.best_of(|query| {
            loop {
                let node = query.next_prospect(&mut nodes)?;
                let Some(useful) = &useful else { return Some(node) };
                match useful.binary_search(&node) {
                    Ok(_) => return Some(node),
                    Err(next) => nodes.start = *useful.get(next)?,
                }
            }
        })
    }

    /// The plan with the fewest masters. The first with none wins outright.
    fn best_of(
        &mut self,
        mut next_node: impl FnMut(&mut Self) -> Option<NodeIndex>,
    ) -> Option<Plan> {
        let mut best: Option<Plan> = None;
        while best.as_ref().is_none_or(|plan| plan.masters > 0)
            && let Some(node) = next_node(self)
        {
            best = fewer_masters(best, self.plan_on(node));
        }
        best
    }

    fn plan_on(&mut self, node: NodeIndex) -> Option<Plan> {
        let (core, claim) = (self.core, self.claim);
        if !victims::could_run_on(core, claim.ask, node) || victims::is_beyond(core, claim, node) {
            return None;
        }
        let candidates =
            core.guaranteed_on(node).filter(|&it| self.may_take(it) && !self.is_shielded(it));
        let candidates = core.containers().newest_first(candidates);
        let (victims, basis) = victims::choose(core, self.entitlements, claim, node, candidates)?;
        let masters = victims.iter().filter(|&&it| core.ask_of(it).is_master()).count();
        Some(Plan { node, victims, masters: masters as u32, basis })
    }

    fn is_shielded(&mut self, container: ContainerIndex) -> bool {
        let until =
            Some(self.core.shielded_until(container)).filter(|&it| it > self.core.cx().now());
        self.known.first_shield_to_end =
            self.known.first_shield_to_end.into_iter().chain(until).min();
        until.is_some()
    }

    fn givers(&self) -> Givers {
        match self.claim.basis {
            Basis::CustomShare(types) => Givers::Above(types),
            Basis::Reclaim => Givers::Borrowers,
            basis if basis.is_within_leaf() => Givers::Within(
                self.core.cx().leaf_of(self.core.requests()[self.claim.ask].app),
                basis,
                self.level,
            ),
            _ if self.takes_only_from_last => Givers::Last,
            _ => Givers::Any,
        }
    }

    /// A quick test, which errs towards yes.
    fn may_take(&mut self, container: ContainerIndex) -> bool {
        let (core, ask) = (self.core, self.core.ask_of(container));
        match self.givers() {
            Givers::Within(leaf, _, level) => {
                core.cx().leaf_of(ask.app) == leaf && core.order().priority_of(ask.app) <= level
            }
            Givers::Borrowers => ask.is_borrowed(),
            _ => ask.is_borrowed() || self.may_give(ask.app),
        }
    }

    /// As `may_have_surplus`, and for a claim to custom types, in one of those.
    fn may_give(&mut self, app: AppIndex) -> bool {
        let Givers::Above(types) = self.givers() else { return self.may_have_surplus(app) };
        if self.known.custom_surplus.get(app).is_none() {
            let usage = self.core.order().usage_of_app(app);
            let is_above =
                |&kind: &_| usage.get(kind) > self.entitlements.shares.of(self.core, app).get(kind);
            self.known.custom_surplus.insert(app, custom_types(usage).filter(is_above).collect());
        }
        self.known.custom_surplus[app].overlaps(types) && self.may_have_surplus(app)
    }

    /// A quick test, which errs towards yes.
    fn may_have_surplus(&mut self, app: AppIndex) -> bool {
        let (core, targets) = (self.core, &self.entitlements.targets);
        if self.claim.basis.is_capacity() {
            let leaf = core.cx().leaf_of(app);
            if self.known.has_budget.get(leaf).is_none() {
                self.known
                    .has_budget
                    .insert(leaf, targets.has_budget(core, leaf, self.claim.basis));
            }
            return self.known.has_budget[leaf]
                && (!self.takes_only_from_last || targets.is_last_in_line(core, app));
        }
        if self.known.has_surplus.get(app).is_none() {
            self.known.has_surplus.insert(app, self.entitlements.has_fair_surplus(core, app));
        }
        self.known.has_surplus[app]
    }

    /// Takes from the front of `nodes` up to the first on which something is warned or could be.
    fn next_prospect(&mut self, nodes: &mut Range<NodeIndex>) -> Option<NodeIndex> {
        let (core, key) = (self.core, (self.partition, self.givers()));
        let mut prospects =
            self.known.prospects.remove(&key).unwrap_or_else(|| self.first_prospects());
        let mut found = None;
        while found.is_none()
            && let Some(at) = prospects.first_from(nodes.start).filter(|it| *it < nodes.end)
        {
            nodes.start = NodeIndex(at.0 + 1);
            found = Some(at).filter(|&node| {
                // Those were found by their containers.
                matches!(key.1, Givers::Above(_) | Givers::Within(..))
                    || core.guaranteed_on(node).any(|it| self.may_take(it))
                    || core.holds().victims_on(node).next().is_some()
                    || core.gangs().kept_on(node).is_some()
            });
            if found.is_none() {
                prospects.remove(at);
            }
        }
        self.known.prospects.insert(key, prospects);
        found
    }

    fn first_prospects(&mut self) -> Prospects {
        let core = self.core;
        let apps: Vec<_> = match self.givers() {
            Givers::Any | Givers::Borrowers => return Prospects::all(self.end()),
            // The nodes of the lower levels have been tried.
            Givers::Within(.., level) => self.losers()[&level].clone(),
            Givers::Last => {
                self.entitlements.targets.last_in_lines(core, self.claim.basis).collect()
            }
            Givers::Above(_) => {
                let all = core.order().apps_beneath(self.partition.root());
                all.into_iter().filter(|&app| self.may_give(app)).collect()
            }
        };
        let mut prospects = Prospects::none(self.end());
        let nodes =
            apps.into_iter().flat_map(|app| nodes_of_app(core, app)).chain(core.holds().nodes());
        nodes.filter(|it| it.partition() == self.partition).for_each(|it| prospects.insert(it));
        prospects
    }

    /// If a maximum is in the ask's way, only a node where that queue can lose something will do.
    fn useful_nodes(&mut self) -> Option<Arc<[NodeIndex]>> {
        let (core, Claim { ask, basis }) = (self.core, self.claim);
        let size =
            Some(&core.requests()[ask].size).filter(|_| basis.is_fair() || basis.is_capacity())?;
        let (queue, ..) =
            core.maxima_of(ask).find(|(_, used, room)| !used.plus(size).fits_in(room))?;
        if !self.known.nodes_of_queue.contains_key(&(queue, basis)) {
            let apps = core
                .order()
                .apps_beneath(queue)
                .into_iter()
                .filter(|&app| self.may_have_surplus(app));
            let mut nodes: Vec<_> = apps.flat_map(|app| nodes_of_app(core, app)).collect();
            nodes.sort_unstable();
            nodes.dedup();
            self.known.nodes_of_queue.insert((queue, basis), nodes.into());
        }
        Some(self.known.nodes_of_queue[&(queue, basis)].clone())
    }

    fn first(&self) -> NodeIndex {
        NodeIndex::at(self.partition, 0)
    }

    fn end(&self) -> NodeIndex {
        NodeIndex::at(self.partition, self.core.nodes().pool(self.partition).extent())
    }

    /// For a capacity taker with no limit in its way, what decides who can lose to it, if its leaf does not.
    fn decisive_queue(&self) -> Option<QueueIndex> {
        let (core, Claim { ask, basis }) = (self.core, self.claim);
        let leaf = core.cx().leaf_of(core.requests()[ask].app);
        let queue = match basis {
            Basis::ParentShare => core.cx().parent_of(leaf),
            _ if basis.is_capacity()
                && !self.entitlements.targets.has_budget(core, leaf, basis) =>
            {
                QueueIndex::NONE
            }
            _ => return None,
        };
        (!core.requests().has_borrowers() && core.needs_only_a_node(ask)).then_some(queue)
    }

    fn group(&self) -> AskGroup {
        let (core, partition, Claim { ask, basis }) = (self.core, self.partition, self.claim);
        let (cx, local) = (core.cx(), &core.requests()[ask]);
        let is_restricted = cx.app(local.app).blacklist.is_some()
            || !local.gpu_models().is_empty()
            || (local.has_terms && local.is_restricted)
            || local.has_gpu_quota
            || local.is_update();
        if is_restricted || !core.nodes().pool(partition).classes().is_uniform(local.class) {
            return AskGroup::Ask(ask, basis);
        }
        // Without limits, which victims will do for a fair share does not depend on the taker.
        let is_alike =
            basis == Basis::FairShare && !core.limits().is_limited(cx.home_of(local.app));
        let leaf = match () {
            () if is_alike && !core.order().has_priorities(cx.leaf_of(local.app)) => {
                QueueIndex::NONE
            }
            // Which victims will do depends on the user, too.
            () if cx.config().within_queues().is_some() => cx.home_of(local.app),
            () => cx.leaf_of(local.app),
        };
        AskGroup::Class {
            partition,
            class: local.class,
            basis,
            leaf: self.decisive_queue().unwrap_or(leaf),
        }
    }
}

/// Once for each of its guaranteed containers.
fn nodes_of_app(core: &Core, app: AppIndex) -> impl Iterator<Item = NodeIndex> {
    let containers =
        core.requests().of_app(app).iter().flat_map(|&ask| core.containers().of_ask(ask));
    containers.map(|it| core.containers().node_of(it))
}

/// Of equals, the first.
fn fewer_masters(first: Option<Plan>, second: Option<Plan>) -> Option<Plan> {
    first.into_iter().chain(second).min_by_key(|plan| plan.masters)
}
