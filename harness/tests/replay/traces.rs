//! What holds for every format: how it is told, gzip, and the limits.

use std::io::Write;

use allotter_harness::input::Format;
use flate2::write::GzEncoder;

use crate::scene::{assert_refused, file, read, warnings};
use crate::{apps, job_table, openb, sls};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn each_format_is_told_from_its_content_however_it_was_saved() {
    for (format, text) in [
        (Format::Apps, &*apps::reply(&[apps::app("")])),
        (Format::Jobs, job_table::CLEAN),
        (Format::Sls, sls::TRACE),
        (Format::Openb, openb::PODS),
        (Format::Swim, "<b>a</b>\t5\t5\t0\t0\t0\n"),
    ] {
        let clean = read(text).unwrap();
        assert_eq!((clean.format, warnings(&clean)), (format, String::new()));
        let windows = format!("\u{feff}\n{text}").replace('\n', "\r\n");
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (first, second) = text.as_bytes().split_at(9);
        let joined = [gzip(first), gzip(second)].concat();
        for bytes in [windows.into_bytes(), gzip(&utf16), utf16, joined] {
            assert_eq!(read(bytes).unwrap().jobs, clean.jobs, "{format}");
        }
    }
}

#[test]
fn what_is_no_trace_is_refused_by_name() {
    for (text, cause) in [
        (r#"{"num_nodes": 2, "num_jobs": 1, "workloads": []}"#, "is a SYNTH workload"),
        (r#"{"jobID": "job_1", "mapTasks": []} {"jobID": "job_2"}"#, "is a Rumen trace"),
        (r#"{"rack": "r", "nodes": []}"#, "give it to --nodes"),
        (openb::NODES, "give it to --nodes"),
        (r#"{"RemoteException": {"message": "who are you"}}"#, "no list of apps: \"who are you"),
        (r#"{"clusterInfo": {}}"#, "is JSON, and no known trace"),
        ("<?xml version=\"1.0\"?><apps/>", "Accept: application/json"),
        (r#"{"apps": null}"#, "the trace is empty"),
        ("[]", "the trace is empty"),
    ] {
        assert_refused(text, None, cause);
    }
}

#[test]
fn a_broken_file_is_not_read_in_part() {
    let packed = gzip(job_table::CLEAN.as_bytes());
    assert_refused(&packed[..packed.len() - 9], None, "is a broken gzip file");
    let whole_lines = sls::TRACE.lines().count() as u64;
    assert_refused(format!("{}{{\"job.tasks\": [", sls::TRACE), Some(whole_lines + 1), "cut short");
    assert_refused(format!("// saved\n{}", sls::TRACE), Some(1), "is not valid JSON at column 1");
}

#[test]
fn past_a_limit_the_file_is_refused_at_once() {
    let header = "submit,duration,tasks,queue\n";
    let rows = "0,1,600000000,a\n".repeat(2);
    assert_refused(format!("{header}{rows}"), Some(3), "limit of 1000000000 containers");
    assert_refused(format!("{header}0,1,1,{}", "a.".repeat(65)), Some(2), "limit of 64 levels");
    assert_refused(r#"{"job.count": 1e9, "job.tasks": [{"duration.ms": 1}]}"#, Some(1), "limit");

    let huge = file("");
    huge.as_file().set_len(513 << 20).unwrap();
    let problem =
        allotter_harness::input::read_trace(huge.path(), &Default::default()).unwrap_err();
    assert_eq!(problem.cause, "is above the limit of 512 MiB");
}

#[test]
fn deep_nesting_takes_no_stack() {
    let deep = format!(r#", "extra": {}{}"#, "[".repeat(200_000), "]".repeat(200_000));
    assert_eq!(read(apps::reply(&[apps::app(&deep)])).unwrap().jobs.len(), 1);
}

#[test]
fn names_that_look_alike_draw_a_warning() {
    for other in ["JOSÉ", "josé.", "jose\u{301}", "ｊｏｓé"] {
        let trace = read(format!("submit,duration,user\n0,1,josé\n0,1,{other}\n")).unwrap();
        assert!(warnings(&trace).contains("count as two users"), "{other}");
    }
}

#[test]
fn windows_1252_and_utf_16_with_no_mark_are_told_how_to_be_saved() {
    let clean = "submit,duration,user\n0,1,müller\n0,1,möller\n";
    let windows: Vec<u8> = clean.chars().map(|it| it as u8).collect();
    let [little, big]: [Vec<u8>; 2] = [u16::to_le_bytes, u16::to_be_bytes]
        .map(|bytes| clean.encode_utf16().flat_map(bytes).collect());
    for saved in [windows, little, big] {
        assert!(read(saved).unwrap_err().cause.contains("save it as UTF-8"));
    }
}
