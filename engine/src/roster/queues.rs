//! The queue tree.

use std::collections::BTreeMap;

use super::{Record, Roster};
use crate::config::{DEFAULT_QUEUE, ROOT, parent_path};
use crate::shared::Quota;
use crate::sync::Arc;
use crate::{Limit, Policy, QueueConfig, ResourceType, Resources};

/// Names a queue for as long as it exists, and no other after. A parent's is below its children's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct QueueKey(u64);

/// A queue, with its settings resolved.
pub(crate) struct Queue {
    pub(crate) key: QueueKey,
    pub(crate) parent: Option<QueueKey>,
    pub(crate) path: Arc<str>,
    pub(crate) is_leaf: bool,
    pub(crate) policy: Policy,
    pub(crate) weight: f64,
    pub(crate) min: Resources,
    pub(crate) max: Limit,
    pub(crate) state: Arc<QueueState>,
}

/// The part of a queue that the shards write.
pub(crate) struct QueueState {
    /// A dense index, by which shards tell each other of this queue.
    pub(crate) slot: u32,
    /// Its usage, counted only while it has a maximum.
    pub(crate) quota: Quota,
}

impl Queue {
    /// The maximum in force: `u64::MAX` where there is none, and never below the minimum.
    pub(crate) fn maximum(&self, kind: ResourceType) -> u64 {
        self.max.get(kind).max(self.min.get(kind))
    }
}

impl Roster {
    pub(crate) fn queue(&self, key: QueueKey) -> &Record<Queue> {
        &self.queues[&key]
    }

    pub(crate) fn queue_at(&self, path: &str) -> Option<&Record<Queue>> {
        self.paths.get(path).map(|&key| self.queue(key))
    }

    /// The queue and its ancestors, up to the root.
    pub(crate) fn lineage(&self, key: QueueKey) -> impl Iterator<Item = &Record<Queue>> {
        std::iter::successors(Some(self.queue(key)), |queue| Some(self.queue(queue.parent?)))
    }

    pub(super) fn declare_queues(&mut self) {
        let config = self.config.clone();
        let declared: BTreeMap<&str, &QueueConfig> =
            config.queues.iter().map(|queue| (queue.path.as_str(), queue)).collect();

        // Sorted by path, so each parent is made before its children.
        let mut is_leaf: BTreeMap<&str, bool> = declared.keys().map(|&path| (path, true)).collect();
        if is_leaf.keys().all(|&path| path == ROOT) {
            is_leaf.insert(DEFAULT_QUEUE, true);
        }
        for path in is_leaf.clone().into_keys() {
            for ancestor in std::iter::successors(parent_path(path), |path| parent_path(path)) {
                if is_leaf.insert(ancestor, false) == Some(false) {
                    break;
                }
            }
        }
        for (path, is_leaf) in is_leaf {
            let implied = QueueConfig::new(path);
            self.add_queue(declared.get(path).copied().unwrap_or(&implied), is_leaf);
        }
    }

    fn add_queue(&mut self, settings: &QueueConfig, is_leaf: bool) {
        let key = QueueKey(self.queues_made);
        self.queues_made += 1;
        let queue = Queue {
            key,
            parent: parent_path(&settings.path).map(|parent| self.paths[parent]),
            path: settings.path.as_str().into(),
            is_leaf,
            policy: settings.policy.unwrap_or(self.config.default_policy),
            weight: settings.weight,
            min: settings.min.clone(),
            max: settings.max.clone(),
            state: Arc::new(QueueState {
                slot: self.queues.len() as u32,
                quota: Quota::new(self.config.types.len()),
            }),
        };
        self.paths.insert(queue.path.clone(), key);
        self.queues.insert(key, Record::new(queue));
    }
}
