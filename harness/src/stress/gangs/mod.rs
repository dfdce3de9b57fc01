//! The gang phase: gangs and plain asks come and go under faults, and none may be seen in part. Then the
//! faults stop while small work keeps coming, and every gang that could run must start.

mod host;
mod jobs;
mod scene;
mod turns;

use super::{Dice, Mode, Report};
use crate::audit::Violation;
use host::Host;

const TICKS_WITH_FAULTS: u64 = 60;
/// Well past the age at which a gang goes before all that are smaller, with the turns of those that are
/// as old.
const MOST_TICKS_WAITED: u64 = 400;

pub fn gang_phase(seed: u64, mode: Mode, shards: usize) -> anyhow::Result<Report> {
    let mut host = Host::start(mode, shards, Dice::new(seed))?;
    let has_failed = |host: &Host| host.auditor.findings().count() > 0;
    while host.tick < TICKS_WITH_FAULTS && !has_failed(&host) {
        host.play(true)?;
    }
    while let Some(ask) = host.oldest_hopeful_gang(TICKS_WITH_FAULTS).filter(|_| !has_failed(&host))
    {
        if host.tick == TICKS_WITH_FAULTS + MOST_TICKS_WAITED {
            let why = host.handle.why_ask_pending(ask)?;
            let seconds = MOST_TICKS_WAITED * scene::TICK.as_secs();
            host.auditor
                .note(Violation::Starved { who: format!("the gang of {ask} ({why})"), seconds });
        }
        host.play(false)?;
    }
    if !has_failed(&host) {
        host.wind_up()?;
    }
    Ok(Report {
        tally: host.tally.clone(),
        violations: host.auditor.findings().clone(),
        ..Report::empty(mode)
    })
}
