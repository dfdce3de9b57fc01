//! Fair shares: each parent's share, divided among its children by weight.

use std::collections::HashMap;

use crate::ids::NONE;
use crate::roster::{Queue, Roster};
use crate::{Policy, ResourceType, Resources};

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
fn divide_all(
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

/// An app's weight under size-based weights, from the memory that it holds and wants.
pub(crate) fn weight_by_size(demand: u64) -> f64 {
    (demand as f64 + 1.0).log2()
}

/// The shares of a leaf's running apps, whose `weights` are in the order of submission.
pub(crate) fn of_apps(share: &Resources, policy: Policy, weights: &[f64]) -> Vec<Resources> {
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

/// The queues' shares for one roster and one cluster size, worked out as they are asked for.
pub(crate) struct Shares {
    cluster: Resources,
    /// Whether queues with no running app count too.
    is_steady: bool,
    known: HashMap<u32, Resources>,
}

impl Shares {
    pub(crate) fn instantaneous(cluster: Resources) -> Self {
        Self { cluster, is_steady: false, known: HashMap::new() }
    }

    pub(crate) fn steady(cluster: Resources) -> Self {
        Self { is_steady: true, ..Self::instantaneous(cluster) }
    }

    pub(crate) fn of(&mut self, roster: &Roster, queue: u32) -> &Resources {
        let is_unknown = |queue: &&Queue| !self.known.contains_key(&queue.slot);
        let unknown: Vec<_> = roster.lineage(queue).take_while(is_unknown).collect();
        for queue in unknown.into_iter().rev() {
            match queue.parent {
                NONE => drop(self.known.insert(queue.slot, self.cluster.clone())),
                parent => self.divide_among_children(roster, parent),
            }
        }
        &self.known[&queue]
    }

    fn divide_among_children(&mut self, roster: &Roster, parent: u32) {
        let counts = |child: &&Queue| self.is_steady || roster.load(child.slot).running > 0;
        let (active, idle): (Vec<_>, Vec<_>) = roster.children(parent).partition(counts);
        let claim = |child: usize, kind| {
            let Queue { settings, allotments, .. } = active[child];
            let (min, max) = (allotments[0].min.get(kind), allotments[0].max.get(kind));
            Claim { weight: settings.fair.weight(), min, max }
        };
        let (policy, types) =
            (roster.queue(parent).settings.fair.policy(), roster.config.types.len());
        let shares = divide_all(&self.known[&parent], policy, types, active.len(), claim);
        self.known.extend(active.iter().map(|child| child.slot).zip(shares));
        self.known.extend(idle.iter().map(|child| (child.slot, Resources::ZERO)));
    }
}
