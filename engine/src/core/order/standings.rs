//! What each queue and app holds and wants, from which its key is made.

use super::capacity_key;
use super::key::{Attributes, Divisors, INCOMPLETE, Key, fifo_key, with_priority};
use super::ranking::Ranking;
use super::terms::{Comparator, Terms};
use super::tournament::{Member, Place, Ties};
use crate::collections::Dense;
use crate::core::indices::Class;
use crate::model::{AppIndex, Partition, QueueIndex, Resources};
use crate::rules::fair_share::weight_by_size;

/// In place of a weight: one that follows the memory that the app holds and wants.
pub(super) const BY_SIZE: f64 = -1.0;

pub(super) const NOT_KEPT_UP: u8 = u8::MAX - 1;

#[derive(Clone, Copy)]
pub(super) enum Branch {
    App(AppIndex),
    Queue(QueueIndex),
}

impl Branch {
    #[inline]
    pub(super) fn new(is_app: bool, Member(index): Member) -> Self {
        if is_app { Self::App(AppIndex(index)) } else { Self::Queue(QueueIndex(index)) }
    }
}

/// All that a grant touches at one level of the tree, in one cache line.
#[repr(align(64))]
pub(super) struct Standing {
    /// This shard's own usage, and what the others have published.
    pub(super) usage: Resources,
    pub(super) weight: f64,
    pub(super) pending_memory: u64,
    pub(super) parent: QueueIndex,
    pub(super) seat: Place,
    /// For an app, the class whose tournament to fetch.
    pub(super) likely_class: Class,
    pub(super) is_stale: bool,
    /// Its seat, while its key is simple and up to date and its siblings are few. `NOT_KEPT_UP`
    /// while it is an only child or its key is fixed. Else `u8::MAX`.
    pub(super) fast_seat: u8,
    pub(super) has_min: bool,
    /// Whether its key is the same whatever it holds.
    pub(super) has_fixed_key: bool,
    /// Whether it is under drf, with a weight and no minimum.
    pub(super) is_simple_drf: bool,
    /// Whether it is an app of a fair leaf, with a priority other than 0.
    pub(super) has_priority: bool,
    pub(super) partition: Partition,
}

impl Standing {
    #[inline(always)]
    pub(super) fn has_simple_key(&self) -> bool {
        self.is_simple_drf && self.usage.is_inline()
    }

    /// Tells whether it was not stale already.
    #[inline(always)]
    pub(super) fn go_stale(&mut self) -> bool {
        self.fast_seat = u8::MAX;
        !std::mem::replace(&mut self.is_stale, true)
    }

    /// After its key was worked out.
    #[inline]
    pub(super) fn refresh(&mut self, siblings: Option<&Ranking>) {
        self.is_stale = false;
        self.fast_seat = match siblings {
            _ if self.has_fixed_key => NOT_KEPT_UP,
            // A user's only app is still compared with those of other users.
            Some(it) if it.has_one() && it.order != Comparator::AppUsage => NOT_KEPT_UP,
            Some(it) if it.has_few() && self.has_simple_key() => self.seat.0 as u8,
            _ => u8::MAX,
        };
    }
}

impl Default for Standing {
    fn default() -> Self {
        Self {
            usage: Resources::ZERO,
            weight: 1.0,
            pending_memory: 0,
            parent: QueueIndex::NONE,
            seat: Place(0),
            likely_class: Class::default(),
            is_stale: false,
            fast_seat: u8::MAX,
            has_min: false,
            has_fixed_key: false,
            is_simple_drf: false,
            has_priority: false,
            partition: Partition::DEFAULT,
        }
    }
}

#[derive(Default)]
pub(super) struct Standings {
    pub(super) apps: Dense<AppIndex, Standing>,
    pub(super) queues: Dense<QueueIndex, Standing>,
    pub(super) terms: Dense<QueueIndex, Terms>,
    pub(super) priorities: Dense<AppIndex, i32>,
    /// What each app's weight is multiplied by, for what its user has used lately.
    pub(super) factors: Dense<AppIndex, f64>,
    /// In no order.
    pub(super) children: Dense<QueueIndex, Vec<QueueIndex>>,
    /// Each queue's position among its parent's `children`.
    pub(super) positions: Dense<QueueIndex, usize>,
    /// By partition.
    pub(super) clusters: Vec<Divisors>,
}

impl Standings {
    #[inline]
    pub(super) fn of(&self, branch: Branch) -> &Standing {
        match branch {
            Branch::App(app) => &self.apps[app],
            Branch::Queue(queue) => &self.queues[queue],
        }
    }

    #[inline]
    pub(super) fn of_mut(&mut self, branch: Branch) -> &mut Standing {
        match branch {
            Branch::App(app) => &mut self.apps[app],
            Branch::Queue(queue) => &mut self.queues[queue],
        }
    }

