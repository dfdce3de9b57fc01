//! Percent, weight, absolute and mixed capacities, and the checks on them.

use allotter::*;

use crate::fixture::*;

fn weight(path: &str, weight: f64) -> QueueConfig {
    queue(path).capacity(Capacity::weight(weight))
}

fn absolute(path: &str, amount: u64) -> QueueConfig {
    queue(path).capacity(Capacity::absolute(gb(amount)))
}

fn guarantees<const N: usize>(cluster: &mut Cluster, paths: [&str; N]) -> [f64; N] {
    paths.map(|path| in_gb(cluster.figures(path).guarantee()))
}

fn refusal(config: Config) -> String {
    start(config).unwrap_err().to_string()
}

#[test]
fn percentages_multiply_down_the_tree_and_follow_the_cluster() {
    on_one_and_four_shards(|shards| {
        let queues =
            [percent("a", 25.0), percent("b", 75.0), percent("b.x", 12.5), percent("b.y", 87.5)];
        let mut cluster = Cluster::with_nodes(by_memory(queues).shards(shards), 4, gb(16));
        let paths = ["root", "a", "b", "b.x", "b.y"];
        assert_eq!(guarantees(&mut cluster, paths), [64.0, 16.0, 48.0, 6.0, 42.0]);
        let nodes = cluster.nodes(4, gb(16));
        assert_eq!(guarantees(&mut cluster, paths), [128.0, 32.0, 96.0, 12.0, 84.0]);
        nodes[1..].iter().for_each(|&node| cluster.remove_node(node).unwrap());
        cluster.resize_node(nodes[0], gb(32)).unwrap();
        assert_eq!(guarantees(&mut cluster, paths), [96.0, 24.0, 72.0, 9.0, 63.0]);
    });
}

#[test]
fn a_weight_is_a_part_of_the_siblings_sum() {
    let queues = [weight("a", 1.0), weight("b", 3.0), weight("c", 0.0), percent("b.x", 100.0)];
    let mut cluster = Cluster::with_nodes(by_memory(queues), 4, gb(10));
    assert_eq!(guarantees(&mut cluster, ["a", "b", "c", "b.x"]), [10.0, 30.0, 0.0, 30.0]);
}

#[test]
fn siblings_that_set_nothing_share_evenly() {
    let mut cluster = Cluster::with_nodes(by_memory(["a", "b"].map(queue)), 1, gb(10));
    assert_eq!(guarantees(&mut cluster, ["a", "b"]), [5.0, 5.0]);
}

#[test]
fn amounts_are_scaled_down_while_the_cluster_is_too_small() {
    let queues = [absolute("a", 10), absolute("b", 30), absolute("b.x", 6), absolute("b.y", 24)];
    let mut cluster = Cluster::with_nodes(by_memory(queues), 2, gb(10));
    let paths = ["a", "b", "b.x", "b.y"];
    assert_eq!(guarantees(&mut cluster, paths), [5.0, 15.0, 3.0, 12.0]);
    cluster.nodes(8, gb(10));
    assert_eq!(guarantees(&mut cluster, paths), [10.0, 30.0, 6.0, 24.0]);
}

#[test]
fn mixed_siblings_get_amounts_then_percentages_then_weights() {
    let queues = [absolute("a", 20), percent("b", 25.0), weight("c", 1.0), weight("d", 2.0)];
    let mut cluster = Cluster::with_nodes(by_memory(queues).mixed_capacities(true), 1, gb(100));
    assert_eq!(guarantees(&mut cluster, ["a", "b", "c", "d"]), [20.0, 20.0, 20.0, 40.0]);
}

#[test]
fn a_mixed_vector_treats_each_type_in_its_own_way() {
    let vector = Capacity::percent(10.0).with(ResourceType::CPU, &Capacity::absolute(gb(70)));
    let queues = [queue("a").capacity(vector), weight("b", 1.0)];
    let config = by_dominant_share(queues);
    assert!(refusal(config.clone()).contains("mix"));
    let mut cluster = Cluster::with_nodes(config.mixed_capacities(true), 1, gb(100));
    assert_eq!(*cluster.figures("a").guarantee(), Resources::new(10 * 1024, 70));
    assert_eq!(*cluster.figures("b").guarantee(), Resources::new(90 * 1024, 30));
}

#[test]
fn percentages_total_a_hundred_to_within_a_twentieth() {
    assert!(start(by_memory(["a", "b", "c"].map(|path| percent(path, 33.33)))).is_ok());
    assert_eq!(
        refusal(by_memory([percent("a", 50.0), percent("b", 49.0)])),
        r#"queue "root": its children's capacities total 99%, not 100%"#
    );
    assert!(refusal(by_memory([percent("a", 101.0)])).contains("not from 0 to 100"));
    assert!(refusal(by_memory([percent("a", f64::NAN)])).contains("not from 0 to 100"));
}

#[test]
fn children_total_zero_only_under_a_parent_of_zero() {
    let tree = |own| [percent("a", 100.0 - own), percent("b", own), percent("b.x", 0.0)];
    assert!(start(by_memory(tree(0.0))).is_ok());
    assert!(refusal(by_memory(tree(1.0))).starts_with(r#"queue "root.b""#));
}

#[test]
fn kinds_of_capacity_mix_neither_among_siblings_nor_with_an_absolute_parent() {
    for (queues, cause) in [
        ([percent("a", 100.0), weight("b", 1.0)], "mix percentages"),
        ([absolute("a", 1), weight("b", 1.0)], "mix percentages"),
        ([absolute("a", 4), percent("a.x", 100.0)], "absolute capacities, or neither"),
        ([percent("a", 100.0), absolute("a.x", 4)], "absolute capacities, or neither"),
        ([absolute("a", 4), absolute("a.x", 5)], "above its own"),
    ] {
        assert!(refusal(by_memory(queues.clone())).contains(cause), "{queues:?}");
        assert!(start(by_memory(queues).mixed_capacities(true)).is_ok());
    }
}

#[test]
fn a_configuration_is_wholly_fair_or_wholly_capacity() {
    assert!(refusal(by_memory([percent("a", 100.0).weight(2.0)])).contains("of fair queues"));
    assert!(refusal(by_memory([]).default_policy(Policy::Drf)).contains("of fair queues"));
    assert!(refusal(Config::new().queue(percent("a", 100.0))).contains("of capacity queues"));
    assert!(refusal(Config::new().lend_to_masters(true)).ends_with("queues: lend_to_masters"));
}

#[test]
fn user_and_master_settings_are_checked() {
    let leaf = || percent("a", 100.0);
    for (queue, cause) in [
        (leaf().min_user_limit_percent(101.0), "min_user_limit_percent"),
        (leaf().user_limit_factor(-1.0), "user_limit_factor"),
        (leaf().user_weight("ann", f64::INFINITY), "weight"),
        (leaf().max_am_share(-0.5), "max_am_share"),
    ] {
        assert!(refusal(by_memory([queue])).contains(cause), "{cause}");
    }
}
