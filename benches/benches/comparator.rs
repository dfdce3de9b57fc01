//! One decision among the apps of one leaf: the engine's cached keys against the reference
//! scheduler, which works the attributes out in each comparison and sorts again for each grant.
//!
//! Each app holds one to eight containers' worth of memory and wants more. An iteration frees the
//! one slot that is contested, and finds who gets it.

use std::hint::black_box;
use std::time::Duration;

use allotter::{Config, NodeSpec, Policy, QueueConfig, ResourceType, Resources, RunningContainer};
use allotter_benches::Cluster;
use allotter_harness::reference::{self, Placement, QueueRules, Scheduler};
use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};

const APPS: [u64; 4] = [100, 1_000, 10_000, 100_000];
const POLICIES: [(&str, Policy, reference::Policy); 3] = [
    ("fair", Policy::Fair, reference::Policy::Fair),
    ("drf", Policy::Drf, reference::Policy::Drf),
    ("fifo", Policy::Fifo, reference::Policy::Fifo),
];
/// MB and thousandths of a core.
const SLOT: [u64; 2] = [1024, 1000];
const WANTED: u32 = 64;

/// Scattered, so that the order of submission is no head start for a sort.
fn held_by(app: u64) -> [u64; 2] {
    let scatter = app.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    [1024 + (scatter >> 20) % 7168, 1000 + (scatter >> 40) % 7000]
}

/// Room for what the apps hold, and for one slot more.
fn node_size(apps: u64) -> [u64; 2] {
    [0, 1].map(|kind| SLOT[kind] + (0..apps).map(|app| held_by(app)[kind]).sum::<u64>())
}

fn resources([memory, cpu]: [u64; 2]) -> Resources {
    Resources::new(memory, 0).with(ResourceType::CPU, cpu)
}

fn engine(policy: Policy, apps: u64) -> Cluster {
    let config = Config::new().queue(QueueConfig::new("leaf").policy(policy));
    let mut cluster = Cluster::new(config, 0, &Resources::ZERO);
    let node = (0..apps).fold(NodeSpec::new(resources(node_size(apps))), |node, number| {
        let (app, _) = cluster.submit("leaf", resources(SLOT), WANTED);
        node.running(RunningContainer::new(app, resources(held_by(number))))
    });
    cluster.handle.add_node(&node).unwrap();
    // The adoptions can fill the event buffer, which holds the grant back for one round.
    cluster.settle();
    cluster.settle();
    assert_eq!(cluster.running(), 1);
    cluster
}

fn plain(policy: reference::Policy, apps: u64) -> Scheduler {
    let mut scheduler = Scheduler::new(2, Placement::Pack, QueueRules::default());
    let rules = QueueRules { policy, ..QueueRules::default() };
    let leaf = scheduler.add_queue(Scheduler::ROOT, "leaf", rules);
    let node = scheduler.add_node(node_size(apps).into());
    for number in 0..apps {
        let app = scheduler.submit(leaf);
        scheduler.ask(app, SLOT.into(), WANTED, 0);
        scheduler.adopt(app, node, held_by(number).into());
    }
    scheduler
}

fn comparator(criterion: &mut Criterion) {
    for (name, cached, uncached) in POLICIES {
        let mut group = criterion.benchmark_group(format!("comparator/{name}"));
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
        for apps in APPS {
            // Built on first use, so that a benchmark that is filtered out costs nothing.
            let (mut cluster, mut scheduler) = (None, None);
            group.bench_function(BenchmarkId::new("cached", apps), |bencher| {
                let cluster = cluster.get_or_insert_with(|| engine(cached, apps));
                bencher.iter(|| {
                    cluster.turn_over_oldest();
                    cluster.pass()
                });
            });
            // It only chooses: the engine's figure also has the release, the grant and the events.
            group.bench_function(BenchmarkId::new("uncached", apps), |bencher| {
                let scheduler = scheduler.get_or_insert_with(|| plain(uncached, apps));
                bencher.iter(|| black_box(&*scheduler).choose().expect("one slot is free"));
            });
        }
        group.finish();
    }
}

criterion_group!(benches, comparator);
criterion_main!(benches);
