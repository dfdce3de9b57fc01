//! `Resources` as a host computes with it, reads it and stores it.

use allotter::*;

use crate::fixture::*;

#[test]
fn arithmetic_goes_type_by_type_and_saturates() {
    let (mut config, small) = (Config::new(), Resources::new(1024, 3));
    let [_, fourth] = ["a", "b"].map(|it| config.resource_type(it));
    let large = gb(2).with(fourth, 5);
    assert_eq!(&small + &large, Resources::new(3072, 5).with(fourth, 5));
    assert_eq!(&large - &small, Resources::new(1024, 0).with(fourth, 5));
    assert_eq!(&large * 2, [&large, &large].into_iter().sum());
    assert_eq!((Resources::new(u64::MAX, 0) + &small).memory_mb(), u64::MAX);
    assert!(gb(1).fits_in(&large) && !small.fits_in(&large) && !large.fits_in(&gb(9)));
}

#[test]
fn the_named_setters_take_cores_and_devices() {
    let gpu = Config::new().gpus();
    assert_eq!(Resources::ZERO.with_cores(4.0), Resources::new(0, 4));
    assert_eq!(Resources::ZERO.with_gpus(gpu, 0.25).get(gpu), 250);
    let cluster = Cluster::new(Config::new());
    for cores in [-1.0, f64::NAN, f64::INFINITY] {
        let refusal = cluster.add_node(&NodeSpec::new(gb(1).with_cores(cores)));
        assert!(matches!(refusal, Err(Error::AboveMaximum { .. })), "{cores}");
    }
}

#[test]
fn the_more_urgent_goes_first_among_apps_and_among_asks() {
    let mut cluster = Cluster::with_nodes(Config::new(), 1, gb(1));
    let [_, urgent] = [0, 1].map(|it| cluster.app(AppSpec::new().urgency(it)));
    for app in cluster.apps() {
        for urgency in [0, 2, 1] {
            cluster
                .ask(
                    app.id(),
                    &AskSpec::new(gb(1)).urgency(urgency).tag(urgency as u64),
                    Time::ZERO,
                )
                .unwrap();
        }
    }
    let granted = cluster.grants()[0];
    assert_eq!((granted.app(), granted.tag()), (urgent, 2));
}

#[test]
fn a_size_is_read_as_it_is_shown_and_as_it_is_typed() {
    let mut config = Config::new();
    let (gpu, fpga) = (config.gpus(), config.resource_type("fpga"));
    let size = Resources::new(1536, 1).with(gpu, 1500).with(fpga, 3);
    assert_eq!(size.to_string(), "1536 MB, 1 core, 1500 #2, 3 #3");
    assert_eq!(size.to_string().parse(), Ok(size.clone()));
    for text in [&*config.show_size(&size), " 3fpga,1.5GiB , 1 vcores, 1.5 GPUs"] {
        assert_eq!(config.parse_size(text), Ok(size.clone()));
    }
    for (text, cause) in [
        ("", "does not start with a number"),
        ("-1 GB", "does not start with a number"),
        ("4096", "has no unit"),
        ("1 gpus", "not declared"),
        ("1 GB, 2 MB", "repeats a type"),
        ("0.5 MB", "finer"),
        ("99999999999 TB", "too large"),
    ] {
        let error = text.parse::<Resources>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn serde_keeps_every_type_and_a_limit_of_none() {
    let gpu = Config::new().gpus();
    let text = serde_json::to_string(&gb(4).with(gpu, 0)).unwrap();
    assert_eq!(text, r#"{"memory_mb":4096,"milli_cpu":4000,"custom":[[2,0]]}"#);
    assert_eq!(Limit::from(serde_json::from_str::<Resources>(&text).unwrap()).amount(gpu), Some(0));
    for bad in [r#"{"custom":[[64,1]]}"#, r#"{"custom":[[1,1]]}"#, r#"{"vcores":1}"#] {
        assert!(serde_json::from_str::<Resources>(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_container_gives_its_size_however_large_and_after_its_engine_has_gone() {
    let mut config = Config::new();
    let [third, fourth] = ["a", "b"].map(|it| config.resource_type(it));
    let most = Resources::MAX_AMOUNT / 8;
    let sizes = [
        gb(1),
        Resources::new((1 << 24) - 1, 4194).with(third, (1 << 17) - 1),
        Resources::new(1 << 24, 1),
        gb(1).with(third, 1 << 17),
        gb(1).with(fourth, 7),
    ];
    let mut cluster = Cluster::with_nodes(
        config,
        1,
        Resources::new(most, 1 << 20).with(third, most).with(fourth, 7),
    );
    let app = cluster.app(AppSpec::new());
    sizes.iter().for_each(|size| _ = cluster.want(app, 1, size.clone()));
    let granted = cluster.grants();
    drop(cluster);
    assert_eq!(granted.iter().map(Container::size).collect::<Vec<_>>(), sizes);
}
