//! A gang's minimum comes whole or not at all, under every limit.

use super::*;

fn two_teams() -> [Config; 2] {
    let team =
        |name| QueueConfig::new(name).capacity(Capacity::percent(50.0)).user_limit_factor(2.0);
    let fair = Config::new().queue(QueueConfig::new("a")).queue(QueueConfig::new("b"));
    [fair, Config::capacity(Calculator::Dominant).queue(team("a")).queue(team("b"))]
}

#[test]
fn two_gangs_that_each_want_the_cluster_run_in_turn() {
    for config in two_teams() {
        let config = config.preemption(Preemption::new()).reservations(Reservations::new());
        on_slots(8, config, |cluster| {
            let apps = ["a", "b"].map(|queue| cluster.app(queue));
            apps.iter().for_each(|&app| _ = cluster.ask_gang(app, &gang(8), cluster.now).unwrap());
            cluster.run_until(second(3600));
            assert_eq!(apps.map(|app| cluster.count_of(app)), [8, 0]);
            assert!(matches!(cluster.why_pending(apps[1]), Ok(Reason::Booked { start: None, .. })));
            let figures = cluster.metrics();
            assert_eq!((figures.gangs().waiting(), figures.pending_containers()), (1, 8));
            cluster.finish_at(apps[0], 3600);
            assert_eq!(cluster.count_of(apps[1]), 8);
            assert_eq!(cluster.audit.gangs[1].0.len(), 8);
            assert_eq!(
                (cluster.metrics().gangs().started(), cluster.metrics().gangs().booked()),
                (2, 0)
            );
        });
    }
}

#[test]
fn every_kind_of_member_must_fit() {
    on_nodes(2, gb(4), Config::new(), |cluster| {
        let blocker = cluster.launch("default", 1, gb(1));
        let spec = gang(1).members(containers(1, gb(4))).members(containers(1, gb(3)).tag(7));
        let app = cluster.launch_gang("default", spec);
        assert_eq!(cluster.count_of(app), 0);
        cluster.finish_at(blocker, 1);
        assert_eq!(cluster.containers_of(app).iter().filter(|it| it.is_essential()).count(), 3);
        assert_eq!(cluster.audit.gangs[0].0.iter().filter(|it| it.tag() == 7).count(), 1);
    });
}

#[test]
fn elastic_members_come_after_the_minimum_and_in_their_turn() {
    on_slots(6, Config::new(), |cluster| {
        let blocker = cluster.launch("default", 3, gb(1));
        let app = cluster.app("default");
        let spec = GangSpec::new().elastic_members(containers(9, gb(1)), 4);
        let ask = cluster.ask_gang(app, &spec, cluster.now).unwrap()[0];
        cluster.settle();
        assert_eq!((cluster.count_of(app), cluster.pending(ask)), (0, Ok(9)));
        cluster.finish_at(blocker, 1);
        let essential = cluster.containers_of(app).iter().filter(|it| it.is_essential()).count();
        assert_eq!((cluster.count_of(app), essential, cluster.pending(ask)), (6, 4, Ok(3)));
    });
}

#[test]
fn a_maximum_takes_all_or_none_and_is_kept_for_the_gang() {
    let config = Config::new().queue(QueueConfig::new("a").max(gb(4))).queue(QueueConfig::new("b"));
    on_slots(12, config, |cluster| {
        let first = cluster.launch("a", 2, gb(1));
        let wide = cluster.launch_gang("a", gang(4));
        assert!(matches!(
            cluster.why_pending(wide),
            Ok(Reason::QueueMaximum { can_never_run: false, .. })
        ));
        let (plain, small) = (cluster.launch("a", 1, gb(1)), cluster.launch_gang("a", gang(1)));
        let other = cluster.launch_gang("b", gang(6));
        assert_eq!([wide, plain, small, other].map(|it| cluster.count_of(it)), [0, 0, 0, 6]);
        assert!(
            matches!(cluster.why_pending(plain), Ok(Reason::QuotaReserved { app, .. }) if app == wide)
        );
        assert!(
            matches!(cluster.why_pending(small), Ok(Reason::BehindGang { app, .. }) if app == wide)
        );
        cluster.finish_at(first, 1);
        assert_eq!([wide, plain, small].map(|it| cluster.count_of(it)), [4, 0, 0]);
        cluster.finish_at(wide, 2);
        assert_eq!([plain, small].map(|it| cluster.count_of(it)), [1, 1]);
    });
}

#[test]
fn a_user_limit_takes_all_or_none() {
    let team = |name| QueueConfig::new(name).capacity(Capacity::percent(50.0));
    on_slots(
        8,
        Config::capacity(Calculator::Memory).queue(team("a")).queue(team("b")),
        |cluster| {
            // A user's last container may pass their limit of 4.
            let [over, within] = [6, 5].map(|count| cluster.launch_gang("a", gang(count)));
            assert_eq!([over, within].map(|it| cluster.count_of(it)), [0, 5]);
            assert!(matches!(cluster.why_pending(over), Ok(Reason::UserLimit { .. })));
        },
    );
}

