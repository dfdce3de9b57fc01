//! Typed ids. Each holds a generation, so an id never names a later thing that took its place.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasherDefault, Hasher};

use super::{AppSlot, AskSlot, ContainerIndex, NodeSlot};

use siphasher::sip::SipHasher13;

pub(crate) const MAX_SHARDS: usize = 64;
pub(crate) const MAX_NODES: u32 = 1 << 20;
pub(crate) const MAX_APPS: u32 = 1 << 24;
pub(crate) const MAX_QUEUES: u32 = 1 << 18;
/// The models have few, so that the sets by queue stay small.
pub(crate) const MAX_PARTITIONS: usize = if cfg!(loom) { 2 } else { 64 };
pub(crate) const MAX_ASKS: u32 = 1 << 24;
/// The most opportunistic containers that one call can be allowed.
pub(crate) const MAX_PER_CALL: u32 = (1 << 20) - 1;
pub(crate) const MAX_CONTAINERS_PER_SHARD: usize = 1 << INDEX_BITS;

/// An id is a generation (32 bits), a shard (6, where it has one) and an index (26).
const INDEX_BITS: u32 = 26;

/// Names one of an engine's shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShardId(u8);

impl ShardId {
    pub(crate) fn new(index: usize) -> Self {
        Self(index as u8)
    }

    /// The shard's position, from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(crate) fn bit(self) -> u64 {
        1 << self.0
    }
}

impl fmt::Display for ShardId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shard {}", self.0)
    }
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $slot:ident, $noun:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u64);

        impl $name {
            /// The id as one integer, to store or to pass to another language.
            #[inline]
            pub const fn to_bits(self) -> u64 {
                self.0
            }

            /// The reverse of `to_bits`. Calls refuse an id that names nothing.
            #[inline]
            pub const fn from_bits(bits: u64) -> Self {
                Self(bits)
            }

            #[inline]
            pub(crate) fn slot(self) -> $slot {
                $slot(self.0 as u32 & ((1 << INDEX_BITS) - 1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} {}.{}", $noun, self.0 as u32, self.0 >> 32)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

id!(
    /// Names a submitted app.
    AppId, AppSlot, "app"
);
id!(
    /// Names an open ask.
    AskId, AskSlot, "ask"
);
id!(
    /// Names a node, from when it is added until it is removed.
    NodeId, NodeSlot, "node"
);
id!(
    /// Names a container. No two in an engine's life have the same id.
    ContainerId, ContainerIndex, "container"
);

macro_rules! dense {
    ($($name:ident),*) => {$(
        impl $name {
            /// A small number, counted from 0, that suits an array of the host's. It is used
            /// again once this id is stale.
            #[inline]
            pub fn index(self) -> usize {
                self.slot().0 as usize
            }
        }
    )*};
}

macro_rules! shared_by_shards {
    ($($name:ident),*) => {$(
        impl $name {
            pub(crate) fn new(slot: u32, generation: u32) -> Self {
                Self(u64::from(generation) << 32 | u64::from(slot))
            }
        }
    )*};
}

macro_rules! owned_by_a_shard {
    ($($name:ident),*) => {$(
        impl $name {
            #[inline]
            pub(crate) fn new(shard: ShardId, slot: u32, generation: u32) -> Self {
                Self(u64::from(generation) << 32 | u64::from(shard.0) << INDEX_BITS | u64::from(slot))
            }

            /// The shard that owns it.
            #[inline]
            pub fn shard(self) -> ShardId {
                ShardId((self.0 as u32 >> INDEX_BITS) as u8)
            }
        }
    )*};
}

dense!(AppId, AskId, NodeId);
shared_by_shards!(AppId, AskId);
owned_by_a_shard!(NodeId, ContainerId);

impl ContainerId {
    #[inline]
    pub(crate) fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// A small number, counted from 0 on each shard, that suits an array of the host's. It is used
    /// again after the container's release.
    #[inline]
    pub fn index_in_shard(self) -> usize {
        self.slot().0 as usize
    }
}

/// An ask has no shard, so those bits are free to mark the id that a container carries.
const MASTER: u64 = 1 << 31;
const OPPORTUNISTIC: u64 = 1 << 30;
const ESSENTIAL: u64 = 1 << 29;
const BORROWED: u64 = 1 << 28;

impl AskId {
    /// As the host knows it.
    #[inline]
    pub(crate) fn unmarked(self) -> Self {
        Self(self.0 & !(MASTER | OPPORTUNISTIC | ESSENTIAL | BORROWED))
    }

    pub(crate) fn marked_borrowed(self, is_borrowed: bool) -> Self {
        Self(self.0 & !BORROWED | if is_borrowed { BORROWED } else { 0 })
    }

    #[inline]
    pub(crate) fn is_marked_borrowed(self) -> bool {
        self.0 & BORROWED != 0
    }

    pub(crate) fn marked_master(self, is_master: bool) -> Self {
        Self(self.0 & !MASTER | if is_master { MASTER } else { 0 })
    }

    #[inline]
    pub(crate) fn is_marked_master(self) -> bool {
        self.0 & MASTER != 0
    }

    #[inline]
    pub(crate) fn marked_opportunistic(self, is_opportunistic: bool) -> Self {
        Self(self.0 & !OPPORTUNISTIC | if is_opportunistic { OPPORTUNISTIC } else { 0 })
    }

    #[inline]
    pub(crate) fn is_marked_opportunistic(self) -> bool {
        self.0 & OPPORTUNISTIC != 0
    }

    #[inline]
    pub(crate) fn marked_essential(self, is_essential: bool) -> Self {
        Self(self.0 & !ESSENTIAL | if is_essential { ESSENTIAL } else { 0 })
    }

    #[inline]
    pub(crate) fn is_marked_essential(self) -> bool {
        self.0 & ESSENTIAL != 0
    }
}

/// Stands for the name of a rack or a GPU model, so that any thread can use one without a shared table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct NameKey(pub(crate) u64);

impl NameKey {
    pub(crate) const NONE: Self = Self(0);

    /// Whether an ask that names these GPU models takes this one. To name none is to take any.
    #[inline]
    pub(crate) fn is_among(self, models: &[Self]) -> bool {
        models.is_empty() || models.contains(&self)
    }

    /// Stands for a host among racks.
    pub(crate) fn of_node(node: NodeId) -> Self {
        Self(node.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26))
    }

    /// Stands for the pair.
    pub(crate) fn join(self, other: Self) -> Self {
        let stir = |it: u64| (it ^ it >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(stir(stir(stir(stir(!self.0)) ^ other.0)).rotate_left(26).max(1))
    }

    /// A 64-bit hash: among 100,000 names, two share one in fewer than one cluster in a billion.
    pub(crate) fn of(name: Option<&str>) -> Self {
        // Saved states hold keys, so it must never change, as the standard library's may.
        let hash = |name: &str| {
            let mut hasher = SipHasher13::new();
            hasher.write(name.as_bytes());
            hasher.write_u8(0xff);
            hasher.finish()
        };
        name.map_or(Self::NONE, |name| Self(hash(name).max(1)))
    }
}

/// A map by name. The keys are hashes already, so it does not hash them again.
pub(crate) type ByName<T> = HashMap<NameKey, T, BuildHasherDefault<Unhashed>>;

#[derive(Default)]
pub(crate) struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, key: &[u8]) {
        self.0 = u64::from_ne_bytes(key.try_into().expect("a key is one word"));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
