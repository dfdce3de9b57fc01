//! Domains that a gang requires or prefers.

use std::collections::BTreeMap;

use super::*;

/// Racks of so many nodes of 1 GB, as (block, rack, nodes). The shards take turns to hold the nodes.
fn on_racks(
    racks: &[(&str, &str, usize)],
    test: impl Fn(&mut Cluster, &dyn Fn(&Cluster, AppId) -> Vec<(String, usize)>),
) {
    on_one_and_four_shards(|shards| {
        let (mut cluster, mut names) =
            (Cluster::new(Config::new().shards(shards)), BTreeMap::new());
        for &(block, rack, count) in racks {
            let nodes = cluster.nodes_with(count, gb(1), |it| it.domain("block", block).rack(rack));
            names.extend(nodes.into_iter().map(|node| (node, format!("{block}{rack}"))));
        }
        test(&mut cluster, &|cluster, app| {
            let mut counts = BTreeMap::new();
            cluster
                .containers_of(app)
                .iter()
                .for_each(|it| *counts.entry(names[&it.node()].clone()).or_default() += 1);
            counts.into_iter().collect()
        });
    });
}

fn spread<const N: usize>(counts: [(&str, usize); N]) -> Vec<(String, usize)> {
    counts.map(|(rack, count)| (rack.to_owned(), count)).into()
}

#[test]
fn a_gang_takes_the_tightest_domain_and_waits_rather_than_spread() {
    on_racks(&[("a", "1", 5), ("a", "2", 3), ("b", "1", 2)], |cluster, racks_of| {
        let apps =
            [3, 4, 3].map(|count| cluster.launch_gang("default", gang(count).within("rack")));
        assert_eq!(
            apps.map(|it| racks_of(cluster, it)),
            [spread([("a2", 3)]), spread([("a1", 4)]), vec![]]
        );
        cluster.finish_at(apps[0], 1);
        assert_eq!(racks_of(cluster, apps[2]), spread([("a2", 3)]));
    });
}

#[test]
fn racks_of_one_name_in_two_blocks_are_two_domains() {
    on_racks(&[("a", "1", 2), ("b", "1", 2)], |cluster, _| {
        let [too_wide, no_level] = [gang(3).within("rack"), gang(1).within("zone")]
            .map(|it| cluster.launch_gang("default", it));
        assert!(matches!(
            cluster.why_pending(too_wide),
            Ok(Reason::GangTooLarge { room_for: 2, .. })
        ));
        assert!(matches!(
            cluster.why_pending(no_level),
            Ok(Reason::GangTooLarge { room_for: 0, .. })
        ));
    });
}

#[test]
fn inside_a_domain_it_takes_the_roomiest_racks_and_the_tightest_for_the_rest() {
    on_racks(&[("a", "1", 3), ("a", "2", 2), ("a", "3", 3), ("a", "4", 1)], |cluster, racks_of| {
        let app = cluster.launch_gang("default", gang(7).within("block"));
        assert_eq!(racks_of(cluster, app), spread([("a1", 3), ("a3", 3), ("a4", 1)]));
    });
}

#[test]
fn a_preference_widens_level_by_level() {
    on_racks(&[("a", "1", 4), ("a", "2", 1), ("b", "1", 3), ("b", "2", 3)], |cluster, racks_of| {
        for (count, expected) in [
            (4, spread([("a1", 4)])),
            (5, spread([("a1", 4), ("a2", 1)])),
            (7, spread([("a2", 1), ("b1", 3), ("b2", 3)])),
        ] {
            let app = cluster.launch_gang("default", gang(count).prefer_within("rack"));
            assert_eq!(racks_of(cluster, app), expected);
            cluster.finish_at(app, 0);
        }
        let bounded = cluster.launch_gang("default", gang(7).prefer_within("rack").within("block"));
        assert_eq!(cluster.count_of(bounded), 0);
    });
}

#[test]
fn a_booking_is_for_the_domain_that_comes_free_first() {
    on_racks(&[("a", "1", 3), ("a", "2", 3)], |cluster, racks_of| {
        let [_, sooner] =
            [900, 100].map(|time| cluster.launch_gang("default", lasting(2, time).within("rack")));
        let (booked_rack, wide) = (
            racks_of(cluster, sooner).remove(0).0,
            cluster.launch_gang("default", lasting(3, 10).within("rack")),
        );
        let long = [(); 2].map(|()| cluster.launch_gang("default", lasting(1, 5000)));
        assert_eq!(long.map(|it| cluster.count_of(it)), [1, 0]);
        cluster.finish_at(sooner, 100);
        assert_eq!(racks_of(cluster, wide), [(booked_rack, 3)]);
    });
}

#[test]
fn elastic_members_and_replacements_stay_in_the_domain() {
    on_racks(&[("a", "1", 3), ("a", "2", 9)], |cluster, racks_of| {
        let app = cluster.launch_gang(
            "default",
            GangSpec::new().elastic_members(containers(5, gb(1)), 2).within("rack"),
        );
        assert_eq!(racks_of(cluster, app), spread([("a1", 3)]));
        let failed = cluster.containers_of(app).into_iter().find(Container::is_essential).unwrap();
        cluster.release_failed(failed.id()).unwrap();
        cluster.settle();
        assert_eq!(
            (racks_of(cluster, app), cluster.metrics().gangs().repaired()),
            (spread([("a1", 3)]), 1)
        );
    });
}

#[test]
fn a_path_with_a_level_twice_is_refused() {
    let cluster = Cluster::new(Config::new());
    for level in ["zone", "node"] {
        let node = NodeSpec::new(gb(1)).domain("zone", "a").domain(level, "b");
        assert_eq!(cluster.add_node(&node), Err(Error::RepeatedLevel(level.into())));
    }
}
