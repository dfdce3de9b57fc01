//! One shard's own tables: plain memory that no other thread reads.

mod apps;
mod asks;
mod containers;
mod holds;
mod marks;
mod outbox;
mod queues;
mod ready;
mod stakes;
mod table;

pub(crate) use apps::{Apps, LocalApp};
pub(crate) use asks::{AskState, Asks, LocalAsk, Obstacle};
pub(crate) use containers::Containers;
pub(crate) use holds::{Basis, Hold, Holds, Place, Purpose, Victim};
pub(crate) use marks::Marks;
pub(crate) use outbox::Outbox;
pub(crate) use queues::{LocalQueue, Queues};
pub(crate) use stakes::{Bound, Stake, Stakes};
pub(crate) use table::{Slab, Table};
