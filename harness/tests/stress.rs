//! `allotter stress`. The simulated tests need the build of `harness/simulate test`.

use std::process::{Command, Output};

use allotter_harness::stress::{self, Length, Memory, Mode, Report, Settings};

fn settings(mode: Mode, operations: u64) -> Settings {
    let length = Length::Operations(operations);
    Settings {
        mode,
        shards: None,
        nodes: Some(24),
        length,
        is_soak: false,
        has_every_feature: false,
    }
}

fn clean_run(seed: u64, settings: &Settings) -> Report {
    let report = stress::run(seed, settings).unwrap();
    assert_eq!(report.violations.examples(), [], "{:?}", report.repeat);
    report
}

fn command(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_allotter"));
    command.arg("stress").args(arguments.split_whitespace()).output().unwrap()
}

#[test]
fn the_report_has_its_counts() {
    let output = command("--seed 3 --shards 2 --nodes 50 --operations 5000 --json");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let count = |name: &str| report[name].as_u64().unwrap();
    assert_eq!([count("shards"), count("nodes"), count("violations")], [2, 50, 0]);
    assert!(count("operations") >= 5000 && count("faults") > 0);
    assert!(3 * count("allocations") >= count("operations"));
}

#[test]
fn every_feature_is_used_under_both_kinds_of_queues() {
    let output = command("--every-feature --seeds 4 --nodes 40 --operations 6000 --json");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!((1..4).contains(&report["capacity_seeds"].as_u64().unwrap()));
    for name in ["preemptions", "opportunistic", "promotions", "evictions"] {
        assert!(report[name].as_u64().unwrap() > 0, "{name}");
    }
}

#[test]
fn bad_arguments_are_refused() {
    for (arguments, cause) in [
        ("--shards 65", "1..=64"),
        ("--nodes 0", "1..=1000000"),
        ("--seconds 0", "above 0"),
        ("--seconds 1 --operations 5", "cannot be used with"),
        #[cfg(not(allotter_hooks))]
        ("--simulate", "harness/simulate"),
    ] {
        let output = command(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(cause), "{message}");
    }
}

#[test]
#[cfg(not(allotter_hooks))]
fn more_threads_than_cores_keep_the_promises() {
    let shards = (2 * std::thread::available_parallelism().unwrap().get()).min(16);
    for seed in 0..4 {
        clean_run(seed, &Settings { shards: Some(shards), ..settings(Mode::Threads, 4000) });
    }
}

#[test]
fn when_it_is_calm_the_kills_stop_and_nothing_starves() {
    #[cfg(allotter_hooks)]
    let mode = Mode::Simulated;
    #[cfg(not(allotter_hooks))]
    let mode = Mode::Threads;
    let mut kills = 0;
    for seed in 0..8 {
        let report = stress::calm_phase(seed, mode, 1 + seed as usize % 4).unwrap();
        let violations = report.violations.examples();
        assert!(violations.is_empty(), "seed {seed}: {}", violations[0]);
        kills += report.tally.calm_preemptions;
    }
    assert!(kills > 0);
}

#[test]
fn when_it_is_calm_every_gang_starts_and_none_is_seen_in_part() {
    #[cfg(allotter_hooks)]
    let mode = Mode::Simulated;
    #[cfg(not(allotter_hooks))]
    let mode = Mode::Threads;
    let reports = (1..=8).map(|seed| stress::run_gangs(seed, &settings(mode, 0)).unwrap());
    let across = reports.map(|report| {
        assert_eq!(report.violations.examples(), [], "{:?}", report.repeat);
        report.tally.gangs_across_shards
    });
    assert!(across.sum::<u64>() > 100);
}

#[test]
fn memory_that_grows_is_not_flat() {
    let is_flat = |samples: &[u64]| Memory { rss_bytes: samples.into() }.is_flat();
    assert_eq!(is_flat(&[50, 100, 102, 104]), Some(true));
    assert_eq!(is_flat(&[95, 100, 105, 110]), Some(false));
    assert_eq!(is_flat(&[100]), None);
}

#[cfg(allotter_hooks)]
mod simulated {
    use allotter::Resources;
    use allotter::internals::Quota;
    use allotter_harness::stress::{Actor, race};

    use super::*;

    #[test]
    fn every_fault_leaves_the_promises_whole() {
        let mut all = clean_run(0, &settings(Mode::Simulated, 8000));
        (1..12).for_each(|seed| all.merge(clean_run(seed, &settings(Mode::Simulated, 8000))));
        assert_eq!(all.tally.faults_by_kind.len(), 15, "{:?}", all.tally.faults_by_kind);
        assert!(all.tally.preemptions > 0 && all.tally.evictions > 0 && all.tally.backlogs > 0);
    }

    #[test]
    fn a_promotion_may_reserve_less_than_any_ask_wants() {
        let settings =
            Settings { shards: Some(4), nodes: Some(28), ..settings(Mode::Simulated, 2000) };
        clean_run(400, &Settings { has_every_feature: true, ..settings });
    }

    #[test]
    fn the_same_seed_gives_the_same_run() {
        let settings = Settings { shards: Some(3), ..settings(Mode::Simulated, 3000) };
        let [first, other, again] = [5, 6, 5].map(|seed| clean_run(seed, &settings).tally);
        assert_eq!(first, again);
        assert_ne!(first.digest, other.digest);
    }

    /// Whether two actors that race for the last of a limit both get it.
    fn is_overdrawn(seed: u64, take: fn(&Quota, &Resources)) -> bool {
        let (quota, last) = (Quota::default(), Resources::new(1, 1));
        let actor = |_| -> Actor<'_> { Box::new(|| take(&quota, &last)) };
        race(Mode::Simulated, seed, [0; 2].map(actor).into());
        quota.used() != last
    }

    #[test]
    fn a_race_between_two_accesses_is_found_and_repeats() {
        // Right if it runs alone, so only a switch between the look and the taking breaks it.
        let careless = |quota: &Quota, size: &Resources| {
            if quota.used() == Resources::ZERO {
                quota.impose(size, &mut Resources::default());
            }
        };
        let atomic = |quota: &Quota, size: &Resources| {
            _ = quota.claim(size, size, &mut Resources::default());
        };
        let failing = |take| (0..200).filter(|&seed| is_overdrawn(seed, take)).collect::<Vec<_>>();
        let found = failing(careless);
        assert!((1..200).contains(&found.len()));
        assert_eq!(failing(careless), found);
        assert!(failing(atomic).is_empty());
    }
}
