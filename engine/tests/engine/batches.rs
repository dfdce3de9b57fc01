//! The calls that open, cancel and release many at once, and explain all that waits.

use allotter::*;

use crate::fixture::*;

#[test]
fn each_of_many_asks_has_its_own_result_and_a_bad_one_stops_no_other() {
    on_slots(4, Config::new(), |cluster| {
        let [app, gone] = [(); 2].map(|()| cluster.app("default"));
        cluster.finish(gone).unwrap();
        cluster.settle();
        let [one, empty, five] = [containers(1, gb(1)), containers(1, gb(0)), containers(5, gb(1))];

        let results =
            cluster.ask_many([(app, &one), (gone, &one), (app, &empty), (app, &five)], cluster.now);

        let [Ok(first), Err(Error::UnknownApp(_)), Err(Error::EmptySize), Ok(last)] = results[..]
        else {
            panic!("{results:?}")
        };
        assert_eq!(cluster.held([app]), [4]);
        let withdrawn = cluster.cancel_many(&[first, last, last]);
        assert_eq!(withdrawn, [Ok(0), Ok(2), Err(Error::UnknownAsk(last))]);
        cluster.release_oldest_of(app, 4);
        assert_eq!(cluster.held([app]), [0]);
    });
}

#[test]
fn many_releases_wake_every_shard_that_they_concern() {
    on_slots(8, Config::new(), |cluster| {
        let [first, second] = [(); 2].map(|()| cluster.launch("default", 8, gb(1)));
        let ids: Vec<_> = cluster.containers_of(first).iter().map(Container::id).collect();

        assert_eq!(cluster.release_many(&ids), vec![Ok(()); 8]);

        assert_eq!(cluster.held([first, second]), [0, 8]);
    });
}

#[test]
fn a_release_that_a_full_inbox_refuses_is_told_apart() {
    let mut cluster = Cluster::with_nodes(Config::new().inbox_capacity(2), 1, gb(3));
    let app = cluster.launch("default", 3, gb(1));
    let ids: Vec<_> = cluster.running().iter().map(Container::id).collect();

    let results = cluster.release_many(&ids);

    assert!(matches!(results[..], [Ok(()), Ok(()), Err(Error::InboxFull(_))]), "{results:?}");
    assert_eq!(cluster.held([app]), [1]);
}

#[test]
fn all_reasons_are_those_of_each_app_that_waits_in_the_order_of_submission() {
    let leaves = [percent("a", 25.0), percent("b", 25.0).max(gb(2)), elastic("c", 50.0)];
    on_nodes(4, gb(4), by_dominant_share(leaves), |cluster| {
        let content = cluster.launch("c", 1, gb(1));
        let waiting = [
            cluster.launch(app_of("ann", "a"), 99, gb(1)),
            cluster.launch("b", 99, gb(1)),
            cluster.launch("c", 1, gb(5)),
            cluster.launch("c", 99, gb(3)),
        ];

        let all = cluster.why_all_pending();

        assert_eq!(all, waiting.map(|app| (app, cluster.why(app))));
        assert_eq!(cluster.why(content), Reason::NothingPending);
        let kinds: std::collections::HashSet<_> =
            all.iter().map(|it| std::mem::discriminant(&it.1)).collect();
        assert_eq!(kinds.len(), 4, "{all:?}");
    });
}
