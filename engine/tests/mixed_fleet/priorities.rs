//! An app's priority in its leaf.

use allotter::*;

use super::*;
use crate::fixture::*;

#[test]
fn the_higher_priority_is_served_first() {
    in_both_kinds(|kind, shards| {
        let mut cluster = Cluster::new(kind.halves(false).shards(shards));
        let apps = [0, 5].map(|it| cluster.app_wanting(in_queue("a").priority(it), 8, gb(1)));
        cluster.nodes(8, gb(1));
        assert_eq!(cluster.held(apps), [0, 8]);

        cluster.set_priority(apps[0], 9).unwrap();
        cluster.want(apps[1], 8, gb(1));
        cluster.release_oldest_of(apps[1], 3);
        assert_eq!(cluster.held(apps), [3, 5]);
    });
}

#[test]
fn yarns_fair_file_keeps_priorities_idle() {
    let text = r#"<allocations><queue name="a"/></allocations>"#;
    let mut cluster = Cluster::new(files::from_text("file", text).unwrap().config().clone());
    let apps = [0, 5].map(|it| cluster.app_wanting(in_queue("a").priority(it), 8, gb(1)));
    cluster.node(gb(8));
    assert_eq!(cluster.held(apps), [4, 4]);
}

#[test]
fn a_workflow_and_an_acl_set_the_priority() {
    in_both_kinds(|kind, shards| {
        let leaf = kind.leaf("a", 1.0, false).workflow_priority("Nightly", 3).priority_acl(
            Acl::nobody().user("ann"),
            5,
            2,
        );
        let cluster = Cluster::new(kind.config([leaf, kind.leaf("b", 1.0, false)]).shards(shards));
        let priority =
            |spec| cluster.try_app(spec).map(|it| cluster.status(it).unwrap().priority());
        assert_eq!(priority(app_of("ann", "a")), Ok(2));
        assert_eq!(priority(app_of("ann", "a").priority(5).workflow("nightly")), Ok(3));
        for denied in [app_of("ann", "a").priority(6), app_of("bob", "a")] {
            assert!(matches!(priority(denied), Err(Error::PriorityDenied { .. })));
        }

        let (low, high) =
            (cluster.app(app_of("ann", "a")), cluster.app(app_of("ann", "b").priority(6)));
        assert!(matches!(cluster.set_priority(low, 6), Err(Error::PriorityDenied { .. })));
        assert!(matches!(cluster.move_app(high, "a"), Err(Error::PriorityDenied { .. })));
        assert_eq!([low, high].map(|it| cluster.status(it).unwrap().priority()), [2, 6]);
    });
}
