//! A capacity queue gets its guarantee back.

use allotter::*;

use crate::fixture::*;

/// On 20 GB, each leaf in turn asks for so many GB.
fn outcome<const N: usize>(config: Config, wants: [(&str, u32); N]) -> ([usize; N], usize) {
    let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 4, gb(5));
    let apps = wants.map(|(leaf, count)| cluster.launch(leaf, count, gb(1)));
    cluster.run_asking_again();
    (cluster.held(apps), cluster.kills())
}

#[test]
fn a_queue_gets_its_guarantee_or_its_demand_and_then_the_kills_stop() {
    on_one_and_four_shards(|shards| {
        let config = by_memory([elastic("a", 25.0), elastic("b", 75.0)]).shards(shards);
        assert_eq!(outcome(config.clone(), [("a", 50), ("b", 50)]), ([5, 15], 15));
        assert_eq!(outcome(config, [("a", 50), ("b", 3)]), ([17, 3], 3));
    });
}

#[test]
fn a_queue_with_no_guarantee_gives_all_and_takes_nothing() {
    on_one_and_four_shards(|shards| {
        let config = by_memory([elastic("a", 0.0).max_apps(1), elastic("b", 100.0)]).shards(shards);
        assert_eq!(outcome(config.clone(), [("a", 50), ("b", 50)]), ([0, 20], 20));
        assert_eq!(outcome(config, [("b", 50), ("a", 50)]), ([20, 0], 0));
    });
}

#[test]
fn protection_is_inherited_and_can_be_overridden() {
    on_one_and_four_shards(|shards| {
        let parent = queue("p").capacity(Capacity::percent(50.0)).preemptable(false);
        let under = |leaf| by_memory([parent.clone(), leaf, elastic("b", 50.0)]).shards(shards);
        let (leaf, wants) = (elastic("p.a", 100.0), [("p.a", 50), ("b", 50)]);
        assert_eq!(outcome(under(leaf.clone()), wants), ([20, 0], 0));
        // A tenth above the guarantee is ignored.
        assert_eq!(outcome(under(leaf.preemptable(true)), wants), ([11, 9], 9));
    });
}

#[test]
fn nothing_is_taken_that_a_user_limit_would_refuse() {
    on_one_and_four_shards(|shards| {
        let config = by_memory([elastic("a", 50.0), elastic("b", 50.0).user_limit_factor(0.3)])
            .shards(shards);
        // A user's last container may pass the limit.
        assert_eq!(outcome(config, [("a", 50), ("b", 50)]), ([16, 4], 4));
    });
}

#[test]
fn the_app_that_the_leaf_serves_last_loses_first() {
    let config = by_memory([elastic("a", 50.0), elastic("b", 50.0)]);
    let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 1, gb(8));
    let [first, last] = [cluster.app("a"), cluster.app("a")];
    cluster.request(last, containers(4, gb(1)));
    cluster.request(first, containers(4, gb(1)));
    let starved = cluster.launch("b", 3, gb(1));
    assert_eq!(cluster.held_in_the_end([first, last, starved]), [4, 1, 3]);
}

#[test]
fn the_victims_for_a_large_ask_share_a_node() {
    on_one_and_four_shards(|shards| {
        let config = by_memory([elastic("a", 50.0), elastic("b", 50.0)]).shards(shards);
        let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 4, gb(5));
        let greedy = cluster.launch("a", 50, gb(1));
        let starved = cluster.launch("b", 4, gb(5));
        assert_eq!((cluster.held_in_the_end([greedy, starved]), cluster.kills()), ([10, 2], 10));
    });
}

#[test]
fn each_partition_is_judged_by_its_own_guarantees() {
    on_one_and_four_shards(|shards| {
        let with_gpus = |queue: QueueConfig, percent| {
            queue.accessible_labels(["gpu"]).label_capacity("gpu", Capacity::percent(percent))
        };
        let queues = [with_gpus(elastic("a", 50.0), 25.0), with_gpus(elastic("b", 50.0), 75.0)];
        let config = by_memory(queues).shards(shards).label("gpu").preemption(Preemption::new());
        let mut cluster = Cluster::with_nodes(config, 1, gb(8));
        cluster.node_with(gb(8), |node| node.label("gpu"));
        let (greedy, starved) = (cluster.launch("a", 8, gb(1)), cluster.app("b"));
        for app in [greedy, starved] {
            cluster.request(app, containers(8, gb(1)).label("gpu"));
        }
        cluster.run();
        assert_eq!([cluster.spread_of(greedy), cluster.spread_of(starved)], [[8, 2], [0, 6]]);
        let metrics = cluster.metrics();
        let lost = |label| metrics.labelled_queue("a", label).unwrap().preempted_containers();
        assert_eq!([lost(""), lost("gpu")], [0, 6]);
    });
}

#[test]
fn a_leaf_loses_the_workers_of_its_last_app_first_wherever_they_run() {
    let config = by_memory([elastic("a", 50.0), elastic("b", 50.0)]);
    let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 4, gb(10));
    // Each fills a node or two, the oldest the first.
    let [old, middle, young] = [20, 10, 10].map(|count| cluster.launch("a", count, gb(1)));
    let starved = cluster.launch("b", 14, gb(1));
    assert_eq!(cluster.held_in_the_end([old, middle, young, starved]), [20, 6, 0, 14]);
}

