//! The command that runs the comparison. It works from a checkout, with Java 17 and Maven.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use allotter_harness::output;
use allotter_oracle::compare::compare;
use allotter_oracle::faults::{FAULTS, Fault};
use allotter_oracle::generate::{self, KINDS};
use allotter_oracle::report::{Planted, Report};
use allotter_oracle::trace::Concession;
use allotter_oracle::trial::{Outcome, Trial, Verdict};
use allotter_oracle::yarn::Yarn;
use anyhow::Context;
use clap::Parser;

/// Plays seeded scenarios on Hadoop YARN's own schedulers and on the engine, and compares them
#[derive(Debug, Parser)]
struct Arguments {
    /// How many scenarios: a multiple of 10
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(10..=100_000))]
    scenarios: u64,
    /// The first seed to try
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// The percentage that must agree, on YARN's own nodes or on the engine's
    #[arg(long, default_value_t = 85, value_name = "PERCENT")]
    least_agreement: usize,
    /// In how many scenarios each fault is planted, at most
    #[arg(long, default_value_t = 10, value_name = "N")]
    plantings: usize,
    /// Write the report to this file as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Play only these seeds, and show what each app holds on both sides
    #[arg(long, value_name = "SEED", num_args = 1.., conflicts_with_all = ["scenarios", "seed", "out"])]
    show: Vec<u64>,
    /// Keep YARN's answers, and use those that are kept
    #[arg(long)]
    reuse: bool,
}

fn main() -> ExitCode {
    match Arguments::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

impl Arguments {
    fn run(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.scenarios.is_multiple_of(KINDS),
            "--scenarios must be a multiple of {KINDS}"
        );
        let project =
            Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("no root")?;
        let scratch = project.join("target/yarn/scenarios");
        let mut yarn = Yarn::start(project, self.reuse)?;
        if !self.show.is_empty() {
            return self.show.iter().try_for_each(|&seed| show(seed, &scratch, &mut yarn));
        }

        let mut report = Report::new(self.seed.into());
        let mut played = Vec::new();
        for trial in self.draw(&scratch, &mut yarn, &mut report)? {
            let outcome = trial.judge(trial.play_on_engine()?, &mut yarn)?;
            report.add(&trial, &outcome, trial.is_repeatable(&mut yarn)?);
            played.push((trial, outcome));
        }
        for fault in &FAULTS {
            report.planted.push(plant(fault, self.plantings, &played, &mut yarn)?);
        }
        if let Some(path) = &self.out {
            let written = std::fs::write(path, serde_json::to_string_pretty(&report)? + "\n");
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        output::print(report.tables())?;
        let failures = report.failures(self.least_agreement);
        anyhow::ensure!(failures.is_empty(), "the run fails:\n{}", failures.join("\n"));
        Ok(())
    }

    /// As many of each kind. The engine has no say in which are taken.
    fn draw(
        &self,
        scratch: &Path,
        yarn: &mut Yarn,
        report: &mut Report,
    ) -> anyhow::Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for kind in 0..KINDS {
            let mut seed = u64::from(self.seed) + kind;
            while (trials.len() as u64) < self.scenarios / KINDS * (kind + 1) {
                let trial = Trial::new(generate::scenario(seed), scratch, yarn)?;
                match trial.weakness(yarn)? {
                    Some(weakness) => *report.passed_over.entry(weakness).or_default() += 1,
                    None => trials.push(trial),
                }
                seed += KINDS;
            }
        }
        trials.sort_by_key(|trial| trial.scenario.seed);
        Ok(trials)
    }
}

fn plant(
    fault: &Fault,
    most: usize,
    played: &[(Trial, Outcome)],
    yarn: &mut Yarn,
) -> anyhow::Result<Planted> {
    let mut planted = Planted { fault: fault.name, ..Planted::default() };
    // Where the sound engine differs from YARN, a fault could bring it nearer.
    for (trial, sound) in played.iter().filter(|(_, sound)| sound.verdict == Verdict::Agrees) {
        if planted.changed() == most {
            break;
        }
        let Some(faulty) = trial.play_on_faulty_engine(fault)? else { continue };
        let [before, after] = [&sound.engine, &faulty].map(|it| &it.as_configured.observations);
        let effect = compare(&trial.scenario, before, after);
        // One that stays within the tolerance of YARN's own figures is no fault that could be told.
        let from_yarn = compare(&trial.scenario, &trial.yarn, after);
        let shows = !effect.differences.is_empty() && !from_yarn.differences.is_empty();
        if shows {
            match trial.judge(faulty, yarn)?.verdict {
                Verdict::Untraced => planted.caught += 1,
                _ if !trial.is_changed_by(fault, yarn)? => planted.moot.push(trial.scenario.seed),
                excuse => planted.missed.push((trial.scenario.seed, excuse)),
            }
        }
    }
    Ok(planted)
}

fn show(seed: u64, scratch: &Path, yarn: &mut Yarn) -> anyhow::Result<()> {
    let trial = Trial::new(generate::scenario(seed), scratch, yarn)?;
    anyhow::ensure!(!trial.yarn.is_empty(), "YARN refuses an app of seed {seed}");
    let outcome = trial.judge(trial.play_on_engine()?, yarn)?;
    output::print(trial.describe(&outcome))?;
    if outcome.verdict == Verdict::Untraced {
        let all = Concession::all_for(&trial.scenario);
        for difference in trial.left_after(&all, &outcome.engine, yarn)? {
            output::print(format_args!("With every concession: {difference}"))?;
        }
    }
    Ok(())
}
