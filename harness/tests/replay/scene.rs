//! What the tests share.

use std::cell::Cell;
use std::process::{Command, Output};

use allotter::Config;
use allotter_harness::cluster::Cluster;
use allotter_harness::input::{Problem, Size, Trace, read_trace};
use allotter_harness::replay::{self, Job, Replay, Scenario, Tasks};
use tempfile::NamedTempFile;

pub fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

/// For nodes that have `yarn.io/gpu`.
pub fn read(bytes: impl AsRef<[u8]>) -> Result<Trace, Problem> {
    read_trace(
        file(bytes).path(),
        &allotter_harness::input::Context {
            types: ["yarn.io/gpu".into()].into(),
            ..Default::default()
        },
    )
}

pub fn warnings(trace: &Trace) -> String {
    trace.warnings.iter().map(|it| format!("{:?} {}\n", it.line, it.cause)).collect()
}

#[track_caller]
pub fn assert_refused(text: impl AsRef<[u8]>, line: Option<u64>, cause: &str) {
    let problem = read(text).unwrap_err();
    assert!(problem.line == line && problem.cause.contains(cause), "{problem}");
}

/// Each stage is a number of tasks and their length in seconds.
pub fn job(name: &str, submit_second: u64, stages: &[(u64, u64)]) -> Job {
    let stage =
        |&(count, seconds): &(u64, u64)| vec![Tasks::new(count, Size::SLOT, seconds * 1000)];
    Job::new(name.into(), submit_second * 1000, stages.iter().map(stage).collect())
}

pub fn trace(jobs: impl Into<Vec<Job>>) -> Trace {
    Trace::of_jobs(jobs.into())
}

/// Nodes that hold one container each.
pub fn slots(nodes: usize) -> Cluster {
    Cluster::uniform(nodes, &Size::new(1024, 2))
}

#[track_caller]
pub fn replay_under(config: Config, trace: &Trace, cluster: &Cluster) -> Replay {
    let (scenario, done) = (Scenario { name: String::new(), config, cluster }, Cell::new(0));
    let mut replay = replay::run(trace, &scenario, |more| done.set(done.get() + more)).unwrap();
    assert_eq!(replay.report.violations.examples(), []);
    assert_eq!(
        done.get(),
        trace.jobs.iter().chain(trace.widest.iter().flatten()).map(Job::containers).sum::<u64>()
    );
    replay.report.wall_ms = 0;
    replay
}

#[track_caller]
pub fn replay(trace: &Trace, cluster: &Cluster) -> Replay {
    replay_under(replay::default_config(), trace, cluster)
}

/// Runs the command at the repository's root. Each `{}` stands for the next of `paths`.
pub fn allotter(arguments: &str, paths: &[&std::path::Path]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_allotter"));
    let mut paths = paths.iter();
    for word in arguments.split_whitespace() {
        command.arg(if word == "{}" { paths.next().unwrap().as_os_str() } else { word.as_ref() });
    }
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).output().unwrap()
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[track_caller]
pub fn json(output: &Output) -> serde_json::Value {
    assert!(output.status.success(), "{}", text(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
