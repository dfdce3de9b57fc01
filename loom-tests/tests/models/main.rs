//! Loom models of the engine's own types: each protocol alone, and in `engine` all of them together.

#![cfg(loom)]

mod demand;
mod dirty_set;
mod doorbell;
mod engine;
mod histogram;
mod holds;
mod id_pool;
mod mailbox;
mod once_box;
mod outlet;
mod pacing;
mod quota;
mod sleeper;
mod spares;
mod stamps;
mod versioned;
mod window;
