use allotter::*;

use crate::fixture::*;

#[test]
fn a_bad_configuration_changes_nothing() {
    on_slots(8, fair([queue("a").max(gb(2))]), |cluster| {
        let app = cluster.launch("a", 9, gb(1));
        let before = cluster.metrics().to_prometheus();
        let good = || fair([queue("a"), queue("new")]).shards(cluster.shard_count());

        for (bad, place) in [
            (good().queue(queue("z").weight(f64::NAN)), r#"queue "root.z""#),
            (good().queue(queue("z").max(Limit::percent(101.0))), r#"queue "root.z""#),
            (good().queue(queue("root").max_am_share(0.5)), r#"queue "root""#),
            (good().queue(queue("a")), r#"queue "root.a""#),
            (good().placement_rules([PlacementRule::specified()]), "placement rule 1"),
            (good().shards(2), "shards"),
        ] {
            assert_eq!(cluster.reload(bad).unwrap_err().place(), place);
        }
        assert_eq!(cluster.held([app]), [2]);
        assert_eq!(cluster.metrics().to_prometheus(), before);
    });
}

#[test]
fn new_weights_and_policies_order_the_next_grants() {
    let mut cluster = Cluster::new(fair([queue("a"), queue("b")]));
    let apps = ["a", "b", "b"].map(|leaf| cluster.launch(leaf, 99, gb(1)));
    cluster.node(gb(4));
    assert_eq!(cluster.held(apps), [2, 1, 1]);
    cluster.reconfigure(fair([queue("a"), queue("b").weight(3.0).policy(Policy::Fifo)]));
    cluster.node(gb(8));
    assert_eq!(cluster.held(apps), [3, 8, 1]);
}

#[test]
fn a_new_maximum_counts_what_runs_and_kills_nothing() {
    on_slots(8, fair([queue("a")]), |cluster| {
        let app = cluster.launch("a", 4, gb(1));
        cluster.reconfigure(fair([queue("a").max(gb(3))]));
        cluster.want(app, 9, gb(1));
        assert_eq!(cluster.held([app]), [4]);
        for _ in 0..2 {
            cluster.release_newest_of(app);
            assert_eq!(cluster.held([app]), [3]);
        }
        assert_eq!(cluster.metrics().granted(), 5);
    });
}

#[test]
fn a_new_maximum_holds_while_another_shard_lags() {
    let mut cluster = Cluster::new(fair([queue("a")]).shards(2));
    cluster.node_on(1, gb(3));
    let app = cluster.launch("a", 3, gb(1));
    cluster.node_on(0, gb(8));

    cluster.reconfigure(fair([queue("a").max(gb(4))]));
    cluster.want(app, 9, gb(1));
    cluster.settle_only([0]);
    assert_eq!(cluster.running().len(), 4);
    assert_eq!(cluster.held([app]), [4]);
}

#[test]
fn a_removed_queue_keeps_its_apps_with_default_settings_until_it_is_empty() {
    on_slots(8, fair([queue("a.x").max(gb(1)), queue("idle"), queue("b")]), |cluster| {
        let app = cluster.launch("a.x", 3, gb(1));
        cluster.reconfigure(fair([queue("b")]));
        assert_eq!(cluster.queue_paths(), ["root", "root.a", "root.a.x", "root.b"]);
        assert!(cluster.figures("a.x").is_dynamic());
        assert_eq!(cluster.held([app]), [3]);
        cluster.finish(app).unwrap();
        assert_eq!(cluster.queue_paths(), ["root", "root.b"]);
        cluster.assert_empty();
    });
}

#[test]
fn a_dynamic_queue_that_is_declared_stays() {
    on_slots(8, Config::new().placement_rules([PlacementRule::queue("a")]), |cluster| {
        let app = cluster.launch(AppSpec::new(), 1, gb(1));
        cluster.reconfigure(fair([queue("a").max(gb(2))]));
        cluster.want(app, 9, gb(1));
        assert_eq!(cluster.held([app]), [2]);
        cluster.finish(app).unwrap();
        assert_eq!(cluster.queue_paths(), ["root", "root.a"]);
    });
}

#[test]
fn a_queue_changes_between_leaf_and_parent_once_it_is_empty() {
    for (old, new) in [("a", "a.x"), ("a.x", "a")] {
        on_slots(8, fair([queue(old)]), |cluster| {
            let first = cluster.launch(old, 2, gb(1));
            cluster.reconfigure(fair([queue(new).max(gb(3))]));
            assert!(cluster.submit(&in_queue(new), Time::ZERO).is_err());
            assert_eq!(cluster.held([first]), [2]);

            cluster.finish(first).unwrap();
            assert!(cluster.submit(&in_queue(old), Time::ZERO).is_err());
            let second = cluster.launch(new, 9, gb(1));
            assert_eq!(cluster.held([first, second]), [0, 3]);
        });
    }
}
