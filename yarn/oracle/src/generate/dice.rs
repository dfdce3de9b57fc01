//! The random choices of a scenario.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn roll(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.0.random_range(range)
    }

    pub fn chance(&mut self, percent: u64) -> bool {
        self.roll(1..=100) <= percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.roll(0..=choices.len() as u64 - 1) as usize].clone()
    }

    /// One of the choices in `percent` of the cases.
    pub fn maybe<T: Clone>(&mut self, percent: u64, choices: &[T]) -> Option<T> {
        self.chance(percent).then(|| self.pick(choices))
    }
}

/// The choices that an operator seldom changes in a reload, such as a queue's policy, by the queue's path.
pub struct Habits<T> {
    first: BTreeMap<String, T>,
    are_kept: bool,
}

impl<T: Copy> Habits<T> {
    /// One reload in five changes them.
    pub fn new(seed: u64) -> Self {
        Self { first: BTreeMap::new(), are_kept: Dice::new(!seed).chance(80) }
    }

    pub fn choose(&mut self, path: &str, drawn: T) -> T {
        if self.are_kept { *self.first.entry(path.into()).or_insert(drawn) } else { drawn }
    }
}
