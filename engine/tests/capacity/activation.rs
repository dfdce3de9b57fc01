//! Activating apps under the limits on masters.

use allotter::*;

use crate::fixture::*;

fn config(leaf: impl Fn(QueueConfig) -> QueueConfig) -> Config {
    by_memory([leaf(percent("a", 50.0)), elastic("b", 50.0)])
}

/// Of 40 GB, the masters in `a` may have 4, and one user's 2.
fn cluster(shards: usize, leaf: impl Fn(QueueConfig) -> QueueConfig) -> Cluster {
    Cluster::with_nodes(config(leaf).shards(shards), 4, gb(10))
}

fn master_of(user: &str, size_gb: u64) -> AppSpec {
    app_of(user, "a").master(gb(size_gb))
}

#[track_caller]
fn assert_over(reason: Reason, of_user: Option<&str>, needed_gb: u64, limit_gb: u64) {
    let Reason::MasterLimit { queue, user, shortfall, .. } = reason else { panic!("{reason}") };
    assert_eq!((&*queue, user.as_deref()), ("root.a", of_user));
    assert_eq!((shortfall.needed(), shortfall.available()), (needed_gb * 1024, limit_gb * 1024));
}

#[test]
fn the_queues_limit_is_lifted_by_a_finish_by_nodes_and_by_a_reload() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let apps =
            ["u", "v", "w", "x", "y"].map(|user| cluster.app_wanting(master_of(user, 2), 1, gb(1)));
        assert_eq!(cluster.held(apps), [2, 2, 0, 0, 0]);
        assert_over(cluster.why(apps[2]), None, 6, 4);
        let counts = cluster.figures("a").apps();
        assert_eq!((counts.active(), counts.inactive()), (2, 3));

        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 2, 2, 0, 0]);
        cluster.nodes(3, gb(8));
        assert_eq!(cluster.held(apps), [0, 2, 2, 2, 0]);
        cluster.reconfigure(config(|leaf| leaf.max_am_share(None)));
        assert_eq!(cluster.held(apps), [0, 2, 2, 2, 2]);
    });
}

#[test]
fn a_users_limit_holds_only_that_user_and_is_lifted_by_a_finish_and_by_the_factor() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let apps = ["ann", "ann", "ann", "ann", "bob"].map(|user| cluster.app(master_of(user, 1)));
        assert_eq!(cluster.held(apps), [1, 1, 0, 0, 1]);
        assert_over(cluster.why(apps[2]), Some("ann"), 3, 2);
        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 1, 1, 0, 1]);
        cluster.reconfigure(config(|leaf| leaf.user_limit_factor(1.5)));
        assert_eq!(cluster.held(apps), [0, 1, 1, 1, 1]);
    });
}

#[test]
fn a_users_limit_rises_when_another_user_leaves() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf.min_user_limit_percent(10.0));
        let apps = ["bob", "ann", "ann"].map(|user| cluster.app(master_of(user, 1)));
        assert_over(cluster.why(apps[2]), Some("ann"), 2, 1);
        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 1, 1]);
    });
}

#[test]
fn a_user_who_waits_behind_another_is_let_in_by_whatever_gives_them_room() {
    let leaf = |it: QueueConfig| it.min_user_limit_percent(1.0).max_am_share(0.4);
    for way in ["own finish", "a user leaves", "nodes", "weight"] {
        // Masters may have 8 GB or more, and each of four users 2.
        let mut cluster = cluster(1, leaf);
        let running = ["ann", "bob", "cy", "di"].map(|user| cluster.app(master_of(user, 1)));
        let waiting = [("ann", 9), ("bob", 2)].map(|(it, size)| cluster.app(master_of(it, size)));
        assert_eq!(cluster.held(waiting), [0, 0]);
        match way {
            "own finish" => cluster.finish(running[1]).unwrap(),
            "a user leaves" => cluster.finish(running[3]).unwrap(),
            "nodes" => _ = cluster.nodes(2, gb(10)),
            _ => cluster.reconfigure(config(|it| leaf(it).user_weight("bob", 2.0))),
        }
        assert_eq!(cluster.held(waiting), [0, 1], "{way}");
    }
}

#[test]
fn the_first_app_of_the_queue_is_let_in_whatever_its_size_but_not_a_second_users() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let apps =
            [("ann", 1), ("bob", 3), ("cy", 9)].map(|(it, size)| cluster.app(master_of(it, size)));
        assert_eq!(cluster.held(apps), [1, 0, 0]);
        assert_over(cluster.why(apps[1]), Some("bob"), 3, 2);
        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 1, 0]);
        cluster.finish(apps[1]).unwrap();
        assert_eq!(cluster.held(apps), [0, 0, 1]);
    });
}

#[test]
fn a_smaller_master_passes_one_that_is_blocked() {
    let mut cluster = cluster(1, |leaf| leaf);
    let apps =
        [("u", 2), ("v", 1), ("w", 2), ("x", 1)].map(|(it, size)| cluster.app(master_of(it, size)));
    assert_eq!(cluster.held(apps), [1, 1, 0, 1]);
}

