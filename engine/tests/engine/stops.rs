//! A host that confirms stops: no room and no GPU is used twice.

use allotter::*;

use crate::fixture::*;

fn confirming() -> Config {
    Config::new().confirm_stops(true)
}

#[test]
fn a_finished_apps_room_waits_for_each_stop_and_its_queue_does_not() {
    for confirms in [false, true] {
        let mut cluster = Cluster::with_nodes(Config::new().confirm_stops(confirms), 1, gb(2));
        let [first, next] = [(); 2].map(|()| cluster.launch("default", 2, gb(1)));
        let old = cluster.containers_of(first);
        cluster.finish(first).unwrap();
        let events = cluster.settle();
        if !confirms {
            assert_eq!(events[0], Event::Released(old[1], ReleaseReason::AppFinished));
            assert_eq!(cluster.held([next]), [2]);
            continue;
        }
        assert_eq!(events, [1, 0].map(|it| Event::MustStop(old[it], ReleaseReason::AppFinished)));
        assert!(cluster.figures("root").used().is_zero());
        assert!(matches!(cluster.why(next), Reason::NoRoom { .. }));

        cluster.release(old[0].id()).unwrap();
        assert_eq!(cluster.settle()[0], Event::Released(old[0], ReleaseReason::AppFinished));
        assert_eq!(cluster.held([next]), [1]);
        assert_eq!(
            cluster.shard(0).release(old[0].id()),
            Err(Error::UnknownContainer(old[0].id()))
        );
        cluster.shard(0).release(old[1].id()).unwrap();
        assert_eq!(cluster.held([next]), [2]);
    }
}

#[test]
fn a_new_master_waits_for_the_room_of_the_old_one() {
    let mut cluster = Cluster::with_nodes(confirming().default_max_am_share(None), 1, gb(1));
    let app = cluster.app(AppSpec::new().master(gb(1)));
    let old = cluster.grants()[0];
    cluster.new_attempt(app, Workers::Keep, cluster.now).unwrap();
    assert_eq!(cluster.settle(), [Event::MustStop(old, ReleaseReason::AttemptEnded)]);
    cluster.release(old.id()).unwrap();
    assert!(cluster.grants()[0].is_master());
}

#[test]
fn a_victims_gpu_is_held_for_the_preemptor_however_long_it_takes_to_stop() {
    let capacity = by_dominant_share([elastic("a", 50.0), elastic("b", 50.0)]);
    let fair = two_leaves(1).default_policy(Policy::Drf);
    for config in [fair, capacity.preemption(Preemption::new())] {
        on_one_and_four_shards(|shards| {
            let mut config = config.clone().shards(shards).confirm_stops(true);
            let [size, node] = [1, 2].map(|it| gb(it).with(config.gpus(), 1000 * it));
            let mut cluster = Cluster::with_nodes(config, 1, node);
            let [greedy, starved] = ["a", "b"].map(|leaf| cluster.launch(leaf, 9, size.clone()));
            cluster.run_until(at(300));
            let [victim] = cluster.audit.stopping[..] else { panic!("one victim is enough") };
            assert_eq!(cluster.held([greedy, starved]), [2, 0]);
            assert!(matches!(cluster.why(starved), Reason::Preempting { .. }));
            assert_eq!((cluster.audit.warnings, cluster.audit.withdrawals), (1, 0));

            cluster.release(victim.id()).unwrap();
            let [granted] = cluster.grants()[..] else { panic!("one GPU has come free") };
            assert_eq!((granted.app(), granted.gpus()), (starved, victim.gpus()));
            assert_eq!(cluster.held_in_the_end([greedy, starved]), [1, 1]);
        });
    }
}

#[test]
fn a_node_is_drained_after_its_last_stop_and_a_lost_one_needs_none() {
    let mut cluster = Cluster::with_nodes(confirming().placement(Placement::Spread), 2, gb(1));
    let app = cluster.launch("default", 2, gb(1));
    let [drained, lost] = cluster.containers_of(app)[..] else { panic!() };
    cluster.drain_node(drained.node()).unwrap();
    cluster.finish(app).unwrap();
    assert!(!cluster.settle().contains(&Event::NodeDrained(drained.node())));

    let released = |it| Event::Released(it, ReleaseReason::AppFinished);
    cluster.release(drained.id()).unwrap();
    assert_eq!(cluster.settle(), [released(drained), Event::NodeDrained(drained.node())]);
    cluster.remove_node(lost.node()).unwrap();
    assert_eq!(cluster.settle(), [released(lost), Event::NodeRemoved(lost.node())]);
    cluster.assert_empty();
}

#[test]
fn a_finished_apps_container_on_a_joining_node_keeps_its_gpu_until_it_stops() {
    let mut config = confirming().opportunistic(Opportunistic::new());
    let gpu = config.gpus();
    let (mut cluster, size) = (Cluster::new(config), gb(1).with(gpu, 1000));
    let (gone, next) = (cluster.app("default"), cluster.app_wanting("default", 2, size.clone()));
    cluster.finish(gone).unwrap();
    let orphan = RunningContainer::new(gone, size).gpus(GpuSet::from_bits(0b01)).tag(7);
    cluster.node_with(gb(8).with(gpu, 2000), |node| node.running(orphan.clone()));
    let [stopping] = cluster.audit.stopping[..] else { panic!() };
    assert_eq!((stopping.app(), stopping.tag()), (gone, 7));
    let devices = |it: &Cluster| Vec::from_iter(it.containers_of(next).iter().map(Container::gpus));
    assert_eq!(devices(&cluster), [GpuSet::from_bits(0b10)]);
    cluster.confirm_stops();
    assert_eq!(devices(&cluster), [GpuSet::from_bits(0b10), GpuSet::from_bits(0b01)]);
}

#[test]
fn an_opportunistic_container_does_not_start_in_the_room_of_one_that_must_stop() {
    let config = confirming().opportunistic(Opportunistic::new());
    let mut cluster = Cluster::with_nodes(config, 1, gb(1));
    let (first, next) = (cluster.launch("default", 1, gb(1)), cluster.app("default"));
    cluster.request(next, containers(1, gb(1)).opportunistic());
    let old = cluster.containers_of(first)[0];
    cluster.finish(first).unwrap();
    assert_eq!(cluster.settle(), [Event::MustStop(old, ReleaseReason::AppFinished)]);
    cluster.release(old.id()).unwrap();
    let [_, Event::Started(started)] = cluster.settle()[..] else { panic!() };

    cluster.app_wanting("default", 1, gb(1));
    assert_eq!(cluster.settle()[0], Event::MustStop(started, ReleaseReason::Evicted));
    cluster.release(started.id()).unwrap();
    assert_eq!(cluster.settle(), [Event::Released(started, ReleaseReason::Evicted)]);
}

#[test]
fn it_cannot_change_while_the_engine_runs() {
    let refusal = Cluster::new(confirming()).reload(Config::new()).unwrap_err();
    assert_eq!(refusal.place(), "confirm_stops");
}
