//! Lock-free building blocks that know nothing of scheduling.
//!
//! They are our own because the usual queues and parkers wait for a peer that has stalled in
//! the middle of a write. Here a stalled thread holds nobody up.

mod dirty_set;
mod doorbell;
mod growing;
mod id_pool;
mod mailbox;
mod once_box;
mod segmented;
mod spares;
mod versioned;

pub use dirty_set::DirtySet;
pub use doorbell::Doorbell;
pub use growing::Growing;
pub use id_pool::IdPool;
pub use mailbox::{Mailbox, Undelivered};
pub use once_box::OnceBox;
pub use segmented::Segmented;
pub use spares::Spares;
pub use versioned::Versioned;
