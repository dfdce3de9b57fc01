//! What nodes really use, as opposed to what they have granted.

mod board;
mod gpu;
mod heartbeat;
mod level;
#[cfg(feature = "protobuf")]
mod protobuf;
mod record;
mod report;
mod views;

pub(crate) use board::UtilizationBoard;
pub use gpu::{GpuMemory, GpuProcess, GpuReading};
pub(crate) use heartbeat::advise_heartbeat;
#[cfg(feature = "protobuf")]
pub use protobuf::ProtobufError;
pub use record::Utilization;
pub use report::NodeReport;
pub use views::{ClusterUtilization, NodeUtilization};
