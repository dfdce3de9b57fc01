//! Reloading a capacity configuration.

use allotter::*;

use crate::fixture::*;

fn split(a: f64) -> Config {
    by_memory([percent("a", a), percent("b", 100.0 - a)])
}

#[test]
fn a_larger_capacity_lets_in_what_waits_and_a_smaller_one_kills_nothing() {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::with_nodes(split(25.0).shards(shards), 4, gb(10));
        let app = cluster.app_wanting(app_of("ann", "a"), 99, gb(1));
        assert_eq!(cluster.held([app]), [11]);
        cluster.reconfigure(split(50.0));
        assert_eq!(cluster.held([app]), [21]);
        cluster.reconfigure(split(10.0));
        assert_eq!(cluster.held([app]), [21]);
        cluster.release_oldest_of(app, 20);
        assert_eq!(cluster.held([app]), [5]);
    });
}

#[test]
fn a_new_maximum_counts_what_every_shard_holds() {
    on_one_and_four_shards(|shards| {
        let config = by_memory([percent("a", 100.0)]).shards(shards);
        let mut cluster = Cluster::with_nodes(config, 4, gb(4));
        let app = cluster.app_wanting(app_of("ann", "a"), 10, gb(1));
        assert_eq!(cluster.held([app]), [10]);
        cluster.reconfigure(by_memory([percent("a", 100.0).max(gb(12))]));
        cluster.want(app, 99, gb(1));
        assert_eq!(cluster.held([app]), [12]);
    });
}

#[test]
fn a_bad_configuration_leaves_the_old_in_force() {
    let mut cluster = Cluster::with_nodes(split(25.0), 4, gb(10));
    cluster.app(app_of("ann", "a"));
    for (config, cause) in [
        (by_memory([percent("a", 50.0), percent("b", 60.0)]), "110%"),
        (by_memory([percent("b", 100.0)]), "cannot be removed"),
        (split(50.0).queue(percent("a.x", 100.0)), "between leaf and parent"),
        (by_dominant_share([percent("a", 100.0)]), "cannot change"),
        (Config::new(), "cannot change"),
    ] {
        assert!(cluster.reload(config).unwrap_err().cause().contains(cause), "{cause}");
        assert_eq!(*cluster.figures("a").guarantee(), gb(10));
    }
}

#[test]
fn an_empty_queue_can_go_or_become_a_parent() {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::with_nodes(split(25.0).shards(shards), 4, gb(10));
        let old = cluster.app_wanting(app_of("ann", "a"), 3, gb(1));
        cluster.settle();
        cluster.finish(old).unwrap();
        cluster.reconfigure(by_memory([percent("a", 100.0), percent("a.x", 100.0)]));
        let app = cluster.app_wanting(app_of("ann", "x"), 99, gb(1));
        assert_eq!(cluster.held([app]), [40]);
        assert!(cluster.metrics().queue("b").is_none());
    });
}

#[test]
fn the_order_of_apps_can_change() {
    let ordered = |order| by_memory([percent("a", 100.0).app_order(order)]);
    let mut cluster = Cluster::with_nodes(ordered(AppOrder::Fifo), 1, gb(8));
    let apps = ["ann", "bob"].map(|user| cluster.app_wanting(app_of(user, "a"), 99, gb(1)));
    assert_eq!(cluster.held(apps), [8, 0]);
    cluster.reconfigure(ordered(AppOrder::Fair));
    cluster.release_oldest_of(apps[0], 6);
    assert_eq!(cluster.held(apps), [4, 4]);
}

#[test]
fn apps_that_a_reload_lets_run_are_activated_under_the_new_limit() {
    let config = |most_apps, max_gb| {
        by_memory([
            percent("a", 10.0).max_running_apps(most_apps).max(gb(max_gb)),
            percent("b", 90.0),
        ])
    };
    let mut cluster = Cluster::with_nodes(config(1, 100), 1, gb(100));
    let apps = ["ann", "bob", "cy"].map(|user| cluster.app(app_of(user, "a").master(gb(1))));
    cluster.reconfigure(config(3, 20));
    assert_eq!(cluster.held(apps), [1, 1, 0]);
}

#[test]
fn a_check_says_what_a_reload_would_and_changes_nothing() {
    let cluster =
        Cluster::with_nodes(by_memory([percent("a", 50.0), percent("b", 50.0)]), 1, gb(4));
    cluster.app("a");
    let only = |leaf| by_memory([percent(leaf, 100.0)]);
    assert_eq!(cluster.check_reload(&only("a")), Ok(()));
    assert!(cluster.check_reload(&only("b")).unwrap_err().to_string().contains("still has apps"));
    assert_eq!(cluster.queue_paths(), ["root", "root.a", "root.b"]);
}
