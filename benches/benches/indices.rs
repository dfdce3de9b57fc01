//! Each index at three sizes, through the call that it serves. A row should hardly grow.

use allotter::{
    AppSpec, AskSpec, Calculator, Config, Placement, QueueConfig, ResourceType, Resources, Time,
};
use allotter_benches::Cluster;
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};

const NODE: Resources = Resources::new(65_536, 64);
const SMALL: Resources = Resources::new(1024, 1);
const COUNTS: [u64; 3] = [100, 1000, 10_000];
const PLENTY: u32 = 1 << 20;

/// Times `step` on a cluster that `build` has made for each count.
fn by_count(
    criterion: &mut Criterion,
    name: &str,
    build: impl Fn(u64) -> Cluster,
    step: impl Fn(&mut Cluster),
) {
    let mut group = criterion.benchmark_group("indices");
    for count in COUNTS {
        let mut built = None;
        group.bench_function(BenchmarkId::new(name, count), |bencher| {
            let cluster = built.get_or_insert_with(|| build(count));
            cluster.settle();
            bencher.iter(|| step(cluster));
        });
    }
    group.finish();
}

fn turn_over(cluster: &mut Cluster) {
    cluster.turn_over_oldest();
    cluster.pass();
}

fn submit_and_finish(cluster: &mut Cluster, spec: &AppSpec) {
    let app = cluster.handle.submit(spec, Time::ZERO).unwrap();
    cluster.handle.finish(app).unwrap();
    cluster.pass();
}

fn capacity(queue: QueueConfig) -> Config {
    Config::capacity(Calculator::Dominant).max_apps_per_queue(PLENTY).queue(queue)
}

fn nodes_with_gpus(criterion: &mut Criterion) {
    for (name, placement) in
        [("gpu_nodes", Placement::Pack), ("scored_nodes", Placement::LeastFragmentation)]
    {
        let build = |nodes| {
            let mut config = Config::new().placement(placement);
            let gpu = config.gpus();
            let cluster = Cluster::new(config, nodes as usize, &NODE.with(gpu, 8000));
            for share in [250, 500, 700, 1000] {
                cluster.submit("default", SMALL.with(gpu, share), PLENTY);
            }
            cluster
        };
        by_count(criterion, name, build, turn_over);
    }
}

fn sizes(criterion: &mut Criterion) {
    let build = |sizes| {
        let cluster = Cluster::new(Config::new(), 200, &NODE);
        for serial in 0..sizes {
            let size = Resources::new(1024 + serial * 7919 % 7168, 0);
            cluster.submit(
                "default",
                size.with(ResourceType::CPU, 500 + serial * 104_729 % 3499),
                PLENTY,
            );
        }
        cluster
    };
    by_count(criterion, "sizes", build, turn_over);
}

/// More sizes than classes, and none of them fits.
fn parked_asks(criterion: &mut Criterion) {
    let build = |asks| {
        let mut cluster = Cluster::new(Config::new(), 200, &NODE);
        let (app, _) = cluster.submit("default", SMALL, PLENTY);
        for memory in 0..64 {
            let idle = AskSpec::new(Resources::new(512 + memory, 1)).count(0);
            cluster.handle.ask(app, &idle, Time::ZERO).unwrap();
        }
        cluster.settle();
        (0..asks).for_each(|it| _ = cluster.submit("default", Resources::new(32_768 + it, 1), 1));
        cluster
    };
    by_count(criterion, "parked_asks", build, turn_over);
}

fn users(criterion: &mut Criterion) {
    let build = |users| {
        let leaf = QueueConfig::new("default").min_user_limit_percent(100.0 / users as f64);
        let cluster = Cluster::new(capacity(leaf), 1000, &NODE);
        for user in 0..users {
            let app = cluster.handle.submit(&AppSpec::new().user(format!("u{user}")), Time::ZERO);
            cluster
                .handle
                .ask(app.unwrap(), &AskSpec::new(SMALL).count(PLENTY), Time::ZERO)
                .unwrap();
        }
        cluster
    };
    by_count(criterion, "users", build, turn_over);
}

fn inactive_apps(criterion: &mut Criterion) {
    let spec = AppSpec::new().master(SMALL);
    let build = |apps| {
        let cluster = Cluster::new(capacity(QueueConfig::new("default")), 10, &NODE);
        (0..apps).for_each(|_| _ = cluster.handle.submit(&spec, Time::ZERO).unwrap());
        cluster
    };
    by_count(criterion, "inactive_apps", build, |cluster| submit_and_finish(cluster, &spec));

    // The leaf's limit has room, and each user's is smaller than their master.
    let build = |users| {
        let leaf = QueueConfig::new("default").min_user_limit_percent(0.001);
        let cluster = Cluster::new(capacity(leaf), 10, &NODE);
        let large = |user| AppSpec::new().user(format!("u{user}")).master(Resources::new(4096, 4));
        (0..users).for_each(|it| _ = cluster.handle.submit(&large(it), Time::ZERO).unwrap());
        cluster
    };
    by_count(criterion, "inactive_users", build, |cluster| submit_and_finish(cluster, &spec));
}

fn created_queues(criterion: &mut Criterion) {
    let own = |name: &str| AppSpec::new().queue(format!("own.{name}"));
    let build = |queues| {
        let parent = QueueConfig::new("own").auto_create(QueueConfig::new("any"));
        let cluster = Cluster::new(capacity(parent), 1000, &NODE);
        (0..queues)
            .for_each(|it| _ = cluster.handle.submit(&own(&format!("q{it}")), Time::ZERO).unwrap());
        cluster
    };
    by_count(criterion, "created_queues", build, |cluster| submit_and_finish(cluster, &own("new")));
    // Here the shard sees each other number of them, so it gives each queue its new guarantee.
    by_count(criterion, "created_queues_seen", build, |cluster| {
        let app = cluster.handle.submit(&own("new"), Time::ZERO).unwrap();
        cluster.pass();
        cluster.handle.finish(app).unwrap();
        cluster.pass();
    });
}

fn reasons(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("reasons");
    let mut cluster = Cluster::new(Config::new(), 200, &NODE);
    let apps: Vec<_> = (0..20_000)
        .map(|it| {
            cluster.submit("default", SMALL.with(ResourceType::CPU, 1000 + it % 4 * 1000), 9).0
        })
        .collect();
    cluster.settle();
    let mut turns = apps.iter().cycle();
    group.bench_function("one_of_20000", |it| {
        it.iter(|| cluster.handle.why_pending(*turns.next().unwrap()))
    });
    group.bench_function("all_20000", |it| it.iter(|| cluster.handle.why_all_pending()));
    group.finish();
}

criterion_group!(
    benches,
    nodes_with_gpus,
    sizes,
    parked_asks,
    users,
    inactive_apps,
    created_queues,
    reasons
);
criterion_main!(benches);
