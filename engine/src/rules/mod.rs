//! YARN's formulas, one to a file, as functions of the roster and of usage. They hold no state
//! that threads share, and a rule that is not configured is not called.

pub(crate) mod am_limit;
pub(crate) mod am_share;
pub(crate) mod capacities;
pub(crate) mod fair_share;
pub(crate) mod headroom;
pub(crate) mod ideal_share;
pub(crate) mod locality_delay;
pub(crate) mod mappings;
pub(crate) mod max_apps;
pub(crate) mod measure;
pub(crate) mod normalisation;
pub(crate) mod placement_rules;
pub(crate) mod rounding;
pub(crate) mod user_limit;
