//! What a run did and found.

use std::collections::BTreeMap;

use allotter::{Event, ReleaseReason};
use serde::Serialize;

use super::run::Run;
use super::{Fault, Memory, Mode, Plan, Settings};
use crate::audit::Findings;
use crate::output::{Table, units};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// Commands that the engine accepted.
    pub operations: u64,
    /// Commands that an inbox took and its shard refused. They are not among the operations.
    pub refusals: u64,
    /// Containers granted.
    pub allocations: u64,
    pub faults: u64,
    pub faults_by_kind: BTreeMap<Fault, u64>,
    pub preemptions: u64,
    /// Those of the allocations that were opportunistic.
    pub opportunistic: u64,
    pub promotions: u64,
    /// Opportunistic containers that gave way, and those whose loan ended.
    pub evictions: u64,
    pub reclaims: u64,
    pub backlogs: u64,
    pub rounds: u64,
    /// The calm phase's, which are in none of the other counts.
    pub calm_allocations: u64,
    pub calm_preemptions: u64,
    /// The longest that an ask was owed room there and got none.
    pub calm_longest_wait_s: u64,
    /// The gang phase's starts, those of them on several shards, its repairs and its breaks.
    pub gangs: u64,
    pub gangs_across_shards: u64,
    pub gangs_repaired: u64,
    pub gangs_broken: u64,
    /// The most of a cluster that was in other leaves than with one shard.
    pub share_error: f64,
    /// Of the order of all commands and turns, and of every grant.
    #[serde(serialize_with = "as_hex")]
    pub digest: u64,
}

fn as_hex<S: serde::Serializer>(digest: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{digest:016x}"))
}

impl Tally {
    pub(super) fn count(&mut self, event: &Event) {
        match event {
            Event::Granted(container) => {
                self.allocations += 1;
                self.opportunistic += u64::from(container.is_opportunistic());
            }
            Event::Promoted(_) => self.promotions += 1,
            Event::Released(_, ReleaseReason::Evicted) => self.evictions += 1,
            Event::Released(_, ReleaseReason::Reclaimed) => self.reclaims += 1,
            Event::Released(_, ReleaseReason::Preempted) => self.preemptions += 1,
            Event::Refused(..) => self.refusals += 1,
            Event::Backlogged(_) => self.backlogs += 1,
            _ => {}
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.operations += other.operations;
        self.refusals += other.refusals;
        self.allocations += other.allocations;
        self.faults += other.faults;
        for (&fault, count) in &other.faults_by_kind {
            *self.faults_by_kind.entry(fault).or_default() += count;
        }
        self.preemptions += other.preemptions;
        self.opportunistic += other.opportunistic;
        self.promotions += other.promotions;
        self.evictions += other.evictions;
        self.reclaims += other.reclaims;
        self.backlogs += other.backlogs;
        self.rounds += other.rounds;
        self.calm_allocations += other.calm_allocations;
        self.calm_preemptions += other.calm_preemptions;
        self.calm_longest_wait_s = self.calm_longest_wait_s.max(other.calm_longest_wait_s);
        self.gangs += other.gangs;
        self.gangs_across_shards += other.gangs_across_shards;
        self.gangs_repaired += other.gangs_repaired;
        self.gangs_broken += other.gangs_broken;
        self.share_error = self.share_error.max(other.share_error);
        self.digest = self.digest.wrapping_add(other.digest);
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub mode: Mode,
    pub seeds: u64,
    /// Those of them with capacity queues. The others have fair queues.
    pub capacity_seeds: u64,
    /// The most in any seed, as is `nodes`.
    pub shards: usize,
    pub nodes: usize,
    #[serde(flatten)]
    pub tally: Tally,
    pub violations: Findings,
    /// The command that repeats the first seed that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    #[serde(flatten)]
    pub memory: Option<Memory>,
}

impl Report {
    pub(super) fn of(run: Run<'_>, mode: Mode) -> Self {
        let Plan { shards, nodes, .. } = *run.world.plan;
        let (tally, violations) = (run.tally, run.auditor.findings().clone());
        Self { shards, nodes, tally, violations, ..Self::empty(mode) }
    }

    pub(super) fn empty(mode: Mode) -> Self {
        let (seeds, capacity_seeds, shards, nodes, tally, violations, repeat, memory) =
            Default::default();
        Self { mode, seeds, capacity_seeds, shards, nodes, tally, violations, repeat, memory }
    }

    /// Adds another run. The clusters of the later phases are left out of the sizes.
    pub fn merge(&mut self, other: Self) {
        if other.seeds > 0 {
            (self.shards, self.nodes) =
                (self.shards.max(other.shards), self.nodes.max(other.nodes));
        }
        self.seeds += other.seeds;
        self.capacity_seeds += other.capacity_seeds;
        self.tally.merge(&other.tally);
        self.violations.merge(&other.violations);
        self.repeat = self.repeat.take().or(other.repeat);
    }

    pub fn table(&self) -> Table {
        let Self { tally, .. } = self;
        let mode = if self.mode == Mode::Threads { "on threads" } else { "simulated" };
        let mut table = Table::new("stress", [mode]);
        for (label, count) in [
            ("seeds", self.seeds),
            ("most shards", self.shards as u64),
            ("most nodes", self.nodes as u64),
            ("rounds", tally.rounds),
            ("operations", tally.operations),
            ("allocations", tally.allocations),
            ("preemptions", tally.preemptions),
            ("gangs", tally.gangs),
            ("faults", tally.faults),
            ("longest wait when calm, s", tally.calm_longest_wait_s),
            ("violations", self.violations.count()),
        ] {
            table.row(label, [units::count(count)]);
        }
        let quarters = self.memory.as_ref().and_then(Memory::quarters).into_iter().flatten();
        for (quarter, bytes) in (1..).zip(quarters) {
            table.row(&format!("memory in quarter {quarter}"), [units::mebibytes(bytes)]);
        }
        table
    }
}

pub(super) fn program(mode: Mode) -> &'static str {
    match mode {
        Mode::Threads => "allotter stress",
        #[cfg(allotter_hooks)]
        Mode::Simulated => "harness/simulate",
    }
}

pub(super) fn command(seed: u64, settings: &Settings, plan: &Plan, operations: u64) -> String {
    let program = program(settings.mode);
    let (shards, nodes) = (plan.shards, plan.nodes);
    let soak = if settings.is_soak { " --soak" } else { "" };
    let features = if settings.has_every_feature { " --every-feature" } else { "" };
    let sizes = format!("--shards {shards} --nodes {nodes} --operations {operations}");
    format!("{program} --seed {seed} {sizes}{soak}{features}")
}
