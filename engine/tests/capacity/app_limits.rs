//! The limits that refuse apps, those that make them wait, and stopped queues.

use allotter::*;

use crate::fixture::*;

fn with_leaf(leaf: impl Fn(QueueConfig) -> QueueConfig) -> Config {
    by_memory([leaf(percent("a", 10.0)), percent("b", 90.0)])
}

fn limits(config: Config) -> (u64, u64) {
    let leaf = Cluster::with_nodes(config, 3, gb(16)).figures("a");
    (leaf.max_apps().unwrap(), leaf.max_apps_per_user().unwrap())
}

#[test]
fn the_limit_is_the_queues_own_or_that_for_each_queue_or_its_part_of_the_clusters() {
    let generous = |leaf: QueueConfig| leaf.min_user_limit_percent(50.0).user_limit_factor(5.0);
    assert_eq!(limits(with_leaf(generous)), (1000, 1000));
    assert_eq!(limits(with_leaf(|it| generous(it).max_apps(9999))), (9999, 9999));
    assert_eq!(limits(with_leaf(generous).max_apps(59)), (5, 5));
    assert_eq!(limits(with_leaf(generous).max_apps(59).max_apps_per_queue(7)), (7, 7));
    assert_eq!(limits(with_leaf(|it| it.max_apps(3)).max_apps_per_queue(7)), (3, 3));
    assert_eq!(limits(with_leaf(|it| it.min_user_limit_percent(25.0))), (1000, 250));
}

#[test]
fn a_full_queue_refuses_apps_until_one_finishes() {
    let config = with_leaf(|leaf| leaf.max_apps(3).min_user_limit_percent(70.0));
    let mut cluster = Cluster::new(config);
    let refusal = |cluster: &Cluster, user| cluster.try_app(app_of(user, "a")).unwrap_err();
    // With no nodes they are not active, and count all the same.
    let [first, _] = [0; 2].map(|_| cluster.app(app_of("ann", "a").master(gb(1))));
    let message = r#"queue "root.a" takes at most 2 apps of user "ann""#;
    assert_eq!(refusal(&cluster, "ann").to_string(), message);
    cluster.app(app_of("bob", "a"));
    assert!(matches!(refusal(&cluster, "cy"), Error::QueueFull { user: None, most: 3, .. }));

    let leaf = cluster.figures("a");
    assert_eq!((leaf.apps().submitted(), leaf.users().len()), (3, 2));
    cluster.finish(first).unwrap();
    assert!(cluster.try_app(app_of("cy", "a")).is_ok());
}

#[test]
fn an_app_past_a_queues_running_limit_waits() {
    on_one_and_four_shards(|shards| {
        let config = |most| with_leaf(|leaf| leaf.max_running_apps(most)).shards(shards);
        let mut cluster = Cluster::with_nodes(config(1), 4, gb(25));
        let apps = ["ann", "bob", "cy"]
            .map(|it| cluster.app_wanting(app_of(it, "a").master(gb(1)), 1, gb(1)));
        assert_eq!(cluster.held(apps), [2, 0, 0]);
        let Reason::QueueRunningApps { queue, most, .. } = cluster.why(apps[1]) else { panic!() };
        assert_eq!((&*queue, most), ("root.a", 1));
        assert_eq!(*cluster.figures("a").am_used(), gb(1));

        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 2, 0]);
        cluster.reconfigure(config(2));
        assert_eq!(cluster.held(apps), [0, 2, 2]);
    });
}

#[test]
fn an_app_past_a_users_running_limit_waits_in_any_queue() {
    on_one_and_four_shards(|shards| {
        let config = with_leaf(|leaf| leaf).user_max_running_apps("ann", 1).shards(shards);
        let mut cluster = Cluster::with_nodes(config, 4, gb(25));
        let apps = [("ann", "a"), ("ann", "b"), ("bob", "b")]
            .map(|(user, queue)| cluster.app_wanting(app_of(user, queue).master(gb(1)), 1, gb(1)));
        assert_eq!(cluster.held(apps), [2, 0, 2]);
        assert!(matches!(cluster.why(apps[1]), Reason::UserRunningApps { most: 1, .. }));
        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 2, 2]);
    });
}

#[test]
fn a_stopped_queue_refuses_new_apps_and_drains() {
    on_one_and_four_shards(|shards| {
        let config =
            |parent: QueueConfig| by_memory([parent, percent("p.a", 100.0)]).shards(shards);
        let mut cluster = Cluster::with_nodes(config(percent("p", 100.0)), 4, gb(4));
        let app = cluster.app(app_of("ann", "a"));
        cluster.reconfigure(config(percent("p", 100.0).stopped()));
        assert_eq!(
            cluster.try_app(app_of("ann", "a")),
            Err(Error::QueueStopped("root.p.a".into()))
        );
        assert!(cluster.try_app(app_of("ann", "a").recovered()).is_ok());
        cluster.want(app, 2, gb(1));
        assert_eq!(cluster.held([app]), [2]);
        cluster.reconfigure(config(percent("p", 100.0)));
        assert!(cluster.try_app(app_of("ann", "a")).is_ok());
    });
}

#[test]
fn an_absolute_queues_part_of_the_cluster_is_its_dominant_share() {
    let half_the_cores =
        || [queue("a").capacity(Capacity::absolute(Resources::new(12 * 1024, 24)))];
    assert_eq!(limits(by_dominant_share(half_the_cores())).0, 5000);
    assert_eq!(limits(by_memory(half_the_cores())).0, 2500);
}
