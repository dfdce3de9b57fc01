//! A booked start, and who may pass it.

use super::*;

fn easy() -> Config {
    Config::new().backfill(Backfill::Easy)
}

fn booked_start(cluster: &Cluster, app: AppId) -> Option<Time> {
    match cluster.why_pending(app).unwrap() {
        Reason::Booked { start, .. } => start,
        other => panic!("{other}"),
    }
}

#[test]
fn others_pass_only_if_they_end_in_time_or_leave_enough() {
    on_slots(10, easy(), |cluster| {
        let running = cluster.launch_gang("default", lasting(6, 100));
        let wide = cluster.launch_gang("default", lasting(9, 50));
        assert_eq!(booked_start(cluster, wide), Some(second(100)));
        let later = [(2, 101), (2, 100), (1, 5000), (1, 5000)]
            .map(|(count, time)| cluster.launch_gang("default", lasting(count, time)));
        assert_eq!(later.map(|it| cluster.count_of(it)), [0, 2, 1, 0]);
        assert!(
            matches!(cluster.why_pending(later[3]), Ok(Reason::BehindGang { app, .. }) if app == wide)
        );
        assert!(matches!(
            cluster.why_pending(later[0]),
            Ok(Reason::NoRoomForGang { members: 2, room_for: 1, .. })
        ));
        [running, later[1]].into_iter().for_each(|it| cluster.finish_at(it, 100));
        assert_eq!(cluster.start_of(wide), Some(second(100)));
        assert_eq!(cluster.metrics().gangs().backfilled(), 2);
    });
}

#[test]
fn with_backfill_off_nobody_passes() {
    on_slots(4, Config::new().backfill(Backfill::Off), |cluster| {
        let apps = [(2, 100), (4, 100), (1, 1)]
            .map(|(count, time)| cluster.launch_gang("default", lasting(count, time)));
        assert_eq!(apps.map(|it| cluster.count_of(it)), [2, 0, 0]);
    });
}

#[test]
fn a_plain_ask_uses_kept_room_only_with_an_estimate_that_ends_in_time() {
    on_slots(4, easy(), |cluster| {
        cluster.launch_gang("default", lasting(1, 100));
        cluster.launch_gang("default", lasting(4, 100));
        let apps = [None, Some(101), Some(100)].map(|estimate| {
            let app = cluster.app("default");
            cluster.request(
                app,
                estimate.map(secs).into_iter().fold(containers(2, gb(1)), AskSpec::estimate),
            );
            app
        });
        assert_eq!(apps.map(|it| cluster.count_of(it)), [0, 0, 2]);
    });
}

#[test]
fn an_early_end_brings_the_booking_forward() {
    on_slots(4, easy(), |cluster| {
        let [_, long] = [100, 900].map(|time| cluster.launch_gang("default", lasting(2, time)));
        let wide = cluster.launch_gang("default", lasting(4, 10));
        assert_eq!(booked_start(cluster, wide), Some(second(900)));
        cluster.finish_at(long, 10);
        assert_eq!(booked_start(cluster, wide), Some(second(100)));
    });
}

#[test]
fn a_booking_survives_an_overrun() {
    on_slots(4, easy(), |cluster| {
        let late = cluster.launch_gang("default", lasting(2, 100));
        let wide = cluster.launch_gang("default", lasting(4, 10));
        cluster.run_until(second(500));
        let short = cluster.launch_gang("default", lasting(1, 1));
        assert_eq!(cluster.count_of(short), 0);
        cluster.finish_at(late, 600);
        assert_eq!(cluster.start_of(wide), Some(second(600)));
    });
}

#[test]
fn without_estimates_a_stream_of_small_work_does_not_starve_a_wide_gang() {
    for is_plain in [false, true] {
        on_slots(4, Config::new(), |cluster| {
            let small = |cluster: &mut Cluster| match is_plain {
                true => cluster.launch("default", 1, gb(1)),
                false => cluster.launch_gang("default", gang(1)),
            };
            let first = [(); 4].map(|()| small(cluster));
            let wide = cluster.launch_gang("default", gang(4));
            for (hour, app) in (1..).zip(first) {
                small(cluster);
                cluster.finish_at(app, hour * 3600);
            }
            assert_eq!(cluster.start_of(wide), Some(second(4 * 3600)));
        });
    }
}

