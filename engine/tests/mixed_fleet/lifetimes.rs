//! Apps that expire.

use super::*;
use crate::fixture::*;

#[test]
fn an_app_ends_with_its_lifetime_within_its_queues() {
    in_both_kinds(|kind, shards| {
        let leaf =
            kind.leaf("a", 1.0, false).max_app_lifetime(secs(100)).default_app_lifetime(secs(30));
        let mut cluster = Cluster::with_nodes(kind.config([leaf]).shards(shards), 4, gb(1));
        let specs =
            [in_queue("a").lifetime(secs(10)), in_queue("a"), in_queue("a").lifetime(secs(500))];
        let apps = specs.map(|spec| cluster.launch(spec, 9, gb(1)));
        let finished = cluster.app("a");
        cluster.finish(finished).unwrap();
        cluster.run();
        assert_eq!(
            cluster.audit.expired,
            [(apps[0], at(10)), (apps[1], at(30)), (apps[2], at(100))]
        );
        assert_eq!(cluster.metrics().expired_apps(), 3);
        cluster.assert_empty();
    });
}
