//! One container's whole life on an empty cluster of 1,000 nodes: the ask, the pass that grants
//! it, its events and its release.

use allotter::{AskSpec, Config, Resources, Time};
use allotter_benches::Cluster;
use criterion::{Criterion, criterion_group, criterion_main};

const SIZE: Resources = Resources::new(1024, 1);

fn ask_to_release(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("ask_to_release");
    let mut cluster = Cluster::new(Config::new(), 1_000, &Resources::new(131_072, 128));
    let (app, open_ask) = cluster.submit("default", SIZE, 0);

    group.bench_function("open_ask", |bencher| {
        bencher.iter(|| {
            cluster.handle.add(open_ask, 1, Time::ZERO).unwrap();
            cluster.pass();
            cluster.release_oldest()
        });
    });
    group.bench_function("open_ask_released_by_inbox", |bencher| {
        bencher.iter(|| {
            cluster.handle.add(open_ask, 1, Time::ZERO).unwrap();
            cluster.pass();
            cluster.release_oldest_by_inbox();
        });
    });
    group.bench_function("new_ask", |bencher| {
        bencher.iter(|| {
            let ask = cluster.handle.ask(app, &AskSpec::new(SIZE), Time::ZERO).unwrap();
            cluster.pass();
            cluster.handle.cancel(ask).unwrap();
            cluster.release_oldest()
        });
    });
    group.bench_function("64_new_asks_at_once", |bencher| {
        let spec = AskSpec::new(SIZE);
        bencher.iter(|| {
            let asks = cluster.handle.ask_many([(app, &spec); 64], Time::ZERO);
            cluster.pass();
            cluster.handle.cancel_many(&asks.into_iter().flatten().collect::<Vec<_>>());
            cluster.release_all_by_inbox();
        });
    });
    group.bench_function("new_app", |bencher| {
        bencher.iter(|| {
            let (app, _) = cluster.submit("default", SIZE, 1);
            cluster.pass();
            cluster.release_oldest();
            cluster.handle.finish(app).unwrap();
        });
    });
    for (name, confirms) in [("app_of_16_finishes", false), ("app_of_16_stops_confirmed", true)] {
        let config = Config::new().confirm_stops(confirms);
        let mut cluster = Cluster::new(config, 1_000, &Resources::new(131_072, 128));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let (app, _) = cluster.submit("default", SIZE, 16);
                cluster.pass();
                cluster.handle.finish(app).unwrap();
                cluster.pass();
                cluster.let_all_go(confirms);
            });
        });
    }
    group.finish();
}

criterion_group!(benches, ask_to_release);
criterion_main!(benches);
