//! A gang that loses a member.

use super::*;

fn lose_one_of(cluster: &mut Cluster, app: AppId) -> Container {
    let member = cluster.containers_of(app).into_iter().find(Container::is_essential).unwrap();
    cluster.remove_node(member.node()).unwrap();
    cluster.settle();
    member
}

fn fragile(spec: GangSpec) -> GangSpec {
    spec.on_loss(OnLoss::ReleaseAfter(secs(60)))
}

#[test]
fn a_damaged_gang_is_repaired_ahead_of_work_that_is_more_deserving() {
    let config = Config::new().queue(QueueConfig::new("a")).queue(QueueConfig::new("b"));
    on_slots(4, config, |cluster| {
        let (app, other) = (cluster.launch_gang("a", gang(3)), cluster.launch("b", 1, gb(1)));
        let rivals = [cluster.launch_gang("b", gang(1)), cluster.launch("b", 1, gb(1))];
        lose_one_of(cluster, app);
        cluster.finish_at(other, 1);
        assert_eq!((cluster.count_of(app), rivals.map(|it| cluster.count_of(it))), (3, [0, 0]));
        assert_eq!((cluster.audit.gangs[1].0.len(), cluster.metrics().gangs().repaired()), (1, 1));
    });
}

#[test]
fn the_rest_are_released_after_the_gangs_own_grace() {
    on_slots(8, Config::new(), |cluster| {
        let patient = gang(3).on_loss(OnLoss::ReleaseAfter(secs(600)));
        let apps = [fragile(gang(3)), patient].map(|it| cluster.launch_gang("default", it));
        apps.iter().for_each(|&app| _ = lose_one_of(cluster, app));
        for (time, left) in [(59, [2, 2]), (60, [0, 2]), (600, [0, 0])] {
            cluster.run_until(second(time));
            assert_eq!(apps.map(|it| cluster.count_of(it)), left, "at {time} s");
        }
        assert_eq!(cluster.audit.broken, apps);
    });
}

#[test]
fn a_member_that_ends_normally_is_not_lost() {
    on_slots(8, Config::new(), |cluster| {
        let apps = [fragile(gang(3)), gang(3)].map(|it| cluster.launch_gang("default", it));
        apps.iter().for_each(|&app| cluster.release_oldest_of(app, 2));
        cluster.run();
        assert_eq!((apps.map(|it| cluster.count_of(it)), cluster.audit.broken.len()), ([1, 1], 0));
    });
}

#[test]
fn an_elastic_member_makes_up_for_a_lost_one_until_it_is_lost_too() {
    on_slots(3, Config::new(), |cluster| {
        let app = cluster.launch_gang(
            "default",
            fragile(GangSpec::new().elastic_members(containers(3, gb(1)), 2)),
        );
        lose_one_of(cluster, app);
        cluster.run();
        assert_eq!(cluster.count_of(app), 2);
        let elastic = cluster.containers_of(app).into_iter().find(|it| !it.is_essential()).unwrap();
        cluster.release_failed(elastic.id()).unwrap();
        cluster.run();
        assert_eq!((cluster.count_of(app), cluster.now), (0, second(120)));
    });
}

#[test]
fn a_member_that_is_back_within_the_grace_saves_the_gang() {
    on_slots(2, Config::new(), |cluster| {
        let app = cluster.launch_gang("default", fragile(gang(2)));
        let ask = lose_one_of(cluster, app).ask().unwrap();
        cluster.run_until(second(30));
        cluster.node_with(gb(1), |it| {
            it.running(RunningContainer::new(app, gb(1)).ask(ask).essential())
        });
        cluster.run();
        assert_eq!((cluster.count_of(app), cluster.audit.broken.len()), (2, 0));
    });
}

#[test]
fn a_recovered_gang_gets_only_the_members_that_did_not_come_back() {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::new(Config::new().shards(shards));
        (0..shards).for_each(|it| cluster.shard(it).set_paused(true));
        let app = cluster.app(AppSpec::new().recovered());
        let ask = cluster.ask_gang(app, &gang(3).recovered(), cluster.now).unwrap()[0];
        cluster.nodes(4, gb(1));
        cluster.nodes_with(2, gb(1), |it| {
            it.running(RunningContainer::new(app, gb(1)).ask(ask).essential())
        });
        (0..shards).for_each(|it| cluster.shard(it).set_paused(false));
        cluster.settle();
        assert_eq!((cluster.count_of(app), cluster.audit.gangs[0].0.len()), (3, 1));
    });
}
