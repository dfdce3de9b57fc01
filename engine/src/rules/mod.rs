//! YARN's formulas and our own, one to a file, as pure functions of settings and amounts.

mod allotment;
pub(crate) mod am_share;
pub(crate) mod fair_share;
pub(crate) mod gang_fit;
pub(crate) mod ideal_share;
pub(crate) mod locality_delay;
pub(crate) mod measure;
pub(crate) mod patience;
pub(crate) mod recent_usage;
mod room;
pub(crate) mod user_limit;
mod weights;

pub(crate) use allotment::Allotment;
pub(crate) use room::Room;
