//! `allotter replay`: a discrete-event simulation that drives the real engine on a virtual clock.

mod cause;
mod engine;
mod job;
mod ledger;
mod percentiles;
mod report;
mod sampler;
mod scenario;
mod simulation;
mod spread;
pub mod tables;
mod unfinished;

pub use cause::Cause;
pub use job::{Job, Length, Tasks};
pub use percentiles::Percentiles;
pub use report::{
    Figures, Locality, Outcome, QueueReport, Replay, Report, Slowdown, UserReport, Waiting,
};
pub use scenario::{Scenario, default_config};
pub use simulation::run;
pub use spread::Spread;
pub use unfinished::Unfinished;
