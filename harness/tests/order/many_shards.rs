//! Two to four shards, passed in turn from one thread.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::for_all;
use crate::generate::Shape;
use crate::pair::{Driver, Pair};

/// Promise 4, nothing waits for nothing. `Pair` checks it whenever the engine falls quiet.
fn nothing_that_fits_is_left_waiting(driver: Driver) {
    for (cases, shape) in [
        (240, Shape::default()),
        (400, Shape { limited: 0.9, queues: 1..=4, ..Shape::default() }),
        (40, Shape { odd_memory: 400, apps: 60..=90, nodes: 4..=10, ..Shape::default() }),
    ] {
        for_all(cases, (shape.histories(), 2..=4usize), |(history, shards)| {
            Pair::play(&history, shards, driver).map(drop)
        });
    }
}

#[test]
fn nothing_that_fits_waits_on_a_quiet_engine() {
    nothing_that_fits_is_left_waiting(Driver::Polling);
}

#[test]
fn nothing_that_fits_waits_when_shards_pass_only_once_woken() {
    nothing_that_fits_is_left_waiting(Driver::Woken);
}

/// Promise 6, more shards stay fair, for a single slot.
#[test]
fn a_freed_slot_goes_to_the_app_that_one_shard_would_pick() {
    let shape = Shape { nodes: 3..=8, apps: 8..=20, steps: 40, ..Shape::default() };
    let releases = vec((0..1000usize, any::<bool>()), 1..=20);
    let driver = prop_oneof![Just(Driver::Polling), Just(Driver::Woken)];
    let checked = Cell::new(0);
    let cases = (shape.histories(), 2..=4usize, driver, releases);
    for_all(300, cases, |(history, shards, driver, releases)| {
        let mut pair = Pair::play(&history, shards, driver)?;
        for (container, by_inbox) in releases {
            checked.set(checked.get() + u32::from(pair.free_one_slot(container, by_inbox)?));
        }
        Ok(())
    });
    assert!(checked.get() > 500, "only {} freed slots were wanted", checked.get());
}
