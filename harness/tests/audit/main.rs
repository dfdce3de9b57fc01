//! The auditor catches planted faults, and raises no false alarm.

mod at_rest;
mod gangs;
mod honest;
mod limits;
mod mixed_fleet;
mod placement;
mod planted;
mod preemption;
mod rig;
mod scene;
