//! Fractions that compare exactly.

use std::cmp::Ordering;

/// A fraction. Nothing over 0 is 0; anything else over 0 is infinite, and all infinities are equal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ratio {
    above: u128,
    below: u128,
}

impl Ratio {
    pub(super) fn new(above: u64, below: u64) -> Self {
        Self::weighted(above, below, 1)
    }

    /// `above / (below * weight)`.
    pub(super) fn weighted(above: u64, below: u64, weight: u64) -> Self {
        let below = if above == 0 { 1 } else { u128::from(below) * u128::from(weight) };
        Self { above: above.into(), below }
    }

    fn inverse_of_remainder(self) -> Self {
        Self { above: self.below, below: self.above % self.below }
    }
}

impl Ord for Ratio {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.below == 0 || other.below == 0 {
            return (self.below == 0).cmp(&(other.below == 0));
        }
        match (self.above.checked_mul(other.below), other.above.checked_mul(self.below)) {
            (Some(mine), Some(theirs)) => mine.cmp(&theirs),
            // Too large to cross-multiply: compare as continued fractions.
            _ => (self.above / self.below)
                .cmp(&(other.above / other.below))
                .then_with(|| other.inverse_of_remainder().cmp(&self.inverse_of_remainder())),
        }
    }
}

impl PartialOrd for Ratio {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ratio {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ratio {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_too_large_to_cross_multiply_still_compare_exactly() {
        let huge = u64::MAX - 1;
        assert!(Ratio::weighted(huge - 1, huge, huge) < Ratio::weighted(huge, huge, huge));
        assert_eq!(Ratio::weighted(huge / 2, huge / 2, huge), Ratio::weighted(huge, huge, huge));
    }

    #[test]
    fn something_over_zero_is_infinite_and_nothing_over_zero_is_zero() {
        assert_eq!(Ratio::new(0, 0), Ratio::new(0, 7));
        assert_eq!(Ratio::new(1, 0), Ratio::new(7, 0));
        assert!(Ratio::new(u64::MAX, 1) < Ratio::new(1, 0));
    }
}
