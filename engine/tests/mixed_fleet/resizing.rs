//! Containers that grow and shrink in place.

use allotter::*;

use super::*;
use crate::fixture::*;

fn size_of(cluster: &mut Cluster, container: Container) -> f64 {
    cluster.settle();
    in_gb(&cluster.audit.container_sizes[&container.id()])
}

#[test]
fn a_growth_waits_for_its_node_and_a_shrink_frees_room() {
    in_both_kinds(|kind, shards| {
        let mut cluster = Cluster::with_nodes(kind.halves(false).shards(shards), 1, gb(8));
        let app = cluster.launch("a", 2, gb(4));
        let [first, second] = cluster.running().try_into().unwrap();
        cluster.node(gb(8));
        cluster.resize(first.id(), gb(6)).unwrap();
        assert_eq!(
            (size_of(&mut cluster, first), cluster.metrics().pending_containers()),
            (4.0, 1)
        );
        assert!(matches!(cluster.why(app), Reason::NoRoom { .. }));

        cluster.resize(second.id(), gb(1)).unwrap();
        assert_eq!([first, second].map(|it| size_of(&mut cluster, it)), [6.0, 1.0]);
        assert_eq!((used_on(&mut cluster, "a", ""), cluster.metrics().resized()), (7.0, 2));
        finish_all(&mut cluster, [app]);
    });
}

#[test]
fn a_growth_stays_under_the_maximum_and_ends_with_its_container() {
    in_both_kinds(|kind, shards| {
        let config = kind.config([kind.leaf("a", 1.0, false).max(gb(5))]).shards(shards);
        let mut cluster = Cluster::with_nodes(config, 1, gb(16));
        let app = cluster.launch("a", 2, gb(2));
        let [first, second] = cluster.running().try_into().unwrap();
        cluster.resize(first.id(), gb(4)).unwrap();
        assert!(matches!(cluster.why(app), Reason::QueueMaximum { .. }));
        cluster.resize(first.id(), gb(3)).unwrap();
        assert_eq!(size_of(&mut cluster, first), 3.0);

        cluster.resize(second.id(), gb(3)).unwrap();
        cluster.settle();
        cluster.end(second);
        assert_eq!(
            (cluster.metrics().pending_containers(), used_on(&mut cluster, "a", "")),
            (0, 3.0)
        );
        finish_all(&mut cluster, [app]);
    });
}

#[test]
fn a_master_keeps_its_size() {
    let mut cluster = Cluster::with_nodes(Config::new(), 1, gb(8));
    cluster.app(AppSpec::new().master(gb(1)));
    let master = cluster.grants()[0];
    cluster.resize(master.id(), gb(2)).unwrap();
    let [Event::Refused(_, error)] = &cluster.settle()[..] else { panic!() };
    assert!(matches!(**error, Error::BadUpdate { .. }));
}
