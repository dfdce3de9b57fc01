//! The comparison, the tracing and the conditions, without Java: the engine stands in for YARN.

use std::collections::BTreeSet;
use std::convert::Infallible;

use allotter_oracle::compare::compare;
use allotter_oracle::faults::FAULTS;
use allotter_oracle::observation::Observation;
use allotter_oracle::report::{Entry, Planted, Report, weakness};
use allotter_oracle::scenario::{Scenario, Scheduler};
use allotter_oracle::trace::{Concession, needed};
use allotter_oracle::trial::Verdict;
use allotter_oracle::{engine, generate};

fn play(scenario: &Scenario) -> Vec<Observation> {
    let folder = tempfile::tempdir().unwrap();
    scenario.write_files(folder.path()).unwrap();
    engine::play(scenario, folder.path()).unwrap().as_configured.observations
}

#[test]
fn one_container_is_allowed_and_two_or_any_other_change_is_not() {
    let is_plain = |it: &Scenario| it.features.is_empty() && it.scheduler == Scheduler::Fair;
    let scenario = (0..).map(generate::scenario).find(is_plain).unwrap();
    let sound = play(&scenario);
    let found = |change: &dyn Fn(&mut Observation)| -> Vec<_> {
        let mut changed = sound.clone();
        change(&mut changed[1]);
        compare(&scenario, &sound, &changed).differences.into_iter().map(|it| it.figure).collect()
    };
    assert_eq!(found(&|it| it.apps[0].containers += 1), [""; 0]);
    assert_eq!(found(&|it| it.apps[0].containers += 2), ["containers"]);
    assert_eq!(found(&|it| it.apps[0].is_active ^= true), ["active"]);
    assert_eq!(found(&|it| it.apps[0].astray += 1), ["containers astray"]);
    assert_eq!(found(&|it| it.is_settled = false), ["settled"]);
    let share = |it: &mut Observation| {
        *it.figures.get_mut("root.a").unwrap().get_mut("share memory").unwrap() += 10;
    };
    assert_eq!(found(&share), ["share memory"]);
    assert!(!found(&|it| drop(it.figures.remove("root.a"))).is_empty());
}

#[test]
fn each_planted_fault_shows_in_some_scenario() {
    for fault in &FAULTS {
        let shows = |scenario: Scenario| {
            fault.plant_in(&scenario).is_some_and(|faulty| {
                !compare(&scenario, &play(&scenario), &play(&faulty)).differences.is_empty()
            })
        };
        assert!((0..2000).map(generate::scenario).any(shows), "{}", fault.name);
    }
}

#[test]
fn every_concession_has_its_row_in_the_table() {
    let table = include_str!("../../../docs/yarn.md");
    for concession in (0..200).flat_map(|it| Concession::all_for(&generate::scenario(it))) {
        assert_eq!(table.matches(&format!("| {}", concession.row())).count(), 1, "{concession:?}");
    }
}

#[test]
fn tracing_keeps_only_the_concessions_that_are_needed() {
    let all = Concession::all_for(&generate::scenario(1));
    let two = BTreeSet::from([Concession::Heartbeats, Concession::Overtaking]);
    let traced = needed(all.clone(), |these| Ok::<_, Infallible>(these.is_superset(&two)));
    assert_eq!(traced, Ok(Some(two)));
    assert_eq!(needed(all, |_| Ok::<_, Infallible>(false)), Ok(None));
}

#[test]
fn a_scenario_that_proves_too_little_is_named() {
    let mut scenario = generate::scenario(2);
    let mut played = play(&scenario);
    played.last_mut().unwrap().apps.iter_mut().for_each(|app| app.containers = 10);
    assert_eq!(weakness(&scenario, &played), None);
    scenario.preempts = true;
    assert!(weakness(&scenario, &played).unwrap().contains("kills nothing"));
    played.last_mut().unwrap().apps.iter_mut().for_each(|app| app.containers = 9);
    assert!(weakness(&scenario, &played).unwrap().contains("under ten"));
    scenario.apps.iter_mut().for_each(|app| app.workers = 1);
    assert!(weakness(&scenario, &played).unwrap().contains("demand"));
}

#[test]
fn a_run_fails_on_each_condition() {
    let failures = |change: fn(&mut Report)| {
        let entry = |seed| {
            let Scenario { scheduler, preempts, features, .. } = generate::scenario(seed);
            Entry {
                is_repeatable: true,
                seed,
                scheduler,
                preempts,
                features,
                demand: 2.0,
                containers_per_active_app: [10.0; 2],
                kills: [1; 2],
                verdict: Verdict::Agrees,
                differences: Vec::new(),
                is_settled: true,
            }
        };
        let planted = vec![Planted { fault: "any", caught: 1, ..Planted::default() }];
        let scenarios = (0..10).map(entry).collect();
        let mut report = Report { agree: 9, planted, scenarios, ..Report::new(0) };
        change(&mut report);
        report.failures(90).join("\n")
    };
    assert_eq!(failures(|_| ()), "");
    assert!(failures(|it| it.agree = 8).contains("under 90%"));
    assert!(failures(|it| it.scenarios[3].verdict = Verdict::Untraced).contains("seed 3 differs"));
    assert!(failures(|it| it.scenarios[4].is_settled = false).contains("seed 4: the kills"));
    assert!(failures(|it| it.scenarios[0].preempts = false).contains("a fifth"));
    assert!(
        failures(|it| it.planted[0].missed.push((1, Verdict::Agrees))).contains("fault was missed")
    );
    assert!(failures(|it| it.planted[0].caught = 0).contains("planted fault"));
}