#[test]
fn a_gang_that_waits_for_a_service_does_not_keep_the_cluster_idle_for_ever() {
    on_slots(4, Config::new(), |cluster| {
        let service = cluster.launch("default", 1, gb(1));
        let wide = cluster.launch_gang("default", gang(4));
        let others = [cluster.launch("default", 1, gb(1)), cluster.launch_gang("default", gang(2))];
        cluster.run();
        assert_eq!(
            (others.map(|it| cluster.count_of(it)), cluster.now),
            ([1, 2], second(6 * 3600))
        );
        others.into_iter().chain([service]).for_each(|it| cluster.finish_at(it, 7 * 3600));
        assert_eq!(cluster.count_of(wide), 4);
    });
}

#[test]
fn the_booking_goes_to_the_queue_that_is_furthest_below_its_share() {
    let config = easy().queue(QueueConfig::new("a")).queue(QueueConfig::new("b"));
    on_slots(4, config, |cluster| {
        cluster.launch_gang("a", lasting(3, 100));
        let apps = ["a", "b"].map(|queue| cluster.app(queue));
        apps.iter()
            .for_each(|&app| _ = cluster.ask_gang(app, &lasting(4, 10), cluster.now).unwrap());
        cluster.settle();
        assert_eq!(booked_start(cluster, apps[1]), Some(second(100)));
    });
}

#[test]
fn a_gang_that_ends_in_time_passes_one_that_waits_for_a_maximum() {
    on_slots(20, easy().queue(QueueConfig::new("a").max(gb(4))), |cluster| {
        let apps = [(2, 100), (4, 10), (1, 101), (2, 100)]
            .map(|(count, time)| cluster.launch_gang("a", lasting(count, time)));
        assert_eq!(apps.map(|it| cluster.count_of(it)), [2, 0, 0, 2]);
    });
}

#[test]
fn by_default_less_work_goes_first_as_the_users_last_gangs_suggest() {
    for (backfill, is_quick_first) in [(Backfill::SmallFirst, true), (Backfill::Easy, false)] {
        on_slots(2, Config::new().backfill(backfill), |cluster| {
            let of = |user: &str| AppSpec::new().user(user);
            let earlier = cluster.launch_gang(of("quick"), lasting(2, 9000));
            cluster.finish_at(earlier, 10);
            let running = cluster.launch_gang(of("other"), lasting(2, 100));
            let waiting = [("other", 5000), ("quick", 9000)]
                .map(|(user, time)| cluster.launch_gang(of(user), lasting(2, time)));
            cluster.run_until(second(110));
            cluster.finish_at(running, 110);
            assert_eq!(cluster.count_of(waiting[usize::from(is_quick_first)]), 2);
        });
    }
}

#[test]
fn a_booking_that_has_waited_long_yields_to_no_smaller_gang() {
    on_slots(2, Config::new(), |cluster| {
        let running = cluster.launch_gang("default", lasting(2, 6000));
        let wide = cluster.launch_gang("default", lasting(2, 100));
        cluster.run_until(second(3600 + 16 * 100));
        cluster.launch_gang("default", lasting(1, 1));
        cluster.finish_at(running, 6000);
        assert_eq!(cluster.count_of(wide), 2);
    });
}

#[test]
fn nobody_passes_a_booking_that_is_overdue() {
    on_slots(2, easy(), |cluster| {
        cluster.launch_gang("default", lasting(1, 10));
        cluster.run_until(second(20));
        cluster.launch_gang("default", lasting(2, 10));
        let instant = cluster.launch_gang("default", lasting(1, 0));
        assert_eq!(cluster.count_of(instant), 0);
    });
}

