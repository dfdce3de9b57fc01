//! The queues and apps as a tree of rankings.
//!
//! A grant or a release rebuilds the cheapest keys on its path at once. All others are marked as
//! stale, and rebuilt before the next descent: one by one if few, in bulk if many.

use super::NONE;
use super::key::Divisors;
use super::ranking::Ranking;
use super::standings::{BY_SIZE, Branch, Standing, Standings};
use super::terms::{Order, Terms};
use crate::Resources;
use crate::ids::put;
use crate::placement::Class;
use crate::prefetch::{prefetch_all, prefetch_at};

/// How much of a `Group` a search of ten seats reads.
const SEARCHED_BYTES: usize = 384;

/// A queue as the parent of others.
#[derive(Default)]
#[repr(C, align(64))]
struct Group {
    /// The size classes for which its limits have no room.
    refused: u64,
    order: Order,
    holds_apps: bool,
    ranking: Ranking,
}

impl Group {
    /// The size classes that it could use.
    #[inline]
    fn waiting(&self) -> u64 {
        self.ranking.waiting() & !self.refused
    }
}

pub(crate) struct Tree {
    standings: Standings,
    groups: Vec<Group>,
    /// For each app, its place in the order of submission.
    arrivals: Vec<u64>,
    /// For each app, its leaf again: dense, so that it is known before the standing arrives.
    leaves: Vec<u32>,
    stale: Vec<Branch>,
    is_all_stale: bool,
}

impl Tree {
    pub(crate) fn new() -> Self {
        Self {
            standings: Standings::new(),
            groups: Vec::new(),
            arrivals: Vec::new(),
            leaves: Vec::new(),
            stale: Vec::new(),
            is_all_stale: false,
        }
    }

    /// A root has `NONE` for a parent, and its partition for a lane.
    pub(crate) fn add_queue(&mut self, queue: u32, parent: u32, terms: Terms) {
        let standing = Standing { parent, ..Standing::default() };
        put(&mut self.groups, queue, Group::default(), Group::default);
        put(&mut self.standings.queues, queue, standing, Standing::default);
        put(&mut self.standings.terms, queue, Terms::default(), Terms::default);
        put(&mut self.standings.children, queue, Vec::new(), Vec::new);
        self.set_terms(queue, terms);
        if parent != NONE {
            self.standings.children[parent as usize].push(queue);
            let name = |queue: u32| &self.standings.terms[queue as usize].name;
            let precede = |sibling| name(sibling) < name(queue);
            let ranking = &mut self.groups[parent as usize].ranking;
            let moved = ranking.insert(queue, precede, &self.standings.ties(false));
            self.note_seats(parent, moved);
        }
    }

    pub(crate) fn set_terms(&mut self, queue: u32, mut terms: Terms) {
        let (group, old) =
            (&mut self.groups[queue as usize], &self.standings.terms[queue as usize]);
        let reorders =
            (old.order, old.weighs_apps_by_size) != (terms.order, terms.weighs_apps_by_size);
        (group.order, group.holds_apps) = (terms.order, terms.holds_apps);
        terms.has_memoryless_queue = old.has_memoryless_queue;
        let is_memoryless = terms.max_memory == 0;
        self.standings.terms[queue as usize] = terms;
        self.apply_terms(Branch::Queue(queue));
        if reorders {
            let group = &self.groups[queue as usize];
            let members =
                group.ranking.members_from(0).map(|(_, it)| Branch::new(group.holds_apps, it));
            members.collect::<Vec<_>>().into_iter().for_each(|member| self.apply_terms(member));
        }
        // Its maximum caps the demand of every queue above it.
        let mut above = queue;
        while above != NONE {
            self.standings.terms[above as usize].has_memoryless_queue |= is_memoryless;
            self.mark_stale(Branch::Queue(above));
            above = self.standings.queues[above as usize].parent;
        }
    }

    /// Copies into a standing what its key needs of its own terms and its parent's.
    fn apply_terms(&mut self, branch: Branch) {
        let above = self.standings.terms.get(self.standings.of(branch).parent as usize);
        let (weight, has_min) = match branch {
            Branch::App(_) if above.is_some_and(|it| it.weighs_apps_by_size) => (BY_SIZE, false),
            Branch::App(_) => (1.0, false),
            Branch::Queue(queue) => {
                let terms = &self.standings.terms[queue as usize];
                (terms.weight, !terms.min.is_zero())
            }
        };
        let is_under_drf = above.is_some_and(|it| it.order == Order::Drf);
        let standing = self.standings.of_mut(branch);
        (standing.weight, standing.has_min) = (weight, has_min);
        standing.is_simple_drf = is_under_drf && weight > 0.0 && !has_min;
        self.mark_stale(branch);
    }

