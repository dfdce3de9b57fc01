//! The engine against the reference scheduler, over seeded random histories.

mod capacity;
mod gangs;
mod generate;
mod history;
mod labels_and_gpus;
mod many_shards;
mod mixed_fleet;
mod one_shard;
mod pair;
mod planted_faults;
mod totality;

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `test` on `cases` values, and panics with the smallest that fails.
///
/// For a longer search, `ORDER_SCALE` multiplies the cases and `ORDER_SEED` picks others.
fn for_all<S: Strategy<Value: Debug>>(
    cases: u32,
    strategy: S,
    test: impl Fn(S::Value) -> Result<(), String>,
) {
    let seed = setting("ORDER_SEED").unwrap_or(1);
    let outcome = runner(cases * setting("ORDER_SCALE").unwrap_or(1), seed.into())
        .run(&strategy, |value| test(value).map_err(TestCaseError::fail));
    if let Err(failure) = outcome {
        panic!("with ORDER_SEED={seed}: {}", one_line(&failure));
    }
}

fn runner(cases: u32, seed: u64) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 20_000,
        max_shrink_time: 10_000,
        ..Config::default()
    })
}

fn setting(name: &str) -> Option<u32> {
    std::env::var(name).ok().map(|value| value.parse().expect("a whole number"))
}

/// Proptest would print each amount of each size on a line of its own.
fn one_line(failure: &impl Debug) -> String {
    format!("{failure:?}")
}
