//! Reads what users give the command: traces and nodes, as people and spreadsheets save them.

mod apps;
mod job_table;
mod json;
mod memory;
mod named_columns;
mod nodes;
mod number;
mod openb;
mod problem;
mod renamings;
mod rows;
mod sacct;
mod size;
mod sls;
mod swf;
mod swim;
mod text;
mod times;
mod trace;

pub use memory::typed_memory;
pub use nodes::read_nodes;
pub use openb::{read_gpu_nodes, read_pods};
pub use problem::Problem;
pub use renamings::Renamings;
pub use size::{GPU, Size, YARN_GPU, has_devices};
pub use text::read_text;
pub use times::typed_length;
pub use trace::{Context, EPOCH_MS, Format, Trace, read_trace};
