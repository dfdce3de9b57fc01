//! What each queue of a configuration gets on a cluster, as an engine with those nodes has it.

mod differences;
mod report;
mod table;

use allotter::files::Loaded;
use allotter::{Metrics, Time};
use anyhow::Context;

pub use differences::{Difference, differences, differences_table, moved_amounts};
pub use report::{Amounts, Queue, Report, Warning};
pub use table::table;

use crate::cluster::Cluster;
use crate::input::Problem;
use crate::output::units;

/// Well within a shard's inbox.
const NODES_PER_PASS: usize = 16_384;

pub fn run(loaded: &Loaded, cluster: &Cluster) -> anyhow::Result<Report> {
    let metrics = measure(loaded, cluster)?;
    let on_cluster = loaded.warnings_on(&metrics);
    let of_config = loaded.warnings().iter().chain(&on_cluster).map(Warning::from);
    let later = cluster.nodes.iter().filter(|it| !it.is_up_at_first()).count() as u64;
    let later = cluster.file.clone().filter(|_| later > 0).map(|file| Problem {
        file,
        line: None,
        cause: format!(
            "the figures are those of time 0, without {} that will come up later",
            units::counted(later, "node")
        ),
    });
    let warnings =
        cluster.warnings.iter().chain(&later).map(Warning::from).chain(of_config).collect();
    let is_capacity = loaded.config().capacity_calculator().is_some();
    Ok(Report {
        preempts: loaded.config().preempts(),
        ..Report::new(is_capacity, &metrics, warnings)
    })
}

/// The metrics of an engine that has the configuration and the nodes that are up at first.
pub fn measure(loaded: &Loaded, cluster: &Cluster) -> anyhow::Result<Metrics> {
    let mut config = cluster.declare(loaded.config().clone());
    let specs: Vec<_> = cluster
        .nodes
        .iter()
        .filter(|it| it.is_up_at_first())
        .map(|node| node.spec(&mut config))
        .collect();
    let (handle, mut shards) = allotter::start(config)?;
    let shard = shards.first_mut().context("the engine has no shard")?;
    for batch in specs.chunks(NODES_PER_PASS) {
        for spec in batch {
            handle.add_node(spec).context("cannot add a node of this size")?;
        }
        while shard.pass(Time::ZERO).has_work() {
            shard.events().for_each(drop);
        }
        shard.events().for_each(drop);
    }
    Ok(handle.brief_metrics())
}
