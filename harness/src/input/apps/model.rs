//! Makes an app's tasks from its resource-seconds, since the reply has none.
//!
//! On an idle cluster the job does the memory-seconds that the app did, in the time that it took.

use std::collections::BTreeMap;

use super::history::{Executor, Shape};
use crate::input::Size;
use crate::replay::{Job, Length, Tasks};

/// YARN's default increment of a container.
const STEP_MB: f64 = 1024.0;
/// So that one long app at its widest does not take the replay's whole time.
const MOST_TASKS: u64 = 100_000;
/// The most work that one preempted container loses.
const UNIT_OF_WORK_MS: u64 = 60_000;
/// These give each container back after a short task. The others hold theirs to the end.
const SHORT_TASK_KINDS: [&str; 2] = ["MAPREDUCE", "TEZ"];

pub(super) struct Usage {
    pub(super) launch_ms: u64,
    /// From the master's launch to the end.
    pub(super) run_ms: u64,
    pub(super) memory_seconds: u64,
    pub(super) vcore_seconds: u64,
    pub(super) custom_seconds: Vec<(String, u64)>,
    pub(super) kind: String,
    pub(super) is_managed: bool,
}

/// Without a `shape` it is the narrowest: it holds its mean number of containers throughout.
pub(super) fn job(submit_ms: u64, usage: &Usage, shape: Option<&Shape>) -> Job {
    let run_ms = usage.run_ms.max(1000);
    let seconds = run_ms as f64 / 1000.0;
    let mean_mb = (usage.memory_seconds as f64 / seconds).round().max(1.0);
    let master = usage.is_managed.then(|| Size::new(mean_mb.min(STEP_MB) as u64, 1));
    let (master_mb, master_vcores) =
        master.as_ref().map_or((0.0, 0.0), |it| (it.memory_mb as f64, 1.0));
    let memory_seconds = usage.memory_seconds as f64 - master_mb * seconds;
    let vcore_seconds = usage.vcore_seconds as f64 - master_vcores * seconds;

    let size = size(memory_seconds, vcore_seconds, &usage.custom_seconds);
    let container_ms = (memory_seconds * 1000.0 / size.memory_mb as f64).round() as u64;
    let (stages, least_ms) = match shape {
        _ if mean_mb <= master_mb => (Vec::new(), run_ms),
        None => (vec![vec![tasks(size, container_ms, run_ms, &usage.kind)]], run_ms),
        Some(Shape::MapReduce(phases)) => (phases_of(phases, &size, container_ms), 0),
        Some(Shape::Executors(all)) => {
            (vec![executors(all, usage, [memory_seconds, vcore_seconds])], run_ms)
        }
    };
    Job { master, least_ms, ..Job::new(String::new(), submit_ms, stages) }
}

/// The same work in tasks of about a minute, all asked for at once.
pub(super) fn widest(narrowest: &Job) -> Job {
    let Some(tasks) = narrowest.tasks().next() else { return narrowest.clone() };
    let work_ms = tasks.lengths.iter().map(|it| it.count.saturating_mul(it.ms)).sum::<u64>();
    let count = work_ms.div_ceil(UNIT_OF_WORK_MS).min(MOST_TASKS).max(tasks.at_once.unwrap_or(1));
    if Some(count) == tasks.at_once {
        return narrowest.clone();
    }
    let stages = [vec![Tasks::new(count, tasks.size.clone(), work_ms / count)]].into();
    Job { stages, least_ms: 0, ..narrowest.clone() }
}

/// Tasks whose mean time is not known share the work equally.
fn phases_of(phases: &[(u64, Option<u64>); 2], size: &Size, container_ms: u64) -> Vec<Vec<Tasks>> {
    let even_ms = container_ms / (phases[0].0 + phases[1].0).max(1);
    phases
        .iter()
        .filter(|it| it.0 > 0)
        .map(|&(count, ms)| vec![Tasks::new(count, size.clone(), ms.unwrap_or(even_ms))])
        .collect()
}

/// Each is asked for as long after the first as it came, and has an equal part of the app's resources.
fn executors(
    all: &[Executor],
    usage: &Usage,
    [memory_seconds, vcore_seconds]: [f64; 2],
) -> Vec<Tasks> {
    let end_ms = usage.launch_ms + usage.run_ms;
    let length = |it: &Executor| it.removed_ms.unwrap_or(end_ms).saturating_sub(it.added_ms).max(1);
    let held = all.iter().map(length).sum::<u64>() as f64 / 1000.0;
    let each = |seconds: f64| (seconds / held).round().max(1.0) as u32 as u64;
    let size = Size::new(each(memory_seconds / STEP_MB) * STEP_MB as u64, each(vcore_seconds));
    let size = usage
        .custom_seconds
        .iter()
        .fold(size, |size, (name, all)| size.with(name, each(*all as f64)));
    let first_ms = all.iter().map(|it| it.added_ms).min().unwrap_or(0);
    let mut by_second = BTreeMap::<u64, Vec<Length>>::new();
    all.iter().for_each(|it| {
        by_second
            .entry((it.added_ms - first_ms) / 1000)
            .or_default()
            .push(Length { count: 1, ms: length(it) })
    });
    let tasks = |(second, lengths)| Tasks {
        size: size.clone(),
        lengths,
        delay_ms: second * 1000,
        checkpoint_ms: Some(UNIT_OF_WORK_MS),
        ..Tasks::default()
    };
    by_second.into_iter().map(tasks).collect()
}

/// A container has about one of the scarcest type: a GPU, say, or else a vcore.
fn size(memory_seconds: f64, vcore_seconds: f64, custom_seconds: &[(String, u64)]) -> Size {
    let in_steps = |seconds: f64| (memory_seconds / seconds / STEP_MB).round().max(1.0) * STEP_MB;
    let memory_mb = match custom_seconds.iter().map(|it| it.1).min() {
        Some(scarcest) => in_steps(scarcest as f64),
        None if vcore_seconds < 1.0 => STEP_MB,
        None => in_steps(vcore_seconds),
    };
    let each = |seconds: f64| (seconds * memory_mb / memory_seconds).round().max(1.0);
    let size = Size::new(memory_mb as u64, each(vcore_seconds) as u32 as u64);
    custom_seconds.iter().fold(size, |size, (name, all)| size.with(name, each(*all as f64) as u64))
}

fn tasks(size: Size, container_ms: u64, run_ms: u64, kind: &str) -> Tasks {
    let width = container_ms.div_ceil(run_ms).max(1);
    let has_short_tasks = SHORT_TASK_KINDS.iter().any(|it| it.eq_ignore_ascii_case(kind));
    let waves = if has_short_tasks { (container_ms / width).div_ceil(UNIT_OF_WORK_MS) } else { 1 };
    let count = width.saturating_mul(waves.max(1));
    Tasks {
        at_once: Some(width),
        checkpoint_ms: (!has_short_tasks).then_some(UNIT_OF_WORK_MS),
        ..Tasks::new(count, size, container_ms / count)
    }
}