#[test]
fn a_maximum_is_kept_for_an_old_gang_although_another_queue_has_the_booking() {
    let config =
        easy().queue(QueueConfig::new("capped").max(gb(4))).queue(QueueConfig::new("open"));
    on_slots(8, config, |cluster| {
        let small = cluster.launch_gang("capped", lasting(1, 10_000));
        cluster.launch_gang("open", lasting(3, 50_000));
        cluster.launch_gang("open", lasting(8, 10));
        let wide = cluster.launch_gang("capped", lasting(4, 10));
        cluster.run_until(second(4000));
        let late = cluster.launch_gang("capped", lasting(1, 20_000));
        assert_eq!(cluster.count_of(late), 0);
        cluster.finish_at(small, 10_000);
        assert_eq!(cluster.start_of(wide), Some(second(10_000)));
    });
}

#[test]
fn a_gang_waits_out_the_masters_in_its_way_and_lets_their_apps_finish() {
    for backfill in [Backfill::Off, Backfill::SmallFirst] {
        on_slots(4, Config::new().backfill(backfill), |cluster| {
            let managed = || AppSpec::new().master(gb(1));
            let first = cluster.app(managed());
            cluster.settle();
            let wide = cluster.launch_gang("default", gang(4));
            assert_eq!(booked_start(cluster, wide), None);
            let late = cluster.app(managed());
            cluster.ask(first, &containers(1, gb(1)), cluster.now).unwrap();
            cluster.ask_gang(first, &gang(2), cluster.now).unwrap();
            cluster.settle();
            assert_eq!([first, late].map(|it| cluster.count_of(it)), [4, 0]);
            cluster.finish_at(first, 10);
            assert_eq!(cluster.start_of(wide), Some(second(10)));
        });
    }
}

#[test]
fn a_gang_whose_app_holds_a_master_keeps_its_booking() {
    on_slots(5, Config::new(), |cluster| {
        let first = cluster.launch_gang("default", lasting(2, 100));
        let wide = cluster.launch_gang(AppSpec::new().master(gb(1)), lasting(4, 1000));
        let late = cluster.launch_gang("default", lasting(2, 500));
        assert_eq!(cluster.count_of(late), 0);
        cluster.finish_at(first, 100);
        assert_eq!(cluster.start_of(wide), Some(second(100)));
    });
}

#[test]
fn equal_and_very_long_estimates_still_give_a_booking_that_holds() {
    const DECADE: u64 = 10 * 365 * 86_400;
    on_slots(4, easy(), |cluster| {
        cluster.launch_gang("default", lasting(2, DECADE));
        let wide = cluster.launch_gang("default", lasting(4, DECADE));
        cluster.run_until(second(86_400));
        let late = cluster.launch_gang("default", lasting(1, DECADE));
        assert_eq!(
            (booked_start(cluster, wide), cluster.count_of(late)),
            (Some(second(DECADE)), 0)
        );
    });
}

#[test]
fn a_gang_books_in_its_own_partition_alone() {
    let whole = |name| QueueConfig::new(name).label_capacity("gpu", Capacity::percent(100.0));
    let config = Config::capacity(Calculator::Dominant).label("gpu").queue(whole("root"));
    let mut cluster =
        Cluster::with_nodes(config.queue(whole("a").capacity(Capacity::percent(100.0))), 2, gb(1));
    cluster.nodes_with(2, gb(1), |node| node.label("gpu"));
    let members = |count, label| containers(count, gb(1)).estimate(secs(100)).label(label);
    let [_, wide] = [1, 2]
        .map(|count| cluster.launch_gang("a", GangSpec::new().members(members(count, "gpu"))));
    let plain = cluster.launch_gang("a", lasting(2, 5000));
    assert_eq!([wide, plain].map(|it| cluster.count_of(it)), [0, 2]);
    let both = lasting(1, 1).members(members(1, "gpu"));
    assert!(matches!(cluster.ask_gang(plain, &both, cluster.now), Err(Error::BadGang(_))));
}
