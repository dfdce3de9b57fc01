//! GPUs as devices: their unit, what is spare of them, and sets of them.

use std::fmt;

use super::Error;
use crate::collections::bits;

/// One device, in the unit of the GPU type.
pub(crate) const WHOLE: u64 = 1000;
pub(crate) const MAX_DEVICES: u64 = 64;

/// The position of a device among a node's `count`, of which the first have `ids`.
pub(crate) fn find_gpu(ids: &[String], count: usize, id: &str) -> Result<usize, Error> {
    let has_id = |&at: &usize| ids.get(at).map_or_else(|| at.to_string() == id, |it| it == id);
    (0..count).find(has_id).ok_or_else(|| Error::UnknownGpu(id.into()))
}

/// All that decides whether an ask fits on a node's devices.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spare {
    pub(crate) idle_devices: u64,
    pub(crate) largest_share: u64,
}

impl Spare {
    /// An ask fits on the devices just if it wants no more than this.
    #[inline]
    pub(crate) fn most_for_one(self) -> u64 {
        self.largest_share.max(self.idle_devices * WHOLE)
    }

    /// How much there is for an ask of `amount`, which is a share of one device or whole ones.
    pub(crate) fn usable_for(self, amount: u64) -> u64 {
        if amount < WHOLE { self.largest_share } else { self.idle_devices * WHOLE }
    }
}

/// Some of one node's GPUs, by their indices from 0 to 63.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct GpuSet(u64);

impl GpuSet {
    /// No device.
    pub const NONE: Self = Self(0);

    /// The devices whose bits are set.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// A bit for each device.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The indices, lowest first.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        bits(self.0)
    }

    /// How many devices it has.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether it has no device.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn of(indices: impl IntoIterator<Item = usize>) -> Self {
        Self(indices.into_iter().fold(0, |set, index| set | 1 << index))
    }
}

impl fmt::Debug for GpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.indices()).finish()
    }
}
