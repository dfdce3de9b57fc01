//! An engine that keeps its promises draws no violation, however its shards' events interleave.

use std::collections::VecDeque;

use allotter::{AppSpec, Config, Event, NodeSpec, RunningContainer, Time};
use allotter_harness::audit::Auditor;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scene::{SLOT, Scene, slots};

#[test]
fn a_grant_is_read_before_the_release_that_made_room_for_it() {
    let mut scene = Scene::limited(2, 1, 1);
    scene.add_node(0, 1);
    scene.app_asking(2);
    let first = scene.run_and_show(0)[0];
    scene.add_node(1, 1);
    assert_eq!(scene.run_and_show(1), []);

    scene.handle.remove_node(first.node()).unwrap();
    let release = scene.run(0);
    assert_eq!(scene.run_and_show(1).len(), 1);
    scene.show(&release);
    scene.check_counters();
    assert_eq!(scene.violations(), []);
}

#[test]
fn adopted_containers_may_overfill_their_node() {
    let (handle, mut shards) = allotter::start(Config::new()).unwrap();
    let mut auditor = Auditor::new(&[]);
    let app = handle.submit(&AppSpec::new(), Time::ZERO).unwrap();
    auditor.submit(app, "default");
    let running = RunningContainer::new(app, SLOT);
    let node = NodeSpec::new(slots(1)).running(running.clone()).running(running);
    let node = handle.add_node(&node).unwrap();
    auditor.add_node(node, &slots(1));
    (0..2).for_each(|_| auditor.add_running(node, app, &SLOT, 0));

    (0..2).for_each(|_| _ = shards[0].pass(Time::ZERO));
    shards[0].events().for_each(|event| auditor.observe(&event));
    auditor.check_counters(&handle.metrics());
    assert_eq!(handle.metrics().live_containers(), 2);
    assert_eq!(auditor.findings().examples(), []);
}

const SHARDS: usize = 3;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_commands_and_any_lag_between_the_shards_events(
        steps in prop::collection::vec((0..12u8, 0..SHARDS, 0..4u32), 0..300),
    ) {
        let mut scene = Scene::limited(SHARDS, 4, 4);
        let mut nodes: Vec<_> = (0..SHARDS).map(|shard| scene.add_node(shard, 3)).collect();
        let mut apps: Vec<_> = (0..SHARDS).map(|_| scene.app_asking(3)).collect();
        let mut unread: [VecDeque<Event>; SHARDS] = Default::default();
        let mut running = Vec::new();

        for (action, at, amount) in steps {
            let (app, ask) = apps[at];
            match action {
                0 => scene.handle.add(ask, amount, Time::ZERO).unwrap(),
                1 => _ = scene.handle.set(ask, amount, Time::ZERO).unwrap(),
                2 => {
                    scene.handle.cancel(ask).unwrap();
                    apps[at].1 = scene.handle.ask(app, &SLOT, amount, 9, Time::ZERO).unwrap();
                }
                3 => {
                    scene.handle.finish(app).unwrap();
                    apps[at] = scene.app_asking(amount);
                }
                4 => {
                    scene.handle.remove_node(nodes[at]).unwrap();
                    nodes[at] = scene.add_node(at, 3);
                }
                // The container may be gone already, and then the shard refuses.
                5 | 6 => running.pop().into_iter().for_each(|id| scene.handle.release(id).unwrap()),
                7..=9 => unread[at].extend(scene.run(at)),
                _ => {
                    let events = (0..=amount).map_while(|_| unread[at].pop_front());
                    let events: Vec<_> = events.collect();
                    running.extend(scene.show(&events).iter().map(|container| container.id()));
                }
            }
        }

        apps.iter().for_each(|&(app, _)| scene.handle.finish(app).unwrap());
        for (shard, events) in unread.iter_mut().enumerate() {
            scene.show(events.make_contiguous());
            scene.run_and_show(shard);
        }
        scene.check_counters();
        prop_assert_eq!(scene.violations(), []);
        prop_assert_eq!(scene.handle.metrics().live_containers(), 0);
    }
}
