//! Fairness over time.

use allotter::*;

use super::*;
use crate::fixture::*;

const HOUR: u64 = 3600;

fn a_day(config: Config) -> Config {
    config.usage_half_life(secs(24 * HOUR))
}

/// On 100 slots, `first` has all for a day and wants more. Tells after how many hours `second` has done 1,200 tasks of an hour.
fn hours_for_the_second(config: Config, [first, second]: [AppSpec; 2]) -> u64 {
    let mut cluster = Cluster::with_nodes(config, 4, gb(25));
    let first = cluster.launch(first, 100_000, gb(1));
    cluster.run_until(at(24 * HOUR));
    let (second, mut done) = (cluster.launch(second, 1200, gb(1)), 0);
    for hour in 0..100 {
        cluster.run_until(at((24 + hour) * HOUR));
        done += cluster.containers_of(second).len();
        if done == 1200 {
            finish_all(&mut cluster, [first, second]);
            return hour;
        }
        cluster.running().iter().for_each(|it| cluster.release(it.id()).unwrap());
    }
    panic!("only {done} are done");
}

#[test]
fn a_team_that_had_the_cluster_yields_to_one_that_had_none() {
    let teams = || ["a", "b"].map(in_queue);
    assert_eq!(hours_for_the_second(Kind::Fair.halves(false), teams()), 24);
    on_one_and_four_shards(|shards| {
        let hours = hours_for_the_second(a_day(Kind::Fair.halves(false)).shards(shards), teams());
        assert!((13..=18).contains(&hours), "{hours}");
    });
}

#[test]
fn so_does_a_user() {
    let users = || ["ann", "bob"].map(|it| app_of(it, "a"));
    let hours = hours_for_the_second(a_day(Kind::Fair.halves(false)), users());
    assert!((13..=18).contains(&hours), "{hours}");
}

#[test]
fn capacity_queues_share_only_their_surplus_by_it() {
    let teams = || ["a", "b"].map(in_queue);
    let with_idle = || by_memory([elastic("a", 10.0), elastic("b", 10.0), elastic("idle", 80.0)]);
    assert_eq!(hours_for_the_second(with_idle(), teams()), 24);
    assert!(hours_for_the_second(a_day(with_idle()), teams()) <= 18);
    assert_eq!(hours_for_the_second(a_day(Kind::Capacity.halves(false)), teams()), 24);
}

#[test]
fn a_fair_minimum_and_the_steady_share_are_untouched() {
    let config = a_day(fair([queue("a").min(gb(50)), queue("b")]));
    assert_eq!(hours_for_the_second(config, ["a", "b"].map(in_queue)), 24);

    let mut cluster = Cluster::with_nodes(a_day(Kind::Fair.halves(false)), 1, gb(100));
    cluster.launch("a", 100, gb(1));
    cluster.run_until(at(24 * HOUR));
    assert_eq!(*cluster.figures("a").guarantee(), cluster.figures("b").guarantee().clone());
}

#[test]
fn the_history_outlasts_a_restart() {
    let config = a_day(Kind::Fair.halves(false));
    let mut cluster = Cluster::with_nodes(config.clone(), 1, gb(34));
    cluster.launch(app_of("ann", "a"), 34, gb(1));
    cluster.run_until(at(24 * HOUR));
    let history = cluster.recent_usage();
    let of_queue = history.iter().find(|it| it.queue == "root.a" && it.user.is_none()).unwrap();
    assert!((0.48..=0.5).contains(&of_queue.share), "{history:?}");
    assert_eq!(cluster.figures("a").recent_usage(), Some(of_queue.share));

    let mut cluster = Cluster::new(config);
    cluster.restore_usage(&history).unwrap();
    let bad = [RecentUsage { share: f64::NAN, ..of_queue.clone() }];
    assert!(matches!(cluster.restore_usage(&bad), Err(Error::BadHistory(_))));
    assert_eq!(cluster.recent_usage(), history);
    let apps = ["a", "b"].map(|it| cluster.app_wanting(it, 34, gb(1)));
    cluster.node(gb(34));
    assert_eq!(cluster.held(apps), [2, 32]);
}

#[test]
fn a_cluster_in_which_nothing_changes_falls_quiet() {
    in_both_kinds(|kind, shards| {
        let config = kind.halves(false).usage_half_life(secs(10)).preemption(Preemption::new());
        let mut cluster = Cluster::with_nodes(config.shards(shards), 4, gb(1));
        cluster.launch("a", 9, gb(1));
        cluster.run();
        assert!(cluster.figures("a").recent_usage() > Some(0.999));
    });
}
