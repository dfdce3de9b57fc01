//! Where a container goes: one shard's nodes, and the index that finds one with room.

mod classes;
mod index;
mod nodes;

pub(crate) use classes::{Class, SizeClasses};
pub(crate) use nodes::{Node, Nodes};
