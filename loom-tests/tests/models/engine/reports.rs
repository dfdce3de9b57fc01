//! Nodes' reports, and the running totals behind heartbeat advice.

use std::time::Duration;

use allotter::{Config, Handle, HeartbeatScaling, NodeId, NodeReport, NodeSpec, Time, Utilization};
use allotter_loom_tests::explore::{outcomes, outcomes_within, spawn};
use allotter_loom_tests::host::{Host, slots, start};

use super::{PREEMPTIONS, run_beside};

/// A node of 8 vcores, and a probe that offers none.
fn cluster() -> (Handle, Host, [NodeId; 2]) {
    let scaling = HeartbeatScaling::between(Duration::from_millis(1), Duration::from_secs(1));
    let (handle, [mut host]) = start(Config::new().heartbeat_scaling(scaling), [0]);
    let nodes = [8, 0].map(|size| handle.add_node(&NodeSpec::new(slots(size))).unwrap());
    host.run();
    (handle, host, nodes)
}

/// Whether the report of a machine with 8 cores was taken.
fn report(handle: &Handle, node: NodeId, vcores: f32, millis: u64) -> bool {
    let report = NodeReport::new(Utilization::new(0, 0, vcores), Time::from_millis(millis));
    handle.report_utilization(node, report.with_physical_vcores(8)).is_ok()
}

/// The running totals' load in thousandths, as the advice to an idle node shows it.
fn load(handle: &Handle, probe: NodeId, millis: u64) -> u128 {
    assert!(report(handle, probe, 0.0, millis));
    1000 - handle.next_heartbeat(probe, Time::from_millis(millis)).unwrap().as_millis()
}

fn kept(handle: &Handle, node: NodeId) -> usize {
    handle.node_utilization(node, Time::ZERO).unwrap().reports().len()
}

#[test]
fn of_two_reports_both_are_kept_and_the_last_one_counts() {
    let endings = outcomes(|| {
        let (handle, _host, [node, probe]) = cluster();
        let its_handle = handle.clone();
        let other = spawn(move || report(&its_handle, node, 2.0, 0));
        assert!(report(&handle, node, 4.0, 0) & other.join().unwrap());
        (kept(&handle, node), load(&handle, probe, 0))
    });
    assert_eq!(endings, [(2, 250), (2, 500)]);
}

#[test]
fn a_sweep_never_takes_out_a_report_that_has_just_come() {
    let endings = outcomes(|| {
        let (handle, _host, [node, probe]) = cluster();
        assert!(report(&handle, node, 2.0, 0));
        let its_handle = handle.clone();
        let sweeper = spawn(move || its_handle.age_reports(Time::from_millis(20_000)));
        assert!(report(&handle, node, 4.0, 20_000));
        sweeper.join().unwrap();
        load(&handle, probe, 20_000)
    });
    assert_eq!(endings, [500]);
}

#[test]
fn a_report_that_races_a_removal_leaves_nothing_to_the_next_node() {
    let endings = outcomes_within(PREEMPTIONS, || {
        let (handle, host, [node, probe]) = cluster();
        handle.remove_node(node).unwrap();
        let (_host, is_taken) = run_beside(host, || report(&handle, node, 4.0, 0));
        let next = handle.add_node(&NodeSpec::new(slots(8))).unwrap();
        assert_eq!(next.index(), node.index());
        (is_taken, kept(&handle, next), load(&handle, probe, 0))
    });
    assert_eq!(endings, [(false, 0, 0), (true, 0, 0)]);
}
