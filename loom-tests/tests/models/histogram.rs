//! Reading a histogram while its writer records, and after the writer is gone.

use allotter::LatencyRecorder;
use allotter_loom_tests::explore::{outcomes_within, spawn};

#[test]
fn a_reader_never_loses_or_invents_a_sample() {
    let counts = outcomes_within(3, || {
        let mut recorder = LatencyRecorder::new();
        let reader = recorder.reader();
        // Two in one bucket, and one on a page of its own.
        let writer = spawn(move || [1, 1, 64].into_iter().for_each(|it| recorder.record(it)));
        let early = reader.read();
        writer.join().unwrap();

        let last = reader.read();
        assert_eq!((last.count(), last.max().as_nanos(), last.sum().as_nanos()), (3, 64, 66));
        early.count()
    });
    assert_eq!(counts, [0, 1, 2, 3]);
}
