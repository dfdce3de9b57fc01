//! How long an ask holds out for the nodes that it prefers.

use allotter::*;

use super::preferences::two_racks;
use crate::fixture::*;

/// An ask for three nodes' worth, which prefers one. Checks when, in ms, it takes a second node
/// in that rack, and when it takes one outside.
fn assert_widens_at(config: Config, expected: [u64; 2]) {
    on_one_and_four_shards(|shards| {
        let (mut cluster, app, nodes) = two_racks(config.clone().shards(shards));
        cluster.request(app, containers(3, gb(2)).prefer_host(nodes[0]));
        for (held, millis) in (1..).zip(expected) {
            cluster.run_until(Time::from_millis(millis - 1));
            assert_eq!(cluster.held([app]), [held], "before {millis} ms");
            let reason = cluster.why_pending(app).unwrap();
            assert!(matches!(reason, Reason::LocalityDelay { .. }), "{reason}");
            cluster.run_until(Time::from_millis(millis));
            assert_eq!(cluster.held([app]), [held + 1], "at {millis} ms");
            assert_eq!(cluster.spread_of(app)[..2], [1, 1]);
        }
    });
}

fn fixed(shards: usize) -> Config {
    Config::new().shards(shards).locality_delay(LocalityDelay::fixed(secs(3), secs(5)))
}

#[test]
fn fixed_delays_follow_each_other() {
    assert_widens_at(fixed(1), [3000, 8000]);
}

#[test]
fn thresholds_are_fractions_of_a_heartbeat() {
    let config = Config::new().locality_delay(LocalityDelay::thresholds(0.5, 0.25));
    assert_widens_at(config.clone(), [500, 750]);
    assert_widens_at(config.heartbeat_interval(secs(4)), [2000, 3000]);
    assert!(start(Config::new().locality_delay(LocalityDelay::thresholds(-1.0, 0.5))).is_err());
}

#[test]
fn missed_chances_are_divided_by_the_nodes_and_capped_at_them() {
    let with = |delay| by_memory([elastic("default", 100.0)]).locality_delay(delay);
    assert_widens_at(with(LocalityDelay::missed_chances(1, Some(2))), [250, 750]);
    assert_widens_at(with(LocalityDelay::missed_chances(2, Some(40))), [500, 1000]);
}

#[test]
fn by_default_a_capacity_ask_waits_by_its_count_and_its_places() {
    let (mut cluster, app, _) = two_racks(by_memory([elastic("default", 100.0)]));
    cluster.request(app, containers(4, gb(1)).prefer_rack("z"));
    // 4 containers × 1 place ÷ 4 nodes is 1 missed chance, a quarter of a heartbeat.
    assert_eq!((cluster.held([app]), cluster.deadline()), ([0], Some(Time::from_millis(250))));
    assert_eq!(cluster.held_in_the_end([app]), [4]);
}

/// The first node is full, and at 100 s an ask for `count` whole nodes prefers it.
fn holding_out(shards: usize, count: u32) -> (Cluster, AppId, AskId) {
    let (mut cluster, app, nodes) = two_racks(fixed(shards));
    cluster.request(cluster.app("default"), AskSpec::new(gb(2)).prefer_host(nodes[0]));
    cluster.run_until(at(100));
    let ask = cluster.request(app, containers(count, gb(2)).prefer_host(nodes[0]));
    (cluster, app, ask)
}

#[test]
fn the_reason_and_the_deadline_name_the_end_of_the_wait() {
    on_one_and_four_shards(|shards| {
        let (cluster, app, _) = holding_out(shards, 1);
        assert_eq!(cluster.deadline(), Some(at(103)));
        let reason = cluster.why_pending(app).unwrap();
        assert!(matches!(reason, Reason::LocalityDelay { until, .. } if until == at(103)));
        assert_ne!(cluster.metrics().locality_waits(), 0);
    });
}

#[test]
fn room_on_the_host_ends_the_wait_and_the_next_container_waits_afresh() {
    on_one_and_four_shards(|shards| {
        let (mut cluster, app, _) = holding_out(shards, 2);
        cluster.run_until(at(102));
        cluster.end(cluster.running()[0]);
        assert_eq!(cluster.spread_of(app), [1, 0, 0, 0]);
        assert!(matches!(cluster.why_pending(app), Ok(Reason::LocalityDelay { .. })));
        cluster.run_until(at(104));
        assert_eq!(cluster.held([app]), [1]);
        cluster.run_until(at(106));
        assert_eq!(cluster.spread_of(app), [1, 1, 0, 0]);
    });
}

#[test]
fn an_ask_that_was_emptied_waits_afresh() {
    on_one_and_four_shards(|shards| {
        let (mut cluster, app, ask) = holding_out(shards, 1);
        cluster.set(ask, 0, cluster.now).unwrap();
        cluster.run_until(at(200));
        cluster.add(ask, 1, cluster.now).unwrap();
        assert_eq!((cluster.held([app]), cluster.deadline()), ([0], Some(at(203))));
    });
}

#[test]
fn the_wait_starts_only_when_a_node_is_passed_up() {
    on_one_and_four_shards(|shards| {
        let (mut cluster, app, nodes) = two_racks(fixed(shards));
        cluster.launch("default", 4, gb(2));
        cluster.request(app, AskSpec::new(gb(2)).prefer_host(nodes[0]));
        cluster.run_until(at(100));
        cluster.end(*cluster.running().iter().find(|it| it.node() == nodes[1]).unwrap());
        assert_eq!((cluster.held([app]), cluster.deadline()), ([0], Some(at(103))));
    });
}

#[test]
fn room_elsewhere_in_the_rack_does_not_wake_an_ask_that_holds_out_for_its_host() {
    let mut cluster =
        Cluster::new(Config::new().locality_delay(LocalityDelay::fixed(secs(9), secs(9))));
    let [host, neighbour] = [(); 2].map(|()| cluster.node_with(gb(1), |it| it.rack("/r")));
    let filler = cluster.launch("default", 2, gb(1));
    cluster.node(gb(1));
    let app = cluster.app("default");
    cluster.request(app, containers(1, gb(1)).prefer_host(host));
    let on = |cluster: &Cluster, node| {
        *cluster.containers_of(filler).iter().find(|it| it.node() == node).unwrap()
    };

    cluster.end(on(&cluster, neighbour));
    assert_eq!((cluster.held([app]), cluster.metrics().locality_waits()), ([0], 1));

    cluster.end(on(&cluster, host));
    assert_eq!(cluster.spread_of(app), [1, 0, 0]);
}
