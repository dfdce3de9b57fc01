//! Promise 10: a gang that spans shards is granted whole or not at all, whatever races with its votes.

use allotter::{Config, Handle, NodeSpec, Time};
use allotter_loom_tests::explore::outcomes_within;
use allotter_loom_tests::gangs::{TIMEOUT, submit_gang, submit_spread, told};
use allotter_loom_tests::host::{Host, settle, slots, start};

use super::{FEWER_PREEMPTIONS, granted_by, race, run_beside, settled};

/// A pass that plans a gang makes hundreds of shared accesses.
const ONE_PREEMPTION: usize = 1;

/// The second shard has proposed a gang of both slots, and voted. The first has yet to vote.
fn before_the_last_vote() -> (Handle, [Host; 2], allotter::AskId) {
    let (handle, mut hosts) = start(Config::new(), [1, 1]);
    let (_, ask) = submit_gang(&handle, "default", 2);
    hosts.iter_mut().for_each(Host::run);
    assert_eq!(told(&hosts), (0, vec![]));
    (handle, hosts, ask)
}

#[test]
fn two_shards_that_plan_a_gang_at_once_start_it_once() {
    let endings = outcomes_within(ONE_PREEMPTION, || {
        let (handle, hosts) = start(Config::new(), [1, 1]);
        submit_gang(&handle, "default", 2);
        told(&race(hosts))
    });
    assert_eq!(endings, [(2, vec![2])]);
}

#[test]
fn two_shards_that_could_each_hold_a_gang_start_it_once() {
    let endings = outcomes_within(ONE_PREEMPTION, || {
        let (handle, mut hosts) = start(Config::new(), [1, 1]);
        // It fits nowhere, and so keeps both shards' nodes published.
        submit_gang(&handle, "default", 3);
        settle(&mut hosts);
        submit_gang(&handle, "default", 1);
        told(&race(hosts))
    });
    assert_eq!(endings, [(1, vec![1])]);
}

#[test]
fn of_two_gangs_that_need_the_same_room_one_starts() {
    let endings = outcomes_within(ONE_PREEMPTION, || {
        let (handle, hosts) = start(Config::new(), [1, 1]);
        submit_gang(&handle, "default", 2);
        submit_gang(&handle, "default", 2);
        let hosts = race(hosts);
        let apps = hosts.each_ref().map(|it| it.running()[0].app());
        assert_eq!(apps[0], apps[1]);
        told(&hosts)
    });
    assert_eq!(endings, [(2, vec![2])]);
}

#[test]
fn a_cancel_against_the_last_vote_withdraws_all_or_nothing() {
    let endings = outcomes_within(FEWER_PREEMPTIONS, || {
        let (handle, [last, first], ask) = before_the_last_vote();
        let (last, withdrawn) = run_beside(last, || handle.cancel(ask).unwrap());
        let hosts = settled([last, first]);
        assert_eq!(handle.metrics().live_containers() as usize, told(&hosts).0);
        (withdrawn, told(&hosts))
    });
    assert_eq!(endings, [(0, (2, vec![2])), (2, (0, vec![]))]);
}

#[test]
fn a_shard_that_gives_up_as_the_last_votes_leaves_no_part() {
    let endings = outcomes_within(ONE_PREEMPTION, || {
        let (handle, mut hosts, _) = before_the_last_vote();
        hosts[1].now = Time::ZERO + TIMEOUT;
        let hosts = race(hosts);
        (handle.metrics().live_containers(), told(&hosts))
    });
    assert_eq!(endings, [(2, (2, vec![2]))]);
}

#[test]
fn a_node_that_is_removed_at_the_last_vote_undoes_the_gang_or_is_a_loss() {
    let endings = outcomes_within(ONE_PREEMPTION, || {
        let (handle, hosts, _) = before_the_last_vote();
        handle.remove_node(hosts[1].first_node()).unwrap();
        told(&race(hosts))
    });
    assert_eq!(endings, [(0, vec![]), (2, vec![2])]);
}

#[test]
fn two_shards_cannot_both_take_a_racks_last_place() {
    let endings = outcomes_within(FEWER_PREEMPTIONS, || {
        let (handle, mut hosts) = start(Config::new(), [0, 0]);
        for host in &hosts {
            handle.add_node(&NodeSpec::new(slots(1)).rack("/one").shard(host.id())).unwrap();
        }
        settle(&mut hosts);
        submit_spread(&handle);
        granted_by(race(hosts))
    });
    assert_eq!(endings, [[0, 1], [1, 0]]);
}
