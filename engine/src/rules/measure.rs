//! A capacity configuration's arithmetic: comparing amounts, and rounding them to containers.

use std::cmp::Ordering;

use crate::config::Config;
use crate::model::{ResourceType, Resources, ceil, floor};

/// The calculator, in one partition.
pub(crate) struct Measure<'a> {
    types: usize,
    total: &'a Resources,
    pub(crate) min: &'a Resources,
}

impl<'a> Measure<'a> {
    pub(crate) fn new(config: &'a Config, total: &'a Resources) -> Self {
        Self { types: config.enforced_types(), total, min: &config.min_container }
    }

    pub(crate) fn sees_only_memory(&self) -> bool {
        self.types == 1
    }

    fn share(&self, amounts: &Resources, kind: ResourceType) -> f64 {
        match self.total.get(kind) {
            0 => 0.0,
            total => amounts.get(kind) as f64 / total as f64,
        }
    }

    /// The type of which `amounts` is the largest share. Ties go to the first.
    pub(crate) fn dominant(&self, amounts: &Resources) -> ResourceType {
        let higher = |a, b| if self.share(amounts, b) > self.share(amounts, a) { b } else { a };
        ResourceType::first(self.types).fold(ResourceType::MEMORY, higher)
    }

    pub(crate) fn dominant_share(&self, amounts: &Resources) -> f64 {
        self.share(amounts, self.dominant(amounts))
    }

    pub(crate) fn sum_of_shares(&self, amounts: &Resources) -> f64 {
        ResourceType::first(self.types).map(|kind| self.share(amounts, kind)).sum()
    }

    /// That share of every type, rounded up to the minimum container.
    pub(crate) fn of_partition(&self, share: f64) -> Resources {
        self.round_up(self.total, share)
    }

    /// Without the fraction of a core, as in YARN, if the minimum container has none.
    pub(crate) fn in_whole_cores(&self, amounts: &Resources) -> Resources {
        let (step, cpu) = (self.min.milli_cpu(), amounts.milli_cpu());
        let fraction = if step > 0 && step.is_multiple_of(1000) { cpu % 1000 } else { 0 };
        amounts.clone().with(ResourceType::CPU, cpu - fraction)
    }

    /// By their shares of the partition, largest first.
    pub(crate) fn compare(&self, a: &Resources, b: &Resources) -> Ordering {
        if self.sees_only_memory() || self.total.is_zero() {
            return a.memory_mb().cmp(&b.memory_mb());
        }
        let by_largest = self.level(a).cmp(&self.level(b));
        if by_largest.is_ne() || self.types == 2 {
            return by_largest;
        }
        let share = |amounts, kind| self.share(amounts, kind).to_bits();
        let sorted = |amounts| {
            let mut all: Vec<_> =
                ResourceType::first(self.types).map(|it| share(amounts, it)).collect();
            all.sort_unstable_by(|a, b| b.cmp(a));
            all
        };
        sorted(a).cmp(&sorted(b))
    }

    /// Never less for amounts that `compare` as more.
    pub(crate) fn level(&self, amounts: &Resources) -> [u64; 2] {
        if self.sees_only_memory() || self.total.is_zero() {
            return [amounts.memory_mb(), 0];
        }
        // Shares are not negative, so their bits order them.
        let shares = ResourceType::first(self.types).map(|it| self.share(amounts, it).to_bits());
        shares.fold([0, 0], |[first, second], it| [first.max(it), second.max(first.min(it))])
    }

    /// By how much `used` is above `limit`, in the types for which it compares as more.
    pub(crate) fn excess(&self, used: &Resources, limit: &Resources) -> Resources {
        let level = self.dominant_share(limit);
        Resources::from_fn(self.types, |kind| match self.share(used, kind) >= level {
            true => used.get(kind).saturating_sub(limit.get(kind)),
            false => 0,
        })
    }

    pub(crate) fn larger(&self, a: Resources, b: Resources) -> Resources {
        if self.compare(&a, &b).is_ge() { a } else { b }
    }

    pub(crate) fn smaller(&self, a: Resources, b: Resources) -> Resources {
        if self.compare(&a, &b).is_le() { a } else { b }
    }

    /// Whether `size` fits in `limit`, in the types that are enforced.
    pub(crate) fn fits(&self, size: &Resources, limit: &Resources) -> bool {
        ResourceType::first(self.types).all(|kind| size.get(kind) <= limit.get(kind))
    }

    /// `amounts` × `factor`, rounded down to whole units.
    pub(crate) fn times(&self, amounts: &Resources, factor: f64) -> Resources {
        Resources::from_fn(self.types, |kind| floor(amounts.get(kind) as f64 * factor))
    }

    /// `amounts` × `factor`, rounded up to whole units.
    pub(crate) fn times_up(&self, amounts: &Resources, factor: f64) -> Resources {
        Resources::from_fn(self.types, |kind| ceil(amounts.get(kind) as f64 * factor))
    }

    /// `amounts` × `factor`, rounded up to a multiple of the minimum container.
    pub(crate) fn round_up(&self, amounts: &Resources, factor: f64) -> Resources {
        self.round(amounts, factor, ceil)
    }

    /// `amounts` × `factor`, rounded down to a multiple of the minimum container.
    pub(crate) fn round_down(&self, amounts: &Resources, factor: f64) -> Resources {
        self.round(amounts, factor, floor)
    }

    fn round(&self, amounts: &Resources, factor: f64, to_whole: fn(f64) -> u64) -> Resources {
        let rounded = Resources::from_fn(self.types, |kind| {
            let step = self.min.get(kind).max(1);
            to_whole(amounts.get(kind) as f64 * factor / step as f64).saturating_mul(step)
        });
        // The memory calculator's results carry one vcore, as YARN's do.
        let has_token_core = self.sees_only_memory() && !rounded.is_zero();
        if has_token_core { rounded.with(ResourceType::CPU, 1000) } else { rounded }
    }
}
