//! A float that can be a key.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

/// An `f32` with one zero and one NaN, so that its bits decide equality, hash and order alike.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "f32", into = "f32"))]
pub(super) struct Level(f32);

/// Spelled out because `f32::NAN` promises no sign, and the sign decides where it sorts.
const POSITIVE_NAN: f32 = f32::from_bits(0x7fc0_0000);

impl Level {
    pub(super) fn get(self) -> f32 {
        self.0
    }
}

impl From<f32> for Level {
    fn from(value: f32) -> Self {
        match value {
            // The pattern matches -0.0 too.
            0.0 => Self(0.0),
            _ if value.is_nan() => Self(POSITIVE_NAN),
            _ => Self(value),
        }
    }
}

impl From<Level> for f32 {
    fn from(level: Level) -> Self {
        level.0
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Level {}

impl Hash for Level {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl Ord for Level {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Level {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
