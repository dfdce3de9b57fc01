//! An app whose lifetime ends while the host finishes it.

use std::time::Duration;

use allotter::{AppSpec, Config, Event, Time};
use allotter_loom_tests::explore::{outcomes_within, spawn};
use allotter_loom_tests::host::{settle, start};

use super::FEWER_PREEMPTIONS;

#[test]
fn either_the_app_expires_or_its_finish_is_accepted() {
    let outcomes = outcomes_within(FEWER_PREEMPTIONS, || {
        let (handle, mut hosts) = start(Config::new(), [1]);
        let app =
            handle.submit(&AppSpec::new().lifetime(Duration::from_secs(1)), Time::ZERO).unwrap();
        settle(&mut hosts);
        let [mut host] = hosts;
        let shard = spawn(move || {
            _ = host.shard.pass(Time::from_millis(1000));
            let has_expired = host.shard.events().any(|it| it == Event::AppExpired(app));
            (has_expired, host)
        });
        let is_finished = handle.finish(app).is_ok();
        (shard.join().unwrap().0, is_finished)
    });
    assert_eq!(outcomes, [(false, true), (true, false)]);
}
