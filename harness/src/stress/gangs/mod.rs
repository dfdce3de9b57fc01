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
    while host.tick < TICKS_WITH_FAULTS && !has_failed(&host) {
        host.play(true)?;
    }
    // A gang that is wider than its queue's share rightly loses to queues that preempt for theirs.
    if let Some(config) = host.scene.without_preemption.take() {
        let narrow = 1024 * host.scene.nodes as u64;
        start_all(&mut host, narrow)?;
        host.handle.reload(config)?;
    }
    start_all(&mut host, u64::MAX)?;
    if !has_failed(&host) {
        host.wind_up()?;
    }
    Ok(Report {
        tally: host.tally.clone(),
        violations: host.auditor.findings().clone(),
        ..Report::empty(mode)
    })
}

fn has_failed(host: &Host) -> bool {
    host.auditor.findings().count() > 0
}

/// Plays until each gang from the time of the faults has started, if it needs at most so much memory.
fn start_all(host: &mut Host, most_mb: u64) -> anyhow::Result<()> {
    let last_tick = host.tick + MOST_TICKS_WAITED;
    while let Some(ask) =
        host.oldest_hopeful_gang(TICKS_WITH_FAULTS, most_mb).filter(|_| !has_failed(host))
    {
        if host.tick == last_tick {
            let why = host.handle.why_ask_pending(ask)?;
            let seconds = MOST_TICKS_WAITED * scene::TICK.as_secs();
            host.auditor
                .note(Violation::Starved { who: format!("the gang of {ask} ({why})"), seconds });
            break;
        }
        host.play(false)?;
    }
    Ok(())
}
