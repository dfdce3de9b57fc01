//! The same comparisons for capacity queues: their orders, maxima and user limits.

use allotter_harness::reference::{AppOrder, Calculator, CapacityRules, Family};

use crate::for_all;
use crate::generate::{Shape, Tree, capacity};
use crate::one_shard::compare;
use crate::pair::{Driver, Pair};
use crate::planted_faults::{assert_caught_in, in_each_queue};

fn by(calculator: Calculator) -> Shape {
    Shape { families: vec![capacity(calculator)], queues: 1..=6, apps: 2..=12, ..Shape::default() }
}

fn by_either() -> Shape {
    let families = [Calculator::Memory, Calculator::Dominant].map(capacity);
    Shape { families: families.into(), ..by(Calculator::Memory) }
}

#[test]
fn one_shard_is_exact_under_the_memory_calculator() {
    compare(400, &by(Calculator::Memory));
}

#[test]
fn one_shard_is_exact_under_the_dominant_calculator() {
    compare(400, &by(Calculator::Dominant));
}

#[test]
fn one_shard_is_exact_with_maxima_on_most_queues_and_sizes_to_round() {
    compare(200, &Shape { limited: 0.8, odd_memory: 400, node_scale: 2, ..by_either() });
}

#[test]
fn one_shard_is_exact_in_a_wide_tree_and_in_a_crowded_leaf() {
    let large = Shape { apps: 40..=70, nodes: 8..=16, ..by_either() };
    compare(20, &Shape { tree: Tree::Wide, queues: 33..=50, ..large.clone() });
    compare(30, &Shape { queues: 1..=1, ..large });
}

#[test]
fn one_shard_is_exact_with_many_users_in_a_leaf() {
    let crowded = Shape { queues: 1..=2, apps: 10..=70, nodes: 8..=16, ..by_either() };
    compare(60, &Shape { users: 12, ..crowded.clone() });
    compare(120, &Shape { users: 50, node_scale: 2, ..crowded });
}

#[test]
fn on_several_shards_that_pass_only_once_woken_nothing_that_fits_waits() {
    let crowded = Shape { queues: 1..=2, apps: 20..=70, users: 50, ..by_either() };
    for (cases, shape) in [(500, by_either()), (60, crowded)] {
        for_all(cases, (shape.histories(), 2..=4usize), |(history, shards)| {
            Pair::play(&history, shards, Driver::Woken).map(drop)
        });
    }
}

#[test]
fn an_engine_with_one_rule_wrong_is_caught() {
    let faults: [fn(&mut CapacityRules); 7] = [
        |rules| rules.priority = 0,
        |rules| rules.max_percent = None,
        |rules| rules.user_limit_factor = None,
        |rules| rules.min_user_percent = 100,
        |rules| rules.user_weights.clear(),
        |rules| rules.app_order = AppOrder::Fifo,
        |rules| {
            if rules.app_order == AppOrder::FairBySize {
                rules.app_order = AppOrder::Fair;
            }
        },
    ];
    for fault in faults {
        assert_caught_in(&by_either(), 1, "grant", in_each_queue(|it| fault(&mut it.capacity)));
    }
    let by_size =
        Shape { families: vec![Family::Fair { weighs_by_size: true }], ..Shape::default() };
    assert_caught_in(&by_size, 1, "grant", |layout| layout.family = Family::default());
}