#[test]
fn demand_beyond_a_guarantee_does_not_decide_who_loses() {
    let leaves = [("a", 10.0), ("b", 10.0), ("starved", 20.0), ("idle", 60.0)];
    let config = by_memory(leaves.map(|(path, percent)| elastic(path, percent)));
    let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 4, gb(25));
    let apps = [("a", 70), ("b", 30), ("starved", 99)];
    let apps = apps.map(|(leaf, count)| cluster.launch(leaf, count, gb(1)));
    assert_eq!(cluster.held_in_the_end(apps), [50, 30, 20]);
}

#[test]
fn a_guarantee_is_met_although_no_leaf_is_a_whole_container_above_its_ideal_share() {
    let leaves = [("a", 10.0), ("b", 10.0), ("c", 10.0), ("starved", 5.0), ("idle", 65.0)];
    let config = by_memory(leaves.map(|(path, percent)| elastic(path, percent)));
    let mut cluster = Cluster::with_nodes(config.preemption(Preemption::new()), 3, gb(10));
    ["a", "b", "c"].into_iter().for_each(|leaf| _ = cluster.launch(leaf, 10, gb(1)));
    let starved = cluster.launch("starved", 9, gb(1));
    assert_eq!((cluster.held_in_the_end([starved]), cluster.kills()), ([2], 2));
}

#[test]
fn a_leaf_preempts_beyond_its_guarantee_for_its_parents() {
    on_one_and_four_shards(|shards| {
        let leaves = [elastic("p.a", 20.0), elastic("p.idle", 80.0), elastic("b", 25.0)];
        let config = by_memory(leaves).shards(shards).queue(elastic("p", 75.0));
        assert_eq!(outcome(config, [("b", 50), ("p.a", 50)]), ([5, 15], 15));
    });
}

#[test]
fn a_parents_share_is_not_taken_from_its_own_leaves() {
    let leaves = [elastic("p.a", 10.0), elastic("p.b", 10.0), elastic("p.idle", 80.0)];
    let config = by_memory(leaves).queue(elastic("p", 50.0)).queue(elastic("c", 50.0));
    assert_eq!(outcome(config, [("p.a", 10), ("c", 50), ("p.b", 50)]), ([9, 10, 1], 1));
}

#[test]
fn leaves_that_are_owed_room_take_turns() {
    let leaves = [elastic("a", 20.0), elastic("b", 40.0), elastic("c", 40.0)];
    let settings = Preemption::new().most_per_round(0.2).natural_termination(1.0);
    let mut cluster = Cluster::with_nodes(by_memory(leaves).preemption(settings), 4, gb(5));
    cluster.launch("a", 20, gb(1));
    let starved = ["b", "c"].map(|leaf| cluster.launch(leaf, 20, gb(1)));
    cluster.run_until(at(20));
    assert_eq!(cluster.held(starved), [2, 2]);
}

#[test]
fn the_apps_of_a_starved_leaf_are_served_in_its_order() {
    for (order, held) in [(AppOrder::Fifo, [10, 0]), (AppOrder::Fair, [5, 5])] {
        let config = by_memory([elastic("a", 50.0), elastic("b", 50.0).app_order(order)]);
        let settings = Preemption::new().most_per_round(1.0).natural_termination(1.0);
        let mut cluster = Cluster::with_nodes(config.preemption(settings), 4, gb(5));
        cluster.launch("a", 20, gb(1));
        let starved = [(); 2].map(|()| cluster.launch("b", 20, gb(1)));
        assert_eq!(cluster.held_in_the_end(starved), held);
    }
}

#[test]
fn under_the_priority_order_the_lower_priority_loses_first() {
    let leaves = [elastic("a", 10.0).priority(1), elastic("b", 10.0), elastic("c", 80.0)];
    let (config, wants) = (by_memory(leaves), [("a", 10), ("b", 10), ("c", 4)]);
    assert_eq!(outcome(config.clone(), wants).0, [8, 8, 4]);
    let by_priority = queue("root").queue_order(QueueOrder::PriorityUtilization);
    assert_eq!(outcome(config.queue(by_priority), wants).0, [10, 6, 4]);
}

#[test]
fn nothing_is_killed_for_a_fraction_of_a_core_unless_that_is_the_whole_guarantee() {
    for (percent, held) in [(22.0, 4), (2.0, 1)] {
        let config = Config::capacity(Calculator::Dominant);
        let config = config.queue(elastic("a", 10.0)).queue(elastic("b", percent));
        let config = config.queue(elastic("idle", 90.0 - percent));
        assert_eq!(outcome(config, [("a", 50), ("b", 50)]), ([20 - held, held], held));
    }
}

#[test]
fn a_leaf_that_can_spare_a_master_and_no_worker_keeps_both() {
    let config = by_memory([elastic("a", 60.0), elastic("b", 40.0)]);
    let mut cluster = Cluster::with_nodes(
        config.preemption(Preemption::new().ignored_over_capacity(0.0)),
        1,
        gb(20),
    );
    let apps =
        [cluster.launch(in_queue("a").master(gb(1)), 6, gb(3)), cluster.launch("b", 8, gb(1))];
    cluster.run();
    assert_eq!(cluster.held(apps), [5, 7]);
}
