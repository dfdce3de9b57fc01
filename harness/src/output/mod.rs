//! What the command prints: results on standard output, everything else on standard error.

mod streams;
mod table;
pub mod units;

pub use streams::{print, print_json, tell};
pub use table::Table;
