//! What the formulas need to know of a queue's size.

use crate::model::Resources;

/// A queue's terms in one partition.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Allotment {
    /// A fair queue's minimum, or a capacity queue's guarantee.
    pub(crate) min: Resources,
    /// A fair queue's own, with `u64::MAX` for none, or a capacity queue's effective one.
    pub(crate) max: Resources,
    /// Whether the maximum is its own, and so must be enforced at this level.
    pub(crate) is_limited: bool,
    /// A fair queue's, or 1.
    pub(crate) weight: f64,
    /// A capacity queue's part of the partition.
    pub(crate) fraction: f64,
}
