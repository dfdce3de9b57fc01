//! The auditor, which rebuilds the cluster from commands and events and checks the engine's
//! promises: no overcommit, hard limits hold, and exactly once.
//!
//! It shares no code with the engine. It reads the engine's public types, and does all its sums in
//! its own. It keeps the present state and no log, so its memory follows what is running.

mod amounts;
mod asks;
mod auditor;
mod containers;
mod counters;
mod findings;
mod handle;
mod nodes;
mod queues;

pub use auditor::Auditor;
pub use counters::Counters;
pub use findings::{Findings, Violation};
pub use handle::AuditedHandle;
