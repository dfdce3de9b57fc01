//! Small schedules that can be worked out on paper.

use std::cell::Cell;

use allotter::Resources;
use allotter_harness::replay::{self, Cluster, Job, Report, Stage, StuckReason};

const SLOT: Resources = Resources::new(1024, 1);

/// Each stage is a number of tasks and their length in seconds.
fn job(name: &str, submit_second: u64, stages: &[(u32, u64)]) -> Job {
    let stage =
        |&(tasks, seconds): &(u32, u64)| Stage { tasks, size: SLOT, task_ms: seconds * 1000 };
    let stages = stages.iter().map(stage).collect();
    Job { name: name.into(), submit_ms: submit_second * 1000, master: SLOT, stages }
}

fn slots(nodes: u32) -> Cluster {
    Cluster { nodes, node_size: "memory-mb=1024,vcores=2".parse().unwrap() }
}

fn replay(jobs: &[Job], cluster: &Cluster) -> Report {
    let progress = Cell::new(0);
    let report =
        replay::run(jobs, cluster, |granted| progress.set(progress.get() + granted)).unwrap();
    assert_eq!(report.violations.examples(), []);
    assert_eq!(progress.get(), report.containers);
    Report { wall_ms: 0, ..report }
}

#[test]
fn tasks_run_in_waves_and_a_stage_waits_for_the_one_before() {
    let report = replay(&[job("a", 10, &[(3, 10), (1, 20)])], &slots(3));
    assert_eq!((report.jobs_finished, report.containers, report.simulated_ms), (1, 5, 50_000));
    assert_eq!(report.wait_ms.unwrap().max, 0);
    assert_eq!(report.completion_ms.unwrap().max, 40_000);
    // 40 slot-seconds of master and 50 of tasks, out of 150.
    assert_eq!((report.utilization.memory, report.utilization.vcores), (0.6, 0.3));
}

#[test]
fn a_job_waits_until_there_is_room_for_its_master() {
    let report = replay(&[job("late", 4, &[(1, 10)]), job("early", 0, &[(1, 10)])], &slots(2));
    assert_eq!((report.wait_ms.unwrap().max, report.simulated_ms), (6000, 20_000));
}

#[test]
fn a_stage_larger_than_a_pass_starts_at_one_moment() {
    let report = replay(&[job("wide", 0, &[(5000, 10)])], &slots(5001));
    assert_eq!((report.containers, report.simulated_ms), (5001, 10_000));
}

#[test]
fn a_busy_cluster_gives_the_same_result_twice() {
    let stages = |at: u64| [(1 + (at * 37 % 90) as u32, 10 + at % 7), ((at % 3) as u32, 20)];
    let jobs: Vec<Job> = (0..200).map(|at| job("any", at * 5, &stages(at))).collect();
    let report = replay(&jobs, &slots(120));
    assert_eq!(report.containers, jobs.iter().map(Job::containers).sum::<u64>());
    assert!(report.wait_ms.unwrap().max > 0);
    assert_eq!(report, replay(&jobs, &slots(120)));
}

/// The report's one group of stuck jobs.
fn stuck(report: &Report) -> (StuckReason, String) {
    let [stuck] = &report.stuck[..] else { panic!("{:?}", report.stuck) };
    assert_eq!(report.jobs_finished + stuck.jobs, report.jobs_submitted);
    (stuck.reason, stuck.to_string())
}

#[test]
fn masters_take_half_the_cluster_and_the_jobs_take_turns() {
    let jobs = ["a", "b", "c", "d"].map(|name| job(name, 0, &[(1, 10)]));
    let report = replay(&jobs, &slots(4));
    assert_eq!((report.jobs_finished, report.simulated_ms), (4, 20_000));
    assert_eq!(report.wait_ms.unwrap().max, 10_000);
}

#[test]
fn a_master_above_half_the_cluster_never_starts() {
    let jobs = ["a", "b", "c", "d"].map(|name| job(name, 1, &[(1, 10)]));
    let (reason, text) = stuck(&replay(&jobs, &slots(1)));
    assert_eq!(reason, StuckReason::MastersAtTheirLimit);
    assert_eq!(
        text,
        "4 jobs can never finish (a, b, c, ...): the limit on masters in queue \"root.default\" \
        is 512 memory-mb short (1024 needed, 512 available); raise --nodes"
    );
}

#[test]
fn a_master_on_the_only_core_leaves_no_room_for_a_task() {
    let one_core = Cluster { nodes: 1, node_size: "memory-mb=4096,vcores=1".parse().unwrap() };
    let (reason, text) = stuck(&replay(&[job("a", 0, &[(1, 10)])], &one_core));
    assert_eq!(reason, StuckReason::MastersFillTheCluster);
    assert!(text.contains("(a): no node has room"), "{text}");
}

#[test]
fn a_job_that_no_node_can_hold_does_not_stop_the_others() {
    let large = Job { master: Resources::new(2048, 1), ..job("large", 0, &[(1, 10)]) };
    let report = replay(&[large, job("small", 0, &[(1, 10)])], &slots(2));
    assert_eq!(report.jobs_finished, 1);
    let (reason, text) = stuck(&report);
    assert_eq!(reason, StuckReason::LargerThanANode);
    assert!(text.contains("(large): no node could ever hold it") && text.ends_with("--node-size"));
}
