//! Whole engines, through the public API. A shard is passed again only if it is woken.

mod asks;
mod death;
mod gangs;
mod labels;
mod lifetimes;
mod limits;
mod lists;
mod locality;
mod masters;
mod opportunistic;
mod preemption;
mod reports;
mod transfers;
mod usage;
mod user_limits;

use allotter_loom_tests::explore::spawn;
use allotter_loom_tests::host::{Host, settle};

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

/// Runs two shards at once, and then in turn until both sleep.
fn race([first, mut second]: [Host; 2]) -> [Host; 2] {
    let (first, ()) = run_beside(first, || second.run());
    settled([first, second])
}

/// Runs the shards that were woken.
fn settled<const SHARDS: usize>(mut hosts: [Host; SHARDS]) -> [Host; SHARDS] {
    settle(&mut hosts);
    hosts
}

/// How many containers each shard has granted.
fn granted_by(hosts: [Host; 2]) -> [usize; 2] {
    hosts.map(|host| host.granted())
}