    /// It must be empty.
    pub(crate) fn remove_queue(&mut self, queue: u32) {
        let parent = self.standings.queues[queue as usize].parent;
        self.standings.children[parent as usize].retain(|&child| child != queue);
        self.groups[queue as usize] = Group::default();
        self.unseat(Branch::Queue(queue));
    }

    pub(crate) fn add_app(&mut self, app: u32, leaf: u32, arrival: u64, priority: i32) {
        let standing = Standing { parent: leaf, ..Standing::default() };
        put(&mut self.standings.apps, app, standing, Standing::default);
        put(&mut self.standings.priorities, app, priority, i32::default);
        put(&mut self.arrivals, app, arrival, u64::default);
        put(&mut self.leaves, app, leaf, u32::default);
        let precede = |other: u32| self.arrivals[other as usize] < arrival;
        let ranking = &mut self.groups[leaf as usize].ranking;
        let moved = ranking.insert(app, precede, &self.standings.ties(true));
        self.note_seats(leaf, moved);
        self.apply_terms(Branch::App(app));
    }

    pub(crate) fn set_priority(&mut self, app: u32, priority: i32) {
        self.standings.priorities[app as usize] = priority;
        self.mark_stale(Branch::App(app));
    }

    /// Takes the app out, with all that it holds and wants.
    pub(crate) fn remove_app(&mut self, app: u32) {
        let Standing { usage, pending_memory, .. } = &self.standings.apps[app as usize];
        let (usage, pending_memory) = (usage.clone(), *pending_memory);
        self.set_waiting(app, 0);
        self.change_path(app, |standing| {
            standing.usage.subtract(&usage);
            standing.pending_memory -= pending_memory;
        });
        self.unseat(Branch::App(app));
    }

    fn unseat(&mut self, branch: Branch) {
        let Standing { parent, seat, .. } = std::mem::take(self.standings.of_mut(branch));
        let group = &mut self.groups[parent as usize];
        if group.ranking.remove(seat, &self.standings.ties(group.holds_apps)) {
            self.note_seats(parent, 0);
        }
        // Entries of those that have left would pile up while nothing is granted.
        if self.stale.len() > 2 * self.len() {
            self.stale.clear();
            self.is_all_stale = true;
        }
    }

    fn len(&self) -> usize {
        self.standings.apps.len() + self.standings.queues.len()
    }

    fn note_seats(&mut self, queue: u32, from: u32) {
        let group = &self.groups[queue as usize];
        for (seat, member) in group.ranking.members_from(from) {
            self.standings.of_mut(Branch::new(group.holds_apps, member)).seat = seat;
        }
    }

    pub(crate) fn set_cluster(&mut self, total: &Resources) {
        let cluster = Divisors::new(total);
        if cluster != self.standings.cluster {
            self.standings.cluster = cluster;
            self.is_all_stale |= self.groups.iter().any(|group| group.order == Order::Drf);
        }
    }

    #[inline]
    pub(crate) fn usage_of_app(&self, app: u32) -> &Resources {
        &self.standings.apps[app as usize].usage
    }

    pub(crate) fn usage_of_queue(&self, queue: u32) -> &Resources {
        &self.standings.queues[queue as usize].usage
    }

    /// The leaf or the account that an app is in.
    #[inline]
    pub(crate) fn home_of(&self, app: u32) -> u32 {
        self.leaves[app as usize]
    }

    #[inline]
    pub(crate) fn has_app(&self, app: u32) -> bool {
        self.standings.apps.get(app as usize).is_some_and(|standing| standing.parent != NONE)
    }

    /// The ask that the app is served from without a look at its other records.
    #[inline]
    pub(crate) fn plain_ask(&self, app: u32) -> Option<(u32, Class)> {
        let Standing { plain_ask, plain_class, .. } = self.standings.apps[app as usize];
        (plain_ask != NONE).then_some((plain_ask, plain_class))
    }

