//! The features that plan ahead of the order, or beside it. Each owns its state, reads the core
//! and returns one action at a time, which the core applies before the planner is asked again.
//! None knows of another.

pub(crate) mod gangs;
pub(crate) mod opportunistic;
pub(crate) mod preemption;
pub(crate) mod reservations;
