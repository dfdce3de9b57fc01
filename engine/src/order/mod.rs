//! Who is served next: one shard's view of the queue tree, ordered by cached keys.

mod key;
mod ranking;
mod shortlist;
mod standings;
mod tree;

pub(crate) use standings::Terms;
pub(crate) use tree::Tree;

use crate::ids::NONE;
