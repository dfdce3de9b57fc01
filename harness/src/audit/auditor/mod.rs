//! The rebuilt cluster, and the checks that need it to be at rest.

mod commands;
mod events;

use std::sync::Arc;

use allotter::{AppId, Metrics, NodeId, ResourceType};
use rustc_hash::FxHashMap;

use super::amounts::Types;
use super::asks::{Asks, Charge};
use super::containers::Containers;
use super::nodes::Nodes;
use super::queues::Queues;
use super::{Counters, Findings, Violation};

/// Checks one engine, from its first command on.
///
/// Tell it of each command that the engine accepted before it sees any event that the command may
/// have caused, as [`AuditedHandle`](super::AuditedHandle) does. Show it each shard's events in
/// their order; those of different shards may be interleaved in any way.
pub struct Auditor {
    types: Types,
    nodes: Nodes,
    queues: Queues,
    asks: Asks,
    containers: Containers,
    /// Containers that run on joining nodes, by node, app and tag, in the order given.
    awaiting_adoption: FxHashMap<(NodeId, AppId, u64), Vec<Arc<Charge>>>,
    adopted: u64,
    findings: Findings,
}

impl Auditor {
    /// An auditor for a cluster with memory, CPU and these types.
    pub fn new(custom_types: &[(&str, ResourceType)]) -> Self {
        Self {
            types: Types::new(custom_types),
            nodes: Nodes::default(),
            queues: Queues::default(),
            asks: Asks::default(),
            containers: Containers::default(),
            awaiting_adoption: FxHashMap::default(),
            adopted: 0,
            findings: Findings::default(),
        }
    }

    /// Declares a queue's maximum, before any app is submitted. Types left out are unlimited.
    pub fn limit_queue(&mut self, path: &str, maximum: &[(ResourceType, u64)]) {
        self.queues.limit(path, self.types.bound(maximum), &self.types);
    }

    /// Call when no shard has work and every event has been shown. Whatever was told to end must
    /// be gone by then. It costs only what has closed since the last call.
    pub fn check_settled(&mut self) {
        self.asks.settle(&mut self.findings);
        for id in self.containers.take_ending() {
            self.findings.note(Violation::NeverReleased(id));
        }
    }

    /// Whether the engine's counters are those of the rebuilt cluster.
    pub fn agrees_with(&self, metrics: &Metrics) -> bool {
        Counters::read(metrics, &self.types, self.adopted) == self.counters()
    }

    /// [`check_settled`](Self::check_settled), and the engine's counters must be those of the
    /// rebuilt cluster: all 0, if everything has finished.
    pub fn check_counters(&mut self, metrics: &Metrics) {
        self.check_settled();
        if !self.agrees_with(metrics) {
            self.findings.note(Violation::WrongCounters {
                engine: Box::new(Counters::read(metrics, &self.types, self.adopted)),
                expected: Box::new(self.counters()),
            });
        }
    }

    /// Forgets the cluster and keeps the findings. What is left expects an engine in which
    /// everything has finished, so it can check the end of a run whose middle it did not see.
    #[must_use]
    pub fn forget_cluster(self) -> Self {
        Self { types: self.types, adopted: self.adopted, findings: self.findings, ..Self::new(&[]) }
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    fn counters(&self) -> Counters {
        let mut used = self.types.zero();
        self.containers.all().for_each(|running| used.add(&running.charge.size));
        let live = self.containers.all().len() as i64;
        Counters {
            apps: self.asks.running_apps() as i64,
            pending_containers: self.asks.pending(),
            live_containers: live,
            unreleased_containers: live,
            backlogged_shards: 0,
            used: used.to_vec(),
        }
    }

    fn judge(&mut self, verdict: Result<(), Violation>) {
        if let Err(violation) = verdict {
            self.findings.note(violation);
        }
    }
}
