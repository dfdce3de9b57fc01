//! A sum of weights that is the same in whatever order they come and go.

/// The largest weight is under 2^40 and there are at most 2^24, so the sum fits in 128 bits.
const UNIT: f64 = (1u64 << 63) as f64;

#[derive(Clone, Copy, Default)]
pub(crate) struct Weights(u128);

fn in_units(weight: f64) -> u128 {
    // Nearly all are 1, and the conversion is slow.
    if weight == 1.0 { 1 << 63 } else { (weight * UNIT) as u128 }
}

impl Weights {
    pub(crate) fn add(&mut self, weight: f64) {
        self.0 += in_units(weight);
    }

    pub(crate) fn remove(&mut self, weight: f64) {
        self.0 -= in_units(weight);
    }

    pub(crate) fn sum(self) -> f64 {
        match (self.0 as u64) << 1 {
            0 => (self.0 >> 63) as u64 as f64,
            _ => self.0 as f64 / UNIT,
        }
    }
}
