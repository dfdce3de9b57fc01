//! How what a queue or a user has used lately counts against it.

use std::time::Duration;

/// Of siblings, the one that has used the most for its weight keeps this part of that weight. It is
/// above 0, so nobody starves for their past.
const LEAST_FACTOR: f64 = 1.0 / 16.0;

/// The average of a share over time, after it has been `share` for `span` more.
pub(crate) fn average(before: f64, share: f64, span: Duration, half_life: Duration) -> f64 {
    share + (before - share) * (-span.div_duration_f64(half_life)).exp2()
}

/// What a weight is multiplied by. Both are averages, each divided by its owner's weight.
pub(crate) fn factor(own: f64, most_of_siblings: f64) -> f64 {
    if own > 0.0 { LEAST_FACTOR.powf(own / most_of_siblings) } else { 1.0 }
}
