//! No known input makes the engine preempt for ever, so these tests plant the kills that lead up
//! to the limit. The kill that passes it is real.

use std::time::Duration;

use allotter::{Config, Preemption, QueueConfig};

use super::*;
use crate::cluster::Cluster;
use crate::input::Size;
use crate::replay::Tasks;

/// A hog fills both nodes, and loses one to a latecomer at 35 s. `others` arrive after them.
fn after_kills(planted: u64, others: &[(u64, u64)]) -> Report {
    let job = |queue: &str, second: u64, count, seconds: u64| {
        let stages = vec![vec![Tasks::new(count, Size::SLOT, seconds * 1000)]];
        let job = Job::new(queue.into(), second * 1000, stages);
        Job { queue: Some(queue.into()), master: None, ..job }
    };
    let mut jobs = vec![job("a", 0, 2, 100), job("b", 20, 1, 10)];
    jobs.extend(others.iter().map(|&(second, seconds)| job("a", second, 1, seconds)));
    let trace = Trace::of_jobs(jobs);
    let b = QueueConfig::new("b").fair_share_timeout(Duration::from_secs(10));
    let config = Config::new().queue(QueueConfig::new("a")).queue(b.fair_share_threshold(1.0));
    let config = config.preemption(Preemption::new().kill_wait(Duration::from_secs(5)));
    let cluster = Cluster::uniform(2, &Size::SLOT);
    let scenario = Scenario { name: String::new(), config, cluster: &cluster };

    let mut simulation = Simulation::new(&trace, &scenario).unwrap();
    simulation.fruitless_kills = planted;
    while let Some(moment) = simulation.next_moment() {
        simulation.advance_to(moment).unwrap();
    }
    let report = simulation.into_replay(&scenario, Instant::now()).unwrap().report;
    assert_eq!((report.figures.preemptions, report.violations.examples()), (1, &[][..]));
    report
}

/// With two containers running.
const LIMIT: u64 = MOST_FRUITLESS_KILLS * 102;

#[test]
fn the_kill_that_passes_the_limit_ends_the_replay_and_its_jobs_are_listed() {
    let report = after_kills(LIMIT, &[]);
    assert_eq!((report.figures.jobs_stuck, report.simulated_ms), (2, 35_000));
    assert!(report.stuck.iter().all(|it| it.reason == Cause::EndlessPreemption));
    assert_eq!(after_kills(LIMIT - 1, &[]).figures.jobs_finished, 2);
}

#[test]
fn the_replay_goes_on_while_jobs_are_to_come_and_the_end_of_a_task_resets_the_count() {
    assert_eq!(after_kills(LIMIT, &[(50, 1)]).figures.jobs_finished, 3);
}
