//! Gangs across shards that lag, stall or die.

use super::*;

/// Three shards with two slots each, which have all heard of each other's nodes.
fn three_shards() -> Cluster {
    let mut cluster = Cluster::with_nodes(Config::new().shards(3), 6, gb(1));
    let first = cluster.launch_gang("default", gang(6));
    cluster.finish_at(first, 0);
    cluster.launch_gang("default", gang(7));
    cluster.audit.gangs.clear();
    cluster
}

/// Passes the shards at each of their deadlines up to the time, while the last stalls.
fn run_without_the_last(cluster: &mut Cluster, seconds: u64) {
    for time in 0..=seconds {
        cluster.now = cluster.now.max(second(time));
        cluster.settle_only(0..2);
    }
}

#[test]
fn a_stalled_shard_strands_only_its_nodes_and_no_member_shows() {
    let mut cluster = three_shards();
    let apps = [(); 2].map(|()| cluster.app("default"));
    cluster.ask_gang(apps[0], &gang(5), cluster.now).unwrap();
    cluster.settle_only(0..2);
    cluster.ask_gang(apps[1], &gang(4), cluster.now).unwrap();
    run_without_the_last(&mut cluster, 3);
    assert_eq!(apps.map(|it| cluster.count_of(it)), [0, 4]);
    cluster.finish_at(apps[1], 3);
    assert_eq!(cluster.count_of(apps[0]), 5);
    assert_eq!(cluster.metrics().live_containers(), 5);
}

#[test]
fn a_cancel_or_a_finish_in_the_middle_of_an_attempt_leaves_nothing() {
    for is_cancel in [true, false] {
        let mut cluster = three_shards();
        let app = cluster.app("default");
        let ask = cluster.ask_gang(app, &gang(6), cluster.now).unwrap()[0];
        cluster.settle_only(0..2);
        match is_cancel {
            true => assert_eq!(cluster.cancel(ask), Ok(6)),
            false => cluster.finish(app).unwrap(),
        }
        assert_eq!(cluster.settle(), []);
        assert_eq!(
            (cluster.metrics().live_containers(), cluster.metrics().used().clone()),
            (0, Resources::ZERO)
        );
    }
}

#[test]
fn a_node_that_is_lost_in_the_middle_of_an_attempt_undoes_it() {
    let mut cluster = three_shards();
    let app = cluster.app("default");
    cluster.ask_gang(app, &gang(6), cluster.now).unwrap();
    cluster.settle_only(0..2);
    cluster.remove_node(cluster.nodes[0]).unwrap();
    cluster.settle();
    assert_eq!((cluster.count_of(app), cluster.metrics().live_containers()), (0, 0));
}

#[test]
fn a_shard_that_dies_before_the_last_vote_undoes_the_attempt() {
    for victim in 0..3 {
        let mut cluster = three_shards();
        let app = cluster.app("default");
        cluster.ask_gang(app, &gang(6), cluster.now).unwrap();
        cluster.settle_only(0..2);
        let dead = cluster.kill_shard(victim);
        assert_eq!(cluster.retire(dead, cluster.now).unwrap().events(), []);
        cluster.settle();
        assert_eq!(cluster.metrics().live_containers(), 0);
        cluster.node_on((victim + 1) % 3, gb(2));
        assert_eq!(cluster.count_of(app), 6);
    }
}

#[test]
fn the_members_of_a_shard_that_dies_after_the_last_vote_are_told_of_and_replaced() {
    let mut cluster = three_shards();
    let app = cluster.app("default");
    cluster.ask_gang(app, &gang(6), cluster.now).unwrap();
    cluster.settle_only(0..2);
    cluster.settle_only(2..3);
    let dead = cluster.kill_shard(0);
    assert_eq!(grants_in(cluster.retire(dead, cluster.now).unwrap().events().to_vec()).len(), 2);
    cluster.node_on(1, gb(4));
    assert_eq!(cluster.audit.gangs.iter().map(|it| it.0.len()).collect::<Vec<_>>(), [6, 2]);
    assert_eq!(cluster.count_of(app), 6);
}
