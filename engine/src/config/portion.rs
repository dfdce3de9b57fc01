//! A capacity queue's part of its parent.

use std::collections::BTreeMap;

use super::gpus::Retyping;
use crate::model::{ResourceType, Resources};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Portion {
    Amount(u64),
    Percent(f64),
    Weight(f64),
}

/// A capacity queue's part of its parent's guarantee.
///
/// Amounts are served first, and are scaled down if the parent has too little. Percentages are
/// of what they leave, and weights share the rest. Siblings and types may differ in kind only
/// with [`Config::mixed_capacities`](crate::Config::mixed_capacities).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Capacity {
    by_type: BTreeMap<ResourceType, Portion>,
    others: Portion,
}

impl Capacity {
    /// A percentage of the parent. Siblings' must total 100.
    pub fn percent(percent: f64) -> Self {
        Self { by_type: BTreeMap::new(), others: Portion::Percent(percent) }
    }

    /// A weight among its siblings.
    pub fn weight(weight: f64) -> Self {
        Self { by_type: BTreeMap::new(), others: Portion::Weight(weight) }
    }

    /// Amounts. Siblings' may not total more than their parent's.
    pub fn absolute(amounts: Resources) -> Self {
        let by_type = amounts.amounts().map(|(kind, amount)| (kind, Portion::Amount(amount)));
        Self { by_type: by_type.collect(), others: Portion::Amount(0) }
    }

    /// Takes one type's part from `other`.
    pub fn with(mut self, kind: ResourceType, other: &Self) -> Self {
        self.by_type.insert(kind, other.of(kind));
        self
    }

    pub(super) fn retype(&mut self, Retyping { from, to }: Retyping) {
        if let Some(portion) = self.by_type.remove(&from) {
            self.by_type.entry(to).or_insert(match portion {
                Portion::Amount(amount) => Portion::Amount(Retyping::scale(amount)),
                other => other,
            });
        }
    }

    pub(crate) fn of(&self, kind: ResourceType) -> Portion {
        self.by_type.get(&kind).copied().unwrap_or(self.others)
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = ResourceType> {
        self.by_type.keys().copied()
    }

    pub(crate) fn portions(&self) -> impl Iterator<Item = Portion> {
        self.by_type.values().copied().chain([self.others])
    }
}
