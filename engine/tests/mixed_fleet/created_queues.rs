//! Templates and bounds for the queues that are created for apps.

use allotter::*;

use super::*;
use crate::fixture::*;

fn creating(kind: Kind, parent: QueueConfig) -> Cluster {
    let config = match kind {
        Kind::Fair => fair([parent.parent()])
            .placement_rules([PlacementRule::specified(), PlacementRule::reject()]),
        Kind::Capacity => by_dominant_share([parent.auto_create(queue("any"))]),
    };
    Cluster::with_nodes(config, 1, gb(100))
}

#[test]
fn each_level_takes_the_template_that_names_it_best() {
    for kind in [Kind::Fair, Kind::Capacity] {
        let limited = |pattern, most| queue(pattern).max(gb(most));
        let org = queue("org")
            .max_depth(3)
            .parent_template(limited("*", 50))
            .leaf_template(limited("*.*", 20));
        let mut cluster = creating(
            kind,
            org.leaf_template(limited("*.prod", 30)).leaf_template(limited("*.*.*", 5)),
        );
        for path in ["org.x.dev", "org.x.prod", "org.x.team.ann"] {
            cluster.app(path);
        }
        for (path, most) in
            [("org.x", 50), ("org.x.dev", 20), ("org.x.prod", 30), ("org.x.team.ann", 5)]
        {
            assert_eq!(
                cluster.figures(path).max().amount(ResourceType::MEMORY),
                Some(most * 1024),
                "{path}"
            );
        }
        assert!(matches!(cluster.try_app("org.a.b.c.d"), Err(Error::UnknownQueue(_))));
    }
}

#[test]
fn a_parent_has_no_more_children_than_it_may() {
    for kind in [Kind::Fair, Kind::Capacity] {
        let mut cluster = creating(kind, queue("org").max_children(2));
        let apps = ["org.a", "org.b"].map(|it| cluster.app(it));
        assert!(matches!(cluster.try_app("org.c"), Err(Error::TooManyChildren { .. })));
        cluster.finish(apps[0]).unwrap();
        cluster.run();
        assert_eq!(cluster.place(in_queue("org.c")), Ok("root.org.c".into()));
    }
}
