//! Racing to fill a box, alone and as a segment of an array.

use std::sync::Arc;

use allotter::internals::{OnceBox, Segmented};
use allotter_loom_tests::explore::{Note, outcomes, spawn_on};

#[test]
fn all_get_the_same_finished_value_and_each_value_is_dropped() {
    let seen = outcomes(|| {
        let (cell, alive) = (Arc::new(OnceBox::default()), Arc::new(()));
        let fillers = [1, 2].map(|number| {
            let alive = alive.clone();
            spawn_on(&cell, move |cell| cell.get_or_init(|| (number, alive)).0)
        });
        let early = cell.get().map(|value| value.0);
        let [first, second] = fillers.map(|filler| filler.join().unwrap());
        drop(cell);
        assert_eq!(Arc::strong_count(&alive), 1);
        (early, first, second)
    });
    assert_eq!(seen, [(None, 1, 1), (None, 2, 2), (Some(1), 1, 1), (Some(2), 2, 2)]);
}

#[test]
fn no_write_is_lost_while_two_threads_make_the_same_segment() {
    let contents = outcomes(|| {
        let array = Arc::new(Segmented::<Note>::default());
        let other = spawn_on(&array, |array| array.at(2).write(20));
        array.at(3).write(30);
        other.join().unwrap();
        [0, 2, 3, 4].map(|index| array.get(index).map(Note::read))
    });
    assert_eq!(contents, [[None, Some(20), Some(30), Some(0)]]);
}
