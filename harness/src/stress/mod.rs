//! Random workloads and faults, under the auditor's eye.
//!
//! A run is a series of rounds. In each, callers and shards race and write journals, without a
//! lock between them. The engine is then brought to rest, and the auditor reads the journals.

mod caller;
mod calm;
mod deadlines;
mod dice;
mod driver;
mod fairness;
mod faults;
mod gangs;
mod journal;
mod pace;
mod plan;
mod report;
mod run;
mod soak;
mod world;

use std::time::{Duration, Instant};

pub use calm::calm_phase;
pub use faults::Fault;
pub use gangs::gang_phase;
pub use pace::{Actor, Mode, race};
pub use report::{Report, Tally};
pub use soak::Memory;

use dice::Dice;
use plan::Plan;
use run::Run;

/// How long the faults go on. The round that reaches it is the last.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    Operations(u64),
    Time(Duration),
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub mode: Mode,
    /// The seed chooses this and `nodes` if they are not given.
    pub shards: Option<usize>,
    pub nodes: Option<usize>,
    pub length: Length,
    /// Every user, dynamic queue and rack gets a new name, and memory is watched.
    pub is_soak: bool,
    /// The seed may turn off no feature that its kind of queues has.
    pub has_every_feature: bool,
}

/// Runs one seed, up to the first round with a violation.
pub fn run(seed: u64, settings: &Settings) -> anyhow::Result<Report> {
    let (start, mut dice) = (Instant::now(), Dice::new(seed));
    let plan = Plan::draw(settings, &mut dice);
    let mut run = Run::start(&plan, settings.mode, dice.fork())?;
    let mut memory = settings.is_soak.then(Memory::default);
    let operations = loop {
        let before = run.tally.operations;
        run.round_of_faults();
        memory.iter_mut().for_each(|memory| memory.sample(start.elapsed()));
        let is_over = match settings.length {
            Length::Operations(least) => run.tally.operations >= least,
            Length::Time(span) => start.elapsed() >= span,
        };
        if is_over || run.has_failed() {
            // A round that panics counts no operations, and a repeat must still reach it.
            break run.tally.operations.max(before + 1);
        }
    };
    run.wind_up();
    let mut report = Report::of(run, settings.mode);
    if report.violations.count() == 0 && plan.shards > 1 {
        report.merge(fairness::compare(&plan, settings.mode, dice)?);
    }
    if report.violations.count() == 0 {
        report.merge(calm_phase(seed, settings.mode, plan.shards)?);
    }
    if report.violations.count() == 0 {
        report.merge(gang_phase(seed, settings.mode, plan.shards)?);
    }
    if report.violations.count() > 0 {
        report.repeat = Some(report::command(seed, settings, &plan, operations));
    }
    Ok(Report { seeds: 1, capacity_seeds: plan.is_capacity().into(), memory, ..report })
}

/// Runs one seed's gang phase alone.
pub fn run_gangs(seed: u64, settings: &Settings) -> anyhow::Result<Report> {
    let shards = settings.shards.unwrap_or(1 + seed as usize % 8);
    let report = gang_phase(seed, settings.mode, shards)?;
    let command = || {
        format!("{} --seed {seed} --shards {shards} --only-gangs", report::program(settings.mode))
    };
    Ok(Report { seeds: 1, shards, repeat: (report.violations.count() > 0).then(command), ..report })
}
