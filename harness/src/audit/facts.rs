//! What the auditor is told of nodes, apps and asks. The engine's own specs cannot be read back.

use allotter::{AppId, AskId, NodeId, Resources};

/// A node that is added.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub size: Resources,
    pub rack: Option<String>,
    /// Of the levels above its rack, each with a name that no other domain of the level has.
    pub domains: Vec<(&'static str, String)>,
    /// 0 for a node with no label.
    pub partition: usize,
    pub gpu_model: Option<String>,
}

/// A container that already runs on a node that is added.
#[derive(Clone, Debug)]
pub struct Survivor {
    pub app: AppId,
    pub size: Resources,
    pub tag: u64,
}

/// An app that was accepted.
#[derive(Clone, Debug, Default)]
pub struct Applicant {
    /// The leaf that it was placed in.
    pub queue: String,
    pub user: String,
    /// Where its master runs.
    pub partition: usize,
    /// Its managed master's size, once rounded.
    pub master: Option<Resources>,
    /// If so, no master is asked for until it starts a new attempt.
    pub is_recovered: bool,
    /// Whether it or its queue has a lifetime.
    pub may_expire: bool,
}

/// An ask that was accepted.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Once rounded.
    pub size: Resources,
    pub count: u32,
    pub tag: u64,
    pub partition: usize,
    /// Those that it accepts, or none for any.
    pub gpu_models: Vec<String>,
    /// The only places that will do, if it does not relax locality.
    pub only_in: Option<Places>,
    pub has_preferences: bool,
    pub is_opportunistic: bool,
    /// The most of its containers in each domain of a level.
    pub max_per: Vec<(&'static str, u32)>,
}

/// A gang that was accepted.
#[derive(Clone, Debug)]
pub struct GangRequest {
    /// Each with its minimum. A request's count is that of the elastic members.
    pub kinds: Vec<(AskId, Request, u32)>,
    pub within: Option<&'static str>,
    pub replaces_losses: bool,
}

/// Some nodes and racks.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub nodes: Vec<NodeId>,
    pub racks: Vec<String>,
}

impl Places {
    pub(super) fn include(&self, node: NodeId, rack: Option<&String>) -> bool {
        self.nodes.contains(&node) || rack.is_some_and(|rack| self.racks.contains(rack))
    }
}
