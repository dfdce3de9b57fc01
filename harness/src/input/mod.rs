//! Reads what users give the command: traces, as people and spreadsheets save them, and sizes.

mod named_columns;
mod node_size;
mod number;
mod openb;
mod problem;
mod rows;
mod swim;
mod text;

pub use node_size::NodeSize;
pub use openb::{read_gpu_nodes, read_pods};
pub use problem::Problem;
pub use swim::{Trace, read_swim};
