//! A preemption needs a warning that is still in force.

use allotter::{Container, Event, ReleaseReason, Time};
use allotter_harness::audit::Violation;

use crate::scene::Scene;

const WARN: fn(Container) -> Event = |it| Event::PreemptionWarning(it, Time::ZERO);
const SPARE: fn(Container) -> Event = Event::PreemptionWithdrawn;
const KILL: fn(Container) -> Event = |it| Event::Released(it, ReleaseReason::Preempted);

fn violations(history: &[fn(Container) -> Event]) -> Vec<Violation> {
    let mut scene = Scene::unlimited(1);
    scene.add_node(0, 1);
    scene.app_asking(1);
    let victim = scene.run_and_show(0)[0];
    scene.show(&history.iter().map(|event| event(victim)).collect::<Vec<_>>());
    scene.violations()
}

#[test]
fn a_warned_kill_is_accepted() {
    assert_eq!(violations(&[WARN, SPARE, WARN, KILL]), []);
}

#[test]
fn an_unwarned_kill_and_a_needless_warning_are_caught() {
    for history in [&[KILL][..], &[SPARE], &[WARN, SPARE, KILL]] {
        assert!(matches!(violations(history)[..], [Violation::NotWarned(_)]));
    }
    assert!(matches!(violations(&[WARN, WARN])[..], [Violation::WarnedInVain(_)]));
}
