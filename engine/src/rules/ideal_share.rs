//! What each capacity queue would hold if preemption had its way.

use super::fair_share::{Claim, divide};
use crate::{ResourceType, Resources};

/// One child of a parent.
pub(crate) struct Contender<'a> {
    pub(crate) guarantee: &'a Resources,
    pub(crate) max: &'a Resources,
    pub(crate) usage: &'a Resources,
    /// What it holds and could use.
    pub(crate) demand: &'a Resources,
    /// What it holds in queues that cannot be preempted.
    pub(crate) untouchable: &'a Resources,
}

/// Each starts with what it holds of its guarantee. The rest is offered in proportion to the
/// guarantees, up to each one's demand, and what they leave is split among those with none.
pub(crate) fn split(whole: &Resources, children: &[Contender<'_>], types: usize) -> Vec<Resources> {
    let mut ideals = vec![Resources::ZERO; children.len()];
    for kind in ResourceType::first(types) {
        let claim = |child: &Contender<'_>| {
            let guarantee = child.guarantee.get(kind);
            let min = child.usage.get(kind).min(guarantee).max(child.untouchable.get(kind));
            let max = child.demand.get(kind).min(child.max.get(kind)).max(min);
            Claim { weight: guarantee as f64, min, max }
        };
        let mut claims: Vec<_> = children.iter().map(claim).collect();
        let guaranteed = divide(whole.get(kind), &claims);
        for (claim, share) in claims.iter_mut().zip(guaranteed) {
            let max = if claim.weight > 0.0 { share } else { claim.max };
            *claim = Claim { weight: 1.0, min: share, max };
        }
        let shares = divide(whole.get(kind), &claims);
        ideals.iter_mut().zip(shares).for_each(|(ideal, share)| ideal.set(kind, share));
    }
    ideals
}
