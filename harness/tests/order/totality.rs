//! Each policy is a total order, in the reference and as the engine shows it.

use std::cmp::Ordering;

use allotter_harness::reference::{Contender, Family, Placement, Policy, QueueRules};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::for_all;
use crate::generate::{POLICIES, amounts, weight};
use crate::history::{History, Layout, Step, Wish};
use crate::pair::{Driver, Pair};

const TYPES: usize = 3;

/// A queue with one app, which wants one container with some CPU and `wanted_memory`.
#[derive(Clone, Debug)]
struct Entry {
    name: usize,
    used: Vec<u64>,
    wanted_memory: u64,
    min: Vec<u64>,
    weight: u64,
}

impl Contender for Entry {
    fn used(&self, kind: usize) -> u64 {
        self.used[kind]
    }

    fn memory_demand(&self) -> u64 {
        self.used[0] + self.wanted_memory
    }

    fn minimum(&self, kind: usize) -> u64 {
        self.min[kind]
    }

    fn weight(&self) -> u64 {
        self.weight
    }

    fn seniority(&self) -> impl Ord {
        self.name
    }
}

/// Zeros are common in every figure: they are where YARN's orders stop being total.
fn entries(count: usize) -> impl Strategy<Value = Vec<Entry>> {
    let figures = || amounts(TYPES, 1..=3, 0.5);
    vec((figures(), select(vec![0, 512]), figures(), weight()), count).prop_map(|all| {
        let entry = |(name, (used, wanted_memory, min, weight))| Entry {
            name,
            used,
            wanted_memory,
            min,
            weight,
        };
        all.into_iter().enumerate().map(entry).collect()
    })
}

/// Of any two, exactly one precedes the other, and there is no cycle.
fn check_total(count: usize, precedes: impl Fn(usize, usize) -> bool) -> Result<(), String> {
    for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
        if a != b && precedes(a, b) == precedes(b, a) {
            return Err(format!("{a} and {b} have no one order"));
        }
        if let Some(c) = (0..count).find(|&c| precedes(a, b) && precedes(b, c) && !precedes(a, c)) {
            return Err(format!("{a} precedes {b} and {b} precedes {c}, but {a} does not"));
        }
    }
    Ok(())
}

#[test]
fn the_references_orders_are_total() {
    for_all(150, (entries(10), amounts(TYPES, 4..=6, 0.7)), |(entries, total)| {
        POLICIES.into_iter().try_for_each(|policy| {
            let order: Vec<Vec<Ordering>> = (entries.iter())
                .map(|a| entries.iter().map(|b| policy.compare(a, b, &total)).collect())
                .collect();
            check_total(entries.len(), |a, b| order[a][b].is_lt())
        })
    });
}

#[test]
fn the_engines_orders_are_total() {
    let policy = select(vec![Policy::Fair, Policy::Fair, Policy::Drf, Policy::Drf, Policy::Fifo]);
    for_all(80, (entries(5), policy, 0..=1u64), |(entries, policy, custom)| {
        let mut wins = [[false; 5]; 5];
        for (a, b) in (0..5).flat_map(|a| (0..5).map(move |b| (a, b))).filter(|(a, b)| a != b) {
            wins[a][b] = is_served_first(&entries, policy, custom * 20, a, b)?;
        }
        check_total(5, |a, b| wins[a][b])
    });
}

/// Whether the engine serves `a` before `b` when those two alone ask, `a` first.
fn is_served_first(
    entries: &[Entry],
    policy: Policy,
    custom_total: u64,
    a: usize,
    b: usize,
) -> Result<bool, String> {
    let rules =
        |it: &Entry| QueueRules { weight: it.weight, min: it.min.clone(), ..<_>::default() };
    let layout = Layout {
        gpu_models: None,
        lent: Vec::new(),
        types: TYPES,
        family: Family::default(),
        placement: Placement::Pack,
        default_policy: Policy::Fair,
        root: QueueRules { policy, ..QueueRules::default() },
        queues: entries.iter().map(|entry| (0, rules(entry))).collect(),
    };
    let holders = entries.iter().filter(|entry| entry.used != [0; TYPES]);
    let running = holders.map(|entry| (entry.name, entry.used.clone())).collect();
    let ask = |app: usize| Step::Ask {
        app,
        wish: Wish {
            size: vec![entries[app].wanted_memory, 250, 0],
            needs: Default::default(),
            count: 1,
            priority: 0,
        },
    };
    let mut steps: Vec<Step> = (0..entries.len())
        .map(|leaf| Step::Submit { user: 0, priority: 0, leaf, asks: Vec::new() })
        .collect();
    steps.push(Step::AddNode {
        size: vec![20 * 512, 20 * 250, custom_total],
        traits: Default::default(),
        shard: 0,
        running,
    });
    steps.extend([ask(a), ask(b), Step::Settle { first: 0 }]);

    let grants = Pair::play(&History { layout, steps }, 1, Driver::Polling)?.grants;
    Ok(grants[0].ask < grants[1].ask)
}

#[test]
fn a_zero_weight_is_served_last_even_when_it_holds_nothing() {
    let entry = |name, used: u64, weight| Entry {
        name,
        used: vec![used * 512, used * 250, 0],
        wanted_memory: 512,
        min: vec![0; TYPES],
        weight,
    };
    for policy in [Policy::Fair, Policy::Drf] {
        let entries = [entry(0, 15, 500), entry(1, 0, 0)];
        assert_eq!(is_served_first(&entries, policy, 0, 0, 1), Ok(true), "{policy:?}");
    }
}

#[test]
fn fair_serves_demand_for_cpu_alone_after_demand_for_memory() {
    let entry = |name, memory: u64| Entry {
        name,
        used: vec![memory * 10, 0, 0],
        wanted_memory: memory,
        min: vec![0; TYPES],
        weight: 1000,
    };
    assert_eq!(is_served_first(&[entry(0, 512), entry(1, 0)], Policy::Fair, 0, 0, 1), Ok(true));
}