    #[inline]
    fn attributes(&self, branch: Branch) -> Attributes<'_> {
        let standing = self.of(branch);
        let min = match branch {
            Branch::Queue(queue) if standing.has_min => Some(&self.terms[queue].min),
            _ => None,
        };
        let weight = match branch {
            Branch::App(app) if standing.weight == BY_SIZE => {
                self.factors[app]
                    * weight_by_size(
                        standing.usage.memory_mb().saturating_add(standing.pending_memory),
                    )
            }
            _ => standing.weight,
        };
        Attributes { usage: &standing.usage, weight, min }
    }

    /// Its key under the order of its parent.
    #[inline(always)]
    pub(super) fn key(&self, branch: Branch, order: Comparator) -> Key {
        let standing = self.of(branch);
        if standing.has_simple_key() {
            self.cluster_of(standing).scales().drf_key(&standing.usage, standing.weight)
        } else if matches!((order, branch), (Comparator::Fair, Branch::App(_)))
            && standing.weight == 1.0
            && !standing.has_priority
        {
            // The same as below, but with constants that spare the division.
            let attributes = Attributes { usage: &standing.usage, weight: 1.0, min: None };
            attributes.fair_key(standing.usage.memory_mb() | standing.pending_memory)
        } else {
            self.general_key(branch, order)
        }
    }

    #[inline(always)]
    fn cluster_of(&self, standing: &Standing) -> &Divisors {
        &self.clusters[..][standing.partition]
    }

    #[inline(never)]
    fn general_key(&self, branch: Branch, order: Comparator) -> Key {
        match (branch, self.key_by_policy(branch, order)) {
            (Branch::App(app), key) if self.apps[app].has_priority => {
                with_priority(key, self.priorities[app])
            }
            (_, key) => key,
        }
    }

    #[inline]
    fn key_by_policy(&self, branch: Branch, order: Comparator) -> Key {
        let attributes = self.attributes(branch);
        match (order, branch) {
            (Comparator::Drf, _) => attributes.drf_key(self.cluster_of(self.of(branch))),
            (Comparator::Fair, _) => attributes.fair_key(self.demand_for_key(branch, &attributes)),
            (Comparator::Utilization | Comparator::PriorityUtilization, Branch::Queue(queue)) => {
                let by_priority = order == Comparator::PriorityUtilization;
                capacity_key::of_queue(attributes.usage, &self.terms[queue], by_priority)
            }
            (Comparator::AppPriority, Branch::App(app)) => {
                capacity_key::of_app_by_priority(self.priorities[app], self.factors[app])
            }
            (Comparator::AppUsage, _) => {
                capacity_key::of_app_by_usage(attributes.usage, attributes.weight)
            }
            (Comparator::Fifo, Branch::App(app)) => fifo_key(self.factors[app]),
            // The order of arrival decides.
            _ => 0,
        }
    }

    /// Memory demand, which the key needs exactly only under a minimum.
    #[inline]
    fn demand_for_key(&self, branch: Branch, attributes: &Attributes<'_>) -> u64 {
        let usage = attributes.usage.memory_mb();
        match branch {
            Branch::Queue(queue)
                if usage < attributes.min.map_or(0, Resources::memory_mb)
                    || self.terms[queue].has_memoryless_queue =>
            {
                self.capped_demand(queue)
            }
            _ => usage.saturating_add(self.of(branch).pending_memory),
        }
    }

    /// Memory demand, capped at the maximum of each queue on the way up.
    fn capped_demand(&self, queue: QueueIndex) -> u64 {
        let (standing, terms) = (&self.queues[queue], &self.terms[queue]);
        let demand = if terms.holds_apps {
            standing.usage.memory_mb().saturating_add(standing.pending_memory)
        } else {
            let children = self.children[queue].iter();
            children.fold(0u64, |sum, &child| sum.saturating_add(self.capped_demand(child)))
        };
        demand.min(terms.max_memory)
    }

    #[inline]
    pub(super) fn ties(&self, of_apps: bool) -> impl Ties {
        move |a, b| {
            let branches = [a, b].map(|member| Branch::new(of_apps, member));
            let standings = branches.map(|branch| self.of(branch));
            // Queues that hold GPUs tie often.
            let cluster = self.cluster_of(standings[0]);
            if standings.iter().all(|it| it.has_simple_key()) {
                let [a, b] = standings.map(|it| cluster.scales().drf_ratios(&it.usage, it.weight));
                return a.map(f64::to_bits).cmp(&b.map(f64::to_bits));
            }
            // Their priorities are equal, and have pushed the ends out of their keys.
            if standings[0].has_priority {
                let [a, b] = branches
                    .map(|it| self.key_by_policy(it, self.terms[standings[0].parent].order));
                if a != b || a & INCOMPLETE == 0 {
                    return a.cmp(&b);
                }
            }
            let [a, b] = branches.map(|branch| self.attributes(branch));
            a.compare_later_shares(&b, cluster)
        }
    }
}
