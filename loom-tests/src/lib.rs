//! What the loom models, the freeze tests and the memory tests share. Run them with `loom-tests/run`.
//!
//! The models need `--cfg loom` and the others `--cfg allotter_hooks`. With neither, this
//! crate and its tests are empty.

#[cfg(loom)]
pub mod explore;
#[cfg(any(loom, allotter_hooks))]
pub mod gangs;
pub mod host;
#[cfg(all(allotter_hooks, not(loom)))]
pub mod interrupt;
#[cfg(any(loom, allotter_hooks))]
pub mod opportunistic;
#[cfg(any(loom, allotter_hooks))]
pub mod preemption;
