//! The gauges of what nodes really use.

use super::families::{Labels, MEBIBYTE, Subject, Text, widened};
use super::nodes::Names;
use crate::utilization::{ClusterUtilization, NodeUtilization, Utilization};

pub(super) fn write_utilization(
    text: &mut Text<'_>,
    cluster: &ClusterUtilization,
    names: &Names<'_>,
) {
    let ClusterUtilization { fresh_nodes, stale_nodes, total, containers, nodes } = cluster;
    let no_labels = Labels::default();
    let mut engine = text.about("allotter", &no_labels);
    engine.gauge("fresh_nodes", "Nodes whose latest report is fresh.", *fresh_nodes);
    engine.gauge("stale_nodes", "Nodes whose latest report is stale.", *stale_nodes);
    write_record(&mut engine, "utilization", "What the fresh nodes use.", total);
    write_record(&mut engine, "containers_utilization", "What their containers use.", containers);
    nodes.iter().for_each(|node| write_node(text, node, names));
}

fn write_node(text: &mut Text<'_>, node: &NodeUtilization, names: &Names<'_>) {
    let labels = names.labels_of(node.node());
    let mut gauges = text.about("allotter_node", &labels);
    gauges.gauge("is_stale", "1 if its latest report is stale.", u64::from(node.is_stale()));
    // Not `gpu_total`: Prometheus keeps that ending for counters.
    gauges.fraction(
        "busy_gpus",
        "The sum of its GPUs' utilization.",
        node.gpu_total().map(widened),
    );
    gauges.fraction(
        "gpu_average",
        "The mean of its GPUs' utilization.",
        node.gpu_average().map(widened),
    );
}

fn write_record(owner: &mut Subject<'_, '_>, name: &str, help: &str, record: &Utilization) {
    let bytes = |mb: i64| mb as f64 * MEBIBYTE;
    owner.measured(name, help, ("memory", "bytes"), bytes(record.physical_mb()));
    owner.measured(name, help, ("virtual_memory", "bytes"), bytes(record.virtual_mb()));
    owner.measured(name, help, ("cpu", "cores"), widened(record.vcores()));
    for (resource, value) in record.customs() {
        owner.measured(name, help, (resource, "units"), widened(value));
    }
}
