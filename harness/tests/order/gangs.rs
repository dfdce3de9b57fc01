//! Gangs start when the reference says, on any number of shards.

use std::time::Duration;

use allotter::{
    AppSpec, AskSpec, Backfill, Config, Event, GangSpec, NodeSpec, QueueConfig, Resources, Time,
};
use allotter_harness::reference::{GangJob, gang_starts};
use proptest::prelude::*;

use crate::for_all;

const SLOTS: u64 = 12;

fn jobs() -> impl Strategy<Value = Vec<GangJob>> {
    let job = (0..6u64, 1..=SLOTS + 1, 1..30u64, 0..30u64);
    prop::collection::vec(job, 1..30).prop_map(|jobs| {
        let mut submit = 0;
        let job = |(gap, width, length, excess)| {
            submit += gap;
            GangJob { submit, width, length, estimate: length + excess }
        };
        jobs.into_iter().map(job).collect()
    })
}

fn engine_starts(jobs: &[GangJob], backfill: Backfill, shards: usize) -> Vec<Option<u64>> {
    let slot = Resources::new(1024, 1);
    let config = Config::new().queue(QueueConfig::new("all")).backfill(backfill).shards(shards);
    let (handle, mut shards) = allotter::start(config).unwrap();
    (0..SLOTS).for_each(|_| _ = handle.add_node(&NodeSpec::new(slot.clone())).unwrap());
    let (mut apps, mut starts) = (Vec::new(), vec![None; jobs.len()]);
    for second in 0..jobs.iter().map(|it| it.length + 6).sum() {
        let now = Time::from_millis(1000 * second);
        for (at, job) in jobs.iter().enumerate() {
            if starts[at].is_some_and(|start| start + job.length == second) {
                handle.finish(apps[at]).unwrap();
            } else if job.submit == second {
                apps.push(handle.submit(&AppSpec::new().queue("all"), now).unwrap());
                let members = AskSpec::new(slot.clone()).count(job.width as u32);
                let gang =
                    GangSpec::new().members(members.estimate(Duration::from_secs(job.estimate)));
                handle.ask_gang(apps[at], &gang, now).unwrap();
            }
        }
        // All shards hear of what has ended before any plans on it.
        shards.iter_mut().for_each(|shard| shard.set_paused(true));
        shards.iter_mut().for_each(|shard| _ = shard.pass(now));
        shards.iter_mut().for_each(|shard| shard.set_paused(false));
        let mut calm_rounds = 0;
        while calm_rounds < 2 {
            calm_rounds += 1;
            for shard in &mut shards {
                let pass = shard.pass(now);
                calm_rounds *= u32::from(!pass.has_work() && pass.granted() == 0);
                for event in shard.events() {
                    if let Event::GangStarted(members) = event {
                        starts[apps.iter().position(|&it| it == members[0].app()).unwrap()] =
                            Some(second);
                    }
                }
            }
        }
    }
    starts
}

fn compare(
    jobs: &[GangJob],
    backfill: Backfill,
    shards: usize,
    backfills: bool,
) -> Result<(), String> {
    let (found, expected) =
        (engine_starts(jobs, backfill, shards), gang_starts(SLOTS, jobs, backfills));
    if found == expected { Ok(()) } else { Err(format!("started at {found:?}, not {expected:?}")) }
}

#[test]
fn without_backfill_gangs_start_in_order() {
    for_all(100, (jobs(), 1..5usize), |(jobs, shards)| {
        compare(&jobs, Backfill::Off, shards, false)
    });
}

#[test]
fn easy_backfill_starts_each_gang_when_the_reference_does() {
    for_all(300, jobs(), |jobs| compare(&jobs, Backfill::Easy, 1, true));
}

#[test]
fn the_comparison_tells_the_policies_apart() {
    let job = |submit, width| GangJob { submit, width, length: 10, estimate: 10 };
    let jobs = [job(0, 8), job(0, 12), job(0, 4)];
    assert_eq!(gang_starts(SLOTS, &jobs, true), [Some(0), Some(10), Some(0)]);
    assert!(compare(&jobs, Backfill::Off, 1, true).is_err());
}
