//! Pauses, names, the list of containers and a save, against passes.

use allotter::internals::Pause;
use allotter::{Config, Error, NodeSpec, Time};
use allotter_loom_tests::explore::{Note, outcomes, outcomes_within, spawn, spawn_on};
use allotter_loom_tests::host::{settle, slots, start, submit};

use super::{FEWER_PREEMPTIONS, PREEMPTIONS, run_beside, settled};

#[test]
fn who_sees_a_pause_followed_sees_all_that_the_pass_did() {
    let seen = outcomes(|| {
        let shared = std::sync::Arc::new((Pause::default(), Note::default()));
        let shard = spawn_on(&shared, |(pause, payload)| {
            let wanted = pause.wanted();
            payload.write(1 + u64::from(wanted.is_paused()));
            pause.note_followed(wanted);
        });
        let request = shared.0.request(true);
        let seen = shared.0.has_followed(request).then(|| shared.1.read());
        shard.join().unwrap();
        seen
    });
    assert_eq!(seen, [None, Some(2)]);
}

#[test]
fn a_resume_reaches_a_shard_that_is_going_to_sleep() {
    let granted = outcomes_within(PREEMPTIONS, || {
        let (handle, [host]) = start(Config::new(), [1]);
        handle.pause();
        submit(&handle, "default", 1);
        let (host, ()) = run_beside(host, || handle.resume());
        settled([host])[0].granted()
    });
    assert_eq!(granted, [1]);
}

#[test]
fn of_two_nodes_with_one_name_one_joins() {
    let joined = outcomes_within(FEWER_PREEMPTIONS, || {
        let (handle, [_host]) = start(Config::new(), [0]);
        let (other, spec) = (handle.clone(), || NodeSpec::new(slots(1)).name("n"));
        let thread = spawn(move || other.add_node(&spec()).ok());
        let ids = [handle.add_node(&spec()).ok(), thread.join().unwrap()];
        assert_eq!(handle.node_named("n"), ids[0].or(ids[1]));
        ids.map(|it| it.is_some())
    });
    assert_eq!(joined, [[false, true], [true, false]]);
}

#[test]
fn a_container_that_is_told_to_stop_is_listed_once_throughout() {
    let listed = outcomes_within(PREEMPTIONS, || {
        let (handle, mut hosts) =
            start(Config::new().list_containers(true).confirm_stops(true), [1]);
        let (app, _) = submit(&handle, "default", 1);
        settle(&mut hosts);
        handle.finish(app).unwrap();
        let [host] = hosts;
        let (_host, all) = run_beside(host, || handle.containers().unwrap());
        all.iter().map(|it| it.stop_reason().is_some()).collect::<Vec<_>>()
    });
    assert_eq!(listed, [[false], [true]]);
}

/// A container is either still asked for or running, in every state that is saved.
#[test]
fn a_save_has_all_of_a_pass_or_none_of_it() {
    let saved = outcomes_within(FEWER_PREEMPTIONS, || {
        let (handle, [host]) = start(Config::new().list_containers(true), [1]);
        submit(&handle, "default", 1);
        let (_host, saved) = run_beside(host, || handle.save(Time::ZERO));
        assert!(matches!(saved, Ok(_) | Err(Error::Busy)));
        saved
            .ok()
            .map(|it| String::from_utf8(it).unwrap())
            .map(|it| (it.contains(r#""count":1"#), !it.contains(r#""containers":[]"#)))
    });
    assert_eq!(saved, [None, Some((false, true)), Some((true, false))]);
}
