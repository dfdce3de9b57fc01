//! Fair shares: each parent's share, divided among its children by weight.

use super::weights::Weights;
use crate::config::Policy;
use crate::model::{ResourceType, Resources};

/// One child's terms, in one resource type.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub(crate) weight: f64,
    pub(crate) min: u64,
    pub(crate) max: u64,
}

impl Claim {
    fn share(&self, per_weight: f64) -> u64 {
        ((self.weight * per_weight) as u64).max(self.min).min(self.max)
    }
}

/// Gives each its weight times one rate, within its minimum and its maximum. The rate is the
/// highest at which the shares fit in `total`, so they exceed it only if the minima do.
pub(crate) fn divide(total: u64, claims: &[Claim]) -> Vec<u64> {
    let sum = |rate: u64| -> u128 {
        claims.iter().map(|claim| u128::from(claim.share(f64::from_bits(rate)))).sum()
    };
    // Positive floats order as their bits do, so this ends within 63 steps whatever the weights.
    let (mut fits, mut too_high) = (0, f64::INFINITY.to_bits());
    while too_high - fits > 1 {
        let rate = fits + (too_high - fits) / 2;
        match sum(rate).cmp(&total.into()) {
            std::cmp::Ordering::Less => fits = rate,
            std::cmp::Ordering::Equal => (fits, too_high) = (rate, rate),
            std::cmp::Ordering::Greater => too_high = rate,
        }
    }
    claims.iter().map(|claim| claim.share(f64::from_bits(fits))).collect()
}

/// Divides `share` among `count` children, in the types that `policy` shares.
pub(crate) fn divide_all(
    share: &Resources,
    policy: Policy,
    types: usize,
    count: usize,
    claim: impl Fn(usize, ResourceType) -> Claim,
) -> Vec<Resources> {
    let mut shares = vec![Resources::ZERO; count];
    for kind in ResourceType::first(if policy == Policy::Drf { types } else { 1 }) {
        let claims: Vec<_> = (0..count).map(|child| claim(child, kind)).collect();
        let amounts = divide(share.get(kind), &claims);
        shares.iter_mut().zip(amounts).for_each(|(share, amount)| share.set(kind, amount));
    }
    shares
}

/// What a parent's children add up to, active or not.
#[derive(Default)]
pub(crate) struct Family {
    len: usize,
    weights: Weights,
    minima: Resources,
}

impl Family {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn add(&mut self, weight: f64, min: &Resources) {
        self.len += 1;
        self.weights.add(weight);
        self.minima.combine(min, u64::wrapping_add);
    }

    pub(crate) fn remove(&mut self, weight: f64, min: &Resources) {
        self.len -= 1;
        self.weights.remove(weight);
        self.minima.combine(min, u64::wrapping_sub);
    }

    /// No more than `divide` gives of `whole` to an active child that has no maximum.
    pub(crate) fn least_share(&self, whole: &Resources, weight: f64, types: usize) -> Resources {
        // The margin covers the rounding of the weights.
        let (surplus, part) = (whole.less(&self.minima), 0.999 * weight / self.weights.sum());
        Resources::from_fn(types, |kind| (surplus.get(kind) as f64 * part) as u64)
    }
}

/// An app's weight under size-based weights, from the memory that it holds and wants.
pub(crate) fn weight_by_size(demand: u64) -> f64 {
    // Cut to 32 significant bits, so that its product with a cluster's size keeps more ties.
    f64::from_bits((demand as f64 + 1.0).log2().to_bits() & !0 << 21)
}

/// One running app's terms.
pub(crate) struct AppClaim {
    pub(crate) weight: f64,
    pub(crate) priority: i32,
    /// What it holds and wants. It counts only where priorities differ.
    pub(crate) demand: Resources,
}

/// The shares of a leaf's running apps, which are in the order of submission. Those of one priority share
/// what the higher ones cannot use.
pub(crate) fn of_apps(share: &Resources, policy: Policy, apps: &[AppClaim]) -> Vec<Resources> {
    let mut ranked: Vec<_> = (0..apps.len()).collect();
    ranked.sort_by_key(|&at| std::cmp::Reverse(apps[at].priority));
    let (mut shares, mut left) = (vec![Resources::ZERO; apps.len()], share.clone());
    for equals in ranked.chunk_by(|&a, &b| apps[a].priority == apps[b].priority) {
        let weights: Vec<_> = equals.iter().map(|&at| apps[at].weight).collect();
        for (&at, share) in equals.iter().zip(of_equals(&left, policy, &weights)) {
            shares[at] = share;
            left.reduce(&apps[at].demand);
        }
    }
    shares
}

fn of_equals(share: &Resources, policy: Policy, weights: &[f64]) -> Vec<Resources> {
    if policy == Policy::Fifo {
        let of_app = |app| if app == 0 { share.clone() } else { Resources::ZERO };
        return (0..weights.len()).map(of_app).collect();
    }
    let claim = |app: usize, _| Claim { weight: weights[app], min: 0, max: u64::MAX };
    if weights.iter().all(|&weight| weight == 1.0) {
        let types = if policy == Policy::Drf { share.width() } else { 1 };
        let each = |kind| share.get(kind) / weights.len().max(1) as u64;
        return vec![Resources::from_fn(types, each); weights.len()];
    }
    divide_all(share, policy, share.width(), weights.len(), claim)
}
