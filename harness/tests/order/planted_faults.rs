//! The comparison can fail: an engine that is set up with one rule wrong is caught.

use allotter_harness::reference::{Placement, Policy, QueueRules};
use proptest::strategy::{Strategy, ValueTree};

use crate::generate::Shape;
use crate::history::Layout;
use crate::pair::{Driver, Pair};
use crate::runner;

fn assert_caught(shards: usize, complaint: &str, fault: impl Fn(&mut Layout)) {
    assert_caught_in(&Shape::default(), shards, complaint, fault);
}

/// Looks for a history that passes as it is, and fails with `complaint` once the engine's layout
/// has the fault.
pub fn assert_caught_in(
    shape: &Shape,
    shards: usize,
    complaint: &str,
    fault: impl Fn(&mut Layout),
) {
    let (histories, mut runner) = (shape.histories(), runner(1, 1));
    let mut tries = (0..300).map(|_| histories.new_tree(&mut runner).unwrap().current());
    let caught = tries.find(|history| {
        let mut faulty = history.layout.clone();
        fault(&mut faulty);
        let mut pair = Pair::new(&faulty, &history.layout, shards, Driver::Polling);
        pair.take_steps(&history.steps).is_err_and(|cause| cause.contains(complaint))
    });
    let history = caught.expect("no history showed the fault");
    Pair::play(&history, shards, Driver::Polling).unwrap();
}

pub fn in_each_queue(fault: impl Fn(&mut QueueRules)) -> impl Fn(&mut Layout) {
    move |layout| layout.queues.iter_mut().for_each(|(_, rules)| fault(rules))
}

#[test]
fn a_zero_weight_that_is_served_first() {
    let fault = |rules: &mut QueueRules| {
        if rules.weight == 0 {
            rules.weight = 1 << 30;
        }
    };
    assert_caught(1, "grant", in_each_queue(fault));
}

#[test]
fn a_minimum_that_is_ignored() {
    assert_caught(1, "grant", in_each_queue(|rules| rules.min.clear()));
}

#[test]
fn drf_that_looks_at_memory_alone() {
    let fault = |rules: &mut QueueRules| {
        if rules.policy == Policy::Drf {
            rules.policy = Policy::Fair;
        }
    };
    assert_caught(1, "grant", in_each_queue(fault));
}

#[test]
fn spreading_that_packs() {
    assert_caught(1, "grant", |layout| layout.placement = Placement::Pack);
}

#[test]
fn a_maximum_that_is_ignored_by_several_shards() {
    assert_caught(3, "past its ask", in_each_queue(|rules| rules.max.clear()));
}

#[test]
fn an_ask_that_several_shards_leave_waiting() {
    assert_caught(3, "quiet engine", |layout| layout.root.max = vec![Some(4096)]);
}
