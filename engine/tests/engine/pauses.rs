//! Pausing from any thread, and nodes that join drained.

use allotter::*;

use crate::fixture::*;

#[test]
fn a_pause_holds_every_shard_and_its_end_wakes_them() {
    let mut cluster = Cluster::new(Config::new().shards(2));
    cluster.pause();
    cluster.nodes(2, gb(1));
    let app = cluster.app_wanting("default", 2, gb(1));
    assert_eq!(cluster.grants(), []);
    assert!(matches!(cluster.why(app), Reason::Paused(_)));
    cluster.resume();
    assert_eq!(cluster.grants().len(), 2);
}

#[test]
fn nothing_is_granted_once_a_runtimes_pause_has_returned() {
    let (runtime, mut events) =
        Runtime::start(Config::new().shards(2).list_containers(true)).unwrap();
    let (handle, now) = (runtime.handle(), runtime.clock().now());
    (0..2).for_each(|_| _ = handle.add_node(&NodeSpec::new(gb(1 << 12))).unwrap());
    let ask = handle
        .ask(handle.submit(&AppSpec::new(), now).unwrap(), &containers(0, gb(1)), now)
        .unwrap();
    for _ in 0..50 {
        handle.add(ask, 20, now).unwrap();
        runtime.resume();
        runtime.pause();
        let (listed, pending) = (handle.containers().unwrap().len(), handle.pending(ask).unwrap());
        handle.add(ask, 1, now).unwrap();
        runtime.pause();
        assert_eq!(
            (handle.containers().unwrap().len(), handle.pending(ask)),
            (listed, Ok(pending + 1))
        );
    }
    runtime.resume();
    assert_eq!(
        events.by_ref().filter(|it| matches!(it, Event::Granted(_))).take(1050).count(),
        1050
    );
}

#[test]
fn a_node_that_joins_drained_gets_nothing_until_it_is_resumed() {
    let mut cluster = Cluster::new(Config::new());
    cluster.app_wanting("default", 1, gb(1));
    let node = cluster.add_node(&NodeSpec::new(gb(1)).drained()).unwrap();
    assert_eq!(
        cluster.settle(),
        [Event::NodeAdded(node), Event::NodeDraining(node), Event::NodeDrained(node)]
    );
    cluster.resume_node(node).unwrap();
    assert_eq!(cluster.grants().len(), 1);
}
