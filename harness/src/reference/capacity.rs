//! Capacity queues: guarantees, maxima, user limits and the two orders, as YARN's rules read.

use std::cmp::{Ordering, Reverse};

use super::partition::Partition;
use super::ratio::Ratio;
use super::{AppKey, Family, QueueKey, Scheduler};

const MEMORY: usize = 0;
const THOUSAND: u64 = 1000;

/// Which types capacity queues enforce and compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calculator {
    /// Memory alone.
    Memory,
    /// All of them, by their shares of the cluster from the largest down.
    Dominant,
}

/// The order in which a capacity leaf serves its apps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AppOrder {
    /// The higher priority.
    #[default]
    Fifo,
    /// The least memory.
    Fair,
    /// The least memory for its size-based weight.
    FairBySize,
}

/// What only a capacity queue has. Nothing is inherited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CapacityRules {
    /// Its maximum in the types that have no amount, as a percentage of its parent's.
    pub max_percent: Option<u64>,
    /// Among its siblings, the higher goes first.
    pub priority: i32,
    /// Whether its children's priorities count.
    pub orders_by_priority: bool,
    /// The order of its apps.
    pub app_order: AppOrder,
    /// The percentage that each user may have, however many compete.
    pub min_user_percent: u64,
    /// In thousandths.
    pub user_limit_factor: Option<u64>,
    /// By user, in thousandths. Users beyond the end weigh 1.
    pub user_weights: Vec<u64>,
}

impl Scheduler {
    /// How many of the types, from the first, limit nodes and queues.
    pub(super) fn enforced_types(&self) -> usize {
        match self.family {
            Family::Capacity { calculator: Calculator::Memory, .. } => 1,
            _ => self.types,
        }
    }

    /// The minimum container's amount. It is 0 for fair queues.
    fn least(&self, kind: usize) -> u64 {
        let Family::Capacity { min_container, .. } = &self.family else { return 0 };
        min_container.get(kind).copied().unwrap_or(0)
    }

    fn step(&self, kind: usize) -> u64 {
        self.least(kind).max(1)
    }

    pub(super) fn rounded_up(&self, mut size: Vec<u64>) -> Vec<u64> {
        for (kind, amount) in size.iter_mut().enumerate().take(self.enforced_types()) {
            *amount = self.least(kind).max(*amount).next_multiple_of(self.step(kind));
        }
        size
    }
}

