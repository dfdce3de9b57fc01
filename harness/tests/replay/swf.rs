//! An SWF log gives the same gangs however it was saved, and its header gives the cluster.

use crate::scene::{allotter, assert_refused, file, json, read, text};

const HEADER: &str = "; Computer: a test\n; MaxNodes: 2 (of two processors)\n; MaxProcs: 4\n;\n";

fn row(job: u32, submit: u64, run: i64, given: i64, asked: i64, estimate: i64) -> String {
    format!("  {job} {submit} 0 {run} {given} 1.5 -1 {asked} {estimate} -1 1 7 3 -1 -1 -1 -1 -1\n")
}

/// The second must wait for the first, and the third can pass it.
fn log() -> String {
    [HEADER, &row(1, 0, 100, 3, -1, 100), &row(2, 1, 50, 4, 4, 60), &row(3, 2, 20, 2, 1, 30)]
        .concat()
}

#[test]
fn the_way_it_was_saved_makes_no_difference() {
    let (log, clean) = (log(), read(log()).unwrap());
    assert_eq!(clean.jobs.iter().map(|it| it.containers()).collect::<Vec<_>>(), [3, 4, 1]);
    for text in [
        format!("\u{feff}{log}"),
        log.replace('\n', "\r\n"),
        log.replace('\n', "\r"),
        log.replace('\n', " \n\n"),
        log.replace(' ', "\t"),
        log.trim_end().into(),
        format!("{log}; the end\n"),
    ] {
        let trace = read(&text).unwrap();
        assert_eq!((&trace.jobs, trace.processors), (&clean.jobs, Some(4)), "{text:?}");
    }
}

#[test]
fn rows_that_cannot_count_are_counted_in_a_note() {
    let more = [
        row(4, 3, -1, 1, 1, 9),
        row(5, 3, 0, 1, 1, 9),
        row(6, 3, 5, 1, 1, -1),
        row(7, 3, 5, 5, 5, 9),
    ];
    let trace = read(log() + &more.concat() + &row(8, 3, 20, 1, 1, 9)).unwrap();
    assert_eq!(trace.jobs.len(), 4);
    let notes = trace.notes.join("\n");
    for part in
        ["2 that never ran", "1 that had no estimate", "1 that were wider", "cut to it, in 1 job"]
    {
        assert!(notes.contains(part), "{notes}");
    }
}

#[test]
fn the_parts_of_a_job_that_was_swapped_out_do_not_count_again() {
    let part = row(3, 2, 10, 2, 1, 30).replace(" 1 7 3 ", " 2 7 3 ");
    assert_eq!(read(log() + &part).unwrap().jobs, read(log()).unwrap().jobs);
}

#[test]
fn a_bad_row_or_header_is_named_by_its_line() {
    assert_refused(log() + "9 9 9\n", Some(8), "has 3 fields");
    assert_refused(log().replace(" 50 ", " soon "), Some(6), "field 4");
    assert_refused(log().replace(" 50 ", " NaN "), Some(6), "field 4");
    assert_refused(
        log().replace("MaxProcs: 4", "MaxProcs: many"),
        Some(3),
        "no number of processors",
    );
}

#[test]
fn the_header_gives_the_cluster_and_the_option_the_policy() {
    let log = file(log());
    for (backfill, mean_wait_ms) in [("off", (99_000 + 148_000) / 3), ("easy", 99_000 / 3)] {
        let report =
            json(&allotter(&format!("replay {{}} --json --backfill {backfill}"), &[log.path()]));
        assert_eq!(
            (&report["nodes"], &report["wait_ms"]["mean"]),
            (&4.into(), &mean_wait_ms.into())
        );
        assert_eq!(report["queues"].as_array().unwrap().len(), 1);
    }
    let report = json(&allotter("replay {} --json", &[log.path()]));
    let mean = report["bounded_slowdown"]["mean"].as_f64().unwrap();
    assert!((mean - (1.0 + 149.0 / 50.0 + 1.0) / 3.0).abs() < 1e-9, "{mean}");
}

#[test]
fn a_log_with_no_header_needs_a_count() {
    let log = file(log().replace(HEADER, ""));
    let output = allotter("replay {}", &[log.path()]);
    assert!(!output.status.success() && text(&output.stderr).contains("--nodes"));
    assert_eq!(json(&allotter("replay {} --nodes 4 --json", &[log.path()]))["jobs_finished"], 3);
}
