//! Parking and unparking. A lost wake-up is a deadlock, which loom reports.

use std::sync::Arc;
use std::time::Duration;

use allotter::internals::Sleeper;
use allotter_loom_tests::explore::{Note, outcomes, outcomes_within, spawn_on};

#[test]
fn a_wait_ends_once_woken_and_sees_the_wakers_work() {
    let seen = outcomes(|| {
        let state = Arc::new((Sleeper::default(), Note::default()));
        let waiter = spawn_on(&state, |(sleeper, work)| {
            sleeper.wait(Duration::ZERO, None);
            work.read()
        });
        state.1.write(7);
        state.0.wake();
        waiter.join().unwrap()
    });
    assert_eq!(seen, [7]);
}

#[test]
fn a_wake_that_races_the_end_of_a_wait_is_seen_or_ends_the_next() {
    let waits = outcomes_within(3, || {
        let state = Arc::new((Sleeper::default(), [Note::default(), Note::default()]));
        let waiter = spawn_on(&state, |(sleeper, work)| {
            let mut waits = 0;
            while work.iter().any(|work| work.read() == 0) {
                sleeper.wait(Duration::ZERO, None);
                waits += 1;
            }
            waits
        });
        for work in &state.1 {
            work.write(1);
            state.0.wake();
        }
        waiter.join().unwrap()
    });
    assert_eq!(waits, [0, 1, 2]);
}
