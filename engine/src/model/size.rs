//! A container's size in one word, so that a `Container` can carry it and stay `Copy`.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use imbl::{HashMap, Vector};

use super::{ResourceType, Resources};

/// For memory, CPU and the first custom type: up to 16 TB, 4,194 cores and 131,071 units.
const BITS: [u32; 3] = [24, 22, 17];
const LISTED: u64 = 1 << 63;

/// The sizes that do not fit in a word. A `Container` can outlive its engine, so they belong to the
/// process and are never forgotten.
static LARGE: ArcSwapOption<Large> = ArcSwapOption::const_empty();

#[derive(Clone, Default)]
struct Large {
    sizes: Vector<Resources>,
    positions: HashMap<Vec<(ResourceType, u64)>, u64>,
}

/// The amounts side by side, or `LISTED` and a position in `LARGE`. Equal sizes have equal words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PackedSize(u64);

impl PackedSize {
    #[inline]
    pub(crate) fn of(size: &Resources) -> Self {
        let [memory, cpu, third] = size.first_three();
        let fits = (memory >> BITS[0] | cpu >> BITS[1] | third >> BITS[2]) == 0;
        match fits && (size.is_inline() || size.amounts().all(|it| it.0.index() < BITS.len())) {
            true => Self(memory | cpu << BITS[0] | third << (BITS[0] + BITS[1])),
            false => Self(LISTED | list(size)),
        }
    }

    #[inline]
    pub(crate) fn unpack(self) -> Resources {
        if self.0 & LISTED != 0 {
            let large = LARGE.load();
            return large.as_ref().expect("it was listed").sizes[(self.0 & !LISTED) as usize]
                .clone();
        }
        Resources::from_fn(BITS.len(), |kind| {
            self.0 >> BITS[..kind.index()].iter().sum::<u32>() & ((1 << BITS[kind.index()]) - 1)
        })
    }
}

#[cold]
fn list(size: &Resources) -> u64 {
    let key: Vec<_> = size.amounts().collect();
    let position = || LARGE.load().as_ref()?.positions.get(&key).copied();
    position().unwrap_or_else(|| {
        LARGE.rcu(|large| {
            let mut large = large.as_deref().cloned().unwrap_or_default();
            large.positions.entry(key.clone()).or_insert_with(|| {
                large.sizes.push_back(Resources::from_fn(size.width(), |kind| size.get(kind)));
                large.sizes.len() as u64 - 1
            });
            Some(Arc::new(large))
        });
        position().expect("it was just listed")
    })
}

impl fmt::Debug for PackedSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unpack().fmt(f)
    }
}

/// A size that is packed once for all its containers.
pub(crate) struct Size {
    resources: Resources,
    pub(crate) packed: PackedSize,
}

impl Size {
    pub(crate) fn new(resources: Resources) -> Self {
        Self { packed: PackedSize::of(&resources), resources }
    }
}

impl Deref for Size {
    type Target = Resources;

    #[inline(always)]
    fn deref(&self) -> &Resources {
        &self.resources
    }
}
