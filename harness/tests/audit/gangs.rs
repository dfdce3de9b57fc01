//! Faults in a gang: the auditor is told of another than the engine has, or is shown altered events.

use allotter::{AskSpec, Config, Event, GangSpec, QueueConfig, ReleaseReason, Time};
use allotter_harness::audit::{GangRequest, QueueRules, Request, Violation};

use crate::rig::{Rig, rules};
use crate::scene::SLOT;

/// On two shards of two slots each, the engine has a gang of three. Gives the violations.
fn audit(
    alter_request: impl Fn(&mut GangRequest),
    alter_events: impl Fn(&mut Vec<Event>),
) -> Vec<Violation> {
    let config = Config::new().shards(2).queue(QueueConfig::new("a"));
    let mut rig = Rig::with_nodes(config, rules([("a", QueueRules::default())]), 2);
    let app = rig.app("a", None);
    let spec = GangSpec::new().members(AskSpec::new(SLOT).count(3));
    let ask = rig.handle.ask_gang(app, &spec, Time::ZERO).unwrap()[0];
    let kinds = vec![(ask, Request { size: SLOT, ..Request::default() }, 3)];
    let mut request = GangRequest { kinds, within: None, replaces_losses: true };
    alter_request(&mut request);
    rig.auditor.gang(app, request);
    let mut events: Vec<_> = (0..6).flat_map(|turn| rig.run(turn % 2)).collect();
    alter_events(&mut events);
    events.iter().for_each(|event| rig.auditor.observe(event));
    rig.auditor.check_settled();
    rig.violations().to_vec()
}

fn has_partial_gang(violations: &[Violation]) -> bool {
    violations.iter().any(|it| matches!(it, Violation::PartialGang { .. }))
}

fn first_grant(events: &[Event]) -> usize {
    events.iter().position(|it| matches!(it, Event::Granted(_))).unwrap()
}

#[test]
fn a_whole_gang_raises_no_alarm() {
    assert_eq!(audit(|_| {}, |_| {}), []);
}

#[test]
fn a_start_below_the_minimum() {
    assert!(has_partial_gang(&audit(|request| request.kinds[0].2 = 4, |_| {})));
}

#[test]
fn members_with_no_start_and_a_start_with_a_member_missing() {
    let no_start = |events: &mut Vec<_>| events.retain(|it| !matches!(it, Event::GangStarted(_)));
    assert!(has_partial_gang(&audit(|_| {}, no_start)));
    assert!(has_partial_gang(&audit(|_| {}, |events| _ = events.remove(first_grant(events)))));
}

#[test]
fn one_member_that_is_released_for_a_gang_that_runs_on() {
    let release = |events: &mut Vec<Event>| {
        let Event::Granted(member) = events[first_grant(events)] else { unreachable!() };
        events.push(Event::Released(member, ReleaseReason::GangBroken));
    };
    assert!(has_partial_gang(&audit(|_| {}, release)));
}

#[test]
fn members_outside_their_domain_or_above_their_most() {
    let is_misplaced =
        |violations: Vec<_>| violations.iter().any(|it| matches!(it, Violation::Misplaced { .. }));
    assert!(is_misplaced(audit(|request| request.within = Some("node"), |_| {})));
    assert!(is_misplaced(audit(|request| request.kinds[0].1.max_per = vec![("node", 1)], |_| {})));
}