    pub(crate) fn set_plain_ask(&mut self, app: u32, plain: Option<(u32, Class)>) {
        let standing = &mut self.standings.apps[app as usize];
        (standing.plain_ask, standing.plain_class) = plain.unwrap_or((NONE, 0));
    }

    #[inline]
    pub(crate) fn prefetch_app(&self, app: u32) {
        prefetch_at(&self.standings.apps, app);
    }

    /// A leaf that has just released is likely to be served next.
    #[inline]
    pub(crate) fn prefetch_leaf_of(&self, app: u32) {
        let leaf = self.leaves[app as usize];
        prefetch_at(&self.standings.queues, leaf);
        prefetch_all(self.groups.as_ptr().wrapping_add(leaf as usize).cast::<u8>(), SEARCHED_BYTES);
    }

    /// The size classes that any app waits for and its queues have room for.
    #[inline]
    pub(crate) fn waiting(&self, partition: usize) -> u64 {
        self.groups.get(partition).map_or(0, Group::waiting)
    }

    /// The first app that waits for a class in `open`, and those of the classes that its queues
    /// have room for.
    #[inline(always)]
    pub(crate) fn first(&mut self, partition: usize, mut open: u64) -> Option<(u32, u64)> {
        if self.is_all_stale || !self.stale.is_empty() {
            self.rebuild_keys();
        }
        let mut at = partition as u32;
        loop {
            let group = &self.groups[at as usize];
            open &= !group.refused;
            if group.order == Order::Accounts {
                return self.first_of_accounts(at, open);
            }
            at = group.ranking.first(open, || self.standings.ties(group.holds_apps))?;
            if group.holds_apps {
                return Some((at, open));
            }
            // For the charge that follows.
            prefetch_at(&self.standings.queues, at);
        }
    }

    /// A leaf's apps, in the order in which they would be served.
    pub(crate) fn apps_in_order(&mut self, leaf: u32) -> Vec<u32> {
        self.rebuild_keys();
        if self.groups[leaf as usize].holds_apps {
            return self.groups[leaf as usize].ranking.in_order(&self.standings.ties(true));
        }
        let accounts = self.standings.children[leaf as usize].iter();
        let mut apps: Vec<_> = accounts.flat_map(|&account| self.members(account)).collect();
        apps.sort_by_cached_key(|&app| self.rank_of(app));
        apps
    }

    /// What is directly in a queue: its apps by arrival, or its queues by name.
    pub(crate) fn members(&self, queue: u32) -> impl Iterator<Item = u32> {
        self.groups[queue as usize].ranking.members_from(0).map(|(_, member)| member)
    }

    /// Less for an app that its leaf serves sooner.
    pub(crate) fn rank_of(&self, app: u32) -> impl Ord + Copy + use<> {
        let order = self.groups[self.home_of(app) as usize].order;
        (self.standings.key(Branch::App(app), order), self.arrivals[app as usize])
    }

    /// Takes time in the number of the leaf's users.
    #[inline(never)]
    fn first_of_accounts(&self, leaf: u32, open: u64) -> Option<(u32, u64)> {
        let accounts =
            self.standings.children[leaf as usize].iter().map(|&it| &self.groups[it as usize]);
        let firsts =
            accounts.filter(|account| account.waiting() & open != 0).filter_map(|account| {
                let app = account.ranking.first(open, || self.standings.ties(true))?;
                Some((
                    self.standings.key(Branch::App(app), account.order),
                    self.arrivals[app as usize],
                    app,
                ))
            });
        firsts.min().map(|(.., app)| (app, open))
    }

    /// Adds a container to the app and its queues.
    #[inline(always)]
    pub(crate) fn charge(&mut self, app: u32, size: &Resources) {
        if size.is_built_in() {
            self.shift_usage(app, size.memory_mb() as i64, size.milli_cpu() as i64);
        } else {
            self.replace_usage(app, &Resources::ZERO, size);
        }
    }

    #[inline(always)]
    pub(crate) fn credit(&mut self, app: u32, size: &Resources) {
        if size.is_built_in() {
            self.shift_usage(app, -(size.memory_mb() as i64), -(size.milli_cpu() as i64));
        } else {
            self.replace_usage(app, size, &Resources::ZERO);
        }
    }

