//! Node labels, and the capacities and limits of each partition.

use allotter::*;

use crate::fixture::*;

fn with_gpu_part(queue: QueueConfig, part: f64) -> QueueConfig {
    queue.label_capacity("gpu", Capacity::percent(part))
}

/// `a` has a quarter of the plain nodes, and half of those labelled `gpu`.
fn config(leaf: impl Fn(QueueConfig) -> QueueConfig) -> Config {
    let (a, b) = (with_gpu_part(percent("a", 25.0), 50.0), with_gpu_part(percent("b", 75.0), 50.0));
    by_memory([leaf(a), b]).label("gpu")
}

/// 16 GB with no label, and 40 GB labelled.
fn cluster(shards: usize, leaf: impl Fn(QueueConfig) -> QueueConfig) -> Cluster {
    let mut cluster = Cluster::with_nodes(config(leaf).shards(shards), 4, gb(4));
    cluster.nodes_with(4, gb(10), |node| node.label("gpu"));
    cluster
}

fn on_gpus(cluster: &mut Cluster, queue: &str) -> QueueMetrics {
    cluster.settle();
    cluster.metrics().labelled_queue(queue, "gpu").unwrap().clone()
}

#[test]
fn a_partition_serves_only_the_asks_that_name_it() {
    on_one_and_four_shards(|shards| {
        let config = config(|leaf| leaf.user_limit_factor(None)).shards(shards);
        let mut cluster = Cluster::with_nodes(config, 1, gb(2));
        let plain = cluster.app_wanting(app_of("ann", "a"), 9, gb(1));
        let labelled = cluster.app_wanting(app_of("ann", "a").label("gpu"), 3, gb(1));
        assert_eq!(cluster.held([plain, labelled]), [2, 0]);
        assert_eq!(
            cluster.why(labelled).to_string(),
            r#"no node with label "gpu" takes containers"#
        );

        let nodes = cluster.nodes_with(2, gb(10), |node| node.label("gpu"));
        assert_eq!(cluster.held([plain, labelled]), [2, 3]);
        assert!(
            cluster.running().iter().all(|it| nodes.contains(&it.node()) == (it.app() == labelled))
        );
        assert!(matches!(cluster.why(plain), Reason::NoRoom { .. }));
    });
}

#[test]
fn an_asks_label_beats_its_apps_which_beats_its_queues() {
    let mut cluster = cluster(1, |leaf| leaf.default_label("gpu"));
    let app = cluster.app_wanting(app_of("ann", "a"), 5, gb(1));
    cluster.ask(app, &AskSpec::new(gb(1)).label(""), Time::ZERO).unwrap();
    cluster.app_wanting(app_of("bob", "a").label(""), 2, gb(1));
    assert_eq!(*on_gpus(&mut cluster, "a").used(), gb(5));
    assert_eq!(*cluster.figures("a").used(), gb(3));
    assert_eq!(*cluster.status(app).unwrap().used(), gb(6));
}

#[test]
fn guarantees_and_user_limits_are_kept_for_each_partition() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        assert_eq!(*cluster.figures("a").guarantee(), gb(4));
        assert_eq!(*on_gpus(&mut cluster, "a").guarantee(), gb(20));
        let apps = ["", "gpu"]
            .map(|label| cluster.app_wanting(app_of("ann", "a").label(label), 99, gb(1)));
        assert_eq!(cluster.held(apps), [5, 21]);
        assert!(matches!(cluster.why(apps[1]), Reason::UserLimit { .. }));
        cluster.nodes_with(1, gb(10), |node| node.label("gpu"));
        assert_eq!(cluster.held(apps), [5, 26]);
    });
}

#[test]
fn each_partition_has_its_own_maximum() {
    on_one_and_four_shards(|shards| {
        let capped =
            |part| move |it: QueueConfig| it.max(gb(2)).label_max("gpu", Limit::percent(part));
        let mut cluster = cluster(shards, capped(25.0));
        let apps = ["", "gpu"]
            .map(|label| cluster.app_wanting(app_of("ann", "a").label(label), 99, gb(1)));
        assert_eq!(cluster.held(apps), [2, 10]);
        assert!(matches!(cluster.why(apps[1]), Reason::QueueMaximum { .. }));
        cluster.reconfigure(config(capped(30.0)));
        assert_eq!(cluster.held(apps), [2, 12]);
    });
}

#[test]
fn queues_are_ordered_by_their_usage_of_the_partition_alone() {
    let mut cluster = cluster(1, |leaf| leaf);
    cluster.app_wanting(app_of("ann", "a"), 5, gb(1));
    cluster.settle();
    let apps =
        ["a", "b"].map(|queue| cluster.app_wanting(app_of("ann", queue).label("gpu"), 2, gb(1)));
    assert_eq!(cluster.served(&apps), [0, 1, 0, 1]);
}

