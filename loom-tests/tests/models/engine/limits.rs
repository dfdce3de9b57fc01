//! Queue maxima, and a fair queue's share for masters, across shards.

use allotter::{
    AppSpec, AskSpec, Blacklist, Config, Handle, NodeSpec, QueueConfig, Resources, Time,
};
use allotter_loom_tests::explore::{outcomes_within, spawn};
use allotter_loom_tests::host::{Host, settle, slots, start, submit, submit_master};

use super::{FEWER_PREEMPTIONS, PREEMPTIONS, granted_by, race, run_beside, settled};

/// Two shards with a slot each, and two containers that `ask` wants under a limit of one.
fn assert_one_gets_the_last(
    preemptions: usize,
    config: fn() -> Config,
    ask: fn(&Handle, &[Host; 2]),
) {
    let granted = outcomes_within(preemptions, move || {
        let (handle, hosts) = start(config(), [1, 1]);
        ask(&handle, &hosts);
        granted_by(race(hosts))
    });
    assert_eq!(granted, [[0, 1], [1, 0]]);
}

#[test]
fn of_two_shards_one_grants_the_last_of_a_maximum() {
    let config = || Config::new().queue(QueueConfig::new("capped").max(slots(1)));
    assert_one_gets_the_last(PREEMPTIONS, config, |handle, _| _ = submit(handle, "capped", 2));
}

/// Each master can run on one shard only. If both shards went for the same one, its ask would
/// decide the race, and not the limit.
#[test]
fn of_two_shards_one_grants_the_last_of_a_fair_queues_share_for_masters() {
    assert_one_gets_the_last(FEWER_PREEMPTIONS, Config::new, |handle, hosts| {
        for (user, host) in ["ann", "bob"].into_iter().zip(hosts) {
            let blacklist = Blacklist::new().node(host.first_node());
            handle.set_blacklist(submit_master(handle, user), blacklist).unwrap();
        }
    });
}

/// Two shards with a GPU each, and two containers that want one under a quota of one.
fn under_a_quota_for_gpus() -> (Handle, [Host; 2]) {
    let mut config = Config::new().queue(QueueConfig::new("capped").gpu_quota("T4", 1000));
    let size = slots(1).with(config.gpus(), 1000);
    let (handle, mut hosts) = start(config, [0; 2]);
    for host in &hosts {
        handle.add_node(&NodeSpec::new(size.clone()).gpu_model("T4").shard(host.id())).unwrap();
    }
    let app = handle.submit(&AppSpec::new().queue("capped"), Time::ZERO).unwrap();
    settle(&mut hosts);
    handle.ask(app, &AskSpec::new(size).count(2), Time::ZERO).unwrap();
    (handle, hosts)
}

#[test]
fn of_two_shards_one_grants_the_last_of_a_quota_for_gpus() {
    let granted = outcomes_within(FEWER_PREEMPTIONS, || {
        let (_handle, hosts) = under_a_quota_for_gpus();
        granted_by(race(hosts))
    });
    assert_eq!(granted, [[0, 1], [1, 0]]);
}

#[test]
fn a_released_gpu_wakes_the_shard_that_its_quota_refuses() {
    let granted = outcomes_within(FEWER_PREEMPTIONS, || {
        let (_handle, [mut first, second]) = under_a_quota_for_gpus();
        first.run();
        // The first shard does not pass again, so only the second can use the room.
        let (second, ()) = run_beside(second, || {
            first.shard.release(first.running()[0].id()).unwrap();
            assert_eq!(first.shard.events().count(), 1);
        });
        settled([second])[0].granted()
    });
    assert_eq!(granted, [1]);
}

