//! The ways in which a plan is run. A driver's own time counts towards the result.

mod churn;
mod fill;
mod gangs;
mod latency;
mod mixed;
mod short_apps;
mod sweeps;
mod uncached;

pub use churn::churn;
pub use fill::fill;
pub(super) use gangs::WIDEST;
pub use gangs::gangs;
pub use latency::latency;
pub use mixed::mixed;
pub use short_apps::short_apps;
pub use uncached::uncached;

/// How many containers each app wants at all times.
pub(super) const BACKLOG: u32 = 64;

/// The same, where each container has an ask of its own.
pub(super) const OPEN_TASKS: u32 = 8;

/// How many containers a short app wants beside its master.
pub(super) const WORKERS: u32 = 3;

pub(super) const MASTER: allotter::Resources = allotter::Resources::new(1024, 1);

/// How many of a node's containers finish in a step.
const FINISH_PER_STEP: usize = 8;

/// How long a driver waits for the engine before it calls the run a failure.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);
