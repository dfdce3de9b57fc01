//! The figures of a run, and the conditions that it must meet.

use std::collections::{BTreeMap, BTreeSet};

use allotter_harness::output::Table;
use serde::Serialize;

use crate::compare::Difference;
use crate::observation::Observation;
use crate::scenario::{Feature, Scenario, Scheduler};
use crate::trial::{Outcome, Trial, Verdict};

const LEAST_DEMAND: f64 = 2.0;
const LEAST_CONTAINERS_PER_ACTIVE_APP: f64 = 10.0;

/// Why a scenario, as one side played it, proves too little.
pub fn weakness(scenario: &Scenario, side: &[Observation]) -> Option<&'static str> {
    let Some(end) = side.last() else { return Some("an app is refused") };
    if scenario.demand() < LEAST_DEMAND {
        Some("demand is under twice the cluster")
    } else if side.iter().any(|wave| !wave.is_settled) {
        Some("the kills never end")
    } else if end.containers_per_active_app() < LEAST_CONTAINERS_PER_ACTIVE_APP {
        Some("the active apps average under ten containers")
    } else {
        (scenario.preempts && end.kills == 0).then_some("preemption kills nothing")
    }
}

/// Pairs are YARN's figure, and then the engine's.
#[derive(Debug, Serialize)]
pub struct Entry {
    pub seed: u64,
    pub scheduler: Scheduler,
    pub preempts: bool,
    pub features: BTreeSet<Feature>,
    pub demand: f64,
    pub containers_per_active_app: [f64; 2],
    pub kills: [u32; 2],
    pub verdict: Verdict,
    /// Whether YARN agrees with itself when its nodes heartbeat in another order.
    pub is_repeatable: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// Whether the engine's kills ended. No concession excuses it if they did not.
    #[serde(skip)]
    pub is_settled: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Planted {
    pub fault: &'static str,
    /// The scenarios in which it changed what the engine did, and that were then untraced.
    pub caught: usize,
    /// Each seed in which it was not, with the verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed: Vec<(u64, Verdict)>,
    /// Each seed in which it was excused, but changes nothing when YARN reads it either.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moot: Vec<u64>,
}

impl Planted {
    pub fn changed(&self) -> usize {
        self.caught + self.missed.len()
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub version: u32,
    pub first_seed: u64,
    pub agree: usize,
    pub agree_on_same_nodes: usize,
    pub traced: usize,
    pub untraced: usize,
    pub figures_compared: usize,
    pub holdings_compared: usize,
    pub holdings_equal: usize,
    /// The seeds that were passed over, on YARN's play alone, by their weakness.
    pub passed_over: BTreeMap<&'static str, usize>,
    /// How many scenarios were traced to each row, by its first words.
    pub rows: BTreeMap<&'static str, usize>,
    pub planted: Vec<Planted>,
    pub scenarios: Vec<Entry>,
}

impl Report {
    pub fn new(first_seed: u64) -> Self {
        Self { version: 3, first_seed, ..Self::default() }
    }

    pub fn add(&mut self, trial: &Trial, outcome: &Outcome, is_repeatable: bool) {
        let (scenario, Outcome { engine, comparison, verdict }) = (&trial.scenario, outcome);
        let engine = &engine.as_configured;
        match verdict {
            Verdict::Agrees => self.agree += 1,
            Verdict::AgreesOnSameNodes => self.agree_on_same_nodes += 1,
            Verdict::Untraced => self.untraced += 1,
            Verdict::Traced(concessions) => {
                self.traced += 1;
                let rows = concessions.iter().map(|it| it.row());
                rows.for_each(|row| *self.rows.entry(row).or_default() += 1);
            }
        }
        self.figures_compared += comparison.figures;
        self.holdings_compared += comparison.holdings;
        self.holdings_equal += comparison.equal_holdings;
        let ends = [&trial.yarn, &engine.observations].map(|side| &side[side.len() - 1]);
        let tenths = |figure: f64| (figure * 10.0).floor() / 10.0;
        self.scenarios.push(Entry {
            seed: scenario.seed,
            scheduler: scenario.scheduler,
            preempts: scenario.preempts,
            features: scenario.features.clone(),
            demand: tenths(scenario.demand()),
            containers_per_active_app: ends.map(|end| tenths(end.containers_per_active_app())),
            kills: ends.map(|end| end.kills),
            verdict: verdict.clone(),
            is_repeatable,
            differences: comparison.differences.clone(),
            is_settled: engine.observations.iter().all(|wave| wave.is_settled),
        });
    }

