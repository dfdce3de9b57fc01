//! Preemption within a leaf.

use allotter::*;

use super::*;
use crate::fixture::*;

fn within() -> Preemption {
    Preemption::new().within_queues(true)
}

fn full(config: Config, shards: usize) -> (Cluster, AppId) {
    let mut cluster = Cluster::with_nodes(config.shards(shards), 8, gb(4));
    let batch = cluster.launch(app_of("ann", "a"), 100, gb(1));
    (cluster, batch)
}

#[test]
fn an_urgent_job_starts_within_two_minutes_and_kills_only_what_it_needs() {
    in_both_kinds(|kind, shards| {
        for (count, size) in [(5, 1), (2, 3)] {
            let (mut cluster, batch) = full(kind.halves(false).preemption(within()), shards);
            let urgent = cluster.launch(app_of("ann", "a").priority(9), count, gb(size));
            cluster.run_until(at(120));
            let needed = (u64::from(count) * size) as usize;
            assert_eq!(cluster.held([batch, urgent]), [32 - needed, count as usize]);
            cluster.run_asking_again();
            assert_eq!(cluster.kills(), needed);
            finish_all(&mut cluster, [batch, urgent]);
        }
    });
}

#[test]
fn its_master_and_its_gang_get_room_too() {
    in_both_kinds(|kind, shards| {
        let (mut cluster, batch) = full(kind.halves(false).preemption(within()), shards);
        let urgent = cluster.app(app_of("bob", "a").priority(9).master(gb(1)));
        cluster.run_until(at(60));
        cluster
            .ask_gang(urgent, &GangSpec::new().members(containers(3, gb(2))), cluster.now)
            .unwrap();
        cluster.run_until(at(120));
        assert_eq!((cluster.held([batch, urgent]), cluster.kills()), ([25, 4], 7));
    });
}

#[test]
fn a_full_cluster_does_not_shut_an_urgent_master_out() {
    in_both_kinds(|kind, shards| {
        let mut cluster = Cluster::with_nodes(
            kind.config([kind.leaf("a", 1.0, false)]).preemption(within()).shards(shards),
            10,
            gb(10),
        );
        let batch = cluster.launch(in_queue("a").master(gb(1)), 200, gb(1));
        let urgent = cluster.launch(in_queue("a").master(gb(1)).priority(9), 10, gb(1));
        cluster.run_until(at(120));
        assert_eq!((cluster.held([batch, urgent]), cluster.kills()), ([89, 11], 11));
    });
}

#[test]
fn nothing_is_taken_unless_it_is_on_and_the_priority_is_higher() {
    in_both_kinds(|kind, shards| {
        let shielded = kind.config([kind.leaf("a", 1.0, false).preemptable_within(false)]);
        for (config, priority) in [
            (kind.halves(false).preemption(Preemption::new()), 9),
            (kind.halves(false).preemption(within()), 0),
            (shielded.preemption(within()), 9),
        ] {
            let (mut cluster, batch) = full(config, shards);
            let late = cluster.launch(app_of("ann", "a").priority(priority), 5, gb(1));
            assert_eq!(cluster.held_in_the_end([batch, late]), [32, 0]);
        }
    });
}

#[test]
fn nothing_is_killed_for_a_container_that_would_not_fit() {
    in_both_kinds(|kind, shards| {
        let mut cluster =
            Cluster::with_nodes(kind.halves(false).preemption(within()).shards(shards), 1, gb(4));
        let apps = [9, 0].map(|it| cluster.launch(in_queue("a").priority(it), 2, gb(1)));
        let middle = cluster.launch(in_queue("a").priority(5), 1, gb(3));
        assert_eq!(cluster.held_in_the_end([apps[0], apps[1], middle]), [2, 2, 0]);
    });
}

#[test]
fn a_user_gets_their_limit_back_unless_priority_comes_first() {
    on_one_and_four_shards(|shards| {
        for (order, held) in [
            (WithinQueueOrder::UserLimitFirst, [17, 15]),
            (WithinQueueOrder::PriorityFirst, [32, 0]),
        ] {
            let config = by_memory([elastic("a", 100.0).min_user_limit_percent(50.0)]);
            let mut cluster = Cluster::with_nodes(
                config.preemption(within().within_order(order)).shards(shards),
                8,
                gb(4),
            );
            let apps = [("ann", 5), ("bob", 0)]
                .map(|(user, it)| cluster.launch(app_of(user, "a").priority(it), 100, gb(1)));
            cluster.run_asking_again();
            assert_eq!((cluster.held(apps), cluster.kills()), (held, held[1]));
        }
    });
}

#[test]
fn yarns_keys_turn_it_on() {
    let property = |(key, value)| {
        format!("<property><name>yarn.{key}</name><value>{value}</value></property>")
    };
    let properties = [
        ("resourcemanager.scheduler.monitor.enable", "true"),
        ("resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", "true"),
        ("cluster.max-application-priority", "10"),
        ("scheduler.capacity.root.queues", "a"),
        ("scheduler.capacity.root.a.capacity", "100"),
    ];
    let text = format!("<configuration>{}</configuration>", properties.map(property).concat());
    let loaded = files::from_text("file", &text).unwrap();
    assert_eq!(loaded.warnings(), []);
    let (mut cluster, batch) = full(loaded.config().clone(), 1);
    let urgent = cluster.launch(app_of("ann", "a").priority(9), 5, gb(1));
    cluster.run_until(at(120));
    assert_eq!((cluster.held([batch, urgent]), cluster.kills()), ([27, 5], 5));
}

#[test]
fn it_does_not_void_another_leafs_preemption_whose_room_it_needs() {
    let config = by_memory([elastic("a", 75.0), elastic("b", 25.0)]).preemption(within());
    let mut cluster = Cluster::with_nodes(config, 1, gb(8));
    let batch = cluster.launch(app_of("ann", "a"), 4, gb(2));
    let starved = cluster.app_wanting("b", 1, gb(1));
    let urgent = cluster.app_wanting(app_of("ann", "a").priority(9), 1, gb(3));
    cluster.run_asking_again();
    assert_eq!((cluster.held([batch, starved, urgent]), cluster.kills()), ([2, 1, 1], 2));
}

#[test]
fn a_kill_that_would_lower_the_takers_user_limit_too_far_is_not_made() {
    for slots in 8..=13 {
        let leaf = elastic("a", 100.0).min_user_limit_percent(25.0);
        let mut cluster = Cluster::with_nodes(by_memory([leaf]).preemption(within()), 1, gb(slots));
        let batch = cluster.launch(app_of("ann", "a"), 100, gb(1));
        let urgent = cluster.launch(app_of("bob", "a").priority(9), 100, gb(1));
        cluster.run_asking_again();
        let [kept, taken] = cluster.held([batch, urgent]);
        assert_eq!((kept + taken, cluster.kills()), (slots as usize, taken));
        assert!(taken >= kept, "{taken} of {slots}");
    }
}
