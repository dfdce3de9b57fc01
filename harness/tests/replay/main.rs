//! Reading traces, and replaying them.

mod reading;
mod simulating;
