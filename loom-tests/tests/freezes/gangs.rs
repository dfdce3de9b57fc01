//! A shard or a caller that is frozen or killed at any point of a gang's start.

use std::time::Duration;

use allotter::{AppId, Config, Event, Handle, NodeSpec, Time};
use allotter_loom_tests::gangs::{TIMEOUT, starts, submit_gang, submit_spread, told};
use allotter_loom_tests::host::{Host, grants, pass_after, settle, slots, start, submit};
use allotter_loom_tests::interrupt::{at_every_access, freeze, kill};
use allotter_loom_tests::preemption::eager;

const IN_AN_ATTEMPT: [&str; 3] = ["gangs/attempt.rs", "shared/gangs/mod.rs", "versioned.rs"];

/// A gang wants all six slots of three shards. Just `voters` of the last two have voted for it.
fn under_way(voters: usize) -> (Handle, [Host; 3], AppId) {
    let (handle, mut hosts) = start(Config::new(), [2, 2, 2]);
    let (warm_up, _) = submit_gang(&handle, "default", 7);
    settle(&mut hosts);
    let (app, _) = submit_gang(&handle, "default", 6);
    handle.finish(warm_up).unwrap();
    hosts[1..=voters].iter_mut().for_each(Host::run);
    (handle, hosts, app)
}

fn wait_out(hosts: &mut [Host]) {
    (0..3).for_each(|_| pass_after(TIMEOUT, hosts));
}

fn held(hosts: &[Host], app: AppId) -> usize {
    hosts.iter().flat_map(Host::running).filter(|it| it.app() == app).count()
}

#[test]
fn a_frozen_shard_strands_only_its_own_nodes() {
    for voters in 0..=2 {
        at_every_access(&IN_AN_ATTEMPT, |access| {
            let (handle, mut hosts, wide) = under_way(voters);
            let [victim, others @ ..] = &mut hosts;
            let mut narrow = None;
            let go_on = || {
                wait_out(others);
                let (app, _) = *narrow.insert(submit_gang(&handle, "default", 4));
                wait_out(others);
                // The wide gang may be booked behind its own members on the frozen shard, for its first six hours.
                for _ in 0..7 {
                    if held(others, wide) + held(others, app) == 0 {
                        pass_after(Duration::from_secs(3600), others);
                    }
                }
                let held = [wide, app].map(|app| held(others, app));
                assert!(held == [4, 0] || held == [0, 4], "{held:?}");
            };
            let stop = freeze(access, || victim.run(), go_on);
            handle.finish(narrow.unwrap().0).unwrap();
            wait_out(&mut hosts);
            assert_eq!((held(&hosts, wide), handle.metrics().live_containers()), (6, 6));
            assert_eq!(told(&hosts).1.iter().filter(|&&size| size == 6).count(), 1);
            stop
        });
    }
}

#[test]
fn a_killed_shard_leaves_a_gang_untouched_or_with_a_loss_that_is_mended() {
    for voters in 0..=2 {
        at_every_access(&IN_AN_ATTEMPT, |access| {
            let (handle, [mut victim, mut living @ ..], app) = under_way(voters);
            let (shard, stop) = (victim.id(), kill(access, || victim.run()));
            drop(victim.shard);
            wait_out(&mut living);
            let retired = handle.retire(shard, living[0].now).unwrap();
            wait_out(&mut living);
            let of_the_dead = [&victim.events, retired.events()].concat();
            let granted = grants(&of_the_dead).len() + told(&living).0;
            assert!(granted == 0 || granted == 6, "{granted} of 6 were granted");

            handle.add_node(&NodeSpec::new(slots(2))).unwrap();
            wait_out(&mut living);
            assert_eq!((held(&living, app), handle.metrics().live_containers()), (6, 6));
            assert_eq!([starts(&of_the_dead), told(&living).1].concat(), [6]);
            stop
        });
    }
}

#[test]
fn a_caller_that_is_frozen_as_it_asks_cancels_or_reads_holds_up_no_gang() {
    let files = ["gangs/gang.rs", "gangs/lengths.rs", "metrics/gangs.rs"];
    at_every_access(&files, |access| {
        let (handle, mut hosts) = start(Config::new(), [2, 2]);
        submit_gang(&handle, "default", 5);
        settle(&mut hosts);
        let call = || {
            let (app, ask) = submit_gang(&handle, "default", 2);
            handle.why_pending(app).unwrap();
            handle.cancel(ask).unwrap();
            handle.metrics();
        };
        let go_on = || {
            let (app, _) = submit_gang(&handle, "default", 2);
            wait_out(&mut hosts);
            assert_eq!(held(&hosts, app), 2);
        };
        let stop = freeze(access, call, go_on);
        settle(&mut hosts);
        assert!(matches!(told(&hosts).0, 2 | 4));
        stop
    });
}

#[test]
fn a_shard_that_is_frozen_in_a_preemption_for_a_gang_costs_no_needless_kill() {
    at_every_access(&["follow/gangs.rs", "pipeline/gang.rs", "once_box.rs"], |access| {
        let (handle, mut hosts) = start(eager([("greedy", 0.0), ("starved", 1.0)], 1.0), [2, 2]);
        submit_gang(&handle, "greedy", 4);
        settle(&mut hosts);
        let (app, _) = submit_gang(&handle, "starved", 4);
        hosts.iter_mut().for_each(|it| it.now = Time::ZERO + TIMEOUT);
        let [victim, other] = &mut hosts;
        let stop = {
            let other = std::sync::Mutex::new(other);
            let in_turn = || {
                for _ in 0..6 {
                    other.lock().unwrap().run();
                    victim.run();
                }
            };
            // The other shard can go on only while it is not the one that is frozen.
            let go_on = || _ = other.try_lock().map(|mut it| wait_out(std::slice::from_mut(*it)));
            freeze(access, in_turn, go_on)
        };
        wait_out(&mut hosts);
        let events = hosts.iter().flat_map(|it| &it.events);
        assert_eq!(events.filter(|it| matches!(it, Event::Released(..))).count(), 4);
        assert_eq!((held(&hosts, app), handle.metrics().live_containers()), (4, 4));
        stop
    });
}

#[test]
fn a_frozen_shard_keeps_at_most_its_own_place_in_a_rack() {
    at_every_access(&["versioned.rs"], |access| {
        let (handle, mut hosts) = start(Config::new(), [0, 0]);
        for host in &hosts {
            handle.add_node(&NodeSpec::new(slots(2)).rack("/one").shard(host.id())).unwrap();
        }
        settle(&mut hosts);
        let spread = submit_spread(&handle);
        let [victim, others @ ..] = &mut hosts;
        let go_on = || {
            let (plain, _) = submit(&handle, "default", 1);
            settle(others);
            assert_eq!(held(others, plain), 1);
        };
        let stop = freeze(access, || victim.run(), go_on);
        settle(&mut hosts);
        assert_eq!(held(&hosts, spread), 1);
        stop
    });
}
