//! The reasons that are no limit's. Each limit's is tested beside the limit.

use allotter::*;

use crate::fixture::*;

#[test]
fn the_reason_follows_an_ask_from_an_empty_cluster_to_its_grant() {
    on_slots(0, Config::new(), |cluster| {
        let app = cluster.launch(AppSpec::new(), 0, gb(1));
        assert_eq!(cluster.why(app).to_string(), "it wants no containers");
        let ask = cluster.want(app, 2, Resources::new(2048, 4));
        assert_eq!(cluster.why(app).to_string(), "no node without a label takes containers");

        cluster.node(gb(1));
        let closest = cluster.node(gb(3));
        let lack = "is 1 vcores short (4 needed, 3 available)";
        let expected = format!("no node could ever hold it: the closest, {closest}, {lack}");
        assert_eq!(cluster.why(app).to_string(), expected);

        let closest = cluster.node(gb(4));
        assert_eq!(cluster.held([app]), [1]);
        let lack = "is 4 vcores short (4 needed, 0 available)";
        assert_eq!(
            cluster.why(app).to_string(),
            format!("no node has room: the closest, {closest}, {lack}")
        );

        cluster.release_newest_of(app);
        cluster.settle();
        assert_eq!(cluster.why_ask_pending(ask), Ok(Reason::NothingPending));
        cluster.want(app, 1, gb(1));
        let reason = cluster.why_pending(app).unwrap().to_string();
        assert_eq!(reason, "nothing holds it: it waits for the next pass");
    });
}

#[test]
fn a_draining_or_removed_node_could_not_hold_it() {
    on_slots(2, Config::new(), |cluster| {
        let [draining, removed] = [(); 2].map(|()| cluster.node(gb(4)));
        cluster.drain_node(draining).unwrap();
        cluster.remove_node(removed).unwrap();
        let app = cluster.launch(AppSpec::new(), 0, gb(1));
        cluster.want(app, 1, gb(4));
        assert!(cluster.why(app).to_string().starts_with("no node could ever hold it"));
    });
}

#[test]
fn an_app_answers_for_its_first_ask_and_each_ask_for_itself() {
    on_slots(4, fair([queue("a").max(gb(1))]), |cluster| {
        let app = cluster.launch("a", 1, gb(1));
        let limited = cluster.want(app, 1, gb(1));
        let urgent = cluster.ask(app, &AskSpec::new(gb(2)).priority(-1), Time::ZERO).unwrap();
        cluster.settle();
        assert!(matches!(cluster.why_pending(app), Ok(Reason::NoNodeLargeEnough { .. })));
        assert!(matches!(cluster.why_ask_pending(limited), Ok(Reason::QueueMaximum { .. })));

        cluster.cancel(urgent).unwrap();
        assert_eq!(cluster.why_ask_pending(urgent), Err(Error::UnknownAsk(urgent)));
        cluster.finish(app).unwrap();
        assert_eq!(cluster.why_pending(app), Err(Error::UnknownApp(app)));
    });
}

#[test]
fn a_backlogged_shard_is_named() {
    let mut cluster = Cluster::with_nodes(Config::new().event_capacity(2), 1, gb(8));
    let app = cluster.app_wanting("default", 8, gb(1));
    assert!(cluster.shard(0).pass(Time::ZERO).is_backlogged());
    let reason = cluster.why_pending(app).unwrap().to_string();
    assert_eq!(reason, "shard 0 has room, but its events are not read");
    assert_eq!(cluster.metrics().backlogged_shards(), 1);
    assert_eq!(cluster.held([app]), [8]);
}

#[test]
fn a_dead_shard_is_named_until_it_is_retired() {
    let mut cluster = Cluster::with_nodes(Config::new().shards(2), 2, gb(1));
    let dead = cluster.kill_shard(1);
    let app = cluster.app_wanting("default", 2, gb(1));
    assert_eq!(cluster.held([app]), [1]);
    assert_eq!(cluster.why_pending(app).unwrap().to_string(), "shard 1 has room, but is dead");
    assert_eq!(cluster.metrics().dead_shards(), 1);
    assert_eq!(cluster.retire(dead, Time::ZERO).unwrap().nodes().len(), 1);
    assert!(matches!(cluster.why_pending(app), Ok(Reason::NoRoom { .. })));
}

#[test]
fn a_node_that_could_never_hold_it_is_not_the_closest_and_a_gpu_model_is_named() {
    let mut config = Config::new();
    let one_gpu = gb(1).with(config.gpus(), 1000);
    on_nodes(1, gb(8), config, |cluster| {
        let full = cluster.node_with(one_gpu.clone(), |node| node.gpu_model("A100"));
        let app = cluster.launch(AppSpec::new(), 2, one_gpu.clone());
        assert!(matches!(cluster.why(app), Reason::NoRoom { node, .. } if node == full));

        let ask = cluster.request(app, AskSpec::new(one_gpu.clone()).gpu_models(["H100"]));
        assert!(cluster.why_ask_pending(ask).unwrap().to_string().contains("GPU models"));
    });
}

#[test]
fn a_paused_shard_is_named_for_either_kind_of_ask() {
    let mut cluster =
        Cluster::with_nodes(Config::new().opportunistic(Opportunistic::new()), 1, gb(8));
    cluster.shard(0).set_paused(true);
    let app = cluster.app("default");
    for spec in [AskSpec::new(gb(1)), AskSpec::new(gb(1)).opportunistic()] {
        let ask = cluster.request(app, spec);
        assert_eq!(cluster.why_ask_pending(ask), Ok(Reason::Paused(cluster.shard_id(0))));
    }
    cluster.shard(0).set_paused(false);
    assert_eq!(cluster.held([app]), [2]);
    cluster.want(app, 1, gb(1));
    assert_eq!(cluster.why_pending(app), Ok(Reason::NextPass));
}

#[test]
fn an_ask_that_is_larger_than_a_maximum_can_never_run() {
    let capacity =
        by_memory([percent("a", 10.0).max(gb(3)), percent("a.x", 100.0), percent("b", 90.0)]);
    for config in [fair([queue("a").max(gb(3)), queue("a.x")]), capacity] {
        on_nodes(1, gb(8), config, |cluster| {
            let app = cluster.launch("a.x", 1, gb(1));
            cluster.want(app, 1, gb(4));
            let reason = cluster.why(app).to_string();
            assert!(reason.starts_with("it can never run"), "{reason}");
            assert!(reason.ends_with("(4096 needed, 3072 available)"), "{reason}");
        });
    }
}
