//! How much of a capacity leaf one user may hold.

use super::Allotment;
use super::measure::Measure;
use super::weights::Weights;
use crate::config::QueueConfig;
use crate::model::{ResourceType, Resources};

/// What a leaf's settings say of its users.
#[derive(Clone, Copy)]
pub(crate) struct UserTerms {
    min_fraction: f64,
    factor: Option<f64>,
}

impl UserTerms {
    pub(crate) fn of(leaf: &QueueConfig) -> Self {
        let settings = &leaf.capacity;
        Self { min_fraction: settings.min_user_fraction(), factor: settings.user_limit_factor() }
    }
}

/// The users who have asks outstanding in a leaf.
#[derive(Clone, Default)]
pub(crate) struct ActiveUsers {
    usage: Resources,
    /// The sum of what each holds of their own dominant type.
    dominant: Resources,
    weights: Weights,
}

impl ActiveUsers {
    pub(crate) fn add(&mut self, weight: f64, usage: &Resources, dominant: ResourceType) {
        self.dominant.set(dominant, self.dominant.get(dominant) + usage.get(dominant));
        self.usage.add(usage);
        self.weights.add(weight);
    }

    /// For a user who is among them already.
    pub(crate) fn grow(&mut self, more: &Resources) {
        self.usage.add(more);
    }

    /// The reverse of `grow`.
    pub(crate) fn shrink(&mut self, less: &Resources) {
        self.usage.reduce(less);
    }

    pub(crate) fn remove(&mut self, weight: f64, usage: &Resources, dominant: ResourceType) {
        self.dominant.set(dominant, self.dominant.get(dominant) - usage.get(dominant));
        self.usage.subtract(usage);
        self.weights.remove(weight);
    }

    /// What the leaf's `usage` counts as: its users' dominant shares added up. By the plain sum, two users of
    /// different types would each be above half of it, and both would wait beside free room. It has
    /// that share of every type, so a user at their limit in GPUs may still take memory.
    fn consumed(&self, usage: &Resources, measure: &Measure<'_>) -> Resources {
        if measure.sees_only_memory() {
            return usage.clone();
        }
        let of_idle_users = usage.less(&self.usage);
        let share = measure.sum_of_shares(&self.dominant) + measure.dominant_share(&of_idle_users);
        // What `grow` has added is in no user's dominant type yet.
        measure.of_partition(share.max(measure.dominant_share(usage)))
    }
}

fn guarantee(allotment: &Allotment, measure: &Measure<'_>) -> Resources {
    measure.larger(measure.in_whole_cores(&allotment.min), measure.min.clone())
}

/// The most that the limit can be.
fn cap(terms: UserTerms, allotment: &Allotment, measure: &Measure<'_>) -> Resources {
    let has_guarantee = measure.compare(&allotment.min, &Resources::ZERO).is_gt();
    match terms.factor.filter(|_| has_guarantee) {
        Some(factor) => {
            measure.in_whole_cores(&measure.times(&guarantee(allotment, measure), factor))
        }
        None => allotment.max.clone(),
    }
}

/// The limit before a user's weight is applied.
pub(crate) struct UserLimit(Resources);

impl UserLimit {
    pub(crate) fn new(
        terms: UserTerms,
        allotment: &Allotment,
        usage: &Resources,
        active: &ActiveUsers,
        measure: &Measure<'_>,
    ) -> Self {
        let guarantee = guarantee(allotment, measure);
        let usage = &active.consumed(usage, measure);
        let is_under = measure.compare(usage, &guarantee).is_lt();
        let capacity = if is_under { guarantee.clone() } else { usage.plus(measure.min) };

        let weight = Some(active.weights.sum()).filter(|&it| it > 0.0).unwrap_or(1.0);
        let even_split = measure.times_up(&active.usage.plus(measure.min), 1.0 / weight);
        let mut least = measure.times_up(&capacity, terms.min_fraction);
        // A GPU that was rounded up can make it the larger of the two, and then be lost to a user's weight.
        if !least.is_built_in() && measure.compare(&least, &even_split).is_gt() {
            least.combine(&even_split, u64::max);
        }
        let most = cap(terms, allotment, measure);
        Self(measure.round_up(&measure.smaller(measure.larger(even_split, least), most), 1.0))
    }

    /// The limit, if it is the same whatever anybody holds or wants. So it is by default.
    pub(crate) fn if_fixed(
        terms: UserTerms,
        allotment: &Allotment,
        measure: &Measure<'_>,
    ) -> Option<Self> {
        let is_fixed = terms.min_fraction == 1.0
            && terms.factor.is_some_and(|it| it <= 1.0)
            && measure.compare(&allotment.min, &Resources::ZERO).is_gt();
        let nobody = ActiveUsers::default();
        is_fixed.then(|| Self::new(terms, allotment, &Resources::ZERO, &nobody, measure))
    }

    /// All of the limit that can hold a user of this weight, if that does not move. With no split
    /// among users, the part that moves is never below what the leaf holds.
    pub(crate) fn if_only_capped(
        terms: UserTerms,
        allotment: &Allotment,
        weight: f64,
        measure: &Measure<'_>,
    ) -> Option<Self> {
        (terms.min_fraction == 1.0 && weight >= 1.0)
            .then(|| Self(measure.round_up(&cap(terms, allotment, measure), 1.0)))
    }

    /// A user is served until they hold more than this.
    pub(crate) fn of(&self, weight: f64, measure: &Measure<'_>) -> Resources {
        measure.round_down(&self.0, weight)
    }
}
