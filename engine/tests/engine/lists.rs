//! Listing apps, asks, nodes and containers, and the host's names for nodes.

use allotter::*;

use crate::fixture::*;

fn named(cluster: &mut Cluster, name: &str, size: Resources) -> NodeId {
    cluster.node_with(size, |it| it.name(name))
}

#[test]
fn each_list_has_sizes_times_and_reasons() {
    let mut cluster = Cluster::new(Config::new().list_containers(true));
    let node = named(&mut cluster, "n1", gb(5));
    cluster.now = at(3);
    let app = cluster.app(AppSpec::new().name("etl"));
    let ask = cluster.request(app, containers(3, gb(2)).tag(7));
    cluster.now = at(9);
    cluster.add(ask, 1, at(9)).unwrap();
    cluster.settle();

    let [status] = &cluster.apps()[..] else { panic!() };
    assert_eq!(
        (status.id(), status.name(), status.submitted_at(), status.used()),
        (app, "etl", at(3), &gb(4))
    );
    let [status] = &cluster.asks()[..] else { panic!() };
    assert_eq!(
        (status.id(), status.pending(), status.waiting_since(), status.size()),
        (ask, 2, Some(at(3)), &gb(2))
    );
    let reason = cluster.ask_status(ask).unwrap().reason().to_string();
    assert!(reason.starts_with("no node has room: the closest, n1, is "), "{reason}");
    let status = cluster.node_status(node).unwrap();
    assert_eq!((status.name(), status.size(), status.free()), (Some("n1"), &gb(5), gb(1)));
    let all = cluster.containers().unwrap();
    assert_eq!(all.iter().map(|it| *it.container()).collect::<Vec<_>>(), cluster.running());
    assert_eq!((all[0].started_at(), all[0].container().size()), (Some(at(3)), gb(2)));

    cluster.finish(app).unwrap();
    assert!(cluster.asks().is_empty() && cluster.ask_status(ask).is_err());
    cluster.settle();
    let gone = all[0].container().id();
    assert_eq!(cluster.container_status(gone).unwrap_err(), Error::UnknownContainer(gone));
}

#[test]
fn containers_are_listed_only_when_that_is_on() {
    let cluster = Cluster::new(Config::new());
    assert_eq!(cluster.containers().unwrap_err(), Error::ListingOff);
    assert_eq!(cluster.save(Time::ZERO), Err(Error::ListingOff));
    assert!(cluster.reload(Config::new().list_containers(true)).is_err());
}

#[test]
fn a_victim_is_listed_with_its_warning_and_until_it_has_stopped() {
    let mut cluster =
        Cluster::with_nodes(two_leaves(1).list_containers(true).confirm_stops(true), 1, gb(2));
    cluster.launch("a", 2, gb(1));
    cluster.launch("b", 1, gb(1));
    cluster.run_until(at(10));
    let victim = cluster.warned()[0].id();
    assert!(cluster.container_status(victim).unwrap().preempted_at() > Some(at(10)));
    cluster.run_until(at(30));
    assert_eq!(
        cluster.container_status(victim).unwrap().stop_reason(),
        Some(ReleaseReason::Preempted)
    );
    cluster.confirm_stops();
    assert!(cluster.container_status(victim).is_err());
    assert_eq!(cluster.containers().unwrap().len(), 2);
}

#[test]
fn a_name_is_one_nodes_and_shows_in_its_last_events() {
    let mut cluster = Cluster::new(Config::new());
    let (old, spec) = (named(&mut cluster, "n1", gb(1)), NodeSpec::new(gb(1)).name("n1"));
    assert_eq!(cluster.add_node(&spec), Err(Error::NodeNameTaken("n1".into())));
    cluster.launch("default", 1, gb(1));
    cluster.remove_node(old).unwrap();
    let new = cluster.add_node(&spec).unwrap();
    let lines: Vec<_> = cluster.settle().iter().map(|it| cluster.describe(it)).collect();
    assert_eq!(
        lines,
        ["released: container 0.1 of app 0.1 on n1 (node_lost)", "removed: n1", "joined: n1"]
    );
    assert_eq!(cluster.node_named("n1"), Some(new));
}

#[test]
fn the_nodes_of_a_dead_shard_come_again_under_their_names() {
    let mut cluster = Cluster::new(Config::new().shards(2).list_containers(true));
    let old = named(&mut cluster, "n1", gb(1));
    cluster.launch("default", 1, gb(1));
    let shard = cluster.kill_shard(old.shard().index());
    let new = named(&mut cluster, "n1", gb(1));
    assert_eq!(cluster.metrics().to_prometheus().matches("is_draining{node=\"n1\"").count(), 1);
    let _ = cluster.retire(shard, cluster.now).unwrap();
    assert_eq!(
        (
            cluster.node_named("n1"),
            Handle::nodes(&cluster).len(),
            cluster.containers().unwrap().len()
        ),
        (Some(new), 1, 0)
    );
}

#[test]
fn metrics_have_nodes_labels_reasons_and_the_oldest_wait() {
    let mut cluster = Cluster::new(fair([queue("a.x").max(gb(1)), queue("a.y")]).label("gpu"));
    named(&mut cluster, "n1", gb(3));
    cluster.node_with(gb(8), |it| it.name("n2").label("gpu").drained());
    cluster.launch("a.x", 3, gb(1));
    cluster.now = at(40);
    cluster.launch("a.y", 5, gb(1));
    cluster.age_reports(at(100));
    let text = cluster.metrics().to_prometheus();
    for line in [
        r#"allotter_node_used{node="n1",label="",resource="cpu",unit="cores"} 3"#,
        r#"allotter_node_is_draining{node="n2",label="gpu"} 1"#,
        r#"allotter_label_size{label="gpu",resource="cpu",unit="cores"} 8"#,
        r#"allotter_label_used{label="",resource="cpu",unit="cores"} 3"#,
        r#"allotter_label_draining_nodes{label="gpu"} 1"#,
        r#"allotter_waiting_containers{reason="queue_maximum"} 2"#,
        r#"allotter_waiting_containers{reason="no_room"} 3"#,
        r#"allotter_queue_oldest_wait_seconds{queue="root.a.y",label=""} 60"#,
        r#"allotter_queue_oldest_wait_seconds{queue="root.a",label=""} 100"#,
    ] {
        assert!(text.lines().any(|it| it == line), "no {line}");
    }
}

#[test]
fn under_a_runtime_a_wait_grows_while_the_shards_sleep() {
    let (runtime, _events) = Runtime::start(Config::new()).unwrap();
    let handle = runtime.handle();
    handle
        .ask(handle.submit(&AppSpec::new(), Time::ZERO).unwrap(), &AskSpec::new(gb(1)), Time::ZERO)
        .unwrap();
    runtime.pause();
    let before = runtime.clock().now();
    assert!(handle.metrics().queue("root").unwrap().oldest_wait() >= before.since(Time::ZERO));
}
