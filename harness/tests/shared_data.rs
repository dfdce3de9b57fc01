//! Whole days of Facebook's clusters, and Alibaba's GPU pods. The traces are not in the repository:
//! docs/replay.md and docs/gpus.md say where to get them.
//! Run with `cargo test --release --test shared_data -- --ignored`.

use std::path::{Path, PathBuf};

use allotter::Placement;
use allotter_harness::input::{read_gpu_nodes, read_pods, read_swim};
use allotter_harness::pack;
use allotter_harness::replay::{self, Cluster, Report};

fn traces() -> PathBuf {
    let beside_the_repository =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/traces");
    std::env::var_os("ALLOTTER_TRACES").map_or(beside_the_repository, PathBuf::from)
}

fn replay(trace: &str, nodes: u32) -> Report {
    let trace = read_swim(&traces().join(trace)).unwrap();
    let cluster = Cluster { nodes, node_size: "memory-mb=16384,vcores=16".parse().unwrap() };
    let report = replay::run(&trace.jobs, &cluster, |_| ()).unwrap();
    assert_eq!(report.violations.examples(), []);
    Report { wall_ms: 0, ..report }
}

#[test]
#[ignore = "needs the SWIM traces"]
fn the_2009_day_finishes() {
    let report = replay("FB-2009_samples_24_times_1hr_0.tsv", 600);
    assert_eq!((report.jobs_finished, report.containers), (5_894, 226_285));
}

#[test]
#[ignore = "needs the SWIM traces"]
fn the_2010_day_finishes_the_same_way_twice() {
    let day = || replay("FB-2010_samples_24_times_1hr_0.tsv", 600);
    let (first, second) = rayon::join(day, day);
    assert_eq!((first.jobs_finished, first.containers), (24_442, 8_339_729));
    assert_eq!(first, second);
}

#[test]
#[ignore = "needs the SWIM traces"]
fn the_limit_on_masters_lets_the_2010_day_finish_on_small_clusters() {
    let day = |nodes| replay("FB-2010_samples_24_times_1hr_0.tsv", nodes);
    for report in <[Report; 2]>::from(rayon::join(|| day(50), || day(1))) {
        assert_eq!((report.jobs_finished, report.containers), (24_442, 8_339_729));
    }
}

/// The mean of ten seeds at a load of 1.3, as in the paper.
fn packed(list: &str, placement: Placement) -> f64 {
    let pods = read_pods(&traces().join(format!("openb_pod_list_{list}.csv"))).unwrap();
    let nodes = read_gpu_nodes(&traces().join("openb_node_list_gpu_node.csv")).unwrap();
    let trials = (0..10).map(|seed| pack::run(&pods, &nodes, placement, 1.3, seed).unwrap());
    trials
        .inspect(|it| assert_eq!(it.violations, 0))
        .map(|it| it.gpu_allocated_percent / 10.0)
        .sum()
}

#[test]
#[ignore = "needs the openb lists"]
fn best_fit_agrees_with_the_paper() {
    let score = packed("default", Placement::BestFit);
    assert!((score - 93.08).abs() <= 0.5, "{score}");
}

#[test]
#[ignore = "needs the openb lists"]
fn least_fragmentation_beats_the_papers_policy_on_each_list() {
    for (list, published) in [("default", 95.39), ("multigpu20", 95.65), ("gpuspec10", 94.95)] {
        let score = packed(list, Placement::LeastFragmentation);
        assert!(score > published, "{list}: {score}");
    }
}
