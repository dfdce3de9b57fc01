//! An engine and a reference scheduler that get the same calls.

mod calls;
mod passes;
mod setup;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use allotter::{AppId, AskId, ContainerId, Handle, NodeId, ResourceType, Resources, Shard};
use allotter_harness::reference::{
    AppKey, AskKey, Choice, ContainerKey, NodeKey, QueueKey, Scheduler,
};

use crate::history::{History, Step};

/// How the two came to differ.
pub type Outcome<T = ()> = Result<T, String>;

/// When a shard may be passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Whenever the history says so.
    Polling,
    /// Only after its hook fired or its last pass had work, as by a host that sleeps.
    Woken,
}

/// On one shard, each grant must be the reference's next. On more, the reference follows the
/// engine, and each grant must only be one that it allows.
pub struct Pair {
    handle: Handle,
    shards: Vec<Shard>,
    driver: Driver,
    has_labels: bool,
    /// For each shard, whether it has said that it needs a pass.
    is_due: Vec<Arc<AtomicBool>>,
    reference: Scheduler,
    types: Vec<ResourceType>,
    gpu_models: Option<[&'static str; 2]>,
    leaves: Vec<QueueKey>,
    apps: Vec<(AppId, AppKey)>,
    asks: Vec<(AskId, AskKey, AppId)>,
    nodes: Vec<(NodeId, NodeKey)>,
    /// Those that the engine has reported, and the reference still runs.
    containers: Vec<(ContainerId, ContainerKey)>,
    /// By tag, the containers whose adoption the engine has yet to report.
    adoptions: HashMap<u64, ContainerKey>,
    /// How each container was granted.
    choices: HashMap<ContainerKey, Choice>,
    /// Some no longer wait.
    growths: Vec<(ContainerId, Choice)>,
    tags_used: u64,
    /// Every grant so far.
    pub grants: Vec<Choice>,
}

impl Pair {
    /// Plays a whole history on a new pair.
    pub fn play(history: &History, shards: usize, driver: Driver) -> Outcome<Self> {
        let mut pair = Self::new(&history.layout, &history.layout, shards, driver);
        pair.take_steps(&history.steps)?;
        Ok(pair)
    }

    pub fn take_steps(&mut self, steps: &[Step]) -> Outcome {
        steps.iter().enumerate().try_for_each(|(number, step)| {
            self.take_step(step).map_err(|cause| format!("at step {number}: {cause}"))
        })
    }

    fn resources(&self, amounts: &[u64]) -> Resources {
        resources(&self.types, amounts)
    }
}

fn resources(types: &[ResourceType], amounts: &[u64]) -> Resources {
    types.iter().zip(amounts).fold(Resources::ZERO, |all, (&kind, &amount)| all.with(kind, amount))
}

fn user_name(user: usize) -> String {
    format!("user{user}")
}

/// They sort as their numbers do, and so the engine numbers them alike.
fn label_name(label: usize) -> String {
    if label == 0 { String::new() } else { format!("label{label}") }
}

fn nth<T: Copy>(all: &[T], number: usize) -> Option<T> {
    all.get(number.checked_rem(all.len())?).copied()
}

fn agree<T: PartialEq + std::fmt::Debug>(what: &str, engine: T, reference: T) -> Outcome {
    if engine == reference {
        return Ok(());
    }
    Err(format!("{what}: the engine has {engine:?}, the reference {reference:?}"))
}
