//! Promise 5, one shard is exact and repeatable: it makes the reference's grants (the same app,
//! ask and node) in the reference's order.

use std::cell::Cell;
use std::collections::HashSet;

use allotter_harness::reference::{Family, Policy};

use crate::for_all;
use crate::generate::{POLICIES, Shape, Tree};
use crate::history::{History, Step};
use crate::pair::{Driver, Pair};

/// Gives the most grants that one history had.
pub fn compare(cases: u32, shape: &Shape) -> usize {
    let most = Cell::new(0);
    for_all(cases, shape.histories(), |history| {
        most.set(most.get().max(Pair::play(&history, 1, Driver::Polling)?.grants.len()));
        Ok(())
    });
    assert!(most.get() >= 50, "the histories are too tame: at most {} grants", most.get());
    most.get()
}

#[test]
fn under_the_fair_policy() {
    compare(400, &Shape { policies: vec![Policy::Fair], ..Shape::default() });
}

#[test]
fn under_the_drf_policy() {
    compare(400, &Shape { policies: vec![Policy::Drf], ..Shape::default() });
}

#[test]
fn under_the_fifo_policy() {
    compare(120, &Shape { policies: vec![Policy::Fifo], ..Shape::default() });
}

#[test]
fn with_size_based_weights() {
    let families = vec![Family::Fair { weighs_by_size: true }];
    compare(400, &Shape { families, queues: 1..=4, ..Shape::default() });
}

#[test]
fn under_mixed_policies_with_maxima_on_most_queues() {
    compare(400, &Shape { limited: 0.8, ..Shape::default() });
}

#[test]
fn in_a_deep_tree() {
    compare(120, &Shape { tree: Tree::Deep, queues: 10..=30, limited: 0.15, ..Shape::default() });
}

#[test]
fn in_a_wide_tree() {
    let wide = Shape { tree: Tree::Wide, queues: 33..=80, apps: 40..=90, ..Shape::default() };
    compare(60, &Shape { nodes: 8..=20, ..wide });
}

#[test]
fn with_up_to_sixteen_resource_types() {
    let policies = vec![Policy::Drf, Policy::Drf, Policy::Fair];
    compare(120, &Shape { types: 4..=15, policies: policies.clone(), ..Shape::default() });
    compare(30, &Shape { types: 16..=16, policies, ..Shape::default() });
}

#[test]
fn on_a_hundred_nodes_and_more() {
    compare(24, &Shape { nodes: 100..=200, apps: 30..=60, limited: 0.1, ..Shape::default() });
}

#[test]
fn with_dozens_of_apps_in_one_leaf() {
    compare(80, &Shape { queues: 1..=1, apps: 28..=70, nodes: 6..=12, ..Shape::default() });
}

#[test]
fn with_hundreds_of_apps_in_one_leaf() {
    for policy in POLICIES {
        let crowd = Shape { queues: 1..=1, apps: 320..=400, limited: 0.0, ..Shape::default() };
        compare(4, &Shape { policies: vec![policy], nodes: 50..=60, ..crowd });
    }
}

#[test]
fn with_more_than_sixty_four_sizes_waiting() {
    let shape = Shape { odd_memory: 400, apps: 80..=120, nodes: 4..=10, ..Shape::default() };
    for_all(40, shape.histories(), |history| {
        assert!(distinct_sizes(&history) > 64);
        Ok(())
    });
    compare(40, &shape);
}

#[test]
fn through_more_grants_than_one_pass_makes() {
    let shape = Shape { node_scale: 40, nodes: 5..=8, apps: 8..=12, steps: 20, ..Shape::default() };
    assert!(compare(16, &Shape { limited: 0.1, ..shape }) > 1024);
}

#[test]
fn the_same_history_gives_the_same_grants_twice() {
    for_all(30, Shape::default().histories(), |history| {
        let grants = || Pair::play(&history, 1, Driver::Woken).map(|pair| pair.grants);
        assert_eq!(grants()?, grants()?);
        Ok(())
    });
}

fn distinct_sizes(history: &History) -> usize {
    let wishes = history.steps.iter().flat_map(|step| match step {
        Step::Submit { asks, .. } => asks.as_slice(),
        _ => &[],
    });
    wishes.filter(|wish| wish.count > 0).map(|wish| &wish.size).collect::<HashSet<_>>().len()
}
