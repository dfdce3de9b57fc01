//! What the models and the freeze tests of gangs share.

use std::time::Duration;

use allotter::{AppId, AppSpec, AskId, AskSpec, Constraint, Event, GangSpec, Handle, Time};

use crate::host::{Host, slots};

/// Longer than a shard waits for another.
pub const TIMEOUT: Duration = Duration::from_secs(100);

/// Submits an app with one gang of `count` slots.
pub fn submit_gang(handle: &Handle, queue: &str, count: u32) -> (AppId, AskId) {
    let app = handle.submit(&AppSpec::new().queue(queue), Time::ZERO).unwrap();
    let members = AskSpec::new(slots(1)).count(count).estimate(TIMEOUT);
    (app, handle.ask_gang(app, &GangSpec::new().members(members), Time::ZERO).unwrap()[0])
}

/// Submits an app that wants two slots, and may have one in each rack.
pub fn submit_spread(handle: &Handle) -> AppId {
    let app = handle.submit(&AppSpec::new(), Time::ZERO).unwrap();
    let ask = AskSpec::new(slots(1)).count(2).constraint(Constraint::max_per("rack", 1));
    handle.ask(app, &ask, Time::ZERO).unwrap();
    app
}

/// The size of each gang whose start is among `events`.
pub fn starts<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<usize> {
    let size = |event: &Event| match event {
        Event::GangStarted(members) => Some(members.len()),
        _ => None,
    };
    events.into_iter().filter_map(size).collect()
}

/// How many containers the hosts have been granted, and the gangs that they were told are whole.
pub fn told(hosts: &[Host]) -> (usize, Vec<usize>) {
    (hosts.iter().map(Host::granted).sum(), starts(hosts.iter().flat_map(|it| &it.events)))
}
