//! Claims against each other, and against the calls that change an ask.

use std::sync::Arc;

use allotter::Time;
use allotter::internals::Demand;
use allotter_loom_tests::explore::{outcomes, spawn_on};

const SHARD: u64 = 1;

fn demand(count: u32, watchers: u64) -> Arc<Demand> {
    Arc::new(Demand::new(count, Time::ZERO, watchers).unwrap())
}

fn claim(demand: &Demand) -> bool {
    demand.claim(&mut 0).is_some()
}

#[test]
fn of_two_shards_one_gets_the_last_container() {
    let winners = outcomes(|| {
        let demand = demand(1, 0);
        let other = spawn_on(&demand, claim);
        (claim(&demand), other.join().unwrap(), demand.pending())
    });
    assert_eq!(winners, [(false, true, Some(0)), (true, false, Some(0))]);
}

#[test]
fn a_container_is_claimed_or_cancelled_and_one_canceller_is_told() {
    let endings = outcomes(|| {
        let demand = demand(1, 0);
        let (shard, canceller) = (spawn_on(&demand, claim), spawn_on(&demand, Demand::close));
        let mut withdrawn = [demand.close(), canceller.join().unwrap()];
        withdrawn.sort_unstable();
        assert!(!claim(&demand) && demand.change(Time::ZERO, |count| count + 1).is_err());
        (shard.join().unwrap(), withdrawn)
    });
    assert_eq!(endings, [(false, [None, Some(1)]), (true, [None, Some(0)])]);
}

#[test]
fn a_set_reports_the_count_that_it_replaced() {
    let endings = outcomes(|| {
        let demand = demand(1, 0);
        let shard = spawn_on(&demand, claim);
        let before = demand.change(Time::ZERO, |_| 5).unwrap();
        (before, shard.join().unwrap(), demand.pending())
    });
    assert_eq!(endings, [(0, true, Some(5)), (1, true, Some(4))]);
}

#[test]
fn a_shard_that_starts_to_watch_sees_an_increase_or_is_told_of_it() {
    let endings = outcomes(|| {
        let demand = demand(0, SHARD);
        let caller = spawn_on(&demand, |demand| {
            demand.change(Time::ZERO, |count| count + 1).unwrap();
            demand.watchers() == SHARD
        });
        demand.unwatch(SHARD);
        let sees_it = demand.watch(SHARD) == Some(1);
        (sees_it, caller.join().unwrap())
    });
    assert_eq!(endings, [(false, true), (true, false), (true, true)]);
}

#[test]
fn a_shard_that_never_watched_sees_an_increase_or_is_told_of_it() {
    let endings = outcomes(|| {
        let demand = demand(0, 0);
        let shard = spawn_on(&demand, |demand| demand.watch(SHARD) == Some(1));
        demand.change(Time::ZERO, |count| count + 1).unwrap();
        let is_told = demand.watchers() == SHARD;
        (shard.join().unwrap(), is_told)
    });
    assert_eq!(endings, [(false, true), (true, false), (true, true)]);
}
