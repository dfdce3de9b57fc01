//! A summary of the jobs' times.

use serde::Serialize;

/// Exact, by nearest rank: each but the mean is the time of some job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    pub mean: u64,
    pub p50: u64,
    pub p90: u64,
    pub p95: u64,
    pub p99: u64,
    pub max: u64,
}

impl Percentiles {
    /// `None` if there are no samples.
    pub fn of(mut samples: Vec<u64>) -> Option<Self> {
        samples.sort_unstable();
        let max = *samples.last()?;
        let at = |percent: usize| samples[(samples.len() * percent).div_ceil(100) - 1];
        let sum: u128 = samples.iter().map(|&it| u128::from(it)).sum();
        let mean = (sum / samples.len() as u128) as u64;
        Some(Self { mean, p50: at(50), p90: at(90), p95: at(95), p99: at(99), max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_the_least_sample_that_covers_its_share() {
        let expected = Percentiles { mean: 5, p50: 5, p90: 9, p95: 10, p99: 10, max: 10 };
        assert_eq!(Percentiles::of((1..=10).rev().collect()), Some(expected));
        assert_eq!(Percentiles::of(Vec::new()), None);
    }
}
