//! Collections for one thread, which know nothing of scheduling.

#[macro_use]
mod index;

mod bits;
mod marks;
mod prefetch;
mod small_set;
mod table;
mod trie;
mod vectors;

pub(crate) use bits::bits;
pub(crate) use index::Index;
pub(crate) use marks::Marks;
pub(crate) use prefetch::{prefetch, prefetch_all, prefetch_at, prefetch_to_write};
pub(crate) use small_set::SmallSet;
pub(crate) use table::{Dense, Slab, Table};
pub(crate) use trie::Trie;
pub(crate) use vectors::{LANES, Lanes, Vectors, top_bits};
