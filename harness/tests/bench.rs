//! The workloads, on small clusters.

use allotter::ResourceType;
use allotter_harness::bench::cliffs::{self, Variant};
use allotter_harness::bench::{
    self, Baseline, Holdings, Length, Plan, Report, Scale, Scheduler, Settings, Workload, drivers,
};
use clap::ValueEnum;
use rayon::prelude::*;

const SMALL: Scale = Scale { nodes: 200, apps: 400, fanout: [10, 2, 2] };

fn sweeps(shards: usize, count: u64) -> Settings {
    Settings::new(shards, Length::Sweeps(count))
}

fn run(workload: Workload, settings: Settings) -> Report {
    bench::run(workload, SMALL, &settings).unwrap()
}

fn holdings(plan: &Plan, settings: Settings) -> Holdings {
    drivers::churn(plan, &settings).unwrap().holdings().unwrap().clone()
}

#[test]
fn every_workload_keeps_the_promises_and_times_each_allocation() {
    for &workload in Workload::value_variants() {
        for shards in [1, 3] {
            let report = run(workload, sweeps(shards, 2));
            assert_eq!(report.violations.unwrap().examples(), [], "{workload:?} on {shards}");
            assert!(report.allocations >= 800, "{workload:?} on {shards}: {}", report.allocations);
            assert!(report.latency_ns.samples >= report.allocations, "{workload:?} on {shards}");
        }
    }
}

#[test]
fn the_digest_follows_the_decisions_and_nothing_else() {
    let digest = |workload, settings| run(workload, settings).digest.unwrap();
    let churn = digest(Workload::Churn, sweeps(1, 2));
    assert_eq!(churn, digest(Workload::Churn, Settings { audit: false, ..sweeps(1, 2) }));
    assert_ne!(churn, digest(Workload::Churn, sweeps(1, 3)));
    assert_ne!(churn, digest(Workload::Skew, sweeps(1, 2)));
}

#[test]
fn mixed_meets_limits_locality_and_preemption_and_repeats_itself() {
    let [first, second] = [(); 2].map(|()| run(Workload::Mixed, sweeps(1, 12)));
    let hurdles = first.hurdles.unwrap();
    assert!(hurdles.limit_refusals > 0 && hurdles.locality_waits > 0 && hurdles.preemptions > 0);
    assert_eq!(first.digest, second.digest);
}

#[test]
fn the_baselines_keep_the_same_cluster_full() {
    let engine = run(Workload::Churn, sweeps(1, 2));
    let locked = run(Workload::Churn, Settings { scheduler: Scheduler::OneMutex, ..sweeps(3, 2) });
    let moment = Settings::new(1, Length::Time(std::time::Duration::from_millis(200)));
    let uncached = run(Workload::Churn, Settings { scheduler: Scheduler::Uncached, ..moment });
    assert_eq!(locked.violations.as_ref().unwrap().count(), 0);
    for baseline in [locked, uncached] {
        assert!(
            baseline.live_containers.abs_diff(engine.live_containers) < engine.live_containers / 10
        );
    }
}

fn baseline_of(runs: impl Iterator<Item = Report>) -> anyhow::Result<Baseline> {
    let line = |run| {
        serde_json::to_string(&run).unwrap().replacen('{', "{\"format_version\":1,", 1) + "\r\n"
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, runs.map(line).collect::<String>()).unwrap();
    Baseline::read(file.path())
}

#[test]
fn latency_is_compared_by_its_p99_with_runs_that_spin_as_long() {
    let report = run(Workload::Latency, sweeps(1, 1));
    let saved = [(100, None), (9000, Some(0)), (300, None)].map(|(p99, spin_micros)| {
        let mut run = Report { spin_micros, ..report.clone() };
        run.latency_ns.p99 = p99;
        run
    });
    let change = baseline_of(saved.into_iter()).unwrap().compare(&report).unwrap();
    assert_eq!((change.runs, change.p99_ratio), (2, Some(report.latency_ns.p99 as f64 / 200.0)));
}

#[test]
fn a_run_is_compared_with_the_median_of_its_like_and_by_its_decisions() {
    let report = run(Workload::OneLeaf, sweeps(1, 1));
    let read = |runs: &[(f64, usize, &str)]| {
        baseline_of(runs.iter().map(|&(rate, shards, digest)| Report {
            allocations_per_second: rate,
            shards,
            digest: Some(digest.into()),
            ..report.clone()
        }))
    };
    let own = report.digest.as_deref().unwrap();
    let saved = read(&[(1.0, 1, own), (900.0, 2, ""), (50.0, 1, own), (7.0, 1, own)]).unwrap();
    let change = saved.compare(&report).unwrap();
    assert_eq!(
        (change.runs, change.allocations_per_second, change.same_decisions),
        (3, 7.0, Some(true))
    );
    assert_eq!((change.ratio, change.p99_ratio), (report.allocations_per_second / 7.0, None));
    assert!(saved.check_has(Workload::Huge).is_err());

    assert_eq!(
        read(&[(1.0, 1, "0")]).unwrap().compare(&report).unwrap().same_decisions,
        Some(false)
    );
    assert!(read(&[(1.0, 2, own)]).unwrap().compare(&report).is_err());
    assert!(read(&[(1.0, 1, own), (0.0, 1, own)]).unwrap_err().to_string().contains("run 2"));
}

