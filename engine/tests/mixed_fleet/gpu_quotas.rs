//! A queue's quota for a model of GPU.

use allotter::*;

use super::*;
use crate::fixture::*;

#[test]
fn a_quota_holds_for_its_model_alone() {
    in_both_kinds(|kind, shards| {
        let configure = |quota| {
            let mut config = kind.config([kind.leaf("a", 1.0, false).gpu_quota("H100", quota)]);
            (config.gpus(), config.shards(shards))
        };
        let (gpu, config) = configure(2500);
        let mut cluster = Cluster::new(config);
        for model in ["H100", "T4"] {
            cluster.nodes_with(4, gb(8).with(gpu, 2000), |node| node.gpu_model(model));
        }
        let app = cluster.launch("a", 16, gb(1).with(gpu, 1000));
        assert_eq!(
            cluster.spread_of(app).chunks(4).map(|it| it.iter().sum()).collect::<Vec<usize>>(),
            [2, 8]
        );
        assert!(matches!(cluster.why(app), Reason::GpuQuota { model, .. } if model == "H100"));
        assert!(
            cluster
                .metrics()
                .to_prometheus()
                .lines()
                .any(|it| it.contains("gpu_used_milli") && it.ends_with(" 2000"))
        );

        cluster.release_oldest_of(app, 4);
        assert_eq!(cluster.held([app]), [10]);
        cluster.reconfigure(configure(3000).1);
        assert_eq!(cluster.held([app]), [11]);
        finish_all(&mut cluster, [app]);
    });
}
