//! Bringing the queue tree in line with a configuration.

use super::{Allotment, Kind, Registry};
use crate::config::{Config, ConfigError, QueueConfig, parent_path};
use crate::model::{MAX_QUEUES, Partition, QueueSlot, Resources};
use crate::sync::Arc;

impl Registry {
    pub(crate) fn new(config: Config) -> Result<Self, ConfigError> {
        config.check()?;
        let mut registry = Self::blank(Arc::new(config));
        registry.reconcile();
        registry.follow_half_lives();
        Ok(registry)
    }

    /// `config` has passed its own check. `size_of` gives a partition's size.
    pub(crate) fn reload(
        &mut self,
        config: &Config,
        size_of: impl Fn(Partition) -> Resources,
    ) -> Result<(), ConfigError> {
        config.check_reload(&self.config)?;
        let mut config = config.clone();
        config.labels.follow(&self.config.labels)?;
        let config = Arc::new(config);
        let outline = config.outline();
        let added = outline.keys().filter(|path| self.queue_at(path).is_none()).count();
        if self.queues.len() + added > MAX_QUEUES as usize {
            let cause = format!("with those that exist, there would be more than {MAX_QUEUES}");
            return Err(ConfigError::new("queues", cause));
        }
        for queue in
            self.queues.values().filter(|it| config.is_capacity() && self.load(it.slot).apps > 0)
        {
            let cause = match outline.get(&*queue.path) {
                _ if queue.kind == Kind::User => continue,
                None if !queue.is_dynamic => "still has apps, so it cannot be removed",
                Some(&(_, is_leaf)) if is_leaf != (queue.kind == Kind::Leaf) => {
                    "still has apps, so it cannot change between leaf and parent"
                }
                _ => continue,
            };
            return Err(ConfigError::in_queue(&queue.path, cause));
        }
        self.reindex_masters(config.partitions());
        (self.config, self.cluster) =
            (config.clone(), config.partitions().all().map(size_of).collect());
        self.follows_cluster = config.follows_cluster();
        self.reconcile();
        self.follow_half_lives();
        self.transfers += 1;
        self.reloads += 1;
        Ok(())
    }

    /// A queue that is no longer declared turns dynamic. So does one that is to change between
    /// leaf and parent, and its successor is made once it has gone.
    pub(super) fn reconcile(&mut self) {
        let config = self.config.clone();
        let outline = config.outline();
        let declared =
            |path: &str| outline[path].0.cloned().unwrap_or_else(|| QueueConfig::new(path));

        let mut existing: Vec<_> = self.queues.values().cloned().collect();
        existing.sort_by_key(|queue| queue.depth_rank());
        for queue in &existing {
            let wanted = outline.get(&*queue.path).map(|&(_, is_leaf)| kind_of(is_leaf));
            let is_dynamic = wanted != Some(queue.kind);
            let settings = match is_dynamic {
                true => self.dynamic_settings(queue.parent, &queue.path, queue.kind),
                false => self.resolve(declared(&queue.path), queue.parent),
            };
            self.change_queue(queue.slot, |it| {
                (it.is_dynamic, it.settings) = (is_dynamic, settings);
                it.renew_gpu_quotas();
                if it.kind == Kind::User {
                    it.own_allotments =
                        vec![Allotment::default(); config.partitions().len()].into();
                }
            });
        }
        existing.iter().rev().for_each(|queue| _ = self.prune(queue.slot));

        self.has_deferred_change = false;
        for (&path, &(_, is_leaf)) in &outline {
            let parent =
                parent_path(path).map(|parent| self.queue_at(parent).filter(|it| !it.is_dynamic));
            match (self.queue_at(path), parent) {
                (Some(queue), _) => self.has_deferred_change |= queue.is_dynamic,
                (None, Some(None)) => {}
                (None, parent) => {
                    let parent = parent.flatten().map_or(QueueSlot::NONE, |parent| parent.slot);
                    let settings = self.resolve(declared(path), parent);
                    self.add_queue(parent, path.into(), kind_of(is_leaf), false, settings);
                }
            }
        }
        if config.is_capacity() {
            self.regroup();
        }
        // A user's weight may have changed.
        self.inactive.retry_all();
        // In this order, so that no app is activated under the old allotments.
        self.reallot();
        self.readmit_all();
    }
}

fn kind_of(is_leaf: bool) -> Kind {
    if is_leaf { Kind::Leaf } else { Kind::Parent }
}
