//! Faults planted in lending, quotas for GPU models, sizes, labels and lifetimes.

use std::time::Duration;

use allotter::*;
use allotter_harness::audit::*;

use crate::rig::{Rig, rules};
use crate::scene::{SLOT, slots};

fn one_leaf() -> Config {
    Config::new().queue(QueueConfig::new("a"))
}

#[test]
fn a_loan_of_a_label_that_is_exclusive() {
    for (lent, faults) in [(vec![1], 0), (vec![], 1)] {
        let rules = Rules { labels: 1, lent, ..rules([("a", QueueRules::default())]) };
        let mut rig = Rig::new(one_leaf().non_exclusive_label("x"), Auditor::new(&[]), rules);
        let node = rig.handle.add_node(&NodeSpec::new(SLOT).label("x")).unwrap();
        rig.auditor.add_machine(node, Machine { size: SLOT, partition: 1, ..Machine::default() });
        rig.app_asking("a", 1);
        assert!(rig.turn(0)[0].is_borrowed());
        assert_eq!(rig.violations().len(), faults);
        assert!(rig.violations().iter().all(|it| matches!(it, Violation::Misplaced { .. })));
    }
}

#[test]
fn a_quota_that_is_passed_or_too_strict() {
    let violations = |enforced| {
        let mut config = Config::new().queue(QueueConfig::new("a").gpu_quota("T4", enforced));
        let (gpu, gpu_quotas) = (config.gpus(), [("T4".into(), 2000)].into());
        let auditor = Auditor::new(&[("gpu-milli", gpu)]).with_gpus(gpu);
        let mut rig = Rig::new(
            config,
            auditor,
            rules([("a", QueueRules { gpu_quotas, ..Default::default() })]),
        );
        let size = slots(8).with(gpu, 8000);
        let node = rig.handle.add_node(&NodeSpec::new(size.clone()).gpu_model("T4")).unwrap();
        rig.auditor.add_machine(
            node,
            Machine { size, gpu_model: Some("T4".into()), ..Machine::default() },
        );
        rig.rest();
        let (app, size) = (rig.app("a", None), SLOT.with(gpu, 1000));
        rig.ask(app, AskSpec::new(size.clone()), Request { size, count: 8, ..Request::default() });
        rig.rest();
        rig.violations().to_vec()
    };
    assert_eq!(violations(2000), []);
    assert!(matches!(violations(3000)[..], [Violation::AboveGpuQuota { held: 3000, .. }]));
    assert!(matches!(violations(1000)[..], [Violation::WaitsForNothing { .. }]));
}

#[test]
fn a_growth_that_nobody_asked_for_or_that_overcommits() {
    let violations = |room, told| {
        let mut rig =
            Rig::new(one_leaf(), Auditor::new(&[]), rules([("a", QueueRules::default())]));
        rig.node(0, slots(4), slots(room));
        rig.app_asking("a", 1);
        let id = rig.turn(0)[0].id();
        rig.handle.resize(id, slots(3)).unwrap();
        rig.auditor.resize(id, &slots(told));
        rig.turn(0);
        rig.violations().to_vec()
    };
    assert_eq!(violations(4, 3), []);
    assert!(matches!(violations(4, 2)[..], [Violation::ResizedUnasked(_)]));
    assert!(matches!(violations(2, 3)[..], [Violation::Overcommit { .. }]));
}

#[test]
fn a_label_or_an_expiry_that_nobody_asked_for() {
    let mut rig = Rig::new(one_leaf(), Auditor::new(&[]), rules([("a", QueueRules::default())]));
    let node = rig.node(0, SLOT, SLOT);
    rig.handle.set_label(node, "").unwrap();
    rig.turn(0);
    let app = rig
        .handle
        .submit(&AppSpec::new().queue("a").lifetime(Duration::from_secs(1)), Time::ZERO)
        .unwrap();
    rig.auditor.submit(app, "a");
    rig.turn(0);
    _ = rig.shards[0].pass(Time::from_millis(1000));
    rig.turn(0);
    assert_eq!(
        rig.violations(),
        [Violation::LabelledUnasked(node), Violation::ExpiredUnasked(app)]
    );
}
