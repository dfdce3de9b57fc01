//! A SWIM trace gives the same jobs however it was saved, or an error that names the line.

use crate::scene::read;

const CLEAN: &str = "a\t5\t5\t300000000\t0\t10\nb\t9\t4\t1000\t2000000000\t7000\n";

#[test]
fn a_clean_trace() {
    let trace = read(CLEAN).unwrap();
    let jobs = trace.jobs.iter().map(|job| (job.name.as_str(), job.submit_ms, job.containers()));
    assert_eq!(jobs.collect::<Vec<_>>(), [("a", 5000, 4), ("b", 9000, 4)]);
    assert_eq!(trace.warnings, []);
}

#[test]
fn the_way_it_was_saved_makes_no_difference() {
    let clean = read(CLEAN).unwrap().jobs;
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\t\t\n\n \n\t\t\t\t\t\n"),
        CLEAN.replace('\t', " \t "),
        CLEAN.replace('\t', ";"),
        CLEAN.replace('\t', ","),
        CLEAN.replace('\t', "   "),
        CLEAN.replace("300000000", "\"300,000,000\"").replace("7000", "7000.0"),
        format!("# a comment\n{CLEAN}"),
        format!("job\tsubmit\tgap\tinput\tshuffle\toutput\n{CLEAN}"),
        format!("u\tv\tw\tx\ty\tz\n{CLEAN}"),
        "Output,Shuffle,Input,Submit time,Job name\n10,0,300000000,5,a\n7000,2000000000,1000,9,b"
            .into(),
    ] {
        assert_eq!(read(&text).map(|trace| trace.jobs).as_ref(), Ok(&clean), "{text:?}");
    }
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(to_bytes).collect();
        assert_eq!(read(utf16).unwrap().jobs, clean);
    }
}

#[test]
fn a_title_and_a_total_are_skipped_with_a_warning() {
    let trace = read(format!("\nJobs of 1 March\n{CLEAN}Total\t14\t9\t1\t2\t3\n")).unwrap();
    assert_eq!(trace.jobs, read(CLEAN).unwrap().jobs);
    assert_eq!(trace.warnings.iter().map(|it| it.line).collect::<Vec<_>>(), [Some(2), Some(5)]);
}

#[test]
fn a_bad_row_is_named_by_its_line_whether_it_is_first_or_not() {
    for (row, cause) in [
        ("c\t1\t1\t5", "expected 6 columns"),
        ("c\t1\t1\t5\t5\t5\t5", "and found 7"),
        ("c,1,1,5,5,5", "and found 1"),
        ("\"c\t1\t1\t5\t5\t5", "and found 1"),
        ("c\tsoon\t1\t5\t5\t5", "submit second: \"soon\" is not a whole number"),
        ("c\t1\t1\t-5\t5\t5", "input bytes: \"-5\" is negative"),
        ("c\t1\t1\t5\t\t5", "shuffle bytes: \"\" is empty"),
        ("c\t1\t1\t5\t5\t5.3E+10", "output bytes: \"5.3E+10\" is in scientific notation"),
        ("c\t1\t1\t18446744073709551615\t5\t5", "is above the limit"),
    ] {
        for (above, line) in [(String::new(), 1), (format!("{CLEAN}\n\n").replace('\n', "\r\n"), 5)]
        {
            let problem = read(format!("{above}{row}\n{CLEAN}")).unwrap_err();
            assert_eq!(problem.line, Some(line), "{problem}");
            assert!(problem.cause.contains(cause), "{problem}");
        }
    }
}

#[test]
fn a_file_with_no_jobs_is_an_error() {
    for (text, cause) in [
        ("", "the trace is empty"),
        ("\u{feff}\r\n \n", "the trace is empty"),
        ("job\tsubmit\tgap\tinput\tshuffle\toutput\n", "the trace is empty"),
        ("hello\n", "is in no format that Allotter reads"),
        ("\x1f\0\0\0", "binary"),
        ("job\tinput\tgap\tinput\tshuffle\toutput\n", "no column for the submit second"),
    ] {
        let problem = read(text).unwrap_err();
        assert!(problem.cause.contains(cause), "{text:?}: {problem}");
    }
}
