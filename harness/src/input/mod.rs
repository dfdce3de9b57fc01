//! Reads what users give the command: traces, as people and spreadsheets save them, and sizes.

mod node_size;
mod number;
mod problem;
mod rows;
mod swim;
mod text;

pub use node_size::NodeSize;
pub use problem::Problem;
pub use swim::{Trace, read_swim};
