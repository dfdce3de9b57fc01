//! The same comparisons with lent labels, GPU quotas, recent usage, and nodes and containers that change.

use allotter_harness::reference::{Calculator, Family};

use crate::for_all;
use crate::generate::{Shape, capacity};
use crate::one_shard::compare;
use crate::pair::{Driver, Pair};
use crate::planted_faults::{assert_caught_in, in_each_queue};

fn either() -> Shape {
    let families = vec![Family::default(), capacity(Calculator::Dominant)];
    Shape { families, queues: 1..=6, nodes: 3..=10, apps: 4..=14, ..Shape::default() }
}

fn lent() -> Shape {
    Shape { labels: 2, lent: vec![2], ..either() }
}

fn relabelled() -> Shape {
    Shape { relabels: true, ..lent() }
}

fn with_quotas() -> Shape {
    Shape { types: 3..=3, has_gpus: true, has_gpu_quotas: true, ..either() }
}

fn resized() -> Shape {
    Shape { resizes: true, labels: 1, ..either() }
}

fn with_history() -> Shape {
    Shape { has_history: true, ..Shape::default() }
}

#[test]
fn borrowers_come_after_the_owners() {
    compare(200, &lent());
}

#[test]
fn a_node_takes_its_containers_to_its_new_label() {
    compare(200, &relabelled());
}

#[test]
fn a_quota_closes_the_nodes_of_its_model() {
    compare(200, &with_quotas());
}

#[test]
fn a_growth_waits_its_turn_under_every_limit() {
    compare(200, &resized());
}

#[test]
fn recent_usage_lowers_a_weight() {
    compare(200, &with_history());
}

#[test]
fn on_several_shards_nothing_that_fits_waits() {
    for shape in [relabelled(), with_quotas(), resized()] {
        for_all(100, (shape.histories(), 2..=4usize), |(history, shards)| {
            Pair::play(&history, shards, Driver::Woken).map(drop)
        });
    }
}

#[test]
fn an_engine_without_one_of_them_is_caught() {
    assert_caught_in(&lent(), 1, "grant", |layout| layout.lent.clear());
    assert_caught_in(&with_quotas(), 1, "grant", in_each_queue(|rules| rules.gpu_quotas.clear()));
    assert_caught_in(&with_history(), 1, "grant", in_each_queue(|rules| rules.recent_usage = 0));
}
