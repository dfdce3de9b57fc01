//! Ids as plain integers. Each engine and each kind of id has a mask of its own over the generation, so an id
//! that is given to the wrong engine, or as the wrong kind, names nothing. So does 0.

use std::sync::atomic::{AtomicU64, Ordering};

use allotter::{AppId, AskId, ContainerId, NodeId};

static MASKS_MADE: AtomicU64 = AtomicU64::new(0);

pub struct Ids([u64; 4]);

macro_rules! conversions {
    ($($at:literal: $id:ident, $from:ident, $to:ident;)*) => {$(
        #[inline]
        pub fn $from(&self, id: $id) -> u64 {
            id.to_bits() ^ self.0[$at]
        }

        #[inline]
        pub fn $to(&self, id: u64) -> $id {
            $id::from_bits(id ^ self.0[$at])
        }
    )*};
}

impl Ids {
    pub(crate) fn new() -> Self {
        // Relaxed: it only has to give each caller another number. Multiples of the golden ratio lie far apart.
        let mask = |_| {
            (MASKS_MADE.fetch_add(1, Ordering::Relaxed) + 1).wrapping_mul(0x9e37_79b9) & 0x3fff_ffff
        };
        // Below 2^63, for languages whose integers are signed.
        Self(std::array::from_fn(mask).map(|it| (it | 1 << 30) << 32))
    }

    conversions! {
        0: AppId, of_app, to_app;
        1: AskId, of_ask, to_ask;
        2: NodeId, of_node, to_node;
        3: ContainerId, of_container, to_container;
    }
}
