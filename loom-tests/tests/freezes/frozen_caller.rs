//! A caller that is frozen inside each call of the handle.

use allotter::{
    AppSpec, AskSpec, Config, Container, LatencyRecorder, NodeSpec, QueueConfig, RunningContainer,
    Time, Workers,
};
use allotter_loom_tests::host::{settle, slots, start, submit};
use allotter_loom_tests::interrupt::{at_every_access, freeze};

use crate::scene::{OPEN, Scene, config, held_by};

/// `call` also gets a container that runs on the first shard.
fn assert_holds_nobody_up(files: &[&str], call: impl Fn(&Scene, Container) + Sync) {
    at_every_access(files, |access| {
        let (scene, mut hosts) = Scene::new();
        let container = held_by(&hosts[0], &scene.capped);
        let stop = freeze(access, || call(&scene, container), || scene.assert_granting(&mut hosts));
        scene.assert_all_granted_once(&mut hosts, &[]);
        scene.assert_drains_to_zero(&mut hosts);
        stop
    });
}

#[test]
fn in_submit() {
    assert_holds_nobody_up(&["id_pool.rs", "versioned.rs", "doorbell.rs"], |scene, _| {
        scene.handle.submit(&AppSpec::new().queue(OPEN), Time::ZERO).unwrap();
    });
}

#[test]
fn in_finish() {
    assert_holds_nobody_up(&["id_pool.rs", "versioned.rs", "apps.rs"], |scene, _| {
        scene.handle.finish(scene.spare.app).unwrap();
    });
}

#[test]
fn in_reload() {
    assert_holds_nobody_up(&["versioned.rs", "counters.rs", "doorbell.rs"], |scene, _| {
        scene.handle.reload(config(QueueConfig::new(OPEN).max(slots(50)))).unwrap();
    });
}

#[test]
fn in_move_app() {
    assert_holds_nobody_up(&["versioned.rs", "counters.rs", "doorbell.rs"], |scene, _| {
        scene.handle.move_app(scene.spare.app, OPEN).unwrap();
    });
}

#[test]
fn in_new_attempt_and_set_priority() {
    assert_holds_nobody_up(&["versioned.rs", "apps.rs", "doorbell.rs"], |scene, _| {
        scene.handle.new_attempt(scene.spare.app, Workers::Release, Time::ZERO).unwrap();
        scene.handle.set_priority(scene.open.app, 1).unwrap();
    });
}

#[test]
fn in_ask() {
    assert_holds_nobody_up(
        &["id_pool.rs", "asks.rs", "spares.rs", "dirty_set.rs", "once_box.rs"],
        |scene, _| {
            scene.handle.ask(scene.open.app, &AskSpec::new(slots(1)), Time::ZERO).unwrap();
        },
    );
}

/// The second increase seals the first one's time, and the others add to the same ask.
#[test]
fn in_add() {
    assert_holds_nobody_up(&["demand.rs", "stamps.rs", "dirty_set.rs", "link.rs"], |scene, _| {
        scene.add(&scene.capped, 1);
        scene.add(&scene.capped, 1);
    });
}

#[test]
fn in_set_and_pending() {
    assert_holds_nobody_up(&["demand.rs", "dirty_set.rs"], |scene, _| {
        scene.handle.set(scene.spare.ask, 2, Time::ZERO).unwrap();
        scene.handle.pending(scene.spare.ask).unwrap();
        scene.handle.set(scene.spare.ask, 0, Time::ZERO).unwrap();
    });
}

#[test]
fn in_cancel() {
    assert_holds_nobody_up(&["demand.rs", "id_pool.rs", "dirty_set.rs"], |scene, _| {
        assert_eq!(scene.handle.cancel(scene.spare.ask), Ok(0));
    });
}

#[test]
fn in_release() {
    assert_holds_nobody_up(&["mailbox.rs", "doorbell.rs"], |scene, container| {
        scene.handle.release(container.id()).unwrap();
    });
}

/// The others add a node to the same new rack.
#[test]
fn in_add_node() {
    assert_holds_nobody_up(
        &["id_pool.rs", "versioned.rs", "mailbox.rs", "shared/mod.rs"],
        |scene, _| {
            let running = RunningContainer::new(scene.capped.app, slots(1));
            scene
                .handle
                .add_node(&NodeSpec::new(slots(1)).rack("shared").running(running))
                .unwrap();
        },
    );
}

#[test]
fn in_resize_drain_and_remove_node() {
    assert_holds_nobody_up(&["mailbox.rs", "doorbell.rs"], |scene, container| {
        scene.handle.resize_node(container.node(), slots(5)).unwrap();
        scene.handle.drain_node(container.node()).unwrap();
        scene.handle.remove_node(container.node()).unwrap();
    });
}

#[test]
fn in_metrics() {
    assert_holds_nobody_up(
        &["snapshot.rs", "metrics/queues.rs", "recorder.rs", "counters.rs"],
        |scene, _| {
            assert!(scene.handle.metrics().granted() >= 3);
        },
    );
}

#[test]
fn in_why_pending_of_an_ask_that_only_awaits_a_pass() {
    assert_holds_nobody_up(&["explain/mod.rs", "nodes.rs"], |scene, _| {
        scene.add(&scene.open, 1);
        scene.handle.why_pending(scene.open.app).unwrap();
    });
}

#[test]
fn in_retire() {
    at_every_access(&["retire.rs", "quota.rs", "tally.rs", "demand.rs"], |access| {
        let (scene, mut hosts) = Scene::new();
        scene.give_work(&mut hosts);
        let [mut doomed, living @ ..] = hosts;
        let (mut living, shard, mut events) = (living, doomed.id(), doomed.events);
        doomed.shard.pass(Time::ZERO);
        drop(doomed.shard);
        settle(&mut living);

        let retire = || {
            events.extend_from_slice(scene.handle.retire(shard, Time::ZERO).unwrap().events());
        };
        let stop = freeze(access, retire, || scene.assert_granting(&mut living));
        scene.assert_all_granted_once(&mut living, &events);
        scene.assert_drains_to_zero(&mut living);
        stop
    });
}

#[test]
fn a_frozen_recorder_does_not_stall_its_reader() {
    at_every_access(&["recorder.rs", "once_box.rs"], |access| {
        let mut recorder = LatencyRecorder::new();
        recorder.record(5);
        let reader = recorder.reader();
        let read = || assert!((1..=2).contains(&reader.read().count()));
        let stop = freeze(access, || recorder.record(5000), read);
        assert_eq!(reader.read().count(), 2);
        stop
    });
}

#[test]
fn in_resume_and_in_naming_a_node() {
    assert_holds_nobody_up(&["pause.rs", "versioned.rs"], |scene, _| {
        scene.handle.resume();
        scene.handle.add_node(&NodeSpec::new(slots(0)).name("named")).unwrap();
    });
}

#[test]
fn in_listing_containers() {
    at_every_access(&["listing.rs"], |access| {
        let (handle, mut hosts) = start(Config::new().list_containers(true), [2]);
        let (_, ask) = submit(&handle, "default", 1);
        settle(&mut hosts);
        let grant_one_more = || {
            handle.add(ask, 1, Time::ZERO).unwrap();
            settle(&mut hosts);
            assert_eq!(handle.containers().unwrap().len(), 2);
        };
        freeze(access, || assert!(!handle.containers().unwrap().is_empty()), grant_one_more)
    });
}
