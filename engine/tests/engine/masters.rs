use allotter::*;

use crate::fixture::*;

fn managed(leaf: &str) -> AppSpec {
    in_queue(leaf).master(gb(1))
}

fn drf(tree: impl IntoIterator<Item = QueueConfig>) -> Config {
    fair(tree).default_policy(Policy::Drf)
}

/// Runs ten apps that each ask for a worker once their master has started, and end once they
/// have it. Gives those that never end.
fn run_ten_apps(cluster: &mut Cluster) -> Vec<AppId> {
    let submit = |_| cluster.submit(&managed("default"), Time::ZERO).unwrap();
    let mut unfinished: Vec<_> = (0..10).map(submit).collect();
    for _ in 0..100 {
        let events = cluster.settle();
        if events.is_empty() {
            return unfinished;
        }
        for event in events {
            match event {
                Event::Granted(it) if it.is_master() => _ = cluster.want(it.app(), 1, gb(1)),
                Event::Granted(worker) => {
                    cluster.finish(worker.app()).unwrap();
                    unfinished.retain(|&app| app != worker.app());
                }
                _ => {}
            }
        }
    }
    panic!("the events never stop");
}

#[test]
fn ten_apps_with_a_master_and_a_worker_finish_on_ten_slots() {
    for policy in [Policy::Fair, Policy::Drf, Policy::Fifo] {
        on_slots(10, Config::new().default_policy(policy), |cluster| {
            assert_eq!(run_ten_apps(cluster), []);
            assert_eq!(cluster.metrics().granted(), 20);
            cluster.assert_empty();
        });
    }
}

#[test]
fn the_ten_apps_deadlock_with_the_limit_off() {
    on_slots(10, Config::new().default_max_am_share(None), |cluster| {
        let stuck = run_ten_apps(cluster);
        assert_eq!((stuck.len(), cluster.running().len()), (10, 10));
        assert!(cluster.running().iter().all(Container::is_master));
        for app in stuck {
            assert!(matches!(cluster.why_pending(app), Ok(Reason::NoRoom { .. })));
        }
    });
}

#[test]
fn a_master_comes_first_and_the_other_asks_wait_for_it() {
    on_slots(4, Config::new().default_max_am_share(None), |cluster| {
        let app = cluster.submit(&AppSpec::new().master(gb(2)), Time::ZERO).unwrap();
        let ask = cluster.want(app, 4, gb(1));
        assert_eq!(cluster.held([app]), [0]);
        let reason = cluster.why_ask_pending(ask).unwrap().to_string();
        assert!(reason.starts_with("its master has not started: no node could ever"), "{reason}");

        cluster.node(gb(2));
        let kinds: Vec<_> = cluster.running().iter().map(|it| (it.is_master(), it.ask())).collect();
        assert_eq!(kinds[0], (true, None));
        assert_eq!(kinds[1..], [(false, Some(ask)); 4]);
    });
}

#[test]
fn the_limit_is_named_and_lifted_by_a_finish_a_node_or_a_reload() {
    let config = |fraction: f64| drf([queue("a").max_am_share(fraction)]);
    on_slots(8, config(0.25), |cluster| {
        let apps = [(); 5].map(|()| cluster.launch(managed("a"), 0, gb(1)));
        assert_eq!(cluster.held(apps), [1, 1, 0, 0, 0]);
        assert_eq!(
            cluster.why(apps[2]).to_string(),
            r#"the limit on masters in queue "root.a" is 1024 memory-mb short (3072 needed, 2048 available)"#
        );
        cluster.finish(apps[0]).unwrap();
        assert_eq!(cluster.held(apps), [0, 1, 1, 0, 0]);
        cluster.node(gb(4));
        assert_eq!(cluster.held(apps), [0, 1, 1, 1, 0]);
        cluster.reconfigure(config(1.0));
        assert_eq!(cluster.held(apps), [0, 1, 1, 1, 1]);
    });
}

#[test]
fn the_limit_rises_when_a_sibling_queue_goes_idle() {
    on_slots(4, drf([queue("a"), queue("b")]), |cluster| {
        let sibling = cluster.launch("b", 0, gb(1));
        let apps = [(); 3].map(|()| cluster.launch(managed("a"), 0, gb(1)));
        assert_eq!(cluster.held(apps), [1, 0, 0]);
        cluster.finish(sibling).unwrap();
        assert_eq!(cluster.held(apps), [1, 1, 0]);
    });
}

