//! `allotter replay`: a discrete-event simulation that drives the real engine on a virtual clock.

mod cluster;
mod job;
mod percentiles;
mod report;
mod simulation;
mod statistics;
mod stuck;

pub use cluster::Cluster;
pub use job::{Job, Stage};
pub use percentiles::Percentiles;
pub use report::{Report, Utilization, table};
pub use simulation::run;
pub use stuck::{Stuck, StuckReason};
