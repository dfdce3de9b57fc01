//! Golden digests of the bench workloads on one shard. A commit that changes one must mean to, and
//! say why. The digests of grants never change, except for `mixed`.

use allotter_harness::bench::Workload::{self, *};
use allotter_harness::bench::{self, Length, Scale, Settings};

const SMALL: Scale = Scale { nodes: 200, apps: 400, fanout: [10, 2, 2] };
/// At one scale `huge` would repeat `churn`, and `one-leaf` would repeat `flat`.
const LARGER: Scale = Scale { nodes: 1100, apps: 1100, fanout: [10, 5, 2] };
const FEW_NODES: Scale = Scale { nodes: 20, apps: 1000, ..SMALL };
const TWO_APPS: Scale = Scale { nodes: 1000, apps: 2, ..SMALL };

/// The digest of every event of the audited stretch, and that of the whole run's grants.
const AT_SMALL_SCALE: [(Workload, Scale, &str, &str); 11] = [
    (Churn, SMALL, "53212e6333263380", "661072b31b957ebc"),
    (Huge, LARGER, "723b031a4fe6753f", "a5432def96ab7d5a"),
    (Flat, SMALL, "3eda0eb16c4abf30", "b8f31a4711f6491c"),
    (OneLeaf, FEW_NODES, "7187ed838346e24a", "c9bdc7720475a97b"),
    (Blocked, SMALL, "bc16b8889c7fee35", "ed1918af2fca5421"),
    (Skew, SMALL, "ac4a5348125ed40f", "b14430ddab12948f"),
    (Fill, TWO_APPS, "215dd5e95e16f0bb", "e7569eee68038095"),
    (Gpus, SMALL, "c3a85596e78e3d2a", "18f9d3f34c4e4667"),
    (Tasks, SMALL, "f0c3b9f29d565994", "a3a3a6b74f107932"),
    (ShortApps, SMALL, "4bb9d17a0f031a50", "603731fbfc49a843"),
    (Mixed, SMALL, "824eaaaafe7a195c", "a7fee0f1844f1523"),
];

/// The `digest` of `allotter bench --shards 1 --sweeps 2 --no-audit`.
const AT_FULL_SCALE: [(Workload, &str); 7] = [
    (Churn, "2937ef69677ffd27"),
    (Flat, "2a96861a7c6bbb30"),
    (OneLeaf, "938f19ccc6c22371"),
    (Blocked, "51781aaa9401e751"),
    (Skew, "da366c03d8fb4140"),
    (Fill, "fc8793109eb090f7"),
    (Mixed, "0e62fcbda698cff5"),
];

fn two_sweeps() -> Settings {
    Settings::new(1, Length::Sweeps(2))
}

#[test]
fn small_runs_have_the_recorded_events_and_grants() {
    let differences = AT_SMALL_SCALE.map(|(workload, scale, events, grants)| {
        let report = bench::run(workload, scale, &two_sweeps()).unwrap();
        let events_now = format!("{:016x}", report.violations.unwrap().event_digest().unwrap());
        let now = (events_now.as_str(), report.digest.as_deref().unwrap());
        (now != (events, grants)).then(|| format!("{workload:?} now has {now:?}"))
    });
    expect_none(differences);
}

#[test]
#[ignore = "slow without a release build"]
fn full_runs_have_the_recorded_grants() {
    let settings = Settings { audit: false, ..two_sweeps() };
    expect_none(AT_FULL_SCALE.map(|(workload, grants)| {
        let now = bench::run(workload, workload.full_scale(), &settings).unwrap().digest.unwrap();
        (now != grants).then(|| format!("{workload:?} now has {now:?}"))
    }));
}

fn expect_none(differences: impl IntoIterator<Item = Option<String>>) {
    let differences: Vec<_> = differences.into_iter().flatten().collect();
    assert!(differences.is_empty(), "the decisions have changed:\n{}", differences.join("\n"));
}
