//! Under a parent's maximum, what a starved leaf lacks is room under that maximum.

use allotter::*;

use crate::fixture::*;

/// `other` and then `p.a` take what they can of 16 GB, and then `p.b` wants its part.
fn outcome(config: Config, wanted_by_other: u32) -> ([usize; 3], usize) {
    let mut cluster = Cluster::with_nodes(config, 4, gb(4));
    let wants = [("other", wanted_by_other), ("p.a", 8), ("p.b", 8)];
    let apps = wants.map(|(leaf, count)| cluster.launch(leaf, count, gb(1)));
    cluster.run_asking_again();
    (cluster.held(apps), cluster.kills())
}

#[test]
fn fair_siblings_take_from_each_other_and_from_nobody_else() {
    on_one_and_four_shards(|shards| {
        let queues = [eager_root(), queue("p").max(gb(8)), queue("p.a"), queue("p.b")];
        let config = fair(queues).shards(shards).queue(queue("other"));
        let with_gate =
            |gate| config.clone().preemption(Preemption::new().utilization_threshold(gate));
        assert_eq!(outcome(with_gate(0.8), 8), ([8, 4, 4], 4));
        assert_eq!(outcome(with_gate(0.0), 0), ([0, 4, 4], 4));
        assert_eq!(outcome(with_gate(0.8), 0), ([0, 8, 0], 0));
    });
}

#[test]
fn capacity_siblings_take_from_each_other_on_a_half_empty_cluster() {
    on_one_and_four_shards(|shards| {
        let parent = queue("p").capacity(Capacity::percent(50.0)).max(Limit::percent(50.0));
        let queues = [parent, elastic("p.a", 50.0), elastic("p.b", 50.0), elastic("other", 50.0)];
        let config = by_memory(queues).shards(shards).preemption(Preemption::new());
        assert_eq!(outcome(config.clone(), 0), ([0, 4, 4], 4));
        assert_eq!(outcome(config, 8), ([8, 4, 4], 4));
    });
}

#[test]
fn a_leaf_at_its_own_maximum_takes_nothing() {
    on_one_and_four_shards(|shards| {
        let capped = queue("p.b").max(Limit::unlimited().with(ResourceType::CPU, 1000));
        let config = fair([eager_root(), queue("p.a"), capped, queue("other")]).shards(shards);
        assert_eq!(outcome(config.preemption(Preemption::new()), 8), ([8, 7, 1], 1));
    });
}

#[test]
fn a_parent_whose_maximum_was_lowered_gives_up_its_excess_for_a_starved_leaf() {
    on_one_and_four_shards(|shards| {
        let in_fair = |most| {
            fair([eager_root(), queue("p").max(gb(most)), queue("p.a"), queue("p.b")])
                .preemption(Preemption::new().utilization_threshold(0.0))
        };
        let in_capacity = |most| {
            let parent = percent("p", 25.0).max(Limit::percent(most as f64 * 100.0 / 32.0));
            by_memory([parent, elastic("p.a", 50.0), elastic("p.b", 50.0), elastic("other", 75.0)])
                .preemption(Preemption::new())
        };
        for [before, after] in [[32, 8].map(in_fair), [32, 8].map(in_capacity)] {
            let mut cluster = Cluster::with_nodes(before.shards(shards), 8, gb(4));
            let first = cluster.launch("p.a", 32, gb(1));
            cluster.reconfigure(after.shards(shards));
            cluster.run_asking_again();
            assert_eq!(cluster.kills(), 0);
            let starved = cluster.launch("p.b", 8, gb(1));
            cluster.run_asking_again();
            assert_eq!((cluster.held([first, starved]), cluster.kills()), ([4, 4], 28));
        }
    });
}

#[test]
fn no_excess_is_taken_for_an_ask_that_could_not_run_even_then() {
    let with_max = |most| {
        let leaves = [queue("p.a").preemptable(false), queue("p.b"), queue("p.c")];
        fair([eager_root(), queue("p").max(gb(most))].into_iter().chain(leaves))
            .preemption(Preemption::new().utilization_threshold(0.0))
    };
    let mut cluster = Cluster::with_nodes(with_max(32), 8, gb(4));
    let held = [("p.a", 24), ("p.c", 8)].map(|(leaf, count)| cluster.launch(leaf, count, gb(1)));
    cluster.reconfigure(with_max(8));
    cluster.launch("p.b", 1, gb(1));
    assert_eq!(cluster.held_in_the_end(held), [24, 8]);

    let with_max =
        |most| fair([queue("a").max(gb(most))]).preemption(Preemption::new().within_queues(true));
    let mut cluster = Cluster::with_nodes(with_max(32), 2, gb(16));
    let batch = cluster.launch("a", 32, gb(1));
    let urgent = cluster.app(in_queue("a").priority(9));
    cluster.want(urgent, 1, gb(12));
    cluster.reconfigure(with_max(8));
    assert_eq!(cluster.held_in_the_end([batch, urgent]), [32, 0]);
}