impl Partition<'_> {
    fn amounts(&self, of: impl Fn(usize) -> u64) -> Vec<u64> {
        (0..self.enforced_types()).map(of).collect()
    }

    /// Of the types that the cluster has, the largest first. Amounts compare as these lists do.
    fn shares(&self, amounts: &[u64]) -> Vec<(u64, u64)> {
        let mut shares: Vec<_> = amounts.iter().copied().zip(self.total()).collect();
        shares.retain(|&(_, total)| total > 0);
        shares.sort_by_key(|&(amount, total)| Reverse(Ratio::new(amount, total)));
        shares
    }

    fn magnitude(&self, amounts: &[u64]) -> Vec<Ratio> {
        self.shares(amounts).into_iter().map(|(amount, total)| Ratio::new(amount, total)).collect()
    }

    fn dominant_share(&self, amounts: &[u64]) -> (u64, u64) {
        self.shares(amounts).first().copied().unwrap_or((0, 1))
    }

    fn usage(&self, queue: QueueKey) -> Vec<u64> {
        self.amounts(|kind| self.used(queue, kind))
    }

    /// The cluster times the product of weight ÷ Σ sibling weights down the path, in whole units.
    fn guarantee(&self, queue: QueueKey) -> Vec<u64> {
        let weight = |&queue: &QueueKey| match self.label_rules(queue) {
            Some(rules) if rules.is_barred => 0,
            Some(rules) => u128::from(rules.weight),
            None => u128::from(self.queues[queue.0].rules.weight),
        };
        let (mut above, mut below, mut at) = (1, 1, queue);
        while let Some(parent) = self.queues[at.0].parent {
            above *= weight(&at);
            below *= self.queues[parent.0].children.iter().map(weight).sum::<u128>().max(1);
            at = parent;
        }
        let total = self.total();
        self.amounts(|kind| (u128::from(total[kind]) * above / below) as u64)
    }

    /// Its own amounts, and its percentage for the other types.
    fn bounds(&self, queue: QueueKey) -> (&[Option<u64>], u64) {
        let rules = &self.queues[queue.0].rules;
        match self.label_rules(queue) {
            Some(rules) => (&[], rules.max_percent.unwrap_or(100)),
            None => (&rules.max, rules.capacity.max_percent.unwrap_or(100)),
        }
    }

    fn effective_maximum(&self, queue: QueueKey) -> Vec<u64> {
        let (parent, (amounts, percent)) = (self.queues[queue.0].parent, self.bounds(queue));
        let above = parent.map_or_else(|| self.total(), |it| self.effective_maximum(it));
        self.amounts(|kind| match amounts.get(kind) {
            Some(&Some(amount)) => amount.min(above[kind]),
            _ => above[kind] * percent / 100,
        })
    }

    /// A queue that sets no maximum is bounded only by the nodes and the queues above it.
    pub(super) fn is_within_capacity(&self, queue: QueueKey, size: &[u64]) -> bool {
        let (amounts, percent) = self.bounds(queue);
        let is_bounded = amounts.iter().any(Option::is_some) || percent < 100;
        let fits = |(kind, most): (usize, u64)| {
            self.used(queue, kind) + size[kind] <= most - most % self.step(kind)
        };
        !is_bounded || self.effective_maximum(queue).into_iter().enumerate().all(fits)
    }

    pub(super) fn compare_capacity_queues(&self, a: QueueKey, b: QueueKey) -> Ordering {
        let parent = self.queues[a.0].parent.expect("the root has no sibling");
        let by_priority = self.queues[parent.0].rules.capacity.orders_by_priority;
        let standing = |queue: QueueKey| {
            let (used, of_total) = self.dominant_share(&self.usage(queue));
            let (guarantee, its_total) = self.dominant_share(&self.guarantee(queue));
            let raised = self.amounts(|kind| self.guarantee(queue)[kind].max(self.least(kind)));
            let (divisor, divisors_total) = self.dominant_share(&raised);
            let utilization = match guarantee {
                0 => Ratio::new(used, of_total),
                _ => Ratio::weighted(used * divisors_total, of_total, divisor),
            };
            let is_satisfied = guarantee == 0 || utilization >= Ratio::new(1, 1);
            let priority = Reverse(self.queues[queue.0].rules.capacity.priority);
            (
                guarantee == 0,
                by_priority.then_some((is_satisfied, priority)),
                utilization,
                Reverse(Ratio::new(guarantee, its_total)),
                self.path(queue),
            )
        };
        standing(a).cmp(&standing(b))
    }

    pub(super) fn compare_capacity_apps(&self, a: AppKey, b: AppKey) -> Ordering {
        let memory = |app: AppKey| self.held(app, MEMORY);
        let for_size = |app| Ratio::new(memory(app), self.weight_by_size(app));
        let order = match self.queues[self.apps[a.0].queue.0].rules.capacity.app_order {
            AppOrder::Fifo => self.apps[b.0].priority.cmp(&self.apps[a.0].priority),
            AppOrder::Fair => memory(a).cmp(&memory(b)),
            AppOrder::FairBySize => for_size(a).cmp(&for_size(b)),
        };
        order.then(a.cmp(&b))
    }

    /// A user is blocked only while they hold strictly more than their limit.
    pub(super) fn is_within_user_limit(&self, app: AppKey) -> bool {
        let (leaf, user) = (self.apps[app.0].queue, self.apps[app.0].user);
        let held = self.amounts(|kind| self.used_by(leaf, &[user], kind));
        self.magnitude(&held) <= self.magnitude(&self.user_limit(leaf, user))
    }

    fn used_by(&self, leaf: QueueKey, users: &[usize], kind: usize) -> u64 {
        let apps =
            self.queues[leaf.0].apps.iter().filter(|it| users.contains(&self.apps[it.0].user));
        apps.map(|&app| self.held(app, kind)).sum()
    }

    /// The cluster times the sum of the dominant shares of each active user and of the others together.
    fn consumed(&self, leaf: QueueKey, active: &[usize]) -> Vec<u64> {
        let (usage, total) = (self.usage(leaf), self.total());
        let mut parts: Vec<_> = active
            .iter()
            .map(|&user| self.amounts(|kind| self.used_by(leaf, &[user], kind)))
            .collect();
        parts.push(self.amounts(|kind| usage[kind] - self.used_by(leaf, active, kind)));
        // In units that divide every type's total.
        let whole: u128 =
            self.amounts(|kind| total[kind].max(1)).into_iter().map(u128::from).product();
        let in_units = |amounts: &Vec<u64>| {
            let (amount, total) = self.dominant_share(amounts);
            u128::from(amount) * whole / u128::from(total)
        };
        let sum: u128 = parts.iter().map(in_units).sum();
        let scaled = |kind: usize| {
            ((u128::from(total[kind]) * sum).div_ceil(whole) as u64)
                .next_multiple_of(self.step(kind))
        };
        if usage.len() > 1 { self.amounts(scaled) } else { usage }
    }

    fn in_whole_cores(&self, amounts: Vec<u64>) -> Vec<u64> {
        let is_cut =
            |kind| kind == 1 && self.least(kind) > 0 && self.least(kind).is_multiple_of(THOUSAND);
        self.amounts(|kind| amounts[kind] - if is_cut(kind) { amounts[kind] % THOUSAND } else { 0 })
    }

    fn user_limit(&self, leaf: QueueKey, user: usize) -> Vec<u64> {
        let (apps, rules) = (&self.queues[leaf.0].apps, &self.queues[leaf.0].rules.capacity);
        let weight = |user: usize| rules.user_weights.get(user).copied().unwrap_or(THOUSAND);
        // Of two that compare as equal, both give the first.
        let larger =
            |a: Vec<u64>, b: Vec<u64>| if self.magnitude(&a) >= self.magnitude(&b) { a } else { b };
        let smaller =
            |a: Vec<u64>, b: Vec<u64>| if self.magnitude(&a) <= self.magnitude(&b) { a } else { b };

        let wanting = apps.iter().filter(|&&app| self.wants_more(app));
        let mut active: Vec<_> = wanting.map(|app| self.apps[app.0].user).collect();
        active.sort_unstable();
        active.dedup();
        let (guarantee, usage) = (self.guarantee(leaf), self.consumed(leaf, &active));
        let base =
            larger(self.in_whole_cores(guarantee.clone()), self.amounts(|kind| self.least(kind)));
        let capacity = match self.magnitude(&usage) < self.magnitude(&base) {
            true => base.clone(),
            false => self.amounts(|kind| usage[kind] + self.least(kind)),
        };
        let weights: u64 = active.iter().map(|&user| weight(user)).sum();
        let split = self.amounts(|kind| {
            ((self.used_by(leaf, &active, kind) + self.least(kind)) * THOUSAND).div_ceil(weights)
        });
        let assured = self.amounts(|kind| (capacity[kind] * rules.min_user_percent).div_ceil(100));
        let assured = match assured.iter().skip(2).any(|&it| it > 0)
            && self.magnitude(&assured) > self.magnitude(&split)
        {
            true => self.amounts(|kind| assured[kind].max(split[kind])),
            false => assured,
        };
        let cap = match rules.user_limit_factor.filter(|_| self.dominant_share(&guarantee).0 > 0) {
            Some(factor) => {
                self.in_whole_cores(self.amounts(|kind| base[kind] * factor / THOUSAND))
            }
            None => self.effective_maximum(leaf),
        };

        let limit = smaller(larger(split, assured), cap);
        self.amounts(|kind| {
            let weighted = limit[kind].next_multiple_of(self.step(kind)) * weight(user) / THOUSAND;
            weighted - weighted % self.step(kind)
        })
    }
}