#[test]
fn fill_grants_two_containers_for_each_node_in_each_sweep() {
    let report = run(Workload::Fill, sweeps(2, 3));
    assert_eq!((report.allocations, report.live_containers), (3 * 400, 400));
}

#[test]
fn latency_answers_every_ask_of_its_schedule_on_a_cluster_that_is_four_fifths_full() {
    let report = run(Workload::Latency, sweeps(1, 1));
    assert_eq!(report.allocations, 8 * 200);
    assert_eq!(report.live_containers, 200 * 131_072 * 4 / 5 / 3840);
}

#[test]
fn blocked_leaves_hold_their_maximum_or_the_gpus_and_never_change() {
    let plan = Workload::Blocked.plan(SMALL);
    let (early, late) = (holdings(&plan, sweeps(1, 1)).0, holdings(&plan, sweeps(1, 4)).0);
    let blocked = || (0..plan.leaves.len()).filter(|leaf| leaf % 10 != 0);
    assert!(blocked().all(|leaf| early[leaf] == late[leaf]));
    assert!(blocked().filter(|leaf| leaf % 2 == 1).all(|leaf| (1024..=8192).contains(&late[leaf])));
    let with_gpus: u64 = blocked().filter(|leaf| leaf % 2 == 0).map(|leaf| late[leaf]).sum();
    assert!((16 * 1024..=16 * 8192).contains(&with_gpus));
}

#[test]
fn the_full_plans_are_as_documented() {
    let plan = |workload: Workload| workload.plan(workload.full_scale());
    let having = |plan: &Plan, kind: ResourceType| {
        let nodes = plan.nodes.iter().filter(|node| node.get(kind) > 0).count();
        (nodes, plan.apps.iter().filter(|app| app.size.get(kind) > 0).count())
    };
    let churn = plan(Workload::Churn);
    assert_eq!((churn.parents.len(), churn.leaves.len()), (110, 1000));
    let leaf = &churn.leaves[churn.apps[1257].leaf];
    assert_eq!((leaf.path.as_str(), leaf.weight), ("root.q1.q2.q5", 3.0));

    let (blocked, skew) = (plan(Workload::Blocked), plan(Workload::Skew));
    assert_eq!(having(&blocked, blocked.custom_types[0].1), (100, 4000));
    assert_eq!(blocked.leaves.iter().filter(|leaf| leaf.max.is_some()).count(), 500);
    assert_eq!(having(&skew, skew.custom_types[0].1), (5000, 5000));
}

#[test]
fn two_shards_share_the_cluster_as_one_does() {
    for workload in [Workload::Churn, Workload::Skew] {
        let error = run(workload, sweeps(2, 40)).share_error.unwrap();
        assert!(error <= 0.01, "{workload:?}: {error}");
    }
}

#[test]
#[ignore = "slow without a release build"]
fn two_shards_share_the_full_cluster_as_one_does() {
    for workload in [Workload::Churn, Workload::Skew] {
        let report = bench::run(workload, workload.full_scale(), &sweeps(2, 40)).unwrap();
        assert!(report.share_error.unwrap() <= 0.01, "{workload:?}: {:?}", report.share_error);
    }
}

/// Separate engines, each with one shard's nodes, are shards that ignore each other's usage.
#[test]
fn skew_shows_up_shards_that_ignore_each_others_usage() {
    let whole = Workload::Skew.plan(SMALL);
    let apart: Vec<Holdings> = (whole.nodes.par_chunks(SMALL.nodes / 2))
        .map(|nodes| holdings(&Plan { nodes: nodes.to_vec(), ..whole.clone() }, sweeps(1, 40)))
        .collect();
    let mut together = apart[0].clone();
    together.add(&apart[1]);

    let error = together.share_error(&holdings(&whole, sweeps(1, 40)), whole.total_memory_mb());
    assert!(error > 0.1, "{error}");
}

#[test]
fn every_published_variant_and_a_pair_keep_their_clusters_busy() {
    let mut variants = Variant::published();
    variants.push("gpus+even-users-30+local-tasks".parse().unwrap());
    variants.retain(|it| !it.name.ends_with("-10000"));
    let length = std::time::Duration::from_millis(12);
    [1, 2].into_par_iter().for_each(|shards| {
        let report =
            cliffs::run(&variants, cliffs::Settings { nodes: 130, shards, length }, |_| ())
                .unwrap();
        assert_eq!(report.cliffs.len(), variants.len());
        for row in report.cliffs {
            assert!(row.live_containers >= 400 && row.bulk.ratio > 0.0, "{row:?} on {shards}");
        }
    });
}

#[test]
fn short_apps_are_all_replaced_in_each_sweep() {
    let report = run(Workload::ShortApps, sweeps(1, 3));
    assert_eq!((report.allocations, report.live_containers), (3 * 4 * 400, 4 * 400));
}
