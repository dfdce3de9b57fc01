//! Claims on hard limits, and waking those whom a limit refused.

use std::sync::Arc;

use allotter::Resources;
use allotter::internals::Quota;
use allotter_loom_tests::explore::{outcomes, outcomes_within, spawn_on};

const WAITER: u64 = 1;

struct Limit {
    quota: Quota,
    max: Resources,
}

impl Limit {
    /// One that is `taken` already.
    fn new(max: Resources, taken: Resources) -> Self {
        let quota = Quota::default();
        quota.impose(&taken, &mut Resources::default());
        Self { quota, max }
    }

    fn give_back(&self, size: &Resources) -> u64 {
        self.quota.give_back(size, &mut size.clone())
    }
}

/// Claims every level or none. A refusal gives the shards that its rollback must wake.
fn claim(levels: &[Limit], size: &Resources) -> Result<(), u64> {
    for (depth, level) in levels.iter().enumerate() {
        let mut held = Resources::ZERO;
        if let Err(part) = level.quota.claim(size, &level.max, &mut held) {
            assert_eq!(part, held, "the ledger shows what was taken");
            let above = levels[..depth].iter().map(|level| level.give_back(size));
            return Err(above.fold(level.give_back(&part), |all, waiters| all | waiters));
        }
    }
    Ok(())
}

/// What a shard does before it parks an ask: true if it may.
fn is_refused_after_signing_up(limit: &Limit, size: &Resources) -> bool {
    let has_room = || {
        let (used, max) = (limit.quota.used(), &limit.max);
        used.memory_mb() + size.memory_mb() <= max.memory_mb()
            && used.milli_cpu() + size.milli_cpu() <= max.milli_cpu()
    };
    if has_room() {
        return false;
    }
    limit.quota.wait(WAITER);
    !has_room()
}

#[test]
fn of_two_shards_one_gets_the_last_of_a_limit() {
    let endings = outcomes(|| {
        // Memory has room for both, so the loser has some to give back.
        let limit = Arc::new([Limit::new(Resources::new(9, 2), Resources::new(1, 1))]);
        let wins = |limit: &[Limit; 1]| claim(limit, &Resources::new(1, 1)).is_ok();
        let other = spawn_on(&limit, wins);
        let winners = (wins(&limit), other.join().unwrap());
        assert_eq!(limit[0].quota.used(), Resources::new(2, 2));
        winners
    });
    assert_eq!(endings, [(false, true), (true, false)]);
}

#[test]
fn a_claim_that_a_higher_level_refuses_leaves_nothing_below() {
    let endings = outcomes_within(4, || {
        let empty = |max| Limit::new(max, Resources::ZERO);
        let levels = Arc::new([empty(Resources::new(2, 2)), empty(Resources::new(2, 1))]);
        let wins = |levels: &[Limit; 2]| claim(levels, &Resources::new(1, 1)).is_ok();
        let other = spawn_on(&levels, wins);
        let winners = (wins(&levels), other.join().unwrap());
        assert!(levels.iter().all(|level| level.quota.used() == Resources::new(1, 1)));
        winners
    });
    assert_eq!(endings, [(false, true), (true, false)]);
}

#[test]
fn a_shard_that_parks_is_woken_by_a_release() {
    let endings = outcomes(|| {
        let limit = Arc::new(Limit::new(Resources::new(1, 1), Resources::new(1, 1)));
        let releaser = spawn_on(&limit, |limit| limit.give_back(&Resources::new(1, 1)));
        let parks = is_refused_after_signing_up(&limit, &Resources::new(1, 1));
        (parks, releaser.join().unwrap())
    });
    assert_eq!(endings, [(false, 0), (false, WAITER), (true, WAITER)]);
}

/// The other shard takes the last memory, is refused CPU or a higher level, and rolls back.
#[test]
fn a_shard_that_parks_is_woken_by_a_rollback() {
    for (leaf_cores, parent_cores) in [(0, 1), (1, 0)] {
        let endings = outcomes(move || {
            let limit = |cores| Limit::new(Resources::new(1, cores), Resources::ZERO);
            let levels = Arc::new([limit(leaf_cores), limit(parent_cores)]);
            let doomed = spawn_on(&levels, |levels| claim(levels, &Resources::new(1, 1)));
            let parks = is_refused_after_signing_up(&levels[0], &Resources::new(1, 0));
            (parks, doomed.join().unwrap().unwrap_err())
        });
        assert_eq!(endings, [(false, 0), (false, WAITER), (true, WAITER)]);
    }
}

#[test]
fn a_shard_that_stops_waiting_leaves_the_others_signed_up() {
    let woken = outcomes(|| {
        let limit = Arc::new(Limit::new(Resources::new(1, 1), Resources::new(1, 1)));
        limit.quota.wait(WAITER << 1);
        let leaver = spawn_on(&limit, |limit| limit.quota.stop_waiting(WAITER << 1));
        limit.quota.wait(WAITER);
        leaver.join().unwrap();
        limit.give_back(&Resources::new(1, 1))
    });
    assert_eq!(woken, [WAITER]);
}

#[test]
fn of_two_takers_one_sees_what_the_other_took() {
    let endings = outcomes(|| {
        let quota = Arc::new(Quota::default());
        let take = |quota: &Quota| quota.take(&Resources::new(1, 0), &mut Resources::default());
        let other = spawn_on(&quota, take);
        let before = [take(&quota), other.join().unwrap()].map(|it| it.memory_mb());
        (before, quota.used().memory_mb())
    });
    assert_eq!(endings, [([0, 1], 2), ([1, 0], 2)]);
}

/// If neither did, the waiter would sleep beside room that nobody uses.
#[test]
fn a_lessee_sees_the_waiter_or_the_waiter_sees_the_lessee() {
    const LESSEE: u64 = WAITER << 1;
    let endings = outcomes(|| {
        let quota = Arc::new(Quota::default());
        let lessee = spawn_on(&quota, |quota| quota.start_lease(LESSEE));
        quota.wait(WAITER);
        (quota.lessees(), lessee.join().unwrap())
    });
    assert_eq!(endings, [(0, false), (LESSEE, false), (LESSEE, true)]);
}
