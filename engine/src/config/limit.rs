//! Upper bounds that leave some types unlimited.

use std::collections::BTreeMap;

use super::gpus::Retyping;
use crate::model::{ResourceType, Resources, floor};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bound {
    Amount(u64),
    Percent(f64),
}

/// An upper bound on some resource types. The others are unlimited.
///
/// A percentage is of the whole cluster for a fair queue, and of the parent's maximum for a
/// capacity queue. It is rounded down, and follows the cluster as nodes come and go.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Limit {
    by_type: BTreeMap<ResourceType, Bound>,
    /// For the types that are not named.
    percent: Option<f64>,
}

impl Limit {
    /// No bound on any type.
    pub fn unlimited() -> Self {
        Self::default()
    }

    /// The same percentage, from 0 to 100, of every type.
    pub fn percent(percent: f64) -> Self {
        Self { percent: Some(percent), ..Self::default() }
    }

    /// Bounds one type. CPU is given in thousandths of a core.
    pub fn with(mut self, kind: ResourceType, amount: u64) -> Self {
        self.by_type.insert(kind, Bound::Amount(amount));
        self
    }

    /// Bounds the CPU, in cores.
    pub fn with_cores(self, cores: f64) -> Self {
        self.with(ResourceType::CPU, Resources::ZERO.with_cores(cores).milli_cpu())
    }

    /// Bounds the GPUs, in devices. `gpu` is from [`Config::gpus`](crate::Config::gpus).
    pub fn with_gpus(self, gpu: ResourceType, devices: f64) -> Self {
        self.with(gpu, Resources::ZERO.with_gpus(gpu, devices).get(gpu))
    }

    /// Bounds one type by a percentage, from 0 to 100.
    pub fn with_percent(mut self, kind: ResourceType, percent: f64) -> Self {
        self.by_type.insert(kind, Bound::Percent(percent));
        self
    }

    /// The bound on one type, if it is an amount.
    pub fn amount(&self, kind: ResourceType) -> Option<u64> {
        match self.bound(kind)? {
            Bound::Amount(amount) => Some(amount),
            Bound::Percent(_) => None,
        }
    }

    /// Whether it bounds no type.
    pub fn is_unlimited(&self) -> bool {
        self.by_type.is_empty() && self.percent.is_none()
    }

    /// `u64::MAX` stands for no bound.
    pub(crate) fn from_ceiling(ceiling: &Resources, types: usize) -> Self {
        let bounded = ResourceType::first(types).filter(|&kind| ceiling.get(kind) != u64::MAX);
        bounded.fold(Self::unlimited(), |limit, kind| limit.with(kind, ceiling.get(kind)))
    }

    pub(super) fn retype(&mut self, Retyping { from, to }: Retyping) {
        if let Some(bound) = self.by_type.remove(&from) {
            self.by_type.entry(to).or_insert(match bound {
                Bound::Amount(amount) => Bound::Amount(Retyping::scale(amount)),
                percent => percent,
            });
        }
    }

    /// Its percentage of a type, or with None that of the types that it does not name.
    #[cfg(feature = "files")]
    pub(crate) fn percent_of(&self, kind: Option<ResourceType>) -> Option<f64> {
        match kind.and_then(|it| self.by_type.get(&it)) {
            Some(&Bound::Percent(percent)) => Some(percent),
            Some(Bound::Amount(_)) => None,
            None => self.percent,
        }
    }

    fn bound(&self, kind: ResourceType) -> Option<Bound> {
        self.by_type.get(&kind).copied().or(self.percent.map(Bound::Percent))
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = ResourceType> {
        self.by_type.keys().copied()
    }

    pub(crate) fn percentages(&self) -> impl Iterator<Item = f64> {
        let named = self.by_type.values().filter_map(|bound| match bound {
            Bound::Percent(percent) => Some(*percent),
            Bound::Amount(_) => None,
        });
        named.chain(self.percent)
    }

    /// Whether it is below 100% in some type.
    pub(crate) fn binds(&self) -> bool {
        self.types().any(|kind| self.amount(kind).is_some())
            || self.percentages().any(|it| it < 100.0)
    }

    /// Whether it allows none of the type, however large the cluster.
    pub(crate) fn forbids(&self, kind: ResourceType) -> bool {
        matches!(self.bound(kind), Some(Bound::Amount(0) | Bound::Percent(0.0)))
    }

    /// The bound where 100% is `whole`, or `u64::MAX` if there is none.
    pub(crate) fn of(&self, kind: ResourceType, whole: u64) -> u64 {
        match self.bound(kind) {
            Some(Bound::Amount(amount)) => amount,
            Some(Bound::Percent(percent)) => floor(whole as f64 * percent / 100.0).min(whole),
            None => u64::MAX,
        }
    }
}

/// Bounds memory, CPU, and each custom type that was set, even to 0.
impl From<Resources> for Limit {
    fn from(amounts: Resources) -> Self {
        amounts
            .named_types()
            .fold(Self::unlimited(), |limit, kind| limit.with(kind, amounts.get(kind)))
    }
}
