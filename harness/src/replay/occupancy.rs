//! Which job held which node over time, for a bounded number of nodes and moments.

use std::collections::BTreeMap;

use crate::cluster::Cluster;

const MOST_NODES: usize = 48;
const MOST_COLUMNS: usize = 400;
/// A node is drawn as so many equal parts.
const LANES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// From one column to the next.
    pub step_ms: u64,
    /// The names of the nodes that are shown.
    pub nodes: Vec<String>,
    /// For each moment, the lanes of each node in turn.
    pub columns: Vec<Vec<Lane>>,
    /// One node in so many is shown.
    stride: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Free,
    Down,
    /// By its index in the trace.
    Job(usize),
}

impl Occupancy {
    pub(super) fn new(cluster: &Cluster, horizon_ms: u64) -> Self {
        let stride = cluster.nodes.len().div_ceil(MOST_NODES).max(1);
        let nodes = cluster.nodes.iter().step_by(stride).map(|it| it.host.name.clone()).collect();
        Self {
            step_ms: horizon_ms.div_ceil(MOST_COLUMNS as u64).max(1),
            nodes,
            columns: Vec::new(),
            stride,
        }
    }

    pub(super) fn is_due(&self, moment: u64) -> bool {
        self.columns.len() as u64 * self.step_ms < moment
    }

    /// The cluster stays so until `moment`. Each container is its node's index, its job, and its part of the node.
    pub(super) fn observe(
        &mut self,
        moment: u64,
        containers: impl Iterator<Item = (usize, usize, f64)>,
        is_up: impl Fn(usize) -> bool,
    ) {
        let mut parts = vec![BTreeMap::<usize, f64>::new(); self.nodes.len()];
        for (node, job, part) in containers.filter(|it| it.0 % self.stride == 0) {
            *parts[node / self.stride].entry(job).or_default() += part;
        }
        let mut column = Vec::new();
        for (row, jobs) in parts.into_iter().enumerate() {
            let (first, mut sum) = (column.len(), 0.0);
            for (job, part) in jobs {
                sum += part;
                column.resize(
                    first + ((sum * LANES as f64).ceil() as usize).min(LANES),
                    Lane::Job(job),
                );
            }
            column.resize(
                first + LANES,
                if is_up(row * self.stride) { Lane::Free } else { Lane::Down },
            );
        }
        while self.is_due(moment) {
            self.columns.push(column.clone());
            if self.columns.len() > MOST_COLUMNS {
                self.columns = std::mem::take(&mut self.columns).into_iter().step_by(2).collect();
                self.step_ms *= 2;
            }
        }
    }
}
