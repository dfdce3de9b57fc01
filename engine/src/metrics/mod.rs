//! Figures that any thread can read without stalling a shard.

mod latency;
mod recorder;
mod snapshot;

pub use latency::Latency;
pub use recorder::{LatencyReader, LatencyRecorder};
pub use snapshot::Metrics;
