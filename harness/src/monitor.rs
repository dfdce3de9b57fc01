//! What `allotter monitor` shows: the engine's view of this machine.

use std::fmt;

use allotter::{GpuProcess, GpuReading, NodeUtilization, Resources, Utilization};
use serde::Serialize;

use crate::output::{Table, units};

/// A figure that is `None` is unknown, and is `null` in the JSON.
#[derive(Debug, Serialize)]
pub struct Report {
    samples: u32,
    reports_kept: usize,
    is_stale: bool,
    memory_mb: u64,
    vcores: u64,
    utilization: Utilization,
    gpus: Vec<Gpu>,
    gpu_total: Option<f32>,
    gpu_average: Option<f32>,
    problems: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Gpu {
    index: u32,
    model: Option<String>,
    utilization: Option<f32>,
    memory_used_mb: Option<u64>,
    memory_free_mb: Option<u64>,
    memory_total_mb: Option<u64>,
    processes: Option<Vec<Process>>,
}

#[derive(Debug, Serialize)]
struct Process {
    pid: u32,
    utilization: Option<f32>,
    memory_mb: Option<u64>,
}

impl Report {
    /// None if the node has never reported.
    pub fn new<'a>(
        samples: u32,
        size: &Resources,
        held: &NodeUtilization,
        problems: impl Iterator<Item = &'a str>,
    ) -> Option<Self> {
        let latest = held.latest()?;
        Some(Self {
            samples,
            reports_kept: held.reports().len(),
            is_stale: held.is_stale(),
            memory_mb: size.memory_mb(),
            vcores: size.milli_cpu() / 1000,
            utilization: latest.node().clone(),
            gpus: latest.gpus().iter().map(Gpu::from).collect(),
            gpu_total: held.gpu_total(),
            gpu_average: held.gpu_average(),
            problems: problems.map(String::from).collect(),
        })
    }

    fn node_table(&self) -> Table {
        let used = &self.utilization;
        let used_mb = |mb: i64| megabytes(mb.try_into().ok());
        let gpu_total = or_unknown(self.gpu_total.map(|total| format!("{total:.2}")));
        let samples = units::counted(self.samples.into(), "sample");
        let mut table = Table::new(&format!("this machine, after {samples}"), ["in use", "of"]);
        table.row("memory", [used_mb(used.physical_mb()), megabytes(Some(self.memory_mb))]);
        table.row("memory and swap", [used_mb(used.virtual_mb())]);
        table.row("cores", [format!("{:.2}", used.vcores()), self.vcores.to_string()]);
        table.row("GPU total", [gpu_total, self.gpus.len().to_string()]);
        table.row("GPU average", [percent(self.gpu_average)]);
        table
    }

    fn gpu_table(&self) -> Table {
        let mut table = Table::new("GPU", ["utilization", "memory in use", "of"]);
        for gpu in &self.gpus {
            let (used, total) = (megabytes(gpu.memory_used_mb), megabytes(gpu.memory_total_mb));
            let label = format!("{} {}", gpu.index, gpu.model.as_deref().unwrap_or_default());
            table.row(&label, [percent(gpu.utilization), used, total]);
            for process in gpu.processes.iter().flatten() {
                let figures = [percent(process.utilization), megabytes(process.memory_mb)];
                table.row(&format!("  process {}", process.pid), figures);
            }
        }
        table
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.node_table())?;
        if self.gpus.is_empty() { Ok(()) } else { write!(f, "\n\n{}", self.gpu_table()) }
    }
}

impl From<&GpuReading> for Gpu {
    fn from(gpu: &GpuReading) -> Self {
        Self {
            index: gpu.index(),
            model: gpu.model().map(String::from),
            utilization: gpu.utilization(),
            memory_used_mb: gpu.memory().map(|memory| memory.used_mb()),
            memory_free_mb: gpu.memory().map(|memory| memory.free_mb()),
            memory_total_mb: gpu.memory().map(|memory| memory.total_mb()),
            processes: gpu.processes().map(|all| all.iter().map(Process::from).collect()),
        }
    }
}

impl From<&GpuProcess> for Process {
    fn from(it: &GpuProcess) -> Self {
        Self { pid: it.pid(), utilization: it.utilization(), memory_mb: it.memory_mb() }
    }
}

fn or_unknown(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "unknown".into())
}

fn percent(fraction: Option<f32>) -> String {
    or_unknown(fraction.map(|fraction| units::percent(fraction.into())))
}

fn megabytes(mb: Option<u64>) -> String {
    or_unknown(mb.map(|mb| format!("{} MiB", units::count(mb))))
}
