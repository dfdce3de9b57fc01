//! When each ask is due. It is arithmetic, so the asker and the reader share nothing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use allotter::{AskId, Clock, Error, Time};

use crate::audit::AuditedHandle;

/// A sleep can overrun by about this much.
const SLEEP_SLACK: Duration = Duration::from_micros(200);
/// A shorter one is over before the thread has left its core, so it would keep the core from the
/// reader. The asks that fall due meanwhile are late, and their samples count that.
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);

/// Ask number `n` goes to app `n` mod the number of apps.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub(super) start: Time,
    pub(super) interval_ns: f64,
    pub(super) asks: u64,
    /// Whether the asker sleeps through all of each wait, and so is late by a timer's overrun.
    /// Otherwise it yields through the end, and needs a core to itself.
    pub(super) only_sleeps: bool,
}

impl Schedule {
    #[inline]
    pub(super) fn due(&self, number: u64) -> Time {
        self.start + Duration::from_nanos((number as f64 * self.interval_ns) as u64)
    }

    /// Makes each ask when it is due, or at once if that has passed.
    pub(super) fn follow(
        &self,
        handle: &AuditedHandle,
        clock: Clock,
        asks: &[AskId],
        stop: &AtomicBool,
    ) -> Result<(), Error> {
        // Linux would let each sleep overrun by 50 µs, which is several times the engine's latency.
        // If it refuses, the samples are only the longer.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::set_current_timer_slack(Some(std::num::NonZeroU64::MIN));
        let slack = if self.only_sleeps { Duration::ZERO } else { SLEEP_SLACK };
        for (number, &ask) in (0..self.asks).zip(asks.iter().cycle()) {
            let due = self.due(number);
            wait_until(clock, due, slack);
            if stop.load(Relaxed) {
                break;
            }
            handle.add(ask, 1, due)?;
        }
        Ok(())
    }
}

fn wait_until(clock: Clock, due: Time, slack: Duration) {
    loop {
        match due.since(clock.now()) {
            Duration::ZERO => return,
            left if left > slack => thread::sleep((left - slack).max(SHORTEST_SLEEP)),
            _ => thread::yield_now(),
        }
    }
}
