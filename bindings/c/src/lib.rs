//! Allotter's C interface. `include/allotter.h` is generated from these files, and states the rules.

// Every function has the one contract that the header states: a pointer is null, or is valid for its length.
#![allow(clippy::missing_safety_doc)]

mod apps;
mod boundary;
mod engines;
mod nodes;
mod passes;
mod specs;

pub use nodes::ALLOTTER_NODE_INDEX_MASK;
