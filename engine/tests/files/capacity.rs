use allotter::files::WarningKind::{Ignored, Misplaced, Suspicious, YarnRefuses};
use allotter::files::{FileError, Loaded};
use allotter::{AppSpec, Error};

use super::support::*;
use crate::fixture::of_user;

/// It fills lines 2 to 4.
const HALVES: &str = "root.queues=a, b;root.a.capacity=50;root.b.capacity=50";

fn try_capacity(pairs: &str) -> Result<Loaded, FileError> {
    read(&properties("yarn.scheduler.capacity.", pairs))
}

fn halves(more: &str) -> Loaded {
    try_capacity(&format!("{HALVES};{more}")).unwrap()
}

#[test]
fn percentages_weights_and_amounts() {
    for (a, b, guarantees) in [
        ("25", "75.0", (25_600, 76_800)),
        ("1w", "3w", (25_600, 76_800)),
        ("[memory=10Gi,vcores=2]", "[memory=1024, vcores=1]", (10_240, 1024)),
        ("${yarn.scheduler.capacity.root.b.capacity}", "50", (51_200, 51_200)),
    ] {
        let loaded =
            try_capacity(&format!("root.queues=a,b;root.a.capacity={a};root.b.capacity={b}"))
                .unwrap();
        let cluster = started(&loaded);
        assert_eq!((cluster.guarantee("a"), cluster.guarantee("b")), guarantees, "{a}");
        assert_eq!(loaded.warnings(), []);
    }
}

#[test]
fn maxima_and_limits_on_masters_are_yarns() {
    for (more, max, am_limit) in [
        ("root.a.maximum-capacity=-1", 102_400, 10_240),
        ("root.a.maximum-capacity=20", 20_480, 5120),
        ("root.a.maximum-capacity=0", 0, 5120),
        ("root.maximum-capacity=80;root.a.maximum-capacity=75", 61_440, 6144),
        ("root.a.maximum-capacity=[memory=60000,vcores=1]", 102_400, 10_240),
        ("root.maximum-am-resource-percent=0.5", 102_400, 10_240),
        ("maximum-am-resource-percent=10", 102_400, 1_024_000),
    ] {
        let cluster = started(&halves(more));
        assert_eq!((cluster.max("a").0, cluster.am_limit("a")), (Some(max), am_limit), "{more}");
        assert_eq!(
            (cluster.max("root").0, cluster.guarantee("a")),
            (Some(102_400), 51_200),
            "{more}"
        );
    }
}

#[test]
fn each_setting_that_does_not_count_is_named() {
    for (more, kind, line, words) in [
        ("root.a.capcity=1", Ignored, 5, "did you mean capacity?"),
        ("root.c.capacity=1", Ignored, 5, "c is not listed in root.queues"),
        ("root.a.capacity=50.0", Ignored, 3, "set again at line 5"),
        ("root.a.acl_submit_applications=ann", Ignored, 5, "yarn.acl.enable"),
        ("maximum-aplications=1", Ignored, 5, "did you mean yarn.scheduler.capacity.maximum-app"),
        ("root.user-limit-factor=2", Misplaced, 5, "only a leaf reads it"),
        ("a.state=STOPPED", Misplaced, 5, "starts with root."),
        ("maximum-am-resource-percent=10", Suspicious, 5, "it is a fraction"),
        ("root.queues=a,b,c", Suspicious, 5, "root.c has no capacity"),
        ("root.ordering-policy=fair", YarnRefuses, 5, "is for leaves"),
        ("root.a.capacity=1w", YarnRefuses, 2, "mix percentages, weights"),
        ("root.state=STOPPED;root.a.state=RUNNING", YarnRefuses, 6, "parent is STOPPED"),
        ("root.a.maximum-allocation-mb=16384", YarnRefuses, 5, "above the maximum-allocation"),
        ("root.gone.accessible-node-labels.x.capacity=100", YarnRefuses, 2, "for the label x"),
        ("root.a.user-settings.ann.weight=2", YarnRefuses, 5, "the weight 2 of ann"),
        ("queue-mappings=u:ann:c", YarnRefuses, 5, "names no queue"),
        ("queue-mappings=u:%user:a.%user", YarnRefuses, 5, "beneath a leaf"),
    ] {
        assert_warns(&halves(more), kind, line, words);
    }
}

#[test]
fn what_is_unclear_is_an_error() {
    assert_fails(try_capacity("root.a.capacity=100"), None, "root.queues is not set");
    for (more, line, cause) in [
        ("root.b.capacity=40", 2, "total 90, not 100"),
        ("root.b.capacity=half", 5, "is not a number"),
        ("root.b.capacity=${half}", 5, "a reference in it has no value"),
        ("root.b.state=PAUSED", 5, "RUNNING or STOPPED"),
        ("queue-mappings=ann:a", 5, "u:USER:QUEUE"),
        ("queue-mappings=u:ann:%nothing", 5, "unknown variable"),
    ] {
        assert_fails(try_capacity(&format!("{HALVES};{more}")), line, cause);
    }
}

#[test]
fn mappings_place_apps_and_create_queues() {
    let loaded = halves(
        "root.b.auto-create-child-queue.enabled=true;root.b.leaf-queue-template.capacity=10;\
         queue-mappings=u:ann:a, u:%user:b.%user",
    );
    let cluster = started(&loaded);
    assert_eq!(loaded.warnings(), []);
    assert_eq!(cluster.place(of_user("ann")).unwrap(), "root.a");
    assert_eq!(cluster.place(of_user("bob")).unwrap(), "root.b.bob");
    assert_eq!(cluster.guarantee("b.bob"), 5120);
}

#[test]
fn json_rules_skip_reject_and_fall_back() {
    let cluster = started(&halves(
        r#"mapping-rule-format=json;mapping-rule-json={"rules": [
            {"type": "user", "matches": "*", "policy": "setDefaultQueue", "value": "root.b"},
            {"type": "application", "matches": "miner", "policy": "reject"},
            {"type": "user", "matches": "*", "policy": "user"},
            {"type": "user", "matches": "*", "policy": "defaultQueue"}]}"#,
    ));
    assert_eq!(cluster.place(of_user("a")).unwrap(), "root.a");
    assert_eq!(cluster.place(of_user("ann")).unwrap(), "root.b");
    assert!(matches!(cluster.place(AppSpec::new().name("miner")), Err(Error::NotPlaced { .. })));
}

#[test]
fn acls_apply_once_they_are_switched_on() {
    let queues = format!("{HALVES};root.acl_submit_applications=ann;root.acl_administer_queue= ");
    let queues = properties("yarn.scheduler.capacity.", &queues);
    for (is_on, admits_bob) in [(false, true), (true, false)] {
        let site = properties("yarn.", &format!("acl.enable={is_on}"));
        let folder = folder(&[("yarn-site.xml", &site), ("capacity-scheduler.xml", &queues)]);
        let cluster = started(&allotter::files::load(&folder).unwrap());
        assert!(cluster.place(of_user("ann").queue("a")).is_ok());
        assert_eq!(cluster.place(of_user("bob").queue("a")).is_ok(), admits_bob);
    }
}