#[test]
fn a_release_on_one_shard_wakes_another_that_the_maximum_refuses() {
    let granted = outcomes_within(PREEMPTIONS, || {
        let config = Config::new().queue(QueueConfig::new("capped").max(slots(1)));
        let (handle, mut hosts) = start(config, [1, 1]);
        let (_, ask) = submit(&handle, "capped", 1);
        settle(&mut hosts);
        let container = hosts[0].running()[0];
        handle.add(ask, 1, Time::ZERO).unwrap();

        // The first shard does not pass again, so only the second can use the room.
        let [mut first, second] = hosts;
        let (second, ()) = run_beside(second, || {
            first.shard.release(container.id()).unwrap();
            // Reading the events settles the release.
            assert_eq!(first.shard.events().count(), 1);
        });
        settled([second])[0].granted()
    });
    assert_eq!(granted, [1]);
}

/// Each ask fits one shard's node. The first shard may claim the maximum, find its ask cancelled
/// and roll back, while the second is refused.
#[test]
fn a_rollback_wakes_the_shard_that_it_refused() {
    let granted = outcomes_within(PREEMPTIONS, || {
        let config = Config::new().queue(QueueConfig::new("capped").max(slots(2)));
        let (handle, [first, mut second]) = start(config, [1, 2]);
        let (app, doomed) = submit(&handle, "capped", 1);
        let large = AskSpec::new(Resources::new(2048, 1));
        handle.ask(app, &large.priority(-1), Time::ZERO).unwrap();

        let (first, ()) = run_beside(first, || {
            handle.cancel(doomed).unwrap();
            second.run();
        });
        granted_by(settled([first, second]))
    });
    assert_eq!(granted, [[0, 1], [1, 0]]);
}

/// The first shard's ask can get the leaf's room and the parent's memory, and then lose the parent's
/// CPU to the second. That one's next ask needs the leaf's room and the parent's memory back.
#[test]
fn a_rollback_over_two_types_and_two_levels_leaves_nothing_and_wakes_the_refused() {
    let granted = outcomes_within(FEWER_PREEMPTIONS, || {
        let capped = |path, mb| QueueConfig::new(path).max(Resources::new(mb, 2));
        let queues = [capped("team", 4096), capped("team.a", 4096), capped("team.b", 2048)];
        let (handle, mut hosts) =
            start(queues.into_iter().fold(Config::new(), Config::queue), [0; 2]);
        for (host, (mb, cores)) in hosts.iter().zip([(1024, 2), (4096, 1)]) {
            handle.add_node(&NodeSpec::new(Resources::new(mb, cores)).shard(host.id())).unwrap();
        }
        let [a, b] = ["team.a", "team.b"]
            .map(|queue| handle.submit(&AppSpec::new().queue(queue), Time::ZERO).unwrap());
        settle(&mut hosts);
        for (app, mb, cores) in [(b, 1024, 2), (a, 2048, 1), (b, 2048, 0)] {
            handle.ask(app, &AskSpec::new(Resources::new(mb, cores)), Time::ZERO).unwrap();
        }
        granted_by(race(hosts))
    });
    assert_eq!(granted, [[0, 2], [1, 0]]);
}

/// The maximum is large enough for the first shard to keep a released slot as a lease. That shard
/// passes again only if it is rung.
#[test]
fn a_refused_shard_recalls_the_lease_that_is_in_its_way() {
    let pending = outcomes_within(FEWER_PREEMPTIONS, || {
        let capped = QueueConfig::new("capped").max(slots(64));
        let config = Config::new().queue(capped).queue(QueueConfig::new("open"));
        let (handle, mut hosts) = start(config, [64, 1]);
        let (app, ask) = submit(&handle, "capped", 1);
        handle.ask(app, &AskSpec::new(slots(63)), Time::ZERO).unwrap();
        settle(&mut hosts);
        submit(&handle, "open", 1);
        settle(&mut hosts);
        handle.add(ask, 1, Time::ZERO).unwrap();
        settle(&mut hosts);

        let [mut first, mut second] = hosts;
        first.shard.release(first.running()[0].id()).unwrap();
        let lessee = spawn(move || {
            // Reading the events settles the release.
            assert_eq!(first.shard.events().count(), 1);
            first
        });
        second.release(second.running()[0]);
        let _hosts = settled([lessee.join().unwrap(), second]);
        handle.pending(ask).unwrap()
    });
    assert_eq!(pending, [0]);
}
