//! Asks grouped by size, so that "what fits" and "who waits for what" are each one word.
//!
//! Up to 64 sizes have a class each. Further sizes join the nearest class, whose floor is then
//! the least of its members in each type. What has no room for the floor has none for a member.

use crate::{ResourceType, Resources};

/// A bit position.
pub(crate) type Class = u8;

const MOST: usize = 64;
/// So many are kept although no ask uses them, because defining one reopens the nodes.
const KEPT: usize = 8;

#[derive(Default)]
pub(crate) struct SizeClasses {
    floors: Vec<Resources>,
    members: Vec<u32>,
}

impl SizeClasses {
    /// Gives the class for `size`, and whether its floor has changed.
    pub(crate) fn join(&mut self, size: &Resources) -> (Class, bool) {
        let (class, floor) = self.choose(size);
        if class == self.floors.len() {
            self.floors.push(Resources::ZERO);
            self.members.push(0);
        }
        self.members[class] += 1;
        let has_changed = floor != self.floors[class];
        self.floors[class] = floor;
        (class as Class, has_changed)
    }

    fn choose(&self, size: &Resources) -> (usize, Resources) {
        let count = self.floors.len();
        let unused = || self.members.iter().position(|&members| members == 0);
        let own = (self.floors.iter().position(|floor| floor == size))
            .or_else(|| unused().filter(|_| count >= KEPT))
            .or((count < MOST).then_some(count));
        if let Some(class) = own {
            return (class, size.clone());
        }
        let nearest = (0..count).min_by_key(|&class| distance(&self.floors[class], size));
        let class = nearest.expect("there are 64 classes");
        let mut floor = self.floors[class].clone();
        floor.combine(size, u64::min);
        (class, floor)
    }

    pub(crate) fn leave(&mut self, class: Class) {
        self.members[usize::from(class)] -= 1;
    }

    pub(crate) fn floor(&self, class: Class) -> &Resources {
        &self.floors[usize::from(class)]
    }

    /// The classes whose floor fits in `room`.
    #[inline]
    pub(crate) fn fitting(&self, room: &Resources) -> u64 {
        self.floors.iter().rev().fold(0, |mask, floor| mask << 1 | u64::from(floor.fits_in(room)))
    }
}

/// How far apart two sizes are, by ratio: a float's bits grow as its logarithm does.
fn distance(a: &Resources, b: &Resources) -> u64 {
    let magnitude = |amount: u64| u64::from((amount as f32).to_bits());
    ResourceType::first(a.width().max(b.width()))
        .map(|kind| magnitude(a.get(kind)).abs_diff(magnitude(b.get(kind))))
        .sum()
}
