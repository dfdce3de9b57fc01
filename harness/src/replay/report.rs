//! A replay's result.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use allotter::Latency;
use serde::Serialize;

use super::{Cause, Held, Percentiles, Unfinished};
use crate::audit::Findings;
use crate::replay::Occupancy;
use crate::timeline::Timeline;

/// A report, and the detail that comparisons and charts need.
#[derive(Clone, Debug)]
pub struct Replay {
    pub report: Report,
    /// In the order of the trace's jobs.
    pub outcomes: Vec<Outcome>,
    pub timeline: Timeline,
    /// From each container's ask to its grant, in simulated time.
    pub container_waits: Latency,
    /// If it was asked for.
    pub occupancy: Option<Occupancy>,
    /// That of the widest jobs, if the trace leaves their shapes open.
    pub widest: Option<Box<Replay>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// `None` if no queue took the job.
    pub queue: Option<String>,
    pub wait_ms: Option<u64>,
    pub task_wait_ms: Option<u64>,
    /// Why it did not finish.
    pub failure: Option<Cause>,
    /// Its containers that were preempted, evicted or lost with a node.
    pub kills: u64,
    pub completion_ms: Option<u64>,
}

/// The same trace and scenario always give the same report, but for `wall_ms`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub name: String,
    pub nodes: u64,
    #[serde(flatten)]
    pub figures: Figures,
    /// From time 0 to the last job's end, or to the last thing that happened if some are stuck.
    pub simulated_ms: u64,
    /// By path, without the root.
    pub queues: Vec<QueueReport>,
    pub users: Vec<UserReport>,
    pub refused: Vec<Unfinished>,
    pub stuck: Vec<Unfinished>,
    /// What the replay had to assume.
    pub notes: Vec<String>,
    pub violations: Findings,
    pub wall_ms: u64,
    /// The same for the widest jobs, if the trace leaves their shapes open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub widest: Option<Box<Report>>,
}

/// A parent's figures include the queues beneath it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QueueReport {
    pub path: String,
    pub is_leaf: bool,
    pub under_share_ms: u64,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UserReport {
    pub name: String,
    pub under_share_ms: u64,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Those of the cluster, of a queue or of a user.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figures {
    /// The sum of the next three.
    pub jobs_submitted: u64,
    pub jobs_finished: u64,
    pub jobs_refused: u64,
    pub jobs_stuck: u64,
    /// Those granted, masters and reruns included.
    pub containers: u64,
    /// By type, the part of the cluster that containers held, as a mean over the simulated time.
    pub utilization: BTreeMap<String, f64>,
    /// From submission to the first container, over the jobs that got one.
    pub wait_ms: Option<Percentiles>,
    /// From submission to the first task, or to the master of a job that has no tasks.
    pub task_wait_ms: Option<Percentiles>,
    /// From submission to the end, over the jobs that finished.
    pub completion_ms: Option<Percentiles>,
    /// Over the jobs that finished.
    pub bounded_slowdown: Option<Slowdown>,
    pub mean_container_wait_ms: Option<u64>,
    /// Containers that preemption killed.
    pub preemptions: u64,
    /// Opportunistic containers that had to make room.
    pub evictions: u64,
    /// Containers that went down with a node.
    pub node_losses: u64,
    /// The work that these lost, with that of the tasks that went with a preempted master.
    pub lost_container_ms: u64,
    pub lost_resource_seconds: BTreeMap<String, f64>,
    pub locality: Locality,
    /// The longest first. They come from samples.
    pub reasons: Vec<Waiting>,
    /// Who or what had the room meanwhile, the longest first. They come from the same samples.
    pub held_by: Vec<Held>,
}

/// A job's is its time to completion ÷ the time that it takes if it never waits, or 10 s if that is more. It is at least 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Slowdown {
    pub mean: f64,
    pub max: f64,
}

/// Where the containers ran that preferred a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Locality {
    pub host: u64,
    pub rack: u64,
    pub elsewhere: u64,
}

impl Locality {
    pub fn containers(&self) -> u64 {
        self.host + self.rack + self.elsewhere
    }
}

impl AddAssign for Locality {
    fn add_assign(&mut self, other: Self) {
        self.host += other.host;
        self.rack += other.rack;
        self.elsewhere += other.elsewhere;
    }
}

/// How long jobs waited for containers for one reason, summed over the jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Waiting {
    pub reason: Cause,
    pub job_ms: u64,
}
