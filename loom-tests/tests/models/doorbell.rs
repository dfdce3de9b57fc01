//! Rings against an owner that goes to sleep.

use std::sync::Arc;

use allotter::internals::Doorbell;
use allotter_loom_tests::explore::{Note, outcomes, spawn_on};

const WORK: u64 = 1;
const MORE_WORK: u64 = 2;

#[test]
fn an_owner_that_sleeps_through_a_ring_is_woken() {
    let endings = outcomes(|| {
        let bell = Arc::new(Doorbell::default());
        let ringers = [WORK, MORE_WORK].map(|it| spawn_on(&bell, move |bell| (it, bell.ring(it))));
        let heard = bell.answer();
        let sleeps = bell.doze(WORK | MORE_WORK);
        for (reason, wakes) in ringers.map(|ringer| ringer.join().unwrap()) {
            assert!(heard & reason != 0 || !sleeps || wakes, "ring {reason} was lost");
        }
        assert_eq!(heard | bell.answer(), WORK | MORE_WORK);
        sleeps
    });
    assert_eq!(endings, [false, true]);
}

#[test]
fn an_answer_sees_the_ringers_work() {
    let seen = outcomes(|| {
        let state = Arc::new((Doorbell::default(), Note::default()));
        let ringer = spawn_on(&state, |(bell, work)| {
            work.write(7);
            bell.ring(WORK)
        });
        let seen = (state.0.answer() == WORK).then(|| state.1.read());
        ringer.join().unwrap();
        seen
    });
    assert_eq!(seen, [None, Some(7)]);
}

#[test]
fn a_ringer_that_must_wake_the_owner_sees_its_hook() {
    let seen = outcomes(|| {
        let state = Arc::new((Doorbell::default(), Note::default()));
        let ringer = spawn_on(&state, |(bell, hook)| bell.ring(WORK).then(|| hook.read()));
        state.1.write(7);
        (state.0.doze(WORK), ringer.join().unwrap())
    });
    assert_eq!(seen, [(false, None), (true, Some(7))]);
}

#[test]
fn an_owner_that_dozes_lightly_hears_a_whisper_or_is_woken_and_its_hook_is_seen() {
    let endings = outcomes(|| {
        let state = Arc::new((Doorbell::default(), Note::default()));
        let whisperer = spawn_on(&state, |(bell, hook)| bell.whisper(WORK).then(|| hook.read()));
        state.1.write(7);
        (state.0.doze_lightly(), whisperer.join().unwrap())
    });
    assert_eq!(endings, [(false, None), (true, Some(7))]);
}

#[test]
fn a_whisper_lets_a_deep_sleeper_sleep_and_keeps_until_it_answers() {
    let endings = outcomes(|| {
        let state = Arc::new((Doorbell::default(), Note::default()));
        assert!(state.0.doze_lightly() && state.0.answer() == 0);
        let whisperer = spawn_on(&state, |(bell, work)| {
            work.write(7);
            bell.whisper(MORE_WORK)
        });
        let sleeps = state.0.doze(WORK);
        let early = (state.0.answer() == MORE_WORK).then(|| state.1.read());
        assert!(sleeps && !whisperer.join().unwrap());
        (early, state.0.answer())
    });
    assert_eq!(endings, [(None, MORE_WORK), (Some(7), 0)]);
}
