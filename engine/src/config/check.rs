//! What makes a configuration unusable.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::{Config, QueueConfig};
use crate::ResourceType;
use crate::ids::MAX_SHARDS;
use crate::resources::MAX_TYPES;

/// The range that keeps every share within what a key can hold.
const WEIGHTS: RangeInclusive<f64> = 1e-12..=1e12;

/// What is wrong with a [`Config`], and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ConfigError {
    place: String,
    cause: String,
}

impl ConfigError {
    pub(crate) fn new(place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { place: place.into(), cause: cause.into() }
    }

    pub(crate) fn in_queue(path: &str, cause: impl Into<String>) -> Self {
        Self::new(format!("queue {path:?}"), cause)
    }

    /// The setting or the queue that is at fault.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl Config {
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        for (place, value, most) in
            [("shards", self.shards, MAX_SHARDS), ("resource types", self.types.len(), MAX_TYPES)]
        {
            if !(1..=most).contains(&value) {
                return Err(ConfigError::new(place, format!("{value} is not from 1 to {most}")));
            }
        }
        for (place, value) in
            [("inbox_capacity", self.inbox_capacity), ("event_capacity", self.event_capacity)]
        {
            if value == 0 {
                return Err(ConfigError::new(place, "must be at least 1"));
            }
        }
        if let Some(name) = self.types.names().find(|name| !is_type_name(name)) {
            return Err(ConfigError::new(
                format!("resource type {name:?}"),
                "a name is a letter and then letters, digits, '.', '_' or '-', after an optional 'domain/'",
            ));
        }
        self.check_types(self.max_container.types())
            .map_err(|cause| ConfigError::new("max_container", cause))?;

        let mut paths = HashSet::new();
        for queue in &self.queues {
            if !paths.insert(&queue.path) {
                return Err(ConfigError::in_queue(&queue.path, "is declared twice"));
            }
            self.check_queue(queue).map_err(|cause| ConfigError::in_queue(&queue.path, cause))?;
        }
        Ok(())
    }

    fn check_queue(&self, queue: &QueueConfig) -> Result<(), String> {
        if queue.path.split('.').any(|name| name.is_empty() || name.trim() != name) {
            return Err("a name in its path is empty, or starts or ends with a space".into());
        }
        if queue.weight != 0.0 && !WEIGHTS.contains(&queue.weight) {
            return Err(format!("weight {} is neither 0 nor from 1e-12 to 1e12", queue.weight));
        }
        self.check_types(queue.min.amounts().map(|(kind, _)| kind).chain(queue.max.types()))
    }

    fn check_types(&self, mut used: impl Iterator<Item = ResourceType>) -> Result<(), String> {
        match used.find(|kind| kind.index() >= self.types.len()) {
            Some(kind) => Err(format!("resource type {} is not declared", kind.index())),
            None => Ok(()),
        }
    }
}

fn is_type_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let (domain, own) = name.split_once('/').unwrap_or((name, name));
    is_word(domain) && is_word(own) && own.starts_with(|c: char| c.is_ascii_alphabetic())
}
