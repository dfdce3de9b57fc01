//! Alibaba's openb lists of pods and of nodes.

use std::path::Path;

use allotter::Resources;

use super::Problem;
use super::named_columns::{self, Record};
use crate::pack::{DEVICE, GpuNode, Pod};

const MAX_DEVICES: u64 = 64;

pub fn read_pods(path: &Path) -> Result<Vec<Pod>, Problem> {
    named_columns::read(path, &["cpu_milli", "memory_mib", "num_gpu", "gpu_milli"], pod)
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
    named_columns::read(path, &["cpu_milli", "memory_mib", "gpu"], |row| {
        Ok(GpuNode {
            milli_cpu: row.number("cpu_milli", Resources::MAX_AMOUNT)?,
            memory_mb: row.number("memory_mib", Resources::MAX_AMOUNT)?,
            devices: row.number("gpu", MAX_DEVICES)?,
            model: model_name(row.text("model")),
        })
    })
}

/// The two files need not agree on letter case.
fn model_name(text: &str) -> String {
    text.trim().to_uppercase()
}
