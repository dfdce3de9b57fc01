//! Spread, affinity and attributes, for plain asks and for gangs.

use std::collections::BTreeMap;

use super::*;

/// Two zones of two nodes of 8 GB. On four shards each node has its own.
fn on_zones(test: impl Fn(&mut Cluster)) {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::new(Config::new().shards(shards));
        for (zone, os) in [("east", "linux"), ("west", "bsd")] {
            cluster.nodes_with(2, gb(8), |it| it.domain("zone", zone).attribute("os", os));
        }
        test(&mut cluster);
    });
}

fn by_node(cluster: &Cluster, app: AppId, tag: u64) -> [usize; 4] {
    let mut counts = BTreeMap::<_, usize>::new();
    cluster
        .containers_of(app)
        .iter()
        .filter(|it| it.tag() == tag)
        .for_each(|it| *counts.entry(it.node()).or_default() += 1);
    std::array::from_fn(|at| counts.get(&cluster.nodes[at]).copied().unwrap_or(0))
}

fn by_zone(cluster: &Cluster, app: AppId, tag: u64) -> [usize; 2] {
    let [a, b, c, d] = by_node(cluster, app, tag);
    [a + b, c + d]
}

#[test]
fn a_most_for_each_node_and_zone_holds_across_shards_and_frees_again() {
    on_zones(|cluster| {
        let app = cluster.app("default");
        let spec = containers(9, gb(1))
            .constraint(Constraint::max_per("node", 2))
            .constraint(Constraint::max_per("zone", 3));
        cluster.request(app, spec);
        assert_eq!(by_zone(cluster, app, 0), [3, 3]);
        assert_eq!(by_node(cluster, app, 0).into_iter().max(), Some(2));
        assert_eq!(cluster.why_pending(app), Ok(Reason::Constrained));
        let gone = cluster.containers_of(app)[0];
        cluster.drain_node(gone.node()).unwrap();
        cluster.end(gone);
        assert_eq!(cluster.count_of(app), 6);
    });
}

#[test]
fn an_ask_waits_for_the_tag_that_it_wants_to_be_with() {
    on_zones(|cluster| {
        let app = cluster.app("default");
        cluster
            .request(app, containers(12, gb(1)).tag(1).constraint(Constraint::with("db", "zone")));
        assert_eq!(cluster.count_of(app), 0);
        cluster.request(
            app,
            containers(1, gb(1))
                .placement_tag("db")
                .constraint(Constraint::attribute("os", ["bsd"])),
        );
        assert_eq!(by_zone(cluster, app, 1), [0, 12]);
    });
}

#[test]
fn a_tag_counts_within_its_app_unless_the_rule_says_otherwise() {
    on_zones(|cluster| {
        let db = || containers(9, gb(1)).placement_tag("db");
        let rule = || Constraint::away_from("db", "zone");
        let counts = [rule(), rule(), rule().of_any_app()].map(|rule| {
            let app = cluster.app("default");
            cluster.request(app, db().constraint(rule));
            (app, cluster.count_of(app))
        });
        assert_eq!(counts.map(|it| it.1), [2, 2, 0]);
        counts.into_iter().for_each(|it| cluster.finish_at(it.0, 0));
        let apps = [(); 2].map(|()| cluster.app("default"));
        cluster.request(
            apps[0],
            db().constraint(rule().of_other_apps())
                .constraint(Constraint::not_attribute("os", ["bsd"])),
        );
        cluster.request(apps[1], db().constraint(rule().of_other_apps()));
        assert_eq!(apps.map(|it| by_zone(cluster, it, 0)), [[9, 0], [0, 9]]);
    });
}

#[test]
fn the_container_that_is_placed_does_not_count() {
    on_zones(|cluster| {
        let app = cluster.app("default");
        cluster.request(
            app,
            containers(20, gb(1)).placement_tag("web").constraint(Constraint::cardinality(
                "web",
                "node",
                0..=1,
            )),
        );
        assert_eq!(by_node(cluster, app, 0), [2; 4]);
    });
}

