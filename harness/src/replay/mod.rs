//! `allotter replay`: a discrete-event simulation that drives the real engine on a virtual clock.

mod cause;
mod engine;
mod holders;
mod job;
pub mod job_rows;
mod ledger;
mod occupancy;
mod percentiles;
mod report;
mod sampler;
mod scenario;
mod simulation;
mod spread;
pub mod tables;
mod unfinished;

pub use cause::Cause;
pub use holders::{Held, Holder, SettingPlace};
pub use job::{Job, Length, Tasks};
pub use occupancy::{Lane, Occupancy};
pub use percentiles::Percentiles;
pub use report::{
    Figures, Locality, Outcome, QueueReport, Replay, Report, Slowdown, UserReport, Waiting,
};
pub use scenario::{Scenario, default_config};
pub use simulation::{Detail, run, run_with};
pub use spread::Spread;
pub use unfinished::Unfinished;