#[test]
fn recovered_apps_go_first_and_then_the_higher_priority() {
    let cluster = cluster(1, |leaf| leaf);
    let big = || master_of("ann", 5);
    let apps =
        [big(), big(), big(), big().priority(1), big().recovered()].map(|it| cluster.app(it));
    cluster.set_priority(apps[2], 2).unwrap();
    let is_active = |&at: &usize| cluster.status(apps[at]).is_ok_and(|it| it.is_active());
    let turns = apps.map(|_| {
        let active = (0..apps.len()).find(is_active).unwrap();
        cluster.finish(apps[active]).unwrap();
        active
    });
    assert_eq!(turns, [0, 4, 2, 3, 1]);
}

#[test]
fn an_empty_cluster_activates_nothing() {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::new(config(|leaf| leaf).shards(shards));
        let app = cluster.app(master_of("ann", 1));
        assert!(matches!(cluster.why(app), Reason::NoNodes { .. }));
        assert_eq!(cluster.figures("a").apps().inactive(), 1);
        cluster.nodes(1, gb(1));
        assert_eq!(cluster.held([app]), [1]);
    });
}

#[test]
fn a_master_is_charged_before_it_has_a_container_and_its_workers_wait_for_it() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let hog = cluster.app_wanting(app_of("bob", "b"), 39, gb(1));
        cluster.settle();
        let app = cluster.app(master_of("ann", 2));
        let ask = cluster.want(app, 1, gb(1));
        let leaf = cluster.figures("a");
        assert_eq!((leaf.am_used(), leaf.used()), (&gb(2), &Resources::ZERO));
        let Ok(Reason::MasterPending(cause)) = cluster.why_ask_pending(ask) else { panic!() };
        assert!(matches!(*cause, Reason::NoRoom { .. }));
        cluster.finish(hog).unwrap();
        assert_eq!(cluster.held([app]), [2]);
    });
}

#[test]
fn an_unmanaged_master_is_not_charged_and_does_not_wait() {
    let mut cluster = cluster(1, |leaf| leaf);
    let apps =
        [master_of("ann", 9), app_of("ann", "a")].map(|it| cluster.app_wanting(it, 1, gb(1)));
    assert_eq!(cluster.held(apps), [2, 1]);
    assert_eq!(*cluster.figures("a").am_used(), gb(9));
}

#[test]
fn the_queues_limit_follows_what_the_other_queues_leave() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let hog = cluster.app_wanting(app_of("bob", "b"), 30, gb(1));
        cluster.settle();
        let apps = ["u", "v", "w"].map(|user| cluster.app(master_of(user, 1)));
        assert_over(cluster.why(apps[2]), None, 3, 2);
        cluster.finish(hog).unwrap();
        assert_eq!(cluster.held(apps), [1, 1, 1]);
        assert_eq!(cluster.figures("a").am_limit(), Some(&memory_limit(4)));
    });
}

#[test]
fn under_the_dominant_calculator_every_type_limits_masters() {
    let config = by_dominant_share([percent("a", 100.0)]);
    let mut cluster = Cluster::with_nodes(config, 4, Resources::new(100 * 1024, 5));
    let apps = ["u", "v", "w"].map(|user| cluster.app(master_of(user, 1)));
    assert_eq!(cluster.held(apps), [1, 1, 0]);
    let Reason::MasterLimit { shortfall, .. } = cluster.why(apps[2]) else { panic!() };
    assert_eq!((shortfall.resource(), shortfall.available()), ("vcores", 2000));
}

#[test]
fn free_vcores_do_not_pull_the_limit_on_masters_under_the_guarantees_part_in_memory() {
    let queues = [elastic("a", 50.0), elastic("b", 50.0).max_am_share(0.2)];
    let mut cluster = Cluster::with_nodes(by_dominant_share(queues), 1, gb(100));
    cluster.launch("a", 10, Resources::new(8192, 1));
    // It could grow to 20 GB and 90 vcores, and is guaranteed 50 of each.
    let limit = cluster.figures("b").am_limit().cloned();
    assert_eq!(limit, Some(Resources::new(10 * 1024, 10)));
}

#[test]
fn gpus_that_others_hold_keep_no_master_out_of_a_leaf_with_a_smaller_maximum() {
    let few_cores = Limit::unlimited().with(ResourceType::CPU, 100_000);
    // Under the first maximum the masters have a tenth of it. Under the second, of the guarantee.
    for (max, active) in [(Limit::percent(50.0), 50), (few_cores, 5)] {
        let capped = percent("a", 5.0).max(max);
        let mut config = by_dominant_share([capped.user_limit_factor(100.0), elastic("b", 95.0)]);
        let gpu = config.resource_type("yarn.io/gpu");
        let mut cluster = Cluster::with_nodes(config, 1, gb(1000).with(gpu, 100));
        cluster.launch("b", 1, gb(1).with(gpu, 100));
        (0..60).for_each(|_| _ = cluster.app(in_queue("a").master(gb(1))));
        assert_eq!(cluster.figures("a").apps().active(), active);
    }
}
