//! User limits, user weights and headroom.

use allotter::*;

use crate::fixture::*;

/// The leaf `a` has a quarter of the cluster.
fn with_leaf(leaf: impl Fn(QueueConfig) -> QueueConfig) -> Config {
    by_memory([leaf(percent("a", 25.0)), elastic("b", 75.0)])
}

/// `a` is guaranteed 10 GB of 40.
fn cluster(shards: usize, leaf: impl Fn(QueueConfig) -> QueueConfig) -> Cluster {
    Cluster::with_nodes(with_leaf(leaf).shards(shards), 4, gb(10))
}

#[track_caller]
fn assert_at_limit(reason: Reason, name: &str, limit_gb: u64) {
    let Reason::UserLimit { queue, user, shortfall, .. } = reason else { panic!("{reason}") };
    assert_eq!((&*queue, &*user, shortfall.available()), ("root.a", name, limit_gb * 1024));
}

#[test]
fn by_default_a_user_stops_one_container_past_the_guarantee() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let app = cluster.app_wanting(app_of("ann", "a"), 99, gb(1));
        assert_eq!(cluster.held([app]), [11]);
        assert_at_limit(cluster.why(app), "ann", 10);
        assert_eq!(
            cluster.why(app).to_string(),
            "the limit of user \"ann\" in queue \"root.a\" is 1024 memory-mb short \
             (11264 needed, 10240 available)"
        );
        let other = cluster.app_wanting(app_of("bob", "a"), 99, gb(1));
        assert_eq!(cluster.held([app, other]), [11, 11]);
    });
}

#[test]
fn the_limit_is_lifted_by_a_release_by_nodes_and_by_the_factor() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let [first, second] =
            [11, 99].map(|count| cluster.app_wanting(app_of("ann", "a"), count, gb(1)));
        assert_eq!(cluster.held([first, second]), [11, 0]);
        assert_at_limit(cluster.why(second), "ann", 10);
        cluster.release_oldest_of(first, 2);
        assert_eq!(cluster.held([first, second]), [9, 2]);
        cluster.nodes(1, gb(8));
        assert_eq!(cluster.held([first, second]), [9, 4]);
        cluster.reconfigure(with_leaf(|leaf| leaf.user_limit_factor(2.0)));
        assert_eq!(cluster.held([first, second]), [9, 16]);
        assert_at_limit(cluster.why(second), "ann", 24);
        cluster.reconfigure(with_leaf(|leaf| leaf.user_limit_factor(None)));
        assert_eq!(cluster.held([first, second]), [9, 39]);
    });
}

/// The other user's ask fits no node, so only their being active holds the first one back.
#[test]
fn a_user_is_let_in_when_another_stops_wanting() {
    let stops: [fn(&Cluster, AppId, AskId); 4] = [
        |cluster, _, ask| _ = cluster.cancel(ask).unwrap(),
        |cluster, _, ask| _ = cluster.set(ask, 0, Time::ZERO).unwrap(),
        |cluster, app, _| cluster.finish(app).unwrap(),
        |cluster, app, _| cluster.move_app(app, "b").unwrap(),
    ];
    for stop in stops {
        on_one_and_four_shards(|shards| {
            let mut cluster = cluster(shards, |leaf| leaf.min_user_limit_percent(50.0));
            let rival = cluster.app(app_of("bob", "a"));
            let ask = cluster.want(rival, 1, gb(11));
            let app = cluster.app_wanting(app_of("ann", "a"), 99, gb(1));
            assert_eq!(cluster.held([app]), [6]);
            assert_at_limit(cluster.why(app), "ann", 5);
            stop(&cluster, rival, ask);
            assert_eq!(cluster.held([app]), [11]);
        });
    }
}

#[test]
fn active_users_split_the_queue_but_each_may_have_the_minimum_percent() {
    for (users, limit_gb) in [(1, 40), (2, 20), (3, 14), (4, 10), (8, 10)] {
        let config = by_memory([percent("a", 100.0).min_user_limit_percent(25.0)]);
        let mut cluster = Cluster::with_nodes(config, 1, Resources::new(40 * 1024 - 1, 1));
        (0..users)
            .for_each(|it| _ = cluster.app_wanting(app_of(&format!("u{it}"), "a"), 99, gb(1)));
        let leaf = cluster.figures("a");
        assert_eq!(*leaf.user("u0").unwrap().limit(), memory_limit(limit_gb), "{users} users");
        assert!(leaf.users().iter().all(|user| in_gb(user.used()) <= limit_gb as f64 + 1.0));
    }
}

