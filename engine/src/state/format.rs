//! The saved state as bytes: the line `allotter-state VERSION CRC-32`, and then JSON.
//!
//! Hosts store it, so a change to any type here needs a new version and a reader for the old. The test
//! `state::a_state_of_version_1_opens` holds that. Ids are their bits, and times are in nanoseconds.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::RestoreError;
use crate::model::{ConstraintSpec, Level, NameKey, ReleaseReason, Resources};
use crate::registry::RecentUsage;

pub(super) const VERSION: u32 = 1;
const NAME: &str = "allotter-state";

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub(super) time: u64,
    pub(super) shards: usize,
    pub(super) resource_types: Vec<String>,
    /// Each list is oldest first.
    pub(super) nodes: Vec<Node>,
    pub(super) apps: Vec<App>,
    pub(super) asks: Vec<Ask>,
    pub(super) gangs: Vec<Gang>,
    pub(super) containers: Vec<Container>,
    pub(super) recent_usage: Vec<RecentUsage>,
    /// The cells that hold how long users' last gangs ran.
    pub(super) gang_lengths: Vec<(u16, u64)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    pub(super) id: u64,
    pub(super) name: Option<String>,
    pub(super) joined_at: u64,
    pub(super) size: Resources,
    pub(super) rack: Option<String>,
    pub(super) domains: Vec<(String, String)>,
    pub(super) attributes: BTreeMap<String, String>,
    pub(super) label: String,
    pub(super) gpu_model: Option<String>,
    pub(super) gpu_ids: Vec<String>,
    pub(super) withdrawn_gpus: Vec<String>,
    pub(super) is_draining: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct App {
    pub(super) id: u64,
    pub(super) name: String,
    pub(super) queue: String,
    pub(super) user: String,
    pub(super) groups: Vec<String>,
    pub(super) priority: i32,
    pub(super) label: String,
    pub(super) master_label: String,
    pub(super) master: Option<Resources>,
    pub(super) has_master_started: bool,
    pub(super) is_recovered: bool,
    pub(super) is_running: bool,
    pub(super) is_active: bool,
    pub(super) attempt: u32,
    pub(super) submitted_at: u64,
    pub(super) expires_at: Option<u64>,
    pub(super) barred_nodes: Vec<u64>,
    pub(super) barred_racks: Vec<NameKey>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ask {
    pub(super) id: u64,
    pub(super) app: u64,
    /// One that is closed is here for the terms that its containers still have.
    pub(super) is_open: bool,
    pub(super) is_master: bool,
    pub(super) is_opportunistic: bool,
    pub(super) size: Resources,
    /// Without a gang's minimum.
    pub(super) count: u32,
    pub(super) waiting_since: Option<u64>,
    pub(super) priority: i32,
    pub(super) tag: u64,
    pub(super) label: String,
    pub(super) hosts: Vec<u64>,
    pub(super) racks: Vec<NameKey>,
    pub(super) insists_on_locality: bool,
    /// When it first passed up a node that it does not prefer.
    pub(super) missed_since: Option<u64>,
    pub(super) gpu_models: Vec<NameKey>,
    pub(super) estimate: Option<Duration>,
    pub(super) constraints: Option<ConstraintSpec>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Gang {
    pub(super) members: Vec<Member>,
    pub(super) required: Option<Level>,
    pub(super) preferred: Option<Level>,
    pub(super) release_after: Option<Duration>,
    pub(super) likely_length: Option<Duration>,
    pub(super) domain: Option<NameKey>,
    pub(super) started_at: Option<u64>,
    pub(super) short_since: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) ask: u64,
    pub(super) min: u32,
    pub(super) missing: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Container {
    pub(super) id: u64,
    pub(super) node: u64,
    pub(super) app: u64,
    pub(super) ask: Option<u64>,
    /// The ask whose estimate, tags or gang it has.
    pub(super) terms_of: Option<u64>,
    pub(super) size: Resources,
    pub(super) gpus: u64,
    pub(super) tag: u64,
    pub(super) priority: i32,
    pub(super) started_at: u64,
    pub(super) is_master: bool,
    pub(super) is_opportunistic: bool,
    pub(super) is_essential: bool,
    pub(super) is_borrowed: bool,
    pub(super) is_warned: bool,
    /// The kind of one of [`STOP_REASONS`], if it has been told to stop.
    pub(super) stop_reason: Option<String>,
    pub(super) grows_to: Option<Resources>,
    pub(super) awaits_promotion: bool,
}

impl State {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let body = serde_json::to_vec(self).expect("every key is text");
        [format!("{NAME} {VERSION} {:08x}\n", crc32fast::hash(&body)).into_bytes(), body].concat()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, RestoreError> {
        let damaged = |cause: &str| RestoreError::Damaged(cause.into());
        let mut lines = bytes.splitn(2, |&it| it == b'\n');
        let (head, body) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let mut words = str::from_utf8(head).unwrap_or_default().split(' ');
        match (words.next(), words.next().and_then(|it| it.parse().ok())) {
            (Some(NAME), Some(VERSION)) => {}
            (Some(NAME), Some(version)) if version > VERSION => {
                return Err(RestoreError::Newer(version));
            }
            _ => return Err(damaged("it does not start with \"allotter-state\" and a version")),
        }
        if !words.eq([&*format!("{:08x}", crc32fast::hash(body))]) {
            return Err(damaged("its checksum is wrong, so it was cut short or changed"));
        }
        serde_json::from_slice(body).map_err(|it| damaged(&it.to_string()))
    }
}

pub(super) const STOP_REASONS: [ReleaseReason; 6] = [
    ReleaseReason::AppFinished,
    ReleaseReason::AttemptEnded,
    ReleaseReason::Preempted,
    ReleaseReason::Evicted,
    ReleaseReason::Reclaimed,
    ReleaseReason::GangBroken,
];
