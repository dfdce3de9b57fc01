//! One pass over a full cluster of 1,000 nodes and 10,000 apps in three levels of drf queues, by
//! how many containers ended since the last. Only the pass and the reading of its events are timed.

use std::time::{Duration, Instant};

use allotter::{Config, Policy, QueueConfig, Resources};
use allotter_benches::Cluster;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

const LEAVES: usize = 1_000;
const APPS: usize = 10_000;
const NODES: usize = 1_000;

fn leaf(number: usize) -> String {
    format!("a{}.b{}.c{}", number / 100, number / 10 % 10, number % 10)
}

/// Every container has one size, so that a pass grants exactly as many as ended.
fn full_cluster() -> Cluster {
    let queue = |number| QueueConfig::new(leaf(number)).weight((1 + number % 3) as f64);
    let config = (0..LEAVES).map(queue).fold(Config::new(), Config::queue);
    let node_size = Resources::new(131_072, 128);
    let mut cluster = Cluster::new(config.default_policy(Policy::Drf), NODES, &node_size);
    for app in 0..APPS {
        cluster.submit(&leaf(app % LEAVES), Resources::new(2048, 2), 64);
    }
    cluster.settle();
    cluster
}

fn pass(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pass");
    let mut cluster = full_cluster();
    let full = cluster.running();

    group.bench_function("idle", |bencher| bencher.iter(|| cluster.pass()));
    for grants in [1, 32, 1024] {
        group.throughput(Throughput::Elements(grants));
        group.bench_function(BenchmarkId::new("grants", grants), |bencher| {
            bencher.iter_custom(|passes| {
                let timed_pass = |_| {
                    (0..grants).for_each(|_| cluster.turn_over_oldest());
                    let start = Instant::now();
                    cluster.pass();
                    start.elapsed()
                };
                (0..passes).map(timed_pass).sum::<Duration>()
            });
        });
        assert_eq!(cluster.running(), full, "each pass refilled the cluster");
    }
    group.finish();
}

criterion_group!(benches, pass);
criterion_main!(benches);