#[test]
fn a_labelled_partitions_limit_on_masters_follows_the_guarantee_alone() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        assert_eq!(on_gpus(&mut cluster, "a").am_limit(), Some(&memory_limit(2)));
        let apps = ["gpu", "gpu", "gpu", ""]
            .map(|it| cluster.app(app_of("ann", "a").label(it).master(gb(1))));
        assert_eq!(cluster.held(apps), [1, 1, 0, 1]);
        assert!(matches!(cluster.why(apps[2]), Reason::MasterLimit { user: None, .. }));
        assert_eq!(*on_gpus(&mut cluster, "a").am_used(), gb(2));
        assert_eq!(*cluster.figures("a").am_used(), gb(1));
        cluster.nodes_with(1, gb(10), |node| node.label("gpu"));
        assert_eq!(cluster.held(apps), [1, 1, 1, 1]);
    });
}

#[test]
fn a_master_in_one_partition_lets_workers_start_in_another() {
    for (of_master, of_workers) in [("", "gpu"), ("gpu", "")] {
        on_one_and_four_shards(|shards| {
            let mut cluster = cluster(shards, |leaf| leaf);
            let app = cluster.app(app_of("ann", "a").master(gb(11)).label(of_master));
            let workers = AskSpec::new(gb(1)).count(2).label(of_workers);
            cluster.ask(app, &workers, Time::ZERO).unwrap();
            assert_eq!(cluster.held([app]), [0]);
            cluster.nodes_with(1, gb(11), |node| node.label(of_master));
            assert_eq!(cluster.held([app]), [3]);
        });
    }
}

#[test]
fn a_label_must_be_declared_and_accessible() {
    let cluster = cluster(1, |leaf| leaf.accessible_labels([""; 0]));
    let unknown = Error::UnknownLabel("ssd".into());
    assert_eq!(cluster.add_node(&NodeSpec::new(gb(1)).label("ssd")), Err(unknown.clone()));
    assert_eq!(cluster.try_app(app_of("ann", "b").label("ssd")), Err(unknown));
    assert!(start(config(|leaf| leaf.default_label("ssd"))).is_err());

    let is_denied = |error| matches!(error, Error::LabelDenied { .. });
    assert!(cluster.try_app(app_of("ann", "a").label("gpu")).is_err_and(is_denied));
    let ask = AskSpec::new(gb(1)).label("gpu");
    assert!(cluster.ask(cluster.app(app_of("ann", "a")), &ask, Time::ZERO).is_err_and(is_denied));
    assert!(
        cluster.move_app(cluster.app(app_of("ann", "b").label("gpu")), "a").is_err_and(is_denied)
    );
}

#[test]
fn an_ask_that_is_moved_to_a_queue_without_access_waits() {
    let mut cluster = cluster(1, |leaf| leaf.accessible_labels([""; 0]));
    let app = cluster.app(app_of("ann", "b"));
    cluster.ask(app, &AskSpec::new(gb(1)).label("gpu"), Time::ZERO).unwrap();
    cluster.move_app(app, "a").unwrap();
    let Reason::QueueMaximum { shortfall, .. } = cluster.why(app) else { panic!() };
    assert_eq!((shortfall.available(), cluster.held([app])), (0, [0]));
}

#[test]
fn a_queue_that_loses_access_gets_no_more_of_the_partition() {
    on_one_and_four_shards(|shards| {
        let mut cluster = cluster(shards, |leaf| leaf);
        let app = cluster.app(app_of("ann", "a").label("gpu"));
        let ask = cluster.want(app, 1, gb(1));
        assert_eq!(cluster.held([app]), [1]);
        cluster.reconfigure(config(|leaf| leaf.accessible_labels([""; 0])));
        cluster.add(ask, 1, Time::ZERO).unwrap();
        assert_eq!(cluster.held([app]), [1]);
        cluster.reconfigure(config(|leaf| leaf));
        assert_eq!(cluster.held([app]), [2]);
    });
}

#[test]
fn a_partition_that_fills_every_pass_starves_no_other() {
    let labels = ["", "x", "y"];
    let whole = || Capacity::percent(100.0);
    let leaf = elastic("a", 100.0).label_capacity("x", whole()).label_capacity("y", whole());
    let config = by_memory([leaf]).label("x").label("y");
    let mut cluster = Cluster::new(config);
    for label in labels {
        cluster.node_with(gb(10_000), |node| node.label(label));
    }
    let apps = labels.map(|label| cluster.app_wanting(in_queue("a").label(label), 10_000, gb(1)));
    for _ in 0..6 {
        cluster.pass(0).unwrap();
    }
    assert_eq!(apps.map(|app| cluster.containers_of(app).len()), [2048; 3]);
}