#[test]
fn a_gang_waits_for_its_master() {
    on_slots(4, Config::new(), |cluster| {
        let app = cluster.launch_gang(AppSpec::new().master(gb(1)), gang(3));
        assert_eq!(cluster.count_of(app), 4);
        assert!(cluster.containers_of(app)[0].is_master());
    });
}

#[test]
fn a_gang_that_can_never_fit_says_so_before_any_pass_and_holds_nobody_up() {
    let config =
        Config::new().queue(QueueConfig::new("default")).queue(QueueConfig::new("low").max(gb(2)));
    on_slots(4, config, |cluster| {
        let [wide, capped] = [("default", 5), ("low", 3)].map(|(queue, count)| {
            cluster.ask_gang(cluster.app(queue), &gang(count), cluster.now).unwrap()[0]
        });
        assert!(matches!(
            cluster.why_ask_pending(wide),
            Ok(Reason::GangTooLarge { members: 5, room_for: 4, .. })
        ));
        assert!(matches!(
            cluster.why_ask_pending(capped),
            Ok(Reason::QueueMaximum { can_never_run: true, .. })
        ));
        let others = [cluster.launch_gang("default", gang(2)), cluster.launch("low", 2, gb(1))];
        assert_eq!(others.map(|it| cluster.count_of(it)), [2, 2]);
        cluster.run();
        others.into_iter().for_each(|it| cluster.finish_at(it, 1));
        cluster.node(gb(1));
        assert_eq!(cluster.pending(wide), Ok(0));
    });
}

#[test]
fn a_cancel_closes_every_kind_and_frees_what_was_kept() {
    on_slots(4, Config::new(), |cluster| {
        cluster.launch("default", 1, gb(1));
        let spec = gang(1).elastic_members(containers(5, gb(1)), 3);
        let asks = cluster.ask_gang(cluster.app("default"), &spec, cluster.now).unwrap();
        cluster.settle();
        let plain = cluster.launch("default", 3, gb(1));
        assert_eq!(cluster.count_of(plain), 0);
        assert_eq!(cluster.cancel(asks[1]), Ok(6));
        assert_eq!(cluster.cancel(asks[0]), Err(Error::UnknownAsk(asks[0])));
        cluster.settle();
        assert_eq!((cluster.count_of(plain), cluster.metrics().gangs().booked()), (3, 0));
    });
}

#[test]
fn gangs_and_plain_asks_share_one_order() {
    let mut cluster = Cluster::new(two_teams()[0].clone());
    let plain = cluster.app_wanting("a", 100, gb(1));
    let app = cluster.app("b");
    (0..10).for_each(|_| _ = cluster.ask_gang(app, &gang(2), cluster.now).unwrap());
    cluster.nodes(12, gb(1));
    assert_eq!([plain, app].map(|it| cluster.count_of(it)), [6, 6]);
}

#[test]
fn members_get_devices_of_their_own() {
    let mut config = Config::new();
    let gpu = config.gpus();
    on_nodes(2, gb(8).with(gpu, 2000), config, |cluster| {
        let shares = |count| GangSpec::new().members(containers(count, gb(1).with(gpu, 600)));
        let [over, within] = [5, 4].map(|count| cluster.launch_gang("default", shares(count)));
        assert!(matches!(cluster.why_pending(over), Ok(Reason::GangTooLarge { room_for: 4, .. })));
        let devices: std::collections::HashSet<_> =
            cluster.containers_of(within).iter().map(|it| (it.node(), it.gpus())).collect();
        assert_eq!(devices.len(), 4);
    });
}

#[test]
fn a_bad_gang_is_refused_and_opens_nothing() {
    let cluster = Cluster::new(Config::new());
    let (app, one) = (cluster.app("default"), containers(1, gb(1)));
    for spec in [
        GangSpec::new(),
        gang(0),
        GangSpec::new().elastic_members(one.clone(), 2),
        gang(1).members(one.clone().opportunistic()),
        gang(1).members(one.clone().prefer_rack("r")),
    ] {
        assert!(
            matches!(cluster.ask_gang(app, &spec, cluster.now), Err(Error::BadGang(_))),
            "{spec:?}"
        );
    }
    let empty = gang(1).members(containers(1, Resources::ZERO));
    assert_eq!(cluster.ask_gang(app, &empty, cluster.now), Err(Error::EmptySize));
    assert!(matches!(
        cluster.ask_gang(app, &gang(u32::MAX), cluster.now),
        Err(Error::TooMany { .. })
    ));
    assert_eq!(cluster.metrics().pending_containers(), 0);
}
