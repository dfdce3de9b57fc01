//! Two shards race for the last of a shortfall, a surplus or an app's reservations. Each counts
//! its hold, looks at the sum, and backs off if that is too much. These are the steps of a hold, on the
//! engine's quota.

use std::sync::Arc;

use allotter::Resources;
use allotter::internals::Quota;
use allotter_loom_tests::explore::{Note, outcomes, spawn_on};

const ONE: Resources = Resources::new(1, 0);

struct Race {
    holds: Quota,
    /// What each shard has published of its kills or grants.
    usage: [Note; 2],
}

#[derive(Clone, Copy)]
enum Look {
    /// At the sum, before it counts its own.
    TooEarly,
    /// At the usage and then at the sum, once.
    Once,
    /// At the usage again after the sum, as a shard does.
    Again,
}

/// Tells whether the shard acted. It then publishes that, and returns its hold.
fn contend(race: &Race, shard: usize, look: Look) -> bool {
    let (mut held, rival) = (Resources::ZERO, &race.usage[1 - shard]);
    let sum = || race.holds.used_in_order().memory_mb();
    let early = matches!(look, Look::TooEarly).then(|| sum() + 1);
    race.holds.take(&ONE, &mut held);
    let first_seen = rival.read();
    let counted = early.unwrap_or_else(sum);
    let acts = counted + if matches!(look, Look::Once) { first_seen } else { rival.read() } <= 1;
    race.usage[shard].write(acts.into());
    assert_eq!(race.holds.give_back(&ONE, &mut held), 0);
    acts
}

fn winners(look: Look) -> Vec<[bool; 2]> {
    outcomes(move || {
        let race = Arc::new(Race { holds: Quota::default(), usage: Default::default() });
        let first = spawn_on(&race, move |race| contend(race, 0, look));
        let second = contend(&race, 1, look);
        [first.join().unwrap(), second]
    })
}

#[test]
fn at_most_one_acts() {
    assert_eq!(winners(Look::Again), [[false, false], [false, true], [true, false]]);
}

#[test]
fn with_a_weaker_look_both_can_act() {
    assert!(winners(Look::TooEarly).contains(&[true, true]));
    assert!(winners(Look::Once).contains(&[true, true]));
}