    /// The conditions that the run does not meet.
    pub fn failures(&self, least_agreement_percent: usize) -> Vec<String> {
        let mut failures = Vec::new();
        for Entry { seed, verdict, differences, is_settled, .. } in &self.scenarios {
            failures.extend((!is_settled).then(|| format!("seed {seed}: the kills never end")));
            if *verdict == Verdict::Untraced {
                let first = differences.first().map(ToString::to_string).unwrap_or_default();
                failures.push(format!("seed {seed} differs for no listed reason: {first}"));
            }
        }
        let all = self.scenarios.len();
        let count = |of: fn(&&Entry) -> bool| self.scenarios.iter().filter(of).count();
        if count(|it| it.scheduler == Scheduler::Fair) * 2 != all
            || count(|it| it.preempts) * 5 != all
        {
            failures.push("it takes half for each scheduler, and a fifth with preemption".into());
        }
        let agree = self.agree + self.agree_on_same_nodes;
        if agree * 100 < all * least_agreement_percent {
            failures
                .push(format!("{agree} of {all} agree, which is under {least_agreement_percent}%"));
        }
        let missed = self.planted.iter().filter(|it| !it.missed.is_empty());
        failures.extend(
            missed
                .map(|it| format!("a planted fault was missed: {}, in {:?}", it.fault, it.missed)),
        );
        if self.planted.iter().all(|it| it.caught == 0) {
            failures.push("no planted fault was caught".into());
        }
        failures
    }

    pub fn tables(&self) -> String {
        let mut kinds =
            Table::new("Scenarios", ["agree", "on the same nodes", "traced", "untraced"]);
        for (name, scheduler) in [("fair", Scheduler::Fair), ("capacity", Scheduler::Capacity)] {
            for (suffix, preempts) in [("", false), (", with preemption", true)] {
                let of_kind = |it: &&Entry| it.scheduler == scheduler && it.preempts == preempts;
                let mut counts = [0; 4];
                for entry in self.scenarios.iter().filter(of_kind) {
                    counts[match entry.verdict {
                        Verdict::Agrees => 0,
                        Verdict::AgreesOnSameNodes => 1,
                        Verdict::Traced(_) => 2,
                        Verdict::Untraced => 3,
                    }] += 1;
                }
                kinds.row(&format!("{name}{suffix}"), counts);
            }
        }
        kinds.row("all", [self.agree, self.agree_on_same_nodes, self.traced, self.untraced]);
        let mut rows = Table::new("Traced to the row", ["scenarios"]);
        self.rows.iter().for_each(|(row, count)| rows.row(row, [count]));
        let mut faults = Table::new("Planted fault", ["changed", "caught", "moot"]);
        self.planted
            .iter()
            .for_each(|it| faults.row(it.fault, [it.changed(), it.caught, it.moot.len()]));
        let mut control = Table::new("With heartbeats in turn", ["scenarios", "engine agrees"]);
        for (name, is_repeatable) in [("YARN agrees with itself", true), ("it does not", false)] {
            let these = self.scenarios.iter().filter(|it| it.is_repeatable == is_repeatable);
            let agreeing = these.clone().filter(|it| it.verdict == Verdict::Agrees);
            control.row(name, [these.count(), agreeing.count()]);
        }
        format!("{kinds}\n\n{control}\n\n{rows}\n\n{faults}")
    }
}
