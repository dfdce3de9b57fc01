use std::time::Duration;

use allotter::*;

use crate::fixture::*;

const PLACEMENTS: [Placement; 4] =
    [Placement::Pack, Placement::Spread, Placement::BestFit, Placement::LeastFragmentation];

/// A cluster, and a size with so many GB and vcores and so many thousandths of a GPU.
fn with_gpus(mut config: Config) -> (Cluster, impl Fn(u64, u64) -> Resources) {
    let gpu = config.gpus();
    (Cluster::new(config), move |amount, milli| gb(amount).with(gpu, milli))
}

fn devices(containers: &[Container]) -> Vec<Vec<usize>> {
    containers.iter().map(|it| it.gpus().indices().collect()).collect()
}

#[test]
fn sixteen_halves_fill_eight_devices_with_two_on_each() {
    for placement in PLACEMENTS {
        on_one_and_four_shards(|shards| {
            let (mut cluster, size) = with_gpus(Config::new().placement(placement).shards(shards));
            cluster.node(size(64, 8000));
            (0..17).for_each(|_| _ = cluster.app_wanting("default", 1, size(1, 500)));
            let mut taken = devices(&cluster.grants()).concat();
            taken.sort_unstable();
            assert_eq!(taken, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7]);
        });
    }
}

#[test]
fn shares_of_two_devices_do_not_add_up_to_one() {
    for placement in PLACEMENTS {
        let (mut cluster, size) = with_gpus(Config::new().placement(placement));
        cluster.node(size(64, 2000));
        let app = cluster.app_wanting("default", 3, size(1, 600));
        let running = cluster.grants();
        assert_eq!(devices(&running), [[0], [1]]);
        let Ok(Reason::NoRoom { shortfall, .. }) = cluster.why_pending(app) else { panic!() };
        assert_eq!((shortfall.resource(), shortfall.amount()), ("gpu-milli", 200));

        cluster.release(running[1].id()).unwrap();
        let events = cluster.settle();
        assert_eq!(events[0], Event::Released(running[1], ReleaseReason::Requested));
        assert_eq!(devices(cluster.running()), [[0], [1]]);
    }
}

#[test]
fn whole_devices_are_idle_ones_and_a_share_takes_the_fullest() {
    let (mut cluster, size) = with_gpus(Config::new());
    cluster.node(size(64, 4000));
    let app = cluster.app("default");
    for milli in [300, 2000, 800, 200, 1000, 0] {
        cluster.want(app, 1, size(1, milli));
    }
    assert_eq!(devices(&cluster.grants()), [vec![0], vec![1, 2], vec![3], vec![3], vec![]]);
}

#[test]
fn an_ask_runs_only_on_the_models_that_it_names() {
    for placement in PLACEMENTS {
        let (mut cluster, size) = with_gpus(Config::new().placement(placement));
        let add = |model| cluster.add_node(&NodeSpec::new(size(8, 1000)).gpu_model(model)).unwrap();
        let [_, v100] = ["T4", "V100"].map(add);
        let app = cluster.app("default");
        let ask = |models: [&str; 2]| AskSpec::new(size(1, 1000)).count(2).gpu_models(models);
        cluster.ask(app, &ask(["V100", "A10"]), Time::ZERO).unwrap();
        let nowhere = cluster.ask(app, &ask(["A10", "P100"]), Time::ZERO).unwrap();

        assert_eq!(cluster.grants().iter().map(Container::node).collect::<Vec<_>>(), [v100]);
        assert_eq!(cluster.why_ask_pending(nowhere), Ok(Reason::NoNodeAllowed));
    }
}

#[test]
fn least_fragmentation_keeps_room_for_the_shapes_that_it_has_seen() {
    let device_of_300 = |placement| {
        let (mut cluster, size) = with_gpus(Config::new().placement(placement));
        cluster.node(size(64, 2000));
        let app = cluster.app("default");
        for milli in [500, 300] {
            cluster.want(app, 1, size(1, milli));
        }
        devices(&cluster.grants())[1][0]
    };
    // Beside the 500, it would leave 200 that neither shape can use.
    assert_eq!([Placement::BestFit, Placement::LeastFragmentation].map(device_of_300), [0, 1]);
}

#[test]
fn adopted_containers_keep_their_devices_and_a_resize_adds_or_retires_some() {
    let (mut cluster, size) = with_gpus(Config::new());
    let app = cluster.app("default");
    let running = RunningContainer::new(app, size(1, 700)).gpus(GpuSet::from_bits(0b10));
    let node = cluster.add_node(&NodeSpec::new(size(64, 2000)).running(running)).unwrap();
    cluster.want(app, 9, size(1, 400));
    cluster.settle();
    assert_eq!(devices(cluster.running()), [[1], [0], [0]]);

    cluster.resize_node(node, size(64, 1000)).unwrap();
    cluster.release_oldest_of(app, 1);
    assert_eq!(cluster.grants(), []);
    cluster.resize_node(node, size(64, 2000)).unwrap();
    assert_eq!(devices(&cluster.grants()), [[1], [1]]);
}

