use allotter::*;

use super::{busy, cores, gpus};
use crate::fixture::*;

/// A node that is measured, one with an unknown device, and one that has gone silent.
fn three_nodes() -> (Cluster, [NodeId; 3]) {
    let mut cluster = Cluster::new(Config::new());
    let nodes @ [known, unknown, silent] = [4; 3].map(|vcores| cluster.node(cores(vcores)));
    let containers = Utilization::new(1, 2, 0.25);
    cluster.report(silent, busy(4.0, at(0)).with_gpus(gpus([0.0, 0.0])));
    cluster.report(known, busy(1.0, at(20)).with_gpus(gpus([0.4, 0.6])));
    let report = busy(0.5, at(19)).with_gpus(gpus([0.4, 7.0])).with_containers(containers);
    cluster.report(unknown, report);
    (cluster, nodes)
}

#[test]
fn the_snapshot_judges_staleness_by_the_newest_time_it_was_told() {
    let (cluster, nodes) = three_nodes();
    let metrics = cluster.metrics();
    let gauges = nodes.map(|node| metrics.utilization().node(node).unwrap());
    assert_eq!(
        gauges.map(|it| (it.gpu_total(), it.gpu_average(), it.is_stale())),
        [(Some(1.0), Some(0.5), false), (None, None, false), (None, None, true)]
    );
    cluster.age_reports(at(31));
    assert_eq!(cluster.metrics().utilization().stale_nodes(), 3);
}

#[test]
fn the_text_has_no_sample_for_what_is_unknown_or_stale() {
    let (cluster, nodes) = three_nodes();
    let [known, unknown, silent] = nodes.map(NodeId::to_bits);
    let text = cluster.metrics().to_prometheus();
    let starts = [
        "containers_utilization",
        "fresh_",
        "node_busy",
        "node_gpu",
        "node_is_stale",
        "stale_",
        "utilization",
    ];
    let samples = text.lines().filter_map(|line| line.strip_prefix("allotter_"));
    let samples = samples.filter(|line| starts.iter().any(|start| line.starts_with(start)));
    let expected = format!(
        r#"containers_utilization{{resource="memory",unit="bytes"}} 1048576
        containers_utilization{{resource="virtual_memory",unit="bytes"}} 2097152
        containers_utilization{{resource="cpu",unit="cores"}} 0.25
        fresh_nodes 2
        node_busy_gpus{{node="{known}"}} 1
        node_gpu_average{{node="{known}"}} 0.5
        node_is_stale{{node="{known}"}} 0
        node_is_stale{{node="{unknown}"}} 0
        node_is_stale{{node="{silent}"}} 1
        stale_nodes 1
        utilization{{resource="memory",unit="bytes"}} 209715200
        utilization{{resource="virtual_memory",unit="bytes"}} 419430400
        utilization{{resource="cpu",unit="cores"}} 1.5
        utilization{{resource="yarn.io/gpu",unit="units"}} 1"#
    );
    assert_eq!(Vec::from_iter(samples), Vec::from_iter(expected.lines().map(str::trim)));
}
