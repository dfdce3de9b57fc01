//! Marks against a drain.

use std::sync::Arc;

use allotter::internals::DirtySet;
use allotter_loom_tests::explore::{Note, outcomes, outcomes_within, spawn_on};

fn drained(set: &DirtySet) -> Vec<u32> {
    let mut indices = Vec::new();
    set.drain(&mut indices);
    indices
}

#[test]
fn each_mark_is_drained_once() {
    // Under loom a word has two bits: 0 and 1 share one, and 4 is in a segment not yet made.
    let seen_early = outcomes_within(3, || {
        let set = Arc::new(DirtySet::default());
        let first = spawn_on(&set, |set| set.mark(0));
        let second = spawn_on(&set, |set| [1, 4].into_iter().for_each(|index| set.mark(index)));
        let early = drained(&set);
        first.join().unwrap();
        second.join().unwrap();

        let mut all = [early.clone(), drained(&set)].concat();
        all.sort_unstable();
        assert_eq!(all, [0, 1, 4]);
        early.len()
    });
    assert_eq!(seen_early, [0, 1, 2, 3]);
}

#[test]
fn the_last_drain_of_an_index_sees_what_its_marker_wrote() {
    let last_read = outcomes(|| {
        let state = Arc::new((DirtySet::default(), Note::default()));
        state.0.mark(1);
        let marker = spawn_on(&state, |(set, note)| {
            note.write(7);
            set.mark(1);
        });
        let read_if_marked = || drained(&state.0).contains(&1).then(|| state.1.read());
        let early = read_if_marked();
        marker.join().unwrap();
        read_if_marked().or(early)
    });
    assert_eq!(last_read, [Some(7)]);
}

#[test]
fn a_finished_mark_is_found_while_another_of_the_same_word_is_under_way() {
    let found = outcomes(|| {
        let set = Arc::new(DirtySet::default());
        let slow = spawn_on(&set, |set| set.mark(0));
        set.mark(1);
        let found = drained(&set).contains(&1);
        slow.join().unwrap();
        found
    });
    assert_eq!(found, [true]);
}
