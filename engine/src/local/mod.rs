//! One shard's own tables: plain memory that no other thread reads.

mod apps;
mod asks;
mod containers;
mod queues;
mod ready;
mod table;

pub(crate) use apps::{Apps, LocalApp};
pub(crate) use asks::{AskState, Asks, LocalAsk, Obstacle};
pub(crate) use containers::Containers;
pub(crate) use queues::Queues;