#[test]
fn a_gang_meets_its_constraints_as_a_whole() {
    on_zones(|cluster| {
        let apart = |count| {
            GangSpec::new()
                .members(containers(count, gb(1)).constraint(Constraint::max_per("node", 1)))
        };
        let [over, within] = [5, 4].map(|count| cluster.launch_gang("default", apart(count)));
        assert!(matches!(cluster.why_pending(over), Ok(Reason::GangTooLarge { room_for: 4, .. })));
        assert_eq!(by_node(cluster, within, 0), [1; 4]);
        let workers = containers(3, gb(2))
            .tag(1)
            .constraint(Constraint::with("head", "zone"))
            .constraint(Constraint::away_from("head", "node"));
        let app = cluster.launch_gang(
            "default",
            GangSpec::new().members(workers).members(containers(1, gb(1)).placement_tag("head")),
        );
        let (head, workers) = (by_node(cluster, app, 0), by_node(cluster, app, 1));
        assert_eq!(workers[head.iter().position(|&it| it == 1).unwrap() ^ 1], 3);
    });
}

#[test]
fn a_dead_shards_tags_are_returned_and_a_recovered_container_has_its_own_again() {
    let mut cluster = Cluster::new(Config::new().shards(2));
    let node = |cluster: &Cluster, shard| {
        NodeSpec::new(gb(4)).domain("zone", "a").shard(cluster.shard_id(shard))
    };
    cluster.add_node(&node(&cluster, 0)).unwrap();
    let app = cluster.app("default");
    let ask = cluster.request(app, containers(3, gb(1)).constraint(Constraint::max_per("zone", 2)));
    let dead = cluster.kill_shard(0);
    cluster
        .add_node(&node(&cluster, 1).running(RunningContainer::new(app, gb(1)).ask(ask)))
        .unwrap();
    cluster.add(ask, 5, cluster.now).unwrap();
    cluster.settle();
    assert_eq!(cluster.count_of(app), 1);
    let _ = cluster.retire(dead, cluster.now).unwrap();
    cluster.settle();
    assert_eq!(cluster.count_of(app), 2);
}

#[test]
fn a_constraint_that_cannot_hold_is_refused_or_explained() {
    on_zones(|cluster| {
        let (app, one) = (cluster.app("default"), containers(1, gb(1)));
        let never = one.clone().constraint(Constraint::max_per("node", 0));
        assert!(matches!(cluster.ask(app, &never, cluster.now), Err(Error::BadConstraint(_))));
        let ask = cluster.request(app, one.constraint(Constraint::attribute("os", ["plan9"])));
        assert_eq!(cluster.why_ask_pending(ask), Ok(Reason::NoNodeAllowed));
    });
}

#[test]
fn one_choice_must_hold_with_both_of_its_parts() {
    on_zones(|cluster| {
        let app = cluster.app("default");
        let on = |os, most| {
            Constraint::all_of([
                Constraint::attribute("os", [os]),
                Constraint::max_per("node", most),
            ])
        };
        let choices =
            [on("linux", 1), on("bsd", 3), on("plan9", 8), Constraint::max_per("node", 0)];
        cluster.request(app, containers(20, gb(1)).constraint(Constraint::any_of(choices)));
        assert_eq!(by_node(cluster, app, 0), [1, 1, 3, 3]);

        let nowhere = containers(1, gb(1)).constraint(Constraint::any_of([]));
        assert!(matches!(cluster.ask(app, &nowhere, Time::ZERO), Err(Error::BadConstraint(_))));
    });
}

#[test]
fn a_choice_that_needs_company_waits_for_it() {
    on_zones(|cluster| {
        let app = cluster.app("default");
        let either =
            Constraint::any_of([Constraint::with("db", "node"), Constraint::with("cache", "node")]);
        cluster.request(app, containers(2, gb(1)).constraint(either));
        assert_eq!(by_node(cluster, app, 0), [0; 4]);
        cluster.request(app, containers(1, gb(1)).tag(1).placement_tag("cache"));
        assert_eq!(by_node(cluster, app, 0), by_node(cluster, app, 1).map(|it| 2 * it));
    });
}

#[test]
fn new_attributes_let_waiting_asks_in_and_keep_later_ones_out() {
    on_zones(|cluster| {
        let (app, node) = (cluster.app("default"), cluster.nodes[0]);
        let on = |os| containers(2, gb(4)).constraint(Constraint::attribute("os", [os]));
        cluster.request(app, on("plan9").count(1));
        cluster.set_attributes(node, [("os", "plan9")]).unwrap();
        assert!(cluster.settle().contains(&Event::NodeAttributesSet(node)));
        assert_eq!(by_node(cluster, app, 0), [1, 0, 0, 0]);
        cluster.request(app, on("linux").count(3).tag(1));
        assert_eq!(by_node(cluster, app, 1), [0, 2, 0, 0]);
    });
}
