//! Queue maxima across shards.

use allotter::{AskSpec, Config, QueueConfig, Resources, Time};
use allotter_loom_tests::explore::outcomes_within;
use allotter_loom_tests::host::{settle, slots, start, submit};

use super::{PREEMPTIONS, run_beside};

#[test]
fn of_two_shards_one_grants_the_last_of_a_maximum() {
    let granted = outcomes_within(PREEMPTIONS, || {
        let config = Config::new().queue(QueueConfig::new("capped").max(slots(1)));
        let (handle, [first, mut second]) = start(config, [1, 1]);
        submit(&handle, "capped", 2);
        let (first, ()) = run_beside(first, || second.run());
        let mut hosts = [first, second];
        settle(&mut hosts);
        hosts.map(|host| host.granted())
    });
    assert_eq!(granted, [[0, 1], [1, 0]]);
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
        let mut second = [second];
        settle(&mut second);
        second[0].granted()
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
        let mut hosts = [first, second];
        settle(&mut hosts);
        hosts.map(|host| host.granted())
    });
    assert_eq!(granted, [[0, 1], [1, 0]]);
}
