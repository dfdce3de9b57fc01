//! Labels in fair queues, and nodes that change their label.

use allotter::*;

use super::*;
use crate::fixture::*;

#[test]
fn a_fair_queue_has_access_a_share_and_limits_for_each_label() {
    let queues = [
        queue("a").label_weight("gpu", 3.0),
        queue("b"),
        queue("c").label_max("gpu", gb(1)),
        queue("d").accessible_labels([""; 0]),
    ];
    let mut cluster = Cluster::new(fair(queues).label("gpu"));
    let on_gpus =
        ["a", "b", "c"].map(|it| cluster.app_wanting(in_queue(it).label("gpu"), 20, gb(1)));
    let plain = ["a", "b", "c", "d"].map(|it| cluster.app_wanting(it, 20, gb(1)));
    cluster.node(gb(12));
    labelled(&mut cluster, 1, gb(13));
    assert_eq!((cluster.held(on_gpus), cluster.held(plain)), ([9, 3, 1], [3; 4]));
    assert!(matches!(cluster.why(on_gpus[2]), Reason::QueueMaximum { .. }));
    assert!(matches!(cluster.try_app(in_queue("d").label("gpu")), Err(Error::LabelDenied { .. })));
}

#[test]
fn a_fair_queue_preempts_for_its_share_of_a_label() {
    on_one_and_four_shards(|shards| {
        let mut cluster = Cluster::with_nodes(two_leaves(shards).label("gpu"), 4, gb(4));
        labelled(&mut cluster, 4, gb(2));
        let apps = ["a", "b"].map(|it| cluster.launch(in_queue(it).label("gpu"), 8, gb(1)));
        cluster.run_asking_again();
        assert_eq!((cluster.held(apps), cluster.kills()), ([4, 4], 4));
    });
}

#[test]
fn a_node_takes_its_containers_to_its_new_label() {
    in_both_kinds(|kind, shards| {
        let mut cluster =
            Cluster::with_nodes(kind.halves(true).label("gpu").shards(shards), 1, gb(4));
        let plain = cluster.launch("a", 3, gb(1));
        let owner = cluster.launch(in_queue("b").label("gpu"), 4, gb(1));
        let node = cluster.nodes[0];
        assert!(matches!(cluster.set_label(node, "ssd"), Err(Error::UnknownLabel(_))));

        cluster.set_label(node, "gpu").unwrap();
        assert!(cluster.settle().contains(&Event::NodeLabelled(node, "gpu".into())));
        assert_eq!(cluster.held([plain, owner]), [3, 1]);
        assert_eq!(["", "gpu"].map(|it| used_on(&mut cluster, "a", it)), [0.0, 3.0]);

        cluster.want(plain, 1, gb(1));
        cluster.release_oldest_of(plain, 2);
        assert_eq!(cluster.held([plain, owner]), [1, 3]);
        finish_all(&mut cluster, [plain, owner]);
    });
}
