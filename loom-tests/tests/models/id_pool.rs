//! Taking and giving back ids.

use std::sync::Arc;

use allotter::internals::IdPool;
use allotter_loom_tests::explore::{Note, outcomes, outcomes_within, spawn_on};

#[test]
fn of_two_takers_one_gets_the_last_id() {
    let taken = outcomes(|| {
        let pool = Arc::new(IdPool::new(1));
        let other = spawn_on(&pool, IdPool::take);
        (pool.take(), other.join().unwrap())
    });
    assert_eq!(taken, [(None, Some((0, 1))), (Some((0, 1)), None)]);
}

#[test]
fn a_reused_index_has_a_new_generation_and_sees_its_last_holders_work() {
    let taken = outcomes(|| {
        let state = Arc::new((IdPool::new(2), Note::default()));
        let (index, _) = state.0.take().unwrap();
        let holder = spawn_on(&state, move |(pool, work)| {
            work.write(7);
            pool.give_back(index);
        });
        let id = state.0.take().unwrap();
        let seen = (id.0 == index).then(|| state.1.read());
        holder.join().unwrap();
        (id, seen)
    });
    assert_eq!(taken, [((0, 3), Some(7)), ((1, 1), None)]);
}

/// The ABA case: while one taker looks at the top two, another takes both and returns the top.
#[test]
fn no_index_has_two_holders_or_none_when_the_top_comes_back() {
    let holders = outcomes_within(4, || {
        let pool = Arc::new(IdPool::new(3));
        let all = [(); 3].map(|()| pool.take().unwrap().0);
        all.into_iter().for_each(|index| pool.give_back(index));

        let slow = spawn_on(&pool, |pool| pool.take().unwrap().0);
        let [returned, kept] = [(); 2].map(|()| pool.take().unwrap().0);
        pool.give_back(returned);

        let mut held = vec![kept, slow.join().unwrap()];
        held.extend(std::iter::from_fn(|| pool.take()).map(|(index, _)| index));
        held.sort_unstable();
        held
    });
    assert_eq!(holders, [[0, 1, 2]]);
}