#[test]
fn there_is_no_exception_for_the_first_master_and_an_unmanaged_app_is_exempt() {
    on_slots(4, drf([queue("a").max_am_share(0.1)]), |cluster| {
        let apps = [managed("a"), in_queue("a")].map(|spec| cluster.launch(spec, 2, gb(1)));
        assert_eq!(cluster.held(apps), [0, 2]);
        assert!(
            cluster
                .why(apps[0])
                .to_string()
                .ends_with("614 memory-mb short (1024 needed, 410 available)")
        );
        assert_eq!(*cluster.figures("a").am_used(), Resources::ZERO);
    });
}

#[test]
fn under_fair_the_limit_in_vcores_follows_the_free_ones() {
    on_nodes(4, Resources::new(8192, 1), fair([queue("a"), queue("b")]), |cluster| {
        let first = cluster.launch(managed("a"), 0, gb(1));
        let other = cluster.launch("b", 1, gb(1));
        let second = cluster.launch(managed("a"), 0, gb(1));
        assert!(
            cluster.why(second).to_string().ends_with("1 vcores short (2 needed, 1 available)")
        );
        cluster.release_newest_of(other);
        assert_eq!(cluster.held([first, second]), [1, 1]);
    });
}

#[test]
fn a_master_that_the_limit_holds_does_not_hold_up_workers_or_a_smaller_master() {
    on_nodes(4, gb(3), drf([queue("a").max_am_share(0.25)]), |cluster| {
        let apps = [2, 2, 1].map(|size| cluster.launch(in_queue("a").master(gb(size)), 2, gb(1)));
        assert_eq!(cluster.held(apps), [3, 0, 3]);
    });
}

#[test]
fn a_limit_that_rises_before_the_news_arrives_still_wakes_the_master_that_it_refused() {
    let mut cluster = Cluster::new(Config::new().shards(2));
    // With so many containers, the shard tells the other of one release only a pass later.
    cluster.node_on(1, Resources::new(100, 10));
    let other = cluster.launch(AppSpec::new(), 0, gb(1));
    cluster.want(other, 99, Resources::new(1, 0));
    cluster.want(other, 1, Resources::new(1, 10));
    cluster.settle();
    cluster.node_on(0, Resources::new(16_384, 6));
    // Of no CPU. The limit for a leaf's first master does not follow what is free.
    cluster.launch(AppSpec::new().master(Resources::new(512, 0)), 0, gb(1));
    let large = cluster.launch(AppSpec::new().master(gb(4)), 0, gb(1));
    assert!(cluster.why(large).to_string().ends_with("1 vcores short (4 needed, 3 available)"));

    cluster.release_newest_of(other);
    cluster.pass(1);
    let small = cluster.submit(&managed("default"), Time::ZERO).unwrap();
    cluster.pass(0);
    assert_eq!(cluster.held([large, small]), [1, 1]);
}

#[test]
fn a_share_of_under_half_a_core_lets_a_master_of_two_start() {
    let config = drf([queue("small").weight(1.0), queue("large").weight(300.0)]);
    let mut cluster = Cluster::with_nodes(config, 1, Resources::new(10_240_000, 100));
    cluster.launch("large", 1, gb(1));
    let spec = in_queue("small").master(Resources::new(1024, 2));
    let app = cluster.submit(&spec, Time::ZERO).unwrap();
    assert_eq!(cluster.held_in_the_end([app]), [1]);
}

#[test]
fn the_limit_on_masters_counts_the_share_to_the_nearest_core() {
    // Half of 2.4 cores rounds up to one, and half of 2.6 to two.
    for (weight, masters) in [(24.0, 1), (26.0, 2)] {
        let config = drf([queue("a").weight(weight), queue("b").weight(1000.0 - weight)]);
        let mut cluster = Cluster::with_nodes(config, 1, Resources::new(10_240_000, 100));
        cluster.launch("b", 1, gb(1));
        let spec = in_queue("a").master(Resources::new(1024, 1));
        let apps = [(); 3].map(|()| cluster.submit(&spec, Time::ZERO).unwrap());
        assert_eq!(cluster.held_in_the_end(apps).iter().sum::<usize>(), masters);
    }
}
