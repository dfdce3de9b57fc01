//! The tables that turn a feature on.

use serde::Deserialize;
use toml::Spanned;

use super::With;
use super::amounts::{Amounts, Reader, Seconds};
use super::words::{WithinQueueOrder, Word};
use crate::config::{
    Borrowing, HeartbeatScaling, LocalityDelay, Opportunistic, Preemption, Reservations,
};
use crate::files::Result;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct PreemptionTable {
    interval: Option<Seconds>,
    kill_wait: Option<Seconds>,
    observe_only: Option<bool>,
    within_queues: Option<bool>,
    within_order: Option<Word<WithinQueueOrder>>,
    within_threshold: Option<f64>,
    most_within: Option<f64>,
    utilization_threshold: Option<f64>,
    ignored_over_capacity: Option<f64>,
    most_per_round: Option<f64>,
    natural_termination: Option<f64>,
    beyond_guarantee: Option<bool>,
    balance_wait: Option<Seconds>,
}

impl From<PreemptionTable> for Preemption {
    fn from(table: PreemptionTable) -> Self {
        Self::new()
            .with(table.interval, Self::interval)
            .with(table.kill_wait, Self::kill_wait)
            .with(table.observe_only, Self::observe_only)
            .with(table.within_queues, Self::within_queues)
            .with(table.within_order, Self::within_order)
            .with(table.within_threshold, Self::within_threshold)
            .with(table.most_within, Self::most_within)
            .with(table.utilization_threshold, Self::utilization_threshold)
            .with(table.ignored_over_capacity, Self::ignored_over_capacity)
            .with(table.most_per_round, Self::most_per_round)
            .with(table.natural_termination, Self::natural_termination)
            .with(table.beyond_guarantee, Self::beyond_guarantee)
            .with(table.balance_wait, Self::balance_wait)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct ReservationsTable {
    min_size: Option<Spanned<Amounts>>,
    node_fraction: Option<f64>,
}

impl ReservationsTable {
    pub(super) fn read(self, reader: Reader<'_>) -> Result<Reservations> {
        Ok(Reservations::new()
            .with(
                self.min_size.map(|it| reader.resources(&it)).transpose()?,
                Reservations::min_size,
            )
            .with(self.node_fraction, Reservations::node_fraction))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum LocalityTable {
    Fixed { host: Seconds, rack: Seconds },
    Thresholds { host: f64, rack: f64 },
    MissedChances { host: u32, rack: Option<u32> },
}

impl From<LocalityTable> for LocalityDelay {
    fn from(table: LocalityTable) -> Self {
        match table {
            LocalityTable::Fixed { host, rack } => Self::fixed(host.0, rack.0),
            LocalityTable::Thresholds { host, rack } => Self::thresholds(host, rack),
            LocalityTable::MissedChances { host, rack } => Self::missed_chances(host, rack),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct OpportunisticTable {
    max_queue_length: Option<usize>,
    max_per_call: Option<u32>,
    nodes_used: Option<usize>,
    latency_window: Option<Seconds>,
    borrowing: Option<BorrowingTable>,
}

impl From<OpportunisticTable> for Opportunistic {
    fn from(table: OpportunisticTable) -> Self {
        Self::new()
            .with(table.max_queue_length, Self::max_queue_length)
            .with(table.max_per_call, Self::max_per_call)
            .with(table.nodes_used, Self::nodes_used)
            .with(table.latency_window, Self::latency_window)
            .with(table.borrowing, Self::borrowing)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct BorrowingTable {
    thresholds: Option<(f32, f32)>,
    hold: Option<Seconds>,
    free_gpu_memory: Option<f32>,
}

impl From<BorrowingTable> for Borrowing {
    fn from(table: BorrowingTable) -> Self {
        Self::new()
            .with(table.thresholds, |it, (idle, busy): (f32, f32)| it.thresholds(idle, busy))
            .with(table.hold, Self::hold)
            .with(table.free_gpu_memory, Self::free_gpu_memory)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct ScalingTable {
    min: Seconds,
    max: Seconds,
    speedup: Option<f32>,
    slowdown: Option<f32>,
}

impl From<ScalingTable> for HeartbeatScaling {
    fn from(table: ScalingTable) -> Self {
        Self::between(table.min.0, table.max.0)
            .with(table.speedup, Self::speedup)
            .with(table.slowdown, Self::slowdown)
    }
}
