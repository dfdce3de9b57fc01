//! Upper bounds that leave some types unlimited.

use std::collections::BTreeMap;

use crate::{ResourceType, Resources};

/// An upper bound on some resource types. The others are unlimited.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Limit {
    amounts: BTreeMap<ResourceType, u64>,
}

impl Limit {
    /// No bound on any type.
    pub fn unlimited() -> Self {
        Self::default()
    }

    /// Bounds one type. CPU is given in thousandths of a core.
    pub fn with(mut self, kind: ResourceType, amount: u64) -> Self {
        self.amounts.insert(kind, amount);
        self
    }

    pub(crate) fn is_unlimited(&self) -> bool {
        self.amounts.is_empty()
    }

    pub(crate) fn types(&self) -> impl Iterator<Item = ResourceType> {
        self.amounts.keys().copied()
    }

    /// `u64::MAX` where there is no bound.
    pub(crate) fn get(&self, kind: ResourceType) -> u64 {
        self.amounts.get(&kind).copied().unwrap_or(u64::MAX)
    }
}

/// Bounds memory, CPU, and each custom type that is not 0.
impl From<Resources> for Limit {
    fn from(amounts: Resources) -> Self {
        let built_in = Self::unlimited().with(ResourceType::MEMORY, 0).with(ResourceType::CPU, 0);
        amounts.amounts().fold(built_in, |limit, (kind, amount)| limit.with(kind, amount))
    }
}
