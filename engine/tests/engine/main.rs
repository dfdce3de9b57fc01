//! The engine through its public API, one behaviour to a file.

mod asks;
mod backlog;
mod bad_input;
mod cluster;
mod death;
mod latency;
mod limits;
mod nodes;
mod orders;
mod prometheus;
mod runtime;
mod waking;
