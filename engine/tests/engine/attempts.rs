use allotter::*;

use crate::fixture::*;

fn managed() -> AppSpec {
    AppSpec::new().master(gb(1))
}

/// For each container that the next passes release for its attempt's end, whether it is a master.
fn ended(cluster: &mut Cluster) -> Vec<bool> {
    let ended = cluster.settle().into_iter().filter_map(|event| match event {
        Event::Released(container, ReleaseReason::AttemptEnded) => Some(container.is_master()),
        _ => None,
    });
    let mut ended: Vec<_> = ended.collect();
    ended.sort();
    ended
}

#[test]
fn the_old_master_goes_and_the_workers_stay_or_go() {
    for (workers, expected) in
        [(Workers::Keep, vec![true]), (Workers::Release, vec![false, false, true])]
    {
        on_slots(8, Config::new(), |cluster| {
            let app = cluster.launch(managed(), 2, gb(1));
            assert_eq!(cluster.new_attempt(app, workers, Time::ZERO), Ok(2));
            assert_eq!(ended(cluster), expected);
            assert_eq!(cluster.held([app]), [4 - expected.len()]);
            assert_eq!(*cluster.figures("default").am_used(), gb(1));
            cluster.finish(app).unwrap();
            cluster.assert_empty();
        });
    }
}

#[test]
fn the_old_masters_charge_is_returned_however_often_it_fails() {
    let config = Config::new().default_policy(Policy::Drf).default_max_am_share(0.25);
    on_slots(4, config, |cluster| {
        let app = cluster.launch(managed(), 0, gb(1));
        for attempt in 2..8 {
            if attempt % 2 == 0 {
                cluster.release_newest_of(app);
            }
            cluster.new_attempt(app, Workers::Keep, Time::ZERO).unwrap();
            assert_eq!(cluster.held([app]), [1]);
            assert_eq!(cluster.status(app).unwrap().attempt(), attempt);
            assert_eq!(cluster.metrics().granted(), u64::from(attempt));
        }
    });
}

#[test]
fn the_old_asks_are_closed_and_the_new_ones_wait_for_the_new_master() {
    on_slots(4, Config::new(), |cluster| {
        let app = cluster.launch(managed(), 0, gb(1));
        let old = cluster.want(app, 1, gb(2));
        cluster.reconfigure(Config::new().default_max_am_share(0.0));
        cluster.new_attempt(app, Workers::Keep, Time::ZERO).unwrap();
        assert_eq!(cluster.pending(old), Err(Error::UnknownAsk(old)));

        let new = cluster.want(app, 2, gb(1));
        assert_eq!(cluster.held([app]), [0]);
        assert!(matches!(cluster.why_ask_pending(new), Ok(Reason::MasterPending(_))));
        cluster.reconfigure(Config::new());
        assert_eq!(cluster.held([app]), [3]);
    });
}

#[test]
fn attempts_between_two_passes_leave_one_master_and_release_what_any_of_them_did() {
    on_slots(8, Config::new(), |cluster| {
        let app = cluster.launch(managed(), 2, gb(1));
        for workers in [Workers::Keep, Workers::Release, Workers::Keep] {
            cluster.new_attempt(app, workers, Time::ZERO).unwrap();
        }
        assert_eq!(ended(cluster), [false, false, true]);
        assert_eq!(cluster.held([app]), [1]);
    });
}

#[test]
fn an_app_keeps_its_place_among_the_running_and_in_the_order() {
    let leaf = queue("a").policy(Policy::Fifo).max_running_apps(2);
    on_slots(4, fair([leaf]), |cluster| {
        let apps = [(); 3].map(|()| cluster.launch("a", 9, gb(1)));
        cluster.new_attempt(apps[0], Workers::Release, Time::ZERO).unwrap();
        cluster.want(apps[0], 3, gb(1));
        assert_eq!(cluster.held(apps), [3, 1, 0]);
    });
}

#[test]
fn a_master_goes_where_its_attempt_prefers_and_waits_if_that_insists() {
    on_one_and_four_shards(|shards| {
        let mut cluster =
            Cluster::with_nodes(Config::new().shards(shards).default_max_am_share(None), 4, gb(1));
        let near = containers(1, gb(1)).prefer_host(cluster.nodes[2]).relax_locality(false);
        let apps = [(); 2].map(|()| {
            let app = cluster.app(AppSpec::new().master(gb(1)).defer_master());
            cluster.new_attempt_near(app, Workers::Keep, &near, Time::ZERO).unwrap();
            cluster.settle();
            app
        });
        assert_eq!(cluster.spread_of(apps[0]), [0, 0, 1, 0]);
        assert_eq!(cluster.held(apps), [1, 0]);
    });
}
