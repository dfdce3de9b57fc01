//! Each fault is caught, and named.

use allotter::{Event, ReleaseReason, Time};
use allotter_harness::audit::Violation;

use crate::scene::{LEAF, Scene, slots};

fn above_maximum(held_slots: i128, maximum_slots: i128) -> Violation {
    Violation::AboveMaximum {
        queue: "root.team".into(),
        resource: "milli-vcores".into(),
        held: held_slots * 1000,
        maximum: maximum_slots * 1000,
    }
}

#[test]
fn an_overcommit() {
    let mut scene = Scene::unlimited(1);
    let node = scene.add_node(0, 4);
    scene.run_and_show(0);
    scene.show(&[Event::NodeResized(node, Box::new(slots(3)))]);
    scene.app_asking(4);
    scene.run_and_show(0);
    let resource = "memory-mb".into();
    assert_eq!(
        scene.violations(),
        [Violation::Overcommit { node, resource, held: 4096, size: 3072 }]
    );
}

#[test]
fn a_grant_on_a_draining_node() {
    let mut scene = Scene::unlimited(1);
    let node = scene.add_node(0, 4);
    scene.show(&[Event::NodeDraining(node)]);
    scene.app_asking(1);
    scene.run_and_show(0);
    assert_eq!(scene.violations(), [Violation::NodeClosed(node)]);
}

#[test]
fn a_maximum_that_two_shards_break_together() {
    let mut scene = Scene::limited(2, 4, 3);
    scene.add_node(0, 2);
    scene.add_node(1, 2);
    scene.app_asking(9);
    scene.run_and_show(0);
    assert_eq!(scene.violations(), []);
    scene.run_and_show(1);
    assert_eq!(scene.violations(), [above_maximum(4, 3)]);
}

#[test]
fn a_maximum_broken_just_before_a_release_on_the_same_shard() {
    let mut scene = Scene::limited(1, 2, 1);
    scene.add_node(0, 4);
    let (_, ask) = scene.app_asking(1);
    let first = scene.run_and_show(0)[0];
    scene.handle.add(ask, 1, Time::ZERO).unwrap();
    let second_grant = scene.run(0);
    scene.handle.release(first.id()).unwrap();
    scene.show(&second_grant);
    assert_eq!(scene.violations(), [above_maximum(2, 1)]);
}

#[test]
fn a_container_granted_twice() {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 1);
    scene.app_asking(5);
    let container = scene.run_and_show(0)[0];
    scene.show(&[Event::Granted(container)]);
    assert_eq!(scene.violations(), [Violation::GrantedTwice(container.id())]);
}

#[test]
fn an_ask_granted_twice() {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 4);
    let (_, ask) = scene.app_asking(2);
    // For all that the auditor knows, the ask is now for one.
    scene.handle.auditor().unwrap().set(ask, 1, 2);
    scene.run_and_show(0);
    assert_eq!(scene.violations(), [Violation::Overgranted(ask)]);
}

#[test]
fn a_release_that_nobody_asked_for_and_then_a_second() {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 1);
    scene.app_asking(1);
    let container = scene.run_and_show(0)[0];
    let release = Event::Released(container, ReleaseReason::Requested);
    scene.show(&[release.clone(), release]);
    let id = container.id();
    assert_eq!(scene.violations(), [Violation::ReleasedUnasked(id), Violation::ReleasedTwice(id)]);
}

#[test]
fn a_grant_event_that_is_dropped() {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 1);
    let (_, ask) = scene.app_asking(3);
    scene.run(0);
    assert_eq!(scene.handle.cancel(ask), Ok(2));
    scene.handle.auditor().unwrap().check_settled();
    assert_eq!(scene.violations(), [Violation::GrantsLost { ask, missing: 1 }]);
}

#[test]
fn a_release_event_that_is_dropped() {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 1);
    let (app, _) = scene.app_asking(1);
    let container = scene.run_and_show(0)[0];
    scene.handle.finish(app).unwrap();
    scene.run(0);
    scene.handle.auditor().unwrap().check_settled();
    assert_eq!(scene.violations(), [Violation::NeverReleased(container.id())]);
}

#[test]
fn counters_that_do_not_return_to_zero() {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 2);
    scene.app_asking(3);
    scene.run_and_show(0);
    let mut auditor = scene.handle.take_auditor().unwrap().forget_cluster();
    auditor.check_counters(&scene.handle.metrics());
    let [Violation::WrongCounters { engine, expected }] = auditor.findings().examples() else {
        panic!("{:?}", auditor.findings());
    };
    assert_eq!((engine.apps, engine.live_containers, engine.pending_containers), (1, 2, 1));
    assert_eq!((&engine.used[..], &expected.used[..]), (&[2048, 2000][..], &[0, 0][..]));
}

#[test]
fn a_master_that_overcommits_its_node_and_is_granted_again() {
    let mut scene = Scene::unlimited(1);
    let node = scene.add_node(0, 8);
    scene.run_and_show(0);
    scene.show(&[Event::NodeResized(node, Box::new(slots(1)))]);
    scene.handle.submit_as(LEAF, "", Some(&slots(2)), Time::ZERO).unwrap();
    scene.check_counters();
    let master = scene.run_and_show(0)[0];
    scene.show(&[Event::Granted(master)]);
    let overcommit =
        Violation::Overcommit { node, resource: "memory-mb".into(), held: 2048, size: 1024 };
    assert_eq!(scene.violations(), [overcommit, Violation::Unasked(master.id())]);
}
