//! A shard that panics at each access of a busy spell, and is then retired.

use allotter::{Error, Event, NodeSpec, RunningContainer, Time};
use allotter_loom_tests::host::{Host, running, settle, slots};
use allotter_loom_tests::interrupt::{at_every_access, kill};

use crate::frozen_shard::IN_A_PASS;
use crate::scene::{Scene, held_by};

/// Events are read only between passes, so a pass that is cut short leaves grants unread.
fn busy_spell(scene: &Scene, victim: &mut Host) {
    victim.run();
    victim.shard.release(held_by(victim, &scene.capped).id()).unwrap();
    victim.shard.release(held_by(victim, &scene.open).id()).unwrap();
}

#[test]
fn no_ask_is_lost_or_doubled_and_every_counter_returns_to_zero() {
    at_every_access(&IN_A_PASS, |access| {
        let (scene, mut hosts) = Scene::new();
        scene.give_work(&mut hosts);
        let [mut victim, living @ ..] = hosts;
        let (mut living, shard) = (living, victim.id());
        let stop = kill(access, || busy_spell(&scene, &mut victim));
        drop(victim.shard);

        settle(&mut living);
        let reported = living.iter().flat_map(|host| &host.events);
        assert_eq!(reported.filter(|&event| *event == Event::ShardDied(shard)).count(), 1);
        scene.assert_granting(&mut living);

        let retired = scene.handle.retire(shard, Time::ZERO).unwrap();
        let again = scene.handle.retire(shard, Time::ZERO);
        assert_eq!(again.unwrap_err(), Error::NothingToRetire(shard));
        let events = [&victim.events, retired.events()].concat();
        let survivors = running(&events).into_iter().filter(|it| it.app() != scene.spare.app);
        let survivors = survivors.map(|it| RunningContainer::new(it.app(), slots(1)));
        scene.handle.add_node(&survivors.fold(NodeSpec::new(slots(8)), NodeSpec::running)).unwrap();

        scene.assert_all_granted_once(&mut living, &events);
        scene.assert_drains_to_zero(&mut living);
        assert_no_node_is_left_once_the_living_are_removed(&scene, &mut living);
        stop
    });
}

fn assert_no_node_is_left_once_the_living_are_removed(scene: &Scene, living: &mut [Host]) {
    for event in living.iter().flat_map(|host| &host.events) {
        if let Event::NodeAdded(node) = event {
            scene.handle.remove_node(*node).unwrap();
        }
    }
    settle(living);
    let metrics = scene.handle.metrics();
    assert_eq!((metrics.nodes(), metrics.total()), (0, &slots(0)));
}
