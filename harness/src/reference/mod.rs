//! A plain scheduler that says what the engine must do.
//!
//! It shares no code with the engine, not even a type. It keeps only raw facts (what each app and
//! node holds, and what each ask still wants), works every share out from them in every
//! comparison, sorts again before each grant, and scans the nodes. Its arithmetic is exact, but for
//! the logarithm of a size-based weight.
//!
//! It checks no input: give it only commands that the engine accepted.
//!
//! ```
//! use allotter_harness::reference::{Placement, QueueRules, Scheduler};
//!
//! let mut scheduler = Scheduler::new(2, Placement::Pack, QueueRules::default());
//! let queue = scheduler.add_queue(Scheduler::ROOT, "default", QueueRules::default());
//! scheduler.add_node(vec![4096, 4000]);
//! let app = scheduler.submit(queue);
//! scheduler.ask(app, vec![1024, 1000], 9, 0);
//! assert_eq!(std::iter::from_fn(|| scheduler.grant_next()).count(), 4);
//! ```

mod capacity;
mod choice;
mod commands;
mod devices;
mod gangs;
mod order;
mod partition;
mod ratio;
mod state;

pub use capacity::{AppOrder, Calculator, CapacityRules};
pub use choice::Choice;
pub use gangs::{GangJob, gang_starts};
pub use order::{Contender, Policy};
pub use partition::LabelRules;
pub use state::{
    AppKey, AskKey, ContainerKey, Family, Needs, NodeKey, NodeTraits, Placement, QueueKey,
    QueueRules, Scheduler,
};
