use allotter::*;

use crate::fixture::*;

#[test]
fn a_dead_shards_claims_return_and_its_nodes_join_the_others() {
    let mut cluster = Cluster::with_nodes(fair([queue("a").max(gb(4))]).shards(2), 2, gb(3));
    let app = cluster.app_wanting("a", 9, gb(1));
    cluster.settle();
    let node = cluster.running()[0].node();
    let dead = cluster.kill_shard(0);
    assert_eq!(cluster.settle(), [Event::ShardDied(dead)]);

    assert_eq!(cluster.drain_node(node), Err(Error::ShardDead(dead)));

    // Of its three containers, two still run.
    let survivor = |tag| RunningContainer::new(app, gb(1)).tag(tag);
    cluster.add_node(&NodeSpec::new(gb(3)).running(survivor(1)).running(survivor(2))).unwrap();
    assert_eq!(cluster.held([app]), [3]);
    assert_eq!(cluster.retire(dead, Time::ZERO).unwrap().nodes(), [node]);
    assert_eq!(cluster.held([app]), [4]);
    assert_eq!((cluster.metrics().used(), cluster.metrics().total()), (&gb(4), &gb(6)));

    assert_eq!(cluster.retire(dead, Time::ZERO).unwrap_err(), Error::NothingToRetire(dead));
    cluster.finish(app).unwrap();
    cluster.assert_empty();
}

#[test]
fn grants_that_were_never_read_go_back_to_their_ask() {
    let mut cluster = Cluster::with_nodes(Config::new().shards(2), 2, gb(2));
    let app = cluster.app_wanting("default", 2, gb(1));
    let mut doomed = cluster.take_shard(0);
    assert_eq!(doomed.pass(Time::ZERO).granted(), 2);
    let dead = doomed.id();
    let joining = cluster.add_node(&NodeSpec::new(gb(1)).shard(dead)).unwrap();
    drop(doomed);

    let retired = cluster.retire(dead, Time::ZERO).unwrap();
    assert!(matches!(retired.events(), [Event::Refused(..)]));
    assert!(retired.nodes().contains(&joining));
    assert_eq!(cluster.held([app]), [2]);
}

#[test]
fn workers_wait_again_for_a_master_whose_grant_was_never_read() {
    let mut cluster = Cluster::new(Config::new().shards(2));
    cluster.node_on(0, gb(8));
    let app = cluster.app(AppSpec::new().master(gb(4)));
    let mut doomed = cluster.take_shard(0);
    assert_eq!(doomed.pass(Time::ZERO).granted(), 1);
    cluster.want(app, 1, gb(1));
    cluster.settle();
    let dead = doomed.id();
    drop(doomed);
    assert_eq!(cluster.retire(dead, Time::ZERO).unwrap().nodes().len(), 1);

    cluster.node_on(1, gb(1));
    assert_eq!(cluster.held([app]), [0]);
    cluster.node_on(1, gb(8));
    assert_eq!(cluster.held([app]), [2]);
}

#[test]
fn a_grant_that_goes_back_takes_its_warning_along() {
    let root = queue("root").fair_share_timeout(std::time::Duration::ZERO);
    let config = fair([root, queue("a"), queue("b")]).preemption(Preemption::new());
    let mut cluster = Cluster::with_nodes(config, 1, gb(4));
    let mut doomed = cluster.take_shard(0);
    for (second, leaf) in [(1, "a"), (2, "b")] {
        cluster.app_wanting(leaf, 4, gb(1));
        doomed.pass(at(second));
    }
    // By hand, since nobody may read its events.
    assert!((0..100).any(|_| !doomed.pass(at(2)).has_work()));
    assert_eq!(cluster.metrics().queue("a").unwrap().warned(), &gb(1));
    let dead = doomed.id();
    drop(doomed);
    assert_eq!(cluster.retire(dead, Time::ZERO).unwrap().events(), []);
}
