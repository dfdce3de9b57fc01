//! The auditor catches planted faults, and raises no false alarm.

mod honest;
mod planted;
mod preemption;
mod scene;
