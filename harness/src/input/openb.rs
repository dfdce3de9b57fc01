//! Alibaba's openb lists of pods and of nodes.

use std::path::Path;

use allotter::Resources;

use super::named_columns::{Record, Schema};
use super::size::GPU;
use super::text::Source;
use super::trace::{Jobs, MAX_SECONDS};
use super::{Problem, Size};
use crate::pack::{DEVICE, GpuNode, Pod};
use crate::replay::{Job, Tasks};

pub(super) const MAX_DEVICES: u64 = 64;
/// How long the pods of a list with no times run.
const UNTIMED_MS: u64 = 3_600_000;

pub(super) const PODS: Schema = Schema {
    required: &["cpu_milli", "memory_mib", "num_gpu", "gpu_milli"],
    optional: &["name", "gpu_spec", "qos", "creation_time", "deletion_time", "scheduled_time"],
    aliases: &[],
};
pub(super) const NODES: Schema = Schema {
    required: &["cpu_milli", "memory_mib", "gpu"],
    optional: &["sn", "model"],
    aliases: &[],
};

pub fn read_pods(path: &Path) -> Result<Vec<Pod>, Problem> {
    PODS.open(&Source::read(path)?)?.read(pod)
}

/// Each pod is a job of one container and no master. Its class of service stands for its user.
pub(super) fn read_jobs(source: &Source<'_>, jobs: &mut Jobs) -> Result<(), Problem> {
    let table = PODS.open(source)?;
    let is_timed = table.has("creation_time") || table.has("deletion_time");
    if !is_timed {
        source
            .warn("the list has no times, so every pod arrives at 0 and runs for an hour", || None);
    }
    let read = |row: &Record<'_>| {
        let Pod { milli_cpu, memory_mb, milli_gpu, models } = pod(row)?;
        let (submit_ms, length_ms) = if is_timed { times(row)? } else { (0, UNTIMED_MS) };
        let class = row.text("qos").to_uppercase();
        let tasks = Tasks {
            gpu_models: models,
            is_opportunistic: class == "BE",
            ..Tasks::new(1, size(memory_mb, milli_cpu, milli_gpu), length_ms)
        };
        let mut job = Job::new(row.name("name"), submit_ms, vec![vec![tasks]]);
        job.master = None;
        job.user = Some(class).filter(|it| !it.is_empty()).unwrap_or(job.user);
        jobs.push(job)
    };
    table.read(read).map(drop)
}

/// A pod that was never scheduled runs for as long as it existed.
fn times(row: &Record<'_>) -> Result<(u64, u64), String> {
    let millis = |column| row.number(column, MAX_SECONDS).map(|seconds| seconds * 1000);
    let start =
        if row.text("scheduled_time").is_empty() { "creation_time" } else { "scheduled_time" };
    let length = millis("deletion_time")?.checked_sub(millis(start)?);
    Ok((millis("creation_time")?, length.ok_or(format!("deletion_time is before {start}"))?))
}

fn pod(row: &Record<'_>) -> Result<Pod, String> {
    let (devices, share) = (row.number("num_gpu", MAX_DEVICES)?, row.number("gpu_milli", DEVICE)?);
    if (devices == 0) != (share == 0) || (devices > 1 && share < DEVICE) {
        return Err(format!(
            "num_gpu {devices} with gpu_milli {share}: a pod has no GPU, a share of one, or whole ones"
        ));
    }
    let models = row.text("gpu_spec").split('|').map(model_name).filter(|name| !name.is_empty());
    Ok(Pod {
        milli_cpu: row.number("cpu_milli", Resources::MAX_AMOUNT)?,
        memory_mb: row.number("memory_mib", Resources::MAX_AMOUNT)?,
        milli_gpu: devices * share,
        models: models.collect(),
    })
}

pub fn read_gpu_nodes(path: &Path) -> Result<Vec<GpuNode>, Problem> {
    NODES.open(&Source::read(path)?)?.read(gpu_node)
}

fn gpu_node(row: &Record<'_>) -> Result<GpuNode, String> {
    Ok(GpuNode {
        milli_cpu: row.number("cpu_milli", Resources::MAX_AMOUNT)?,
        memory_mb: row.number("memory_mib", Resources::MAX_AMOUNT)?,
        devices: row.number("gpu", MAX_DEVICES)?,
        model: model_name(row.text("model")),
    })
}

fn size(memory_mb: u64, milli_vcores: u64, milli_gpu: u64) -> Size {
    Size { memory_mb, milli_vcores, ..Size::default() }.with(GPU, milli_gpu)
}

/// The two files need not agree on letter case.
pub(super) fn model_name(text: &str) -> String {
    text.trim().to_uppercase()
}
