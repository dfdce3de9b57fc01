//! Reloads and moves hold a limit although busy shards have yet to publish what they granted.

use allotter::*;

use crate::fixture::*;

/// In both kinds of queue, the leaves `open` and `capped`, which has this maximum.
fn configs(max: Option<u64>) -> [Config; 2] {
    let cap = |leaf: QueueConfig| max.map(gb).into_iter().fold(leaf, QueueConfig::max);
    [
        fair([queue("open"), cap(queue("capped"))]),
        by_memory([elastic("open", 99.9), cap(elastic("capped", 0.1))]),
    ]
}

/// The last two of four shards have each granted the app 2 containers, which is too few to publish.
fn with_unpublished_grants(config: Config, leaf: &str) -> (Cluster, AppId, AskId) {
    let mut cluster = Cluster::with_nodes(config.shards(4), 4, gb(1000));
    let background = cluster.want(cluster.app("open"), 0, gb(1));
    for shard in 0..4 {
        cluster.add(background, 500, cluster.now).unwrap();
        cluster.settle_only([shard]);
    }
    let app = cluster.app(leaf);
    let ask = cluster.request(app, containers(0, gb(1)));
    for shard in [2, 3] {
        cluster.add(ask, 2, cluster.now).unwrap();
        cluster.pass(shard);
    }
    assert_eq!(cluster.containers_of(app).len(), 4);
    assert_eq!(*cluster.status(app).unwrap().used(), Resources::ZERO);
    (cluster, app, ask)
}

/// The maximum of 10 is filled to `early` while two shards are behind, and then to the top.
fn assert_fills_to_ten(mut cluster: Cluster, app: AppId, ask: AskId, early: usize) {
    for (shard, count) in [(0, 2), (1, 99)] {
        cluster.add(ask, count, cluster.now).unwrap();
        cluster.settle_only([shard]);
    }
    cluster.settle_only([0, 1]);
    assert_eq!(cluster.containers_of(app).len(), early);
    assert_eq!(cluster.held([app]), [10]);
}

#[test]
fn a_new_maximum_counts_what_is_unpublished() {
    for (before, after) in configs(None).into_iter().zip(configs(Some(10))) {
        let (cluster, app, ask) = with_unpublished_grants(before, "capped");
        cluster.reconfigure(after);
        assert_fills_to_ten(cluster, app, ask, 10);
    }
}

#[test]
fn so_does_the_maximum_that_an_app_moves_under() {
    // While shards are behind it errs low: the first shard's 2 may be a late one's.
    for config in configs(Some(10)) {
        let (cluster, app, ask) = with_unpublished_grants(config, "open");
        cluster.move_app(app, "capped").unwrap();
        assert_fills_to_ten(cluster, app, ask, 8);
    }
}

#[test]
fn a_move_is_refused_for_what_is_unpublished() {
    for config in configs(Some(3)) {
        let (cluster, app, _) = with_unpublished_grants(config, "open");
        let refusal = cluster.move_app(app, "capped").unwrap_err().to_string();
        assert!(refusal.ends_with("3072 memory-mb, with what busy shards have yet to report"));
    }
}

#[test]
fn a_move_counts_the_one_before_it_although_no_shard_has_passed() {
    for config in configs(Some(10)) {
        let mut cluster = Cluster::with_nodes(config, 1, gb(1000));
        let apps = [(); 2].map(|()| cluster.launch("open", 6, gb(1)));
        assert_eq!(apps.map(|app| cluster.move_app(app, "capped").is_ok()), [true, false]);
    }
}

#[test]
fn a_running_master_cannot_move_past_the_limit_on_masters() {
    let of_fair = fair([queue("open"), queue("small").max(gb(10)).max_am_share(0.2)]);
    let small = elastic("small", 10.0).max(gb(10)).max_am_share(0.2);
    for config in [of_fair, by_memory([elastic("open", 90.0), small])] {
        let mut cluster = Cluster::with_nodes(config, 1, gb(100));
        let apps = [(); 3].map(|()| cluster.launch(in_queue("open").master(gb(1)), 0, gb(1)));
        let [first, second, third] = apps.map(|app| cluster.move_app(app, "small"));
        assert_eq!([first, second], [Ok(()), Ok(())]);
        assert!(third.unwrap_err().to_string().ends_with("of 2048 memory-mb for masters"));
        assert_eq!(*cluster.figures("small").am_used(), gb(2));
    }
}

#[test]
fn a_shard_that_misses_a_change_and_its_undoing_counts_those_that_saw_only_the_first() {
    for (capped, free) in configs(Some(10)).into_iter().zip(configs(None)) {
        for is_by_reload in [false, true] {
            let mut cluster = Cluster::with_nodes(capped.clone().shards(2), 2, gb(1000));
            let app = cluster.app("capped");
            let ask = cluster.want(app, 0, gb(1));
            cluster.settle();
            cluster.add(ask, 8, cluster.now).unwrap();
            cluster.settle_only([0]);
            let change = |cluster: &Cluster, config: &Config, leaf| match is_by_reload {
                true => cluster.reconfigure(config.clone()),
                false => cluster.move_app(app, leaf).unwrap(),
            };
            change(&cluster, &free, "open");
            cluster.settle_only([0]);
            change(&cluster, &capped, "capped");
            cluster.add(ask, 99, cluster.now).unwrap();
            cluster.settle_only([1]);
            assert_eq!(cluster.containers_of(app).len(), 10);
        }
    }
}
