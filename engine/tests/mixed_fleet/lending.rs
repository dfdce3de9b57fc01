//! Non-exclusive labels.

use allotter::*;

use super::*;
use crate::fixture::*;

fn lent(config: Config, shards: usize) -> Cluster {
    let mut cluster =
        Cluster::with_nodes(config.non_exclusive_label("gpu").shards(shards), 4, gb(1));
    labelled(&mut cluster, 4, gb(2));
    cluster
}

fn borrowed(cluster: &Cluster) -> usize {
    cluster.running().iter().filter(|it| it.is_borrowed()).count()
}

#[test]
fn idle_nodes_are_lent_and_their_owners_come_first() {
    in_both_kinds(|kind, shards| {
        let mut cluster = lent(kind.halves(true), shards);
        let borrower = cluster.launch("a", 20, gb(1));
        assert_eq!((cluster.held([borrower]), borrowed(&cluster)), ([12], 8));
        assert_eq!((cluster.metrics().borrowed(), used_on(&mut cluster, "a", "gpu")), (8, 8.0));

        let owner = cluster.launch(in_queue("b").label("gpu"), 3, gb(1));
        let loans: Vec<_> =
            cluster.running().iter().copied().filter(Container::is_borrowed).collect();
        loans[..3].iter().for_each(|&it| cluster.end(it));
        assert_eq!(cluster.held([borrower, owner]), [9, 3]);
        finish_all(&mut cluster, [borrower, owner]);
    });
}

#[test]
fn an_ask_takes_its_own_nodes_before_it_borrows() {
    let mut cluster = lent(Kind::Capacity.halves(true), 1);
    cluster.launch("a", 4, gb(1));
    assert_eq!(borrowed(&cluster), 0);
}

#[test]
fn borrowed_containers_go_first_when_the_owners_return() {
    in_both_kinds(|kind, shards| {
        let mut cluster = lent(kind.halves(true).preemption(Preemption::new()), shards);
        let early = cluster.launch(in_queue("a").label("gpu"), 2, gb(1));
        let borrower = cluster.launch("b", 20, gb(1));
        let owner = cluster.launch(in_queue("b").label("gpu"), 5, gb(1));
        cluster.run_asking_again();
        assert_eq!((cluster.held([early, borrower, owner]), cluster.kills()), ([2, 5, 5], 5));
        assert!(cluster.audit.kills.iter().all(|it| it.0.is_borrowed()));
    });
}

#[test]
fn a_master_borrows_only_where_that_is_allowed() {
    for (config, masters) in [
        (Kind::Capacity.halves(true), 0),
        (Kind::Capacity.halves(true).lend_to_masters(true), 1),
        (Kind::Fair.halves(true).master_label("gpu"), 1),
    ] {
        let mut cluster = Cluster::new(config.non_exclusive_label("gpu"));
        labelled(&mut cluster, 1, gb(8));
        let app = cluster.launch(in_queue("a").master(gb(1)), 2, gb(1));
        assert_eq!(cluster.held([app]), [3 * masters]);
    }
}

#[test]
fn a_reload_starts_and_stops_the_lending() {
    in_both_kinds(|kind, shards| {
        let mut cluster = Cluster::new(kind.halves(true).label("gpu").shards(shards));
        labelled(&mut cluster, 4, gb(1));
        let app = cluster.launch("a", 9, gb(1));
        cluster.reconfigure(kind.halves(true).non_exclusive_label("gpu"));
        assert_eq!(cluster.held([app]), [4]);
        cluster.reconfigure(kind.halves(true).label("gpu"));
        cluster.release_oldest_of(app, 2);
        assert_eq!(cluster.held([app]), [2]);
        finish_all(&mut cluster, [app]);
    });
}

#[test]
fn borrowers_above_a_maximum_are_not_killed_without_end() {
    in_both_kinds(|kind, shards| {
        let capped = kind.leaf("b", 1.0, true).label_max("gpu", Limit::percent(25.0));
        let config = kind.config([kind.leaf("a", 1.0, true), capped]);
        let mut cluster = lent(config.preemption(Preemption::new()), shards);
        cluster.launch("b", 20, gb(1));
        cluster.launch(app_of("bob", "b").label("gpu"), 1, gb(1));
        cluster.run_asking_again();
        assert_eq!(cluster.kills(), 0);
    });
}
