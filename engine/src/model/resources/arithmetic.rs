//! The operators of `Resources`. Each works type by type, and stops at 0 and at `u64::MAX`.

use std::borrow::Borrow;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use super::Resources;

impl<R: Borrow<Self>> AddAssign<R> for Resources {
    fn add_assign(&mut self, other: R) {
        self.apply(other.borrow(), u64::saturating_add);
    }
}

/// A type that would fall below 0 is 0.
impl<R: Borrow<Self>> SubAssign<R> for Resources {
    fn sub_assign(&mut self, other: R) {
        self.reduce(other.borrow());
    }
}

macro_rules! operators {
    ($($left:ty),*) => {$(
        impl<R: Borrow<Resources>> Add<R> for $left {
            type Output = Resources;

            fn add(self, other: R) -> Resources {
                self.plus(other.borrow())
            }
        }

        /// A type that would fall below 0 is 0.
        impl<R: Borrow<Resources>> Sub<R> for $left {
            type Output = Resources;

            fn sub(self, other: R) -> Resources {
                self.less(other.borrow())
            }
        }

        impl Mul<u32> for $left {
            type Output = Resources;

            fn mul(self, count: u32) -> Resources {
                self.times(count)
            }
        }
    )*};
}

operators!(Resources, &Resources);

impl<R: Borrow<Self>> Sum<R> for Resources {
    fn sum<I: Iterator<Item = R>>(all: I) -> Self {
        all.fold(Self::ZERO, |sum, it| sum + it)
    }
}
