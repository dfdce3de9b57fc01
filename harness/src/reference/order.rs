//! The fair, drf and fifo orders, written as YARN's rules read.

use std::cmp::{Ordering, Reverse};

use super::ratio::Ratio;

const MEMORY: usize = 0;

/// The order in which a queue serves its children or its apps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// By memory alone.
    #[default]
    Fair,
    /// By dominant share.
    Drf,
    /// By the tie-break alone.
    Fifo,
}

/// A queue or an app, as an order sees it. Each figure is asked for again whenever it is needed.
pub trait Contender {
    /// What it holds of the type with this index.
    fn used(&self, kind: usize) -> u64;
    /// The memory that it holds and wants, capped at its maximum.
    fn memory_demand(&self) -> u64;
    /// Its minimum share of the type with this index.
    fn minimum(&self, kind: usize) -> u64;
    /// Its weight, in a unit that its siblings share.
    fn weight(&self) -> u64;
    /// The last tie-break, which no sibling shares.
    fn seniority(&self) -> impl Ord;
}

impl Policy {
    /// `Less` if `a` is served before `b`, in a cluster whose size is `total`.
    pub fn compare<C: Contender>(self, a: &C, b: &C, total: &[u64]) -> Ordering {
        let by_share = match self {
            Self::Fair => fair(a, b),
            Self::Drf => drf(a, b, total),
            Self::Fifo => Ordering::Equal,
        };
        by_share.then_with(|| a.seniority().cmp(&b.seniority()))
    }
}

fn true_first(a: bool, b: bool) -> Ordering {
    b.cmp(&a)
}

fn fair<C: Contender>(a: &C, b: &C) -> Ordering {
    let floor = |it: &C| it.minimum(MEMORY).min(it.memory_demand());
    let is_needy = |it: &C| it.used(MEMORY) < floor(it);
    let of_floor = |it: &C| Ratio::new(it.used(MEMORY), floor(it).max(1));
    // Two zero weights compare unweighted.
    let for_weight = |it: &C| Ratio::new(it.used(MEMORY), it.weight().max(1));

    true_first(a.memory_demand() > 0, b.memory_demand() > 0)
        .then_with(|| true_first(is_needy(a), is_needy(b)))
        .then_with(|| if is_needy(a) { of_floor(a).cmp(&of_floor(b)) } else { Ordering::Equal })
        .then_with(|| true_first(a.weight() > 0, b.weight() > 0))
        .then_with(|| for_weight(a).cmp(&for_weight(b)))
}

fn drf<C: Contender>(a: &C, b: &C, total: &[u64]) -> Ordering {
    let (of_a, of_b) = (holdings(a, total), holdings(b, total));
    let is_needy = |held: &[Holding]| held.first().is_some_and(|it| it.used < it.minimum);
    let of_minimum = |it: &Holding| Ratio::new(it.used, it.minimum);
    // Two zero weights compare unweighted.
    let for_weight = |weight: u64| move |it: &Holding| Ratio::weighted(it.used, it.total, weight);

    match (is_needy(&of_a), is_needy(&of_b)) {
        (true, true) => of_a.iter().map(of_minimum).cmp(of_b.iter().map(of_minimum)),
        (false, false) => true_first(a.weight() > 0, b.weight() > 0).then_with(|| {
            let shares_of_a = of_a.iter().map(for_weight(a.weight().max(1)));
            shares_of_a.cmp(of_b.iter().map(for_weight(b.weight().max(1))))
        }),
        (a_is_needy, b_is_needy) => true_first(a_is_needy, b_is_needy),
    }
}

/// One contender's figures in one type.
struct Holding {
    used: u64,
    minimum: u64,
    total: u64,
}

/// The types that the cluster has, the dominant one first.
fn holdings(contender: &impl Contender, total: &[u64]) -> Vec<Holding> {
    let present = total.iter().enumerate().filter(|(_, total)| **total > 0);
    let mut holdings: Vec<Holding> = present
        .map(|(kind, &total)| Holding {
            used: contender.used(kind),
            minimum: contender.minimum(kind),
            total,
        })
        .collect();
    // Stable, so that of equal shares the lowest index comes first.
    holdings.sort_by_key(|it| Reverse(Ratio::new(it.used, it.total)));
    holdings
}