#[test]
fn amounts_that_are_no_devices_are_refused() {
    let (cluster, size) = with_gpus(Config::new());
    let app = cluster.app("default");
    let holding = |bits| RunningContainer::new(app, size(1, 500)).gpus(GpuSet::from_bits(bits));
    let refusals = [
        cluster.ask(app, &AskSpec::new(size(1, 1500)), Time::ZERO).err(),
        cluster.add_node(&NodeSpec::new(size(1, 500))).err(),
        cluster.add_node(&NodeSpec::new(size(1, 65_000))).err(),
        cluster.add_node(&NodeSpec::new(size(1, 1000)).running(holding(0))).err(),
        cluster.add_node(&NodeSpec::new(size(1, 1000)).running(holding(0b10))).err(),
    ];
    assert!(refusals.iter().all(|it| matches!(it, Some(Error::BadGpus { .. }))), "{refusals:?}");

    let mut by_memory = Config::capacity(Calculator::Memory);
    by_memory.gpus();
    assert_eq!(start(by_memory).unwrap_err().place(), "gpus");
}

#[test]
fn preemption_clears_one_whole_device_and_kills_nothing_else() {
    let root = queue("root").fair_share_timeout(Duration::ZERO).fair_share_threshold(1.0);
    let config = fair([root, queue("greedy"), queue("starved")])
        .default_policy(Policy::Drf)
        .preemption(Preemption::new().kill_wait(Duration::ZERO));
    let (mut cluster, size) = with_gpus(config);
    let greedy = cluster.app("greedy");
    // The two newest are on different devices.
    let half = |device: u64| {
        RunningContainer::new(greedy, size(1, 500)).gpus(GpuSet::from_bits(1 << device))
    };
    let node =
        [0, 1, 0, 1].map(half).into_iter().fold(NodeSpec::new(size(64, 2000)), NodeSpec::running);
    cluster.add_node(&node).unwrap();
    let other_node = cluster.add_node(&NodeSpec::new(size(64, 1000))).unwrap();
    cluster.want(greedy, 1, size(1, 900));
    cluster.settle();

    let starved = cluster.app("starved");
    cluster.set_blacklist(starved, Blacklist::new().node(other_node)).unwrap();
    cluster.want(starved, 1, size(1, 1000));
    cluster.now = Time::from_millis(1000);
    assert_eq!(cluster.held([greedy, starved]), [3, 1]);
    let on_device = |device: u64| {
        cluster
            .running()
            .iter()
            .filter(move |it| it.node() != other_node && it.gpus().to_bits() == 1 << device)
    };
    let mut counts = [0, 1].map(|device| on_device(device).count());
    counts.sort_unstable();
    assert_eq!(counts, [1, 2]);
}

#[test]
fn devices_beside_a_reservation_are_not_said_to_be_free() {
    let mut config = fair([queue("a"), queue("b")]).reservations(Reservations::new());
    let gpu = config.gpus();
    let mut cluster = Cluster::with_nodes(config, 1, Resources::new(16_384, 4).with(gpu, 2000));
    cluster.app_wanting("a", 1, gb(4));
    cluster.settle();
    let reserver = cluster.app_wanting("b", 1, gb(2).with(gpu, 1000));
    cluster.settle();
    let coreless = cluster.app_wanting("a", 1, Resources::new(1024, 0).with(gpu, 1000));
    assert_eq!(cluster.held([reserver, coreless]), [0, 0]);
    assert!(matches!(cluster.why_pending(coreless), Ok(Reason::NoRoom { .. })));
}

#[test]
fn among_many_nodes_a_share_finds_the_one_device_of_its_model_with_room() {
    for placement in PLACEMENTS {
        let (mut cluster, size) = with_gpus(Config::new().placement(placement));
        for model in ["A", "B"] {
            cluster.nodes_with(20, size(64, 2000), |it| it.gpu_model(model));
        }
        // Each device keeps 400, so every node has 800 and none has room for 500.
        let holder = cluster.launch("default", 80, size(1, 600));
        let app = cluster.app("default");
        cluster.request(app, containers(9, size(1, 500)).gpu_models(["B"]));
        let on = |cluster: &Cluster, at: usize| {
            *cluster.containers_of(holder).iter().find(|it| it.node() == cluster.nodes[at]).unwrap()
        };

        cluster.end(on(&cluster, 7));
        assert_eq!(cluster.held([app]), [0]);

        let freed = on(&cluster, 31);
        cluster.end(freed);
        let places: Vec<_> =
            cluster.containers_of(app).iter().map(|it| (it.node(), it.gpus())).collect();
        assert_eq!(places, [(freed.node(), freed.gpus()); 2]);
    }
}
