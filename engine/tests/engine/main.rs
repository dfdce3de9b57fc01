//! The engine through its public API, one behaviour to a file.
//!
//! The folders beside this one are modules of the same binary, so that they share one fixture.

mod acls;
mod asks;
mod attempts;
mod backlog;
mod bad_input;
mod batches;
mod container_sizes;
mod dashboard;
mod death;
mod dynamic_queues;
mod gpus;
mod headroom;
mod hosting;
mod latency;
mod layers;
mod limits;
mod lists;
mod masters;
mod maxima;
mod metrics;
mod mixed_calls;
mod moves;
mod new_limits;
mod nodes;
mod opportunistic;
mod orders;
mod pauses;
mod placement_rules;
mod prometheus;
mod reasons;
mod recovery;
mod reload;
mod running_apps;
mod runtime;
mod shares;
mod sizes;
mod state;
mod stops;
mod waking;
mod withdrawn_gpus;

#[path = "../capacity/mod.rs"]
mod capacity;
#[path = "../files/mod.rs"]
mod files;
#[path = "../fixture/mod.rs"]
mod fixture;
#[path = "../gangs/mod.rs"]
mod gangs;
#[path = "../mixed_fleet/mod.rs"]
mod mixed_fleet;
#[path = "../preemption/mod.rs"]
mod preemption;
#[path = "../properties/mod.rs"]
mod properties;
#[path = "../utilization/mod.rs"]
mod utilization;
