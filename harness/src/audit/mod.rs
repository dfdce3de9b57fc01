//! The auditor, which rebuilds the cluster from commands and events and checks the engine's
//! promises 1 to 4, 6, 8 and 10.
//!
//! It shares no code with the engine. It reads the engine's public types, and does all its sums in
//! its own. It keeps the present state and no log, so its memory follows what is running.

mod amounts;
mod apps;
mod asks;
mod auditor;
mod books;
mod containers;
mod counters;
mod digest;
mod facts;
mod findings;
mod gangs;
mod handle;
mod limits;
mod nodes;
mod rules;
mod turns;

pub use auditor::Auditor;
pub use counters::Counters;
pub use facts::{Applicant, GangRequest, Machine, Places, Request, Survivor};
pub use findings::{Findings, Violation};
pub use handle::{AuditedHandle, Replacement};
pub use rules::{Cap, Guarantee, QueueRules, Rules};
