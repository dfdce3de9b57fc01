//! YARN's templates for the queues that it creates.

use allotter::Error;

use super::support::*;
use crate::fixture::*;

/// `V2` stands for the templates' common prefix.
fn org(more: &str) -> Cluster {
    let pairs = format!("queues=org;org.capacity=1w;org.V2.enabled=true;{more}");
    let text =
        properties("yarn.scheduler.capacity.root.", &pairs.replace("V2", "auto-queue-creation-v2"));
    let loaded = read(&text).unwrap();
    assert_eq!(loaded.warnings(), []);
    started(&loaded)
}

#[test]
fn a_template_covers_the_children_and_a_wildcard_those_beneath() {
    let mut cluster =
        org("org.V2.template.maximum-capacity=50;org.V2.parent-template.maximum-capacity=80;\
         org.*.V2.template.maximum-capacity=25;org.x.V2.leaf-template.maximum-capacity=10;\
         org.V2.template.ordering-policy=fair");
    ["org.ann", "org.x.bob", "org.y.bob"].into_iter().for_each(|it| _ = cluster.app(it));
    cluster.settle();
    let most =
        ["org.ann", "org.x", "org.x.bob", "org.y.bob"].map(|it| cluster.max(it).0.unwrap() / 1024);
    assert_eq!(most, [50, 80, 8, 20]);
}

#[test]
fn the_depth_and_the_number_of_queues_are_bounded() {
    let cluster = org("org.V2.maximum-queue-depth=3;org.V2.max-queues=1");
    assert!(matches!(cluster.try_app("org.a.b.c.d"), Err(Error::UnknownQueue(_))));
    assert_eq!(cluster.place(in_queue("org.a.b.c")), Ok("root.org.a.b.c".into()));
    assert!(matches!(cluster.try_app("org.z"), Err(Error::TooManyChildren { .. })));
}
