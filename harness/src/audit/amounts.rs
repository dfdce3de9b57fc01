//! The auditor's own arithmetic.

use allotter::{ResourceType, Resources};

/// An amount of each type, in the order of [`Types`]. It is wide and signed, so that no mistake of
/// the engine's can make it wrap.
#[derive(Clone, Debug)]
pub(super) struct Amounts(Box<[i128]>);

impl Amounts {
    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine += theirs);
    }

    pub(super) fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine -= theirs);
    }

    /// The first type in which `grant` left this sum above `bound`. A type that the grant does not
    /// use may be above already, after a shrink or an adoption.
    pub(super) fn excess(&self, grant: &Self, bound: &Self) -> Option<Excess> {
        let kind = (0..self.0.len()).find(|&at| grant.0[at] > 0 && self.0[at] > bound.0[at])?;
        Some(Excess { kind, held: self.0[kind], bound: bound.0[kind] })
    }

    pub(super) fn to_vec(&self) -> Vec<i128> {
        self.0.to_vec()
    }
}

/// A sum that is above its bound in one type.
pub(super) struct Excess {
    pub(super) kind: usize,
    pub(super) held: i128,
    pub(super) bound: i128,
}

/// The cluster's resource types and their names.
#[derive(Clone, Debug)]
pub(super) struct Types(Vec<(String, ResourceType)>);

impl Types {
    pub(super) fn new(custom: &[(&str, ResourceType)]) -> Self {
        let built_in = [("memory-mb", ResourceType::MEMORY), ("milli-vcores", ResourceType::CPU)];
        Self(built_in.iter().chain(custom).map(|&(name, kind)| (name.into(), kind)).collect())
    }

    fn amounts(&self, amount: impl Fn(ResourceType) -> i128) -> Amounts {
        Amounts(self.0.iter().map(|&(_, kind)| amount(kind)).collect())
    }

    pub(super) fn zero(&self) -> Amounts {
        self.amounts(|_| 0)
    }

    pub(super) fn read(&self, size: &Resources) -> Amounts {
        self.amounts(|kind| size.get(kind).into())
    }

    /// Types that `limits` leaves out are unbounded.
    pub(super) fn bound(&self, limits: &[(ResourceType, u64)]) -> Amounts {
        self.amounts(|kind| {
            let limit = limits.iter().find(|&&(limited, _)| limited == kind);
            limit.map_or(i128::MAX, |&(_, amount)| amount.into())
        })
    }

    pub(super) fn name(&self, kind: usize) -> String {
        self.0[kind].0.clone()
    }
}
