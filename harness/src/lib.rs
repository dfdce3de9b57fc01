//! Benchmarks, trace replay and an auditor for the Allotter engine, built on its public API alone.

pub mod audit;
pub mod bench;
pub mod borrow;
pub mod check;
pub mod cli;
pub mod cluster;
pub mod compare;
pub mod input;
pub mod monitor;
pub mod output;
pub mod pack;
pub mod page;
pub mod queue_file;
mod queue_path;
pub mod reference;
pub mod replay;
pub mod search;
pub mod stress;
pub mod timeline;

#[cfg(doctest)]
#[doc = include_str!("../../docs/capacity.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/gangs.md")]
struct Manual;
