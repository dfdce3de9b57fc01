//! A cluster and the calls made on it, as plain data that proptest can shrink.
//!
//! A step names an app, ask, node or container by a number that is taken modulo how many there
//! are, so any step is valid after any other.

use allotter_harness::reference::{Family, Needs, NodeTraits, Placement, Policy, QueueRules};

#[derive(Clone, Debug)]
pub struct History {
    pub layout: Layout,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub types: usize,
    /// If the third type is placed on devices: the names of the GPU models.
    pub gpu_models: Option<[&'static str; 2]>,
    pub family: Family,
    /// The non-exclusive labels.
    pub lent: Vec<usize>,
    pub placement: Placement,
    pub default_policy: Policy,
    pub root: QueueRules,
    /// Each queue's parent, as 0 for the root or 1 + an earlier position, and its rules.
    pub queues: Vec<(usize, QueueRules)>,
}

#[derive(Clone, Debug)]
pub struct Wish {
    pub size: Vec<u64>,
    pub needs: Needs,
    pub count: u32,
    pub priority: i32,
}

#[derive(Clone, Debug)]
pub enum Step {
    AddNode {
        size: Vec<u64>,
        traits: NodeTraits,
        shard: usize,
        running: Vec<(usize, Vec<u64>)>,
    },
    ResizeNode {
        node: usize,
        size: Vec<u64>,
    },
    DrainNode {
        node: usize,
    },
    SetLabel {
        node: usize,
        label: usize,
    },
    /// On a quiet engine.
    Resize {
        container: usize,
        memory: u64,
    },
    RemoveNode {
        node: usize,
    },
    Submit {
        leaf: usize,
        user: usize,
        priority: i32,
        asks: Vec<Wish>,
    },
    SetPriority {
        app: usize,
        priority: i32,
    },
    Finish {
        app: usize,
    },
    Ask {
        app: usize,
        wish: Wish,
    },
    Add {
        ask: usize,
        count: u32,
    },
    Set {
        ask: usize,
        count: u32,
    },
    Cancel {
        ask: usize,
    },
    /// Releases a run of containers, through the inbox or on the shard itself.
    Release {
        first: usize,
        count: usize,
        by_inbox: bool,
    },
    /// One pass of one shard, which may leave work undone.
    Pass {
        shard: usize,
    },
    /// Passes until no shard has work, starting with `first`.
    Settle {
        first: usize,
    },
}