    #[inline(always)]
    fn shift_usage(&mut self, app: u32, memory: i64, cpu: i64) {
        let Standings { apps, queues, cluster, .. } = &mut self.standings;
        let (groups, cluster) = (&mut self.groups[..], &*cluster);
        let (mut standing, mut branch) = (&mut apps[app as usize], Branch::App(app));
        loop {
            standing.usage.shift(memory, cpu);
            let Standing { parent, seat, weight, ref usage, .. } = *standing;
            let Some(group) = groups.get_mut(parent as usize) else { return };
            let is_rekeyed = standing.is_simple_drf
                && usage.is_built_in()
                && group.ranking.set_key_if_few(seat, cluster.simple_drf_key(usage, weight));
            if !is_rekeyed && !std::mem::replace(&mut standing.is_stale, true) {
                self.stale.push(branch);
            }
            (standing, branch) = (&mut queues[parent as usize], Branch::Queue(parent));
        }
    }

    /// Replaces a part of the app's usage.
    pub(crate) fn replace_usage(&mut self, app: u32, old: &Resources, new: &Resources) {
        self.change_path(app, |standing| {
            standing.usage.add(new);
            standing.usage.subtract(old);
        });
    }

    /// Replaces a part of the memory that the app waits for.
    pub(crate) fn replace_pending(&mut self, app: u32, old: u64, new: u64) {
        self.change_path(app, |standing| {
            standing.pending_memory = standing.pending_memory - old + new;
        });
    }

    #[inline(always)]
    fn change_path(&mut self, app: u32, change: impl Fn(&mut Standing)) {
        let Standings { apps, queues, .. } = &mut self.standings;
        let (mut standing, mut branch) = (&mut apps[app as usize], Branch::App(app));
        loop {
            change(standing);
            if !std::mem::replace(&mut standing.is_stale, true) {
                self.stale.push(branch);
            }
            let parent = standing.parent;
            let Some(next) = queues.get_mut(parent as usize) else { return };
            (standing, branch) = (next, Branch::Queue(parent));
        }
    }

    fn mark_stale(&mut self, branch: Branch) {
        if !std::mem::replace(&mut self.standings.of_mut(branch).is_stale, true) {
            self.stale.push(branch);
        }
    }

    #[inline]
    fn rekey(&mut self, branch: Branch) {
        let &Standing { parent, seat, .. } = self.standings.of(branch);
        if let Some(group) = self.groups.get_mut(parent as usize) {
            let key = self.standings.key(branch, group.order);
            group.ranking.set_key(seat, key, &self.standings.ties(group.holds_apps));
        }
    }

    #[inline(never)]
    fn rebuild_keys(&mut self) {
        if self.is_all_stale || self.stale.len() > 64 + self.len() / 3 {
            return self.rebuild_all_keys();
        }
        while let Some(branch) = self.stale.pop() {
            self.standings.of_mut(branch).is_stale = false;
            self.rekey(branch);
        }
    }

    fn rebuild_all_keys(&mut self) {
        let standings = &mut self.standings;
        standings.apps.iter_mut().chain(&mut standings.queues).for_each(|it| it.is_stale = false);
        for Group { ranking, order, holds_apps, .. } in &mut self.groups {
            let key_of = |member| standings.key(Branch::new(*holds_apps, member), *order);
            ranking.set_all_keys(key_of, &standings.ties(*holds_apps));
        }
        self.stale.clear();
        self.is_all_stale = false;
    }

    /// Sets the size classes that the app waits for.
    pub(crate) fn set_waiting(&mut self, app: u32, classes: u64) {
        self.pass_up(Branch::App(app), classes);
    }

    /// Sets the size classes for which the queue's limits have no room.
    pub(crate) fn set_refused(&mut self, queue: u32, classes: u64) {
        let group = &mut self.groups[queue as usize];
        group.refused = classes;
        let waiting = group.waiting();
        self.pass_up(Branch::Queue(queue), waiting);
    }

    fn pass_up(&mut self, mut branch: Branch, mut classes: u64) {
        loop {
            let &Standing { parent, seat, .. } = self.standings.of(branch);
            let Some(group) = self.groups.get_mut(parent as usize) else { return };
            let before = group.waiting();
            group.ranking.set_classes(seat, classes, &self.standings.ties(group.holds_apps));
            if group.waiting() == before {
                return;
            }
            (branch, classes) = (Branch::Queue(parent), group.waiting());
        }
    }
}
