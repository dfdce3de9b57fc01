//! Preemption for gangs, and of gangs.

use super::*;

/// Two equal teams that take back what they are owed, under each kind of queues.
fn teams(more: impl Fn(QueueConfig) -> QueueConfig) -> [Config; 2] {
    let root = more(QueueConfig::new("root"));
    let fair = Config::new().queue(root.clone().fair_share_timeout(secs(5)));
    let team =
        |name| QueueConfig::new(name).capacity(Capacity::percent(50.0)).user_limit_factor(2.0);
    let capacity =
        Config::capacity(Calculator::Dominant).queue(root).queue(team("a")).queue(team("b"));
    [fair.queue(QueueConfig::new("a")).queue(QueueConfig::new("b")), capacity]
        .map(|it| it.preemption(Preemption::new()))
}

fn on_teams(slots: usize, test: impl Fn(&mut Cluster)) {
    teams(|it| it).into_iter().for_each(|config| on_slots(slots, config, &test));
}

#[test]
fn one_whole_gang_makes_room_for_one_and_it_is_the_youngest() {
    on_teams(64, |cluster| {
        let mut jobs = Vec::new();
        for time in 0..8 {
            cluster.run_until(second(time));
            jobs.push(cluster.launch_gang("a", gang(8)));
        }
        let taker = cluster.launch_gang("b", gang(8));
        cluster.run_until(second(15));
        assert!(matches!(cluster.why_pending(taker), Ok(Reason::Preempting { containers: 8, .. })));
        cluster.run();
        assert_eq!((cluster.count_of(taker), cluster.kills(), cluster.audit.warnings), (8, 8, 8));
        assert_eq!(cluster.audit.broken, jobs[7..]);
    });
}

#[test]
fn the_fewest_gangs_go() {
    on_teams(16, |cluster| {
        let jobs = [6, 4, 2, 2, 2].map(|count| cluster.launch_gang("a", gang(count)));
        cluster.launch_gang("b", gang(4));
        cluster.run();
        assert_eq!(cluster.audit.broken, [jobs[1]]);
    });
}

#[test]
fn elastic_members_go_before_any_gang() {
    on_teams(8, |cluster| {
        let fixed = cluster.launch_gang("a", gang(2));
        let elastic =
            cluster.launch_gang("a", GangSpec::new().elastic_members(containers(6, gb(1)), 2));
        let taker = cluster.launch_gang("b", gang(3));
        cluster.run();
        assert_eq!([fixed, elastic, taker].map(|it| cluster.count_of(it)), [2, 3, 3]);
        assert!(cluster.audit.kills.iter().all(|it| !it.0.is_essential()));
    });
}

#[test]
fn a_gang_at_its_minimum_goes_whole_for_a_plain_ask_and_does_not_take_it_back() {
    on_teams(8, |cluster| {
        let victim = cluster.launch_gang("a", gang(8));
        let taker = cluster.launch("b", 1, gb(1));
        cluster.run_until(second(30));
        assert_eq!([victim, taker].map(|it| cluster.count_of(it)), [0, 1]);
        cluster.ask_gang(victim, &gang(8), cluster.now).unwrap();
        cluster.run();
        assert_eq!((cluster.count_of(taker), cluster.kills()), (1, 8));
    });
}

#[test]
fn nothing_dies_unless_the_whole_gang_would_fit_in_one_domain() {
    for config in teams(|it| it) {
        on_one_and_four_shards(|shards| {
            let mut cluster = Cluster::new(config.clone().shards(shards));
            let hoarder = cluster.app("a");
            for rack in ["1", "2", "3", "4"] {
                cluster.nodes_with(3, gb(1), |it| it.rack(rack));
            }
            cluster.request(hoarder, containers(12, gb(1)));
            let hopeless = cluster.launch_gang("b", gang(4).within("rack"));
            cluster.run();
            assert_eq!(cluster.audit.warnings, 0);
            cluster.finish(hopeless).unwrap();
            let taker = cluster.launch_gang("b", gang(3).within("rack"));
            cluster.run();
            assert_eq!((cluster.count_of(taker), cluster.kills()), (3, 3));
        });
    }
}

#[test]
fn a_gang_beyond_its_share_takes_nothing() {
    on_teams(8, |cluster| {
        cluster.launch("a", 8, gb(1));
        cluster.launch_gang("b", gang(5));
        cluster.run();
        assert_eq!(cluster.audit.warnings, 0);
    });
}