#[test]
fn a_weight_multiplies_a_users_limit() {
    on_one_and_four_shards(|shards| {
        let weighted = |leaf: QueueConfig| leaf.user_weight("ann", 2.0).user_weight("bob", 0.55);
        let mut cluster = cluster(shards, weighted);
        let apps =
            ["ann", "bob", "cy"].map(|user| cluster.app_wanting(app_of(user, "a"), 99, gb(1)));
        assert_eq!(cluster.held(apps), [21, 6, 11]);
        assert_at_limit(cluster.why(apps[1]), "bob", 5);
        cluster.reconfigure(with_leaf(|leaf| weighted(leaf).user_weight("bob", 0.6)));
        assert_eq!(cluster.held(apps), [21, 7, 11]);
    });
}

#[test]
fn the_settings_are_inherited() {
    let root = queue("root").user_limit_factor(1.5).user_weight("ann", 2.0);
    let mut cluster = Cluster::with_nodes(with_leaf(|leaf| leaf).queue(root), 4, gb(10));
    let app = cluster.app_wanting(app_of("ann", "a"), 99, gb(1));
    assert_at_limit(cluster.why(app), "ann", 30);
}

#[test]
fn under_the_dominant_calculator_cores_reach_the_limit() {
    on_one_and_four_shards(|shards| {
        let config = by_dominant_share([percent("a", 25.0), percent("b", 75.0)]);
        let mut cluster = Cluster::with_nodes(config.shards(shards), 4, gb(10));
        let app = cluster.app(app_of("ann", "a"));
        cluster.want(app, 99, Resources::new(1024, 4));
        assert_eq!(cluster.held([app]), [3]);
        let Reason::UserLimit { shortfall, .. } = cluster.why(app) else { panic!() };
        assert_eq!((shortfall.resource(), shortfall.amount()), ("vcores", 2000));
    });
}

#[test]
fn headroom_is_the_least_of_the_users_room_and_the_queues() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf.max(gb(15)));
        let app = cluster.app_wanting(app_of("ann", "a"), 3, gb(1));
        let mut headroom_after = |spec, count| {
            cluster.app_wanting(spec, count, gb(1));
            cluster.settle();
            in_gb(&cluster.headroom(app).unwrap())
        };
        assert_eq!(headroom_after(app_of("ann", "a"), 1), 6.0);
        assert_eq!(headroom_after(app_of("bob", "a"), 7), 4.0);
        assert_eq!(headroom_after(app_of("bob", "b"), 27), 2.0);
        assert_eq!(headroom_after(app_of("bob", "b"), 9), 0.0);
    });
}

/// A shard with a thousand containers does not publish a change of five.
#[test]
fn a_user_is_not_stopped_for_what_another_shard_has_yet_to_publish() {
    let queues = [elastic("a", 10.0).min_user_limit_percent(1.0), elastic("b", 90.0)];
    let mut cluster = Cluster::new(by_memory(queues).shards(2));
    let nodes = cluster.nodes(2, gb(1000));
    let full = cluster.app_wanting(app_of("bob", "b"), 9999, gb(1));
    cluster.settle();
    let starved = cluster.app_wanting(app_of("ann", "a"), 99, gb(1));
    assert_eq!(cluster.held([full, starved]), [2000, 0]);
    for (shard, node) in nodes.into_iter().enumerate() {
        let here = cluster.running().iter().filter(|it| it.node() == node);
        here.take(5).for_each(|container| cluster.release(container.id()).unwrap());
        let served: Vec<_> =
            grants_in(cluster.pass(shard).unwrap()).iter().map(|it| it.app()).collect();
        assert_eq!(served, [starved; 5], "on shard {shard}");
    }
}

