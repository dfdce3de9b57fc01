//! GPUs as devices: which ones a container gets, and which node suits it best.

mod devices;
mod fragmentation;
mod set;

pub(crate) use devices::{Devices, MAX_DEVICES, Spare, WHOLE};
pub(crate) use fragmentation::Shapes;
pub use set::GpuSet;
