//! Whole engines, through the public API. A shard is passed again only if it is woken.

mod asks;
mod death;
mod limits;
mod masters;
mod preemption;
mod reports;
mod transfers;
mod usage;
mod user_limits;

use allotter_loom_tests::explore::spawn;
use allotter_loom_tests::host::Host;

/// A pass makes dozens of shared accesses, so these models cannot be explored without a bound.
const PREEMPTIONS: usize = 3;
/// For two long passes at once.
const FEWER_PREEMPTIONS: usize = 2;

/// Runs the shard on a thread of its own until it has no work, while this thread does `other`.
fn run_beside<R>(mut host: Host, other: impl FnOnce() -> R) -> (Host, R) {
    let thread = spawn(move || {
        host.run();
        host
    });
    let result = other();
    (thread.join().unwrap(), result)
}