#[test]
fn many_users_split_the_leaf_evenly_and_those_who_stay_get_what_the_others_leave() {
    let config = by_memory([elastic("a", 100.0).min_user_limit_percent(1.0)]);
    on_nodes(4, gb(100), config, |cluster| {
        let apps: Vec<_> = (0..40)
            .map(|it| cluster.app_wanting(app_of(&format!("u{it}"), "a"), 999, gb(1)))
            .collect();
        let range = |cluster: &mut Cluster, apps: &[AppId]| {
            let held: Vec<_> = apps.iter().map(|&app| cluster.held([app])[0]).collect();
            (held.iter().sum::<usize>(), held.into_iter().max().unwrap())
        };
        // The limit is at most 400 GB over their number, and a user's last container may pass it.
        assert_eq!(range(cluster, &apps), (400, 11));

        apps[..30].iter().for_each(|&app| cluster.finish(app).unwrap());
        assert_eq!(range(cluster, &apps[30..]), (400, 41));
    });
}

/// The last grant lifts the limit from 4 GB to 5, and the next release lowers it again.
#[test]
fn on_a_full_cluster_users_are_not_let_in_only_to_be_refused_again() {
    let config = by_memory([elastic("a", 100.0).min_user_limit_percent(1.0)]);
    let mut cluster = Cluster::with_nodes(config, 4, gb(100));
    let apps: Vec<_> = (0..100)
        .map(|it| cluster.app_wanting(app_of(&format!("u{it}"), "a"), 999, gb(1)))
        .collect();
    assert_eq!(cluster.held([apps[0], apps[79], apps[80]]), [5, 5, 0]);
    let before = cluster.metrics().limit_refusals();

    for _ in 0..10 {
        cluster.release_oldest_of(apps[79], 1);
        assert_eq!(cluster.held([apps[79]]), [5]);
    }

    let refusals = cluster.metrics().limit_refusals() - before;
    assert!(refusals <= 10, "{refusals}");
}

#[test]
fn two_users_of_different_dominant_types_both_grow_past_the_guarantee() {
    on_one_and_four_shards(|shards| {
        let leaf = percent("a", 20.0).min_user_limit_percent(50.0).user_limit_factor(None);
        let config = by_dominant_share([leaf, percent("b", 80.0)]).shards(shards);
        let mut cluster = Cluster::with_nodes(config, 4, Resources::new(102_400, 100));
        let apps = [("ann", Resources::new(4096, 1)), ("bob", Resources::new(1024, 4))]
            .map(|(user, size)| cluster.app_wanting(app_of(user, "a"), 50, size));
        assert_eq!(cluster.held(apps), [50, 50]);
    });
}

#[test]
fn a_guarantees_fraction_of_a_core_counts_for_nothing_among_whole_containers() {
    // Half of 15 cores is 7, as in YARN, and the user's last container passes that.
    let config = by_dominant_share([percent("a", 50.0), elastic("b", 50.0)]);
    let mut cluster = Cluster::new(config.min_container(gb(1)));
    cluster.node(gb(15));
    let app = cluster.app_wanting(app_of("ann", "a"), 99, gb(1));
    assert_eq!(cluster.held([app]), [8]);
}

#[test]
fn a_user_at_their_limit_in_gpus_still_gets_memory() {
    let mut config =
        by_dominant_share([elastic("a", 10.0).min_user_limit_percent(50.0), elastic("b", 90.0)]);
    let gpu = config.resource_type("yarn.io/gpu");
    let mut cluster = Cluster::with_nodes(config.min_container(gb(1)), 1, gb(100).with(gpu, 4));
    // Each has half of the GPUs, and so may have half of every type.
    let apps = ["ann", "bob"].map(|user| cluster.launch(app_of(user, "a"), 2, gb(1).with(gpu, 1)));
    cluster.want(apps[1], 1, gb(1).with(gpu, 1));
    let plain = cluster.launch(app_of("ann", "a"), 30, gb(1));
    assert_eq!(cluster.held([apps[0], apps[1], plain]), [2, 2, 30]);
}

#[test]
fn a_sole_user_of_little_weight_is_not_stopped_by_a_rounded_gpu() {
    let mut config =
        by_dominant_share([elastic("a", 1.0).user_weight("ann", 0.5), elastic("b", 99.0)]);
    let gpu = config.resource_type("yarn.io/gpu");
    let mut cluster = Cluster::with_nodes(config.min_container(gb(1)), 1, gb(800).with(gpu, 40));
    let app = cluster.launch(app_of("ann", "a"), 20, gb(3));
    assert_eq!(cluster.held([app]), [20]);
}
