//! One scenario on both sides, and the verdict.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use allotter_harness::output::Table;
use anyhow::Context;
use serde::Serialize;

use crate::compare::{Comparison, Difference, compare};
use crate::engine::{self, Runs};
use crate::faults::Fault;
use crate::observation::Observation;
use crate::report::weakness;
use crate::scenario::{App, Node, Scenario};
use crate::trace::{self, Concession};
use crate::yarn::{Manner, Yarn};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Agrees,
    /// It agrees if YARN's containers go to the nodes that the engine chose, which YARN leaves to the order of heartbeats.
    AgreesOnSameNodes,
    /// It agrees once YARN makes these concessions, none of which can be left out.
    Traced(Vec<Concession>),
    Untraced,
}

/// A scenario that YARN has played.
pub struct Trial {
    pub scenario: Scenario,
    pub yarn: Vec<Observation>,
    folder: PathBuf,
}

pub struct Outcome {
    pub engine: Runs,
    pub comparison: Comparison,
    pub verdict: Verdict,
}

impl Trial {
    /// Its files stay in a folder of their own under `scratch`.
    pub fn new(scenario: Scenario, scratch: &Path, yarn: &mut Yarn) -> anyhow::Result<Self> {
        let folder = scratch.join(scenario.seed.to_string());
        scenario.write_files(&folder)?;
        let yarn = yarn.play((&scenario, &folder), &Manner::default());
        let yarn = yarn.with_context(|| format!("YARN failed on {}", folder.display()))?;
        Ok(Self { scenario, yarn, folder })
    }

    /// Why it proves too little, by YARN's play alone. Kills that serve nobody, or that only undo
    /// a grant to a weight of 0, do not count.
    pub fn weakness(&self, yarn: &mut Yarn) -> anyhow::Result<Option<&'static str>> {
        let found = weakness(&self.scenario, &self.yarn);
        if found.is_some() || !self.scenario.preempts {
            return Ok(found);
        }
        let concessions = [Concession::NeedlessKills, Concession::ZeroWeights].into();
        let again = self.replay(yarn, &Manner { concessions, ..Manner::default() })?;
        Ok(again.iter().all(|wave| wave.kills == 0).then_some("every kill is needless"))
    }

    /// Whether YARN agrees with itself when only the order of heartbeats changes.
    pub fn is_repeatable(&self, yarn: &mut Yarn) -> anyhow::Result<bool> {
        let again = self.replay(yarn, &Manner { takes_turns: true, ..Manner::default() })?;
        Ok(!again.is_empty() && compare(&self.scenario, &self.yarn, &again).differences.is_empty())
    }

    fn replay(&self, yarn: &mut Yarn, manner: &Manner) -> anyhow::Result<Vec<Observation>> {
        let again = yarn.play((&self.scenario, &self.folder), manner);
        again.with_context(|| format!("YARN failed on {}", self.folder.display()))
    }

    pub fn play_on_engine(&self) -> anyhow::Result<Runs> {
        let run = engine::play(&self.scenario, &self.folder);
        run.with_context(|| format!("the engine failed on {}", self.folder.display()))
    }

    /// Whether YARN's own result changes if it reads the fault. If not, the setting decides nothing here.
    pub fn is_changed_by(&self, fault: &Fault, yarn: &mut Yarn) -> anyhow::Result<bool> {
        let Some((faulty, folder)) = self.plant(fault)? else { return Ok(false) };
        let again = yarn.play((&faulty, &folder), &Manner::default())?;
        Ok(again.is_empty() || !compare(&self.scenario, &self.yarn, &again).differences.is_empty())
    }

    /// None if the fault has nothing to change in this scenario's files.
    pub fn play_on_faulty_engine(&self, fault: &Fault) -> anyhow::Result<Option<Runs>> {
        self.plant(fault)?.map(|(faulty, folder)| engine::play(&faulty, &folder)).transpose()
    }

    /// The faulty scenario, and the folder that now has its files.
    fn plant(&self, fault: &Fault) -> anyhow::Result<Option<(Scenario, PathBuf)>> {
        let Some(faulty) = fault.plant_in(&self.scenario) else { return Ok(None) };
        let folder = self.folder.with_extension("faulty");
        faulty.write_files(&folder)?;
        Ok(Some((faulty, folder)))
    }

    pub fn judge(&self, engine: Runs, yarn: &mut Yarn) -> anyhow::Result<Outcome> {
        let comparison = compare(&self.scenario, &self.yarn, &engine.as_configured.observations);
        let agrees = comparison.differences.is_empty();
        let verdict = if agrees { Verdict::Agrees } else { self.trace(&engine, yarn)? };
        Ok(Outcome { engine, comparison, verdict })
    }

    /// What each app holds after each wave, the differences and the verdict.
    pub fn describe(&self, outcome: &Outcome) -> String {
        let mut lines = vec![format!(
            "It has {:?}, and its files are in {}",
            self.scenario.features,
            self.folder.display()
        )];
        let ends = self.yarn.iter().zip(&outcome.engine.as_configured.observations);
        for (at, (wave, (yarn, engine))) in self.scenario.waves.iter().zip(ends).enumerate() {
            let columns = ["user", "priority", "master", "worker", "on", "wants", "YARN", "engine"];
            let mut table = Table::new(&format!("Wave {at}"), columns);
            for (at, (yarn, engine)) in yarn.apps.iter().zip(&engine.apps).enumerate() {
                let App { queue, user, master, worker, workers, label, hosts, is_strict, priority } =
                    &self.scenario.apps[at];
                let only = if *is_strict { "only " } else { "" };
                let place = if hosts.is_empty() {
                    label.to_string()
                } else {
                    format!("{label} {only}{hosts:?}")
                };
                let master = master.as_ref().map_or(&"none" as &dyn Display, |it| it);
                let cells: [&dyn Display; 8] =
                    [user, priority, master, worker, &place, workers, yarn, engine];
                table.row(&format!("app {at} in {queue}"), cells);
            }
            table.row(
                "kills",
                ["", "", "", "", "", "", &yarn.kills.to_string(), &engine.kills.to_string()],
            );
            lines.push(format!("\n{table}"));
            let joined = |Node { size, rack, label }: &Node| {
                format!(" a node of {size} joined in {rack} {label}")
            };
            lines.extend(wave.joining.iter().map(joined));
        }
        lines.extend(outcome.comparison.differences.iter().map(ToString::to_string));
        lines.push(format!("{:?}", outcome.verdict));
        lines.join("\n")
    }

    fn trace(&self, engine: &Runs, yarn: &mut Yarn) -> anyhow::Result<Verdict> {
        let mut agrees =
            |these: &_| self.left_after(these, engine, yarn).map(|left| left.is_empty());
        if agrees(&[Concession::Heartbeats].into())? {
            return Ok(Verdict::AgreesOnSameNodes);
        }
        Ok(match trace::needed(Concession::all_for(&self.scenario), agrees)? {
            Some(needed) => Verdict::Traced(needed.into_iter().collect()),
            None => Verdict::Untraced,
        })
    }

    /// The differences that remain when YARN plays again with these concessions.
    pub fn left_after(
        &self,
        concessions: &BTreeSet<Concession>,
        engine: &Runs,
        yarn: &mut Yarn,
    ) -> anyhow::Result<Vec<Difference>> {
        let engine = engine.conceding(&self.scenario, concessions)?;
        let (concessions, steps) = (concessions.clone(), &engine.steps);
        let again = self.replay(yarn, &Manner { concessions, steps, takes_turns: false })?;
        Ok(compare(&self.scenario, &again, &engine.observations).differences)
    }
}
