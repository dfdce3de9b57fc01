//! What each capacity queue would hold if preemption had its way.

use std::cmp::Reverse;

use super::fair_share::{Claim, divide};
use crate::model::{ResourceType, Resources};

/// One child of a parent.
pub(crate) struct Contender<'a> {
    /// The same for all, unless the parent orders by it.
    pub(crate) priority: i32,
    /// What its part of the surplus is multiplied by, for what it has used lately.
    pub(crate) factor: f64,
    pub(crate) guarantee: &'a Resources,
    pub(crate) max: &'a Resources,
    pub(crate) usage: &'a Resources,
    /// What it holds and could use.
    pub(crate) demand: &'a Resources,
    /// What it holds in queues that cannot be preempted.
    pub(crate) untouchable: &'a Resources,
}

/// Each starts with what it holds of its guarantee. The rest is offered in proportion to the
/// guarantees, up to each one's demand, and what they leave is split among those with none. What
/// is beyond every guarantee goes to the higher priority first. As in YARN, CPU is dealt out in
/// whole cores, of which `core` is the size.
pub(crate) fn split(
    whole: &Resources,
    children: &[Contender<'_>],
    types: usize,
    core: u64,
) -> Vec<Resources> {
    let mut ideals = vec![Resources::ZERO; children.len()];
    let mut priorities: Vec<_> = children.iter().map(|child| child.priority).collect();
    priorities.sort_unstable();
    priorities.dedup();
    for kind in ResourceType::first(types) {
        let claim = |child: &Contender<'_>| {
            let guarantee = child.guarantee.get(kind);
            let min = child.usage.get(kind).min(guarantee).max(child.untouchable.get(kind));
            let max = child.demand.get(kind).min(child.max.get(kind)).max(min);
            Claim { weight: guarantee as f64, min, max }
        };
        let mut claims: Vec<_> = children.iter().map(claim).collect();
        let within_guarantee = |(claim, child): (&Claim, &Contender<'_>)| Claim {
            max: child.guarantee.get(kind).clamp(claim.min, claim.max),
            ..*claim
        };
        let mut offered: Vec<_> = claims.iter().zip(children).map(within_guarantee).collect();
        let mut guaranteed = divide(whole.get(kind), &offered);
        for &priority in priorities.iter().rev() {
            for (at, child) in children.iter().enumerate() {
                let min = guaranteed[at];
                offered[at].min = min;
                offered[at].max = if child.priority == priority { claims[at].max } else { min };
            }
            guaranteed = match children.iter().all(|it| it.factor == 1.0) {
                true => divide(whole.get(kind), &offered),
                false => with_surplus(whole.get(kind), &offered, children),
            };
        }
        for ((claim, share), child) in claims.iter_mut().zip(guaranteed).zip(children) {
            let max = if claim.weight > 0.0 { share } else { claim.max };
            *claim = Claim { weight: child.factor, min: share, max };
        }
        let mut shares = divide(whole.get(kind), &claims);
        if kind == ResourceType::CPU {
            let claims: Vec<_> = children.iter().map(claim).collect();
            round_to_cores(&mut shares, &claims, whole.get(kind), core);
        }
        ideals.iter_mut().zip(shares).for_each(|(ideal, share)| ideal.set(kind, share));
    }
    ideals
}

/// Each keeps its minimum, and what is left goes by weight and factor.
fn with_surplus(whole: u64, claims: &[Claim], children: &[Contender<'_>]) -> Vec<u64> {
    let beyond = |(claim, child): (&Claim, &Contender<'_>)| Claim {
        weight: claim.weight * child.factor,
        min: 0,
        max: claim.max.saturating_sub(claim.min),
    };
    let left = claims.iter().fold(whole, |left, it| left.saturating_sub(it.min));
    let parts = divide(left, &claims.iter().zip(children).map(beyond).collect::<Vec<_>>());
    parts.iter().zip(claims).map(|(part, claim)| claim.min + part).collect()
}

/// Rounds down, and then up again while there is room, the largest fraction first. A share stays
/// within its claim, and one of less than a core is not rounded away.
fn round_to_cores(shares: &mut [u64], claims: &[Claim], whole: u64, core: u64) {
    let mut uneven: Vec<_> = (0..shares.len())
        .filter(|&at| shares[at] > core && !shares[at].is_multiple_of(core))
        .collect();
    uneven.sort_by_key(|&at| Reverse(shares[at] % core));
    for &at in &uneven {
        shares[at] = (shares[at] / core * core).max(claims[at].min);
    }
    let mut left = shares.iter().fold(whole, |left, &share| left.saturating_sub(share));
    for at in uneven {
        let more = core - shares[at] % core;
        if more <= left && more <= claims[at].max.saturating_sub(shares[at]) {
            shares[at] += more;
            left -= more;
        }
    }
}
