//! What the trials add up to.

use std::fmt::Display;

use serde::Serialize;

use super::Trial;
use crate::output::Table;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub placement: String,
    pub load: f64,
    pub nodes: usize,
    pub gpus: u64,
    /// The mean over the trials.
    pub gpu_allocated_percent: f64,
    pub violations: u64,
    pub trials: Vec<Trial>,
}

pub fn table(report: &Report) -> impl Display {
    let scores = || report.trials.iter().map(|trial| trial.gpu_allocated_percent);
    let (least, most) = (scores().fold(f64::INFINITY, f64::min), scores().fold(0.0, f64::max));
    let mut table = Table::new("placement", [&report.placement]);
    table.row("nodes", [report.nodes]);
    table.row("GPUs", [report.gpus]);
    table.row("load", [report.load]);
    table.row("seeds", [report.trials.len()]);
    table.row("gpu_allocated_percent", [format!("{:.2}", report.gpu_allocated_percent)]);
    table.row("range", [format!("{least:.2} to {most:.2}")]);
    table.row("violations", [report.violations]);
    table
}
