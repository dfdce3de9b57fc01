//! Queues that come with their first app and go with their last.

use super::{Kind, Queue, Registry};
use crate::config::{
    DEFAULT_QUEUE, QueueConfig, ancestors, full_path, is_well_formed, parent_path,
};
use crate::model::{AppSpec, Error, MAX_QUEUES, QueueSlot};
use crate::registry::{mappings, placement_rules};
use crate::sync::Arc;

const LONGEST_PATH: usize = 4096;

impl Registry {
    /// The leaf for an app, created if the rules allow it.
    pub(super) fn place(&mut self, app: &AppSpec) -> Result<QueueSlot, Error> {
        let asked_for = app.queue.as_deref().unwrap_or(DEFAULT_QUEUE);
        let path = match (self.config.is_capacity(), app.is_recovered || app.is_placed) {
            (true, true) => mappings::resolve(self, asked_for)?,
            (true, false) => mappings::choose(self, app)?,
            (false, true) => full_path(asked_for),
            (false, false) if self.config.fair.placement_rules.is_empty() => {
                return self.leaf_at(&full_path(asked_for));
            }
            (false, false) => placement_rules::choose(self, app)?,
        };
        if self.queue_at(&path).is_some() { self.leaf_at(&path) } else { self.create(&path, app) }
    }

    /// The path that a mapping or a placement rule gives the app, if one does.
    pub(crate) fn path_by_rules(&self, app: &AppSpec) -> Result<Option<String>, Error> {
        match self.config.fair.placement_rules.is_empty() {
            true => mappings::apply(self, app),
            false => placement_rules::choose(self, app).map(Some),
        }
    }

    pub(crate) fn check_path(path: &str) -> Result<(), Error> {
        if path.len() > LONGEST_PATH {
            return Err(Error::too_many("bytes in a dynamic queue's path", LONGEST_PATH as u32));
        }
        is_well_formed(path).then_some(()).ok_or_else(|| Error::BadQueueName(path.into()))
    }

    /// The nearest queue above a missing one, if that may be created there.
    pub(crate) fn ancestor_to_create_under(&self, path: &str) -> Result<&Queue, Error> {
        Self::check_path(path)?;
        let nearest = ancestors(path).find_map(|it| self.queue_at(it)).expect("the root exists");
        if nearest.kind == Kind::Leaf {
            return Err(Error::BeneathALeaf { queue: path.into(), leaf: nearest.path.to_string() });
        }
        let declared = self.declared_above(nearest.slot);
        let creation = &declared.settings.creation;
        let mut in_reach = ancestors(path).take(creation.depth(&self.config));
        if (self.config.is_capacity() && creation.leaf.is_none())
            || !in_reach.any(|it| it == &*declared.path)
        {
            return Err(Error::UnknownQueue(path.into()));
        }
        Ok(nearest)
    }

    /// The queue itself if it is declared, or else the nearest above it that is.
    fn declared_above(&self, queue: QueueSlot) -> &Queue {
        self.lineage(queue).find(|it| !it.is_dynamic).expect("the root is declared")
    }

    /// Whether the leaf at `path` is, or would be, created under a managed parent.
    pub(super) fn is_managed_leaf(&self, path: &str) -> bool {
        let parent = parent_path(path).and_then(|it| self.queue_at(it));
        parent.is_some_and(|it| it.settings.creation.is_managed)
            && self.queue_at(path).is_none_or(|it| it.is_dynamic)
    }

    fn check_takes_child(&self, parent: &Queue) -> Result<(), Error> {
        let creation = &self.declared_above(parent.slot).settings.creation;
        let of_declared = creation.max_children_below.filter(|_| parent.is_dynamic);
        let most = parent.settings.creation.max_children.or(of_declared);
        match most.filter(|&most| self.load(parent.slot).children >= most.into()) {
            Some(most) => Err(Error::TooManyChildren { queue: parent.path.to_string(), most }),
            None => Ok(()),
        }
    }

    fn create(&mut self, path: &str, app: &AppSpec) -> Result<QueueSlot, Error> {
        let nearest = self.ancestor_to_create_under(path)?;

        let missing: Vec<_> = ancestors(path).take_while(|it| *it != &*nearest.path).collect();
        let (top, mut parent) = (nearest.slot, nearest.slot);
        for (path, kind) in
            missing.iter().rev().map(|&it| (it, Kind::Parent)).chain([(path, Kind::Leaf)])
        {
            if !app.is_recovered {
                self.check_takes_child(self.queue(parent))?;
            }
            let settings = self.dynamic_settings(parent, path, kind);
            parent = self.add_dynamic(parent, path.into(), kind, settings)?;
        }
        if self.config.is_capacity() {
            self.reallot_beneath(top);
        }
        Ok(parent)
    }

    fn add_dynamic(
        &mut self,
        parent: QueueSlot,
        name: Arc<str>,
        kind: Kind,
        settings: Arc<QueueConfig>,
    ) -> Result<QueueSlot, Error> {
        if self.queues.len() >= MAX_QUEUES as usize {
            return Err(Error::too_many("queues, with each user of a capacity leaf", MAX_QUEUES));
        }
        Ok(self.add_queue(parent, name, kind, true, settings))
    }

    pub(super) fn dynamic_settings(
        &self,
        parent: QueueSlot,
        path: &str,
        kind: Kind,
    ) -> Arc<QueueConfig> {
        let above = &self.queue(parent).settings;
        if kind == Kind::User {
            return above.clone();
        }
        let declared = self.declared_above(parent);
        let template = declared
            .settings
            .creation
            .settings_for(&path[declared.path.len() + 1..], kind == Kind::Parent);
        let mut settings = template.unwrap_or_else(|| QueueConfig::new(path));
        (settings.path, settings.is_parent) = (path.into(), kind == Kind::Parent);
        settings.max = settings.max.or_else(|| above.fair.max_child.clone());
        self.resolve(settings, parent)
    }

    /// Where a user's app sits in the tree: in a fair leaf, or in a user's queue of a capacity leaf.
    pub(super) fn home_in(&mut self, leaf: QueueSlot, user: &Arc<str>) -> Result<QueueSlot, Error> {
        if !self.config.is_capacity() {
            return Ok(leaf);
        }
        if let Some(&user_queue) = self.children.get(&(leaf, user.clone())) {
            return Ok(user_queue);
        }
        self.note_leaf_of_user(user, leaf);
        self.add_dynamic(leaf, user.clone(), Kind::User, self.queue(leaf).settings.clone())
    }

    /// Removes the queue and its ancestors, as far as they are dynamic and empty. If any was more
    /// than a user's queue, gives the parent that is left.
    pub(super) fn prune(&mut self, mut slot: QueueSlot) -> Option<QueueSlot> {
        let mut has_reshaped = false;
        while let Some(queue) = self.queues.get(slot).filter(|it| it.is_dynamic) {
            let (load, parent) = (self.load(slot), queue.parent);
            if load.apps > 0 || load.children > 0 {
                break;
            }
            has_reshaped |= queue.kind != Kind::User;
            self.remove_queue(slot);
            slot = parent;
        }
        has_reshaped.then_some(slot)
    }
}
