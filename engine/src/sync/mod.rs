//! The one door to shared state.
//!
//! The shipped build re-exports the real types. `--cfg loom` swaps in loom's, and
//! `--cfg allotter_hooks` swaps in ones that call a test's hook before each access.

#[cfg(all(allotter_hooks, not(loom)))]
mod hooked;
#[cfg(loom)]
mod modelled;
#[cfg(not(any(loom, allotter_hooks)))]
mod real;

#[cfg(all(allotter_hooks, not(loom)))]
pub use hooked::*;
#[cfg(loom)]
pub use modelled::*;
#[cfg(not(any(loom, allotter_hooks)))]
pub(crate) use real::*;

pub(crate) use std::sync::Arc;
pub(crate) use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};
