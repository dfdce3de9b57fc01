//! What `sacct` prints gives the same gangs under any of its options, or advice.

use allotter_harness::input::Size;

use crate::scene::{assert_refused, read};

const CLEAN: &str = "\
JobID|JobName|User|Partition|Submit|Start|End|Elapsed|Timelimit|State|NNodes|AllocTRES
7|train|ann|gpu|2026-01-01T08:00:00|2026-01-01T08:01:00|2026-01-02T09:01:00|1-01:00:00|2-00:00:00|COMPLETED|2|cpu=16,gres/gpu=8,mem=64G,node=2
7.batch|batch|||2026-01-01T08:01:00|2026-01-01T08:01:00|2026-01-02T09:01:00|1-01:00:00||COMPLETED|1|cpu=8,mem=32G,node=1
8|queued|bob|cpu|2026-01-01T08:02:00|None|2026-01-01T08:03:00|00:00:00|10:00|CANCELLED by 1000|1|
9_1|sweep|bob|cpu|2026-01-01T08:05:00|2026-01-01T08:05:00|Unknown|00:30:00|UNLIMITED|RUNNING|1|cpu=1,mem=500M,node=1
";

#[test]
fn a_job_is_a_gang_of_its_nodes() {
    let trace = read(CLEAN).unwrap();
    let [train, sweep] = &trace.jobs[..] else { panic!("{:?}", trace.jobs) };
    let tasks = &train.stages[0][0];
    assert_eq!(
        (train.user.as_str(), train.queue.as_deref(), train.containers()),
        ("ann", Some("gpu"), 2)
    );
    assert_eq!(tasks.size, Size::new(32_768, 8).with("gpu-milli", 4000));
    assert_eq!((tasks.is_gang, tasks.estimate_ms), (true, Some(48 * 3_600_000)));
    assert_eq!((sweep.submit_ms, sweep.stages[0][0].estimate_ms), (300_000, None));
    let notes = trace.notes.join("\n");
    for part in ["1 that were steps", "1 that never ran", "so far: 1"] {
        assert!(notes.contains(part), "{notes}");
    }
}

#[test]
fn its_options_and_the_way_it_was_saved_make_no_difference() {
    let clean = read(CLEAN).unwrap().jobs;
    let (heading, rows) = CLEAN.split_once('\n').unwrap();
    for text in [
        CLEAN.replace('\n', "|\n"),
        CLEAN.replace('|', "^|^"),
        CLEAN.replace('|', "\t"),
        CLEAN.replace('\n', "|\n").replace('|', "\t"),
        format!("Slurm export\n[ann@login ~]$ sacct -P\n{CLEAN}"),
        format!("{}{CLEAN}", CLEAN.replace("00:30:00", "00:20:00")),
        CLEAN.replace('|', ";"),
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}\n\n"),
        format!("$ sacct -P\n{CLEAN}"),
        format!("{heading}\n{CLEAN}"),
        format!("{}\n{rows}", heading.to_lowercase()),
        CLEAN.replace("train", "cat a | grep b | wc"),
        CLEAN.replace("train", "\"an open quote"),
    ] {
        assert_eq!(read(&text).map(|trace| trace.jobs).as_ref(), Ok(&clean), "{text:?}");
    }
}

#[test]
fn a_bar_that_could_be_in_two_cells_is_refused_with_advice() {
    let text =
        "JobID|JobName|User|Comment|Submit|Elapsed|NCPUS\n1|a|b|c|d|2026-01-01T08:00:00|01:00|1\n";
    assert_refused(text, Some(2), "--delimiter");
}

#[test]
fn what_cannot_be_read_says_how_to_export_it() {
    assert_refused(CLEAN.replace("Submit", "Eligible"), Some(1), "no column Submit");
    assert_refused(CLEAN.split_once('\n').unwrap().1, None, "--noheader");
    assert_refused(
        "JobID    JobName  Submit  Elapsed NCPUS\n------ ---- \n",
        Some(1),
        "--parsable2",
    );
    assert_refused(CLEAN.replace("1-01:00:00|2", "a day|2"), Some(2), "elapsed");
}

#[test]
fn a_name_that_looks_like_a_comment_is_a_name() {
    let rest = "|2026-01-01T08:00:00|01:00|1\n";
    let trace = read(format!("JobName|JobID|Submit|Elapsed|NCPUS\n#1|1{rest}$x|2{rest}")).unwrap();
    assert_eq!(trace.jobs.len(), 2);
    assert!(trace.notes.concat().contains("NNodes"));
}
