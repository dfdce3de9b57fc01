//! A reload that adds labels and resource types.

use allotter::*;

use super::*;
use crate::fixture::*;

#[test]
fn labels_are_added_under_load() {
    in_both_kinds(|kind, shards| {
        let mut cluster = Cluster::with_nodes(kind.halves(false).shards(shards), 4, gb(2));
        let old = ["a", "b"].map(|it| cluster.app_wanting(it, 20, gb(1)));
        let mut config = kind.halves(true).label("gpu");
        // Each of these widens the indices, and all sort before the first.
        for more in [&[][..], &["b"], &["a", "c", "d"]] {
            let before = cluster.held(old);
            config = more.iter().copied().fold(config, Config::label);
            cluster.reconfigure(config.clone());
            assert_eq!(cluster.held(old), before);
        }
        labelled(&mut cluster, 4, gb(1));
        let new = cluster.launch(in_queue("a").label("gpu"), 9, gb(1));
        cluster.release_oldest_of(old[0], 2);
        assert_eq!((cluster.held(old).iter().sum::<usize>(), cluster.held([new])), (8, [4]));

        let error = cluster.reload(kind.halves(true).label("gpu").shards(shards)).unwrap_err();
        assert!(error.cause().contains("cannot be removed"), "{error}");
        finish_all(&mut cluster, [old[0], old[1], new]);
    });
}

#[test]
fn types_are_added_under_load() {
    in_both_kinds(|kind, shards| {
        let mut cluster = Cluster::with_nodes(kind.halves(false).shards(shards), 4, gb(2));
        let old = cluster.launch("a", 4, gb(1));
        let mut config = kind.halves(false);
        let types: Vec<_> = (0..9).map(|it| config.resource_type(&format!("t{it}"))).collect();
        let gpu = config.gpus();
        let size = |amount| gb(amount).with(types[8], amount).with(gpu, 500 * amount);
        assert!(cluster.ask(old, &AskSpec::new(size(1)), cluster.now).is_err());

        cluster.reconfigure(config);
        cluster.nodes(2, size(4));
        let new = cluster.launch("b", 20, size(1));
        assert_eq!((cluster.held([old, new]), cluster.metrics().used().get(gpu)), ([4, 8], 4000));
        assert_eq!(
            cluster.reload(kind.halves(false).shards(shards)).unwrap_err().place(),
            "resource types"
        );
        finish_all(&mut cluster, [old, new]);
    });
}
