//! The rebuilt cluster. Each file here feeds it or checks one thing against it.

mod changes;
mod commands;
mod events;
mod excuses;
mod gangs;
mod gpu_quotas;
mod hard_limits;
mod labels;
mod opportunistic;
mod resizes;
mod rest;
mod shares;
mod waiting;

use std::sync::Arc;

use allotter::{AppId, ContainerId, Metrics, NodeId, ResourceType};
use rustc_hash::FxHashMap;

use super::amounts::Types;
use super::apps::{Apps, Wanted};
use super::asks::{Asks, Charge};
use super::containers::{Containers, Kind};
use super::digest::EventDigest;
use super::gangs::Gangs;
use super::limits::{Limits, enforces_memory_alone};
use super::nodes::Nodes;
use super::turns::Turns;
use super::{Cap, Counters, Findings, QueueRules, Rules, Violation};

/// Checks one engine, from its first command on.
///
/// Tell it of each command that the engine accepted before it sees any event that the command may
/// have caused, as [`AuditedHandle`](super::AuditedHandle) does. Show it each shard's events in
/// their order; those of different shards may be interleaved in any way.
pub struct Auditor {
    types: Types,
    nodes: Nodes,
    limits: Limits,
    turns: Turns,
    apps: Apps,
    asks: Asks,
    gangs: Gangs,
    containers: Containers,
    moves: Vec<changes::Move>,
    /// Containers that run on joining nodes, by node, app and tag, in the order given.
    awaiting_adoption: FxHashMap<(NodeId, AppId, u64), Vec<Arc<Charge>>>,
    /// By shard: the commands that it was given, less those that an event has answered.
    unanswered: [i64; 64],
    adopted: u64,
    /// If so, the engine's count of grants includes some that no event showed.
    has_lost_a_shard: bool,
    digest: Option<EventDigest>,
    findings: Findings,
}

impl Auditor {
    /// An auditor for a cluster with memory, CPU and these types.
    pub fn new(custom_types: &[(&str, ResourceType)]) -> Self {
        Self::of(Types::new(custom_types))
    }

    fn of(types: Types) -> Self {
        Self {
            nodes: Nodes::default(),
            limits: Limits::new(Rules::default(), &types),
            turns: Turns::default(),
            apps: Apps::default(),
            asks: Asks::default(),
            gangs: Gangs::default(),
            containers: Containers::default(),
            moves: Vec::new(),
            awaiting_adoption: FxHashMap::default(),
            unanswered: [0; 64],
            adopted: 0,
            has_lost_a_shard: false,
            digest: None,
            findings: Findings::default(),
            types,
        }
    }

    /// Checks devices too, for the type that `Config::gpus` gave. It comes before anything else.
    #[must_use]
    pub fn with_gpus(mut self, gpu: ResourceType) -> Self {
        self.types.place_on_devices(gpu);
        Self::of(self.types)
    }

    /// Starts from a whole configuration. Only such an auditor follows turns, reloads and moves.
    #[must_use]
    pub fn with_rules(mut self, rules: Rules, shards: usize) -> Self {
        if enforces_memory_alone(&rules) {
            self.types.enforced = 1;
        }
        let limits = Limits::new(rules, &self.types);
        Self { limits, turns: Turns::new(shards), ..Self::of(self.types) }
    }

    /// Also keeps an [`event_digest`](Findings::event_digest). It comes after the other two.
    #[must_use]
    pub fn with_digest(self) -> Self {
        Self { digest: Some(EventDigest::default()), ..self }
    }

    /// Declares a queue's maximum, before any app is submitted. Types left out are unlimited.
    pub fn limit_queue(&mut self, path: &str, maximum: &[(ResourceType, u64)]) {
        let caps = maximum.iter().map(|&(kind, amount)| (kind, Cap::Amount(amount)));
        self.limits
            .declare(path, QueueRules { maxima: vec![caps.collect()], ..Default::default() });
    }

    /// Call when no shard has work and every event has been shown. Whatever was told to end must
    /// be gone by then. It costs only what has closed since the last call.
    pub fn check_settled(&mut self) {
        self.apps.settle();
        self.gangs.settle(&mut self.findings);
        self.asks.settle(&mut self.findings);
        for id in self.containers.take_ending() {
            self.findings.note(Violation::NeverReleased(id));
        }
    }

    /// Whether the engine's counters are those of the rebuilt cluster.
    pub fn agrees_with(&self, metrics: &Metrics) -> bool {
        let engine = Counters::read(metrics, &self.types, self.adopted);
        engine == self.counters(&engine)
    }

    /// [`check_settled`](Self::check_settled), and the engine's counters must be those of the
    /// rebuilt cluster: all 0, if everything has finished.
    pub fn check_counters(&mut self, metrics: &Metrics) {
        self.check_settled();
        let engine = Box::new(Counters::read(metrics, &self.types, self.adopted));
        let expected = Box::new(self.counters(&engine));
        if engine != expected {
            self.findings.note(Violation::WrongCounters { engine, expected });
        }
    }

    /// Forgets the cluster and keeps the findings. What is left expects an engine in which
    /// everything has finished, so it can check the end of a run whose middle it did not see.
    #[must_use]
    pub fn forget_cluster(self) -> Self {
        Self { adopted: self.adopted, findings: self.findings, ..Self::of(self.types) }
    }

    pub fn is_running(&self, container: ContainerId) -> bool {
        self.containers.all.contains_key(&container)
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// For what only the engine's host can see, such as a panic.
    pub fn note(&mut self, violation: Violation) {
        self.findings.note(violation);
    }

    /// Where the events leave a count open, the `engine`'s stands if it is possible.
    fn counters(&self, engine: &Counters) -> Counters {
        let mut used = self.types.zero();
        let (mut queued, mut opportunistic, mut promotions) = (0, 0, 0);
        for running in self.containers.all.values() {
            match running.kind {
                Kind::Guaranteed => used.add(&running.charge.size),
                Kind::Queued => queued += 1,
                Kind::Opportunistic => opportunistic += 1,
            }
            promotions += i64::from(running.may_be_promoted && running.kind != Kind::Guaranteed);
            promotions += i64::from(!running.may_become.is_empty());
        }
        let live = self.containers.all.len() as i64;
        let pending = |is_opportunistic| -> i64 {
            let open = self.apps.running().flat_map(|(_, app)| &app.open_asks);
            let asks = open.map(|id| &self.asks.all[id]);
            asks.filter(|it| it.charge.is_opportunistic == is_opportunistic).map(|it| it.owed).sum()
        };
        let least = pending(false)
            + self.gangs.all.values().map(|it| it.all_owed()).sum::<i64>()
            + self.apps.masters(Wanted::Yes);
        let most = least + self.apps.masters(Wanted::Perhaps) + promotions;
        let unreleased = if self.has_lost_a_shard { engine.unreleased_containers } else { live };
        Counters {
            apps: self.apps.running().count() as i64,
            pending_containers: engine.pending_containers.clamp(least, most),
            pending_opportunistic: pending(true),
            queued_opportunistic: queued,
            running_opportunistic: opportunistic,
            live_containers: live,
            unreleased_containers: unreleased.max(live),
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