#[test]
fn warnings_are_withdrawn_as_far_as_they_are_needless_or_useless() {
    for (is_cancelled, kills) in [(true, 0), (false, 2)] {
        on_teams(8, |cluster| {
            let hoarder = cluster.launch("a", 8, gb(1));
            let taker = cluster.launch_gang("b", gang(3));
            cluster.run_until(second(10));
            assert_eq!(cluster.audit.warnings, 3);
            let is_unwarned =
                |it: &Container| cluster.audit.warned.iter().all(|warned| warned.0 != *it);
            let other = cluster.containers_of(hoarder).into_iter().find(is_unwarned).unwrap();
            if is_cancelled {
                cluster.finish(taker).unwrap()
            } else {
                cluster.end(other)
            }
            cluster.run();
            assert_eq!(cluster.kills(), kills);
        });
    }
}

#[test]
fn freed_room_is_held_until_the_last_victim_has_stopped() {
    for config in teams(|it| it) {
        on_slots(8, config.confirm_stops(true), |cluster| {
            let hoarder = cluster.launch("a", 20, gb(1));
            let taker = cluster.launch_gang("b", gang(3));
            cluster.run_until(second(30));
            cluster.end(cluster.audit.stopping[0]);
            cluster.run_until(second(100));
            assert_eq!([hoarder, taker].map(|it| cluster.count_of(it)), [7, 0]);
            cluster.confirm_stops();
            assert_eq!((cluster.count_of(taker), cluster.kills()), (3, 3));
        });
    }
}

#[test]
fn a_victim_that_never_stops_is_given_up_for_another() {
    on_slots(8, teams(|it| it)[0].clone().confirm_stops(true), |cluster| {
        cluster.launch("a", 8, gb(1));
        let taker = cluster.launch_gang("b", gang(2));
        cluster.run_until(second(30));
        let stuck = cluster.audit.stopping[0];
        cluster.end(cluster.audit.stopping[1]);
        cluster.run_until(second(700));
        let other = cluster.audit.stopping.iter().find(|&&it| it != stuck).copied().unwrap();
        cluster.end(other);
        assert_eq!((cluster.count_of(taker), cluster.kills()), (2, 3));
    });
}

#[test]
fn a_queue_shields_young_gangs_and_containers() {
    for config in teams(|it| it.min_runtime(secs(300))) {
        for are_gangs in [[true, true], [false, false], [true, false], [false, true]] {
            on_slots(8, config.clone(), |cluster| {
                let [_, taker] =
                    [(0, "a", 8), (1, "b", 1)].map(|(at, queue, count)| match are_gangs[at] {
                        true => cluster.launch_gang(queue, gang(count)),
                        false => cluster.launch(queue, count, gb(1)),
                    });
                cluster.run_until(second(299));
                assert_eq!(cluster.audit.warnings, 0);
                cluster.run_until(second(330));
                assert_eq!(cluster.count_of(taker), 1, "{are_gangs:?}");
            });
        }
    }
}

#[test]
fn a_gang_preempts_its_siblings_for_room_under_their_parents_maximum() {
    let config = Config::new()
        .preemption(Preemption::new())
        .queue(QueueConfig::new("root").fair_share_timeout(secs(5)))
        .queue(QueueConfig::new("p").max(gb(8)))
        .queue(QueueConfig::new("p.a"))
        .queue(QueueConfig::new("p.b"));
    on_slots(20, config, |cluster| {
        let jobs = [5, 3].map(|count| cluster.launch_gang("p.a", gang(count)));
        let taker = cluster.launch_gang("p.b", gang(3));
        cluster.run();
        assert_eq!([jobs[0], jobs[1], taker].map(|it| cluster.count_of(it)), [5, 0, 3]);
    });
}

#[test]
fn a_gang_that_breaks_gives_up_its_optional_kinds_too() {
    on_slots(4, Config::new(), |cluster| {
        let spec =
            gang(2).elastic_members(containers(2, gb(1)), 0).on_loss(OnLoss::ReleaseAfter(secs(5)));
        let app = cluster.launch_gang("default", spec);
        let members = cluster.containers_of(app);
        assert_eq!(members.len(), 4);
        cluster.release_failed(members.iter().find(|it| it.is_essential()).unwrap().id()).unwrap();
        cluster.run();
        assert_eq!(cluster.metrics().live_containers(), 0);
    });
}
